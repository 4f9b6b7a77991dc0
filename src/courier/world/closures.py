"""What an operator means by "this path": the stretch between the two nearest junctions, or a whole passage."""

from collections.abc import Iterable

import shapely

from courier.core.errors import InputError
from courier.core.geometry import Array
from courier.core.messages import Site, Spot, Zone
from courier.world.features import Feature
from courier.world.model import Level, Place
from courier.world.shapes import polygons

WAYS = ("footpath", "road", "plaza")


def closure_at(level: Level, xy: Array) -> Feature:
    if passages := level.passages_near(xy, 0.0):
        return Feature("closed", passages[0].area, name=passages[0].name)
    point, path = shapely.Point(xy), level.surfaces.covering(xy)
    if path and path.kind == "closed":
        raise InputError("That path is closed already.")
    if not (path and path.kind in WAYS and isinstance(path.drawn, shapely.LineString)):
        raise InputError("There is no path there. To close an open area, draw a zone round it.")
    others = [way.shape for way in level.surfaces.within(path.shape.bounds) if way.kind in WAYS and way is not path]
    stretches = shapely.get_parts(shapely.line_merge(path.drawn - shapely.union_all(others)))
    half_width_m = path.half_width_m
    if shapely.distance(stretches, point).min(initial=2 * half_width_m) > half_width_m:
        raise InputError("That is a junction. Pick a spot along the path to close.")
    return Feature("closed", min(stretches, key=point.distance).buffer(half_width_m, 2, cap_style="flat"))


def site_message(places: Iterable[Place], floors: Iterable[Iterable[Feature]]) -> Site:
    """What tells a robot of a change. `floors` holds all the zones of each level."""
    zones = [
        Zone(zone.name, outline, number, zone.kind, zone.speed_mps)
        for number, floor in enumerate(floors)
        for zone in floor
        for outline in _outlines(zone.shape)
    ]
    return Site(0.0, tuple(Spot(p.name, p.x, p.y, p.level) for p in places), tuple(zones))


def _outlines(shape: shapely.Geometry) -> list[Array]:
    """A zone in the message has no holes, so one that has any goes as triangles."""
    has_holes = shapely.get_num_interior_rings(polygons(shape)).any()
    parts = polygons(shapely.constrained_delaunay_triangles(shape) if has_holes else shape)
    return [shapely.get_coordinates(part)[:-1] for part in parts]
