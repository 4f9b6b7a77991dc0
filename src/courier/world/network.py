"""The graph of ways as one robot can use it: short links, each open or barred for a cause.

Ways join only where they share a node, so a bridge and the path under it stay apart.
"""

from functools import cached_property

import numpy as np
import shapely

from courier.core.geometry import Array, norms
from courier.core.profile import SMOOTHNESS, Profile
from courier.world.features import Feature
from courier.world.freespace import Obstacles
from courier.world.model import Level
from courier.world.shapes import polygons

LINK_M = 4.0
JOINING_LINK_M = 1.0  # beside an open area, so that a node lies in it
VERGE_M = 1.0  # beside a path, for getting past what is on it
INTO_THE_ROAD_M = 0.8  # on a shared road, this much of that may be the road itself


def unfit(feature: Feature, profile: Profile) -> str:
    """Why this robot may not use a way or an area, whatever stands on it."""
    assert feature.way
    way, terrain = feature.way, profile.terrain
    causes = {
        way.barred: bool(way.barred),
        f"a kerb of {100 * way.step_m:.0f} cm": way.step_m > terrain.step_m + 1e-6,
        f"an incline of {way.incline_deg:.1f}°": way.incline_deg > terrain.slope_deg,
        f"a surface that is {way.smoothness.replace('_', ' ')} for wheels": (
            SMOOTHNESS.index(way.smoothness) > SMOOTHNESS.index(terrain.smoothness)
        ),
        f"a width of {feature.width_m:g} m": 0 < feature.width_m < 2 * profile.passing_radius_m + 0.2,
    }
    return next((cause for cause, holds in causes.items() if holds), "")


