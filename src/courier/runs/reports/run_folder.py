"""The files that show one run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from courier.runs.causes import cause_of
from courier.runs.geojson import save_geojson
from courier.runs.log import EpisodeLog
from courier.runs.reports.run_page import write_run_report
from courier.runs.reports.run_picture import save_run_picture
from courier.runs.reports.traces import Setting


def save_run(folder: Path, title: str, setting: Setting, log: EpisodeLog, result: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the result, with the `cause` of a failure."""
    cause = cause_of(log, setting.world, setting.profile, result) if result["failure"] else None
    log.save(folder)
    save_geojson(folder, setting.world, setting.profile, log)
    save_run_picture(folder / "run.png", setting, log, cause)
    write_run_report(folder / "report.html", title, setting, log, result, cause)
    return {**result, "cause": cause.sentence if cause else ""}
