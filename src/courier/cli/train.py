"""`courier train` and `courier train-people`."""

import importlib.util
import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from courier.cli.options import Options, takes
from courier.cli.progress import Bar
from courier.core.errors import InputError


@takes("out", randomize="hard")
def train(
    given: Options,
    steps: Annotated[int, Option(min=0, max=10**10, help="Of practice, at ten to a simulated second.")] = 10_000_000,
    demonstrations: Annotated[int, Option(min=0, max=2_000_000, help="Steps of the MPC to imitate first.")] = 12_000,
    courses: Annotated[int, Option(min=10, max=10_000, help="How many worlds to generate.")] = 600,
    barn: Annotated[Path | None, Option(help="A folder of BARN worlds to train on as well.")] = None,
    profile: Annotated[list[str] | None, Option(help="Once for each robot. By default courier and jackal.")] = None,
    memory: Annotated[bool, Option(help="Whether the network remembers.")] = True,
    curriculum: Annotated[bool, Option(help="Whether it begins on easy courses.")] = True,
    seed: Annotated[int, Option(min=0, help="Fixes the courses, the first weights and the practice.")] = 0,
) -> None:
    """Train a driving policy. Give the same --out again to resume, or with more --steps to go on."""
    require_extra()
    from courier.learning import training
    from courier.learning.imitation import STRETCH

    if 0 < demonstrations < (fewest := STRETCH * training.TAUGHT_ROBOTS):
        raise InputError(f"--demonstrations must be 0, or at least {fewest}.")
    profiles = tuple(profile or ("courier", "jackal"))
    chosen = {"steps": steps, "demonstrations": demonstrations, "courses": courses, "randomize": given.randomize}
    plan = training.Plan(profiles=profiles, barn=barn, memory=memory, curriculum=curriculum, seed=seed, **chosen)
    # The weights keep the command, with its defaults spelled out since those may change.
    words = [*given.words(*chosen, "profile"), *(f"--{name}={value}" for name, value in chosen.items())]
    words += [f"--profile={name}" for name in profiles]
    folder = given.folder(resumes=True)
    with Bar("Starting") as bar:

        def report(doing: str, done: float) -> None:
            stage, colon, figures = doing.partition(":")
            bar.show(stage, done, colon + figures)

        training.train(plan, folder, shlex.join(words), report)
    print(f"Wrote {folder / 'policy.safetensors'}. Drive by it with --controller policy --weights and that file.")
    if steps:
        print(f"Learning curves: {folder / 'curves.png'}")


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
