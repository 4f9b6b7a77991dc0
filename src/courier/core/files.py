"""Finding shipped files, reading YAML into checked models, and writing files atomically."""

import csv
import json
import os
import re
import typing
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any, Literal, TypeVar

import pydantic
import yaml

from courier.core.errors import InputError, suggestion

MAX_YAML_BYTES = 30_000_000
MAX_YAML_DEPTH = 20
MAX_YAML_VALUES = 3_000_000
_YAML_SLIPS = {
    b"\n\t": " Indent with spaces, not tabs.",
    b"```": " Remove the lines of backticks that came with it.",
    "\N{NO-BREAK SPACE}".encode(): " It has no-break spaces, as text from a web page does: retype them.",
}


class Frozen(pydantic.BaseModel):
    """Checked, immutable values from a file. A key that the model does not declare is an error."""

    model_config = pydantic.ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


class Stored(Frozen):
    """The top level of a file in one of our formats."""

    format: Annotated[Literal[1], pydantic.BeforeValidator(lambda given: 1 if given == "1" else given)] = 1


Model = TypeVar("Model", bound=pydantic.BaseModel)


@cache
def share() -> Path:
    """The folder that holds `config/` and `worlds/`. A checkout comes first, so that edits there take effect."""
    for folder in Path(__file__).resolve().parents:
        for candidate in (folder, folder / "share" / "campus_courier"):
            if (candidate / "config" / "stack.yaml").is_file():
                return candidate
    raise FileNotFoundError("campus_courier is installed without its config/ folder")


def shipped_or_path(name: str | Path, folder: str, kind: str) -> Path:
    """The YAML file called `name` in the shipped `folder`, or else `name` as a path."""
    shipped = {path.stem: path for path in sorted((share() / folder).glob("*.yaml"))}
    if (key := str(name).casefold()) in shipped:
        return shipped[key]
    path = Path(os.path.expanduser(name))  # noqa: PTH111 - pathlib's raises for an unknown user
    if not is_file(path):
        beside = [str(other) for other in files_beside(path) if other.suffix == path.suffix]
        raise InputError(f"There is no {kind} or file called '{name}'.{suggestion(str(name), [*shipped, *beside])}")
    return path


def named_file(path: Path, key: str, name: str) -> Path:
    """The file that `path` names under `key`. A path from another machine means nothing, so one beside it will do."""
    typed = PureWindowsPath(name)
    for spelling in (os.path.expanduser(name), typed.as_posix(), typed.name):  # noqa: PTH111 - as above
        for folder in (path.parent, path.resolve().parent):
            if is_file(folder / spelling):
                return folder / spelling
    alike = (f.name for f in files_beside(path) if f != path and (f.suffix == typed.suffix or f.stem == typed.stem))
    raise InputError(f"{path} names the {key} '{name}', which is missing.{suggestion(name, alike)}")


def is_file(path: Path) -> bool:
    """Like `Path.is_file`, but also false for a name that is too long or a folder that may not be read."""
    return os.path.isfile(path)  # noqa: PTH113


def files_beside(path: Path) -> list[Path]:
    """What else is in the folder of `path`, to suggest in its place."""
    try:
        return sorted(path.parent.iterdir())
    except (OSError, ValueError):
        return []


class _Loader(yaml.CSafeLoader):
    _PLAIN_VALUE = re.compile(r"|~|<<|null|true|false|[-+]?(\.inf|\.nan|0|[1-9]\d*|\d*\.\d*(e[-+]\d+)?)", re.IGNORECASE)

    def resolve(self, kind: type[yaml.Node], value: str, implicit: tuple[bool, bool]) -> str:
        """Leave YAML 1.1's surprises as text for the model to read: 010 is not 8, 1:30 not 90, and No not false."""
        if kind is yaml.ScalarNode and not self._PLAIN_VALUE.fullmatch(value):
            return self.DEFAULT_SCALAR_TAG
        return super().resolve(kind, value, implicit)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """Refuse a repeated key, which would replace the first in silence. Keys stay as typed: room 1.10 is not 1.1."""
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem=f"'{key.value}' is given twice", problem_mark=key.start_mark)
                seen.add(key.value)
                key.tag = self.DEFAULT_SCALAR_TAG
        return super().construct_mapping(node, deep)


