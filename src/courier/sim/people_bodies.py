"""People's bodies in PyBullet. The lidar and the camera see them; they exert no force."""

import math

import numpy as np

from courier.core.geometry import Point
from courier.sim.crowd import PERSON_RADIUS_M
from courier.sim.physics import PEOPLE, Physics

HEIGHT_M = 1.7
_TRUNK_M = HEIGHT_M - PERSON_RADIUS_M  # the straight part of a body
_UPRIGHT = (0, 0, 0, 1)


class Figures:
    def __init__(self, physics: Physics, rng: np.random.Generator) -> None:
        self._physics, self._rng = physics, rng
        # Rays are far quicker on a capsule than on a cylinder. Its lower end is sunk, to be as wide at the feet.
        self._shape = physics.createCollisionShape(physics.GEOM_CAPSULE, radius=PERSON_RADIUS_M, height=_TRUNK_M)
        self._bodies: dict[int, int] = {}
        self.ids, self.positions = np.empty(0, int), np.empty((0, 2))  # of everyone present

    def place_all(self) -> None:
        """Bring every body up to date. That is only worth its time when something is about to look."""
        for person in self._bodies.keys() - set(self.ids.tolist()):
            self._physics.removeBody(self._bodies.pop(person))
        for person, xy in zip(self.ids.tolist(), self.positions.tolist(), strict=True):
            self._body(person, *xy)

    def place_near(self, xy: Point, within_m: float) -> list[int]:
        """Bring the bodies round a point up to date, and return them."""
        people = zip(self.ids.tolist(), self.positions.tolist(), strict=True)
        return [self._body(person, *at) for person, at in people if math.dist(at, xy) < within_m]

    def _body(self, person: int, x: float, y: float) -> int:
        physics = self._physics
        if person not in self._bodies:
            clothes = (*self._rng.uniform(0.1, 0.9, 3), 1)
            looks = physics.createVisualShape(
                physics.GEOM_CAPSULE, radius=PERSON_RADIUS_M, length=_TRUNK_M, rgbaColor=clothes
            )
            self._bodies[person] = physics.add_static(self._shape, looks, PEOPLE)
        physics.resetBasePositionAndOrientation(self._bodies[person], (x, y, _TRUNK_M / 2), _UPRIGHT)
        return self._bodies[person]
