"""`courier train` and `courier train-people`."""

import importlib.util
import shlex
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from courier.cli.options import Options, takes
from courier.cli.progress import Bar
from courier.cli.terminal import counted, print_table
from courier.core.errors import InputError, suggestion
from courier.core.files import write_csv, write_yaml
from courier.core.profile import Profile, load_profile

if TYPE_CHECKING:
    from courier.learning.logs import Log


METHODS = ("ppo", "dqn", "imitation", "offline")
OF_PRACTICE = ("steps", "demonstrations", "courses", "barn", "crowd", "memory", "curriculum", "randomize")
FEWEST_LOGGED_STEPS, MOST_LOGGED_HOURS = 300, 10


@takes("out", randomize="hard")
def train(
    given: Options,
    logs: Annotated[
        list[Path] | None, Argument(help="For offline: a robot's --out, a job's folder, or a bag of `courier record`.")
    ] = None,
    method: Annotated[str, Option(help="ppo, dqn, imitation of the MPC, or offline, which learns from logs.")] = "ppo",
    steps: Annotated[int, Option(min=0, max=10**10, help="Of practice, at ten to a simulated second.")] = 20_000_000,
    demonstrations: Annotated[int, Option(min=0, max=2_000_000, help="Steps of the MPC to imitate first.")] = 12_000,
    courses: Annotated[int, Option(min=10, max=10_000, help="How many worlds to generate.")] = 600,
    barn: Annotated[Path | None, Option(help="A folder of BARN worlds to train on as well.")] = None,
    crowd: Annotated[list[Path] | None, Option(help="A CSV of t, id, x, y, whose walks people copy.")] = None,
    profile: Annotated[list[str] | None, Option(help="Once for each robot. By default courier and jackal.")] = None,
    memory: Annotated[bool, Option(help="Whether the network remembers. With dqn and offline it does not.")] = True,
    curriculum: Annotated[bool, Option(help="Whether it begins on easy courses.")] = True,
    episodes: Annotated[int, Option(min=0, max=10_000, help="On which to compare it with the shipped drivers.")] = 200,
    seed: Annotated[int, Option(min=0, help="Fixes the courses, the first weights and the practice.")] = 0,
) -> None:
    """Train a driving policy. Give the same --out again to resume, or with more --steps to go on."""
    require_extra()
    from courier.learning import training
    from courier.learning.imitation import STRETCH

    if (method := method.lower()) not in METHODS:
        raise InputError(f"There is no method '{method}'.{suggestion(method, METHODS)}")
    if bool(logs) != (method == "offline"):
        raise InputError("Logs go with --method offline, which needs at least one.")
    unused = {"offline": OF_PRACTICE, "dqn": ("demonstrations", "memory"), "imitation": ("steps", "curriculum")}
    if extra := [given.typed[name][0] for name in unused.get(method, ()) if name in given.typed]:
        raise InputError(f"--method {method} takes no {extra[0]}.")
    steps, demonstrations = steps * (method != "imitation"), demonstrations * (method != "dqn")
    if (demonstrations or method == "imitation") and demonstrations < (fewest := STRETCH * training.TAUGHT_ROBOTS):
        raise InputError(f"--demonstrations must be at least {fewest}" + ", or 0" * (method == "ppo") + ".")
    with Bar("Starting") as bar:

        def report(doing: str, done: float) -> None:
            stage, colon, figures = doing.partition(":")
            bar.show(stage, done, colon + figures)

        if logs:
            log, robot = _read_logs(logs, profile)
            write_yaml(path := (folder := given.folder()) / "profile.yaml", robot.model_dump(mode="json"))
            profiles: tuple[str, ...] = (str(path),)
            updates = round(training.UPDATES * max(0.25, len(log.actions) / 36_000))
            training.train_offline(log, profiles, updates, seed, folder, shlex.join(given.words("logs")), report)
        else:
            profiles, folder = tuple(profile or ("courier", "jackal")), given.folder(resumes=True)
            chosen = {
                "steps": steps,
                "demonstrations": demonstrations,
                "courses": courses,
                "randomize": given.randomize,
            }
            how = {"method": "dqn", "memory": False} if method == "dqn" else {"memory": memory}
            data = {"barn": barn, "crowds": tuple(crowd or ())}
            plan = training.Plan(profiles=profiles, **data, curriculum=curriculum, seed=seed, **how, **chosen)
            # The weights keep the command, with its defaults spelled out since those may change.
            spelled = [f"--{name}={value}" for name, value in chosen.items() if name not in unused.get(method, ())]
            words = [*given.words(*chosen, "profile"), *spelled, *(f"--profile={name}" for name in profiles)]
            training.train(plan, folder, shlex.join(words), report)
    print(f"Wrote {folder / 'policy.safetensors'}. Drive by it with --controller policy --weights and that file.")
    if (folder / "curves.png").exists():
        print(f"Learning curves: {folder / 'curves.png'}")
    if episodes:
        _compare(folder, profiles[0], episodes, seed)


