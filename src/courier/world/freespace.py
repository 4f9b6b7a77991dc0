"""Where the centre of a robot may be."""

import numpy as np
import shapely

from courier.core.geometry import Array
from courier.world.features import PAVING, Role
from courier.world.model import Level

HAZARD_MARGIN_M = 0.25  # on top of the robot's radius: it knows a hazard only through its own position
JOINING_M = 0.3  # a path that ends this near to an open area leads into it
THRESHOLD_M = 1.5  # a passage that a user draws takes in this much ground round it


class Obstacles:
    """All that the map tells a robot of some radius to keep clear of."""

    def __init__(self, level: Level, radius_m: float) -> None:
        margins = (level.solids, 0.0), (level.hazards, HAZARD_MARGIN_M), (level.roads.centre_lines, 0.0)
        self.features = [feature for layer, _ in margins for feature in layer.features]
        self._reach_m = np.concatenate([np.full(len(layer.features), radius_m + m) for layer, m in margins])
        self._index = shapely.STRtree(np.concatenate([layer.shapes for layer, _ in margins]))
        self._grown = np.full(len(self.features), None, object)
        self.inside = shapely.box(*level.bounds).buffer(-radius_m)

    def near(self, shapes: Array, margins: bool = True) -> Array:
        """Rows of the numbers of a shape and of an obstacle that it comes too near to, or without `margins` touches."""
        if not (margins and self.features):
            return self._index.query(shapes, "intersects")
        return shapely.STRtree(shapes).query(self._index.geometries, "dwithin", self._reach_m)[::-1]

    def are_clear(self, shapes: Array) -> Array:
        shape, obstacle = self._index.query(shapes, "dwithin", self._reach_m.max(initial=0.0))
        too_near = shapely.dwithin(shapes[shape], self._index.geometries[obstacle], self._reach_m[obstacle])
        return np.bincount(shape[too_near], minlength=len(shapes)) == 0

    def taken_from(self, ground: shapely.Geometry) -> shapely.Geometry:
        """What is left of the ground."""
        near = self._index.query(ground, "dwithin", self._reach_m.max(initial=0.0))
        new = near[shapely.is_missing(self._grown[near])]
        self._grown[new] = shapely.simplify(
            shapely.buffer(self._index.geometries[new], self._reach_m[new], quad_segs=2), 0.01
        )
        return ground.difference(shapely.union_all(self._grown[np.sort(near)]))

    def free_space(self, ground: shapely.Geometry | None = None) -> shapely.Geometry:
        """What is left of the ground, or of the whole level, away from the level's edge too."""
        area = self.taken_from(self.inside if ground is None else self.inside & ground)
        shapely.prepare(area)
        return area


def open_areas(level: Level) -> list[tuple[int, shapely.Geometry]]:
    """By layer, the ground that a user has drawn and that joins no ways by name, to be driven over in any direction."""
    paved = [
        f for f in level.surfaces.features if f.kind in (*PAVING, "road") and not (f.way or f.osm or f.has_traffic)
    ]
    passages = [f for f in level.having(Role.PASSAGE) if not f.osm]
    return [(f.layer, f.shape) for f in paved] + [(f.layer, f.drawn.buffer(THRESHOLD_M, 2)) for f in passages]
