"""A feature as it is written in a world or a scenario."""

from typing import Annotated, Any, Self

import shapely
from pydantic import Field, field_validator, model_validator

from courier.core.errors import suggestion
from courier.core.files import Frozen
from courier.core.profile import Smoothness
from courier.world.features import KINDS, Feature, Role, Way
from courier.world.model import MAX_SIDE_M, Coordinate

MAX_SLOW_MPS = 3.0
MAX_NAME = 1000  # OpenStreetMap allows 255 characters

Name = Annotated[str, Field(max_length=MAX_NAME)]
Point = tuple[Coordinate, Coordinate]
Box = tuple[Coordinate, Coordinate, Coordinate, Coordinate]
_Height = Annotated[float, Field(ge=-100, le=100)]
_Ring = Annotated[list[Point], Field(min_length=3)]


class _WayEntry(Frozen):
    nodes: tuple[str, ...] = ()
    barred: str = ""
    step_m: float = Field(0.0, ge=0)
    incline_deg: float = Field(0.0, ge=0)
    smoothness: Smoothness = "excellent"
    verge: bool = True


class FeatureEntry(Frozen):
    kind: str
    name: Name = ""
    box: Box | None = None
    outline: _Ring | None = None
    holes: list[_Ring] = Field(default_factory=list)
    line: Annotated[list[Point], Field(min_length=2)] | None = None
    at: list[Point] | None = None
    width: float | None = Field(None, ge=0.001, le=MAX_SIDE_M)
    speed: float | None = Field(None, gt=0, le=45)
    percent: float | None = Field(None, gt=0, le=100)  # of the robot's top speed, in a speed_mask
    limit: float | None = Field(None, gt=0, le=45)
    layer: int = Field(0, ge=-9, le=9)
    osm: str = ""
    way: _WayEntry | None = None
    height: _Height | tuple[_Height, _Height] | None = None
    above: float = Field(0.0, ge=0, le=100)
    depth: float | None = Field(None, gt=0, le=100)

    @field_validator("kind")
    @classmethod
    def _known_kind(cls, typed: str) -> str:
        kind = typed.strip().casefold().replace("-", "_").replace(" ", "_")
        if kind not in KINDS:
            raise ValueError(f"unknown kind.{suggestion(kind, KINDS)}")
        return kind

    @field_validator("at", mode="before")
    @classmethod
    def _one_or_many(cls, at: Any) -> Any:
        return [at] if isinstance(at, list) and at and not isinstance(at[0], list) else at

    @model_validator(mode="after")
    def _one_shape(self) -> Self:
        if sum(shape is not None for shape in (self.box, self.outline, self.line, self.at)) != 1:
            raise ValueError("give exactly one of box, outline, line and at")
        if KINDS[self.kind].role is Role.PASSAGE and not (self.line and self.name.strip()):
            raise ValueError(f"a {self.kind} needs a name, and a line along the way through it")
        if self.kind == "speed_mask" or self.percent:
            if self.kind != "speed_mask" or bool(self.speed) == bool(self.percent):
                raise ValueError("a speed_mask takes either a speed or a percent, and nothing else takes a percent")
        elif (self.kind == "slow") != (self.speed is not None) and self.kind != "street":
            raise ValueError("a slow zone needs a speed in m/s, and nothing else but a street takes one")
        if self.kind == "slow" and self.speed and self.speed > MAX_SLOW_MPS:
            raise ValueError(f"the speed of a slow zone is in m/s, and at most {MAX_SLOW_MPS:g}")
        if self.limit and (self.speed or self.kind not in ("street", "road")):
            raise ValueError("only a street or a road takes a limit, in m/s, and then no speed")
        if self.way and len(self.way.nodes) != len(self.line or ()):
            raise ValueError("a way names one node for each point of its line")
        if self.holes and not self.outline:
            raise ValueError("holes need an outline")
        for drawn in self.geometries():
            if not (drawn.is_valid or (self.way and self.line)):
                raise ValueError(f"the {self.kind} is not a proper shape: {shapely.is_valid_reason(drawn)}")
        return self

    @model_validator(mode="after")
    def _heights_fit(self) -> Self:
        role, has_two = KINDS[self.kind].role, isinstance(self.height, tuple)
        if self.depth and self.kind not in ("pit", "water", "cliff"):
            raise ValueError("only a pit, water or a cliff takes a depth, in m")
        if self.above and role is not Role.SOLID:
            raise ValueError("only something solid can be above the ground")
        if not self.height:
            if self.kind == "hill":
                raise ValueError("a hill needs a height in m")
        elif has_two or self.kind == "steps":
            if not (has_two and self.line and (role is Role.SURFACE or self.kind == "steps")):
                raise ValueError("a ramp or steps take a height for each end of a line, as in height: [0, 0.5]")
        elif role not in (Role.SURFACE, Role.SOLID, Role.LAND):
            raise ValueError(f"a {self.kind} takes no height" + ": give its depth" * (self.kind == "pit"))
        elif role is Role.SOLID and self.height < 0:  # type: ignore[operator]
            raise ValueError("the height of something solid is more than zero, in m")
        return self

    def features(self) -> list[Feature]:
        way, speeds = Way(**dict(self.way)) if self.way else None, (self.speed or 0.0, self.limit or 0.0)
        about = self.width or 0.0, self.name.strip(), *speeds, self.layer, self.osm
        height = -self.depth if self.depth else self.height
        heights_m = () if not height else height if isinstance(height, tuple) else (height,)
        return [
            Feature(self.kind, drawn, *about, way, heights_m, self.above, (self.percent or 0) / 100)
            for drawn in self.geometries()
        ]

    def geometries(self) -> list[shapely.Geometry]:
        if self.box:
            return [shapely.box(*self.box)]
        if self.outline:
            return [shapely.Polygon(self.outline, self.holes)]
        return [shapely.LineString(self.line)] if self.line else [shapely.Point(xy) for xy in self.at or ()]
