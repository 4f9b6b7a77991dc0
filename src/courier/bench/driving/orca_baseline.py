"""A baseline for the crowd suite: ORCA in the controller's place, with the same perception and the same gate."""

import math

import numpy as np

from courier.core.geometry import Array, Pose, Twist, norms, wrap
from courier.core.ground_truth import PERSON_RADIUS_M
from courier.core.messages import NavCommand, Obstacles, People
from courier.core.profile import Profile
from courier.core.readings import Message, Odometry
from courier.sim.crowd import Mover, Orca, heading_for

MARGIN_M = 0.15  # for the gap between the holonomic velocity that ORCA gives and what two wheels can do
TURN_GAIN = 3.0


class OrcaDriver:
    def __init__(self, profile: Profile, goal: Array) -> None:
        """`goal` is in the odom frame."""
        self._goal, self._speeds = goal[None], np.array([profile.limits.speed_mps])
        self._orca = Orca(self._speeds)
        # ORCA needs only the sum of two radii, so the robot's extra size goes on everyone else.
        self._extra_m = profile.body.turning_radius_m + MARGIN_M - PERSON_RADIUS_M - Orca.ELBOW_ROOM_M
        self._odometry = Odometry(0.0, Pose(), Twist())
        self._people: People | None = None
        self._fixed = np.empty((0, 2))

    def observe(self, message: Message, now: float) -> None:
        match message:
            case Odometry():
                self._odometry = message
            case People():
                self._people = message
            case Obstacles():
                self._fixed = message.points[np.unique(np.round(message.points / 0.4), axis=0, return_index=True)[1]]

    def step(self, now: float) -> list[Message]:
        if not (people := self._people):
            return [NavCommand(now, Twist())]
        pose, twist = self._odometry.pose, self._odometry.twist
        walking = people.positions + people.velocities * (now - people.stamp)
        others = [
            Mover(*person, PERSON_RADIUS_M + self._extra_m) for person in zip(walking, people.velocities, strict=True)
        ]
        others += [Mover(point, np.zeros(2), self._extra_m) for point in self._fixed[norms(self._fixed - pose.xy) < 3]]
        here, velocity = pose.xy[None], pose.rotate(np.array([[twist.v, 0.0]]))
        vx, vy = self._orca.velocities(here, velocity, heading_for(self._goal, here, self._speeds), others)[0]
        error = wrap(math.atan2(vy, vx) - pose.yaw)
        speed = math.hypot(vx, vy)
        return [NavCommand(now, Twist(speed * math.cos(error), TURN_GAIN * error * min(1.0, speed / 0.2)))]
