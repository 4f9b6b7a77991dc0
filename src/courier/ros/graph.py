"""The one table of which nodes each mode starts, and the processes that run them."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Self

from courier.autonomy.schedule import SCHEDULE, running
from courier.core import durable_state
from courier.core.errors import InputError
from courier.core.files import is_file
from courier.core.threads import ONE_THREAD
from courier.ros.domains import Claim, environment, running_graphs
from courier.ros.processes import Fork, Process, Usage, check_alive, end, spawn, usage
from courier.runs.run_config import load_config

if TYPE_CHECKING:
    from courier.ros.client import Client

MODES = {
    "sim": ("sim", *SCHEDULE, "console"),
    "deliver": ("sim", *SCHEDULE, "console", "recorder"),
    "fleet": ("sim", *SCHEDULE, "recorder"),  # its first robot, with the world that all share
    "fleet_member": (*SCHEDULE, "recorder"),  # and each of the others
    "stop_rig": (*SCHEDULE,),  # the rig plays the base
    "robot": (*SCHEDULE, "console", "recorder"),
}
ENTRY = "courier.ros.main"


def _neighbours(domain: int | None) -> list[Path]:
    return [] if domain is None else list(filter(is_file, running_graphs(domain).values()))


class Graph:
    """Use it in a `with` block: no process outlives that. Each node adds to `logs/NAME.log` beside the config."""

    def __init__(
        self, mode: str, config: Path, domain: int | None = None, flags: Sequence[str] = (), fork: bool = False
    ) -> None:
        """The config's profile gives the namespace. Graphs in different namespaces may share a domain.

        With `fork` it starts several times as fast, on the terms that `Fork` states.
        """
        run = self._run = load_config(config)
        if any(load_config(path).on_robot != run.on_robot for path in _neighbours(domain)):
            raise InputError(f"A simulation and a real robot cannot share ROS domain {domain}. Give another --domain.")
        self._claim = Claim(domain, config, run.profile.ros.stack_namespace)
        self.domain = self._claim.domain
        self._names = [name for name in MODES[mode] if name in running(run.settings) or name not in SCHEDULE]
        self._names += ["link"] * bool(mode == "robot" and run.membership)
        self._scratch = TemporaryDirectory(prefix="courier-")  # a simulated robot remembers as long as its world lasts
        remembered = durable_state.folder_of(run.profile, self.domain) if run.on_robot else self._scratch.name
        paths = "--config", str(config), "--memory", str(remembered)
        self._arguments = *paths, *flags, "--ros-args", "--disable-external-lib-logs"
        self._fork, self._logs = fork, config.parent / "logs"
        self.processes: dict[str, Process] = {}

    def __enter__(self) -> Self:
        self._logs.mkdir(exist_ok=True)
        try:
            for name in self._names:
                self.start(name)
        except BaseException:  # such as Ctrl-C
            self.__exit__()
            raise
        return self

    def start(self, name: str) -> None:
        variables = environment(self.domain, self._run.network) | ONE_THREAD
        with self._log(name).open("ab") as log:
            self.processes[name] = (Fork if self._fork else spawn)(ENTRY, (name, *self._arguments), variables, log)

    @contextmanager
    def client(self) -> Iterator["Client"]:
        """A node in this process, whose every wait ends if one of the graph's dies."""
        from courier.ros.client import Client, joined  # no sooner: see `Fork`

        with joined(self.domain, self._run.network) as context:
            yield Client(context, self._run.profile, self.check)

    def check(self) -> None:
        """Raise if a node has died. A policy that only proposes is not missed, unless its input was bad."""
        for name, process in self.processes.items():
            spare = name == "policy" and "controller" in self.processes
            if not spare or process.poll() == 2:
                check_alive(process, f"{name} node", self._log(name))

    def usage(self) -> dict[str, Usage]:
        """Of this process and the living nodes."""
        living = {name: process.pid for name, process in self.processes.items() if process.poll() is None}
        return {name: usage(pid) for name, pid in {"launcher": os.getpid(), **living}.items()}

    def peak_memory_mb(self) -> int:
        return round(sum(used.peak_memory_mb for used in self.usage().values()))

    def restart(self, names: Sequence[str]) -> None:
        """Start these nodes afresh, from the config as it now stands."""
        end([self.processes[name] for name in names])
        for name in names:
            self.start(name)

    def end(self, name: str, patience_s: float) -> None:
        end([self.processes[name]], patience_s)

    def __exit__(self, *_: object) -> None:
        try:
            end(list(self.processes.values()))
        finally:
            self._claim.release()
            self._scratch.cleanup()

    def _log(self, name: str) -> Path:
        return self._logs / f"{name}.log"
