"""Depth frames and 3D scans of made-up ground, found by marching along each ray."""

import numpy as np
from scipy.spatial.transform import Rotation

from courier.core.readings import DepthImage, DepthInfo

STEPS_M = np.arange(0.2, 7, 0.004)


def _reach(origin, rays, is_solid):
    x, y, z = np.moveaxis(origin + STEPS_M[:, None, None] * rays, -1, 0)
    hits = is_solid(x, y, z)
    return np.where(hits.any(axis=0), STEPS_M[hits.argmax(axis=0)], 0.0)


def frame_of(is_solid, camera, stamp=0.0, rng=None):
    """`is_solid` takes x, y and z in the base frame. With `rng` there is noise, and a twentieth is missing."""
    sizes = np.array((camera.width_px, camera.height_px))
    focal, centre = sizes / 2 / np.tan(np.radians((camera.field_of_view_deg, camera.vertical_view_deg)) / 2), sizes / 2
    right, down = np.meshgrid(*((np.arange(n) - c) / f for n, c, f in zip(sizes, centre, focal, strict=True)))
    turn = Rotation.from_euler("xyz", (camera.roll_deg, camera.pitch_deg, camera.yaw_deg), degrees=True)
    depths_m = _reach(
        camera.position, turn.apply(np.column_stack((np.ones(right.size), -right.ravel(), -down.ravel()))), is_solid
    )
    if rng:
        depths_m *= (1 + 0.003 * depths_m * rng.standard_normal(len(depths_m))) * (rng.random(len(depths_m)) > 0.05)
    matrix = np.array(((focal[0], 0, centre[0]), (0, focal[1], centre[1]), (0, 0, 1)))
    return DepthInfo(stamp, *sizes.tolist(), matrix, np.zeros(5)), DepthImage(stamp, depths_m.reshape(right.shape))


def turn_of(is_solid, lidar, beams=180, rings=24):
    """Points in the lidar's frame."""
    around, up = np.meshgrid(np.linspace(-np.pi, np.pi, beams, endpoint=False), np.radians(np.linspace(-45, 10, rings)))
    rays = np.dstack((np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up))).reshape(-1, 3)
    ranges = _reach(lidar.position, rays, is_solid)
    return (rays * ranges[:, None])[ranges > 0]


def floor(x, y, z):
    return z < 0
