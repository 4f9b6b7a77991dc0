"""OpenStreetMap XML and PBF exports."""

import logging
import re
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import osmium
import shapely

from courier.errors import InputError
from courier.files import validate
from courier.geometry import Array
from courier.world import crossings
from courier.world.datum import Datum
from courier.world.model import KINDS, Feature, Level, Role, World, polygons
from courier.world.places import building_places

CREDIT = "© OpenStreetMap contributors, ODbL 1.0"
MAX_BYTES = {"osm": 300_000_000, "pbf": 20_000_000}
PASSAGE_M = 2.5  # the opening that a path makes in a fence, or through a building
LANE_M, SERVICE_ROAD_M = 3.0, 4.6  # the width of a street that gives none

Tags = Mapping[str, str]

_FOOTPATHS = {"footway", "path", "pedestrian", "cycleway", "living_street", "track", "bridleway"}
_MINOR_ROADS = {"service", "residential", "unclassified", "road"}
_MAIN_ROADS = {"tertiary", "secondary", "primary", "busway"}
_LAWNS = {"grass", "meadow", "village_green", "flowerbed", "forest", "park", "garden", "pitch", "wood", "scrub"}
_WALLS = {"wall", "fence", "retaining_wall", "city_wall", "guard_rail", "handrail"}
_KEYS = ("building", "highway", "barrier", "natural", "landuse", "leisure", "amenity", "entrance")

log = logging.getLogger(__name__)


def read_osm(path: Path) -> World:
    """The ground level of an export, clipped to its bounds, with a place for each named building."""
    encoding = "pbf" if path.suffix.lower() == ".pbf" else "osm"
    if path.stat().st_size > MAX_BYTES[encoding]:
        raise InputError(f"{path} is over the limit of {MAX_BYTES[encoding] // 1_000_000} MB. Export a smaller area.")
    try:
        box = osmium.FileProcessor(osmium.io.File(str(path), encoding)).header.box()
        with tempfile.TemporaryDirectory() as folder:
            things = list(_things(_sorted_copy(path, encoding, Path(folder)), path))
    except (RuntimeError, ValueError, OSError, osmium.InvalidLocationError) as error:
        raise InputError(f"{path} is not a readable OpenStreetMap file: {error}.") from None
    if not things:
        raise InputError(f"{path} holds no buildings, paths or roads.")

    drawn = np.array([geometry for _, geometry in things], dtype=object)
    corners = (box.bottom_left, box.top_right)
    extent = np.array([(c.lon, c.lat) for c in corners]) if box.valid() else shapely.total_bounds(drawn).reshape(2, 2)
    longitude, latitude = extent.mean(axis=0).round(7)
    datum = validate(Datum, {"latitude": latitude, "longitude": longitude}, path)

    def to_map(degrees: Array) -> Array:
        return np.column_stack(datum.to_map(degrees[:, 1], degrees[:, 0])).clip(
            -1e8, 1e8
        )  # far round the Earth it is inf

    bounds = Level(tuple(to_map(extent).ravel().tolist())).bounds
    frame = shapely.box(*bounds)
    clipped = shapely.intersection(shapely.make_valid(shapely.transform(drawn, to_map)), frame)
    features, entrances, passages = [], [], []
    roads, marks, paths = list[crossings.Road](), [], list[crossings.Path]()
    for (tags, whole), geometry in zip(things, clipped, strict=True):
        if geometry.is_empty:
            continue
        if isinstance(whole, shapely.Point) and tags.get("highway") == "crossing" and tags.get("crossing") != "no":
            marks.append(crossings.Mark(geometry, int(tags["@id"])))
        if isinstance(whole, shapely.Point) and tags.get("entrance") not in (None, "no", "emergency", "exit"):
            entrances.append((geometry, tags["entrance"] == "main"))
        if kind := _kind(tags, whole):
            parts = polygons(geometry) if whole.area > 0 else shapely.get_parts(geometry)
            name = tags.get("name", "") if kind == "building" else ""
            pieces = [Feature(kind, part, _width(tags), name) for part in parts]
            features += pieces
            if kind != "building" and (tags.get("tunnel") == "building_passage" or tags.get("covered") == "yes"):
                passages += pieces
            lines = [part for part in parts if isinstance(part, shapely.LineString)]
            if kind == "road":
                roads += (crossings.Road(line, _street_width(tags), tags.get("name", "")) for line in lines)
            elif kind == "footpath" and tags.get("bridge", "no") == "no":
                is_crossing = "crossing" in (tags.get("footway"), tags.get("cycleway"), tags.get("path"))
                paths += (crossings.Path(line, int(tags["@id"]), is_crossing) for line in lines)
    level = Level(bounds, (*_opened(features, passages), *crossings.streets_and_crossings(roads, marks, paths)))
    return World(path.name.split(".")[0], (level,), building_places(level, entrances), datum, CREDIT)


def _sorted_copy(path: Path, encoding: str, folder: Path) -> osmium.FileProcessor:
    """The file with its nodes first and its ids in order. osmium needs that, and Overpass puts the ways first."""
    everything = osmium.MergeInputReader()
    everything.add_buffer(path.read_bytes(), encoding)
    with osmium.SimpleWriter(copy := folder / "sorted.osm.pbf") as writer:
        everything.apply(writer)
    return osmium.FileProcessor(copy)


