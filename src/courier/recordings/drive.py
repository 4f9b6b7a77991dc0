"""A stretch of recorded driving as arrays, for comparing one sensor's account of it with another's."""

import logging
import math
from collections.abc import Iterable
from statistics import median_low
from typing import NamedTuple

import numpy as np

from courier.core.errors import InputError
from courier.core.geometry import Array, norms
from courier.core.messages import BaseCommand
from courier.core.motion.odometry import LEAP_M, LEAP_MPS
from courier.core.readings import Fix, Imu, Message, Odometry, Scan
from courier.recordings.storage import Span, Storage

MAX_S = 900.0  # of a longer recording, only so much is looked at
SETTLING_S, STILL = 0.5, 0.004  # at rest, the wheels move less than this within that long, before and after


class Measured(NamedTuple):
    """A value and its standard error, which is infinite if nothing showed it."""

    value: float = math.nan
    sigma: float = math.inf


class Drive:
    """Each table has the stamp first, and holds only finite rows whose stamps increase.

    `path` has the wheels' x, y, unwrapped yaw and signed travel; `twists` their v and w; `commands` the v and w that
    were asked for; `rates` and `forces` the IMU's three axes; and `fixes` latitude and longitude.
    """

    def __init__(self, readings: Iterable[Message]) -> None:
        rows: dict[str, list[tuple[float, ...]]] = {key: [] for key in ("odom", "rate", "force", "fix", "command")}
        scans = []
        for reading in readings:
            match reading:
                case Odometry():
                    rows["odom"].append((reading.stamp, *reading.pose, *reading.twist))
                case Imu():
                    rows["rate"].append((reading.stamp, *reading.rate))
                    rows["force"].append((reading.stamp, *reading.acceleration))
                case Fix(valid=True):
                    rows["fix"].append((reading.stamp, reading.latitude, reading.longitude))
                case BaseCommand():
                    rows["command"].append((reading.stamp, *reading.twist))
                case Scan():
                    scans.append(reading)
        # A clock that is set during a recording jumps by years. The side of the jump with more odometry counts.
        middle = median_low(row[0] for row in rows["odom"]) if rows["odom"] else 0.0
        rows = {key: [row for row in table if abs(row[0] - middle) < MAX_S] for key, table in rows.items()}
        by_stamp = {scan.stamp: scan for scan in scans if abs(scan.stamp - middle) < MAX_S}
        self.scans = [by_stamp[stamp] for stamp in sorted(by_stamp)]
        odometry = _table(rows["odom"], 6)
        self.path, self.twists = _path(odometry), odometry[:, (0, 4, 5)]
        self.rates, self.forces = _table(rows["rate"], 4), _table(rows["force"], 4)
        self.fixes = _table(rows["fix"], 3)
        self.commands = _table(rows["command"][::-1], 3, sort=True)  # of two with one stamp, the later one stands
        self.stamps = self.path[:, 0]
        self._motion = np.cumsum(np.abs(np.diff(self.path[:, 3:], axis=0, prepend=self.path[:1, 3:])).max(axis=1))

    @property
    def period_s(self) -> float:
        """The usual time between two readings of the odometry."""
        return float(np.median(np.diff(self.stamps)))

    def wheels(self, stamps: Array) -> Array:
        """Rows of x, y, yaw and travel."""
        return sampled(self.path, stamps)

    def motion(self, stamps: Array) -> Array:
        """How much the wheels have moved so far, whichever way: metres or radians, whichever are more."""
        return np.interp(stamps, self.stamps, self._motion)

    def covers(self, stamps: Array) -> Array:
        return (self.stamps[0] <= stamps) & (stamps <= self.stamps[-1])

    def at_rest(self, stamps: Array) -> Array:
        return self.covers(stamps) & (self.motion(stamps + SETTLING_S) - self.motion(stamps - SETTLING_S) < STILL)

    def marks(self, other: Array, apart_s: float, readings: int = 1) -> Array:
        """Stamps of the odometry, about `apart_s` and at least `readings` apart, while the table `other` lasts too."""
        shared = self.stamps[(other[0, 0] <= self.stamps) & (self.stamps <= other[-1, 0])]
        return shared[:: max(readings, round(apart_s / self.period_s))]


def span_of(storage: Storage, skip_s: float) -> Span:
    """The part of a bag to look at."""
    if not 0 <= skip_s < max(storage.duration_s, 1e-9):
        raise InputError(
            f"--skip {skip_s:g} is outside the bag {storage.path}, which lasts {storage.duration_s:.1f} s."
        )
    if storage.duration_s > skip_s + MAX_S:
        logging.warning(f"Of {storage.duration_s:.0f} s, only {MAX_S:.0f} are read. --skip SECONDS chooses which.")
    return skip_s, skip_s + MAX_S


def sampled(table: Array, stamps: Array) -> Array:
    """The columns after the first, interpolated."""
    return np.column_stack([np.interp(stamps, table[:, 0], column) for column in table.T[1:]])


def integral(table: Array, held: bool = False) -> Array:
    """A table's running sums over time. Its values are samples of a smooth thing, or else `held` until the next."""
    heights = table[:-1, 1:] if held else (table[:-1, 1:] + table[1:, 1:]) / 2
    sums = np.cumsum(heights * np.diff(table[:, :1], axis=0), axis=0)
    return np.column_stack((table[:, 0], np.vstack((np.zeros(table.shape[1] - 1), sums))))


def _table(rows: list[tuple[float, ...]], width: int, sort: bool = False) -> Array:
    table = np.array(rows, float).reshape(-1, width)
    table = table[(np.abs(table) < 1e12).all(axis=1)]
    order = table[:, 0] if sort else np.maximum.accumulate(table[:, 0])
    return table[np.unique(order, return_index=True)[1]]


def _path(odometry: Array) -> Array:
    """The poses laid end to end from the origin, with any jump taken out."""
    stamps, yaws = odometry[:, 0], np.unwrap(odometry[:, 3])
    shifts, turns = np.diff(odometry[:, 1:3], axis=0), np.diff(yaws)
    sound = norms(shifts) < LEAP_M + LEAP_MPS * np.diff(stamps)
    local, turns = sound * (shifts @ (1, 1j)) * np.exp(-1j * (yaws[:-1] + turns / 2)), sound * turns
    steps = local * np.exp(1j * (np.cumsum(turns) - turns / 2))
    travels = local.real / np.sinc(turns / math.tau)  # along the arc, not the chord
    sums = np.cumsum(np.column_stack((steps.real, steps.imag, turns, travels)), axis=0)
    return np.column_stack((stamps, np.vstack((np.zeros(4), sums))[: len(stamps)]))
