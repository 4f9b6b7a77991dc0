"""Our dataclasses to and from the messages of the same names in `interfaces/`, field by field.

A field has the same name on both sides, except that ROS leaves off the unit: `speed_mps` is `speed`.
"""

import math
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from enum import StrEnum
from functools import cache, partial
from types import UnionType
from typing import Any, NamedTuple, TypeVar, get_args, get_origin

import numpy as np
from campus_courier import msg, srv

from courier.core.errors import InputError
from courier.core.geometry import Array, Pose, Twist
from courier.core.messages import HeightMap
from courier.core.tasks import Brief, Report
from courier.ros.conversion import fields as f

Kind = TypeVar("Kind")
Convert = Callable[[Any], Any]

SERVICE_PARTS = {Brief: srv.Brief.Request, Report: srv.Brief.Response}
# ROS arrays are flat. For each array, the shape of one of its rows.
ROW_SHAPES: dict[str, tuple[int, ...]] = {
    **dict.fromkeys(("ids", "people_ids", "position_sigma", "velocity_sigma"), ()),
    **dict.fromkeys(("positions", "people_positions", "velocities", "points", "verge", "outline", "commands"), (2,)),
    "vehicles": (5,),
    **dict.fromkeys(("footings", "heights_m"), (HeightMap.SIZE,)),
}


class _Field(NamedTuple):
    name: str
    ros_name: str
    encode: Convert
    decode: Convert


def ros_type_of(kind: type) -> Any:
    return SERVICE_PARTS.get(kind) or getattr(msg, kind.__name__)


def to_ros(value: Any, frame: str = "") -> Any:
    """`frame` goes in the header, if the message has one."""
    kind: Any = type(value)
    parts = {field.ros_name: field.encode(getattr(value, field.name)) for field in _fields(kind)}
    if "header" in parts:
        parts["header"].frame_id = frame
    return ros_type_of(kind)(**parts)


def from_ros(kind: type[Kind], message: Any) -> Kind:
    converted: list[_Field] = _fields(kind)  # type: ignore[arg-type]  # mypy takes a class for unhashable
    return kind(**{field.name: field.decode(getattr(message, field.ros_name)) for field in converted})


@cache
def _fields(kind: type) -> list[_Field]:
    declared, found = ros_type_of(kind).get_fields_and_field_types(), []
    for field in fields(kind):
        if field.name != "stamp":
            ros_name = field.name if field.name in declared else field.name.rpartition("_")[0]
            found.append(_Field(field.name, ros_name, *_converters(field.type, field.name, declared[ros_name])))
        elif "header" in declared:
            found.append(_Field("stamp", "header", partial(f.header, frame=""), lambda header: f.seconds(header.stamp)))
        else:
            found.append(_Field("stamp", "stamp", f.time, f.seconds))
    return found


def _converters(hint: Any, name: str, declared: str) -> tuple[Convert, Convert]:
    """To ROS and back, for a field with this type hint. `declared` is its type in ROS, such as `double[3]`."""
    if hint == Array:
        shape = -1, *ROW_SHAPES[name]
        return partial(f.packed, typecode="i" if "int32" in declared else "d"), lambda v: np.array(v).reshape(shape)
    if hint in (Pose, Twist) and declared.startswith("double["):
        return partial(np.array, dtype=float), lambda v: hint(*v.tolist())
    if hint in (Pose, Twist):
        return (f.pose, f.planar_pose) if hint is Pose else (f.twist, f.planar_twist)
    if hint == float | None:
        return lambda v: math.nan if v is None else float(v), lambda v: None if math.isnan(v) else v
    if hint == tuple[tuple[float, float], ...]:
        return f.packed, lambda v: tuple(zip(v[::2], v[1::2], strict=False))
    if get_origin(hint) in (tuple, UnionType):
        encode, decode = _converters(get_args(hint)[0], name, declared)
        if get_origin(hint) is tuple:
            return lambda v: list(map(encode, v)), lambda v: tuple(map(decode, v))
        # An optional value goes as a list of 0 or 1.
        return lambda v: [] if v is None else [encode(v)], lambda v: decode(v[0]) if v else None
    if isinstance(hint, type) and is_dataclass(hint):
        return to_ros, partial(from_ros, hint)
    return (str, partial(member, hint, name)) if issubclass(hint, StrEnum) else (hint, hint)


def member(choices: type[StrEnum], name: str, word: str) -> Any:
    try:
        return choices(word)
    except ValueError:
        raise InputError(f"There is no {name} '{word[:40]}'. The {name}s are {', '.join(choices)}.") from None
