"""People's bodies in PyBullet. The lidar and the camera see them; they exert no force."""

import numpy as np

from courier.geometry import Array, norms
from courier.sim.crowd import PERSON_RADIUS_M
from courier.sim.physics import PEOPLE, RAYS, Physics

HEIGHT_M = 1.7
_UPRIGHT = (0, 0, 0, 1)


class Figures:
    def __init__(self, physics: Physics, rng: np.random.Generator) -> None:
        self._physics, self._rng = physics, rng
        self._shape = physics.createCollisionShape(physics.GEOM_CYLINDER, radius=PERSON_RADIUS_M, height=HEIGHT_M)
        self._bodies: dict[int, int] = {}
        self.ids, self.positions = np.empty(0, int), np.empty((0, 2))  # of everyone present

    def place_all(self) -> None:
        """Bring every body up to date. That is only worth its time when something is about to look."""
        for person in self._bodies.keys() - set(self.ids.tolist()):
            self._physics.removeBody(self._bodies.pop(person))
        for person, xy in zip(self.ids.tolist(), self.positions.tolist(), strict=True):
            self._body(person, *xy)

    def place_near(self, xy: Array, within_m: float) -> list[int]:
        """Bring the bodies round a point up to date, and return them."""
        near = np.flatnonzero(norms(self.positions - xy) < within_m)
        return [self._body(int(self.ids[index]), *self.positions[index].tolist()) for index in near]

    def _body(self, person: int, x: float, y: float) -> int:
        physics = self._physics
        if person not in self._bodies:
            clothes = (*self._rng.uniform(0.1, 0.9, 3), 1)
            looks = physics.createVisualShape(
                physics.GEOM_CAPSULE, radius=PERSON_RADIUS_M, length=HEIGHT_M - 2 * PERSON_RADIUS_M, rgbaColor=clothes
            )
            self._bodies[person] = physics.createMultiBody(0, self._shape, looks, useMaximalCoordinates=True)
            physics.setCollisionFilterGroupMask(self._bodies[person], -1, PEOPLE, RAYS)
        physics.resetBasePositionAndOrientation(self._bodies[person], (x, y, HEIGHT_M / 2), _UPRIGHT)
        return self._bodies[person]
