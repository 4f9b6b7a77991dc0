"""The ways of learning, side by side on the planar simulator's unseen episodes."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from courier.autonomy.weights import load_weights
from courier.bench.intervals import mean
from courier.bench.runner import NO_CONTACTS, Row, Summary, mean_of, write_results
from courier.core.files import write_yaml
from courier.learning import preferences as p
from courier.learning.drivers import by_mpc, by_network
from courier.learning.evaluation import evaluate, unseen_courses
from courier.learning.operators import operators, record
from courier.learning.planar_env import PlanarVectorEnv
from courier.learning.training import UPDATES, Plan, train, train_offline
from courier.runs.run_config import RunConfig

LOG_S, LOGGED_ROBOTS, RATERS_ERRORS = 3600.0, 128, 0.1


def compare_methods(config: RunConfig, profile: str, steps: int, episodes: int, out: Path) -> Summary:
    """PPO and DQN get the same steps and no demonstrations. The others get an hour of driving to learn from."""
    write_yaml(out / "settings.yaml", {"seed": config.seed, "profile": profile, "steps": steps, "episodes": episodes})
    seed, env, rows = config.seed, unseen_courses(episodes, [profile], seed=config.seed), {}
    shared = {"seed": seed, "courses": 600, "profiles": (profile,), "randomize": "default", "barn": None}
    plan = Plan(steps=steps, demonstrations=0, memory=False, curriculum=True, **shared)

    def weights(name: str, file: str = "policy") -> Path:
        return out / name / f"{file}.safetensors"

    def judge(name: str, path: Path | None, work: Callable[[], object] = int, with_mpc: bool = False) -> None:
        began = time.process_time()
        work()
        training_s = round(time.process_time() - began)
        actor = load_weights(str(path), config.profile) if path else None
        drivers = by_network(actor) if actor and not with_mpc else by_mpc(config.settings, actor)
        rows[name] = evaluate(env, drivers, seed).figures | {"training_cpu_s": training_s}

    for name, changes in (
        ("imitation", {"steps": 0, "demonstrations": round(10 * LOG_S)}),
        ("dqn", {"method": "dqn"}),
        ("ppo", {}),
    ):
        its_plan = plan.model_copy(update=changes)
        judge(name, weights(name), lambda: train(its_plan, out / name, "bench methods", _quiet))  # noqa: B023
    judge("offline", weights("offline"), lambda: _learn_from_operators(config, profile, seed, out / "offline"))
    judge("imitation_of_the_log", weights("offline", "imitation"))
    judge("hybrid", weights("ppo"), with_mpc=True)
    judge("mpc", None)
    table = [{"episode": name, "success": 1, "seconds": 0, **NO_CONTACTS, **row} for name, row in rows.items()]
    write_results(out, "Ways of learning to drive", table, {"methods": rows})
    return {"methods": rows}


def compare_offline(config: RunConfig, profile: str, logs: int, episodes: int, out: Path) -> Summary:
    """Each log is of other drives, and is learned from with another seed."""
    write_yaml(out / "settings.yaml", {"seed": config.seed, "profile": profile, "logs": logs, "episodes": episodes})
    env, rows = unseen_courses(episodes, [profile], seed=config.seed), list[Row]()
    for seed in range(config.seed, config.seed + logs):
        _learn_from_operators(config, profile, seed, folder := out / str(seed))
        actors = (load_weights(str(folder / f"{name}.safetensors"), config.profile) for name in ("imitation", "policy"))
        imitated, learned = (100 * float(evaluate(env, by_network(actor), seed).arrived.mean()) for actor in actors)
        figures = {"imitation": round(imitated, 1), "offline": round(learned, 1), "gain": round(learned - imitated, 1)}
        rows.append(
            {"episode": str(seed), "success": int(learned > imitated), "seconds": LOG_S, **NO_CONTACTS, **figures}
        )
    gains = mean(np.array([row["gain"] for row in rows]))
    summary: Summary = {f"{name}_percent": mean_of(rows, name) for name in ("imitation", "offline")}
    summary |= {"gain_points": round(gains.value, 1), "gain_points_95ci": [round(gains.low, 1), round(gains.high, 1)]}
    write_results(out, "Offline learning against imitation of the same logs", rows, summary)
    return summary


def try_raters(config: RunConfig, profile: str, raters: int, answers: int, out: Path) -> Summary:
    """Each rater has a taste drawn by chance. The style that is picked for them is judged on other encounters."""
    write_yaml(out / "settings.yaml", {"seed": config.seed, "profile": profile, "raters": raters, "answers": answers})
    rng, rows = np.random.default_rng(config.seed), []
    shown, unseen = (
        np.array([[clip.features for clip in p.film(config.settings, profile, seed, n, out)] for n in range(p.STYLES)])
        for seed in (config.seed, config.seed + 1)
    )
    spread = (shown - shown.mean(axis=0)).std(axis=(0, 1))
    for rater in range(raters):
        dislikes = rng.dirichlet(np.ones(len(p.FEATURES))) / spread
        true = [_preferred(question, -shown @ dislikes) for question in p.questions(config.seed + rater)]
        slips = rng.random(answers) < RATERS_ERRORS
        given = [p.Answer(n, b, a) if slip else p.Answer(n, a, b) for (n, a, b), slip in zip(true, slips, strict=False)]
        taste, utilities = p.Taste(shown, given), (-unseen @ dislikes).mean(axis=1)
        figures = {"agreement": round(float(taste.agrees(true[answers:]).mean()), 3), "style": taste.favourite}
        figures["gain"] = round(float(utilities[taste.favourite] - utilities[0]), 2)
        rows.append(
            {
                "episode": str(rater),
                "success": int(figures["agreement"] >= 0.85),
                "seconds": 0,
                **NO_CONTACTS,
                **figures,
            }
        )
    agreements, gains = (np.array([row[name] for row in rows]) for name in ("agreement", "gain"))
    summary = {
        "raters": raters,
        "agreement": {"mean": round(agreements.mean().item(), 3), "least": agreements.min().item()},
        "drives_more_to_their_taste": int((gains > 0).sum()),
        "drives_as_before": sum(row["style"] == 0 for row in rows),
        "drives_less_to_their_taste": int((gains < 0).sum()),
    }
    write_results(out, "Learning from simulated raters", rows, summary)
    return summary


def _preferred(question: p.Answer, utilities: np.ndarray) -> p.Answer:
    encounter, a, b = question
    return question if utilities[a, encounter] > utilities[b, encounter] else p.Answer(encounter, b, a)


def _learn_from_operators(config: RunConfig, profile: str, seed: int, out: Path) -> None:
    drivers = operators(load_weights(None, config.profile), np.random.default_rng(seed))
    log = record(PlanarVectorEnv(LOGGED_ROBOTS, [profile], course_seed=seed), drivers, LOG_S, 100 * seed)
    train_offline(log, [profile], UPDATES, seed, out, "bench", _quiet)


def _quiet(_doing: str, _done: float) -> None:
    pass
