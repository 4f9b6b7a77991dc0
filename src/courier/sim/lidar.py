"""The simulated planar lidar."""

import math

import numpy as np

from courier.core import profile as robot
from courier.core.readings import Scan
from courier.sim.artefacts import with_artefacts
from courier.sim.base import BodyState
from courier.sim.randomization import Conditions
from courier.sim.rays import Movers, Rays, shorten
from courier.sim.scene import Scene


class Lidar:
    def __init__(self, scene: Scene, spec: robot.Lidar, conditions: Conditions, rng: np.random.Generator) -> None:
        self._scene, self._spec, self._conditions, self._rng = scene, spec, conditions, rng
        self._range_m = min(spec.range_max_m, conditions.lidar_range_m)
        field, beams = math.radians(spec.field_of_view_deg), np.arange(spec.beams)
        self._first, self._step = -field / 2, field / (spec.beams - (spec.field_of_view_deg < 360))
        bearings = spec.pose.yaw + (-1 if spec.upside_down else 1) * (self._first + self._step * beams)
        self._directions = np.column_stack((np.cos(bearings), np.sin(bearings), np.zeros(spec.beams)))
        self._beam_s = conditions.lidar_rolls * self._step / math.tau / spec.rate_hz
        self._ages_s = self._beam_s * beams[::-1]
        self.sweep_s = float(self._ages_s[0])
        self._before: tuple[float, int, Rays] | None = None  # the time, the floor and the rays of the last reading

    def read(self, now: float, state: BodyState, movers: Movers) -> Scan:
        """The sweep that ends now. Like a driver's, it is stamped with the time of its first beam."""
        spec, conditions, rng, rays = self._spec, self._conditions, self._rng, self._rays(now, state)
        ranges, reaches_m = self._scene.cast(rays)
        shorten(ranges, reaches_m, rays, movers)
        ranges = with_artefacts(ranges, reaches_m, conditions.lidar_mixed_share, conditions.lidar_stray_share, rng)
        ranges += rng.normal(0, conditions.lidar_noise_m, len(ranges))
        ranges[ranges > min(self._range_m, conditions.visibility_m)] = np.inf
        ranges[ranges < spec.range_min_m] = -np.inf
        ranges[rng.random(len(ranges)) < conditions.lidar_dropout] = np.nan
        header = now - self.sweep_s, self._first, self._step, spec.range_min_m, self._range_m
        return Scan(*header, ranges.astype(np.float32), self._beam_s, spec.frame)

    def _rays(self, now: float, state: BodyState) -> Rays:
        """Each from where the lidar was at its instant, between the last reading and this one."""
        spec, axes = self._spec, np.array(state.axes)
        origin = state.position + np.array((spec.x_m, spec.y_m, spec.z_m)) @ axes
        rays = Rays(np.tile(origin, (spec.beams, 1)), self._directions @ axes, self._ages_s)
        (then, level, before), self._before = self._before or (now, state.level, rays), (now, state.level, rays)
        if now <= then or level != state.level:
            return rays
        back = (self._ages_s / (now - then))[:, None]
        directions = rays.directions + back * (before.directions - rays.directions)
        directions /= np.sqrt(np.einsum("ij,ij->i", directions, directions))[:, None]
        return Rays(rays.origins + back * (before.origins - rays.origins), directions, self._ages_s)
