"""Crossings from kerb to kerb. OpenStreetMap draws a road as a line, and a crossing as a point on it."""

import itertools
import math
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import shapely
from scipy.spatial import KDTree

from courier.core.geometry import Array, Pose, length, norms, points_along, wrap
from courier.world.features import Feature
from courier.world.formats.osm import tags as t
from courier.world.formats.osm.elements import Tags
from courier.world.formats.osm.graph import Graph
from courier.world.formats.osm.roads import BEYOND_KERB_M, Road, Roads

STRAIGHT_ON = math.cos(math.radians(50))
LEAST_SINE = math.sin(math.radians(25))  # of the angle between a crossing and its road
BAND_M = 0.8  # on each side of its line, the ends of a crossing are off the road
REFUGE_M = 2.0  # an island that is narrower is no place to wait
SHORT_OF_ROADSIDE_M = 0.9  # so that the robot waits on the road's edge, and not beyond it
ASKEW_RAD = math.radians(25)  # from a path that is more so, the robot crosses a quiet road square, edge to edge
SAME_M, LONGEST_M = 1.5, 40.0


class Meeting(NamedTuple):
    node: str
    road: Road


class Branch(NamedTuple):
    """A way from the middle of a road, for as long as it runs straight on. Points are from where it begins."""

    tip: Array
    aside_m: float  # of the tip, to the road's left
    kerb_m: float  # how far along it a kerb is mapped, or 0


def crossings(graph: Graph, roads: Roads, nodes: Mapping[str, Tags]) -> list[Feature]:
    """One wherever a way may go right over a road. Any other way that does so is blocked by the road."""
    meetings = [meeting for meeting in _meetings(graph, roads) if _may_cross(meeting, graph, roads, nodes)]
    points = graph.points(node for node, _ in meetings).reshape(-1, 2)
    tree, names, found = KDTree(points), Counter[str](), []
    served: set[int] = set()  # the meetings that lie on a crossing already
    for number, meeting in enumerate(meetings):
        if number in served or not (branches := _straightest(meeting, graph, nodes)):
            continue
        course, ends_m = _course(meeting, *branches, graph)
        around = np.array(tree.query_ball_point(points[number], LONGEST_M / 2))
        offsets = course.inverse().apply(points[around])
        for other, (ahead_m, aside_m) in sorted(zip(around, offsets.tolist(), strict=True), key=lambda o: abs(o[1][0])):
            road = meetings[other].road
            half_m = 0.0 if road.is_quiet else _half_m(meetings[other], course, graph)
            if road is meeting.road or road.is_quiet:
                if ends_m[0] < ahead_m < ends_m[1] and abs(aside_m) < SAME_M:
                    served.add(other)
            elif ends_m[0] - REFUGE_M - half_m < ahead_m < ends_m[1] + REFUGE_M + half_m and abs(aside_m) < SAME_M:
                served.add(other)  # the other half of a dual carriageway
                ends_m = min(ends_m[0], ahead_m - half_m), max(ends_m[1], ahead_m + half_m)
        road_name, osm = meeting.road.feature.name, _id(meeting, graph)
        names[title := f"{f'{road_name} crossing' if road_name else 'Crossing'} {osm.partition('/')[2]}"] += 1
        name = title + f" ({names[title]})" * (names[title] > 1)
        line = shapely.LineString(course.apply(np.outer(ends_m, (1, 0))))
        found.append(Feature("crossing", line, name=name, layer=meeting.road.feature.layer, osm=osm))
    return found


def _course(meeting: Meeting, right: Branch, left: Branch, graph: Graph) -> tuple[Pose, tuple[float, float]]:
    """From the meeting toward the road's left, with how far along that each end is."""
    road, here = meeting.road, np.array(graph.xy[meeting.node])
    course = Pose.at(here, math.atan2(*(left.tip - right.tip)[::-1]))
    square = Pose.at(here, math.atan2(*road.heading_at(graph.xy[meeting.node])[::-1]) + math.pi / 2)
    right_m, left_m = (max(_half_m(meeting, course, graph), branch.kerb_m) for branch in (right, left))
    if not road.is_quiet:
        return course, (-right_m, left_m)
    # Its threshold must lie along the middle of the road, or a robot that keeps to one edge would seem to cross.
    is_from_the_edge = min(abs(right.aside_m), abs(left.aside_m)) < road.side_m + 0.2
    if is_from_the_edge or abs(wrap(course.yaw - square.yaw)) > ASKEW_RAD:
        half_m = max(road.side_m - SHORT_OF_ROADSIDE_M, 0.3)
        return square, (-half_m, half_m)
    return course, (-max(right_m, left_m), max(right_m, left_m))


