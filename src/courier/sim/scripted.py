"""Crowds that take no notice of the robot: recorded tracks, and the circle crossing."""

from collections.abc import Sequence

import numpy as np

from courier.autonomy.schedule import Metronome
from courier.core.geometry import Array, norms
from courier.sim.crowd import DECISION_S, Crowd, Mover, Orca, heading_for

ENTRY_GAP_M = 2.0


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
