"""Driving a stage with recorded readings, as its node would."""

import heapq
import math
from collections.abc import Iterable, Iterator

from courier.autonomy.clock import ClockJump, SteadyClock
from courier.autonomy.schedule import SCHEDULE, Metronome, Stage
from courier.core.motion.history import CLOCK_JUMP_S
from courier.core.readings import Message, Odometry

MAX_HELD = 2000  # readings that wait for odometry


def replay(
    stage: Stage, readings: Iterable[Message], period_s: float = SCHEDULE["localization"].period_s
) -> Iterator[Message]:
    """The stage's results. It steps once in each period that has odometry, and once more at the end.

    The odometry's stamps are the clock, and a reading that is stamped ahead of it waits. So a result for an instant
    has used nothing from after that instant.
    """
    clock = SteadyClock(period_s)
    return map(clock.to_host, _stepped(stage, _on_steady_time(readings, clock), Metronome(period_s)))


def _on_steady_time(readings: Iterable[Message], clock: SteadyClock) -> Iterator[Message]:
    """It takes two readings of the odometry to tell a clock that was set back from one reading that is very late."""
    latest, doubted = -math.inf, list[Message]()  # the first of those two, and what has come since
    for reading in readings:
        if isinstance(reading, Odometry) and math.isfinite(reading.stamp):
            is_early = reading.stamp < latest - CLOCK_JUMP_S
            if doubted and is_early and doubted[0].stamp < reading.stamp and (jump := clock.advance(doubted[0].stamp)):
                latest, is_early = -math.inf, False
                yield jump
            yield from map(clock.to_steady, doubted)
            doubted = [reading] if is_early else []
            if is_early:
                continue
            clock.advance(latest := max(latest, reading.stamp))
        if doubted:
            doubted.append(reading)
        else:
            yield clock.to_steady(reading)
    yield from map(clock.to_steady, doubted)


def _stepped(stage: Stage, readings: Iterable[Message], metronome: Metronome) -> Iterator[Message]:
    now, due = -math.inf, False
    held: list[tuple[float, int, Message]] = []

    def release(until: float) -> None:
        while held and held[0][0] <= until:
            stage.observe(heapq.heappop(held)[2], now)

    for order, reading in enumerate(readings):
        if due and reading.stamp > now:
            yield from stage.step(now)
            due = False
        heapq.heappush(held, (reading.stamp, order, reading))
        if isinstance(reading, Odometry | ClockJump):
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
