"""What the gyro and the GNSS say of the wheels' account of a drive."""

import math
from typing import NamedTuple

import numpy as np

from courier.core.geometry import Array, norms
from courier.recordings.drive import Drive, Measured, integral, sampled
from courier.world.datum import Datum

WINDOW_S, WINDOW_READINGS = 1.0, 5
MIN_WINDOWS = 5
STRETCH_M, STRAIGHT = 15.0, 0.9  # fixes are compared over stretches whose chord is at least this share of them


class Turning(NamedTuple):
    """How another sensor saw the robot turn: radians for each radian, and for each metre, that the wheels reported."""

    ratio: Measured = Measured()
    veer: Measured = Measured()


def regress(causes: Array, effects: Array, least_noise: float) -> list[Measured]:
    """How much of each column of `causes` is in `effects`. Wild rows count for little."""
    weights = np.ones(len(effects))
    if len(effects) < max(MIN_WINDOWS, causes.shape[1] + 2):
        return [Measured()] * causes.shape[1]
    for _ in range(8):
        inverse = np.linalg.inv((causes.T * weights) @ causes + 1e-12 * np.eye(causes.shape[1]))
        shares = inverse @ (causes.T * weights) @ effects
        errors = effects - causes @ shares
        # Rows in which nothing happens fit any answer, so they do not say how large the errors are.
        leverage = np.einsum("ij,jk,ik->i", causes, inverse, causes) + 1e-12
        noise = max(least_noise, 1.25 * float(np.average(np.abs(errors), weights=weights * leverage)))
        weights = 1 / (1 + (errors / (2.5 * noise)) ** 2)
    return [Measured(float(a), noise * math.sqrt(b)) for a, b in zip(shares, inverse.diagonal(), strict=True)]


def gyro_turning(drive: Drive, axis: Array) -> Turning:
    """The turning about an axis of the IMU. The gyro's bias is fitted too."""
    if len(drive.rates) < MIN_WINDOWS:
        return Turning()
    marks = drive.marks(drive.rates, WINDOW_S, WINDOW_READINGS)
    turned = np.diff(sampled(integral(drive.rates), marks) @ axis)
    causes = np.diff(np.column_stack((drive.wheels(marks)[:, 2:], marks)), axis=0)
    heard = np.diff(np.searchsorted(drive.rates[:, 0], marks)) / np.diff(marks)
    whole = heard > 0.4 / np.median(np.diff(drive.rates[:, 0]))
    ratio, veer, _ = regress(causes[whole], turned[whole], least_noise=0.002)
    return Turning(ratio, veer)


def gnss_scale(drive: Drive) -> Measured:
    """The distance that the fixes moved for each metre by the wheels, over stretches that are nearly straight."""
    fixes = drive.fixes[drive.covers(drive.fixes[:, 0])]
    if len(fixes) < MIN_WINDOWS:
        return Measured()
    datum = Datum(latitude=float(np.clip(np.median(fixes[:, 1]), -89, 89)), longitude=float(np.median(fixes[:, 2])))
    wheels = drive.wheels(fixes[:, 0])
    rolled_m = np.append(0, np.cumsum(np.abs(np.diff(wheels[:, 3]))))
    ends = np.unique(rolled_m // STRETCH_M, return_index=True)[1]
    by_wheels = norms(np.diff(wheels[ends, :2], axis=0))
    by_fixes = norms(np.diff(np.column_stack(datum.to_map(*fixes[ends, 1:].T)), axis=0))
    straight = (by_wheels > STRAIGHT * np.diff(rolled_m[ends])) & np.isfinite(by_fixes)
    return regress(by_wheels[straight, None], by_fixes[straight], least_noise=0.3)[0]


def surest(*measures: Measured) -> Measured:
    return min(measures, key=lambda measure: measure.sigma, default=Measured())
