"""Crowds that take no notice of the robot: a scenario's people, recorded tracks, and the circle crossing."""

import math
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from courier.autonomy.schedule import Metronome
from courier.core.geometry import Array, norms, points_along
from courier.core.tables import read_numbers
from courier.sim.crowd import DECISION_S, TOUCH_M, Crowd, Mover, Orca, heading_for
from courier.sim.gait import Physique
from courier.sim.population import RADIUS_M
from courier.world.formats.scenariofile import Walker

ENTRY_GAP_M = 2.0


class Cast(Crowd):
    """The people of a scenario, beside the usual crowd if there is one. That does not know of them."""

    def __init__(self, walkers: Sequence[Walker], others: Crowd | None, rng: np.random.Generator) -> None:
        self._walkers, self._others, self._now = walkers, others, 0.0
        self._physiques = [Physique.adult(radius_m, rng) for radius_m in rng.uniform(*RADIUS_M, len(walkers))]
        self._paths = [np.array(walker.path) for walker in walkers]
        self._starts = [math.inf if walker.when_within else walker.start or 0.0 for walker in walkers]
        self._positions, self._gone_m = np.array([path[0] for path in self._paths]), np.zeros(len(walkers))

    def physique(self, person: int, rng: np.random.Generator) -> Physique:
        other = person - len(self._walkers)
        return self._others.physique(other, rng) if self._others and other >= 0 else self._physiques[person]

    def at(self, now: float, robots: Sequence[Mover]) -> tuple[Array, Array]:
        for person, walker in enumerate(self._walkers):
            here, radius_m = self._positions[person], self._physiques[person].radius_m
            if any(norms(here - robot.position) < (walker.when_within or 0) for robot in robots):
                self._starts[person] = min(self._starts[person], now)
            step_m = walker.speed * max(0.0, now - max(self._now, self._starts[person]))
            if walker.times:
                marks_m = np.append(0.0, norms(np.diff(self._paths[person], axis=0)).cumsum())
                step_m = np.ptp(np.interp((self._now, now), walker.times, marks_m))
            onward = points_along(self._paths[person], np.array([self._gone_m[person] + step_m]))[0]
            # Someone who has walked into a robot waits for it to go: a body does not pass through.
            if not any(robot.gap_m(onward) < robot.gap_m(here) < radius_m - TOUCH_M for robot in robots):
                self._positions[person], self._gone_m[person] = onward, self._gone_m[person] + step_m
        self._now, count = now, len(self._walkers)
        ids, positions = self._others.at(now, robots) if self._others else (np.empty(0, int), np.empty((0, 2)))
        return np.append(np.arange(count), ids + count), np.vstack((self._positions, positions))


class Tracks:
    """Recorded walks: for each person, rows of t, x and y in time order."""

    def __init__(self, walks: dict[int, Array]) -> None:
        self.walks = walks
        self._ids = np.array(list(walks), dtype=int)
        self._spans = np.array([(walk[0, 0], walk[-1, 0]) for walk in walks.values()])
        # Laid end to end on one time axis, all the walks can be interpolated in one call.
        self._offsets = np.arange(len(walks)) * (np.ptp(self._spans) + 1)
        rows = [np.add(walk, (offset, 0, 0)) for walk, offset in zip(walks.values(), self._offsets, strict=True)]
        self._times, self._x, self._y = np.concatenate(rows).T.copy()

    def at(self, time: float) -> tuple[Array, Array]:
        present = (self._spans[:, 0] <= time) & (time <= self._spans[:, 1])
        times = time + self._offsets[present]
        return self._ids[present], np.column_stack([np.interp(times, self._times, axis) for axis in (self._x, self._y)])


@lru_cache(maxsize=1)
def read_tracks(path: Path) -> Tracks:
    """A table with the columns t, id, x and y, in seconds and metres."""
    table = read_numbers(path, ("id", "t", "x", "y"))
    table = table[np.lexsort(table.T[::-1])]
    people, firsts = np.unique(table[:, 0].astype(int), return_index=True)
    return Tracks(dict(zip(people.tolist(), np.split(table[:, 1:], firsts[1:]), strict=True)))


class Replay(Crowd):
    """Plays tracks back. It leaves out only someone who would appear out of nowhere right beside a robot."""

    def __init__(self, tracks: Tracks) -> None:
        self._tracks = tracks
        self._admitted: dict[int, bool] = {}

    def at(self, now: float, robots: Sequence[Mover]) -> tuple[Array, Array]:
        ids, positions = self._tracks.at(now)
        for person, position in zip(ids.tolist(), positions, strict=True):
            if person not in self._admitted:
                self._admitted[person] = all(norms(position - robot.position) >= ENTRY_GAP_M for robot in robots)
        present = np.array([self._admitted[person] for person in ids.tolist()], dtype=bool)
        return ids[present], positions[present]


class Circle(Crowd):
    """People who start on a circle, cross to the opposite side once, and stay there."""

    RADIUS_M, COUNT, SPEEDS_MPS = 5.0, 20, (1.0, 1.4)
    ROBOT_GAP_RAD = 0.25  # nobody starts or ends on the robot's own start or goal, at bearings π and 0

    def __init__(self, rng: np.random.Generator) -> None:
        arc = np.linspace(self.ROBOT_GAP_RAD, np.pi - self.ROBOT_GAP_RAD, self.COUNT // 2)
        bearings = np.concatenate((arc, -arc)) + rng.uniform(-0.07, 0.07, self.COUNT)
        self._positions = self.RADIUS_M * np.column_stack((np.cos(bearings), np.sin(bearings)))
        self._targets, self._velocities = -self._positions, np.zeros_like(self._positions)
        self._speeds = rng.uniform(*self.SPEEDS_MPS, self.COUNT)
        self._rng, self._orca, self._decisions, self._now = rng, Orca(self._speeds), Metronome(DECISION_S), 0.0

    def at(self, now: float, robots: Sequence[Mover]) -> tuple[Array, Array]:
        self._positions, self._now = self._positions + self._velocities * (now - self._now), now
        if self._decisions.due(now):
            wanted = heading_for(self._targets, self._positions, self._speeds)
            wanted += 0.05 * norms(wanted)[:, None] * self._rng.standard_normal(wanted.shape)  # breaks the symmetry
            self._velocities = self._orca.velocities(self._positions, self._velocities, wanted)
        return np.arange(self.COUNT), self._positions