class Network:
    """`links` has rows of two numbers of `nodes`, and `owners` the number in `ways` of the way that each is part of."""

    def __init__(self, level: Level, profile: Profile, obstacles: Obstacles, areas: shapely.Geometry) -> None:
        self._level, self._obstacles = level, obstacles
        self.ways = [f for f in level.features if f.way and f.way.nodes]
        self.nodes, self.links, self.owners = _subdivided(self.ways, areas)
        self.half_widths_m = np.array([way.half_width_m for way in self.ways])[self.owners]
        self.verges_m = np.array([VERGE_M * bool(way.way and way.way.verge) for way in self.ways])[self.owners]
        is_roadside = np.array([way.kind == "roadside" for way in self.ways], bool)[self.owners] & (self.verges_m > 0)
        self.half_widths_m[is_roadside] += INTO_THE_ROAD_M
        self.verges_m[is_roadside] -= INTO_THE_ROAD_M
        self.layers = np.array([way.layer for way in self.ways], int)[self.owners]
        self._unfit = [unfit(way, profile) for way in self.ways]
        self.is_open = np.array([not cause for cause in self._unfit], bool)[self.owners]
        self._blocked_by: dict[int, Feature] = {}
        self.lines = shapely.linestrings(self.nodes[self.links])
        self._get_round_obstacles()

    @cached_property
    def index(self) -> shapely.STRtree:
        return shapely.STRtree(self.lines)

    def cause(self, link: int) -> tuple[str, Feature]:
        """What bars a link: in words, and the way or node that a user would have to open."""
        way = self.ways[self.owners[link]]
        if blocker := self._blocked_by.get(link):
            return f"{blocker.title} across a path", way
        return self._unfit[self.owners[link]] or "the edge of the map", way

    def ground(self, lines: Array, half_widths_m: Array, verges_m: Array) -> shapely.Geometry:
        """Where the robot's body may be along some lines. A verge is never on a road, or on the slope beside steps."""
        paths = shapely.union_all(shapely.buffer(lines, half_widths_m, quad_segs=2))
        wide = shapely.union_all(shapely.buffer(lines, half_widths_m + verges_m, quad_segs=2))
        no_verge = self.no_verge.geometries[self.no_verge.query(wide, "intersects")]
        if not len(no_verge):
            return wide
        middles = self._level.roads.centre_lines.shapes[self._level.roads.centre_lines.index.query(wide, "intersects")]
        return (paths | (wide - shapely.union_all(no_verge))) - shapely.union_all([shapely.Polygon(), *middles])

    @cached_property
    def no_verge(self) -> shapely.STRtree:
        roads = (f.span for f in self._level.surfaces.features if f.kind == "road" and f.has_traffic)
        return shapely.STRtree([*roads, *self._level.flanks.shapes])

    def _get_round_obstacles(self) -> None:
        """A map is a little off, so a path may be drawn through a tree or a corner. It is open if there is room."""
        links, obstacles = self._obstacles.near(self.lines)
        self.is_open &= shapely.contains_xy(self._obstacles.inside, *self.nodes.T)[self.links].all(axis=1)
        crowded = np.unique(links[self.is_open[links]])
        rooms = {link: self._room(link) for link in crowded.tolist()}
        moved: set[int] = set()
        for link, room in rooms.items():
            for node in self.links[link].tolist():
                if node not in moved and len(room) and not shapely.intersects_xy(room, *self.nodes[node]).any():
                    way_out = shapely.shortest_line(shapely.multipolygons(room), shapely.Point(self.nodes[node]))
                    if way_out.length < self.half_widths_m[link] + self.verges_m[link]:
                        self.nodes[node] = way_out.coords[0]
                        moved.add(node)
        for link, room in rooms.items():
            ends = shapely.points(self.nodes[self.links[link]])
            if not shapely.dwithin(room[:, None], ends, 0.15).all(axis=1).any():
                near = obstacles[links == link]
                gaps_m = shapely.distance([self._obstacles.features[n].shape for n in near], self.lines[link])
                self.is_open[link], self._blocked_by[link] = False, self._obstacles.features[near[gaps_m.argmin()]]
        changed = np.isin(self.links, list(moved)).any(axis=1)
        self.lines[changed] = shapely.linestrings(self.nodes[self.links[changed]])

    def _room(self, link: int) -> Array:
        """The regions in which the robot's middle may be, along one link."""
        ground = self.ground(self.lines[[link]], self.half_widths_m[[link]], self.verges_m[[link]])
        return polygons(self._obstacles.taken_from(ground.buffer(-0.3, 1)))


def _subdivided(ways: list[Feature], areas: shapely.Geometry) -> tuple[Array, Array, Array]:
    points, way_of = shapely.get_coordinates([way.drawn for way in ways], return_index=True)
    names = np.array([node for way in ways if way.way for node in way.way.nodes], str)
    _, firsts, numbers = np.unique(names, return_index=True, return_inverse=True)
    is_edge = way_of[:-1] == way_of[1:]
    nodes, ends = points[firsts], np.column_stack((numbers[:-1], numbers[1:]))[is_edge]
    is_joining = shapely.intersects(areas, shapely.linestrings(nodes[ends]))
    counts = np.ceil(norms(nodes[ends[:, 1]] - nodes[ends[:, 0]]) / np.where(is_joining, JOINING_LINK_M, LINK_M))
    counts = counts.astype(int).clip(1)
    edge = np.repeat(np.arange(len(ends)), counts)
    step = np.arange(len(edge)) - np.repeat(np.cumsum(counts) - counts, counts)
    is_new = step > 0
    shares = (step / counts[edge])[is_new, None]
    starts = np.where(is_new, len(nodes) + np.cumsum(is_new) - 1, ends[edge, 0])
    links = np.column_stack((starts, np.where(step + 1 < counts[edge], np.roll(starts, -1), ends[edge, 1])))
    between = nodes[ends[edge[is_new], 0]] * (1 - shares) + nodes[ends[edge[is_new], 1]] * shares
    return np.concatenate((nodes, between)), links, way_of[:-1][is_edge][edge]
