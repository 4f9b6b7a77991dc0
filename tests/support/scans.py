"""Scans of walls and discs, ray-cast in closed form, for testing stages without the simulator."""

from dataclasses import replace

import numpy as np

from courier.core.geometry import Pose
from courier.core.profile import Mount
from courier.core.readings import Scan

CENTRED = Mount(frame="lidar")
ORIGIN = Pose()


def box_walls(west, south, east, north):
    corners = [(west, south), (east, south), (east, north), (west, north)]
    return list(zip(corners, corners[1:] + corners[:1], strict=True))


def cast(origin, bearings, walls=(), discs=()):
    """The range along each bearing to the first wall ((x, y), (x, y)) or disc (x, y, radius), or inf."""
    unturn, start = np.exp(-1j * np.asarray(bearings)), complex(*origin)  # each ray becomes the positive real axis
    ranges = np.full(len(unturn), np.inf)
    with np.errstate(divide="ignore", invalid="ignore"):
        for ends in walls:
            a, b = ((complex(*end) - start) * unturn for end in ends)
            hit = a.real + (b.real - a.real) * a.imag / (a.imag - b.imag)
            ranges = np.where((a.imag * b.imag <= 0) & (hit > 0), np.minimum(ranges, hit), ranges)
        for x, y, radius in discs:
            centre = (complex(x, y) - start) * unturn
            hit = centre.real - np.sqrt(radius**2 - centre.imag**2)
            ranges = np.where(hit > 0, np.minimum(ranges, hit), ranges)
    return ranges


def scan_of(walls=(), discs=(), pose=ORIGIN, stamp=0.0, mount=CENTRED, beams=360, clockwise=False, rng=None):
    """A full turn of a 30 m lidar on a robot at `pose`. Given `rng`, the ranges have 2 cm of noise."""
    first, step = np.array((-np.pi, 2 * np.pi / beams)) * (-1 if clockwise else 1)
    sensor = pose.compose(mount.pose)
    angles = (first + step * np.arange(beams)) * (-1 if mount.upside_down else 1)
    ranges = cast(sensor.xy, sensor.yaw + angles, walls, discs) + (rng.normal(0, 0.02, beams) if rng else 0)
    return Scan(stamp, float(first), float(step), 0.1, 30.0, np.where(ranges > 30, np.inf, ranges).astype(np.float32))


def half_scan_of(walls, discs, pose, stamp, mount, rng=None):
    """The 200° ahead of a lidar, with its frame and its mount as tf would give them."""
    whole = scan_of(walls, discs, pose, stamp, mount, rng=rng)
    return replace(whole, angle_min=whole.angles[80], ranges=whole.ranges[80:281], frame=mount.frame, mount=mount)
