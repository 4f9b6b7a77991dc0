"""Named places: making them where a map has none, and finding the one that a user means."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

import numpy as np
import shapely

from courier.core.errors import InputError, suggestion
from courier.core.geometry import Array, norms
from courier.core.profile import load_profile
from courier.world.freespace import Obstacles
from courier.world.model import Level, Place, World
from courier.world.roadmap import Roadmap, roadmap_of
from courier.world.shapes import polygons

STANDING_ROOM_M = 1.0  # round a place that we choose: enough to turn, even if the walls are a little off the map
SPOTS = 8
MESH_WEIGHT = 0.1  # a square has many nodes, and leads to few places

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


@lru_cache(maxsize=1)
def waiting_nodes(roadmap: Roadmap) -> tuple[Array, int]:
    """The nodes at which a robot can stand, off roads, ramps and bridges; and the largest component."""
    network, can_wait = roadmap.network, np.zeros(len(roadmap.nodes), bool)
    can_wait[roadmap.links] = True
    is_path = np.array([way.kind == "footpath" for way in network.ways], bool)[network.owners]
    can_wait[network.links[network.is_open & (~is_path | (network.verges_m == 0))]] = False
    nodes = np.flatnonzero(can_wait)
    if roadmap.level.roads.roadways.features:
        nodes = np.delete(
            nodes, roadmap.level.roads.roadways.index.query(shapely.points(roadmap.nodes[nodes]), "dwithin", 1.5)[0]
        )
    sizes = np.where(np.arange(len(can_wait)) < len(network.nodes), 1.0, MESH_WEIGHT)
    return nodes, int(np.bincount(roadmap.components, sizes, minlength=1).argmax())


def spread_places(level: Level) -> tuple[Place, ...]:
    """Well-separated spots on open ground, for a map that names none."""
    candidates = _on_paths(level) if level.paths_only else _on_open_ground(level)
    places: list[Place] = []
    gaps = np.full(len(candidates), np.inf)
    while len(places) < SPOTS and gaps.max(initial=0.0) > 2 * STANDING_ROOM_M:
        farthest = candidates[gaps.argmax()]
        places.append(Place(f"Spot {len(places) + 1}", *farthest.round(2).tolist()))
        gaps = np.minimum(gaps, norms(candidates - farthest))
    return tuple(places)


def _on_paths(level: Level) -> Array:
    nodes, main = waiting_nodes(roadmap := roadmap_of(level, load_profile()))
    points = roadmap.nodes[nodes[roadmap.components[nodes] == main]]
    inside = shapely.contains_xy(shapely.box(*level.bounds).buffer(-2 * STANDING_ROOM_M), *points.T)
    return points[inside & Obstacles(level, STANDING_ROOM_M).are_clear(shapely.points(points))]


def _on_open_ground(level: Level) -> Array:
    for room_m in (STANDING_ROOM_M, STANDING_ROOM_M / 2):
        if len(regions := polygons(Obstacles(level, room_m).free_space())):
            break
    else:
        return np.empty((0, 2))
    # The region with the most ground that is meant for driving on; failing that, the largest.
    region = regions[np.lexsort((shapely.area(regions), shapely.area(shapely.intersection(regions, level.paving))))[-1]]
    west, south, east, north = region.bounds
    lattice = np.mgrid[west:east:80j, south:north:80j].reshape(2, -1).T
    candidates = lattice[shapely.contains_xy(region, *lattice.T)]
    on_paving = shapely.contains_xy(level.paving, *candidates.T)
    return candidates[on_paving] if on_paving.any() else candidates
