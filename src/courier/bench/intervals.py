"""Confidence intervals, all at 95%."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from courier.core.geometry import Array

Z = float(ndtri(0.975))


class Interval(NamedTuple):
    value: float
    low: float
    high: float


def rate(successes: float, trials: int) -> Interval:
    """Wilson's score interval (1927)."""
    centre, spread = successes + Z**2 / 2, Z * math.sqrt(successes * (trials - successes) / trials + Z**2 / 4)
    return Interval(
        successes / trials, max(0.0, centre - spread) / (trials + Z**2), (centre + spread) / (trials + Z**2)
    )


def rate_change(before: Array, after: Array, paired: bool) -> Interval:
    """From one rate of ones to another, by Newcombe's method 10 (1998), in its forms for paired and unpaired trials."""
    a, b = rate(before.sum(), len(before)), rate(after.sum(), len(after))
    agreement = _agreement(before, after) if paired else 0.0

    def combined(first: float, second: float) -> float:
        return math.sqrt(max(0.0, first**2 + second**2 - 2 * agreement * first * second))

    down, up = combined(b.value - b.low, a.high - a.value), combined(b.high - b.value, a.value - a.low)
    return Interval(change := b.value - a.value, change - down, change + up)


def _agreement(before: Array, after: Array) -> float:
    """The correlation of the pairs, with Newcombe's correction for continuity."""
    pairs, a, b = len(before), float(before.sum()), float(after.sum())
    excess, scale = pairs * float(before @ after) - a * b, math.sqrt(a * (pairs - a) * b * (pairs - b))
    return min(excess, max(0.0, excess - pairs / 2)) / scale if scale else 0.0


def mean(values: Array) -> Interval:
    """Student's, for two values or more."""
    return _about(values.mean(), values.var(ddof=1) / len(values), len(values) - 1)


def mean_change(before: Array, after: Array, paired: bool) -> Interval:
    """Student's on the differences of pairs, and otherwise Welch's."""
    if paired:
        return mean(after - before)
    counts = np.array((len(before), len(after)))
    variances = np.array((before.var(ddof=1), after.var(ddof=1))) / counts
    freedom = variances.sum() ** 2 / (variances**2 / (counts - 1)).sum() if variances.any() else 1.0
    return _about(after.mean() - before.mean(), variances.sum(), freedom)


def _about(centre: float, variance: float, freedom: float) -> Interval:
    reach = float(stdtrit(freedom, 0.975)) * math.sqrt(variance)
    return Interval(float(centre), float(centre) - reach, float(centre) + reach)
