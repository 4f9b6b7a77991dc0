"""What this user has running on this machine, so that a command in another terminal can find it.

Each entry is a file under a lock that ends with its process, however that dies.
"""

import fcntl
import os
import tempfile
from pathlib import Path
from typing import TextIO

VARIABLE = "XDG_RUNTIME_DIR"
GRAPHS, FLEETS = "", "-fleets"


def hold(kind: str, name: str, text: str) -> TextIO | None:
    """An entry that lasts until it is closed, or None if the name is taken."""
    file = (_folder(kind) / name).open("a")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        return None
    file.truncate(0)
    print(text, end="", file=file, flush=True)
    return file


def held(kind: str) -> dict[str, str]:
    entries = {}
    for path in _folder(kind).iterdir():
        with path.open() as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                entries[path.name] = file.read()
    return entries


def look_where_terminals_do() -> None:
    """For a process that was started with a bare environment, as MCP clients start theirs."""
    if (usual := Path(f"/run/user/{os.getuid()}")).is_dir():
        os.environ.setdefault(VARIABLE, str(usual))


def _folder(kind: str) -> Path:
    folder = Path(os.environ.get(VARIABLE) or tempfile.gettempdir()) / f"courier-{os.getuid()}{kind}"
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder
