"""What the stages tell each other."""

import math
from dataclasses import dataclass, field
from enum import IntEnum, StrEnum
from functools import cached_property

import numpy as np

from courier.core.geometry import Array, Pose, Twist, length, norms
from courier.core.readings import Message

STILL = Twist()
WALKING_MPS = 0.25  # anyone slower stands
DOCKED_M, DOCKED_RAD = 0.025, math.radians(1.0)  # this near to `Goal.dock`, the robot is there


class Health(StrEnum):
    GOOD = "good"
    DEGRADED = "degraded"
    LOST = "lost"


@dataclass(frozen=True)
class Estimate(Message):
    """The pose on the map with its 3×3 covariance, and the odometry pose of the same instant."""

    level: int
    pose: Pose
    covariance: Array
    odom_pose: Pose
    health: Health
    reason: str = ""
    map_shift: tuple[float, float] = (0.0, 0.0)  # how far the walls about it stand from the map's. `pose` goes by them

    @property
    def map_from_odom(self) -> Pose:
        return self.pose.compose(self.odom_pose.inverse())

    @property
    def sigma_m(self) -> float:
        """Of the position, along the worse axis."""
        return float(self.covariance.diagonal()[:2].max() ** 0.5)


class Footing(IntEnum):
    """What the ground is like. A step is anything too high or too steep to drive onto."""

    UNSEEN, DRIVABLE, STEP, DROP, OVERHANG = range(5)


@dataclass(frozen=True)
class Obstacles(Message):
    """One point for each occupied cell near the robot, in the odom frame. Walking people are left out.

    The last `off_plane` of them are steps, drops and overhangs, which no scan shows.
    """

    points: Array
    off_plane: int = 0

    @property
    def unscanned(self) -> Array:
        return self.points[len(self.points) - self.off_plane :]


@dataclass(frozen=True)
class LocalMap(Message):
    """The ground round the robot, in the odom frame: int8 cells as in an OccupancyGrid, with `origin` at its corner.

    Ground is free only while it is in sight, or just was. `Obstacles` has the exact point in each occupied part.
    """

    FREE, OCCUPIED, UNSEEN = 0, 100, -1

    origin: Pose
    cell_m: float
    cells: Array


