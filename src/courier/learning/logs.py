"""Drives to learn from with no simulator: what the robot observed, what was commanded, and how each drive ended."""

from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from courier.autonomy.policy.encoder import MOTION, PERIOD_S, RISKS, SIZE
from courier.core.geometry import Array
from courier.learning.rewards import ARRIVAL_REWARD

SCALE = 1.5  # of speeds and bearings in an observation
MISHAP, NEARNESS = 6.0, 0.1  # the cost of a contact or a takeover; and for each step, of the risk from people


class Ending(IntEnum):
    """After a step."""

    NONE = 0
    ARRIVED = 1
    TOUCHED = 2
    TAKEN_OVER = 3  # its action is what the robot was about to do
    CUT_SHORT = 4


class Log(NamedTuple):
    """A row for each step, drive after drive."""

    observations: Array
    actions: Array
    endings: Array

    @classmethod
    def of(cls, steps: Iterable[tuple[Array, Array, Ending]]) -> "Log":
        observations, actions, endings = tuple(zip(*steps, strict=True)) or ((), (), ())
        rows = np.array(observations, np.float32).reshape(-1, SIZE), np.array(actions, np.float32).reshape(-1, 2)
        return cls(rows[0], rows[1].clip(-1, 1), np.array(endings, np.int8))

    @property
    def rewards(self) -> Array:
        """From what the robot itself knew, since a real log holds no truth."""
        after = np.where(self.endings[:, None] == Ending.NONE, np.roll(self.observations, -1, 0), self.observations)
        progress_m = PERIOD_S * SCALE * after[:, MOTION] * np.cos(SCALE * after[:, MOTION - 2])
        is_mishap = np.isin(self.endings, (Ending.TOUCHED, Ending.TAKEN_OVER))
        risk = after[:, RISKS : RISKS + 2].mean(axis=1)  # of standing, and of going straight on
        return progress_m + ARRIVAL_REWARD * (self.endings == Ending.ARRIVED) - MISHAP * is_mishap - NEARNESS * risk
