"""Trained networks on disk, as safetensors. The header says what it was trained for, and how."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pydantic
import safetensors
import safetensors.numpy

from courier.autonomy.perception import features
from courier.autonomy.perception.classifier import Classifier, shapes
from courier.autonomy.policy.encoder import FIGURES, VERSION, robot_record
from courier.autonomy.policy.network import SHAPES, VALUING_SHAPES, Actor
from courier.core.errors import InputError
from courier.core.files import Stored, atomic, is_file, share
from courier.core.geometry import Array
from courier.core.profile import Profile

MAX_BYTES = 2_000_000
LEEWAY = 0.15  # by which each of a robot's figures may differ from those of one that was trained for
TURN_LEEWAY = 0.25  # for the turn ramp, which differs that much between a maker's own releases


class Label(Stored):
    encoder: int
    robots: dict[str, dict[str, float]]  # by name: their `FIGURES`
    command: str
    sha256: str


def figures_of(profile: Profile) -> dict[str, float]:
    record = robot_record(profile)
    return {name: float(record[name]) for name in FIGURES}


def save_weights(path: Path, actor: Actor, profiles: list[Profile], command: str) -> None:
    _write(path, actor._asdict(), VERSION, {profile.name: figures_of(profile) for profile in profiles}, command)


def load_weights(source: str | None, profile: Profile) -> Actor:
    """The shipped weights, or a file's. They are refused unless they are whole, and suit this encoder and robot."""
    path = Path(source).expanduser() if source else share() / "config" / "policy.safetensors"
    label, tensors = _checked(path, VERSION, SHAPES, VALUING_SHAPES)
    own = figures_of(profile)
    misfits = {name: _misfit(own, figures) for name, figures in label.robots.items()}
    if all(misfits.values()):
        against = "; ".join(f"{name} has {misfit}" for name, misfit in misfits.items())
        raise InputError(f"{path} was trained for other robots than {profile.name}: {against}. See `courier train`.")
    return Actor(**tensors)


def save_classifier(path: Path, classifier: Classifier, command: str) -> None:
    _write(path, classifier, features.VERSION, {}, command)


def load_classifier(source: str | None = None) -> Classifier:
    """The shipped network that tells people from other things, or a file's."""
    path = Path(source).expanduser() if source else share() / "config" / "people.safetensors"
    return _checked(path, features.VERSION, shapes(features.SIZE))[1]


def _write(path: Path, layers: Mapping[str, Array], encoder: int, robots: dict[str, Any], command: str) -> None:
    tensors = {name: np.ascontiguousarray(matrix, np.float32) for name, matrix in layers.items()}
    label = Label(encoder=encoder, robots=robots, command=command, sha256=_digest(tensors))
    with atomic(path) as scratch:
        scratch.write_bytes(safetensors.numpy.save(tensors, {"campus_courier": label.model_dump_json()}))


def _checked(path: Path, encoder: int, *sizes: Mapping[str, tuple[int, ...]]) -> tuple[Label, dict[str, Array]]:
    label, tensors = _read(path)
    if label.encoder != encoder:
        raise InputError(f"{path} was trained with encoder {label.encoder}, and this is encoder {encoder}. Train anew.")
    if {name: tensor.shape for name, tensor in tensors.items()} not in sizes:
        raise InputError(f"{path} holds a network of another shape than this release runs.")
    if _digest(tensors) != label.sha256:
        raise InputError(f"{path} is corrupt: its weights do not match its checksum.")
    if not all(np.isfinite(tensor).all() for tensor in tensors.values()):
        raise InputError(f"{path} holds weights that are not numbers. Its training diverged.")
    return label, {name: tensor.astype(np.float32) for name, tensor in tensors.items()}


def _read(path: Path) -> tuple[Label, dict[str, Array]]:
    if not is_file(path):
        raise InputError(f"There is no file of weights called '{path}'.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES // 1_000_000} MB for weights.")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            label = Label.model_validate_json((file.metadata() or {}).get("campus_courier", ""))
            return label, {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (it is no mapping)
    except (safetensors.SafetensorError, TypeError) as error:
        raise InputError(f"{path} is corrupt, or is no safetensors file: {error}.") from None
    except pydantic.ValidationError:
        raise InputError(f"{path} does not say what it was trained for. Is it from `courier train`?") from None


def _digest(tensors: Mapping[str, Array]) -> str:
    return hashlib.sha256(b"".join(tensors[name].tobytes() for name in sorted(tensors))).hexdigest()


def _misfit(own: Mapping[str, float], trained: Mapping[str, float]) -> str:
    """The first figure that differs too much, in words."""
    for name in FIGURES:
        figure, leeway = trained.get(name, np.nan), TURN_LEEWAY if name == "turn" else LEEWAY
        if not abs(own[name] - figure) <= leeway * figure:
            return f"a {name.replace('_', ' ')} of {figure:g}, not {own[name]:g}"
    return ""
