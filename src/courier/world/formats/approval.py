"""Holding a site to the ways that its owner has approved."""

import re
from dataclasses import replace
from pathlib import Path

from courier.core.errors import InputError
from courier.world.features import PAVING, Feature, Way
from courier.world.model import Level

UNAPPROVED = "a way that is not approved"


def osm_id(typed: str) -> str:
    """As osm.org writes one in an address, or in a heading: way/123, Way 123. Empty if it is none."""
    match = re.fullmatch(r"(?:\S*/)?(node|way|relation)[/: ]+(-?\d+)", typed.strip().lower())
    return "/".join(match.groups()) if match else ""


def held_to(level: Level, approved: list[str], path: Path) -> Level:
    """The maps' level with every other way and area barred. Approval opens nothing that the map itself bars."""
    wanted, known = set(map(osm_id, approved)), {feature.osm for feature in level.features if _is_a_way(feature)}
    for typed in approved:
        if not osm_id(typed):
            raise InputError(f"{path} approves '{typed}', which is no OpenStreetMap id. Write it as way/123.")
        if osm_id(typed) not in known:
            raise InputError(f"{path} approves {osm_id(typed)}, which is no way or open area on its map.")

    def held(feature: Feature) -> Feature:
        if not _is_a_way(feature) or feature.osm in wanted:
            return feature
        way = feature.way or Way()
        return replace(feature, way=replace(way, barred=way.barred or UNAPPROVED))

    return replace(level, features=tuple(map(held, level.features)), paths_only=True)


def _is_a_way(feature: Feature) -> bool:
    return bool(feature.way) or feature.kind in PAVING
