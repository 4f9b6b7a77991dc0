"""The record of one episode: the truth, beside what the robot believed and did."""

import time
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from courier.core.files import write_csv
from courier.core.geometry import Array, Pose, length, norms
from courier.core.ground_truth import Truth
from courier.core.messages import Estimate, Health, MissionStatus, Phase, Route, SafetyMode, SafetyState
from courier.core.motion.history import Trail
from courier.core.readings import Bumper, Message, Odometry
from courier.runs.beliefs import DRIVING, SEEN, Beliefs

COLUMNS = ("t", "x", "y", "yaw", "v", "w", "est_x", "est_y", "est_yaw", "clearance", "level")
LOGGED = (Odometry, Estimate, Truth, Route, MissionStatus, SafetyState, Bumper, *SEEN)


class EpisodeLog:
    """Both hosts feed it the same messages."""

    def __init__(self, told_start: Pose) -> None:
        self.truths: list[Truth] = []
        self.routes: list[Route] = []
        self.events: list[tuple[float, str]] = []
        self.status = MissionStatus(0.0)
        self.safety = SafetyState(0.0, SafetyMode.CLEAR, "", "", 0.0)
        self.stops = Counter[str]()  # how often the gate stopped a moving robot, by cause
        self.overruled_s = 0.0  # for how long the gate's field cut the command short
        self.charged_at = 0.0  # when it last left a charger
        self.paused_at = 0.0  # when a stop last paused its job
        self.waits_s = defaultdict[str, float](float)  # at each crossing, door and lift
        self.hindrance = ""  # what held it up, apart from such a stop
        self.driving: list[tuple[float, bool]] = []  # when it began and ceased to have somewhere to go
        self.asking: list[tuple[float, bool]] = []  # and to ask for an assist
        self.estimate: Estimate | None = None
        self.beliefs = Beliefs()
        self._estimates: list[Pose] = []
        self._map_from_odom = told_start
        self._trail = Trail()
        self._began = self._ended = 0.0

    def note(self, stamp: float, event: str) -> None:
        self.events.append((stamp, event))
        self.beliefs.mark()

    def add(self, message: Message) -> None:
        self._add(message)
        if isinstance(message, Odometry | MissionStatus) and self.estimate:
            self.beliefs.take(message.stamp, self.estimate, self._trail, self.status, self.safety)

    def _add(self, message: Message) -> None:
        match message:
            case _ if isinstance(message, SEEN):
                self.beliefs.add(message)
            case Odometry():
                self._trail.add(message)
            case Estimate():
                if self.estimate and (message.health is Health.LOST) != (self.estimate.health is Health.LOST):
                    self.note(message.stamp, f"lost: {message.reason}" if message.health is Health.LOST else "found")
                self.estimate, self._map_from_odom = message, message.map_from_odom
            case Truth():
                if self.truths and message.contacts > self.truths[-1].contacts:
                    ours = message.at_fault_contacts > self.truths[-1].at_fault_contacts
                    contact = "contact, at fault" if ours else "contact, not at fault"
                    self.note(message.stamp, "fall" if message.falls > self.truths[-1].falls else contact)
                self._ended = time.monotonic()
                self._began = self._began or self._ended
                self.truths.append(message)
                odom_pose = self._trail.pose_at(message.stamp) if self._trail.latest else Pose()
                self._estimates.append(self._map_from_odom.compose(odom_pose))
            case Route():
                self.routes.append(message)
            case MissionStatus():
                if (message.phase, message.reason) != (self.status.phase, self.status.reason):
                    self.note(message.stamp, ": ".join(filter(None, (message.phase.replace("_", " "), message.reason))))
                if message.waiting_at and message.waiting_at == self.status.waiting_at:
                    self.waits_s[message.waiting_at] += max(0.0, message.stamp - self.status.stamp)
                if message.assists > self.status.assists:
                    self.note(message.stamp, f"go-ahead at {self.status.waiting_at}")
                if message.recoveries > self.status.recoveries:
                    self.note(message.stamp, f"recovery {message.recoveries}")
                if (message.phase in DRIVING) != (self.status.phase in DRIVING):
                    self.driving.append((message.stamp, message.phase in DRIVING))
                if message.needs_assist != self.status.needs_assist:
                    self.asking.append((message.stamp, message.needs_assist))
                if message.paused and not self.status.paused:
                    self.paused_at = message.stamp
                self.hindrance = self.hindrance if message.paused else message.reason
                self.status = message
                if message.phase is Phase.CHARGING:
                    self.charged_at = message.stamp
            case SafetyState():
                stopped = message.mode in (SafetyMode.PROTECTIVE_STOP, SafetyMode.EMERGENCY_STOP)
                if stopped and message.mode != self.safety.mode and self.truths and not self.truths[-1].twist.is_still:
                    self.stops[message.cause] += 1
                    self.note(message.stamp, f"{message.mode.replace('_', ' ')}: {message.reason}")
                self.overruled_s += (message.stamp - self.safety.stamp) * (
                    self.safety.cause in ("obstacle", "terrain", "unseen", "unseen_ground")
                )
                self.safety = message

    @property
    def wall_seconds(self) -> float:
        """From the first tick of the world to the last."""
        return self._ended - self._began

    def table(self) -> dict[str, Array]:
        """The trajectory by `COLUMNS`."""
        pairs = zip(self.truths, self._estimates, strict=True)
        rows = np.array([(t.stamp, *t.pose, *t.twist, *estimate, t.clearance_m, t.level) for t, estimate in pairs])
        return dict(zip(COLUMNS, rows.reshape(-1, len(COLUMNS)).T, strict=True))

    def path(self) -> Array:
        return np.array([truth.pose[:2] for truth in self.truths]).reshape(-1, 2)

    def distance_m(self) -> float:
        return length(self.path())

    def position_errors_m(self) -> Array:
        return norms(self.path() - np.array(self._estimates).reshape(-1, 3)[:, :2])

    def save(self, folder: Path) -> None:
        write_csv(folder / "trajectory.csv", COLUMNS, np.column_stack(list(self.table().values())).round(4).tolist())
        people = (
            (truth.stamp, person, *xy)
            for truth in self.truths
            for person, xy in zip(truth.people_ids.tolist(), truth.people_positions.round(3).tolist(), strict=True)
        )
        write_csv(folder / "people.csv", ("t", "id", "x", "y"), people)
