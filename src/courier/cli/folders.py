"""The folder for a command's results. It belongs to one command, so that no run destroys another's."""

import fcntl
import itertools
import shlex
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TextIO

from courier.core.errors import InputError
from courier.core.files import read_yaml, write_text
from courier.core.parameters import flattened
from courier.core.version import version
from courier.runs.run_config import RunConfig

MARK = ".command"
# Version 0.1.0 left no mark. The first of these files that a folder holds tells which commands may have filled it.
LEFT_BY = {
    "orders.sqlite": ("fleet", "dispatch"),
    "trials.csv": ("estop-test",),
    "episodes": ("bench",),
    "summary.json": ("bench",),
    "path.csv": ("plan",),
    "policy.safetensors": ("train",),
    "randomization.yaml": ("identify",),
    "trajectory.png": ("map", "localize"),
    "map.yaml": ("sim", "robot"),
    "trajectory.csv": ("deliver",),
    "result.json": ("doctor",),
    "logs": ("deliver", "sim", "robot", "standin"),
}
# What the options choose in a config. The rest has defaults that may have changed since such a folder was written.
CHOICES = (
    *("world", "seed", "start", "end", "broken", "charge", "mapping", "on_robot", "profile.name"),
    *("randomization.people", "randomization.friction", "randomization.weather", "randomization.time"),
    *("settings.control.controller", "settings.control.weights", "settings.planning.planner"),
)

_marks: dict[Path, TextIO] = {}  # each is locked until it is released, or this process ends


def new_folder(kind: str) -> Path:
    stem = f"runs/{kind}-{time.strftime('%Y%m%d-%H%M%S')}"
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(Path(name) for name in names if not Path(name).exists())


def claim(folder: Path, words: Sequence[str], config: RunConfig | None, resumes: bool) -> Path:
    """Lock the folder, and mark it with the command line. Refuse one that holds the results of another."""
    command = shlex.join(words)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        release(folder)  # since closing any copy of a file unlocks it
        _marks[folder] = mark = (folder / MARK).open("a+", encoding="utf-8", errors="surrogateescape")
    except OSError as error:
        raise InputError(f"Cannot write in {folder}: {error.strerror}. Give another --out.") from None
    try:
        fcntl.lockf(mark, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        raise InputError(f"Another command is already running in {folder}. Stop it, or give another --out.") from None
    mark.seek(0)
    earlier, held = mark.read(), {path.name for path in folder.iterdir()} - {MARK, "VERSION"}
    if held and not (earlier == command if earlier else _could_have_filled(words, folder, config, resumes)):
        whose = f" (`{earlier}`)" * bool(earlier)
        raise InputError(f"{folder} holds the results of another run{whose}. Give another --out, or delete it.")
    mark.truncate(0)
    print(command, end="", file=mark, flush=True)
    if not (resumes and held):  # it may yet refuse what the folder holds
        write_text(folder / "VERSION", f"{version()}\n")
    return folder


def release(folder: Path) -> None:
    if mark := _marks.pop(folder, None):
        mark.close()


def _could_have_filled(words: Sequence[str], folder: Path, config: RunConfig | None, resumes: bool) -> bool:
    """For a folder with no mark: its files are this command's, and its settings are for the same job."""
    commands = next((names for file, names in LEFT_BY.items() if (folder / file).exists()), ())
    if commands and words[1] not in commands:
        return False
    if resumes or not (folder / "settings.yaml").exists():
        return True
    saved = dict(flattened(read_yaml(folder / "settings.yaml")))
    if config:
        ours = dict(flattened(config.model_dump(mode="json")))
        return all(saved.get(key) == ours[key] for key in CHOICES)
    paths = {str(Path(word).resolve()) for word in words}
    return bool(commands) and ("bag" not in saved or saved["bag"] in paths)
