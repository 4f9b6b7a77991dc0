"""Watching one side of a street: where something that is coming toward the crossing could be.

The street is cut into strips along its length, and those into cells. Traffic may come out of whatever the lidar cannot
see, at any speed up to the street's and in any strip. So each scan moves all such suspects on, and clears those in the
cells that it shows to be empty. A shadow that nothing can have driven into stays clear, and so does a parked car.
"""

import math
from collections.abc import Callable

import numpy as np
import shapely

from courier.core.geometry import Array, Pose, norms, points_along
from courier.core.profile import Mount
from courier.core.rays import Fan
from courier.core.readings import Scan
from courier.world.model import Level
from courier.world.passages import Passage
from courier.world.streets import GUTTER_M, SMALLEST_VEHICLE_M, Street

CELL_M, STRIP_M = 0.25, 0.35  # a strip is narrower than any vehicle
SLOWEST_MPS = 1.25  # of what counts as traffic, and the fastest that it changes strips
PAST_M = 0.15  # a beam must reach this far beyond a point to show it empty: more than the lidar's noise
ASIDE_M = 0.8  # something that moves this near a strip may be in it, since the robot's heading is not exact
TILT_DOUBT, GRAZING_M, LOWEST_VEHICLE_M = 0.015, 0.1, 1.3
TRAIN_M = 3.0  # a return this close behind another is part of the same vehicle
SIGHTING_S = 0.5  # a vehicle that has been seen coming is not cleared sooner, since it may slip between the beams


class Sweep(Fan):
    """One scan, placed by the robot's odometry."""

    def __init__(
        self, scan: Scan, mount: Mount, odom_pose: Pose, visibility_m: float, heights: Callable[[Array], Array]
    ) -> None:
        """`heights` says how far above the road the beams pass at given points. Its `points` leave out the road."""
        super().__init__(scan, mount, odom_pose)
        self.range_m, self._heights = min(scan.range_max, visibility_m), heights
        beams = np.flatnonzero(np.isfinite(self.ranges))
        points, ranges_m = self.ends(beams, self.ranges[beams]), self.ranges[beams]
        self.points = points[heights(points) > np.minimum(TILT_DOUBT * ranges_m, GRAZING_M)]

    def covers(self, points: Array, headings: Array) -> Array:
        """Whether a beam would be sure to hit the smallest vehicle at each point, if nothing were in the way."""
        rays = points - self.origin
        along = np.abs((rays * headings).sum(axis=-1)) / (norms(rays) + 1e-9)
        shown_m = SMALLEST_VEHICLE_M[0] * np.sqrt((1 - along**2).clip(0)) + SMALLEST_VEHICLE_M[1] * along
        in_view = (self.beams_beside(points) < len(self.ranges)).all(axis=0)
        in_view &= self._heights(points) + TILT_DOUBT * norms(rays) < LOWEST_VEHICLE_M  # or they may pass over it
        return in_view & (norms(rays) < np.minimum(self.range_m, shown_m / abs(self.bearing_step)))

    def sees_past(self, points: Array) -> Array:
        """Whether the beams on both sides of each point went further."""
        beside = np.append(self.ranges, np.nan).take(self.beams_beside(points), mode="clip")
        return np.minimum(beside.min(axis=0), self.range_m + PAST_M) > norms(points - self.origin) + PAST_M


class TrafficMonitor:
    """Its arrays are [strip, cell], with cell 0 on the crossing's line. Points are in the map frame."""

    def __init__(self, street: Street, crossing: Passage, level: Level, reach_m: float) -> None:
        """The street is drawn away from the crossing."""
        self.speed_mps = street.fastest_mps
        half_m = max(0.0, street.width_m / 2 - GUTTER_M)
        lanes = [street.lane(left_m) for left_m in np.linspace(-half_m, half_m, math.ceil(2 * half_m / STRIP_M) + 1)]
        met = shapely.get_point(shapely.shortest_line(lanes, crossing.line), 0)
        along = shapely.line_locate_point(lanes, met)[:, None] + np.arange(0, reach_m, CELL_M)
        self.points = np.stack([points_along(shapely.get_coordinates(a), b) for a, b in zip(lanes, along, strict=True)])
        self.headings = np.gradient(self.points, axis=1) / CELL_M  # away from the crossing
        self._is_street = along < shapely.length(lanes)[:, None]
        self._is_street[:, -1] = False  # so that, however far the lidar sees, there is more street beyond
        around = shapely.total_bounds(shapely.multipoints(self.points.reshape(-1, 2)))
        solids = shapely.union_all([solid.shape for solid in level.solids.within(tuple(around))])
        self._is_solid = shapely.contains_xy(solids, *np.moveaxis(self.points, -1, 0)) & self._is_street
        self.suspects = np.ones(along.shape, bool)
        self.covered = np.zeros(along.shape, bool)
        self.empty_at, self._sighted_at = np.full((2, *along.shape), -np.inf)
        self._stamp = -math.inf

    def look(self, sweep: Sweep, has_moved: Array, map_from_odom: Pose) -> None:
        """`has_moved` marks the returns that lie where an earlier scan saw nothing."""
        self._move_on(sweep.stamp)
        to_odom = map_from_odom.inverse()
        points = to_odom.apply(self.points)
        self.covered = self._is_street & sweep.covers(points, to_odom.rotate(self.headings))
        empty = (self.covered & sweep.sees_past(points)) | self._is_solid
        self.empty_at[empty] = sweep.stamp
        self._note_arrivals(map_from_odom.apply(sweep.points), has_moved, sweep.stamp)
        self.suspects = (self.suspects & ~empty) | ~self._is_street | self.sighted

    @property
    def sighted(self) -> Array:
        """The cells in which something has just been seen coming."""
        return self._stamp - self._sighted_at < SIGHTING_S

    def _move_on(self, stamp: float) -> None:
        before, self._stamp = self._stamp, stamp
        if not 0 < stamp - before < 1:
            self.suspects[:] = True
            return
        least = math.floor(stamp * SLOWEST_MPS / CELL_M) - math.floor(before * SLOWEST_MPS / CELL_M)
        most = max(least, math.ceil((stamp - before) * self.speed_mps / CELL_M - 1e-6))
        was, cells = np.pad(self.suspects, ((1, 1), (0, most))), self.suspects.shape[1]
        moved = np.logical_or.reduce([was[:, shift : shift + cells] for shift in range(least, most + 1)])
        self.suspects = moved[1:-1] | moved[:-2] | moved[2:] if least else moved[1:-1]

    def _note_arrivals(self, returns: Array, has_moved: Array, stamp: float) -> None:
        """Something is coming if its end nearest to the crossing has moved onto ground that was empty."""
        for point in returns[has_moved]:
            gaps_m = norms(self.points - point)
            cell = np.unravel_index(gaps_m.argmin(), gaps_m.shape)
            if gaps_m[cell] < ASIDE_M:
                ahead_m, aside_m = Pose.at(point, np.arctan2(*-self.headings[cell][::-1])).inverse().apply(returns).T
                if not ((ahead_m > 2 * PAST_M) & (ahead_m < TRAIN_M) & (np.abs(aside_m) < ASIDE_M)).any():
                    self._sighted_at[gaps_m < gaps_m[cell] + STRIP_M] = stamp
