"""A real job's result and report, from its bag: `python -m courier.ros.job_report FOLDER...`.

It has a process of its own, at the lowest priority, so that the robot's next job does not wait for it.
"""

import json
import os
import sys
from pathlib import Path

from courier.core.errors import InputError
from courier.core.files import write_json
from courier.core.messages import MissionStatus
from courier.ros.bag_ticks import messages_in
from courier.runs.jobs import JobLog, RealSite, judge_job, title_of
from courier.runs.log import LOGGED
from courier.runs.reports.run_folder import save_run
from courier.runs.run_config import FILE_NAME, load_config
from courier.world.formats.load import load_world


def write_job_report(folder: Path) -> None:
    config, log = load_config(folder / FILE_NAME), JobLog()
    noted = json.loads((folder / "result.json").read_bytes())
    for _, message in messages_in(folder / "bag", config, LOGGED):
        if not isinstance(message, MissionStatus) or message.job == noted["job"]:
            log.add(message)
    if not log.truths:
        raise InputError(f"{folder} has no moment at which the robot knew its position, so there is nothing to draw.")
    site = RealSite(load_world(config.world), config.profile, config.seed)
    write_json(folder / "result.json", save_run(folder, title_of(log.status), site, log, judge_job(log) | noted))


if __name__ == "__main__":
    os.nice(19)
    for name in sys.argv[1:]:
        try:
            write_job_report(Path(name))
        except (InputError, OSError) as error:
            print(f"No report for {name}. {error}", file=sys.stderr)
