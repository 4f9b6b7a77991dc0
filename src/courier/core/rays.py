"""A scan as rays, however the lidar is mounted and whichever way it spins. Unlike `View`, it loads no numba."""

import math

import numpy as np

from courier.core.geometry import Array, Pose, norms
from courier.core.profile import Mount
from courier.core.readings import Scan

ORIGIN = Pose()


class Fan:
    """`base` is the robot's pose in the frame that the rays are wanted in. A scan's own mount outranks `mount`."""

    def __init__(self, scan: Scan, mount: Mount, base: Pose = ORIGIN) -> None:
        mount = scan.mount or mount
        sensor, handedness = base.compose(mount.pose), -1.0 if mount.upside_down else 1.0
        self.stamp, self.origin, self.range_max = scan.stamp, sensor.xy, scan.range_max
        if scan.is_a_fan:
            self.ranges = scan.known_ranges
            self.first_bearing = sensor.yaw + handedness * scan.angle_min
            self.bearing_step = handedness * scan.angle_step
        else:
            self.ranges, self.first_bearing, self.bearing_step = np.empty(0), 0.0, 1.0

    @property
    def bearings(self) -> Array:
        return self.first_bearing + self.bearing_step * np.arange(len(self.ranges))

    @property
    def informative_share(self) -> float:
        """The share of beams that tell anything, be it a return or none."""
        return 1.0 - np.count_nonzero(np.isnan(self.ranges)) / len(self.ranges) if len(self.ranges) else 0.0

    def ends(self, beams: Array, ranges_m: Array) -> Array:
        """The points, as (N, 2), that lie so far along these beams."""
        rays = ranges_m * np.exp(1j * (self.first_bearing + self.bearing_step * beams))
        return self.origin + rays.view(float).reshape(-1, 2)

    def beams_to(self, points: Array) -> tuple[Array, Array]:
        """For each point the nearest beam, or −1 outside the fan, and its distance."""
        beams = self._steps_to(points, plus=0.5)
        return np.where(beams < len(self.ranges), beams, -1), norms(points - self.origin)

    def beams_beside(self, points: Array) -> Array:
        """The beams before and after each point, stacked. Outside the fan they count on past its last."""
        before = self._steps_to(points)
        return np.stack((before, before + 1)) % round(math.tau / abs(self.bearing_step))

    def _steps_to(self, points: Array, plus: float = 0.0) -> Array:
        x, y = np.moveaxis(points - self.origin, -1, 0)
        steps = (np.arctan2(y, x) - self.first_bearing) / self.bearing_step + plus
        return (steps % (math.tau / abs(self.bearing_step))).astype(int)
