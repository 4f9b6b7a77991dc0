"""ROS domains: giving each graph one of its own on loopback, and finding a running graph from another terminal."""

import fcntl
import os
import random
import tempfile
from pathlib import Path

from courier.errors import InputError, RunError
from courier.files import share

SPARE_DOMAINS = range(43, 100)  # above the ids that people choose by hand, and below the ephemeral ports


def environment(domain: int) -> dict[str, str]:
    """The variables that keep a process on this machine and in `domain`, whatever the shell had set."""
    profile = str(share() / "config" / "loopback.xml")
    older = bool(os.environ.get("ROS_DISTRO"))  # an installed ROS may be Jazzy, which knows the profile by another name
    return {
        "ROS_DOMAIN_ID": str(domain),
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",  # that is, as the profile says
        "ROS_STATIC_PEERS": "",
        "ROS_DISCOVERY_SERVER": "",
        "RMW_IMPLEMENTATION": "rmw_fastrtps_cpp",
        "FASTDDS_DEFAULT_PROFILES_FILE": profile,
        **({"FASTRTPS_DEFAULT_PROFILES_FILE": profile} if older else {}),
    }


def _registry() -> Path:
    folder = Path(os.environ.get("XDG_RUNTIME_DIR") or tempfile.gettempdir()) / f"courier-{os.getuid()}"
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder


class Claim:
    """A domain, held by a file lock that ends with this process however it dies. The file names the run's recipe."""

    def __init__(self, domain: int | None, recipe: Path) -> None:
        for self.domain in random.sample(SPARE_DOMAINS, len(SPARE_DOMAINS)) if domain is None else [domain]:
            self._file = (_registry() / str(self.domain)).open("a")
            try:
                fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                self._file.close()
                continue
            self._file.truncate(0)
            print(recipe.resolve(), end="", file=self._file, flush=True)
            return
        raise InputError(f"A graph is already running in ROS domain {self.domain}. Stop it, or give another --domain.")

    def release(self) -> None:
        self._file.close()


def find_graph(domain: int | None) -> tuple[int, Path]:
    """The domain and recipe of the one graph that is running, or of the one in `domain`."""
    running = {}
    for path in _registry().iterdir():
        with path.open() as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                running[int(path.name)] = Path(file.read())
    if domain is None and len(running) > 1:
        raise InputError(f"Graphs are running in domains {sorted(running)}. Choose one with --domain.")
    domain = next(iter(running), None) if domain is None else domain
    if domain is None or domain not in running:
        raise RunError(
            f"No graph is running{'' if domain is None else f' in domain {domain}'}. Start one with `courier sim`."
        )
    return domain, running[domain]
