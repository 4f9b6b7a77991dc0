"""What really happened to a fleet's robots. Both hosts feed it the same messages."""

import csv
import math
import re
from array import array
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely

from courier.autonomy.schedule import Metronome
from courier.core.files import is_file, write_csv
from courier.core.geometry import Array, Pose, length
from courier.core.ground_truth import Truth
from courier.core.messages import MissionStatus, Phase, SafetyMode, SafetyState
from courier.core.motion.footprint import corners
from courier.core.readings import Battery, Message
from courier.fleet.robots import DRIVING
from courier.sim.scenario import Scenario

HEARD = (Truth, Battery, MissionStatus, SafetyState)
COLUMNS = ("t", "x", "y", "yaw", "v", "w", "level", "charge")
WITH_ROBOT, AT_FAULT, NOT_AT_FAULT = "contact with a robot", "contact, at fault", "contact, not at fault"
ENTERED = "entered ground that is mapped as"
TRACK_PERIOD_S, PEOPLE_PERIOD_S = 0.2, 0.5
TOUCHING_M = 0.2  # a contact this near to another robot is put down to it: the two truths may be a tick or two apart
NEAR_M, STANDING_M = 3.0, 1.0
REMARKABLE_S = 45.0  # a standstill that is longer than a turn at a lift


class Event(NamedTuple):
    at: float
    robot: str
    text: str


@dataclass
class Record:
    """Of one robot."""

    truth: Truth | None = None
    status: MissionStatus = field(default_factory=lambda: MissionStatus(0.0))
    latched: str = ""  # the cause of its emergency stop
    charge: float = math.nan
    least_charge: float = math.inf
    in_hazard: bool = False  # it has been over one
    standing_s: float = 0.0  # within a metre of one spot, with somewhere to go
    longest_standstill_s: float = 0.0
    phases: list[tuple[float, Phase | None]] = field(default_factory=list)  # None: paused by a stop
    anchor: tuple[float, Pose] = (0.0, Pose(math.inf, math.inf))
    rows: "array[float]" = field(default_factory=lambda: array("f"))
    samples: Metronome = field(default_factory=lambda: Metronome(TRACK_PERIOD_S))

    @property
    def track(self) -> Array:
        """Rows by `COLUMNS`."""
        return np.array(self.rows, float).reshape(-1, len(COLUMNS))


