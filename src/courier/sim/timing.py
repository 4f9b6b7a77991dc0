"""Lateness: of readings on their way to the computer, and of stages on a busy one."""

from collections import defaultdict, deque
from collections.abc import Iterable

import numpy as np

from courier.autonomy.schedule import SCHEDULE, TICK_S
from courier.core.readings import DepthImage, DepthInfo, Message
from courier.sim.randomization import Conditions, stream

JITTER = (0.6, 1.0)  # a reading's delay, as a share of the episode's
STALLING = tuple(name for name in SCHEDULE if name != "safety")  # a stalled gate is a fault, which estop-test injects


class Drivers:
    """Each sensor's readings come out late, and in order."""

    def __init__(self, conditions: Conditions, rng: np.random.Generator) -> None:
        self._delay_s, self._rng = conditions.sensor_delay_s, rng
        self._queues = defaultdict[type, deque[tuple[float, Message]]](deque)

    def pass_on(self, now: float, readings: Iterable[Message]) -> list[Message]:
        """Take this tick's readings, and give those that arrive."""
        for reading in readings:
            late_s = (
                self._delay_s * self._rng.uniform(*JITTER) if now else 0.0
            )  # a base that stands has long been heard
            self._queues[DepthImage if isinstance(reading, DepthInfo) else type(reading)].append(
                (now + late_s, reading)
            )
        arrived = []
        for queue in self._queues.values():
            while queue and queue[0][0] < now + TICK_S / 2:
                arrived.append(queue.popleft()[1])
        return arrived


class Computer:
    def __init__(self, conditions: Conditions, seed: int, robot: int = 0) -> None:
        self._conditions, self._rng = conditions, stream(seed, f"computer {robot}")
        self._resumes_at = dict.fromkeys(STALLING, 0.0)

    def stalled(self, now: float) -> list[str]:
        """The stages that get no time at this tick."""
        conditions, rng = self._conditions, self._rng
        if rng.random() < len(STALLING) * conditions.stalls_per_minute * TICK_S / 60:
            self._resumes_at[STALLING[rng.integers(len(STALLING))]] = now + rng.uniform(
                TICK_S, conditions.stall_s + TICK_S
            )
        return [name for name, at in self._resumes_at.items() if now + TICK_S <= at]
