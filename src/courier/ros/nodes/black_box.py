"""A real robot's recorder: a folder for each job, with a bag, a result and a report."""

import json
import math
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from rclpy.serialization import deserialize_message

from courier.core.errors import InputError
from courier.core.files import write_json, write_text
from courier.core.messages import MissionStatus, Phase
from courier.core.profile import Profile
from courier.core.version import version
from courier.ros.conversion.own_messages import from_ros
from courier.ros.nodes.recorder import Entry, bag_writer
from courier.ros.nodes.stop_recorder import StopRecorder
from courier.runs.jobs import outcome_of
from courier.runs.run_config import FILE_NAME

LEAD_S, TAIL_S = 3.0, 1.0  # of the bag, before a job and after it
MAX_BYTES, LEAST_FREE_BYTES = 2_000_000_000, 200_000_000
ROOM_PERIOD_S = 10.0
JOB_NAMES = "[0-9]*-[0-9]*-job[0-9]*"


class BlackBox(StopRecorder):
    def __init__(self, profile: Profile, run: Path, **options: Any) -> None:
        super().__init__(profile, run / "stops", **options)
        self._run, self._status = run, MissionStatus(0.0)
        self._job: Path | None = None
        self._bag = ExitStack()
        self._write: Callable[[Entry], None] = _nowhere
        self._ends_at, self._room_at = math.inf, 0.0
        self._unreported = [job for job in sorted(run.glob(f"jobs/{JOB_NAMES}")) if not (job / "report.html").exists()]
        self._reporter: subprocess.Popen[bytes] | None = None

    def keep(self, entry: Entry) -> None:
        try:
            if self.carries(entry, MissionStatus):
                self._follow(from_ros(MissionStatus, deserialize_message(entry.serialized, entry.channel.msg_type)))
            self._write(entry)
            if self._job and time.monotonic() > self._room_at + ROOM_PERIOD_S:
                self._make_room()
        except (OSError, InputError) as error:  # a full disk is no reason to take the robot down
            self.problem = f"this job's bag ends early: {getattr(error, 'strerror', error)}"
            self._close_bag()
        super().keep(entry)

    def _follow(self, status: MissionStatus) -> None:
        before, self._status = self._status, status
        if status.job != before.job:
            if self._job and not before.finished and status.job > before.job:
                self._note(
                    replace(before, phase=Phase.FAILED, failure="cancelled", reason="a newer job took its place")
                )
            self._end_job()
            if status.job:
                self._begin_job(status)
        if self._job and status.finished and math.isinf(self._ends_at):
            self._ends_at = time.monotonic() + TAIL_S
            self._note(status)

    def _begin_job(self, status: MissionStatus) -> None:
        """Until its end is known, the result says that it was cut off. So it is right after a crash too."""
        self._job, self.problem = self._run / "jobs" / f"{time.strftime('%Y%m%d-%H%M%S')}-job{status.job}", ""
        self._began = time.strftime("%Y-%m-%dT%H:%M:%S%z")
        self._make_room()
        self._note(status)
        shutil.copyfile(self._run / FILE_NAME, self._job / FILE_NAME)
        write_text(self._job / "VERSION", f"{version()}\n")
        self._write = self._bag.enter_context(bag_writer(self._job / "bag"))
        for entry in self.since(time.time() - LEAD_S):
            self._write(entry)

    def _note(self, status: MissionStatus) -> None:
        assert self._job
        write_json(self._job / "result.json", outcome_of(status) | {"began": self._began})

    def _close_bag(self) -> None:
        self._write = _nowhere
        with suppress(OSError):
            self._bag.close()

    def _end_job(self) -> None:
        self._close_bag()
        self._unreported += filter(None, [self._job])
        self._job, self._ends_at = None, math.inf

    def _make_room(self) -> None:
        self._room_at = time.monotonic()
        if not make_room(self._run, self._job):
            raise InputError("there is no more room for it")

    def look(self) -> None:
        super().look()
        if time.monotonic() > self._ends_at:
            self._end_job()
        if self._unreported and (not self._reporter or self._reporter.poll() is not None):
            self._report()

    def _report(self) -> None:
        """It goes on even if the robot's run has ended."""
        jobs, self._unreported = self._unreported, []
        self._reporter = subprocess.Popen([sys.executable, "-m", "courier.ros.job_report", *jobs])

    def run(self, stopping: Callable[[], bool]) -> None:
        try:
            super().run(stopping)
        finally:
            if self._job and not self._status.finished:
                with suppress(InputError):
                    self._note(self._status)
            self._end_job()
            if self._unreported:
                self._report()


def _nowhere(_: Entry) -> None:
    pass


def make_room(run: Path, present: Path | None) -> bool:
    """Delete the oldest jobs that succeeded, and only then the oldest failures. Returns whether there is room."""

    def size(job: Path) -> int:
        with suppress(FileNotFoundError):  # a report's scratch file
            return sum(path.stat().st_size for path in job.rglob("*"))
        return 0

    def has_failed(job: Path) -> bool:
        with suppress(OSError, ValueError, LookupError):
            return not json.loads((job / "result.json").read_bytes())["delivered"]
        return True

    sizes = {job: size(job) for job in run.glob(f"jobs/{JOB_NAMES}")}
    if (excess := sum(sizes.values()) - MAX_BYTES) > 0:
        for job in sorted(sizes.keys() - {present}, key=lambda job: (has_failed(job), job.name)):
            if excess > 0:
                shutil.rmtree(job)
                excess -= sizes[job]
    return excess <= 0 and shutil.disk_usage(run).free > LEAST_FREE_BYTES
