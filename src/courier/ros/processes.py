"""A node's process: the two ways to start one, how to end it, and what it uses."""

import ctypes
import gc
import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib import import_module
from multiprocessing.context import ForkProcess
from pathlib import Path
from typing import IO, NamedTuple

from courier.core.errors import InputError, NodeDied

PR_SET_PDEATHSIG, PR_SET_NAME = 1, 15
EXIT_S = 5.0


def spawn(
    module: str, arguments: Sequence[str], variables: Mapping[str, str], log: IO[bytes], stdin: IO[bytes] | None = None
) -> subprocess.Popen[bytes]:
    """A fresh interpreter, in a session that Ctrl-C does not reach, so that the launcher can stop the robot first."""
    return subprocess.Popen(
        [sys.executable, "-m", module, *arguments],
        env={**os.environ, **variables},
        stdin=stdin or subprocess.DEVNULL,
        stdout=log,
        stderr=log,
        start_new_session=True,
    )


class Fork(ForkProcess):
    """A copy of this process, in place of `spawn`. Importing is most of a node's start, and this way it is done once.

    Threads are not copied, so this process must have started none, and must not yet have joined a ROS domain.
    """

    def __init__(self, module: str, arguments: Sequence[str], variables: Mapping[str, str], log: IO[bytes]) -> None:
        super().__init__()
        os.environ.update(variables)  # first, since the middleware is chosen as rclpy is imported
        self._arguments, self._log, self._main = arguments, log, import_module(module).main
        import_module("courier.core.kernels").load_numba()
        gc.freeze()  # or a collection in the copy would write to every page that the two share
        self.start()

    def run(self) -> None:
        os.setsid()
        for stream in (sys.stdout, sys.stderr):
            os.dup2(self._log.fileno(), stream.fileno())
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_DFL)
        sys.exit(self._main(self._arguments))

    # As `subprocess.Popen` has them.

    def poll(self) -> int | None:
        return self.exitcode

    def wait(self, timeout: float | None = None) -> None:
        self.join(timeout)

    def send_signal(self, number: int) -> None:
        if self.pid and self.is_alive():
            os.kill(self.pid, number)


Process = subprocess.Popen[bytes] | Fork


def check_alive(process: Process, name: str, log: Path) -> None:
    """Raise if it has ended. Status 2 is for bad input, which the last line of its log names."""
    if (code := process.poll()) == 2:
        raise InputError(log.read_text(errors="replace").strip().rpartition("\n")[2])
    if code is not None:
        how = f"was killed by {signal.Signals(-code).name}" if code < 0 else f"exited with status {code}"
        raise NodeDied(f"The {name} {how}. See {log}.")


def end(processes: Sequence[Process], patience_s: float = EXIT_S) -> None:
    try:
        for process in reversed(processes):
            process.terminate()
        for process in processes:
            with suppress(subprocess.TimeoutExpired):
                process.wait(patience_s)
    finally:
        for process in processes:
            process.kill()
            process.wait()


def children(pid: int) -> list[int]:
    return [*map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())]


def serve_the_launcher(name: str) -> None:
    """Take this name in `top` and `ps -e`, and end when whatever started this process does."""
    prctl = ctypes.CDLL(None).prctl
    prctl(PR_SET_NAME, name.encode())
    prctl(PR_SET_PDEATHSIG, signal.SIGTERM)


class Usage(NamedTuple):
    """Memory is resident memory, in which pages that processes share count in each."""

    cpu_s: float
    memory_mb: float
    peak_memory_mb: float


def usage(pid: int | None) -> Usage:
    status, stat = (Path(f"/proc/{pid}/{file}").read_text() for file in ("status", "stat"))
    ticks = sum(map(int, stat.rpartition(")")[2].split()[11:13]))
    kilobytes = dict(re.findall(r"(VmRSS|VmHWM):\s*(\d+)", status))  # a process that has just ended has neither
    return Usage(ticks / os.sysconf("SC_CLK_TCK"), *(int(kilobytes.get(key, 0)) / 1024 for key in ("VmRSS", "VmHWM")))


def age_s() -> float:
    """Of this process."""
    began_ticks = int(Path("/proc/self/stat").read_text().rpartition(")")[2].split()[19])
    return time.clock_gettime(time.CLOCK_BOOTTIME) - began_ticks / os.sysconf("SC_CLK_TCK")
