"""The body of a described robot: its wheels, its outline and its weight."""

import json
import math
import re
from typing import Any

import numpy as np
import shapely

from courier.core.errors import InputError
from courier.core.geometry import Array
from courier.description.notes import Notes
from courier.description.parameters import Given, Parameters, number
from courier.description.urdf import Link, Urdf

SAME_M = 0.01
SLACK_M = 0.01  # of an outline with fewer corners, which still covers the robot
MOST_CORNERS = 16


def drive_wheels(urdf: Urdf) -> list[Link]:
    """The largest of those that roll forward and cannot swivel. The poses must be in the base frame."""
    rolling = [
        link
        for link in urdf.links.values()
        if link.joint == "continuous"
        and abs((link.pose[:3, :3] @ link.axis)[1]) > 0.9 * np.linalg.norm(link.axis)
        and not any(above.joint == "continuous" or "caster" in above.name for above in urdf.ancestors(link.name))
        and "caster" not in link.name
    ]
    largest_m = max(map(_radius_m, rolling), default=0.0)
    wheels = [link for link in rolling if _radius_m(link) >= 0.9 * largest_m]
    if len(wheels) < 2 or np.ptp([link.pose[1, 3] for link in wheels]) < SAME_M:
        raise InputError(
            f"{urdf.source} has no pair of drive wheels: continuous joints about an axis across the robot. "
            "Only differential drives and skid steers are supported."
        )
    if any(
        above.joint == "revolute" and abs((above.pose[:3, :3] @ above.axis)[2]) > 0.9
        for link in wheels
        for above in urdf.ancestors(link.name)
    ):
        raise InputError(f"{urdf.source} has steered wheels. Only differential drives and skid steers are supported.")
    return wheels


def _radius_m(wheel: Link) -> float:
    return float(np.ptp(wheel.placed_points[:, 2])) / 2 if len(wheel.points) else 0.0


def wheel_radius_m(wheels: list[Link], parameters: Parameters, source: object) -> float:
    if not (radius_m := max(map(_radius_m, wheels)) or min(parameters.numbers("wheel_radius"), default=(0.0,))[0]):
        raise InputError(f"{source} does not show how large the wheels are. Add the drive controller's parameter file.")
    return radius_m


def body_of(
    urdf: Urdf, wheels: list[Link], radius_m: float, base: Array, parameters: Parameters, notes: Notes
) -> dict[str, Any]:
    """The poses must be about the ground under the middle of the wheels. `base` is where Nav2's frame is then."""
    wheelbase_m, track_m = np.ptp([link.pose[:2, 3] for link in wheels], axis=0).round(4).tolist()
    wheelbase_m *= wheelbase_m > SAME_M
    kind = f"a skid steer with {wheelbase_m:g} m between its axles" if wheelbase_m else "a differential drive"
    notes.took.append(f"{kind}, with wheels of radius {radius_m:.3f} m that are {track_m:g} m apart")

    points = np.concatenate([link.placed_points for link in urdf.links.values()])
    declared = [(given, corners + base) for given, corners in _footprints(parameters)]
    if unread := sorted({name.rpartition("/")[2] for link in urdf.links.values() for name in link.unread}):
        if not declared:
            raise InputError(
                f"The mesh {unread[0]} of {urdf.source} cannot be read, so the robot's size is not known. "
                "Add Nav2's parameter file for its footprint, or source the workspace that has the mesh."
            )
        notes.assumed.append(f"that Nav2's footprint covers the meshes that cannot be read: {', '.join(unread[:5])}")
    if not (declared or any(len(link.points) for link in urdf.links.values() if not any(link is w for w in wheels))):
        raise InputError(f"{urdf.source} gives the body no shape. Add Nav2's parameter file for its footprint.")
    footprint = _covering(np.concatenate((points[:, :2], *(corners for _, corners in declared))))
    sources = " and ".join(("the URDF's shapes", *(str(given) for given, _ in declared[:1])))
    length_m, width_m = np.ptp(footprint, axis=0)
    notes.took.append(f"a footprint of {length_m:.3f} × {width_m:.3f} m that covers {sources}")

    tops_m = [*points[:, 2], *(link.pose[2, 3] for link in urdf.links.values()), 2 * radius_m]
    if (mass_kg := round(sum(link.mass_kg for link in urdf.links.values()), 2)) > 0.1:
        notes.took.append(f"a height of {max(tops_m):.3f} m and a mass of {mass_kg:g} kg")
    else:
        notes.assumed.append(
            f"a mass of {(mass_kg := round(150 * length_m * width_m * max(tops_m), 1)):g} kg, from its size"
        )
    guessed = {
        "max_payload_kg": mass_kg / 4,
        "wheel_torque_nm": 5 * mass_kg * radius_m,
        "battery_wh": 20 + 12 * mass_kg,
    }
    guessed = {key: round(value, 2) for key, value in guessed.items()}
    notes.assumed.append(", ".join(f"body.{key} {value:g}" for key, value in guessed.items()) + ", from its mass")
    sizes = {"height_m": max(tops_m), "mass_kg": mass_kg, "wheel_radius_m": radius_m, "wheel_track_m": track_m}
    sizes |= {"wheelbase_m": wheelbase_m} if wheelbase_m else {}
    return {"footprint": footprint.tolist()} | {key: round(float(value), 4) for key, value in (sizes | guessed).items()}


