"""The ground that the robot may use along a route, in a world where it keeps to the paths."""

import numpy as np
import shapely

from courier.core.geometry import Array, arc_lengths, norms, points_along
from courier.world.freespace import HAZARD_MARGIN_M
from courier.world.network import VERGE_M
from courier.world.roadmap import Roadmap
from courier.world.shapes import polygons

OFF_PATH_M = 0.7  # half the width of the way over unmapped ground, and of the room at each end
STEP_M = 0.25
MIDDLE_M = 0.15  # on each side of a road's centre line
SIDE_BY_SIDE_M = 4.5  # the verges of two stretches that are nearer than this may touch
SHORT_CUT_M = 4.0  # a corner may be cut that saves less than this


def unfolded_m(roadmap: Roadmap, route: Array, most_m: float) -> float:
    """How far a route goes before it comes back beside itself. The legs of a zigzag ramp are at different heights."""
    points = points_along(route, along := np.arange(0, most_m, STEP_M))
    gaps_m, on_a_way = norms(points[:, None] - points), ~shapely.contains_xy(roadmap.open_ground, *points.T)
    is_folded = (gaps_m < SIDE_BY_SIDE_M) & (along - along[:, None] > gaps_m + SHORT_CUT_M) & on_a_way
    return float(along[is_folded.any(axis=0) & (along < arc_lengths(route)[-1])].min(initial=most_m))


def corridor(roadmap: Roadmap, route: Array, reach_m: float, last: Array, doubt_m: float) -> shapely.Geometry:
    """The route's first `reach_m` with its verges, the open areas on it, and the `last` stretch to where it stops.

    A robot that may be `doubt_m` from where it thinks keeps that far from hazards, but for a lane along the route.
    """
    network = roadmap.network
    line = np.vstack((route[arc_lengths(route) < reach_m], points_along(route, np.array([reach_m]))))
    pieces = shapely.linestrings(np.stack((line[:-1], line[1:]), axis=1))
    half_widths_m, verges_m = np.full(len(pieces), OFF_PATH_M), np.full(len(pieces), VERGE_M)
    piece, link = network.index.query_nearest(shapely.centroid(pieces), 0.3, all_matches=False)
    half_widths_m[piece], verges_m[piece] = network.half_widths_m[link], network.verges_m[link]
    verges_m[0] = 0.0  # or the verge would follow a robot that is pushed further and further from the path
    whole = shapely.LineString(line)
    areas = polygons(shapely.clip_by_rect(list(roadmap.areas.values()), *whole.buffer(reach_m / 2, 1).bounds))
    areas = shapely.make_valid(areas[shapely.intersects(areas, whole)])
    rooms = shapely.buffer([shapely.Point(route[0]), shapely.LineString(last)], OFF_PATH_M, quad_segs=2)
    ground = shapely.union_all([network.ground(pieces, half_widths_m, verges_m), *areas])
    if doubt_m and (hazards := roadmap.level.hazards.within(ground.buffer(doubt_m, 1).bounds)):
        near = shapely.buffer([hazard.shape for hazard in hazards], HAZARD_MARGIN_M + doubt_m, quad_segs=2)
        ground -= shapely.union_all(near) - whole.buffer(OFF_PATH_M, 2)
    ground = shapely.union_all([ground, *rooms])
    # To make way for someone it may leave its side of a quiet road, but not for the middle, where vehicles pass.
    middles = roadmap.level.roads.middles
    roads = shapely.clip_by_rect(middles.geometries[middles.query(ground)], *ground.bounds)
    beside = roads[~shapely.dwithin(roads, shapely.multilinestrings([whole, shapely.LineString(last)]), 3 * MIDDLE_M)]
    return ground - shapely.union_all(shapely.buffer(beside, MIDDLE_M, quad_segs=1))
