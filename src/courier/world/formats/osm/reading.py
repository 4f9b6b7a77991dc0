"""From an export to a world in which the robot keeps to the ways that the map vouches for."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
from shapely.ops import substring

from courier.core.errors import InputError
from courier.core.files import validate
from courier.core.geometry import Array
from courier.world.datum import Datum
from courier.world.doors import building_places
from courier.world.features import Feature
from courier.world.formats.osm import tags as t
from courier.world.formats.osm.barriers import restrict_at_nodes
from courier.world.formats.osm.crossings import crossings
from courier.world.formats.osm.drawing import Drawing
from courier.world.formats.osm.elements import Export, Tags, read_export
from courier.world.formats.osm.gaps import bridge_gaps, enter_plazas
from courier.world.formats.osm.graph import Graph
from courier.world.formats.osm.openings import Openings
from courier.world.formats.osm.roads import Roads, add_links, add_sides, join_sides
from courier.world.model import Level, World

CREDIT = "© OpenStreetMap contributors, ODbL 1.0"
LANDING_M = 0.6  # steps that are drawn to the middle of a passing path begin at least this far from it

log = logging.getLogger(__name__)


def read_osm(path: Path, overruled: Mapping[str, str] | None = None) -> World:
    """An export, clipped to its bounds, with a place for each named building.

    `overruled` says of ids such as way/123 that they are `open` or `closed`, whatever their tags.
    """
    export = read_export(path)
    _overrule(export, overruled or {}, path)
    nodes = [node for way in export.ways.values() if way.tags for node in way.members]
    if not (used := [export.positions[node] for node in nodes if node in export.positions]):
        raise InputError(f"{path} holds no buildings, paths or roads.")
    spread = np.array(export.corners or used)
    extent = np.array((spread.min(axis=0), spread.max(axis=0)))
    longitude, latitude = extent.mean(axis=0).round(7)
    datum = validate(Datum, {"latitude": latitude, "longitude": longitude}, path)

    def to_map(degrees: Array) -> Array:
        return np.column_stack(datum.to_map(degrees[:, 1], degrees[:, 0])).clip(-1e8, 1e8)  # far away it is inf

    margin_m = 0.0 if export.corners else 5.0
    bounds = Level(tuple((to_map(extent) + margin_m * np.array([[-1], [1]])).ravel().tolist())).bounds
    xy = map(tuple, to_map(np.array(list(export.positions.values()))).tolist())
    drawing = Drawing(export, Graph(dict(zip(export.positions, xy, strict=True))), bounds, path.name)
    level = Level(bounds, _features(drawing, export.nodes), paths_only=True)
    places = building_places(level, drawing.buildings, drawing.entrances())
    return World(path.name.split(".")[0], (level,), places, datum, CREDIT)


def _features(drawing: Drawing, nodes: Mapping[str, Tags]) -> tuple[Feature, ...]:
    """Complete the graph of ways, and open what stands across it."""
    graph, roads = drawing.graph, Roads(drawing.roads)
    things, traffic = [*drawing.things, *_steps(graph)], [road.feature for road in roads.all]
    plazas = [f for f, _ in things if f.kind == "plaza" and f.way and not f.way.barred]
    enter_plazas(graph, plazas)
    add_sides(graph, roads)
    add_links(graph, roads, nodes)
    join_sides(graph)
    bridge_gaps(graph, Level(drawing.bounds, (*(f for f, _ in things), *traffic)), plazas, drawing.kerbs, nodes)
    over = crossings(graph, roads, nodes)
    opened = [
        replace(f, way=None) if f.kind == "steps" else f for f in Openings(graph, roads, plazas, nodes).cut(things)
    ]
    restrict_at_nodes(graph, roads, nodes)
    # Steps are there twice: as a hazard, and as a barred way that says what cuts a place off.
    ways = (replace(f, kind="footpath") if f.kind == "steps" else f for f in graph.features())
    return *opened, *traffic, *ways, *over


def _steps(graph: Graph) -> Iterator[tuple[Feature, Tags]]:
    for steps in graph.features("steps"):
        assert steps.way
        landing_m = min(LANDING_M, steps.drawn.length / 4)
        first_m, last_m = (landing_m * (len(graph.edges[steps.way.nodes[end]]) > 2) for end in (0, -1))
        yield replace(steps, drawn=substring(steps.drawn, first_m, steps.drawn.length - last_m)), {}


def _overrule(export: Export, overruled: Mapping[str, str], path: Path) -> None:
    for name, verdict in overruled.items():
        kind, _, number = name.partition("/")
        elements = {"way": export.ways, "relation": export.relations}.get(kind, {})
        if number in elements:
            elements[number].tags[t.OVERRULED] = verdict
        elif kind == "node" and number in export.positions:
            export.nodes.setdefault(number, {})[t.OVERRULED] = verdict
        elif verdict == "closed":  # it may have been given another id, under which it would be open again
            raise InputError(f"The world closes {name}, which {path} does not have. Close what has replaced it.")
        else:
            log.warning("The world opens %s, which %s does not have.", name, path.name)