def _things(reader: osmium.FileProcessor, path: Path) -> Iterator[tuple[Tags, shapely.Geometry]]:
    """Tags with their geometry in degrees. A closed way comes twice: as a line and as an area."""
    factory = osmium.geom.WKBFactory()
    unassembled: dict[int, str] = {}
    assembled = set()
    for thing in reader.with_areas().with_filter(osmium.filter.KeyFilter(*_KEYS)):
        tags = dict(thing.tags) | {"@id": str(thing.id)}
        if isinstance(thing, osmium.osm.Node) and thing.location.valid():
            yield tags, shapely.Point(thing.lon, thing.lat)
        elif isinstance(thing, osmium.osm.Way):
            if any(node.ref < 0 for node in thing.nodes):  # osmium would drop these nodes in silence
                raise ValueError(
                    f"way {thing.id} has an editor's negative ids. Run `osmium sort` and `osmium renumber`"
                )
            line = [(node.lon, node.lat) for node in thing.nodes if node.location.valid()]
            if len(set(line)) > 1:
                yield tags, shapely.LineString(line)
        elif isinstance(thing, osmium.osm.Area) and thing.num_rings()[0]:
            if not thing.from_way():
                assembled.add(thing.orig_id())
                tags["area"] = "yes"
            yield tags, shapely.from_wkb(factory.create_multipolygon(thing))
        elif isinstance(thing, osmium.osm.Relation) and "building" in tags and tags.get("type") == "multipolygon":
            unassembled[thing.id] = tags.get("name", f"relation {thing.id}")
    for relation in sorted(unassembled.keys() - assembled):
        log.warning("%s: left out the building '%s', whose outline is incomplete.", path.name, unassembled[relation])


def _kind(tags: Tags, geometry: shapely.Geometry) -> str | None:
    """What a tagged point, line or area is to a robot on the ground."""
    if isinstance(geometry, shapely.Point):
        if tags.get("natural") == "tree":
            return "tree"
        if tags.get("amenity") == "bench":
            return "bench"
        return "bollard" if tags.get("barrier") in ("bollard", "block") else None
    if tags.get("location") == "underground" or tags.get("tunnel") in ("yes", "culvert") or tags.get("indoor") == "yes":
        return None
    if (geometry.area > 0) == (tags.get("area") == "yes") and (highway := tags.get("highway")):
        if highway == "steps":
            return "steps"
        if highway in _FOOTPATHS:
            return "plaza" if geometry.area > 0 else "footpath"
        return "road" if highway.removesuffix("_link") in _MINOR_ROADS | _MAIN_ROADS else None
    if geometry.area == 0:
        return "hedge" if tags.get("barrier") == "hedge" else "wall" if tags.get("barrier") in _WALLS else None
    if tags.get("building", "no") not in ("no", "roof", "bridge", "carport"):
        return "building"
    if tags.get("natural") == "water" or tags.get("leisure") == "swimming_pool" or tags.get("amenity") == "fountain":
        return "water"
    if _LAWNS & {tags.get("landuse"), tags.get("leisure"), tags.get("natural")}:
        return "lawn"
    return "road" if tags.get("amenity") == "parking" else None


def _width(tags: Tags) -> float:
    """The `width` tag in metres, or 0 for the kind's usual width."""
    match = re.fullmatch(r"(\d+(?:[.,]\d+)?) ?(m|ft|')?", tags.get("width", ""))
    if not match or "highway" not in tags:
        return 0.0
    return min(30.0, float(match[1].replace(",", ".")) * (0.3048 if match[2] in ("ft", "'") else 1.0))


def _street_width(tags: Tags) -> float:
    lanes = tags.get("lanes", "")
    usual_m = SERVICE_ROAD_M if tags.get("highway") == "service" else KINDS["street"].size_m
    return _width(tags) or (LANE_M * int(lanes) if re.fullmatch("[1-9]", lanes) else usual_m)


def _opened(features: list[Feature], passages: list[Feature]) -> Iterator[Feature]:
    """The features, with a gap where a way crosses a fence or is tagged as passing through a building."""
    ways = [f for f in features if f.kind in ("footpath", "road") and f.drawn.area == 0]
    through_barriers = shapely.STRtree([way.drawn for way in ways])
    through_buildings = shapely.STRtree([way.drawn for way in passages if KINDS[way.kind].role is Role.SURFACE])
    cutters = {"wall": through_barriers, "hedge": through_barriers, "building": through_buildings}
    for feature in features:
        tree = cutters.get(feature.kind)
        crossing = tree.geometries[tree.query(feature.drawn, predicate="intersects")] if tree is not None else []
        if len(crossing) == 0:
            yield feature
            continue
        rest = feature.drawn.difference(shapely.union_all(shapely.buffer(crossing, PASSAGE_M / 2, quad_segs=2)))
        for part in shapely.get_parts(rest):
            if not part.is_empty:
                yield Feature(feature.kind, part, feature.width_m, feature.name)
