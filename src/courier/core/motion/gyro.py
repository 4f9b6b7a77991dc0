"""The turn between two instants, from gyro readings that come at any rate and in any order."""

import math
from bisect import bisect_left
from typing import NamedTuple

from courier.core.motion.history import MEMORY_S

AVERAGED_S = 0.05  # a gyro's own filter makes each reading the mean over about this long
FRESH_S = 0.2
ROUGHNESS_SHARE = 0.2  # of each reading, in the running mean of the squared change between readings
TURNING_RPS, AGREEMENT_MEMORY_RAD, MIN_AGREEMENT = 0.15, 3.0, 0.25


class Sample(NamedTuple):
    stamp: float
    rate: float
    angle: float = 0.0  # the integral up to here
    variance: float = 0.0  # of that integral, for what happened unseen between readings
    roughness: float = 0.0

    def then(self, stamp: float, rate: float) -> "Sample":
        dt = stamp - self.stamp
        unseen_s = max(0.0, dt - AVERAGED_S)
        roughness = self.roughness + ROUGHNESS_SHARE * ((rate - self.rate) ** 2 - self.roughness)
        angle = self.angle + rate * dt + (self.rate - rate) * unseen_s / 2
        return Sample(stamp, rate, angle, self.variance + roughness * unseen_s**2, roughness)


class Gyro:
    def __init__(self) -> None:
        self._samples: list[Sample] = []
        self._counted: Sample | None = None  # how far the integral has been handed out
        self._agreement = 0.5  # the share of the wheels' turns that the gyro has felt

    @property
    def follows_wheels(self) -> bool:
        """False for a gyro that is dead, or mounted otherwise than it is said to be."""
        return self._agreement > MIN_AGREEMENT

    @property
    def stamp(self) -> float:
        return self._samples[-1].stamp if self._samples else -math.inf

    def add(self, stamp: float, rate: float) -> None:
        samples = self._samples
        index = bisect_left(samples, (stamp,))
        if not samples or stamp > samples[-1].stamp + MEMORY_S or stamp < samples[0].stamp - MEMORY_S:
            self._samples, self._counted = [Sample(stamp, rate)], None
        elif index > 0 and (index == len(samples) or samples[index].stamp > stamp):
            samples.insert(index, Sample(stamp, rate))
            for at in range(index, len(samples)):
                samples[at] = samples[at - 1].then(*samples[at][:2])
            while samples[1].stamp < stamp - MEMORY_S:
                del samples[0]

    def turn(self, start: float, end: float) -> tuple[float, float] | None:
        """The turn and its variance, or None if the wheels know better. `start` is where the last `hand_out` ended.

        The last reading is carried on to `end`. What a late reading shows that to have missed goes into the next turn.
        """
        before, after = self._counted or self._at(start, end - start), self._at(end, end - start)
        return (after.angle - before.angle, max(0.0, after.variance - before.variance)) if before and after else None

    def hand_out(self, start: float, end: float, wheel_turn: float) -> None:
        """Count that turn as used, and compare it with the wheels'."""
        if abs(wheel_turn) > TURNING_RPS * (end - start) > 0 and (turn := self.turn(start, end)):
            felt = min(max(turn[0] / wheel_turn, -1.0), 1.0)
            self._agreement += (felt - self._agreement) * min(1.0, abs(wheel_turn) / AGREEMENT_MEMORY_RAD)
        self._counted = self._at(end, end - start)

    def _at(self, stamp: float, dt: float) -> Sample | None:
        """The integral at `stamp`, unless the readings round it are much further apart than `dt`."""
        samples, reach_s = self._samples, max(FRESH_S, 1.5 * dt)
        if len(samples) < 2 or not samples[0].stamp <= stamp <= samples[-1].stamp + reach_s:
            return None
        index = min(max(1, bisect_left(samples, (stamp,))), len(samples) - 1)
        a, b = samples[index - 1], samples[index]
        if b.stamp - a.stamp > reach_s:
            return None
        if stamp >= b.stamp:
            return b.then(stamp, b.rate)
        share = (stamp - a.stamp) / (b.stamp - a.stamp)
        return Sample(*(first + share * (second - first) for first, second in zip(a, b, strict=True)))
