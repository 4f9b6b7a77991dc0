"""The world as the page draws it: the map and the robot's size, the places and zones, and a map in the making."""

import io
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
import PIL.Image
import shapely

from courier.core.messages import MapGrid
from courier.core.profile import Profile
from courier.world.features import KINDS, ZONES, Feature
from courier.world.formats.rosmap import FREE, OCCUPIED
from courier.world.model import Level, Place, World
from courier.world.shapes import polygons

MAX_PICTURE_PX = 2048  # on a side
PALETTE = bytes.fromhex("000000 ffffff 3b3f47")  # unknown, free and occupied


class Picture(NamedTuple):
    """`placement` is the pose of the PNG's first pixel's corner, and then its width and height in metres."""

    png: bytes
    placement: tuple[float, ...]


def chart(world: World, profile: Profile) -> dict[str, Any]:
    """What never changes during a run."""
    return {
        "name": world.name,
        "credit": world.credit,
        **_floor(world.levels[0]),
        "upstairs": [{"name": level.name, **_floor(level)} for level in world.levels[1:]],
        "robot": {
            "name": profile.name,
            "length": profile.body.length_m,
            "width": profile.body.width_m,
            "outline": profile.body.outline.round(3).tolist(),
            "front": profile.body.front_m,
            "margin": profile.envelope.margin_m,
            "speed": profile.limits.speed_mps,
            "turn_rate": profile.limits.turn_rate_rps,
            "camera": profile.camera is not None,
        },
    }


def _floor(level: Level) -> dict[str, Any]:
    by_kind: dict[str, list[Feature]] = {name: [] for name in KINDS}
    for feature in level.features:
        by_kind[feature.kind].append(feature)
    for name in ("street", "cliff"):  # less any bridges, and with the edges of terraces
        by_kind[name] = [hazard for hazard in level.hazards.features if hazard.kind == name]
    return {
        "bounds": level.bounds,
        "layers": [
            {"kind": name, "role": KINDS[name].role.name.lower(), "colour": KINDS[name].colour, "shapes": _rings(found)}
            for name, found in by_kind.items()
            if found and name not in (*ZONES, "hill")
        ],
    }


def site_chart(places: Iterable[Place], zones: Mapping[int, Feature], upstairs: Sequence[Level] = ()) -> dict[str, Any]:
    """`zones` are the ground floor's, by the key that removes each."""
    return {
        "places": [
            {"name": p.name, "x": p.x, "y": p.y, "level": p.level, "marker": p.marker and p.marker.pose} for p in places
        ],
        "zones": [
            *(_zone(zone, 0, key) for key, zone in zones.items()),
            *(_zone(zone, number, None) for number, level in enumerate(upstairs, 1) for zone in level.zones),
        ],
    }


def _zone(zone: Feature, level: int, key: int | None) -> dict[str, Any]:
    drawn = {"shapes": _rings([zone]), "at": zone.shape.point_on_surface().coords[0]}
    return {"key": key, "name": zone.name, "kind": zone.kind, "speed": zone.speed_mps, "level": level, **drawn}


def grid_picture(grid: MapGrid) -> Picture:
    """Unknown cells are clear. A large map is coarsened so that no wall is lost."""
    step = math.ceil(max(grid.cells.shape) / MAX_PICTURE_PX)
    cells = np.pad(grid.cells, [(0, -side % step) for side in grid.cells.shape], constant_values=-1)
    cells = np.maximum.reduce([cells[row::step, column::step] for row in range(step) for column in range(step)])
    walls = cv2.dilate((cells == OCCUPIED).astype(np.uint8), np.ones((3, 3), np.uint8))  # to show from far out
    image = PIL.Image.fromarray(np.maximum(cells >= FREE, 2 * walls))
    image.putpalette(PALETTE)
    image.save(png := io.BytesIO(), "PNG", transparency=0, compress_level=2)
    return Picture(png.getvalue(), (*grid.origin, *(side * step * grid.cell_m for side in image.size)))


def _rings(features: list[Feature]) -> list[list[list[float]]]:
    """Each polygon as its outline and then its holes, which wind the other way, each as x, y, x, y, …"""
    shapes = shapely.orient_polygons(polygons(shapely.GeometryCollection([feature.shape for feature in features])))
    return [
        [shapely.get_coordinates(ring)[:-1].round(2).ravel().tolist() for ring in shapely.get_rings(shape)]
        for shape in shapes
    ]
