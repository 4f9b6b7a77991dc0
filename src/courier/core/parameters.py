"""The settings as ROS parameters, such as `control.samples`. Their names and types come from the models alone."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import reduce
from pathlib import Path
from typing import Any

from courier.core.errors import InputError, suggestion
from courier.core.files import is_file, overlay, read_yaml, validate
from courier.core.settings import Settings

OF_EVERY_NODE = ("use_sim_time", "start_type_description_service")  # ROS's own, which mean nothing to a stage
SECTIONS = {"planner": "planning", "controller": "control", "policy": "control"}  # where the node's name differs
# These may change while a robot drives: a wrong value costs time or comfort, and the gate depends on none.
LIVE = frozenset(
    f"{section}.{name}"
    for section, names in {
        "planning": "planner comfortable_clearance_m keep_side",
        "control": "speed_among_people_mps personal_space_m berth_m",
        "mission": "loading_s stall_s max_recoveries recipient_wait_s stop_on_missed_waypoint",
    }.items()
    for name in names.split()
)


def parameters_of(settings: Settings, node: str = "") -> dict[str, Any]:
    """The parameters that one stage's node shows, or all of them."""
    only = {SECTIONS.get(node, node)} if node else None
    return dict(flattened(settings.model_dump(exclude={"format", "plugins"}, include=only)))


def overridden(
    settings: Settings, nodes: Iterable[str], files: Sequence[Path] = (), assignments: Sequence[str] = ()
) -> Settings:
    """The settings after ROS's `--params-file FILE` and `-p NAME:=VALUE`, for the nodes with these full names."""
    nodes, known = list(nodes), parameters_of(settings)
    given = [(path, pair) for path in files for pair in _in_file(path, nodes)]
    for source, (name, value) in [*given, *((f"-p {text}", _assigned(text)) for text in assignments)]:
        if name in OF_EVERY_NODE:
            continue
        if name not in known:
            raise InputError(f"{source}: unknown parameter '{name}'.{suggestion(name, known)}")
        settings = with_parameter(settings, name, value, source)
    return settings


def with_parameter(settings: Settings, name: str, value: Any, source: object) -> Settings:
    change = reduce(lambda inner, key: {key: inner}, reversed(name.split(".")), value)
    return validate(Settings, overlay(settings.model_dump(), change), source)


def flattened(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each value of nested mappings, by its dotted name."""
    for key, value in values.items():
        yield from flattened(value, f"{prefix}{key}.") if isinstance(value, Mapping) else [(f"{prefix}{key}", value)]


def _assigned(text: str) -> tuple[str, Any]:
    name, sign, value = text.partition(":=")
    if not sign:
        raise InputError(f"-p takes NAME:=VALUE, such as control.samples:=500, not '{text}'.")
    return name.rpartition(":")[2], None if value == "null" else value  # ROS allows a node's name in front


def _in_file(path: Path, nodes: list[str]) -> list[tuple[str, Any]]:
    """As in ROS, a block for some other node is none of our business."""
    if not is_file(path):
        raise InputError(f"There is no parameter file '{path}'.")
    ours = [block for pattern, block in blocks(read_yaml(path)) if any(map(_matcher(pattern).fullmatch, nodes))]
    if not ours:
        raise InputError(f"{path} has no `ros__parameters` for a node such as {nodes[0]}. Put them under `/**:`.")
    return [pair for block in ours for pair in flattened(block)]


def blocks(content: Mapping[str, Any], above: str = "") -> Iterator[tuple[str, Mapping[str, Any]]]:
    for key, value in content.items():
        if isinstance(value, Mapping):
            name = f"{above}/{str(key).strip('/')}"
            yield from [(above, value)] if key == "ros__parameters" else blocks(value, name)


def _matcher(pattern: str) -> re.Pattern[str]:
    wildcards = {"*": r"/\w+", "**": r"(/\w+)*"}
    parts = re.sub(r"(/\*\*)+", "/**", pattern).split("/")[1:]
    return re.compile("".join(wildcards.get(part, f"/{re.escape(part)}") for part in parts))
