"""Quick frames of the ground round the robot, for videos and for Gymnasium's `render`."""

from collections.abc import Iterable

import cv2
import numpy as np
import shapely

from courier.core.geometry import Array
from courier.core.ground_truth import PERSON_RADIUS_M, Truth
from courier.core.profile import Profile
from courier.runs.beliefs import Moment
from courier.runs.reports.pages import COLOURS
from courier.world.features import KINDS, Role
from courier.world.model import World
from courier.world.shapes import polygons

WIDTH_PX, HEIGHT_PX, PX_PER_M = 640, 400, 36.0
FRACTION_BITS = 3  # OpenCV draws between pixels in fixed point
FORESEEN_S = 2.0


class Sketch:
    """Colours are names in `COLOURS`, or #rrggbb."""

    def __init__(self, centre: Array) -> None:
        self._centre, half_m = centre, np.array((WIDTH_PX, HEIGHT_PX)) / PX_PER_M / 2
        self.bounds = (*(centre - half_m), *(centre + half_m))
        self.pixels = np.full((HEIGHT_PX, WIDTH_PX, 3), _rgb("ground"), np.uint8)

    def _placed(self, points: Array) -> Array:
        pixels = (np.nan_to_num(points) - self._centre) * (PX_PER_M, -PX_PER_M) + (WIDTH_PX / 2, HEIGHT_PX / 2)
        return (pixels.clip(-1e5, 1e5) * 2**FRACTION_BITS).astype(np.int32)

    def fill(self, shapes: Iterable[shapely.Geometry], colour: str) -> None:
        for part in polygons(shapely.clip_by_rect(np.array(list(shapes), dtype=object), *self.bounds)):
            rings = [self._placed(shapely.get_coordinates(ring)) for ring in shapely.get_rings(part)]
            cv2.fillPoly(self.pixels, rings, _rgb(colour), cv2.LINE_AA, FRACTION_BITS)

    def line(self, points: Array, colour: str, width_px: int = 2) -> None:
        cv2.polylines(self.pixels, [self._placed(points)], False, _rgb(colour), width_px, cv2.LINE_AA, FRACTION_BITS)

    def discs(self, points: Array, radii_m: Array | float, colour: str, width_px: int = cv2.FILLED) -> None:
        radii = np.broadcast_to(np.multiply(radii_m, PX_PER_M * 2**FRACTION_BITS), len(points)).astype(int)
        for centre, radius in zip(self._placed(points).tolist(), radii.tolist(), strict=True):
            cv2.circle(self.pixels, centre, radius, _rgb(colour), width_px, cv2.LINE_AA, FRACTION_BITS)

    def caption(self, text: str, credit: str = "") -> None:
        """OpenCV's fonts have only ASCII."""
        self.pixels[:26] = 255
        for words, at, scale in ((text, (8, 18), 0.45), (credit.replace("©", "(c)"), (8, HEIGHT_PX - 6), 0.35)):
            cv2.putText(self.pixels, words, at, cv2.FONT_HERSHEY_SIMPLEX, scale, _rgb("ink"), 1, cv2.LINE_AA)


def _rgb(colour: str) -> tuple[int, ...]:
    return tuple(bytes.fromhex(COLOURS.get(colour, colour)[1:7]))


def frame_of(world: World, profile: Profile, truth: Truth, moment: Moment | None, route: Array | None = None) -> Array:
    """The map, and over it what the robot believed."""
    sketch, level = Sketch(truth.pose.xy), world.levels[truth.level]
    features = [f for layer in (level.surfaces, level.hazards, level.solids) for f in layer.within(sketch.bounds)]
    features += level.having(Role.PASSAGE)
    for name, kind in KINDS.items():
        sketch.fill((feature.shape for feature in features if feature.kind == name), kind.colour)
    if route is not None:
        sketch.line(route, "plan", 1)
    for x, y, yaw, length, width in truth.vehicles:
        box = shapely.box(x - length / 2, y - width / 2, x + length / 2, y + width / 2)
        sketch.fill([shapely.affinity.rotate(box, yaw, use_radians=True)], "traffic")
    sketch.discs(truth.people_positions, PERSON_RADIUS_M, "people")
    if moment:
        sketch.discs(moment.obstacles, 0.06, "unmapped")
        sketch.discs(moment.scan(profile), 0.025, "scan")
        sketch.discs(moment.people, 0.32, "people", 1)
        for course in np.stack((moment.people, moment.people_after(FORESEEN_S)), axis=1):
            sketch.line(course, "people", 1)
        sketch.line(moment.trajectory, "robot", 3)
        if goal := moment.goal:
            sketch.discs(np.array([(goal.x, goal.y)]), 0.2, "plan", 2)
    sketch.fill([shapely.Polygon(truth.pose.apply(profile.body.outline))], "robot")
    limit = f"  limit: {moment.speed_limited_by(profile)}" if moment else ""
    sketch.caption(f"{truth.stamp:5.1f} s  {truth.twist.v:4.1f} m/s{limit}", world.credit)
    return sketch.pixels
