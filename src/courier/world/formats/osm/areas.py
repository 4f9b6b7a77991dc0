"""Areas from closed ways and from multipolygons, which an export may have cut."""

import itertools
from collections.abc import Sequence

import numpy as np
import shapely

from courier.core.geometry import Array, norms
from courier.world.shapes import polygons


def enclosed(outlines: Sequence[Array]) -> tuple[shapely.Geometry, list[Array]]:
    """The area inside an odd number of the rings that these lines form, and the lines that close no ring."""
    is_one_ring = len(outlines) == 1 and len(outlines[0]) > 3 and (outlines[0][0] == outlines[0][-1]).all()
    if is_one_ring and (plain := shapely.Polygon(outlines[0])).is_valid:
        return plain, []
    lines = shapely.get_parts(shapely.line_merge(shapely.MultiLineString(list(outlines))))
    rings = [shapely.get_coordinates(line) for line in lines if line.is_closed and len(line.coords) > 3]
    area = shapely.Polygon()
    for ring in rings:
        area ^= _filled(ring)
    return area, [shapely.get_coordinates(line) for line in lines if not line.is_closed]


def between(banks: Sequence[Array]) -> shapely.Geometry:
    """The area that open lines would enclose if each went on to the nearest loose end."""
    ring, left = [banks[0]], list(banks[1:])
    while left:
        tries = itertools.product(range(len(left)), (1, -1))
        number, way = min(tries, key=lambda pair: float(norms(left[pair[0]][:: pair[1]][0] - ring[-1][-1])))
        ring.append(left.pop(number)[::way])
    return _filled(np.vstack(ring)) if sum(map(len, ring)) > 2 else shapely.Polygon()


def _filled(ring: Array) -> shapely.Geometry:
    return shapely.MultiPolygon(list(polygons(shapely.make_valid(shapely.Polygon(ring), method="structure"))))
