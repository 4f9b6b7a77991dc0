"""The noise of the lidar and the gyro."""

import math
from itertools import pairwise

import numpy as np

from courier.core.geometry import Array
from courier.recordings.drive import Drive, Measured

MAX_SCANS, MIN_SAMPLES, MIN_REST_READINGS = 200, 300, 30
NEAR_M = 6.0  # further off, neighbouring beams are too far apart to lie on one flat surface
SURFACE_M = 0.2  # ranges that differ by more come from different things


def lidar_noise_m(drive: Drive) -> Measured:
    """From one scan to the next at rest, or else from one beam to the next, which flatters a lidar that smooths."""
    resting = drive.at_rest(np.array([scan.stamp for scan in drive.scans]))
    still = [scan for scan, rests in zip(drive.scans, resting, strict=True) if rests]
    pairs = [(a, b) for a, b in pairwise(still) if b.stamp - a.stamp < 0.6 and len(a.ranges) == len(b.ranges)]
    changes = [_returns(b.known_ranges) - _returns(a.known_ranges) for a, b in pairs[:: 1 + len(pairs) // MAX_SCANS]]
    if math.isfinite((found := _spread(changes, math.sqrt(2))).sigma):
        return found
    near = (_returns(scan.known_ranges, NEAR_M) for scan in drive.scans[:: 1 + len(drive.scans) // MAX_SCANS])
    return _spread([np.diff(ranges, 2) for ranges in near], math.sqrt(6))


def lidar_dropout(drive: Drive) -> Measured:
    """The share of beams with no return, of those whose two neighbours hit one surface."""
    lost = due = 0
    for scan in drive.scans[:: 1 + len(drive.scans) // MAX_SCANS]:
        ranges = _returns(scan.known_ranges)
        between = ranges[1:-1][np.abs(ranges[2:] - ranges[:-2]) < SURFACE_M]
        lost, due = lost + int(np.isnan(between).sum()), due + len(between)
    return Measured(lost / due, math.sqrt(lost + 1) / due) if due >= MIN_SAMPLES else Measured()


def gyro_errors(drive: Drive) -> tuple[Measured, Measured]:
    """The size of the bias, and the noise of one reading, about the vertical and at rest."""
    rates = drive.rates[drive.at_rest(drive.rates[:, 0]), 3]
    if len(rates) < MIN_REST_READINGS:
        return Measured(), Measured()
    noise, root = float(rates.std(ddof=1)), math.sqrt(len(rates))
    return Measured(abs(float(rates.mean())), noise / root), Measured(noise, noise / root / math.sqrt(2))


def _returns(ranges: Array, within_m: float = math.inf) -> Array:
    return np.where(ranges < within_m, ranges, np.nan)


def _spread(differences: list[Array], gain: float) -> Measured:
    """The standard deviation behind differences that magnify it by `gain`, with edges and passers-by left out."""
    sizes = np.abs(np.concatenate([np.empty(0), *differences]))
    if len(sizes := sizes[sizes < SURFACE_M * gain]) < MIN_SAMPLES:
        return Measured()
    sizes = sizes[sizes < max(5 * np.median(sizes), 0.015)]  # ranges may come in whole centimetres
    spread = math.sqrt(np.mean(sizes**2)) / gain
    return Measured(spread, spread / math.sqrt(len(sizes)))
