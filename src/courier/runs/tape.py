"""The tape of a run in one process: all that the stack was given at each tick, to the bit, and what it decided.

It is a Zstandard stream of MessagePack values. A bag would round the readings, and need ROS.
"""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from enum import Enum
from pathlib import Path
from typing import Any, NamedTuple

import msgpack
import numpy as np
import zstandard

from courier.core import geometry, ground_truth, messages, readings
from courier.core.errors import InputError
from courier.core.files import atomic
from courier.core.messages import MissionStatus
from courier.core.profile import Mount
from courier.core.readings import Message
from courier.runs.decisions import Decision, decision_in

FILE_NAME, HEADER = "readings.tape", "Campus Courier tape, format 1"


class Tick(NamedTuple):
    now: float
    readings: Sequence[Message]
    stalled: Sequence[str] = ()
    decisions: Sequence[Decision] = ()
    statuses: Sequence[MissionStatus] = ()


# Nothing else is ever built from a file.
KINDS: dict[str, Any] = {
    kind.__name__: kind
    for module in (geometry, ground_truth, messages, readings)
    for kind in vars(module).values()
    if isinstance(kind, type) and kind.__module__ == module.__name__
} | {kind.__name__: kind for kind in (Tick, Decision)}


@contextmanager
def taping(folder: Path) -> Iterator[Callable[[Tick, Sequence[Message]], None]]:
    """Yields a function that takes a tick's readings, and what the stack published then."""
    pack = msgpack.Packer(default=_plain, strict_types=True).pack

    def write(tick: Tick, published: Sequence[Message]) -> None:
        heard = [reading for reading in tick.readings if KINDS.get(type(reading).__name__) is type(reading)]
        decisions = list(filter(None, map(decision_in, published)))
        statuses = [message for message in published if isinstance(message, MissionStatus)]
        file.write(pack(Tick(tick.now, heard, tick.stalled, decisions, statuses)))

    interruption = None
    with atomic(folder / FILE_NAME) as path, zstandard.open(path, "wb", zstandard.ZstdCompressor(1)) as file:
        file.write(pack(HEADER))
        try:
            yield write
        except KeyboardInterrupt as error:  # what there is so far is worth keeping
            interruption = error
    if interruption:
        raise interruption


def read_tape(path: Path) -> Iterator[Tick]:
    try:
        with zstandard.open(path, "rb") as file:
            values = msgpack.Unpacker(file, object_hook=_built)
            if next(values, None) != HEADER:
                raise ValueError("it does not begin as a tape does")
            yield from values
    except (ValueError, TypeError, LookupError, zstandard.ZstdError, msgpack.UnpackException) as error:
        raise InputError(f"The tape {path} is damaged ({str(error)[:100]}).") from None


def _plain(value: Any) -> dict[str, Any]:
    """As a mapping from the name of its kind to its parts."""
    name = type(value).__name__
    if isinstance(value, np.ndarray):
        return {"array": [value.dtype.str, list(value.shape), value.tobytes()]}
    if isinstance(value, np.generic):
        return {"scalar": [value.dtype.str, value.item()]}
    if isinstance(value, Enum):
        return {name: [value.value]}
    if isinstance(value, Mount):
        return {"mount": [value.model_dump_json(include=set(Mount.model_fields))]}
    if isinstance(value, tuple):
        return {name: list(value)}
    return {name: [getattr(value, field.name) for field in dataclasses.fields(value)]}


def _built(plain: dict[str, Any]) -> Any:
    ((name, parts),) = plain.items()
    match name:
        case "array":
            return np.frombuffer(parts[2], parts[0]).reshape(parts[1]).copy()
        case "scalar":
            return np.dtype(parts[0]).type(parts[1])
        case "mount":
            return Mount.model_validate_json(*parts)
        case "tuple":
            return tuple(parts)
    return KINDS[name](*parts)
