"""Running trials on either host, and the row that each gives."""

import time
from collections.abc import Generator, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

from courier.core.files import write_yaml
from courier.runs.run_config import RunConfig, make_config
from courier.runs.workers import Workers
from courier.testing.stop_rig.host import Host
from courier.testing.stop_rig.judge import judge
from courier.testing.stop_rig.outcomes import Row, make_row, until_judged
from courier.testing.stop_rig.plant import BOUNDS, TRACK
from courier.testing.stop_rig.script import run_trial
from courier.testing.stop_rig.trial import Trial
from courier.testing.stop_rig.triggers import triggers

SUPERVISOR_TIMEOUT_S = 0.5  # the rig requires a heartbeat, so that it can take it away
ATTEMPTS = 5  # at a trial that cannot be judged on the graph


def rig_config(
    profile: str = "courier",
    seed: int = 0,
    settings: Path | None = None,
    controller: str | None = None,
    weights: Path | None = None,
) -> RunConfig:
    config = make_config(
        seed=seed, profile=profile, settings=settings, pedestrians=0, controller=controller, weights=weights
    )
    timeout_s = config.settings.safety.supervisor_timeout_s or SUPERVISOR_TIMEOUT_S
    return config.model_copy(update={"settings": config.settings.changed(safety={"supervisor_timeout_s": timeout_s})})


def save_config(config: RunConfig, folder: Path) -> Path:
    """With the track as its world, for the nodes to load."""
    track = folder.resolve() / "track.yaml"
    floor = {"kind": "floor", "box": list(BOUNDS)}
    write_yaml(track, {"name": TRACK.name, "bounds": list(BOUNDS), "places": {"start": [0, 0]}, "features": [floor]})
    return config.model_copy(update={"world": str(track)}).save(folder)


def row_of(host: Host, config: RunConfig, trial: Trial, attempts: int = 1) -> Row:
    """Run a trial until it can be judged. The row says why any earlier attempt could not."""
    trigger, profile = triggers(config)[trial.trigger], config.profile
    verdict, repeats = until_judged(
        lambda: judge(run_trial(host, config, trial, trigger), trial, trigger, profile), attempts
    )
    conditions = {name: value for name, value in asdict(trial).items() if name not in ("number", "trigger")}
    conditions |= {"in_envelope": trial.is_in_envelope(profile), "timeout_s": round(trigger.timeout_s, 3)}
    return make_row(trial.number, trial.trigger, "simulated", verdict, repeats, **conditions)


def rows_on_graph(config: RunConfig, path: Path, trials: Sequence[Trial]) -> Generator[Row, None, None]:
    from courier.testing.stop_rig.graph_host import graph_host

    with graph_host(config, path) as host:
        for trial in trials:
            began = time.monotonic()
            yield row_of(host, config, trial, ATTEMPTS) | {"wall_s": round(time.monotonic() - began, 2)}


def rows_in_process(config: RunConfig, trials: Sequence[Trial], jobs: int | None) -> Generator[Row, None, None]:
    return Workers(jobs).in_order(partial(_row_in_process, config), dict.fromkeys(trials, Path()))


def _row_in_process(config: RunConfig, trial: Trial, _: Path) -> Row:
    from courier.testing.stop_rig.process_host import ProcessHost

    return row_of(ProcessHost(config), config, trial)
