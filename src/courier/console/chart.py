"""What never changes during a run, as the page draws it: the map, its places, and the robot's size."""

from typing import Any

import shapely

from courier.robot import Profile
from courier.world.model import KINDS, Feature, World, polygons


def chart(world: World, profile: Profile) -> dict[str, Any]:
    level = world.levels[0]
    by_kind: dict[str, list[Feature]] = {name: [] for name in KINDS}
    for feature in level.features:
        by_kind[feature.kind].append(feature)
    return {
        "name": world.name,
        "credit": world.credit,
        "bounds": level.bounds,
        "places": [{"name": place.name, "x": place.x, "y": place.y} for place in world.places],
        "layers": [
            {"kind": name, "role": KINDS[name].role.name.lower(), "colour": KINDS[name].colour, "shapes": _rings(found)}
            for name, found in by_kind.items()
            if found
        ],
        "robot": {
            "name": profile.name,
            "length": profile.body.length_m,
            "width": profile.body.width_m,
            "margin": profile.envelope.margin_m,
            "speed": profile.limits.speed_mps,
            "turn_rate": profile.limits.turn_rate_rps,
            "camera": profile.camera is not None,
        },
    }


def _rings(features: list[Feature]) -> list[list[list[float]]]:
    """Each polygon as its outline and then its holes, which wind the other way, each as x, y, x, y, …"""
    shapes = shapely.orient_polygons(polygons(shapely.GeometryCollection([feature.shape for feature in features])))
    return [
        [shapely.get_coordinates(ring)[:-1].round(2).ravel().tolist() for ring in shapely.get_rings(shape)]
        for shape in shapes
    ]
