"""`courier dispatch` in a process of its own, whose clocks may be set wrong."""

import runpy
import socket
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from courier.bench.fleet.radio import LOOPBACK
from courier.core.errors import RunError
from courier.core.threads import ONE_THREAD
from courier.ros.processes import check_alive, end, spawn
from courier.web.address import TOKEN_VARIABLE
from courier.web.api.client import RemoteFleet


class DispatcherProcess:
    def __init__(self, folder: Path, flags: Sequence[str], skew_s: float = 0.0) -> None:
        with socket.create_server((LOOPBACK, 0)) as free:
            self.port = free.getsockname()[1]
        self.folder, self.api, self._log = (
            folder / "dispatcher",
            RemoteFleet(LOOPBACK, self.port),
            folder / "dispatcher.log",
        )
        self._words, self.skew_s = ("dispatch", *flags, f"--console={self.port}", f"--out={self.folder}"), skew_s

    def __enter__(self) -> Self:
        with self._log.open("ab") as log:
            self.process = spawn(__name__, (str(self.skew_s), *self._words), {**ONE_THREAD, TOKEN_VARIABLE: ""}, log)
        while True:
            with suppress(RunError):
                self.api.status()
                return self
            self.check()
            time.sleep(0.2)

    def __exit__(self, *_: object) -> None:
        end([self.process])

    def check(self) -> None:
        check_alive(self.process, "dispatcher", self._log)


def _main(skew_s: float) -> None:
    wall, steady = time.time, time.monotonic
    time.time, time.monotonic = lambda: wall() + skew_s, lambda: steady() + skew_s
    runpy.run_module("courier", run_name="__main__")


if __name__ == "__main__":
    _main(float(sys.argv.pop(1)))