class TruthLog:
    def __init__(self, scenario: Scenario, names: Iterable[str]) -> None:
        self._world, self._body = scenario.world, scenario.profile.body
        self.records = {name: Record() for name in names}
        self.events: list[Event] = []
        self._earlier_rows = defaultdict[str, list[list[Any]]](list)
        self.least_gap_m = math.inf  # between two robots' bodies
        self._people, self._people_samples = array("f"), Metronome(PEOPLE_PERIOD_S)

    def add(self, robot: str, message: Message, now: float) -> None:
        record = self.records[robot]
        match message:
            case Truth():
                self._follow(robot, message, now)
            case Battery():
                record.charge, record.least_charge = message.charge, min(record.least_charge, message.charge)
            case MissionStatus():
                is_new = (message.job, message.phase) != (record.status.job, record.status.phase)
                if is_new or message.paused != record.status.paused:
                    record.phases.append((now, None if message.paused else message.phase))
                if is_new and message.phase is Phase.FAILED:
                    self.note(now, robot, f"gave up a task: {message.reason}")
                record.status = message
            case SafetyState():
                latched = message.cause if message.mode is SafetyMode.EMERGENCY_STOP else ""
                if latched and not record.latched:
                    self.note(now, robot, f"emergency stop: {message.reason}")
                record.latched = latched

    def recall(self, folder: Path) -> None:
        """Go on from what an earlier start in this folder saw."""
        self.events[:0] = [Event(float(at), robot, text) for at, robot, text in _rows(folder / "events.csv")]
        self._earlier_rows |= {name: _rows(folder / name) for name in ("trajectory.csv", "people.csv")}

    def note(self, now: float, robot: str, text: str) -> None:
        self.events.append(Event(now, robot, text))

    def _follow(self, robot: str, truth: Truth, now: float) -> None:
        record = self.records[robot]
        contacts, faults = (record.truth.contacts, record.truth.at_fault_contacts) if record.truth else (0, 0)
        record.truth, gap_m = truth, self._gap_m(robot, truth)
        self.least_gap_m = min(self.least_gap_m, gap_m)
        for new in range(truth.contacts - contacts):
            is_ours = new < truth.at_fault_contacts - faults  # as any with another robot is
            self.note(now, robot, (WITH_ROBOT if gap_m < TOUCHING_M else AT_FAULT) if is_ours else NOT_AT_FAULT)
        is_under_way = record.status.phase in DRIVING and not record.status.paused
        if not is_under_way or truth.pose.distance(record.anchor[1]) > STANDING_M:
            record.anchor = now, truth.pose
        stood_s, record.standing_s = record.standing_s, now - record.anchor[0]
        record.longest_standstill_s = max(record.longest_standstill_s, record.standing_s)
        if stood_s < REMARKABLE_S <= record.standing_s:
            self.note(now, robot, f"has stood for {REMARKABLE_S:.0f} s: {record.status.reason or 'it gets no further'}")
        if record.samples.due(now):
            record.rows.extend((now, *truth.pose, *truth.twist, truth.level, record.charge))
            hazards = self._world.levels[truth.level].hazards
            if not record.in_hazard and len(entered := hazards.index.query(self._outline(truth), "intersects")):
                record.in_hazard = True
                self.note(now, robot, f"{ENTERED} {hazards.features[entered[0]].kind}")
        if robot == next(iter(self.records)) and self._people_samples.due(now):
            times = np.full(len(truth.people_ids), now)
            self._people.extend(np.column_stack((times, truth.people_ids, truth.people_positions)).ravel().tolist())

    def _gap_m(self, robot: str, truth: Truth) -> float:
        others = (record.truth for name, record in self.records.items() if name != robot and record.truth)
        near = (other for other in others if other.level == truth.level and other.pose.distance(truth.pose) < NEAR_M)
        return min((self._outline(truth).distance(self._outline(other)) for other in near), default=math.inf)

    def _outline(self, truth: Truth) -> shapely.Polygon:
        return shapely.Polygon(corners(np.array([truth.pose]), self._body.outline)[0])

    def figures(self) -> dict[str, dict[str, Any]]:
        """For each robot that has been seen. The counts are of events, so they include those of earlier starts."""

        def count(name: str, *kinds: str) -> int:
            return sum(robot == name and text.startswith(kinds) for _, robot, text in self.events)

        return {
            name: {
                "distance_m": round(length(record.track[:, 1:3]), 1),
                "contacts": count(name, WITH_ROBOT, AT_FAULT, NOT_AT_FAULT),
                "at_fault_contacts": count(name, WITH_ROBOT, AT_FAULT),
                "robot_contacts": count(name, WITH_ROBOT),
                "entered_hazards": min(1, count(name, ENTERED)),
                "least_charge": round(min(record.least_charge, 1.0), 3),
                "longest_standstill_s": round(record.longest_standstill_s, 1),
            }
            for name, record in self.records.items()
            if record.truth
        }

    def save_events(self, folder: Path) -> None:
        write_csv(folder / "events.csv", ("t", "robot", "event"), ((round(at, 1), *rest) for at, *rest in self.events))

    def save(self, folder: Path) -> None:
        self.save_events(folder)
        rows = ((name, *row) for name, record in self.records.items() for row in record.track.round(3).tolist())
        write_csv(folder / "trajectory.csv", ("robot", *COLUMNS), chain(self._earlier_rows["trajectory.csv"], rows))
        people = np.array(self._people, float).reshape(-1, 4).round(2)
        rows = ((t, int(person), x, y) for t, person, x, y in map(np.ndarray.tolist, people))
        write_csv(folder / "people.csv", ("t", "id", "x", "y"), chain(self._earlier_rows["people.csv"], rows))


def _rows(path: Path) -> list[list[Any]]:
    """Below the header. Numbers are read as such, or a negative one would be written back as text."""
    lines = path.read_text(encoding="utf-8").splitlines()[1:] if is_file(path) else []
    return [[float(c) if re.fullmatch(r"-[\d.e-]+", c) else c for c in row] for row in csv.reader(lines)]
