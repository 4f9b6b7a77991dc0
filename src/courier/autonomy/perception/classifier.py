"""A small recurrent network for each track, with a minimal gated unit (Zhou and others, 2016).

It says whether the track is a person. It also corrects the Kalman filter, which trails a turn and which legs mislead.
"""

from collections.abc import Mapping
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from courier.core.geometry import Array

HIDDEN, MEMORY = 64, 48
UNITS, LEAST_SIGMA = np.array((0.1, 0.25)), 0.2  # of its outputs, in m and m/s; and in those units
Classifier = Mapping[str, Array]


class Verdict(NamedTuple):
    log_odds: Any  # that it is a person
    corrections: Any  # (..., 2, 2): of the position and of the velocity, along and across the track's heading
    sigmas: Any  # (..., 2): of both once corrected, for each axis


def shapes(features: int) -> dict[str, tuple[int, int]]:
    """Of its layers. The last row of each is the bias."""
    both = HIDDEN + MEMORY + 1
    return {
        "encode": (features + 1, HIDDEN),
        "gate": (both, MEMORY),
        "update": (both, MEMORY),
        "decode": (both, HIDDEN),
        "judge": (HIDDEN + 1, 7),
    }


def classify(layers: Mapping[str, Any], features: Any, memory: Any, xp: ModuleType = np) -> tuple[Any, Verdict]:
    """One scan's step for many tracks: their memories, and what it makes of them. `xp` may be JAX's."""

    def dense(name: str, *inputs: Any) -> Any:
        return xp.concatenate(inputs, axis=-1) @ layers[name][:-1] + layers[name][-1]

    seen = xp.maximum(dense("encode", features), 0)
    gate = (1 + xp.tanh(dense("gate", seen, memory))) / 2
    memory = memory + gate * (xp.tanh(dense("update", seen, gate * memory)) - memory)
    said = dense("judge", xp.maximum(dense("decode", seen, memory), 0))
    corrections, sigmas = said[..., 1:5].reshape(*said.shape[:-1], 2, 2), xp.logaddexp(said[..., 5:], 0) + LEAST_SIGMA
    return memory, Verdict(said[..., 0], corrections * UNITS[:, None], sigmas * UNITS)
