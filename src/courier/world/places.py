"""Named places: making them where a map has none, and finding the one that a user means."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np
import shapely

from courier.errors import InputError, suggestion
from courier.geometry import norms
from courier.world.freespace import FreeSpace
from courier.world.model import Level, Place, World

STANDING_ROOM_M = 1.0  # round a place that we choose: enough to turn, even if the walls are a little off the map
PATH_SEARCH_M = 40.0
SPOTS = 8

_NUMBER = r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*"
_POSITION = re.compile(rf"\(?{_NUMBER},{_NUMBER}\)?", re.IGNORECASE)


def find_place(world: World, text: str) -> Place:
    """The place that `text` means: `x,y` on the ground floor, a whole name, or a part of just one name, in any case."""
    if coordinates := _POSITION.fullmatch(text.strip()):
        x, y = float(coordinates[1]), float(coordinates[2])
        return Place(f"{x:.10g},{y:.10g}", x, y)
    if exact := [place for place in world.places if place.name == text.strip()]:
        return exact[0]  # so that names which differ only in case or accents can be told apart
    wanted = _plain(text)
    names = {place: _plain(place.name) for place in world.places}
    for pattern in (r"^{}$", r"^{} \(", r"\b{}\b", "{}"):  # the closest kind of match wins
        matches = [place for place, name in names.items() if re.search(pattern.format(re.escape(wanted)), name)]
        if len(matches) == 1:
            return matches[0]
        if matches:
            listed = ", ".join(f"'{place.name}'" for place in matches[:8]) + (", …" if len(matches) > 8 else "")
            raise InputError(f"'{text}' fits {len(matches)} places in {world.name}: {listed}. Give more of the name.")
    hint = suggestion(text, [place.name for place in world.places]) or " Give a position as x,y."
    raise InputError(f"There is no place '{text}' in {world.name}.{hint}")


def check_new_name(typed: str, others: Iterable[Place]) -> str:
    """The name without stray spaces, if `find_place` could tell it from a position and from the other places."""
    name = " ".join(typed.split())
    if not _plain(name) or _POSITION.fullmatch(name):
        raise InputError("A place needs a name, and one that does not look like a position.")
    for other in others:
        if other.name.casefold() == name.casefold():
            raise InputError(f"There is already a place called '{other.name}'.")
    return name


def _plain(name: str) -> str:
    """A name without case, accents or stray spaces."""
    letters = unicodedata.normalize("NFKD", name.casefold().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'"))
    return " ".join("".join(c for c in letters if not unicodedata.combining(c)).split())


def building_places(level: Level, entrances: Sequence[tuple[shapely.Point, bool]]) -> tuple[Place, ...]:
    """A place for each named building: before a reachable entrance (main ones first), or else by the nearest path."""
    buildings: dict[str, list[shapely.Geometry]] = {}
    for feature in level.solids.features:
        if feature.kind == "building" and feature.name:
            buildings.setdefault(feature.name, []).append(feature.shape)
    open_ground = FreeSpace(level, STANDING_ROOM_M).main_region() if buildings else shapely.Polygon()
    places = []
    for name, parts in sorted(buildings.items()):
        building = max(parts, key=lambda part: part.area)
        doors = [door for door, _ in sorted(entrances, key=lambda e: not e[1]) if building.dwithin(door, 0.5)]
        spot = _spot_for(building, doors, level, open_ground)
        places.append(Place(name, round(spot.x, 2), round(spot.y, 2)))
    return tuple(places)


def _spot_for(
    building: shapely.Polygon, doors: list[shapely.Point], level: Level, open_ground: shapely.Polygon
) -> shapely.Point:
    around = building.buffer(PATH_SEARCH_M, quad_segs=1).bounds
    nearby = shapely.make_valid(shapely.clip_by_rect(open_ground, *around))
    if nearby.is_empty:
        return building.representative_point()  # walled in: still listed, and reported as unreachable
    for door in doors:
        if nearby.dwithin(door, 2 * STANDING_ROOM_M):
            return _nearest(nearby, door)
    surfaces = level.surfaces.within(around)
    for kinds in (("footpath", "plaza"), ("road",)):
        paths = shapely.union_all([f.drawn for f in surfaces if f.kind in kinds]).intersection(nearby)
        if not paths.is_empty:
            closest = paths.intersection(building.buffer(paths.distance(building) + 1.0))
            return _nearest(closest, building.centroid)
    return _nearest(nearby, building.centroid)


def _nearest(area: shapely.Geometry, target: shapely.Geometry) -> shapely.Point:
    return shapely.get_point(shapely.shortest_line(area, target), 0)


def spread_places(level: Level) -> tuple[Place, ...]:
    """Well-separated spots on open ground, for a map that names none."""
    for room_m in (STANDING_ROOM_M, STANDING_ROOM_M / 2):
        if not (region := FreeSpace(level, room_m).main_region()).is_empty:
            break
    else:
        return ()
    west, south, east, north = region.bounds
    lattice = np.mgrid[west:east:80j, south:north:80j].reshape(2, -1).T
    candidates = lattice[shapely.contains_xy(region, *lattice.T)]
    if (on_paving := shapely.contains_xy(level.paving, *candidates.T)).any():
        candidates = candidates[on_paving]
    places: list[Place] = []
    gaps = np.full(len(candidates), np.inf)
    while len(places) < SPOTS and gaps.max(initial=0.0) > 2 * STANDING_ROOM_M:
        farthest = candidates[gaps.argmax()]
        places.append(Place(f"Spot {len(places) + 1}", *farthest.round(2).tolist()))
        gaps = np.minimum(gaps, norms(candidates - farthest))
    return tuple(places)
