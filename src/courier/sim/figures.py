"""People's bodies in PyBullet. The lidar and the camera see them; they exert no force."""

import numpy as np

from courier.geometry import Array
from courier.sim.crowd import PERSON_RADIUS_M
from courier.sim.physics import PEOPLE, RAYS, Physics

HEIGHT_M = 1.7
_UPRIGHT = (0, 0, 0, 1)


class Figures:
    def __init__(self, physics: Physics, rng: np.random.Generator) -> None:
        self._physics, self._rng = physics, rng
        self._shape = physics.createCollisionShape(physics.GEOM_CYLINDER, radius=PERSON_RADIUS_M, height=HEIGHT_M)
        self._bodies: dict[int, int] = {}

    def place(self, ids: Array, positions: Array) -> list[int]:
        """Stand these people here, remove everyone else, and return their bodies."""
        bodies = [self._body(person, *xy) for person, xy in zip(ids.tolist(), positions.tolist(), strict=True)]
        for person in self._bodies.keys() - set(ids.tolist()):
            self._physics.removeBody(self._bodies.pop(person))
        return bodies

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
