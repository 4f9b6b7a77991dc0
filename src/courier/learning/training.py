"""A whole training run, by any method. One that practises in the simulator saves as it goes, and resumes."""

import math
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal

import jax
import numpy as np
import safetensors
import safetensors.numpy

from courier.autonomy.policy.network import SHAPES, VALUING_SHAPES
from courier.autonomy.weights import save_weights
from courier.core.errors import InputError
from courier.core.files import Stored, atomic, write_csv, write_yaml
from courier.core.profile import load_profile
from courier.learning import dqn, offline, ppo, ppo_loop
from courier.learning.curriculum import FIRST_LEVEL, Curriculum, Standing
from courier.learning.curves import save_curves
from courier.learning.imitation import imitate
from courier.learning.logs import Log
from courier.learning.model import Params, actor_of, new_params
from courier.learning.planar_env import PlanarVectorEnv
from courier.learning.ppo_loop import STRETCH
from courier.learning.teacher import demonstrate
from courier.runs.run_config import FILE_NAME
from courier.world.formats.barn import read_barn

ROBOTS, TAUGHT_ROBOTS = 512, 32
SAVE_EVERY, UPDATES = 50, 6000  # rounds of practice; and the updates of offline learning, for each hour of a log
FIRST_PACE = 0.4  # with nobody to imitate. From rest it would learn to stay there, since exploring is rough

Report = Callable[[str, float], None]


class Plan(Stored):
    """All that the result depends on."""

    seed: int
    steps: int
    demonstrations: int
    courses: int
    profiles: tuple[str, ...]
    randomize: str
    barn: Path | None
    memory: bool
    curriculum: bool
    method: Literal["ppo", "dqn"] = "ppo"
    crowds: tuple[Path, ...] = ()


class Progress(Stored):
    plan: Plan
    standing: Standing
    rounds: list[dict[str, float]]


def train(plan: Plan, out: Path, command: str, report: Report) -> list[dict[str, float]]:
    """Write `policy.safetensors` and its learning curves in `out`, and return their rows."""
    params = new_params(plan.seed, VALUING_SHAPES if plan.method == "dqn" else SHAPES)
    learner, resumed = (params, ppo.OPTIMIZER.init(params)), (out / "checkpoint.safetensors").exists()
    progress = Progress(plan=plan, standing=Standing(level=FIRST_LEVEL if plan.curriculum else 1.0), rounds=[])
    if resumed:
        learner, progress = _resume(out / "checkpoint.safetensors", learner, plan)
    report("Making courses", 0.0)
    barn = read_barn(plan.barn) if plan.barn else ()
    env = PlanarVectorEnv(ROBOTS, plan.profiles, plan.randomize, plan.courses, barn, plan.seed, plan.crowds)
    write_yaml(out / FILE_NAME, plan.model_dump(mode="json"))

    def save(name: str) -> None:
        save_weights(out / f"{name}.safetensors", actor_of(learner[0], plan.memory), env.profiles, command)
        leaves = {str(index): np.asarray(leaf) for index, leaf in enumerate(jax.tree.leaves(learner))}
        with atomic(out / "checkpoint.safetensors") as scratch:
            scratch.write_bytes(safetensors.numpy.save(leaves, {"progress": progress.model_dump_json()}))
        if progress.rounds:
            write_csv(out / "curves.csv", list(progress.rounds[0]), (row.values() for row in progress.rounds))

    if not resumed and plan.demonstrations:
        learner = _warm_start(params, env, plan, report), learner[1]
        save("imitation")
    elif not resumed and plan.method == "ppo":
        learner = params | {"action": params["action"].at[-1, 0].set(FIRST_PACE)}, learner[1]
    rounds, curriculum = math.ceil(plan.steps / (ROBOTS * STRETCH)), Curriculum(progress.standing)
    numbers, rng = range(len(progress.rounds), rounds), np.random.default_rng((plan.seed, len(progress.rounds)))
    practise = dqn.practise if plan.method == "dqn" else partial(ppo_loop.practise, remembers=plan.memory)
    practice = practise(learner, env, curriculum, numbers, rng)
    for number in numbers:
        began = time.perf_counter()
        learner, figures = next(practice)
        progress.rounds.append(
            {"steps": (number + 1) * ROBOTS * STRETCH, **figures, "seconds": round(time.perf_counter() - began, 3)}
        )
        report(
            "Practising at level {level:.1f}: {arrived:.0%} arrive, return {return:.1f}".format(**figures),
            number / rounds,
        )
        if (number + 1) % SAVE_EVERY == 0:
            save("policy")
    save("policy")
    if progress.rounds:
        save_curves(out / "curves.png", progress.rounds)
    return progress.rounds


def train_offline(
    log: Log, profiles: Sequence[str], updates: int, seed: int, out: Path, command: str, report: Report
) -> None:
    """Write `policy.safetensors`, and for comparison `imitation.safetensors`."""
    done = (number / (2 * updates) for number in range(2 * updates))
    for name, greed in (("imitation", 0.0), ("policy", offline.GREED)):
        params = offline.learn(new_params(seed), log, updates, seed, lambda: report("Learning", next(done)), greed)
        save_weights(out / f"{name}.safetensors", actor_of(params, False), [*map(load_profile, profiles)], command)


def _warm_start(params: Params, env: PlanarVectorEnv, plan: Plan, report: Report) -> Params:
    steps, done = math.ceil(plan.demonstrations / TAUGHT_ROBOTS), iter(range(plan.demonstrations))
    shown = demonstrate(
        env.resized(TAUGHT_ROBOTS), steps, plan.seed, lambda: report("Watching the MPC", next(done) / steps)
    )
    report("Imitating the MPC", 0.0)
    return imitate(params, shown, plan.memory, plan.seed)


def _resume(path: Path, blank: Any, plan: Plan) -> tuple[Any, Progress]:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            progress = Progress.model_validate_json((file.metadata() or {}).get("progress", ""))
            leaves = [file.get_tensor(str(index)) for index in range(len(jax.tree.leaves(blank)))]
    except (safetensors.SafetensorError, ValueError):
        raise InputError(f"{path} is corrupt. Delete it to begin again, or give another --out.") from None
    if differing := [name for name, chosen in plan if name != "steps" and chosen != getattr(progress.plan, name)]:
        raise InputError(f"{path.parent} holds a run with another {differing[0]}. Give another --out.")
    return jax.tree.unflatten(jax.tree.structure(blank), leaves), progress.model_copy(update={"plan": plan})
