"""The file format of `--scenario`: what is in the true world, and not on the robot's map."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from courier.core.errors import InputError
from courier.core.files import Frozen, Stored, is_file, read_yaml, validate
from courier.world.features import KINDS, ZONES, Role
from courier.world.formats.feature_entry import FeatureEntry, Point

MAX_PEOPLE, MAX_CORNERS, MAX_FEATURES = 500, 10_000, 10_000


class Walker(Frozen):
    """They stand at the first point until `start`, or until a robot is `when_within`, and at the last for good."""

    path: Annotated[list[Point], Field(min_length=1, max_length=MAX_CORNERS)]
    speed: float = Field(1.3, gt=0, le=10)
    start: float | None = Field(None, ge=0)
    when_within: float | None = Field(None, gt=0)
    times: list[float] | None = None  # in place of those three: when they are at each point

    @model_validator(mode="after")
    def _one_cue(self) -> Self:
        if self.times is not None and (self.start is not None or self.when_within is not None):
            raise ValueError("give times, or else start or when_within")
        if self.times is not None and (len(self.times) != len(self.path) or self.times != sorted(self.times)):
            raise ValueError("times needs one for each point of the path, in order")
        if self.start is not None and self.when_within is not None:
            raise ValueError("give start or when_within, not both")
        return self


class ScenarioFile(Stored):
    people: list[Walker] = Field(default_factory=list, max_length=MAX_PEOPLE)
    features: list[FeatureEntry] = Field(default_factory=list, max_length=MAX_FEATURES)

    @field_validator("people", "features", mode="before")
    @classmethod
    def _may_be_empty(cls, entries: Any) -> Any:
        return [] if entries is None else entries

    @field_validator("features")
    @classmethod
    def _things(cls, entries: list[FeatureEntry]) -> list[FeatureEntry]:
        for kind in (entry.kind for entry in entries):
            if KINDS[kind].role is Role.PASSAGE or kind in ZONES:
                raise ValueError(f"a {kind} means nothing to a robot that is not told of it: put it in the world")
        return entries


def load_scenario(path: Path) -> ScenarioFile:
    if not is_file(path):
        raise InputError(f"There is no scenario file '{path}'.")
    return validate(ScenarioFile, read_yaml(path), path)
