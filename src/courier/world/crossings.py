"""Streets and crossings from OpenStreetMap, which draws a road as a line and a crossing as a point on it."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import shapely

from courier.geometry import Array, Pose, wrap
from courier.world.model import KINDS, Feature, edges

STREET_M = 60.0  # a road has traffic for this far beyond a crossing
SIGHT_M = 40.0  # and this far even if it must turn a corner, since no vehicle may come out of nowhere
CORNER_RAD = math.radians(50)
SAME_M, ON_ROAD_M = 4.0, 0.1
SHIFTS_M = (0, 1, -1, 2, -2, 3, -3, 4, -4)  # along the street, to get clear of a junction
LONGEST_M = 30.0

Node = tuple[float, float]


class Road(NamedTuple):
    line: shapely.LineString
    width_m: float
    name: str


class Mark(NamedTuple):
    """Where people cross. The id is that of its node or way, so that a newer export gives it the same name."""

    point: shapely.Point
    id: int


class Path(NamedTuple):
    line: shapely.LineString
    id: int
    is_crossing: bool


def streets_and_crossings(roads: Sequence[Road], nodes: Sequence[Mark], paths: Sequence[Path]) -> list[Feature]:
    """A footpath that goes over a street gets a crossing too, tagged or not."""
    lines = [road.line for road in roads]
    marks = sorted(nodes, key=lambda mark: mark.id) + _meetings([path for path in paths if path.is_crossing], lines)
    streets = _streets(roads, marks)
    marks += _meetings([path for path in paths if not path.is_crossing], [street.drawn for street in streets], True)
    return [*streets, *_crossings(streets, marks)]


def _meetings(paths: Sequence[Path], lines: Sequence[shapely.Geometry], right_over: bool = False) -> list[Mark]:
    index = shapely.STRtree(lines)
    return [
        Mark(point, path.id)
        for path in sorted(paths, key=lambda path: path.id)
        for line in index.geometries[index.query(path.line, "intersects")]
        for point in shapely.get_parts(path.line & line)
        if isinstance(point, shapely.Point) and not (right_over and point.intersects(path.line.boundary))
    ]


def _streets(roads: Sequence[Road], marks: Sequence[Mark]) -> list[Feature]:
    """Each runs from a mark as straight on as the roads allow. No two share a stretch, and the widest comes first."""
    pieces = [
        (road, (tuple(a), tuple(b))) for road in roads for a, b in edges(np.array([road.line])).tolist() if a != b
    ]
    onward = defaultdict[Node, list[Node]](list)
    for _, (a, b) in pieces:
        onward[a].append(b)
        onward[b].append(a)
    index = shapely.STRtree([shapely.LineString(ends) for _, ends in pieces])
    points = np.array([mark.point for mark in marks], dtype=object)
    marked = [pieces[number] for number in np.unique(index.query(points, "dwithin", ON_ROAD_M)[1])]
    crossed, taken = {frozenset(ends) for _, ends in marked}, set[frozenset[Node]]()

    def walk(behind: Node, here: Node) -> Iterator[Node]:
        since_m = 0.0
        while since_m < STREET_M:
            turns = ((_turn_rad(behind, here, node), node) for node in onward[here] if node != behind)
            turn_rad, ahead = min(turns, default=(0.0, behind))
            piece = frozenset((here, ahead))
            if piece in taken or (turn_rad > CORNER_RAD and since_m > SIGHT_M):
                return
            taken.add(piece)
            since_m = 0.0 if piece in crossed else since_m + math.dist(here, ahead)
            behind, here = here, ahead
            yield here

    streets = []
    for road, (a, b) in sorted(marked, key=lambda piece: (-piece[0].width_m, -piece[0].line.length)):
        if frozenset((a, b)) not in taken:
            taken.add(frozenset((a, b)))
            line = shapely.LineString([*reversed([*walk(b, a)]), a, b, *walk(a, b)])
            streets.append(Feature("street", line, road.width_m, road.name))
    return streets


def _turn_rad(behind: Node, here: Node, ahead: Node) -> float:
    before, after = (math.atan2(b[1] - a[1], b[0] - a[0]) for a, b in ((behind, here), (here, ahead)))
    return abs(wrap(after - before))


def _crossings(streets: Sequence[Feature], marks: Sequence[Mark]) -> list[Feature]:
    centres, shapes = (shapely.STRtree([getattr(street, part) for street in streets]) for part in ("drawn", "shape"))
    crossings: dict[str, Feature] = {}
    for point, number in marks:
        for street in (streets[index] for index in sorted(centres.query(point, "dwithin", ON_ROAD_M))):
            around = point.buffer(LONGEST_M, quad_segs=2)
            paved = shapely.union_all(shapely.intersection(shapes.geometries[shapes.query(around)], around))
            at_m = street.drawn.project(point)
            tries = (_kerb_to_kerb(street.drawn, at_m + shift_m, paved) for shift_m in SHIFTS_M)
            line = min(tries, key=lambda line: round(line.length - street.width_m))
            others = [crossing.drawn for crossing in crossings.values()]
            if 0 < line.length < LONGEST_M and not shapely.dwithin(others, line.centroid, SAME_M).any():
                title = f"{street.name} crossing {number}" if street.name else f"Crossing {number}"
                names = itertools.chain([title], (f"{title} ({count})" for count in itertools.count(2)))
                name = next(name for name in names if name not in crossings)
                crossings[name] = Feature("crossing", line, name=name)
    return list(crossings.values())


def _kerb_to_kerb(centre: shapely.LineString, at_m: float, paved: shapely.Geometry) -> shapely.LineString:
    """Square to the street, and long enough that both its ends are off every street over their whole width."""
    along_m = np.clip((at_m - 1, at_m, at_m + 1), 0, centre.length)
    behind, here, ahead = shapely.get_coordinates(shapely.line_interpolate_point(centre, along_m))
    across = Pose.at(here, math.atan2(*(ahead - behind)[::-1]) + math.pi / 2)
    band = shapely.LineString(_span(across, -LONGEST_M, LONGEST_M)).buffer(KINDS["crossing"].size_m / 2)
    covered = min(shapely.get_parts(band & paved), key=shapely.Point(here).distance)
    reach_m = across.inverse().apply(shapely.get_coordinates(covered))[:, 0]
    return shapely.LineString(_span(across, reach_m.min(initial=0.0), reach_m.max(initial=0.0)))


def _span(pose: Pose, from_m: float, to_m: float) -> Array:
    return pose.apply(np.array(((from_m, 0.0), (to_m, 0.0))))
