"""People's bodies. Each is a capsule in PyBullet, for contacts and the camera, and has legs for the lidar."""

import math

import numpy as np

from courier.autonomy.schedule import TICK_S
from courier.core.geometry import Array, Point
from courier.sim import gait
from courier.sim.artefacts import DARK_CLOTHES_M
from courier.sim.crowd import Crowd
from courier.sim.physics import PEOPLE, Physics
from courier.sim.randomization import stream
from courier.world.relief import Relief

_UPRIGHT = (0, 0, 0, 1)


class Bodies:
    """They exert no force."""

    def __init__(self, physics: Physics, relief: Relief, seed: int, dark_share: float) -> None:
        self._physics, self._relief, self._seed, self._dark_share = physics, relief, seed, dark_share
        self._capsules: dict[int, int] = {}
        self._walkers = np.empty((0, gait.COLUMNS))
        self.ids, self.positions = np.empty(0, int), np.empty((0, 2))  # of everyone present

    def follow(self, crowd: Crowd, ids: Array, positions: Array) -> None:
        """Call it at each tick."""
        if not np.array_equal(ids, self.ids):
            known = dict(zip(self.ids.tolist(), self._walkers, strict=True))
            for person, xy in zip(ids.tolist(), positions, strict=True):
                if person not in known:
                    rng = stream(self._seed, f"body {person}")
                    known[person] = gait.new_walker(xy, crowd.physique(person, rng), rng)
                    if rng.random() < self._dark_share:
                        known[person][gait.REACH] = rng.uniform(*DARK_CLOTHES_M)
            self._walkers = np.array([known[person] for person in ids.tolist()]).reshape(-1, gait.COLUMNS)
            for person in self._capsules.keys() - set(ids.tolist()):
                self._physics.removeBody(self._capsules.pop(person))
        self.ids, self.positions = ids, positions
        gait.walk(self._walkers, positions, TICK_S)

    def cylinders(self, height_m: float) -> Array:
        """It also stands everyone on the ground."""
        self._walkers[:, gait.Z] = self._relief.heights(self.positions)
        return gait.cylinders(self._walkers, height_m)

    def place_all(self) -> None:
        """Bring every capsule up to date. That is only worth its time when something is about to look."""
        self.place_near((0.0, 0.0), math.inf)

    def place_near(self, xy: Point, within_m: float) -> list[int]:
        """Bring the capsules round a point up to date, and return them."""
        people = zip(self.ids.tolist(), self._walkers.tolist(), strict=True)
        return [self._capsule(person, row) for person, row in people if math.dist(row[:2], xy) < within_m]

    def _capsule(self, person: int, row: list[float]) -> int:
        physics, radius_m = self._physics, row[gait.RADIUS]
        straight_m = row[gait.HEIGHT] - radius_m  # its lower end is sunk, to be as wide at the feet
        if person not in self._capsules:
            clothes = (*stream(self._seed, f"clothes {person}").uniform(0.1, 0.9, 3), 1)
            shape = physics.createCollisionShape(physics.GEOM_CAPSULE, radius=radius_m, height=straight_m)
            looks = physics.createVisualShape(
                physics.GEOM_CAPSULE, radius=radius_m, length=straight_m, rgbaColor=clothes
            )
            self._capsules[person] = physics.add_static(shape, looks, PEOPLE)
        physics.resetBasePositionAndOrientation(
            self._capsules[person], (*row[:2], row[gait.Z] + straight_m / 2), _UPRIGHT
        )
        return self._capsules[person]
