"""`courier replay`."""

import shlex
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from courier.cli.options import ROS_PARAMS, Options, takes
from courier.core.errors import InputError
from courier.core.files import is_file, read_yaml, shipped_or_path, write_json
from courier.core.parameters import flattened, overridden, with_parameter
from courier.core.settings import Settings, load_settings
from courier.runs.run_config import FILE_NAME, RunConfig, is_config, load_config

if TYPE_CHECKING:
    from courier.runs.replay import Recording


@takes("settings out", ROS_PARAMS)
def replay(
    given: Options,
    run: Annotated[Path, Argument(help="The folder of a delivery, or of a robot's job.")],
    world: Annotated[str | None, Option(help="The run's world, if it is no longer where it was.")] = None,
    video: Annotated[Path | None, Option(help="Also make a video: .mp4, .webm, .webp or .gif.")] = None,
    save_scenario: Annotated[
        Path | None, Option(metavar="FILE.yaml", help="Also save what a simulated robot met, for --scenario.")
    ] = None,
) -> None:
    """Feed a run's readings through the stack again, and show where its decisions first differ."""
    from courier.autonomy.schedule import SCHEDULE
    from courier.runs import jobs
    from courier.runs.causes import cause_of
    from courier.runs.log import EpisodeLog
    from courier.runs.replay import replay
    from courier.runs.reports.run_page import write_run_report
    from courier.runs.reports.traces import Setting
    from courier.runs.reports.video import check_video_name, save_video
    from courier.runs.saved import read_result
    from courier.world.formats.load import load_world

    result, config = read_result(run), load_config(run / FILE_NAME)
    if video:
        check_video_name(video)
    if save_scenario and (config.on_robot or is_file(save_scenario)):
        why = "a real job has no truth to make one from" if config.on_robot else f"{save_scenario} is there already"
        raise InputError(f"Cannot save a scenario: {why}.")
    nodes, moved = (
        map(config.profile.ros.node, SCHEDULE),
        world and str(shipped_or_path(world, "worlds", "world").resolve()),
    )
    settings = overridden(
        _changed(config.settings, given.settings), nodes, given.params_files or (), given.params or ()
    )
    config = config.model_copy(update={"settings": settings, "world": moved or config.world})
    recording = _recording(run, config, result.get("job", 1))
    setting: Setting
    log: EpisodeLog
    if config.on_robot:
        setting, log = jobs.RealSite(load_world(config.world), config.profile, config.seed), jobs.JobLog()
    else:
        from courier.runs.delivery_scenario import make_delivery

        setting = make_delivery(config).scenario
        log = EpisodeLog(setting.told_start().pose)
    folder, began = given.folder(config), time.monotonic()
    config.save(folder)
    differences = replay(recording, setting.world, config, log)
    if not log.truths:
        raise InputError(f"{run} has no moment at which the robot knew its position.")
    pace = (log.truths[-1].stamp - log.truths[0].stamp) / (time.monotonic() - began)
    same = "The decisions are the same." if recording.is_of_a_graph else "Every command is exactly the same."
    lines = [f"At {each.stamp:.2f} s, {each}." for each in differences]
    notes = [f"The decisions first differ at {differences[0].stamp:.2f} s." if differences else same]
    notes += [f"Not replayed: {', '.join(recording.left_out)}."] * bool(recording.left_out)
    for each in differences:
        log.note(each.stamp, f"differs in {each}")
    cause = cause_of(log, setting.world, config.profile, result) if result.get("failure") else None
    write_run_report(
        folder / "report.html", f"Replay of {run.resolve().name}", setting, log, result, cause, notes + lines
    )
    first_s = differences[0].stamp if differences else None
    write_json(
        folder / "result.json",
        {"same": not lines, "first_difference_s": first_s, "differences": lines, "times_real_time": round(pace, 1)},
    )
    print(*notes, *lines, f"Replayed at {pace:.1f}× real time.", f"Report: {folder / 'report.html'}", sep="\n")
    if video:
        save_video(video, setting, log)
        print(f"Video: {video}")
    if save_scenario and not isinstance(setting, jobs.RealSite):
        from courier.runs import scenario_export

        scenario_export.save_scenario(save_scenario, setting, log)
        trip = {"world": config.world, "from": result["from"], "to": result["to"], "seed": config.seed}
        again = trip | {
            "profile": config.profile.name,
            "scenario": save_scenario,
            "pedestrians": 0,
            "randomize": "none",
        }
        words = shlex.join(f"--{name}={value}" for name, value in again.items())
        print(f"To meet it again: courier deliver --in-process {words}")


def _changed(settings: Settings, path: Path | None) -> Settings:
    """What the file leaves out stays as the run had it."""
    if not path:
        return settings
    if is_config(path):
        return load_config(path).settings
    checked = dict(flattened(load_settings(path).model_dump()))
    for name, value in flattened(read_yaml(path)):
        settings = with_parameter(settings, name, checked.get(name, value), path)
    return settings


def _recording(run: Path, config: RunConfig, job: int) -> "Recording":
    from courier.runs import tape
    from courier.runs.replay import Recording

    if is_file(path := run / tape.FILE_NAME):
        if not (statuses := [status for tick in tape.read_tape(path) for status in tick.statuses]):
            raise InputError(f"The tape {path} ends before the job began.")
        return Recording(lambda: tape.read_tape(path), statuses)
    if not (run / "bag").exists():
        raise InputError(f"{run} holds no readings. Run it again with `courier deliver`, which keeps them.")
    from courier.ros.bag_ticks import recording_of

    return recording_of(run / "bag", config, job)