def read_yaml(path: Path, repeats: bool = False) -> dict[str, Any]:
    """The mapping in a YAML file. With `repeats`, a key may come twice and the last counts, as in ROS."""
    try:
        if path.stat().st_size > MAX_YAML_BYTES:
            raise InputError(f"{path} is larger than the limit of {MAX_YAML_BYTES // 1_000_000} MB for a YAML file.")
        text = path.read_bytes()
        _check_shape(text, path)
        content = yaml.load(text, yaml.CSafeLoader if repeats else _Loader)
    except InputError:
        raise
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        hint = "".join(advice for sign, advice in _YAML_SLIPS.items() if sign in text)
        raise InputError(f"{path}{line} is not valid YAML: {error.problem}.{hint}") from None
    except (yaml.YAMLError, OSError, ValueError, LookupError, AttributeError) as error:  # as from `!!bool maybe`
        if isinstance(error, yaml.reader.ReaderError):
            raise InputError(f"{path} cannot be read as text ({error.reason}). Save it as UTF-8.") from None
        raise InputError(f"{path} cannot be read as YAML: {' '.join(str(error).split())}") from None
    if not isinstance(content, dict):
        raise InputError(f"{path} must hold 'key: value' lines, but {'is empty' if content is None else 'does not'}.")
    return content


def _check_shape(text: bytes, path: Path) -> None:
    """Enforce the limits on depth and count before anything is built. An alias counts as what it stands for."""
    values, anchored = 0, dict[str | None, int]()
    opened: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, values))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, values_before = opened.pop()
            anchored[anchor] = values - values_before
        values += anchored.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if len(opened) > MAX_YAML_DEPTH:
            raise InputError(f"{path} nests deeper than the limit of {MAX_YAML_DEPTH} levels.")
        if values > MAX_YAML_VALUES:
            raise InputError(f"{path} holds more than the limit of {MAX_YAML_VALUES:,} values.")


def validate(model: type[Model], content: Mapping[str, Any], source: object) -> Model:
    """`content` as a `model`, or an error that names the first bad key in `source`."""
    try:
        return model.model_validate(content)
    except pydantic.ValidationError as error:
        # A misspelt key also shows as a missing one, and the misspelling is the cause.
        problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    location = problem["loc"]
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in location).lstrip(".")[:200]
    if problem["type"] == "extra_forbidden":
        raise InputError(f"{source}: unknown key '{key}'.{suggestion(str(location[-1]), _keys(model, location[:-1]))}")
    if problem["type"] == "missing":
        raise InputError(f"{source}: '{key}' is missing.")
    if problem["input"] is None:
        raise InputError(f"{source}: '{key}' has no value.")
    message = problem["msg"].removeprefix("Value error, ")
    found = "" if isinstance(problem["input"], dict) else f" (found {str(problem['input'])[:60]!r})"
    raise InputError(f"{source}: {f'{key}: ' if key else ''}{message[0].lower()}{message[1:]}{found}.")


def _keys(annotation: Any, location: Sequence[int | str]) -> list[str]:
    """The keys that are valid at `location` inside a model."""
    if not (isinstance(annotation, type) and issubclass(annotation, pydantic.BaseModel)):
        return [key for inner in typing.get_args(annotation) for key in _keys(inner, location)]
    for depth, part in enumerate(location):
        if part in annotation.model_fields:
            return _keys(annotation.model_fields[str(part)].annotation, location[depth + 1 :])
    return list(annotation.model_fields)


def overlay(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`base` with `changes` laid over it, key by key at every depth."""
    merged = dict(base)
    for key, value in changes.items():
        nested = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = overlay(base[key], value) if nested else value
    return merged


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path, which replaces `path` only if the block finishes."""
    scratch = path.parent / f".{os.getpid()}.{path.name}"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        scratch.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from None
    finally:
        with suppress(OSError):
            scratch.unlink()


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_secret(path: Path, text: str) -> None:
    """A file that only this user can read."""
    with atomic(path) as scratch:
        scratch.touch(0o600)
        scratch.write_text(text, encoding="utf-8")


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    write_text(path, json.dumps({"format": 1, **content}, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def write_yaml(path: Path, content: Mapping[str, Any]) -> None:
    style: dict[str, Any] = {"sort_keys": False, "default_flow_style": None, "allow_unicode": True, "width": 120}
    write_text(path, yaml.dump({"format": 1, **content}, Dumper=yaml.CSafeDumper, **style))


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write a table. Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def inert(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell

    with atomic(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(header)
        table.writerows(map(inert, row) for row in rows)
