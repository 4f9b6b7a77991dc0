"""Running trials on either host, and the row that each gives."""

import multiprocessing
import signal
import time
from collections.abc import Generator, Sequence
from dataclasses import asdict
from pathlib import Path

from courier.files import write_yaml
from courier.recipe import Recipe, make_recipe
from courier.stoptest.bench import BOUNDS, TRACK
from courier.stoptest.host import Host
from courier.stoptest.judge import judge
from courier.stoptest.outcomes import Outcome, Row, make_row
from courier.stoptest.script import run_trial
from courier.stoptest.trial import Trial
from courier.stoptest.triggers import triggers

SUPERVISOR_TIMEOUT_S = 0.5  # the rig requires a heartbeat, so that it can take it away
ATTEMPTS = 5  # at a trial that cannot be judged on the graph

_worker: tuple[Host, Recipe]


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
    trigger, repeats = triggers(recipe)[trial.trigger], list[str]()
    while True:
        verdict = judge(run_trial(host, recipe, trial, trigger), trial, trigger, recipe.profile)
        if verdict.outcome is not Outcome.UNJUDGED or len(repeats) + 1 == attempts:
            break
        repeats.append(verdict.reason)
    conditions = {name: value for name, value in asdict(trial).items() if name != "number"}
    conditions |= {"in_envelope": trial.is_in_envelope(recipe.profile), "timeout_s": round(trigger.timeout_s, 3)}
    return make_row(trial.number, trial.trigger, "simulated", asdict(verdict) | conditions, repeats)


def rows_on_graph(recipe: Recipe, path: Path, trials: Sequence[Trial]) -> Generator[Row, None, None]:
    from courier.stoptest.graph_host import graph_host

    with graph_host(recipe, path) as host:
        for trial in trials:
            began = time.monotonic()
            yield row_of(host, recipe, trial, ATTEMPTS) | {"wall_s": round(time.monotonic() - began, 2)}


def rows_in_process(recipe: Recipe, trials: Sequence[Trial], jobs: int) -> Generator[Row, None, None]:
    with multiprocessing.get_context("spawn").Pool(min(jobs, len(trials)), _start_worker, (recipe,)) as pool:
        yield from pool.imap(_work, trials)


def _start_worker(recipe: Recipe) -> None:
    from courier.stoptest.process_host import ProcessHost

    global _worker
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _worker = ProcessHost(recipe), recipe


def _work(trial: Trial) -> Row:
    return row_of(*_worker, trial)
