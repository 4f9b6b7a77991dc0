"""A baseline for the teleop suite: help that only brakes, in the teleop stage's place and before the same gate.

As Nav2's assisted teleop does by default, it looks one second along the operator's own arc, and scales the command by
the share of that second which is free.
"""

import numpy as np

from courier.core.geometry import Twist, norms
from courier.core.messages import Autonomy, OperatorInput, TeleopCommand, TeleopState
from courier.core.motion.dynamics import Ramps, roll_out
from courier.core.motion.footprint import swept_distances
from courier.core.motion.history import Trail
from courier.core.profile import Profile
from courier.core.readings import Message, Odometry, Scan
from courier.core.visibility import View

STEP_S, STEPS = 0.1, 10


class BrakeOnly:
    def __init__(self, profile: Profile) -> None:
        self._profile, self._trail, self._asked = profile, Trail(), Twist()
        self._view: View | None = None

    def observe(self, message: Message, now: float) -> None:
        match message:
            case Odometry():
                self._trail.add(message)
            case Scan():
                self._view = View(message, self._profile.lidar)
            case OperatorInput():
                self._asked = message.twist

    def step(self, now: float) -> list[Message]:
        given = self._asked.scaled(self._free_share(now))
        return [TeleopCommand(now, given), TeleopState(now, Autonomy.ASSISTED, 1.0, "topic", self._asked, given)]

    def _free_share(self, now: float) -> float:
        if not (self._view and self._trail.latest):
            return 1.0
        body, asked = self._profile.body, self._asked
        points = self._trail.pose_at(now).to(self._trail.pose_at(self._view.stamp)).apply(self._view.points)
        points = points[norms(points) < body.turning_radius_m + abs(asked.v) * STEPS * STEP_S]
        arc = roll_out(np.array((0.0, 0.0, 0.0, *asked)), np.tile(asked, (STEPS, 1)), STEP_S, Ramps(0.0, 0.0, 0.0))
        hits = ((swept_distances(pose[None], points, body.hull) < 0).any() for pose in arc[1:])
        step = next((step for step, hit in enumerate(hits, 1) if hit), STEPS)
        return step / STEPS if step > 1 else 0.0
