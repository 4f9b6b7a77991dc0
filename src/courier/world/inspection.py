"""What to look at before a robot drives in a world, each with the YAML that would change it."""

import json
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import shapely

from courier.core.geometry import Array, norms
from courier.world.blockers import Blocker, Blockers
from courier.world.features import Feature
from courier.world.model import Place
from courier.world.places import waiting_nodes
from courier.world.roadmap import Roadmap
from courier.world.routing import Ways
from courier.world.sight_distance import needs_assist
from courier.world.streets import streets_under

OFF_PATH_M = 2.0  # a shorter way from a path to a door is not worth a look


class Finding(NamedTuple):
    kind: str  # gap, shared_road, assist or last_metres
    title: str
    osm: str
    shape: shapely.Geometry
    yaml: str


class Service(NamedTuple):
    """Of one place. With no `cause` it can be served."""

    place: Place
    cause: str = ""
    osm: tuple[str, ...] = ()
    yaml: str = ""
    route_m: float = 0.0
    assists: int = 0


class Findings:
    """The exceptions that a level's routes may make to keeping to its paths, and to crossing alone."""

    def __init__(self, roadmap: Roadmap) -> None:
        self._roadmap, level, network = roadmap, roadmap.level, roadmap.network
        pieces: dict[tuple[str, str], list[int]] = {}
        is_exception = np.array([way.kind in ("gap", "roadside") for way in network.ways], bool)[network.owners]
        for link in np.flatnonzero(network.is_open & is_exception).tolist():
            way = network.ways[network.owners[link]]
            pieces.setdefault((way.kind, way.osm), []).append(link)
        self.all = [
            _exception(network.ways[network.owners[links[0]]], network.lines[links]) for links in pieces.values()
        ]
        self._nodes = [network.links[links].ravel() for links in pieces.values()]
        self._of_link = {
            frozenset(network.links[k].tolist()): n for n, links in enumerate(pieces.values()) for k in links
        }
        blind = [c for c, needs in zip(level.crossings, needs_assist(level, roadmap.profile), strict=True) if needs]
        self._assists = range(len(self.all), len(self.all) + len(blind))
        self._thresholds = shapely.STRtree([crossing.threshold for crossing in blind])
        over = roadmap.links_through([crossing.threshold for crossing in blind])
        for number, crossing in enumerate(blind):
            kmh = 3.6 * max(street.speed_mps for street in streets_under(level, crossing.line))
            title = f"{crossing.name}: {crossing.line.length:.0f} m over traffic at {kmh:.0f} km/h"
            self.all.append(
                Finding("assist", title, crossing.osm, crossing.line, _closing(crossing.osm, crossing.line))
            )
            self._nodes.append(roadmap.links[over[1, over[0] == number]].ravel())

    def within(self, component: int | None) -> list[Finding]:
        components = self._roadmap.components
        return [finding for finding, nodes in zip(self.all, self._nodes, strict=True) if component in components[nodes]]

    def along(self, route: Array, nodes: list[int]) -> list[Finding]:
        """Those on a route that `CostToGo.follow` has given."""
        numbers = [self._of_link.get(frozenset(pair)) for pair in pairwise(nodes)]
        numbers += [self._assists[n] for n in np.sort(self._thresholds.query(shapely.LineString(route), "intersects"))]
        return [self.all[number] for number in dict.fromkeys(numbers) if number is not None]


def last_metres(roadmap: Roadmap, place: Place) -> list[Finding]:
    """The way from the paths to a place that is off them."""
    foot = roadmap.gateways(place.xy).foot if place.level == 0 else np.empty((0, 2))
    if not len(foot) or (off_m := float(norms(foot[0] - place.xy))) < OFF_PATH_M:
        return []
    title = f"{off_m:.0f} m over unmapped ground to {place.name}"
    return [Finding("last_metres", title, "", shapely.LineString((foot[0], place.xy)), _moving(place, roadmap))]


