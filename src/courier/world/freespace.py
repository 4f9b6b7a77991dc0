"""Where the centre of a robot may be."""

import numpy as np
import shapely

from courier.geometry import Array
from courier.world.model import Level, polygons

HAZARD_MARGIN_M = 0.25  # on top of the robot's radius: it knows a hazard only through its own position


class FreeSpace:
    """A level less everything within `radius_m` of a solid, a hazard or the edge, as connected regions."""

    def __init__(self, level: Level, radius_m: float) -> None:
        solids = shapely.buffer(level.solids.shapes, radius_m, quad_segs=2)
        hazards = shapely.buffer(level.hazards.shapes, radius_m + HAZARD_MARGIN_M, quad_segs=2)
        blocked = shapely.simplify(np.concatenate((solids, hazards)), 0.01)
        self.area = shapely.box(*level.bounds).buffer(-radius_m).difference(shapely.union_all(blocked))
        self.regions = polygons(self.area)
        shapely.prepare(self.area)
        shapely.prepare(self.regions)
        self._index = shapely.STRtree(self.regions)
        self._level = level

    def contains(self, points: Array) -> Array:
        return shapely.contains_xy(self.area, points[..., 0], points[..., 1])

    def region_near(self, xy: Array, within_m: float) -> int | None:
        """The index of the region that holds a point, or comes closest to it within a distance."""
        found = self._index.query_nearest(shapely.Point(xy), max_distance=within_m)
        return int(found[0]) if len(found) else None

    def main_region(self) -> shapely.Polygon:
        """The region with the most ground that is meant for driving on; failing that, the largest."""
        if len(self.regions) == 0:
            return shapely.Polygon()
        paved = shapely.area(shapely.intersection(self.regions, self._level.paving))
        return self.regions[np.lexsort((shapely.area(self.regions), paved))[-1]]
