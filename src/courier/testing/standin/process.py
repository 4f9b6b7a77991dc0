"""Starting a stand-in in a process of its own, on loopback."""

import csv
import pickle
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

import numpy as np

from courier.core.geometry import Array
from courier.core.threads import ONE_THREAD
from courier.ros.domains import Claim
from courier.ros.processes import Process, check_alive, end, spawn
from courier.testing.standin.description import Description

READY, LOG = "The stand-in is ready.", "standin.log"
TRUTH_COLUMNS = ("t", "x", "y", "yaw", "v", "w", "contacts")


class Setup(NamedTuple):
    description: Description
    world: str
    start: str | None
    domain: int
    namespace: str
    truth: Path


class StandIn(NamedTuple):
    process: Process
    folder: Path
    domain: int

    def check(self) -> None:
        check_alive(self.process, "stand-in", self.folder / LOG)

    def toggle_stop(self) -> None:
        """Press the base's own stop button, or release it."""
        self.process.send_signal(signal.SIGUSR1)

    def truth(self) -> Array:
        """What has really happened so far, in `TRUTH_COLUMNS`."""
        lines = (self.folder / "truth.csv").read_text().rpartition("\n")[0].splitlines()[1:]
        return np.array(list(csv.reader(lines)), dtype=float).reshape(-1, len(TRUTH_COLUMNS))


@contextmanager
def standing_in(
    description: Description,
    folder: Path,
    world: str = "room",
    domain: int | None = None,
    namespace: str = "",
    start: str | None = None,
) -> Iterator[StandIn]:
    """Enters once the base publishes. It faces east at `start`, or the world's first place, and logs to `folder`."""
    if domain is None:  # one that no graph has. It is not held, since the robot's graph is to join it
        (claim := Claim(None, Path())).release()
        domain = claim.domain
    with (folder / LOG).open("wb") as log, TemporaryFile(buffering=0) as setup:
        pickle.dump(Setup(description, world, start, domain, namespace, folder / "truth.csv"), setup)
        setup.seek(0)
        base = StandIn(spawn(str(__package__), (), ONE_THREAD, log, setup), folder, domain)
    try:
        while READY.encode() not in (folder / LOG).read_bytes():
            base.check()
            time.sleep(0.05)
        yield base
    finally:
        end([base.process])
