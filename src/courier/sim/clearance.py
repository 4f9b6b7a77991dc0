"""The true distance from a robot's body to the nearest fixed thing."""

import math
from collections.abc import Sequence

import numpy as np
import shapely

from courier.core.body import Body
from courier.core.geometry import Array, Pose
from courier.core.kernels import inlined, kernel
from courier.world.shapes import outline_edges, square

MAX_CLEARANCE_M = 5.0
ROAMING_M = 5.0  # the edges near the robot are looked up again when it has gone this far


class Clearance:
    def __init__(self, solids: Sequence[shapely.STRtree], body: Body) -> None:
        """`solids` has those of each level."""
        self._solids, self._body = solids, body
        self._level, self._centre, self._edges = -1, Pose(), np.empty((0, 2, 2))

    def at(self, pose: Pose, level: int) -> float:
        """At most `MAX_CLEARANCE_M`."""
        if level != self._level or pose.distance(self._centre) > ROAMING_M:
            bounds = square(pose.xy, ROAMING_M + self._body.turning_radius_m + MAX_CLEARANCE_M)
            near = self._solids[level].geometries[self._solids[level].query(shapely.box(*bounds))]
            edges = outline_edges(near)  # of a grid map's walls, most are far off
            overlapping = ((edges.max(axis=1) >= bounds[:2]) & (edges.min(axis=1) <= bounds[2:])).all(axis=1)
            self._level, self._centre, self._edges = level, pose, edges[overlapping]
        return _least_gap_m(pose.inverse().apply(self._edges), self._body.outline)


@kernel
def _least_gap_m(edges: Array, outline: Array) -> float:
    """From a convex outline to the nearest edge. A gap ends at a corner of one or an end of the other."""
    least = MAX_CLEARANCE_M**2
    for edge in edges:
        x0, y0, x1, y1 = edge[0, 0], edge[0, 1], edge[1, 0], edge[1, 1]
        is_apart, on_its_left = False, 0
        for corner in range(len(outline)):
            (ax, ay), (bx, by) = outline[corner - 1], outline[corner]
            is_apart |= max(_leftward(x0, y0, ax, ay, bx, by), _leftward(x1, y1, ax, ay, bx, by)) < 0
            on_its_left += _leftward(bx, by, x0, y0, x1, y1) > 0
            # Outlines are closed, so each end is also some edge's start.
            least = min(least, _squared_gap(x0, y0, ax, ay, bx, by), _squared_gap(bx, by, x0, y0, x1, y1))
        if not is_apart and 0 < on_its_left < len(outline):
            return 0.0  # no side of either separates them
    return math.sqrt(least)


@inlined
def _leftward(x: float, y: float, x0: float, y0: float, x1: float, y1: float) -> float:
    return (x1 - x0) * (y - y0) - (y1 - y0) * (x - x0)


@inlined
def _squared_gap(x: float, y: float, x0: float, y0: float, x1: float, y1: float) -> float:
    dx, dy = x1 - x0, y1 - y0
    share = min(max(((x - x0) * dx + (y - y0) * dy) / (dx * dx + dy * dy + 1e-18), 0.0), 1.0)
    return (x0 + share * dx - x) ** 2 + (y0 + share * dy - y) ** 2
