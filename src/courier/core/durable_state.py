"""What a node must still know after a crash: who holds the stop, and the parcels aboard."""

import os
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import TypeAdapter, ValidationError

from courier.core import registry
from courier.core.errors import InputError
from courier.core.files import atomic, is_file
from courier.core.profile import Profile

VARIABLE = "XDG_STATE_HOME"

Value = TypeVar("Value")


def folder_of(profile: Profile, domain: int) -> Path:
    """A real robot's memory belongs to the robot, since each run has a new folder."""
    home = Path(os.environ.get(VARIABLE) or Path.home() / ".local" / "state")
    return home / "courier" / registry.name(domain, profile.ros.stack_namespace)


class Memory(Generic[Value]):
    """A table by name, in a file that only this user can read. With no `path` it lasts as long as the process."""

    def __init__(self, path: Path | None, values: TypeAdapter[dict[str, Value]]) -> None:
        self._path, self._values = path, values
        self._saved = path.read_bytes() if path and is_file(path) else b"{}"

    def recall(self) -> dict[str, Value]:
        try:
            return self._values.validate_json(self._saved)
        except ValidationError:
            raise InputError(f"{self._path} is damaged. See to the robot's stop and parcels, then delete it.") from None

    def keep(self, table: dict[str, Value]) -> None:
        """It is on the disk when this returns."""
        if self._path and (text := self._values.dump_json(table)) != self._saved:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with atomic(self._path) as scratch, scratch.open("wb") as file:
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
            self._saved = text