def _read_logs(paths: list[Path], profiles: list[str] | None) -> "tuple[Log, Profile]":
    """A bag by itself does not say what robot it is of, nor its map."""
    from courier.autonomy.weights import figures_of
    from courier.learning.logs import Ending, Log
    from courier.learning.recorded import NEEDED, Step, steps_in
    from courier.ros.bag_ticks import messages_in
    from courier.runs.run_config import FILE_NAME, load_config, make_config
    from courier.world.formats.load import load_world

    steps, robots = list[Step](), list[Profile]()
    for path in (each for given in paths for each in sorted(given.glob("jobs/*")) or [given]):
        if is_run := (path / "bag").exists():
            config = load_config(path / FILE_NAME)
        elif profiles:
            config = make_config("open", profile=profiles[0]).model_copy(update={"on_robot": True})
        else:
            raise InputError(f"{path} has no bag/ and no jobs/. If it is a bag itself, give its robot as --profile.")
        robots.append(config.profile)
        if figures_of(config.profile) != figures_of(robots[0]):
            raise InputError(f"{path} is of another robot than the first log. Learn from one robot at a time.")
        steps += steps_in(
            [*messages_in(path / "bag" if is_run else path, config, NEEDED)], load_world(config.world), config.profile
        )
        if len(steps) > 36_000 * MOST_LOGGED_HOURS:
            raise InputError(f"The logs hold over {MOST_LOGGED_HOURS} hours of driving, which is the limit.")
    if len(steps) < FEWEST_LOGGED_STEPS:
        raise InputError(
            f"The logs hold {len(steps) / 10:g} s of driving, and it needs {FEWEST_LOGGED_STEPS / 10:g} s."
        )
    log = Log.of(steps)
    counts = (
        counted(int((log.endings == ending).sum()), word)
        for ending, word in ((Ending.TAKEN_OVER, "takeover"), (Ending.TOUCHED, "bump"))
    )
    print(f"The logs hold {len(steps) / 600:.1f} minutes of driving, with {' and '.join(counts)}.")
    return log, robots[0]


def _compare(folder: Path, profile: str, episodes: int, seed: int) -> None:
    from courier.autonomy.weights import load_weights
    from courier.bench.intervals import rate_change
    from courier.core.settings import load_settings
    from courier.learning.drivers import by_mpc, by_network
    from courier.learning.evaluation import evaluate, unseen_courses

    print(f"On the same {episodes} unseen episodes of the planar simulator:", flush=True)
    env, robot = unseen_courses(episodes, [profile], seed=seed), load_profile(profile)
    drivers = {"the MPC": by_mpc(load_settings())}
    with suppress(InputError):  # they suit only some robots
        drivers["the shipped policy"] = by_network(load_weights(None, robot))
    drivers["yours"] = by_network(load_weights(str(folder / "policy.safetensors"), robot))
    outcomes = {name: evaluate(env, each, seed) for name, each in drivers.items()}
    rows = [(name, *("–" if x is None else x for x in each.figures.values())) for name, each in outcomes.items()]
    write_csv(folder / "comparison.csv", ("driver", *outcomes["yours"].figures), rows)
    print_table((("driver", "success, %", "contact, %", "arrival, s", "intrusion"), *rows))
    theirs, ours = (outcomes[name].arrived.astype(float) for name in ("the MPC", "yours"))
    change, low, high = (f"{100 * share:+.0f}" for share in rate_change(theirs, ours, paired=True))
    print(f"Against the MPC, which drives by default: {change} points of success ({low} to {high}).")


def require_extra() -> None:
    if not all(map(importlib.util.find_spec, ("jax", "optax", "gymnasium"))):
        raise InputError("This needs the extra called train. In a clone, run: pip install '.[train]'")


@takes("profile settings out")
def train_people(
    given: Options,
    bags: Annotated[list[Path] | None, Argument(help="Recordings with nobody in them, to draw people into.")] = None,
    share: Annotated[float, Option(min=0.1, max=1, help="Of each recording, from its start. Test on the rest.")] = 0.5,
    drives: Annotated[int, Option(min=1, max=10_000, help="How many to make up.")] = 500,
    updates: Annotated[int, Option(min=1, max=10**6, help="Of the network's weights.")] = 5000,
    seed: Annotated[int, Option(min=0, help="Fixes the drives and the first weights.")] = 0,
) -> None:
    """Train the network that tells people from other things in a scan."""
    require_extra()
    from courier.autonomy.weights import save_classifier
    from courier.learning import people
    from courier.recordings.bag import Bag, Choices
    from courier.recordings.tracking import posed_scans

    config, recordings = given.config(), []
    for path in bags or ():
        with Bag(path, Choices(config.profile), needs=("scan",)) as bag:
            scans = list(posed_scans(bag))
        if (kept := round(share * len(scans))) < people.FEWEST_SCANS:
            raise InputError(f"{path} gives {kept} scans to train on, and {people.FEWEST_SCANS} are needed.")
        recordings.append(scans[:kept])
    path = given.folder() / "people.safetensors"
    with Bar("Starting") as bar:
        classifier = people.train(recordings, drives, updates, config.settings.perception, seed, bar.show)
    save_classifier(path, classifier, shlex.join(given.words("bags")))
    print(f"Wrote {path}. To use it, name it in the setting perception.weights.")
