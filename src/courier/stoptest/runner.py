"""Running trials on either host, and the row that each gives."""

import time
from collections.abc import Generator, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

from courier.evaluation.workers import Workers
from courier.files import write_yaml
from courier.recipe import Recipe, make_recipe
from courier.stoptest.bench import BOUNDS, TRACK
from courier.stoptest.host import Host
from courier.stoptest.judge import judge
from courier.stoptest.outcomes import Row, make_row, until_judged
from courier.stoptest.script import run_trial
from courier.stoptest.trial import Trial
from courier.stoptest.triggers import triggers

SUPERVISOR_TIMEOUT_S = 0.5  # the rig requires a heartbeat, so that it can take it away
ATTEMPTS = 5  # at a trial that cannot be judged on the graph


def rig_recipe(
    profile: str = "courier",
    seed: int = 0,
    settings: Path | None = None,
    controller: str | None = None,
    weights: Path | None = None,
) -> Recipe:
    recipe = make_recipe(
        seed=seed, profile=profile, settings=settings, pedestrians=0, controller=controller, weights=weights
    )
    timeout_s = recipe.settings.safety.supervisor_timeout_s or SUPERVISOR_TIMEOUT_S
    return recipe.model_copy(update={"settings": recipe.settings.changed(safety={"supervisor_timeout_s": timeout_s})})


def save_recipe(recipe: Recipe, folder: Path) -> Path:
    """With the track as its world, for the nodes to load."""
    track = folder.resolve() / "track.yaml"
    floor = {"kind": "floor", "box": list(BOUNDS)}
    write_yaml(track, {"name": TRACK.name, "bounds": list(BOUNDS), "places": {"start": [0, 0]}, "features": [floor]})
    return recipe.model_copy(update={"world": str(track)}).save(folder)


def row_of(host: Host, recipe: Recipe, trial: Trial, attempts: int = 1) -> Row:
    """Run a trial until it can be judged. The row says why any earlier attempt could not."""
    trigger, profile = triggers(recipe)[trial.trigger], recipe.profile
    verdict, repeats = until_judged(
        lambda: judge(run_trial(host, recipe, trial, trigger), trial, trigger, profile), attempts
    )
    conditions = {name: value for name, value in asdict(trial).items() if name not in ("number", "trigger")}
    conditions |= {"in_envelope": trial.is_in_envelope(profile), "timeout_s": round(trigger.timeout_s, 3)}
    return make_row(trial.number, trial.trigger, "simulated", verdict, repeats, **conditions)


def rows_on_graph(recipe: Recipe, path: Path, trials: Sequence[Trial]) -> Generator[Row, None, None]:
    from courier.stoptest.graph_host import graph_host

    with graph_host(recipe, path) as host:
        for trial in trials:
            began = time.monotonic()
            yield row_of(host, recipe, trial, ATTEMPTS) | {"wall_s": round(time.monotonic() - began, 2)}


def rows_in_process(recipe: Recipe, trials: Sequence[Trial], jobs: int | None) -> Generator[Row, None, None]:
    return Workers(jobs).in_order(partial(_row_in_process, recipe), dict.fromkeys(trials, Path()))


def _row_in_process(recipe: Recipe, trial: Trial, _: Path) -> Row:
    from courier.stoptest.process_host import ProcessHost

    return row_of(ProcessHost(recipe), recipe, trial)
