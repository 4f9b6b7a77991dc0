"""The one table of which nodes each mode starts, and the processes that run them."""

import os
import re
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from courier.errors import InputError, NodeDied
from courier.files import is_file
from courier.recipe import load_recipe
from courier.ros.domains import Claim, environment, running_graphs
from courier.schedule import SCHEDULE, running
from courier.threads import ONE_THREAD

MODES = {
    "sim": ("sim", *SCHEDULE, "console"),
    "deliver": ("sim", *SCHEDULE, "console", "recorder"),
    "fleet": ("sim", *SCHEDULE, "recorder"),  # its first robot, with the world that all share
    "crew": (*SCHEDULE, "recorder"),  # and each of the others
    "stoptest": (*SCHEDULE,),  # the rig plays the base
    "robot": (*SCHEDULE, "console", "recorder"),
}
EXIT_S = 5.0


def commands(mode: str, recipe: Path, flags: Sequence[str] = ()) -> dict[str, list[str]]:
    """The command line of each node."""
    stages = running(load_recipe(recipe).settings)
    names = [name for name in MODES[mode] if name in stages or name not in SCHEDULE]
    return {name: [sys.executable, "-m", "courier.ros.main", name, "--recipe", str(recipe), *flags] for name in names}


def _neighbours(domain: int | None) -> list[Path]:
    return [recipe for (used, _), recipe in running_graphs().items() if used == domain and is_file(recipe)]


class Graph:
    """Use it in a `with` block: no process outlives that. Each node logs to `logs/NAME.log` beside the recipe."""

    def __init__(self, mode: str, recipe: Path, domain: int | None = None, flags: Sequence[str] = ()) -> None:
        """The recipe's profile gives the namespace. Graphs in different namespaces may share a domain."""
        run = load_recipe(recipe)
        if any(load_recipe(path).on_robot != run.on_robot for path in _neighbours(domain)):
            raise InputError(f"A simulation and a real robot cannot share ROS domain {domain}. Give another --domain.")
        self._claim, self._network = Claim(domain, recipe, run.profile.ros.stack_namespace), run.network
        self.domain = self._claim.domain
        self._commands, self._logs = commands(mode, recipe, flags), recipe.parent / "logs"
        self.processes: dict[str, subprocess.Popen[bytes]] = {}

    def __enter__(self) -> Self:
        self._logs.mkdir(exist_ok=True)
        for name in self._commands:
            self._log(name).unlink(missing_ok=True)
            self.start(name)
        return self

    def start(self, name: str) -> None:
        variables = os.environ | environment(self.domain, self._network) | ONE_THREAD
        with self._log(name).open("ab") as log:
            # In a session of its own Ctrl-C does not reach it, so the launcher can stop the robot first.
            self.processes[name] = subprocess.Popen(
                [*self._commands[name], "--ros-args", "--disable-external-lib-logs"],
                env=variables,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def check(self) -> None:
        """Raise if a node has died. A policy that only proposes is not missed, unless its input was bad."""
        for name, process in self.processes.items():
            spare = name == "policy" and "controller" in self.processes
            if (code := process.poll()) is not None and (code == 2 or not spare):
                last_words = self._log(name).read_text(errors="replace").strip().rpartition("\n")[2]
                if code == 2:
                    raise InputError(last_words)
                how = f"was killed by {signal.Signals(-code).name}" if code < 0 else f"exited with status {code}"
                raise NodeDied(f"The {name} node {how}. See {self._log(name)}.")

    def peak_memory_mb(self) -> int:
        """The peaks of this process and the living nodes, added up. Shared libraries count in each."""
        living = [process.pid for process in self.processes.values() if process.poll() is None]
        statuses = (Path(f"/proc/{pid}/status").read_text() for pid in (os.getpid(), *living))
        return sum(int(kb) for status in statuses for kb in re.findall(r"VmHWM:\s*(\d+)", status)) // 1024

    def restart(self, names: Sequence[str]) -> None:
        """Start these nodes afresh, from the recipe as it now stands."""
        _end([self.processes[name] for name in names])
        for name in names:
            self.start(name)

    def __exit__(self, *_: object) -> None:
        try:
            _end(list(self.processes.values()))
        finally:
            self._claim.release()

    def _log(self, name: str) -> Path:
        return self._logs / f"{name}.log"


def _end(processes: Sequence["subprocess.Popen[bytes]"]) -> None:
    try:
        for process in reversed(processes):
            process.terminate()
        for process in processes:
            with suppress(subprocess.TimeoutExpired):
                process.wait(EXIT_S)
    finally:
        for process in processes:
            process.kill()
            process.wait()
