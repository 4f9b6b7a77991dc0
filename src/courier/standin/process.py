"""Starting a stand-in in a process of its own, on loopback."""

import csv
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from courier.errors import InputError, NodeDied
from courier.geometry import Array
from courier.ros.domains import Claim
from courier.ros.graph import EXIT_S
from courier.standin.description import Description
from courier.threads import ONE_THREAD

READY = "Ready in ROS domain"
TRUTH_COLUMNS = ("t", "x", "y", "yaw", "v", "w", "contacts")


class Setup(NamedTuple):
    description: Description
    world: str
    start: str | None
    domain: int | None
    namespace: str
    truth: Path


def spare_domain() -> int:
    """One that no graph has. It is not held, since the robot's graph is to join it."""
    (claim := Claim(None, Path())).release()
    return claim.domain


@dataclass
class StandIn:
    process: subprocess.Popen[bytes]
    folder: Path
    domain: int = 0

    def check(self) -> None:
        """Raise if it has ended."""
        if (code := self.process.poll()) is not None:
            log = self.folder / "standin.log"
            if code == 2:
                raise InputError(log.read_text(errors="replace").strip().rpartition("\n")[2])
            raise NodeDied(f"The stand-in ended with status {code}. See {log}.")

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
    with (folder / "standin.log").open("wb") as log:
        process = subprocess.Popen(
            [sys.executable, "-m", "courier.standin"],
            env=os.environ | ONE_THREAD,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            start_new_session=True,  # so that Ctrl-C reaches whoever must first stop the robot
        )
    assert process.stdin and process.stdout
    with process:
        try:
            with process.stdin:
                pickle.dump(Setup(description, world, start, domain, namespace, folder / "truth.csv"), process.stdin)
            base = StandIn(process, folder)
            if not (ready := next((line for line in process.stdout if line.startswith(READY.encode())), None)):
                process.wait()
            base.check()
            assert ready
            base.domain = int(ready.split()[-1])
            yield base
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(EXIT_S)
            process.kill()
