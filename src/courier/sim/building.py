"""Automatic doors and lifts, as a building would run them: each opens for as long as it is asked to."""

import math
from collections.abc import Collection, Iterable, Sequence

import numpy as np

from courier.autonomy.schedule import TICK_S
from courier.core.geometry import Array, Pose
from courier.core.messages import PassageRequest, PassageState
from courier.sim.base import Base
from courier.sim.physics import FIXED, Physics
from courier.sim.rays import box
from courier.sim.scene import Scene
from courier.world.passages import Passage

REQUEST_S = 2.0  # a request lapses after this long
SLIDE_S, STOREY_S = 2.0, 6.0
LEAF_DEPTH_M, LEAF_HEIGHT_M, OVERLAP_M = 0.05, 2.2, 0.1
STOWED_M = 1000.0
GUARD_M = 0.5  # a door does not close while a robot's centre is this near its sill


class Leaf:
    """A door that slides aside. Its body vanishes as soon as it is fully open, rather than show through thin walls."""

    def __init__(self, physics: Physics, passage: Passage, level: int, floor_m: float) -> None:
        self.floor_m = floor_m
        self._physics, self._passage, self._level = physics, passage, level
        self._half_size = LEAF_DEPTH_M / 2, passage.width_m / 2 + OVERLAP_M
        shape = physics.createCollisionShape(physics.GEOM_BOX, halfExtents=(*self._half_size, LEAF_HEIGHT_M / 2))
        self._body = physics.add_static(shape, -1, FIXED)
        self.opening = 0.0  # from shut to fully open
        self._place()

    def slide(self, wanted: bool, robots: Iterable[Base]) -> None:
        if not wanted and self.opening > 0:
            wanted = any(self._is_in_the_way(robot) for robot in robots)
        before, self.opening = self.opening, min(1.0, max(0.0, self.opening + (2 * wanted - 1) * TICK_S / SLIDE_S))
        if self.opening != before:
            self._place()

    def _is_in_the_way(self, robot: Base) -> bool:
        state = robot.state()
        ahead, aside, _ = self._passage.sill.to(state.pose)
        return state.level == self._level and abs(ahead) < GUARD_M and abs(aside) < self._passage.width_m / 2

    def _place(self) -> None:
        x, y, yaw = self._passage.sill.compose(Pose(y=self.opening * (self._passage.width_m + 2 * OVERLAP_M)))
        z = self.floor_m + (LEAF_HEIGHT_M / 2 if self.opening < 1 else -STOWED_M)
        self.box = box(Pose(x, y, yaw), self._half_size, (z - LEAF_HEIGHT_M / 2, z + LEAF_HEIGHT_M / 2))
        self._physics.resetBasePositionAndOrientation(
            self._body, (x, y, z), (0, 0, math.sin(yaw / 2), math.cos(yaw / 2))
        )


class Shaft:
    """A lift, with a leaf on each floor. A door is one that has a single floor, and so never moves."""

    def __init__(self, physics: Physics, scene: Scene, landings: dict[int, Passage], level: int, broken: bool) -> None:
        self._landings, self._level, self._broken = landings, level, broken
        self.leaves = {n: Leaf(physics, at, n, scene.height_at(at.sill[:2], n)) for n, at in landings.items()}
        self._calls: dict[int, tuple[int, float]] = {}  # for each robot, in turn: the level, and when it last asked
        self._trip: tuple[int, float] | None = None  # where it is going, and when it gets there

    def call(self, robot: int, level: int, now: float) -> None:
        if level in self._landings:
            self._calls[robot] = level, now

    def state(self, robot: int, name: str, now: float) -> list[PassageState]:
        """Only a robot that is calling is answered. The first to call is served until it stops calling."""
        if robot not in self._calls:
            return []
        held = self._wanted_level() == self._level and self.leaves[self._level].opening == 1
        return [PassageState(now, name, -1 if self._trip else self._level, held)]

    def run(self, robots: Sequence[Base], now: float) -> None:
        self._calls = {robot: call for robot, call in self._calls.items() if now - call[1] < REQUEST_S}
        wanted, leaf = self._wanted_level(), self.leaves[self._level]
        if self._trip and now >= self._trip[1]:
            self._arrive(self._trip[0], robots)
        elif not self._trip:
            leaf.slide(wanted == self._level, robots)
            if wanted is not None and wanted != self._level and leaf.opening == 0:
                self._trip = wanted, now + STOREY_S * abs(wanted - self._level)

    def _wanted_level(self) -> int | None:
        return None if self._broken else next((level for level, _ in self._calls.values()), None)

    def _arrive(self, level: int, robots: Sequence[Base]) -> None:
        car = self._landings[self._level]
        for robot in robots:
            if (state := robot.state()).level == self._level and car.distance_m(state.pose.xy) == 0:
                robot.lift_to(level, self.leaves[level].floor_m - self.leaves[self._level].floor_m)
        self._level, self._trip = level, None


class Building:
    def __init__(
        self,
        physics: Physics,
        scene: Scene,
        floors: Sequence[Iterable[Passage]],
        broken: Collection[str],
        rng: np.random.Generator,
    ) -> None:
        """`floors` has the passages of each level as they really stand. A broken one takes calls, and does nothing."""
        landings: dict[str, dict[int, Passage]] = {}
        for level, passages in enumerate(floors):
            for passage in passages:
                if passage.kind in ("door", "lift"):
                    landings.setdefault(passage.name, {})[level] = passage
        self._shafts = {
            name: Shaft(physics, scene, stops, int(rng.choice(list(stops))), name in broken)
            for name, stops in landings.items()
        }

    @property
    def boxes(self) -> list[Array]:
        return [leaf.box for shaft in self._shafts.values() for leaf in shaft.leaves.values()]

    def hear(self, robot: int, request: PassageRequest, now: float) -> None:
        if shaft := self._shafts.get(request.name):
            shaft.call(robot, request.level, now)

    def states(self, robot: int, now: float) -> list[PassageState]:
        return [state for name, shaft in self._shafts.items() for state in shaft.state(robot, name, now)]

    def run(self, robots: Sequence[Base], now: float) -> None:
        for shaft in self._shafts.values():
            shaft.run(robots, now)
