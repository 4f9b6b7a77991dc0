"""Stacking floors into one world, and checking that they fit together."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from courier.core.errors import InputError
from courier.world.features import Role
from courier.world.model import World
from courier.world.passages import Passage

MAX_FLOORS = 50
SHAFT_M = 0.5  # the maps of two floors may disagree by this much on where a lift is


def stacked(ground: World, upper: Sequence[tuple[str, World]], path: Path) -> World:
    """`upper` has each floor's name and its one level, lowest first."""
    levels, places = list(ground.levels), list(ground.places)
    for number, (name, floor) in enumerate(upper, 1):
        levels.append(replace(floor.levels[0], name=name or f"Floor {number}"))
        places += (replace(place, level=number) for place in floor.places)
    world = replace(ground, levels=tuple(levels), places=tuple(places))
    _check_names(world, path)
    _check_lifts(world, path)
    return world


def _check_names(world: World, path: Path) -> None:
    """Robots lease places and passages by name, and a lift alone has one name on several floors."""
    passages = [(number, f) for number, level in enumerate(world.levels) for f in level.having(Role.PASSAGE)]
    lifts = Counter((number, f.name) for number, f in passages if f.kind == "lift")
    names = [place.name for place in world.places] + [f.name for _, f in passages if f.kind != "lift"]
    names += {name for _, name in lifts}
    names += [name for (_, name), count in lifts.items() if count > 1]
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{path} has two places or passages called '{name}'. Give each a name of its own.")
    for marker_id, count in Counter(marker.id for marker in world.markers).items():
        if count > 1:
            raise InputError(f"{path} has marker {marker_id} on two floors.")


def _check_lifts(world: World, path: Path) -> None:
    cars: dict[str, list[Passage]] = {}
    for level in world.levels:
        for lift in level.lifts:
            cars.setdefault(lift.name, []).append(lift)
    for name, (lowest, *others) in cars.items():
        if not others:
            raise InputError(f"{path} has the lift '{name}' on one floor only. Draw it, by that name, on each floor.")
        if (apart_m := max(car.middle.distance(lowest.middle) for car in others)) > SHAFT_M:
            raise InputError(f"{path}: the lift '{name}' is {apart_m:.1f} m out of line. All floors share one frame.")
