"""Driving a stage with recorded readings, as its node would."""

import heapq
import math
from collections.abc import Iterable, Iterator

from courier.motion.history import CLOCK_JUMP_S
from courier.readings import Message, Odometry
from courier.schedule import SCHEDULE, Metronome, Stage

MAX_HELD = 2000  # readings that wait for odometry


def replay(
    stage: Stage, readings: Iterable[Message], period_s: float = SCHEDULE["localization"].period_s
) -> Iterator[Message]:
    """The stage's results. It steps once in each period that has odometry, and once more at the end.

    The odometry's stamps are the clock, and a reading that is stamped ahead of it waits. So a result for an instant
    has used nothing from after that instant.
    """
    metronome, now, due = Metronome(period_s), -math.inf, False
    held: list[tuple[float, int, Message]] = []

    def release(until: float) -> None:
        while held and held[0][0] <= until:
            stage.observe(heapq.heappop(held)[2], now)

    for order, reading in enumerate(readings):
        set_back = isinstance(reading, Odometry) and reading.stamp < now - CLOCK_JUMP_S
        if due and (reading.stamp > now or set_back):
            yield from stage.step(now)
            due = False
        if set_back:
            release(math.inf)
            yield from stage.step(now)
            now = reading.stamp
        heapq.heappush(held, (reading.stamp, order, reading))
        if isinstance(reading, Odometry):
            now = max(now, reading.stamp)
        elif len(held) > MAX_HELD:  # the odometry has fallen silent, and time goes on without it
            now = max(now, held[0][0])
        if math.isfinite(now):
            due = metronome.due(now) or due
            release(now)
    if math.isfinite(now):
        yield from stage.step(now)
        if held:
            now = max(held)[0]
            release(now)
            yield from stage.step(now)