@dataclass(frozen=True)
class HeightMap(Message):
    """The ground under the local map: each cell's `Footing`, and its height above the robot's or NaN.

    `corner` is the south-west one, in the odom frame.
    """

    SIZE = 48  # cells to a side

    corner: tuple[float, float]
    cell_m: float
    footings: Array
    heights_m: Array

    def footings_at(self, points: Array) -> Array:
        columns, rows = (((points - self.corner) // self.cell_m).astype(int) + 1).clip(0, len(self.footings) + 1).T
        return np.pad(self.footings, 1)[rows, columns]


@dataclass(frozen=True)
class People(Message):
    """Tracked people in the odom frame, one row each. Sigmas are per axis, in m and m/s."""

    ids: Array
    positions: Array
    velocities: Array
    position_sigma: Array
    velocity_sigma: Array

    @property
    def are_moving(self) -> Array:
        return norms(self.velocities) > WALKING_MPS

    @property
    def on_foot(self) -> Array:
        """Which of them go at a walk, or stand. A track that is faster than 2 m/s may be a cyclist."""
        return norms(self.velocities) < 2.0


@dataclass(frozen=True)
class Sighting:
    """A marker in the base frame, with its 3×3 covariance. Its yaw points out of its face."""

    id: int
    pose: Pose
    covariance: Array


@dataclass(frozen=True)
class Markers(Message):
    """The markers in one camera frame, which may be none."""

    sightings: tuple[Sighting, ...]


@dataclass(frozen=True)
class MapGrid(Message):
    """A map in the making: int8 cells as in an OccupancyGrid, with row 0 at the bottom and `origin` at its corner.

    `datum` is the latitude and longitude of the map frame's origin, once the map is tied to GNSS. `track` has a row
    of stamp, x, y and yaw for each keyframe as it now stands, so that what was pinned to one can follow a loop closure.
    """

    origin: Pose
    cell_m: float
    cells: Array
    datum: tuple[float, float] | None = None
    track: Array = field(default_factory=lambda: np.empty((0, 4)))


@dataclass(frozen=True)
class Spot:
    """A place that an operator has named."""

    name: str
    x: float
    y: float
    level: int = 0


@dataclass(frozen=True)
class Zone:
    """An area that an operator has drawn, as the (N, 2) corners of its outline."""

    name: str
    outline: Array
    level: int = 0
    kind: str = "keep_out"  # or slow, closed, or taught
    speed_mps: float = 0.0  # in a slow zone


@dataclass(frozen=True)
class Site(Message):
    """All the places and all the zones as they now stand, in the map frame. They replace the world's own."""

    places: tuple[Spot, ...]
    keep_out: tuple[Zone, ...]


@dataclass(frozen=True)
class Goal(Message):
    """Where to drive, in the map frame. Id 0 means stand still, and a NaN yaw means any heading."""

    id: int = 0
    level: int = 0
    x: float = 0.0
    y: float = 0.0
    yaw: float = math.nan
    attempt: int = 0  # recoveries since the robot last made progress
    looking: bool = False  # for markers
    dock: Pose | None = None  # in the odom frame: the last stretch leaves the route, and ends exactly here
    through: tuple[str, ...] = ()  # the passages that it may enter. The route stops short of any other
    shunned: tuple[str, ...] = ()  # those that it has given up on
    via: tuple[tuple[float, float], ...] = ()  # points on the robot's floor, to pass first and without stopping


@dataclass(frozen=True)
class Leg:
    """One stretch of a route, as a polyline in the map frame: a drive, or the way through the passage `name`."""

    level: int
    points: Array
    kind: str = "drive"
    name: str = ""


@dataclass(frozen=True)
class Route(Message):
    """The legs from the robot to a goal, or why there are none."""

    goal_id: int
    legs: tuple[Leg, ...] = ()
    failure: str = ""
    verge: Array = field(
        default_factory=lambda: np.empty((0, 2))
    )  # the ends of each edge of the ground that it may use

    @cached_property
    def length_m(self) -> float:
        return sum(length(leg.points) for leg in self.legs)


@dataclass(frozen=True)
class PassageRequest(Message):
    """To a building: open this door, or bring this lift to `level`, and hold it open. It lapses unless repeated."""

    name: str
    level: int


@dataclass(frozen=True)
class PassageState(Message):
    """A building's answer. A lift between floors is at level −1."""

    name: str
    level: int
    open: bool
    in_service: bool = True


@dataclass(frozen=True)
class GoAhead(Message):
    """A person's word that the road at this crossing is clear now. It counts only while the robot asks for it."""

    crossing: str


@dataclass(frozen=True)
class Floor(Message):
    """Word that the robot is on this level."""

    level: int


@dataclass(frozen=True)
class Command(Message):
    twist: Twist


class NavCommand(Command):
    """What the controller, or the policy in its place, asks of the gate."""


@dataclass(frozen=True)
class Proposal(Message):
    """What the policy would command from `stamp` on: rows of v and w, each held for `step_s`."""

    step_s: float
    commands: Array


@dataclass(frozen=True)
class Trajectory(Message):
    """The points that the controller means to drive through, in the odom frame. It is only for the record."""

    points: Array


class OperatorInput(Command):
    """What an operator asks for, from a terminal or any ROS teleop tool."""


class ConsoleInput(OperatorInput):
    """What an operator asks for, from the browser."""


class TeleopCommand(Command):
    """The teleop stage's proposal to the gate, in the operator's name. It outranks the controller's."""


class BaseCommand(Command):
    """What the gate tells the base to do."""


class Autonomy(StrEnum):
    MANUAL = "manual"
    ASSISTED = "assisted"
    AUTONOMOUS = "autonomous"


@dataclass(frozen=True)
class AutonomyRequest(Message):
    """Take the robot, or with `autonomous` hand it back. `help` is from 0 to 1, and None leaves it as it is."""

    level: Autonomy
    help: float | None = None


@dataclass(frozen=True)
class Intent:
    """Somewhere that the operator may be heading for, in the odom frame. A NaN position means none of the others."""

    name: str
    x: float
    y: float
    probability: float


@dataclass(frozen=True)
class TeleopState(Message):
    """Who drives, what they ask for and what the gate is given. `reason` says why their input is being ignored."""

    level: Autonomy
    help: float
    source: str = ""  # console, joystick or topic; empty while nobody gives input
    asked: Twist = STILL
    given: Twist = STILL
    intents: tuple[Intent, ...] = ()  # likeliest first
    reason: str = ""


@dataclass(frozen=True)
class SpeedCap(Message):
    """A limit on driving by the map. The gate obeys the lowest of the latest caps from each source."""

    source: str
    speed_mps: float
    reason: str


@dataclass(frozen=True)
class SpeedLimit(Message):
    """Someone's limit on driving by the map, as in Nav2: in m/s or per cent of the top speed, and zero for none."""

    limit: float
    is_percent: bool = False


class SafetyMode(StrEnum):
    CLEAR = "clear"
    SLOWED = "slowed"
    PROTECTIVE_STOP = "protective_stop"
    EMERGENCY_STOP = "emergency_stop"


@dataclass(frozen=True)
class SafetyState(Message):
    """What the gate is doing. `cause` is a fixed word for programs, and `reason` says it for people."""

    mode: SafetyMode
    cause: str
    reason: str
    speed_cap_mps: float
    taken_over: bool = False  # an operator has the robot, so the controller's commands do not count
    friction: float | None = None  # of the ground, if anyone has declared it
    armed: bool = True  # until it is, a real robot is held to a crawl
    shadow: bool = False  # someone else drives, and the gate only says what it would command


class Phase(StrEnum):
    IDLE = "idle"
    TO_PICKUP = "to_pickup"
    LOADING = "loading"
    TO_DROPOFF = "to_dropoff"
    AWAITING_CODE = "awaiting_code"
    RETURNING = "returning"
    UNLOADING = "unloading"
    TO_CHARGER = "to_charger"
    CHARGING = "charging"
    TO_GOAL = "to_goal"
    DONE = "done"
    FAILED = "failed"


@dataclass(frozen=True)
class MissionStatus(Message):
    """How far a job has come. `reason` says why it failed, or why the robot is not moving."""

    job: int = 0
    phase: Phase = Phase.IDLE
    paused: bool = False
    failure: str = ""
    reason: str = ""
    remaining_m: float = 0.0
    recoveries: int = 0
    taken_over_s: float = 0.0  # for how much of this job an operator has had the robot
    returned: bool = False  # the job failed, and its parcel is back with the sender
    waiting_at: str = ""  # the crossing, door or lift that it stands at
    needs_assist: bool = False  # it will not take that crossing without a `GoAhead`
    assists: int = 0  # the go-aheads that this job has been given
    places: tuple[str, ...] = ()  # of its own delivery: the pickup, or "" for where it stood, any via, and the drop-off

    @property
    def finished(self) -> bool:
        return self.phase in (Phase.DONE, Phase.FAILED)


@dataclass(frozen=True)
class Compartment(Message):
    """The lock of the parcel compartment. With several, it is locked while any holds a parcel that must stay in."""

    locked: bool
    unlocked: int = 0  # a bit for each compartment that is in use now, the lowest for the first


@dataclass(frozen=True)
class Lights(Message):
    """The pattern that the robot's lights show."""

    pattern: str


@dataclass(frozen=True)
class Announcement(Message):
    """A few words for the robot's loudspeaker, to be said once."""

    text: str


@dataclass(frozen=True)
class GoalRequest(Message):
    """A pose on the map that someone wants the robot to drive to, as RViz sends it."""

    pose: Pose


@dataclass(frozen=True)
class InitialPose(Message):
    """Someone's word on where the robot stands on the map, with its 3×3 covariance."""

    pose: Pose
    covariance: Array
