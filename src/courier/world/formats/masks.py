"""Nav2's costmap filter masks: ROS maps whose cells say where to keep out, or how fast to go."""

import logging
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, model_validator

from courier.core.files import Frozen, named_file
from courier.world.features import Feature
from courier.world.formats.rosmap import OCCUPIED, read_mask, traced

PERCENT, MPS = 1, 2  # the types of Nav2's CostmapFilterInfo
_TYPES = {"1": PERCENT, "percent": PERCENT, "%": PERCENT, "2": MPS, "m/s": MPS}

log = logging.getLogger(__name__)


class SpeedMask(Frozen):
    """As Nav2's `costmap_filter_info_server` takes them: the limit is `base` plus `multiplier` times the cell."""

    map: str
    type: Annotated[Literal[1, 2], BeforeValidator(lambda typed: _TYPES.get(str(typed).strip().lower(), typed))]
    base: float = 0.0
    multiplier: float = 1.0

    @model_validator(mode="before")
    @classmethod
    def _more_than_a_name(cls, given: Any) -> Any:
        if isinstance(given, str):
            raise ValueError("say what its cells mean too, as in {map: FILE, type: percent, base: 100, multiplier: -1}")
        return given


def keep_out_areas(world: Path, name: str) -> list[Feature]:
    file, cells = read_mask(path := named_file(world, "keep_out_mask", name))
    if ((cells > 0) & (cells < OCCUPIED)).any():
        log.warning("%s has grey cells, which Nav2 takes as costly. Only the black ones count here.", path.name)
    return [Feature("keep_out_mask", area, name="the keep-out mask") for area in traced(cells == OCCUPIED, file, path)]


def speed_areas(world: Path, mask: SpeedMask) -> list[Feature]:
    """As in Nav2, a free or unknown cell sets no limit, and nor does one that works out as zero or less."""
    file, cells = read_mask(path := named_file(world, "speed_mask", mask.map))
    features = []
    for value in np.unique(cells[cells > 0]).tolist():
        limit = round(mask.base + mask.multiplier * value, 6)
        if limit > 0 and (mask.type == MPS or limit < 100):
            speed_mps, share = (limit, 0.0) if mask.type == MPS else (0.0, limit / 100)
            areas = traced(cells == value, file, path)
            features += [Feature("speed_mask", area, speed_mps=speed_mps, speed_share=share) for area in areas]
    return features
