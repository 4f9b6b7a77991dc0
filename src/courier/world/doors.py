"""A place for each named building: before a door, or else by the path that serves it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import shapely

from courier.core.geometry import Array, norms
from courier.core.profile import load_profile
from courier.world.features import SMALL, Feature
from courier.world.freespace import Obstacles
from courier.world.model import Level, Place
from courier.world.places import STANDING_ROOM_M, waiting_nodes
from courier.world.roadmap import LAST_M, Roadmap, roadmap_of

PATH_SEARCH_M = 25.0
MOST_TRIES = 40


def building_places(
    level: Level, buildings: Sequence[Feature], entrances: Sequence[tuple[shapely.Point, bool]]
) -> tuple[Place, ...]:
    """They are chosen for the default robot, so that a place is the same for all. Main entrances come first."""
    parts = defaultdict[str, list[shapely.Geometry]](list)
    for building in buildings:
        parts[building.name].append(building.shape)
    if not (names := sorted(parts)):
        return ()
    outlines = np.array([max(parts[name], key=lambda part: part.area) for name in names], object)
    chooser = _Chooser(
        roadmap_of(level, load_profile()), [door for door, _ in sorted(entrances, key=lambda e: not e[1])]
    )
    spots = chooser.spots(outlines).round(2).tolist()
    return tuple(Place(name, x, y) for name, (x, y) in zip(names, spots, strict=True))


class _Chooser:
    def __init__(self, roadmap: Roadmap, doors: list[shapely.Point]) -> None:
        self._roadmap, self._doors = roadmap, shapely.STRtree(doors)
        self._room = Obstacles(roadmap.level, STANDING_ROOM_M)
        nodes, self._main = waiting_nodes(roadmap)
        self._paths = shapely.STRtree(shapely.points(roadmap.nodes[nodes[roadmap.components[nodes] == self._main]]))
        network = roadmap.network
        self._ways = shapely.STRtree(
            network.lines[network.is_open & (roadmap.components[network.links[:, 0]] == self._main)]
        )

    def spots(self, outlines: Array) -> Array:
        nearest, with_doors = self._nearest_paths(outlines), self._doors.query(outlines, "dwithin", 0.5)[0]
        is_settled = np.isfinite(nearest[:, 0]) & ~np.isin(np.arange(len(outlines)), with_doors)
        is_settled[is_settled] = self._are_good(nearest[is_settled], outlines[is_settled])
        for number in np.flatnonzero(~is_settled):
            nearest[number] = self._spot(outlines[number])
        return nearest

    def _nearest_paths(self, outlines: Array) -> Array:
        """Of the nodes that are about nearest to each, the one most in front of it. NaN where there is none."""
        spots, reach_m = np.full((len(outlines), 2), np.nan), np.full(len(outlines), -1.0)
        (found, _), gaps_m = self._paths.query_nearest(outlines, PATH_SEARCH_M, return_distance=True, all_matches=False)
        reach_m[found] = gaps_m + 1.0
        building, node = self._paths.query(outlines[found], "dwithin", reach_m[found])
        points = shapely.get_coordinates(self._paths.geometries[node])
        order = (-norms(points - shapely.get_coordinates(shapely.centroid(outlines[found]))[building])).argsort()
        spots[found[building[order]]] = points[order]
        return spots

    def _are_good(self, spots: Array, outlines: Array | shapely.Geometry) -> Array:
        """Whether there is room to turn, and someone from the building can walk straight there."""
        points = shapely.points(spots)
        walks = shapely.shortest_line(points, shapely.buffer(outlines, 0.05, quad_segs=1))
        is_good = self._room.are_clear(points)
        for walk, obstacle in self._room.near(walks, margins=False).T:
            is_good[walk] &= self._room.features[obstacle].kind in (*SMALL, "steps", "road")
        return is_good

    def _spot(self, outline: shapely.Geometry) -> Array:
        """If it cannot be served, its door or the path nearest to it: the place is listed, and reported."""
        doors = [*self._before(self._doors.geometries[np.sort(self._doors.query(outline, "dwithin", 0.5))])]
        if served := [spot for spot in doors if self._is_served(spot)]:
            return served[0]
        near = self._paths.geometries[self._paths.query(outline, "dwithin", PATH_SEARCH_M)]
        spots = shapely.get_coordinates(
            near[np.lexsort((shapely.distance(near, outline.centroid), shapely.distance(near, outline) // 2))]
        )
        if len(good := spots[self._are_good(spots, outline)]):
            return good[0]
        if (front := next(filter(self._is_served, self._fronts(outline, self._ways)[:MOST_TRIES]), None)) is not None:
            return front
        middle = shapely.get_coordinates(outline.representative_point())[0]
        return next(iter([*doors, *self._fronts(outline, self._roadmap.network.index)]), middle)

    def _fronts(self, outline: shapely.Geometry, ways: shapely.STRtree) -> Array:
        """Spots round its walls and off the roads, the nearest to a way first. One that is too far moves toward it."""
        ring = outline.buffer(STANDING_ROOM_M + 0.1, 2).exterior
        spots = shapely.line_interpolate_point(ring, np.arange(0, ring.length, 2.0))
        if len(ways.geometries):
            lines = shapely.shortest_line(spots, ways.geometries[ways.nearest(spots)])
            lines = lines[shapely.length(lines).argsort(kind="stable")]
            too_far_m = (shapely.length(lines) - LAST_M + 1).clip(0)
            spots = shapely.line_interpolate_point(lines, np.where(too_far_m < PATH_SEARCH_M / 2, too_far_m, 0))
        points = shapely.get_coordinates(spots).round(2)
        return points[self._are_good(points, outline) & ~self._roadmap.is_roadway(points)]

    def _before(self, points: Sequence[shapely.Point] | Array) -> Iterator[Array]:
        """For each, the nearest spot with room to turn."""
        for point in points:
            room = self._room.taken_from(point.buffer(2 * STANDING_ROOM_M, 4))
            if not room.is_empty:
                yield shapely.get_coordinates(shapely.shortest_line(room, point))[0].round(2)

    def _is_served(self, spot: Array) -> bool:
        return not self._roadmap.problem_at(spot) and self._roadmap.component_at(spot) == self._main
