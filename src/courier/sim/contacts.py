"""Counting contacts as the physics reports them, and judging whose fault each was."""

from collections.abc import Collection

import numpy as np

from courier.sim.base import BodyState
from courier.sim.people_bodies import Bodies
from courier.sim.physics import Physics
from courier.sim.traffic import Traffic

AT_FAULT_MPS = 0.05
RELEASE_S = 0.25  # a touch that resumes sooner is the same contact
HELD_S = 0.05
NEAR_M = 1.7
UPRIGHT = 0.5  # the upward part of a normal


class Contacts:
    def __init__(self, physics: Physics, robot: int, floors: Collection[int]) -> None:
        self._physics, self._robot, self._floors = physics, robot, floors
        self._last_touch: dict[int, float] = {}
        self._touched_at = -np.inf
        self.count = 0
        self.at_fault = 0

    def touching(self, now: float) -> bool:
        """Whether the bumper is pressed. Like a real switch, it is held long enough to be read."""
        return now - self._touched_at < HELD_S

    def check_fixed(self, now: float) -> None:
        """Any contact with something fixed is the robot's fault. So is striking a kerb, but not scraping the ground."""
        for _, _, other, _, _, _, _, normal, distance, force, *_ in self._physics.getContactPoints(self._robot, -1, -1):
            if (other not in self._floors or abs(normal[2]) < UPRIGHT) and (distance <= 0 or force > 0):
                self._touch(other, now, at_fault=True)

    def check_moving(self, now: float, state: BodyState, *others: Bodies | Traffic) -> None:
        """A contact with a person or a vehicle is the robot's fault if its touching point was moving toward them."""
        for body in [body for kind in others for body in kind.place_near(state.position[:2], NEAR_M)]:
            for point in self._physics.getClosestPoints(self._robot, body, 0.0, -1)[:1]:
                touching_point, away_from_person = np.array(point[5]), np.array(point[7])
                self._touch(body, now, at_fault=-state.velocity_at(touching_point) @ away_from_person > AT_FAULT_MPS)

    def _touch(self, body: int, now: float, at_fault: bool) -> None:
        if now - self._last_touch.get(body, -np.inf) > RELEASE_S:
            self.count += 1
            self.at_fault += bool(at_fault)
        self._last_touch[body] = self._touched_at = now