def _meetings(graph: Graph, roads: Roads) -> list[Meeting]:
    """Where a way and a road share a node, or cross on one layer. The widest road comes first, and the map's own."""
    ends, edges, lines, _ = graph.segments()
    met = []
    for number, road_number in roads.tree.query(lines, "dwithin", 0.01).T.tolist():
        road, edge = roads.all[road_number], edges[number]
        if shared := [node for node in ends[number] if any(other is road for other, _ in roads.arms.get(node, ()))]:
            met += [(graph.xy[node], ends[number], road) for node in shared]
        elif edge.feature.layer == road.feature.layer:
            touch = shapely.get_coordinates(shapely.shortest_line(lines[number], road.feature.drawn))[0]
            met.append((tuple(touch.tolist()), ends[number], road))
    cuts = [(pair, xy) for xy, pair, _ in met]
    unique = {(node, id(road)): Meeting(node, road) for node, (*_, road) in zip(graph.split(cuts), met, strict=True)}
    return sorted(unique.values(), key=lambda m: (-m.road.feature.half_width_m, m.node.startswith("+")))


def _may_cross(meeting: Meeting, graph: Graph, roads: Roads, nodes: Mapping[str, Tags]) -> bool:
    """A main road only where the map says so, unless the export lacks the node and so its tags."""
    (node, road), edges = meeting, graph.edges[meeting.node].values()
    tags, arms = nodes.get(node, {}), roads.arms.get(node, ())
    if t.forbids_crossing(tags) or any(t.forbids_crossing(edge.tags) for edge in edges if edge.is_drawn):
        return False
    if len(arms) == 1 and not all(edge.is_drawn for edge in edges):  # the road ends here, and its sides lead on
        return False
    is_tagged = t.is_crossing(tags) or any(t.is_crossing(edge.tags) for edge in edges if edge.is_drawn)
    return is_tagged or road.is_quiet or (bool(arms) and (t.is_minor_road(road.tags) or node not in nodes))


def _id(meeting: Meeting, graph: Graph) -> str:
    """That of its node or its way, so that a newer export gives it the same name."""
    if not meeting.node.startswith("+"):
        return f"node/{meeting.node}"
    return next(iter(graph.edges[meeting.node].values())).feature.osm


def _straightest(meeting: Meeting, graph: Graph, nodes: Mapping[str, Tags]) -> tuple[Branch, Branch] | None:
    """Of the pairs of one branch to the road's right and one to its left."""
    branches = [_branch(meeting, first, graph, nodes) for first in graph.edges[meeting.node]]
    right, left = ([b for b in branches if sign * b.aside_m > max(0.3, 0.2 * math.hypot(*b.tip))] for sign in (-1, 1))
    pairs = itertools.product(right, left)
    return min(pairs, key=lambda p: p[0].tip @ p[1].tip / norms(p[0].tip) / norms(p[1].tip), default=None)


def _branch(meeting: Meeting, first: str, graph: Graph, nodes: Mapping[str, Tags]) -> Branch:
    chain, half_m = [meeting.node, first], meeting.road.feature.half_width_m
    points = graph.points(chain) - graph.xy[meeting.node]
    kerb_m = 0.0
    while (so_far_m := length(points)) < half_m + BEYOND_KERB_M:
        if not kerb_m and {"kerb", "kerb:height"} & nodes.get(chain[-1], {}).keys():
            kerb_m = so_far_m
        steps = {n: np.subtract(graph.xy[n], graph.xy[chain[-1]]) for n in graph.edges[chain[-1]] if n not in chain}
        cosines = {n: step @ points[-1] / (norms(step) * norms(points[-1]) + 1e-9) for n, step in steps.items()}
        ahead = max(cosines, key=cosines.__getitem__, default=None)
        if ahead is None or cosines[ahead] < STRAIGHT_ON:
            break
        chain.append(ahead)
        points = np.vstack((points, points[-1] + steps[ahead]))
    tip = points_along(points, np.array([max(half_m + 0.5, kerb_m)]))[0]
    return Branch(tip, float(tip @ (meeting.road.heading_at(graph.xy[meeting.node])[::-1] * (-1, 1))), kerb_m)


def _half_m(meeting: Meeting, course: Pose, graph: Graph) -> float:
    """How far a line must run from the middle of a road for its band to be off it."""
    cosine, sine = np.abs(course.inverse().rotate(meeting.road.heading_at(graph.xy[meeting.node])))
    return float(meeting.road.feature.half_width_m + BAND_M * cosine) / max(float(sine), LEAST_SINE)
