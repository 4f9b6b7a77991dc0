"""ROS parameter files, as Nav2 and ros2_control have them, whatever their nodes and plug-ins are called."""

import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from courier.core.errors import InputError
from courier.core.files import read_yaml
from courier.core.parameters import blocks, flattened


class Given(NamedTuple):
    node: str
    name: str
    value: Any

    def __str__(self) -> str:
        return f"{self.node}'s {self.name}"


class Parameters:
    def __init__(self, paths: Iterable[Path]) -> None:
        self._all: list[Given] = []
        for path in paths:
            if not (found := list(blocks(read_yaml(path, repeats=True)))):
                raise InputError(f"{path} is neither a URDF nor a ROS parameter file, which has `ros__parameters`.")
            for node, block in found:
                self._all += [Given(node.rpartition("/")[2], name, value) for name, value in flattened(block)]
        self._used: set[tuple[str, str]] = set()

    def __bool__(self) -> bool:
        return bool(self._all)

    def find(self, names: str, node: str = "") -> list[Given]:
        """Those that end in any of these names, of the nodes that have `node` in theirs."""
        endings = tuple(f".{name}" for name in names.split())
        found = [each for each in self._all if node in each.node and f".{each.name}".endswith(endings)]
        self._used |= {each[:2] for each in found}
        return found

    def numbers(self, names: str, index: int | None = None) -> list[tuple[float, Given]]:
        """With `index`, that entry of each list, such as the velocity smoother has. A NaN is no limit."""
        found = [each for each in self.find(names) if isinstance(each.value, list) == (index is not None)]
        values = (number(each, each.value if index is None else each.value[index:][:1]) for each in found)
        return [(value, each) for value, each in zip(values, found, strict=True) if math.isfinite(value)]

    def beside(self, given: Given, name: str) -> Any:
        """The value of another parameter of the same plug-in or source."""
        sibling = f"{given.name.rpartition('.')[0]}.{name}".lstrip(".")
        return next((each.value for each in self.find(name, given.node) if each.name == sibling), None)

    @property
    def unused(self) -> list[Given]:
        return [each for each in self._all if each[:2] not in self._used]


def number(given: Given, value: Any) -> float:
    try:
        return float(value[0] if isinstance(value, list) else value)
    except (TypeError, ValueError, IndexError):
        raise InputError(f"{given} is '{str(given.value)[:60]}', where a number is needed.") from None


def is_true(value: Any) -> bool:
    return str(value).lower() in ("true", "yes", "on")


def ros_name(value: Any) -> str:
    """Without what a launch file would fill in, which is the namespace."""
    return re.sub(r"^/?(<\w+>|\$\([^)]*\))/?", "", str(value).strip())
