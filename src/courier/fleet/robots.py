"""What the dispatcher knows of one robot."""

import math
from dataclasses import dataclass, field
from typing import Literal

from courier.autonomy.mission.failures import NEED_HELP
from courier.core.messages import Phase, Spot
from courier.core.tasks import Action, Report, Task
from courier.fleet.rounds import Stop

SILENT_S = 20.0
FIRST_REST_S, LONGEST_REST_S = 10.0, 300.0
HOPELESS_FAILURES = 5
DRIVING = {Phase.TO_PICKUP, Phase.TO_DROPOFF, Phase.RETURNING, Phase.TO_CHARGER, Phase.TO_GOAL}

Need = Literal["go_ahead", "take_over", "reset", "resume", "arm"]


@dataclass
class Robot:
    name: str
    task: Task | None = None  # until it is heard to be finished
    orders: set[str] = field(default_factory=set)  # aboard, or being collected
    round: list[Stop] = field(default_factory=list)
    report: Report | None = None
    heard_at: float | None = None
    place: Spot | None = None  # where it last knew itself to be
    charge: float = 1.0
    off_duty: bool = False  # it gets no more parcels until it has charged
    phase_since: float = 0.0
    trouble: str = ""
    asking_since: float = 0.0  # for a person
    setback: str = ""  # why its last task failed, until it has shown that it can drive
    failures: int = 0  # in a row
    resting_until: float = -math.inf
    bay: Spot | None = None  # that it has been sent to
    bay_near: Spot | None = None
    bad_bays: list[Spot] = field(default_factory=list)
    trace: list[tuple[float, float, float]] = field(default_factory=list)  # time, x and y of its drive in this task

    def hear(self, report: Report, now: float) -> None:
        if not self.report or (self.report.task, self.report.status.phase) != (report.task, report.status.phase):
            self.phase_since = now
        if not self.report or self.report.task != report.task:
            self.trace = []
        asked, self.report, self.heard_at = self.need, report, now
        self.asking_since = self.asking_since if asked == self.need else now
        if math.isfinite(report.pose.x + report.pose.y):
            self.place = Spot("", report.pose.x, report.pose.y, report.level)
            if _is_under_way(report):
                self.trace.append((now, report.pose.x, report.pose.y))
        if math.isfinite(report.charge):
            self.charge = report.charge

    def is_doing(self, *actions: Action) -> bool:
        return bool(self.task and self.task.action in actions)

    @property
    def phase(self) -> Phase | None:
        """Of its present task, once it has been heard to take that on."""
        return self.report.status.phase if self.report and self.task and self.report.task == self.task.id else None

    @property
    def is_bound(self) -> bool:
        """To a stop for an order. Parking and charging give way to any."""
        return bool(self.task and self.task.order)

    @property
    def need(self) -> Need | None:
        """What it asks of a person."""
        if not (report := self.report) or report.taken_over:
            return None
        if report.stopped or report.status.paused:
            return "reset" if report.stopped else "resume"
        if report.status.needs_assist:
            return "go_ahead"
        is_stranded = report.status.finished and report.status.failure in NEED_HELP
        return "take_over" if is_stranded else None if report.armed else "arm"

    def is_silent(self, now: float) -> bool:
        return self.heard_at is None or now - self.heard_at > SILENT_S

    def diagnose(self, now: float) -> str:
        """What keeps it from taking any task, as the end of a sentence that begins with its name."""
        if not self.report:
            return "has not been heard from"
        if self.is_silent(now):
            return "has fallen silent"
        if self.report.stopped:
            return "is held by an emergency stop"
        if self.report.taken_over:
            return "is being driven by an operator"
        if self.report.status.paused:
            return "is waiting to be resumed"
        if self.charge <= 0:
            return "has a flat battery"
        return "" if self.place else "does not know where it is"

    def back_off(self, reason: str, now: float) -> None:
        """Rest after a failed task, for longer each time."""
        self.setback, self.failures = f"failed its last task ({reason})", self.failures + 1
        self.resting_until = now + min(LONGEST_REST_S, FIRST_REST_S * 2 ** min(self.failures - 1, 10))


def _is_under_way(report: Report) -> bool:
    """On the ground floor, and held up by nothing but the way itself: no stop, no operator and no other robot."""
    status = report.status
    is_held = status.paused or status.taken_over_s or set(report.wants) - set(report.holds)
    return status.phase in DRIVING and report.level == 0 and not is_held