def _footprints(parameters: Parameters) -> list[tuple[Given, Array]]:
    """Of each costmap. As in Nav2, a footprint outranks a radius."""
    found = {}
    for given in parameters.find("robot_radius", "costmap"):
        disc = shapely.Point(0, 0).buffer(
            number(given, given.value) / math.cos(math.pi / MOST_CORNERS), MOST_CORNERS // 4
        )
        found[given.node] = given, shapely.get_coordinates(disc)
    for given in parameters.find("footprint", "costmap"):
        try:
            text = re.sub(r"(?<!\d)\.(?=\d)", "0.", re.sub(r"(?<=\d)\.(?!\d)|\+", "", str(given.value or "[]")))
            corners = np.array(json.loads(text.replace("'", "")), float)
        except (ValueError, TypeError):
            corners = np.zeros(1)
        if corners.size and not (
            corners.ndim == 2 and corners.shape[1] == 2 and len(corners) > 2 and np.isfinite(corners).all()
        ):
            raise InputError(f"{given} must be three or more corners, as in [[0.3, 0.2], [-0.3, 0.2], [0, -0.2]].")
        if corners.size:
            found[given.node] = given, corners
    return list(found.values())


def _covering(points: Array) -> Array:
    """A polygon of few corners round the points. It begins as their box, and is cut where that gains most."""
    hull, cover = shapely.MultiPoint(points).convex_hull, shapely.MultiPoint(points).envelope
    rim, turns = shapely.get_coordinates(hull), np.exp(1j * np.radians(np.arange(0, 360, 1.5)))
    reaches = turns * ((rim @ (1, 1j))[:, None] / turns).real.max(axis=0)
    sides = reaches[:, None] + turns[:, None] * hull.length * np.array((1j, 1j - 2, -1j - 2, -1j))
    half_planes = shapely.polygons(np.stack((sides.real, sides.imag), axis=-1))
    while len(cover.exterior.coords) <= MOST_CORNERS and cover.hausdorff_distance(hull) > SLACK_M:
        cut = shapely.intersection(cover, half_planes)
        if (best := cut[shapely.area(cut).argmin()]).area > cover.area - SLACK_M**2:
            break
        cover = best.simplify(1e-6)
    corners = shapely.get_coordinates(shapely.orient_polygons(cover))[:-1]
    return np.sign(corners) * np.ceil(np.abs(corners) * 1000 - 1e-6) / 1000 + 0.0