class Inspection:
    """`uses` counts, for each finding, the places whose route from the depot has it."""

    def __init__(self, ways: Ways, depot: Place) -> None:
        self.depot, self._ways, self._roadmap = depot, ways, ways.roadmap(0)
        self._findings, self._cost_to_go = Findings(self._roadmap), self._roadmap.towards(depot.xy)
        self._component = self._roadmap.component_at(depot.xy)
        self._blockers = Blockers(self._roadmap, depot.xy)
        self.uses = Counter[Finding](dict.fromkeys(self._findings.within(self._component), 0))
        self.services = [self._service(place) for place in ways.world.places]

    def _service(self, place: Place) -> Service:
        roadmap = self._roadmap
        problem = self._ways.roadmap(place.level).problem_at(place.xy)
        if place.level or self.depot.level:
            legs = None if problem else self._ways.legs(self.depot, place)
            route, nodes = np.vstack([leg.points for leg in legs]) if legs else None, list[int]()
        else:
            route, nodes = (None, []) if problem else self._cost_to_go.follow(place.xy)
        if route is not None:
            found = self._findings.along(route, nodes)
            self.uses.update(found + last_metres(roadmap, place))
            return Service(
                place, route_m=shapely.LineString(route).length, assists=sum(f.kind == "assist" for f in found)
            )
        causes = self._blockers.to(place.xy) if roadmap.level.paths_only and not place.level else []
        if problem or not causes or any(cause.is_solid for cause in causes):
            yaml = _moving(place, roadmap, self._component) if not place.level else ""
        else:
            yaml = _opening(causes)
        cause = problem or f"cut off{' by ' * bool(causes)}{' and '.join(cause.title for cause in causes)}"
        return Service(place, cause, tuple(filter(None, (cause.osm or cause.over for cause in causes))), yaml)


def _exception(way: Feature, lines: Array) -> Finding:
    shape = shapely.multilinestrings(lines)
    if way.kind == "gap":
        return Finding("gap", f"a gap of {shape.length:.1f} m between two paths", way.osm, shape, _closing("", shape))
    return Finding(
        "shared_road", f"the edge of {way.name or 'a service road'}", way.osm, shape, _closing(way.osm, shape)
    )


def _closing(osm: str, shape: shapely.Geometry) -> str:
    if osm:
        return f"overrule:\n  {osm}: closed"
    return f"features:\n  - {{kind: keep_out, at: {_listed(shape.centroid.coords[0])}, width: 3}}"


def _opening(blockers: list[Blocker]) -> str:
    sections = {"overrule": [f"{blocker.osm}: open" for blocker in blockers if blocker.osm], "features": []}
    for blocker in (blocker for blocker in blockers if not blocker.osm):
        sections["features"].append(f"- {{kind: footpath, line: {_listed(blocker.line)}}}")
        for kerbs in blocker.crossings:
            name = f"Crossing at {kerbs[0, 0]:.0f} {kerbs[0, 1]:.0f}"
            sections["features"].append(f"- {{kind: crossing, name: {name}, line: {_listed(kerbs)}}}")
    return "\n".join("\n  ".join((f"{key}:", *lines)) for key, lines in sections.items() if lines)


def _moving(place: Place, roadmap: Roadmap, component: int | None = None) -> str:
    """To the nearest path that is served."""
    nodes, main = waiting_nodes(roadmap)
    spots = roadmap.nodes[nodes[roadmap.components[nodes] == (main if component is None else component)]]
    usable = (xy for xy in spots[norms(spots - place.xy).argsort()[:50]].round(1) if not roadmap.problem_at(xy))
    return f"places:\n  {json.dumps(place.name, ensure_ascii=False)}: {_listed(next(usable, place.xy))}"


def _listed(values: Iterable[float] | Array) -> list[float]:
    return np.round(np.array(values, float), 1).tolist()
