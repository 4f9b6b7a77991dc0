"""Counting falls: a wheel goes over a drop that the profile does not allow, or the robot tips."""

import math

import numpy as np

from courier.core.geometry import Array
from courier.core.profile import Profile
from courier.sim.base import BodyState, feet
from courier.sim.rays import Rays
from courier.sim.scene import Scene

TIPPED_RAD = math.radians(35)
SLOPE_M = 0.02  # the most that a ramp comes down between two looks
PROBE_M = 0.3  # above each wheel's foot, from where the ground is looked for
SAME_FALL_S = 2.0


class Falls:
    def __init__(self, scene: Scene, profile: Profile) -> None:
        self._scene, self._most_m = scene, profile.terrain.step_m + SLOPE_M
        spots, body = feet(profile.body), profile.body
        if body.wheelbase_m:
            spots = (spots[:2, None] + spots[2:]).reshape(4, 2)
        self._feet = np.pad(spots, ((0, 0), (0, 1)))
        self._down = np.tile((0.0, 0.0, -1.0), (4, 1))
        self._under_m: Array | None = None
        self._fell_at = -math.inf
        self.count = 0

    def check(self, now: float, state: BodyState) -> None:
        before, self._under_m = self._under_m, None
        has_fallen = state.axes[2][2] < math.cos(TIPPED_RAD)
        if not (state.level or self._scene.relief.is_flat):
            origins = self._feet @ state.axes + state.position + (0, 0, PROBE_M)
            self._under_m = origins[:, 2] - self._scene.cast(Rays(origins, self._down, np.zeros(4)))[0].clip(0, 100)
            has_fallen |= before is not None and bool((before - self._under_m).max() > self._most_m)
        if has_fallen:
            self.count, self._fell_at = self.count + (now - self._fell_at > SAME_FALL_S), now
