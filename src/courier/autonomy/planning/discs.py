"""Tests of a body that drives straight, or turns on the spot, among discs."""

import math
from typing import NamedTuple

import numpy as np

from courier.core.body import Body
from courier.core.geometry import Array, norms
from courier.core.kernels import inlined, kernel
from courier.core.motion.footprint import body_distance

BIN_M = 0.4


class Discs(NamedTuple):
    """The obstacles, sorted into square bins, and the body that must stay out of them."""

    discs: Array  # (N, 3): x, y, radius. Bin by bin, so each row of bins is one run
    first: Array  # [row, column]: the index of each bin's first disc. A last column ends the row
    west: float
    south: float
    hull: Array
    tips: Array  # the body's corners, as distance and bearing
    reach: float  # no disc whose centre is further than this from the body's can touch it


def sort_discs(discs: Array, body: Body) -> Discs:
    west, south = discs[:, :2].min(axis=0) if len(discs) else (0.0, 0.0)
    column, row = ((discs[:, :2] - (west, south)) / BIN_M).astype(int).T
    rows, columns = row.max(initial=0) + 1, column.max(initial=0) + 2
    bins = row * columns + column
    order = np.argsort(bins, kind="stable")
    first = np.searchsorted(bins[order], np.arange(rows * columns)).reshape(rows, columns)
    reach = body.turning_radius_m + discs[:, 2].max(initial=0.0)
    tips = np.column_stack((norms(body.outline), np.arctan2(*body.outline.T[::-1])))
    return Discs(discs[order].astype(float), first, float(west), float(south), body.hull, tips, float(reach))


@inlined
def _bins(low: float, high: float, count: int) -> tuple[int, int]:
    return min(max(int(low / BIN_M), 0), count), min(max(int(high / BIN_M) + 1, 0), count)


@kernel
def can_drive(scene: Discs, x0: float, y0: float, x1: float, y1: float, yaw: float) -> bool:
    """Whether the body is clear all the way between two points in line with `yaw`."""
    discs, first, west, south, hull, _, reach = scene
    x, y, cos, sin = (x0 + x1) / 2, (y0 + y1) / 2, math.cos(yaw), math.sin(yaw)
    stretch_m = math.hypot(x1 - x0, y1 - y0) / 2
    left, right = _bins(min(x0, x1) - west - reach, max(x0, x1) - west + reach, first.shape[1] - 1)
    bottom, top = _bins(min(y0, y1) - south - reach, max(y0, y1) - south + reach, first.shape[0])
    for row in range(bottom, top):
        for i in range(first[row, left], first[row, right]):
            if body_distance(discs[i, 0] - x, discs[i, 1] - y, cos, sin, hull, stretch_m) < discs[i, 2]:
                return False
    return True


@kernel
def can_turn(scene: Discs, x: float, y: float, from_yaw: float, to_yaw: float) -> bool:
    """Whether the body can turn the shorter way between two headings at which it is clear.

    Between the two it is nearest to a disc when a corner points at it, so only that moment needs a test.
    """
    discs, first, west, south, _, tips, reach = scene
    turn = (to_yaw - from_yaw + math.pi) % math.tau - math.pi
    left, right = _bins(x - west - reach, x - west + reach, first.shape[1] - 1)
    bottom, top = _bins(y - south - reach, y - south + reach, first.shape[0])
    for row in range(bottom, top):
        for i in range(first[row, left], first[row, right]):
            dx, dy = discs[i, 0] - x, discs[i, 1] - y
            for tip in range(len(tips)):
                is_near = dx * dx + dy * dy < (tips[tip, 0] + discs[i, 2]) ** 2
                if is_near and (math.atan2(dy, dx) - from_yaw - min(turn, 0.0) - tips[tip, 1]) % math.tau < abs(turn):
                    return False
    return True
