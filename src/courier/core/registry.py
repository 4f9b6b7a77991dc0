"""What this user has running on this machine, so that a command in another terminal can find it.

Each entry is a file under a lock that ends with its process, however that dies.
"""

import fcntl
import os
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from courier.core.errors import RunError

VARIABLE = "XDG_RUNTIME_DIR"
GRAPHS, GATES, FLEETS = "", "-gates", "-fleets"
MAX_DOMAIN = 232
GLANCE_S = 0.02  # `held` locks a free entry for a moment


def hold(kind: str, name: str, text: str) -> TextIO | None:
    """An entry that lasts until it is closed, or None if the name is taken."""
    file = (_folder(kind) / name).open("a")
    for _ in range(2):
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(GLANCE_S)
            continue
        file.truncate(0)
        print(text, end="", file=file, flush=True)
        return file
    file.close()
    return None


def take_over(kind: str, name: str, text: str) -> TextIO | None:
    """As `hold`, but whoever had the name loses it."""
    (_folder(kind) / name).unlink(missing_ok=True)
    return hold(kind, name, text)


def held(kind: str) -> dict[str, str]:
    entries = {}
    for path in _folder(kind).iterdir():
        with suppress(FileNotFoundError), path.open() as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                entries[path.name] = file.read()
    return entries


def name(domain: int, namespace: str) -> str:
    """Of a robot's entry."""
    return ".".join((str(domain), *filter(None, namespace.split("/"))))


def robots(kind: str, domain: int | None = None, namespace: str | None = None) -> dict[tuple[int, str], str]:
    """The entries that fit what is given, by domain and namespace."""
    found = {}
    for entry, text in held(kind).items():
        used, *parts = entry.split(".")
        if domain in (None, int(used)) and (namespace is None or namespace.strip("/") == "/".join(parts)):
            found[int(used), "/".join(parts)] = text
    return found


def where(domain: int | None, namespace: str | None) -> str:
    under = f" under /{namespace.strip('/')}" if namespace else ""
    return f" in ROS domain {domain}" * (domain is not None) + under


def nothing_running(domain: int | None, namespace: str | None) -> RunError:
    return RunError(f"No graph is running{where(domain, namespace)}. Start one with `courier sim` or `courier robot`.")


def look_where_terminals_do() -> None:
    """For a process that was started with a bare environment, as MCP clients start theirs."""
    if (usual := Path(f"/run/user/{os.getuid()}")).is_dir():
        os.environ.setdefault(VARIABLE, str(usual))


def _folder(kind: str) -> Path:
    folder = Path(os.environ.get(VARIABLE) or tempfile.gettempdir()) / f"courier-{os.getuid()}{kind}"
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder
