"""Doors, lifts, crossings and narrow ways: the stretches that a robot may enter only with permission."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely
from shapely.ops import substring

from courier.core.geometry import Array, Pose

# Where a robot waits, in metres before the entrance and to the right of it: out of the way of one that comes out,
# and at a crossing of the people who walk over it meanwhile. There it also keeps off the kerb ramp,
# which would tilt the lidar.
WAITING = {"door": (1.8, 1.1), "lift": (1.8, 1.1), "narrow": (1.8, 1.3), "crossing": (1.7, 1.6)}
ROAD_EDGE_M = 1.1


@dataclass(frozen=True)
class Passage:
    """`line` runs along the way through. That of a lift runs from its door to the back of its car."""

    kind: str
    name: str
    line: shapely.LineString
    width_m: float
    osm: str = ""

    @cached_property
    def area(self) -> shapely.Polygon:
        return self.line.buffer(self.width_m / 2, cap_style="flat")

    @cached_property
    def middle(self) -> Pose:
        return self._pose_at(self.line.length / 2)

    @cached_property
    def sill(self) -> Pose:
        """Where a door's leaf stands, facing along the line. Whoever passes here is using the passage."""
        return self._pose_at(0.0) if self.kind == "lift" else self.middle

    @cached_property
    def threshold(self) -> shapely.LineString:
        return shapely.LineString(self.sill.apply(np.array(((0, -0.5), (0, 0.5))) * self.width_m))

    def entrance(self, forward: bool) -> Pose:
        """One end of the line, facing in."""
        end = self._pose_at(0.0 if forward else self.line.length)
        return end if forward else end.compose(Pose(yaw=np.pi))

    def waiting_spots(self, forward: bool, doubt_m: float = 0.0) -> Array:
        """The best first. A robot that may be `doubt_m` from where it thinks keeps that much further from a road."""
        back_m, aside_m = WAITING[self.kind]
        shares = (1, 1), (1, -1), (1, 0.45), (1, 0), (0.5, 0), (0.25, 0)
        spots = np.array((-back_m, -aside_m)) * shares
        if self.kind == "crossing" and doubt_m:
            spots = np.vstack((spots[3] - np.outer((1.0, 0.7, 0.4), (doubt_m, 0.0)), spots[3], spots[:2], spots[4:]))
        return self.entrance(forward).apply(spots)

    def holds(self, xy: Array) -> bool:
        """Whether a robot there is in it. One that drives along the edge of a quiet road is not on its crossings."""
        return bool(shapely.intersects_xy(self._core, *xy))

    @cached_property
    def _core(self) -> shapely.Polygon:
        if self.kind != "crossing":
            return self.area
        edge_m = min(ROAD_EDGE_M, self.line.length / 3)
        return substring(self.line, edge_m, self.line.length - edge_m).buffer(self.width_m / 2, cap_style="flat")

    def distance_m(self, xy: Array) -> float:
        return float(self.area.distance(shapely.Point(xy)))

    def _pose_at(self, along_m: float) -> Pose:
        around = np.clip((along_m - 0.01, along_m, along_m + 0.01), 0, self.line.length)
        behind, here, ahead = shapely.get_coordinates(shapely.line_interpolate_point(self.line, around))
        return Pose.at(here, float(np.arctan2(*(ahead - behind)[::-1])))
