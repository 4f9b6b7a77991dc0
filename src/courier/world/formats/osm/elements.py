"""The nodes, ways and relations of an export, as its editor meant them."""

import bz2
import gzip
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple
from xml.parsers import expat

import osmium

from courier.core.errors import InputError
from courier.core.geometry import Point

SUFFIXES = (".osm", ".xml", ".pbf", ".gz", ".bz2")
MAX_XML_BYTES, MAX_PBF_BYTES = 300_000_000, 20_000_000
_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open}

Tags = dict[str, str]


class Element(NamedTuple):
    """The members of a way are its nodes, and those of a relation its ways."""

    members: list[str]
    tags: Tags


@dataclass
class Export:
    """Ids are text. Positions are longitude and latitude."""

    corners: list[Point] = field(default_factory=list)  # of all its bounds: an editor saves one for each download
    positions: dict[str, Point] = field(default_factory=dict)
    nodes: dict[str, Tags] = field(default_factory=dict)  # Overpass may give a node's position without the node
    ways: dict[str, Element] = field(default_factory=dict)
    relations: dict[str, Element] = field(default_factory=dict)


def read_export(path: Path) -> Export:
    is_pbf = path.suffix.lower() == ".pbf"
    _check_size(path, path.stat().st_size, MAX_PBF_BYTES if is_pbf else MAX_XML_BYTES)
    try:
        return _read_pbf(path) if is_pbf else _read_xml(path)
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"{path} is not a readable OpenStreetMap file: an element has no {error}.") from None
    except (expat.ExpatError, RuntimeError, ValueError, LookupError, OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path} is not a readable OpenStreetMap file: {error}.") from None


def _check_size(path: Path, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(f"{path} is over the limit of {limit // 1_000_000} MB. Export a smaller area.")


def _read_pbf(path: Path) -> Export:
    export, reader = Export(), osmium.FileProcessor(osmium.io.File(str(path), "pbf"))
    if (box := reader.header.box()).valid():
        export.corners = [(corner.lon, corner.lat) for corner in (box.bottom_left, box.top_right)]
    for thing in reader:
        key, tags = str(thing.id), dict(thing.tags)
        if isinstance(thing, osmium.osm.Node) and thing.location.valid():
            export.positions[key], export.nodes[key] = (thing.lon, thing.lat), tags
        elif isinstance(thing, osmium.osm.Way):
            export.ways[key] = Element([str(node.ref) for node in thing.nodes], tags)
        elif isinstance(thing, osmium.osm.Relation):
            export.relations[key] = Element([str(member.ref) for member in thing.members if member.type == "w"], tags)
    return export


def _read_xml(path: Path) -> Export:
    """osmium cannot read this: it keeps what an editor has deleted, and only the last of several bounds."""
    reader, parser = _XmlReader(), expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = reader.start, reader.end
    with _OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
        while chunk := file.read(1 << 20):
            _check_size(path, file.tell(), MAX_XML_BYTES)
            parser.Parse(chunk)
    parser.Parse(b"", True)
    return reader.export


class _XmlReader:
    def __init__(self) -> None:
        self.export, self._depth = Export(), 0
        self._element = Element([], {})
        self._outline: list[str] = []  # where the next `nd` goes

    def start(self, name: str, attributes: dict[str, str]) -> None:
        self._depth += 1
        if self._depth == 1 and name != "osm":
            raise ValueError(f"it begins with <{name}>, and not <osm>")
        if self._depth == 2:
            self._begin(name, attributes)
        elif name == "tag":
            self._element.tags[attributes["k"]] = attributes["v"]
        elif name == "nd" and attributes:
            key = attributes.get("ref") or f"{attributes['lon']},{attributes['lat']}"
            self._outline.append(key)
            if "lat" in attributes:
                self.export.positions[key] = _position(attributes["lon"], attributes["lat"])
        elif name == "member" and attributes["type"] == "way":
            self._element.members.append(attributes["ref"])
            self._outline = []
            self.export.ways.setdefault(attributes["ref"], Element(self._outline, {}))

    def end(self, _: str) -> None:
        self._depth -= 1

    def _begin(self, name: str, attributes: dict[str, str]) -> None:
        """Overpass repeats elements without their tags, so a repeat keeps those of the first."""
        export, self._element = self.export, Element([], {})
        if name == "bounds":
            export.corners += [_position(attributes[f"{end}lon"], attributes[f"{end}lat"]) for end in ("min", "max")]
        elif attributes.get("action") == "delete" or attributes.get("visible") == "false":
            pass
        elif name == "node":
            self._element = Element([], export.nodes.setdefault(attributes["id"], {}))
            if "lat" in attributes:
                export.positions[attributes["id"]] = _position(attributes["lon"], attributes["lat"])
        elif name in ("way", "relation"):
            known = export.ways if name == "way" else export.relations
            self._element = known[attributes["id"]] = Element([], known.get(attributes["id"], self._element).tags)
        self._outline = self._element.members


def _position(longitude: str, latitude: str) -> Point:
    position = float(longitude), float(latitude)
    if not (abs(position[0]) <= 180 and abs(position[1]) <= 90):
        raise ValueError(f"latitude {latitude} and longitude {longitude} are not on Earth")
    return position
