"""The robot's readings, brought into the form that the encoder takes."""

import math
from typing import NamedTuple

import numpy as np

from courier.autonomy.controller_inputs import STALE_S, ControllerInputs
from courier.autonomy.ground.backing import backing_mps
from courier.autonomy.policy.encoder import COMMANDS, PATH_POINTS, PATH_STEP_M, PERIOD_S, REACH_M
from courier.core.geometry import Array, Pose, arc_lengths, norms, points_along
from courier.core.kernels import kernel
from courier.core.messages import HeightMap, Route, Site
from courier.core.profile import Profile
from courier.core.readings import Message, Scan
from courier.core.visibility import View
from courier.world.model import World

PEOPLE_REACH_M = 6.5
AHEAD_M = 4.0  # beyond what the encoder takes, for the route's age and for a rollout
RIM_SPACING_M = 0.05


class Situation(NamedTuple):
    """In the base frame, as `encoder.encode` describes them."""

    points: Array  # of all that is in the way
    path: Array
    people: Array
    motion: Array
    cap_mps: float
    reverse_mps: float


class PolicyInputs(ControllerInputs):
    def __init__(self, world: World, profile: Profile, arrival_m: float) -> None:
        super().__init__(world, profile, arrival_m)
        self._profile = profile
        self._scan: Scan | None = None
        self._heights: HeightMap | None = None
        self._on_map: tuple[Array, Array] | None = None  # the path and the rims, until the next route

    def observe(self, message: Message) -> None:
        super().observe(message)
        if isinstance(message, Scan):
            self._scan = message
        elif isinstance(message, HeightMap):
            self._heights = message
        elif isinstance(message, Route | Site):
            self._on_map = None

    def situation(self, now: float) -> Situation | None:
        """None while there is nowhere to go, or something is missing."""
        if not (self._scan and abs(now - self._scan.stamp) <= STALE_S and self.is_complete(now)):
            return None
        robot, seen = Pose._make(map(float, self.odometry.pose)), self.people
        path, rims = self._on_map = self._on_map or self._from_the_map(robot)
        on_map = self.estimate.map_from_odom.compose(robot)
        points = self._in_sight(self._scan, robot)
        sent = self.sent.sampled(now - COMMANDS * PERIOD_S, now, PERIOD_S)
        return Situation(
            np.concatenate((points, seen_from(rims, *on_map))) if len(rims) else points,
            seen_from(path, *on_map),
            _people_near(seen.positions, seen.velocities, now - seen.stamp, *robot),
            np.concatenate(((self.odometry.twist,), sent[::-1])),
            float(min(self.cap_mps, self._profile.limits.speed_mps)),
            backing_mps(robot, self._heights, self._profile),
        )

    def _from_the_map(self, robot: Pose) -> tuple[Array, Array]:
        line = self.path
        along = np.arange(0, min(arc_lengths(line)[-1] + PATH_STEP_M, PATH_POINTS * PATH_STEP_M + AHEAD_M), PATH_STEP_M)
        return points_along(line, along), self.rims_near(robot.xy, REACH_M + 1, RIM_SPACING_M)

    def _in_sight(self, scan: Scan, robot: Pose) -> Array:
        """The returns, and what is off their plane. Where the lidar tells nothing, perception's memory stands in."""
        view, then = View(scan, self._profile.lidar), self.trail.pose_at(scan.stamp)
        points = np.concatenate((view.points, then.inverse().apply(self.obstacles.unscanned)))
        if view.widest_gap_rad > 0.1:
            remembered = then.inverse().apply(self.obstacles.points)
            remembered = remembered[norms(remembered) < REACH_M]
            points = np.concatenate((points, remembered[np.isnan(view.free_beyond(remembered, 0.05))]))
        return seen_from(points, *then.to(robot))


@kernel
def _people_near(positions: Array, velocities: Array, age_s: float, x: float, y: float, yaw: float) -> Array:
    offsets = seen_from(positions + velocities * age_s, x, y, yaw)
    people = np.hstack((offsets, seen_from(velocities, 0.0, 0.0, yaw))).astype(np.float32)
    return people[np.hypot(offsets[:, 0], offsets[:, 1]) < PEOPLE_REACH_M]


@kernel
def seen_from(points: Array, x: float, y: float, yaw: float) -> Array:
    """The points in the frame of a pose. At these sizes a kernel is several times quicker than `Pose.apply`."""
    moved, cos, sin = np.empty((len(points), 2)), math.cos(yaw), math.sin(yaw)
    for i in range(len(points)):
        dx, dy = points[i, 0] - x, points[i, 1] - y
        moved[i, 0], moved[i, 1] = cos * dx + sin * dy, cos * dy - sin * dx
    return moved
