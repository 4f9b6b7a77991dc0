"""The true distance from a robot's body to the nearest fixed thing."""

import math
from collections.abc import Sequence

import numpy as np
import shapely

from courier.core.geometry import Array, Pose
from courier.core.kernels import kernel
from courier.core.profile import Body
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
        return _least_gap_m(pose.inverse().apply(self._edges), *self._body.half_size)


@kernel
def _least_gap_m(edges: Array, half_length: float, half_width: float) -> float:
    """From a rectangle about the origin to the nearest edge. A gap ends at a corner of one or an end of the other."""
    least = MAX_CLEARANCE_M**2
    for edge in edges:
        x0, y0, x1, y1 = edge[0, 0], edge[0, 1], edge[1, 0], edge[1, 1]
        dx, dy = x1 - x0, y1 - y0
        if (
            abs(x0 + x1) <= 2 * half_length + abs(dx)
            and abs(y0 + y1) <= 2 * half_width + abs(dy)
            and abs(x0 * dy - y0 * dx) <= half_length * abs(dy) + half_width * abs(dx)
        ):
            return 0.0  # no axis separates them
        # Outlines are closed, so each end is also some edge's start.
        least = min(least, max(abs(x0) - half_length, 0.0) ** 2 + max(abs(y0) - half_width, 0.0) ** 2)
        for x in (-half_length, half_length):
            for y in (-half_width, half_width):
                share = min(max(((x - x0) * dx + (y - y0) * dy) / (dx * dx + dy * dy + 1e-18), 0.0), 1.0)
                least = min(least, (x0 + share * dx - x) ** 2 + (y0 + share * dy - y) ** 2)
    return math.sqrt(least)
