"""The simulated depth camera and 3D lidar. Each takes its frame in an instant."""

import math

import cv2
import numpy as np

from courier.core import profile as robot
from courier.core.geometry import Array
from courier.core.kernels import vector_kernel
from courier.core.readings import DepthCloud, DepthImage, DepthInfo, LidarCloud, Message
from courier.sim.base import BodyState
from courier.sim.randomization import Conditions
from courier.sim.rays import Movers, Rays, shorten
from courier.sim.scene import Scene

BLOTCH_DEG, HOLE_DEG = 5.0, 2.5  # a stereo matcher errs, and fails, in patches of about these sizes
GRAIN_SHARE = 0.4  # of the noise, which is each pixel's own
PATTERNS = 32  # drawing them afresh would cost more than the rays
UNMATCHED_SHARE = 0.04  # of the view, at its left: the right eye does not see it


def _ranges(scene: Scene, state: BodyState, mount: robot.Mount, directions: Array, movers: Movers) -> Array:
    """Infinite where a surface is too dark or too clear to answer. `directions` are in the base frame."""
    axes = np.array(state.axes)
    origins = np.broadcast_to(state.position + np.array(mount.position) @ axes, directions.shape)
    rays = Rays(origins, directions @ axes, np.zeros(len(directions)))
    ranges, reaches_m = scene.cast(rays)
    shorten(ranges, reaches_m, rays, movers)
    ranges[ranges > reaches_m] = np.inf
    return ranges


class DepthCamera:
    """A stereo camera, whose error grows with the square of the depth. It sits a little off its stated pitch."""

    def __init__(self, scene: Scene, spec: robot.Depth, conditions: Conditions, rng: np.random.Generator) -> None:
        self._scene, self._spec, self._rng = scene, spec, rng
        sizes, views = (spec.width_px, spec.height_px), (spec.field_of_view_deg, spec.vertical_view_deg)
        (fx, fy), (cx, cy) = np.divide(sizes, 2 * np.tan(np.radians(views) / 2)), np.subtract(sizes, 1) / 2
        self._matrix = np.array(((fx, 0, cx), (0, fy, cy), (0, 0, 1)))
        right, down = np.meshgrid((np.arange(sizes[0]) - cx) / fx, (np.arange(sizes[1]) - cy) / fy)
        self._optical = np.dstack((right, down, np.ones_like(right))).reshape(-1, 3)
        self._slants = 1 / np.linalg.norm(self._optical, axis=1)
        askew = spec.model_copy(update={"pitch_deg": spec.pitch_deg + rng.uniform(-1, 1) * conditions.depth_askew_deg})
        looking = self._optical[:, (2, 0, 1)] * (1, -1, -1) * self._slants[:, None]
        self._directions = looking @ np.array(askew.rotation).T
        self._far_m = min(spec.range_max_m, conditions.visibility_m)

        def patches(size_deg: float) -> Array:
            coarse = rng.standard_normal((math.ceil(views[1] / size_deg) + 1, math.ceil(views[0] / size_deg) + 1))
            return (fine := cv2.resize(coarse, sizes, interpolation=cv2.INTER_CUBIC).ravel()) / fine.std()

        grains = rng.standard_normal((PATTERNS, len(looking)))
        blotches, holes = (np.array([patches(size) for _ in range(PATTERNS)]) for size in (BLOTCH_DEG, HOLE_DEG))
        self._errors = conditions.depth_noise_per_m * (math.sqrt(1 - GRAIN_SHARE**2) * blotches + GRAIN_SHARE * grains)
        self._holes = holes < np.quantile(holes, conditions.depth_hole_share)
        self._holes |= (right < right.min() + UNMATCHED_SHARE * np.ptp(right)).ravel()

    def read(self, now: float, state: BodyState, movers: Movers) -> list[Message]:
        spec, (error, hole) = self._spec, self._rng.integers(PATTERNS, size=2)
        ranges = _ranges(self._scene, state, spec, self._directions, movers.near(state.position, spec.range_max_m))
        depths_m = _measured(
            ranges, self._slants, self._errors[error], self._holes[hole], spec.range_min_m, self._far_m
        )
        if spec.sends == "points":
            points = (self._optical * depths_m[:, None])[depths_m > 0].astype(np.float32)
            return [DepthCloud(now, points, spec.optical_frame)]
        info = DepthInfo(now, spec.width_px, spec.height_px, self._matrix, np.zeros(5))
        return [info, DepthImage(now, depths_m.reshape(spec.height_px, spec.width_px))]


@vector_kernel
def _measured(ranges: Array, slants: Array, errors: Array, holes: Array, near_m: float, far_m: float) -> Array:
    depths_m = np.empty(len(ranges), np.float32)
    for pixel in range(len(ranges)):
        true_m = min(ranges[pixel], 2 * far_m / slants[pixel]) * slants[pixel]
        read_m = np.floor(1000 * true_m * (1 + errors[pixel] * true_m) + 0.5) / 1000
        depths_m[pixel] = read_m if near_m < read_m < far_m and not holes[pixel] else 0.0
    return depths_m


class Lidar3d:
    def __init__(self, scene: Scene, spec: robot.Lidar, conditions: Conditions, rng: np.random.Generator) -> None:
        self._scene, self._spec, self._conditions, self._rng, self.sweep_s = scene, spec, conditions, rng, 0.0
        half = math.radians(spec.field_of_view_deg) / 2
        bearings = np.linspace(-half, half, spec.beams, endpoint=spec.field_of_view_deg < 360)
        around, up = np.meshgrid(bearings, np.radians(np.linspace(*spec.elevations_deg, spec.rings)))
        self._beams = np.dstack((np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up))).reshape(-1, 3)
        self._directions = self._beams @ np.array(spec.rotation).T
        self._range_m = min(spec.range_max_m, conditions.lidar_range_m, conditions.visibility_m)

    def read(self, now: float, state: BodyState, movers: Movers) -> LidarCloud:
        spec, conditions, rng = self._spec, self._conditions, self._rng
        ranges = _ranges(self._scene, state, spec, self._directions, movers.near(state.position, self._range_m))
        kept = (
            (ranges > spec.range_min_m)
            & (ranges < self._range_m)
            & (rng.random(len(ranges)) > conditions.lidar_dropout)
        )
        ranges = ranges[kept] + rng.normal(0, conditions.lidar_noise_m, kept.sum())
        return LidarCloud(now, (self._beams[kept] * ranges[:, None]).astype(np.float32), spec.frame)
