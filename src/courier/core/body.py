"""A robot's body: its outline, its wheels and its weight."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
import shapely
from pydantic import Field, NonNegativeFloat, PositiveFloat, TypeAdapter, ValidationError, model_validator

from courier.core.files import Frozen
from courier.core.geometry import Array, norms

Corners = tuple[tuple[float, float], ...]
MAX_CORNERS = 64
INSIDE_M = 0.01  # the axle's middle is at least this far inside the outline


class Box(NamedTuple):
    """The rectangle round a body, with its middle in the base frame."""

    x: float
    y: float
    half_length: float
    half_width: float


class Shape(NamedTuple):
    """`hull` is for kernels. Its first row is the `Box`, and each other one a side that cuts into that box: its
    outward normal, and its distance from the origin. So a rectangle costs no more than a rectangle."""

    outline: Array  # the corners, anticlockwise
    hull: Array
    box: Box
    radius_m: float


@cache
def shape_of(corners: Corners) -> Shape:
    """Of the least convex polygon round these points."""
    ring = shapely.get_coordinates(shapely.orient_polygons(shapely.MultiPoint(corners).convex_hull))[:-1]
    outline = np.roll(ring, -int(ring.sum(axis=1).argmax()), axis=0)
    box = Box(*(outline.max(axis=0) + outline.min(axis=0)) / 2, *np.ptp(outline, axis=0) / 2)
    normals, offsets_m = _sides(outline)
    cuts = np.column_stack((normals, offsets_m, np.zeros(len(normals))))[np.abs(normals).min(axis=1) > 1e-9]
    return Shape(outline, np.vstack((box, cuts)), Box._make(map(float, box)), float(norms(outline).max()))


def rectangle(half_length: float, half_width: float) -> Corners:
    return tuple((front * half_length, left * half_width) for front, left in ((1, 1), (-1, 1), (-1, -1), (1, -1)))


def _sides(outline: Array) -> tuple[Array, Array]:
    normals = (np.roll(outline, -1, axis=0) - outline)[:, ::-1] * (1, -1)
    normals /= norms(normals)[:, None]
    return normals, (normals * outline).sum(axis=1)


class Body(Frozen):
    """The origin of `base_link` is the point about which it turns: the middle of the drive axle.

    It is a box centred there, unless it has a `footprint`. That then sets the length and the width.
    """

    length_m: float = Field(gt=0.05, le=2.5)
    width_m: float = Field(gt=0.05, le=1.5)
    footprint: Corners | None = Field(default=None, min_length=3, max_length=MAX_CORNERS)  # x ahead, y to the left
    height_m: PositiveFloat
    mass_kg: PositiveFloat
    max_payload_kg: NonNegativeFloat
    wheel_radius_m: float = Field(gt=0, le=0.5)  # bounds such as these catch millimetres and degrees
    wheel_track_m: float = Field(gt=0, le=2.5)
    wheelbase_m: float = Field(default=0.0, ge=0, le=2.5)  # between the axles of a skid steer
    wheel_torque_nm: PositiveFloat
    battery_wh: PositiveFloat

    @model_validator(mode="before")
    @classmethod
    def _measure_the_footprint(cls, given: Any) -> Any:
        try:
            corners = _CORNERS.validate_python(given["footprint"])
        except (ValidationError, KeyError, TypeError):  # the field's own check will name any fault
            return given
        if not (3 <= len(corners) <= MAX_CORNERS and np.isfinite(corners).all()):
            return given | {"length_m": 1, "width_m": 1}
        if not shapely.MultiPoint(corners).convex_hull.contains(shapely.Point(0, 0).buffer(INSIDE_M)):
            raise ValueError("the footprint must go round [0, 0], which is the middle of the drive axle")
        length_m, width_m = np.ptp(corners, axis=0).round(6).tolist()
        return given | {"length_m": length_m, "width_m": width_m}

    @property
    def shape(self) -> Shape:
        return shape_of(self.footprint) if self.footprint else _centred(self.length_m, self.width_m)

    @property
    def outline(self) -> Array:
        return self.shape.outline

    @property
    def hull(self) -> Array:
        return self.shape.hull

    @property
    def box(self) -> Box:
        return self.shape.box

    @property
    def front_m(self) -> float:
        return self.box.half_length + self.box.x

    @property
    def back_m(self) -> float:
        return self.box.half_length - self.box.x

    @property
    def side_m(self) -> float:
        """How far it reaches to the left or to the right, whichever is more."""
        return self.box.half_width + abs(self.box.y)

    @property
    def turning_radius_m(self) -> float:
        """The circle that the corners sweep when it turns on the spot."""
        return self.shape.radius_m

    @property
    def turning_track_m(self) -> float:
        """A skid steer drags its wheels sideways, and so turns as two wheels would that are this far apart."""
        return self.wheel_track_m + self.wheelbase_m**2 / self.wheel_track_m

    def inset_m(self, points: Array) -> Array:
        """How far inside the outline each point is. It is negative outside."""
        normals, offsets_m = _sides(self.outline)
        return (offsets_m - points @ normals.T).min(axis=-1)

    def edge_m(self, origin: Array, directions: Array) -> Array:
        """How far each ray goes before it leaves the outline."""
        normals, offsets_m = _sides(self.outline)
        closing = directions @ normals.T
        return np.where(closing > 1e-9, (offsets_m - normals @ origin) / closing.clip(1e-9), np.inf).min(axis=1)


_CORNERS = TypeAdapter(Corners)


@cache
def _centred(length_m: float, width_m: float) -> Shape:
    return shape_of(rectangle(length_m / 2, width_m / 2))
