"""The one table of what each stage takes and when it runs. Both hosts are built from it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from courier.core import messages as m
from courier.core import readings as r
from courier.core.profile import Profile
from courier.core.settings import Settings

TICK_S = 0.025  # the step of simulated time


class Stage(Protocol):
    """One step of the robot's pipeline. It has no clock and does no I/O."""

    def observe(self, message: r.Message, now: float) -> None:
        """Take in a message of one of the types that `SCHEDULE` lists for this stage."""

    def step(self, now: float) -> Sequence[r.Message]:
        """Do one period's work."""


@dataclass(frozen=True)
class Slot:
    """A stage runs every `period_s`, and its results are out within `latency_s`.

    In one process they are held back for exactly that long. On a simulated graph the world waits for them.
    """

    period_s: float
    latency_s: float
    takes: tuple[type[r.Message], ...]
    gives: tuple[type[r.Message], ...]
    on_arrival: tuple[type[r.Message], ...] = ()  # these make it run at once, without waiting for its period
    raw: bool = False  # it has an intake of its own, since it must know what that refuses
    hears_jumps: bool = False  # it is shown each `ClockJump`


_STOPS = (r.Estop, r.StopRequest, r.BaseStop, r.Bumper)
_SENSED = (r.Odometry, r.Imu, r.Scan, r.Battery, r.Visibility, r.Illuminance)
_REQUESTS = (m.GoalRequest, m.GoAhead, m.SpeedLimit)
_SIGNALS = (m.Lights, m.Announcement)
_PROPOSALS = (m.NavCommand, m.TeleopCommand, m.TeleopState)
_OPERATOR = (m.AutonomyRequest, m.OperatorInput, m.ConsoleInput, r.Joy)
_CONTROLLER_INPUTS = (
    r.Odometry,
    m.Estimate,
    m.Goal,
    m.Route,
    m.Obstacles,
    m.People,
    m.SafetyState,
    m.BaseCommand,
    m.Site,
)
SURROUNDINGS = (
    r.Odometry,
    r.Scan,
    m.Obstacles,
    m.People,
    m.Estimate,
    m.BaseCommand,
)  # teleop needs them only to assist
FRAMES = (r.CameraInfo, r.Image)  # perception needs them only while it looks for markers

SCHEDULE = {
    "localization": Slot(
        0.1,
        0.025,
        (r.Odometry, r.Imu, r.Fix, r.Scan, m.HeightMap, m.Markers, m.InitialPose, m.Floor),
        (m.Estimate, m.SpeedCap, m.MapGrid),
        hears_jumps=True,
    ),
    "perception": Slot(
        0.1,
        0.025,
        (r.Odometry, r.Imu, r.Scan, *r.CLOUDS, m.Goal, m.Floor, *FRAMES),
        (m.Obstacles, m.LocalMap, m.HeightMap, m.People, m.Markers, m.SpeedCap, r.Scan),
        (r.Scan, r.LidarCloud),
        hears_jumps=True,
    ),
    "mission": Slot(
        0.1,
        0.025,
        (*_SENSED, m.Estimate, m.Route, m.SafetyState, m.People, m.Markers, m.Site, m.PassageState, *_REQUESTS),
        (m.Goal, m.MissionStatus, m.Compartment, r.Ground, m.SpeedCap, m.PassageRequest, m.Floor, *_SIGNALS),
    ),
    "planner": Slot(0.1, 0.1, (m.Goal, m.Estimate, m.Obstacles, m.People, m.Site), (m.Route,)),
    "policy": Slot(0.05, 0.025, (*_CONTROLLER_INPUTS, r.Scan, m.HeightMap), (m.NavCommand, m.Proposal)),
    "controller": Slot(
        0.05, 0.025, (*_CONTROLLER_INPUTS, m.LocalMap, m.HeightMap, m.Proposal), (m.NavCommand, m.Trajectory)
    ),
    "teleop": Slot(
        0.05,
        0.0,
        (m.SafetyState, m.Site, *_OPERATOR, *SURROUNDINGS),
        (m.TeleopCommand, m.TeleopState),
        on_arrival=_OPERATOR,
    ),
    "safety": Slot(
        0.01,
        0.0,
        (r.Odometry, r.Imu, r.Scan, *r.CLOUDS, r.Supervisor, r.Ground, m.SpeedCap, *_PROPOSALS, *_STOPS),
        (m.BaseCommand, m.SafetyState),
        on_arrival=(*_STOPS, m.TeleopCommand),
        raw=True,
        hears_jumps=True,
    ),
}


def running(settings: Settings) -> tuple[str, ...]:
    """The stages that these settings call for."""
    spare = {"mpc": "policy", "policy": "controller"}.get(settings.control.controller)
    return tuple(name for name in SCHEDULE if name != spare)


def sensed(profile: Profile) -> tuple[type[r.Message], ...]:
    """The kinds of range reading that this robot's drivers give."""
    depth = profile.depth and ((r.DepthCloud,) if profile.depth.sends == "points" else (r.DepthInfo, r.DepthImage))
    return r.LidarCloud if profile.lidar.is_3d else r.Scan, *(depth or ())


class Metronome:
    """Says when a new period has begun. Periods count from time zero, so all hosts agree on them."""

    def __init__(self, period_s: float) -> None:
        self._period_s = period_s
        self._beat: int | None = None

    def due(self, now: float) -> bool:
        previous, self._beat = self._beat, math.floor(now / self._period_s + 1e-6)
        return self._beat != previous
