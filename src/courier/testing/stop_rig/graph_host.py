"""The stack as its real processes, on wall time. The rig is the node that plays their base."""

import gc
import math
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from signal import SIGCONT, SIGINT, SIGSTOP, SIGTERM, Signals
from typing import Any

import rclpy
from diagnostic_msgs.msg import DiagnosticArray

from courier.autonomy.schedule import sensed
from courier.core import messages as m
from courier.core import readings as r
from courier.core.errors import RunError
from courier.core.geometry import Pose
from courier.ros.client import ANSWER_S, LOOK_PERIOD_S, START_S, joined
from courier.ros.graph import Graph
from courier.ros.nodes.base import CourierNode, another_base
from courier.ros.processes import Process, end
from courier.ros.topics import DIAGNOSTICS, RELIABLE
from courier.runs.run_config import RunConfig
from courier.testing.stop_rig.graph_link import GraphLink
from courier.testing.stop_rig.host import OVERHEARD, SECOND, Heard, Host
from courier.testing.stop_rig.trial import Trial

BASE_GIVES = (r.Odometry, r.Imu, r.Bumper, r.BaseStop)
OPERATOR_GIVES = (r.Estop, r.Supervisor, r.Ground, m.AutonomyRequest, m.OperatorInput, m.InitialPose, m.GoalRequest)
RIG_GIVES = (*BASE_GIVES, *OPERATOR_GIVES, r.StopRequest, m.SpeedCap, m.NavCommand)
CATCH_UP_S = 0.2  # for a node that was suspended to empty its queues


@contextmanager
def busy_processes(per_core: int) -> Iterator[int]:
    """Yields how many there are. They end with this process too, however that dies."""
    spin = sys.executable, "-S", "-c", f"import os\nwhile os.getppid() == {os.getpid()}: pass"
    started = [subprocess.Popen(spin) for _ in range(per_core * len(os.sched_getaffinity(0)))]
    try:
        yield len(started)
    finally:
        end(started)


@contextmanager
def graph_host(config: RunConfig, path: Path) -> Iterator["GraphHost"]:
    """Start the stack from the config saved at `path`, on loopback and in a domain of its own."""
    with Graph("stop_rig", path, flags=["--wall-time"]) as graph, joined(graph.domain) as context:
        host = GraphHost(graph, context, config)
        # Raised inside the middleware, KeyboardInterrupt comes out as some other error, so it waits for a safe spot.
        handlers = {number: signal.signal(number, lambda *_: host.interrupted.set()) for number in (SIGINT, SIGTERM)}
        try:
            host.wait_until_ready()
            yield host
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)
            host.relieve()


class GraphHost(GraphLink, Host):
    def __init__(self, graph: Graph, context: rclpy.Context, config: RunConfig) -> None:
        super().__init__(
            CourierNode("rig", config.profile, (*RIG_GIVES, *sensed(config.profile)), context=context),
            (*OVERHEARD, m.MissionStatus),
        )
        self._graph, self.interrupted = graph, threading.Event()
        self._second_button = CourierNode("second_button", config.profile, (r.Estop,), context=context)
        self._latest: dict[type[r.Message], Any] = {}
        self._alive: set[str] = set()
        self._suspended = False
        self._killed: dict[str, Process] = {}
        self._load = ExitStack()
        self._origin = self._odom_pose = Pose()
        self._node.create_subscription(DiagnosticArray, DIAGNOSTICS, self._on_diagnostics, RELIABLE)

    def _on_diagnostics(self, report: DiagnosticArray) -> None:
        self._alive |= {status.name for status in report.status}

    def wait_until_ready(self) -> None:
        deadline = self.now + START_S
        while not (self._alive >= self._graph.processes.keys() and self._resets.service_is_ready()):
            self.listen(self.now + LOOK_PERIOD_S)
            self._graph.check()
            if self.now > deadline:
                raise RunError(f"The nodes did not start within {START_S:.0f} s.")
        if complaint := another_base(self._node, self._node.get_name()):
            raise RunError(complaint)

    def begin(self, trial: Trial, with_goal: bool) -> None:
        self._graph.check()
        gc.collect()
        gc.freeze()  # a full collection in mid-trial would stall the base
        self._origin = self._odom_pose  # each trial has a new body, but odometry must be continuous
        self.listen(self.now)

    def end(self) -> None:
        """An emergency stop ends the trial: it pauses the mission, so that nothing drives when the fault is gone."""
        self.relieve()
        for name in list(self._killed):
            self._restart(name)
        self.wait_until_ready()
        self.listen(self.now + CATCH_UP_S * self._suspended)
        self._suspended, deadline = False, self.now + ANSWER_S
        self._latest.pop(m.SafetyState, None)
        while not self._is_stopped and self.now < deadline:
            self.send(r.Estop(0.0, True))
            self.listen(self.now + LOOK_PERIOD_S)
        self.send(r.Estop(0.0, False))

    @property
    def _is_stopped(self) -> bool:
        gate, job = self._latest.get(m.SafetyState), self._latest.get(m.MissionStatus, m.MissionStatus(0.0))
        latched = gate is not None and gate.mode is m.SafetyMode.EMERGENCY_STOP
        return latched and (job.paused or job.phase is not m.Phase.TO_GOAL)

    def relieve(self) -> None:
        """End the busy processes, and wake any node that was suspended."""
        self._load.close()
        for process in self._graph.processes.values():
            process.send_signal(SIGCONT)

    def send(self, message: r.Message) -> None:
        if isinstance(message, r.Odometry) and math.isfinite(sum(message.pose)):
            self._odom_pose = self._origin.compose(message.pose)
            message = replace(message, pose=self._odom_pose)
        is_second = isinstance(message, r.Estop) and message.source == SECOND
        (self._second_button if is_second else self._node).publish(message)

    def listen(self, until: float) -> list[Heard]:
        if self.interrupted.is_set():
            raise KeyboardInterrupt
        heard = super().listen(until)
        self._latest |= {type(message): message for _, message in heard}
        return heard

    def signal(self, node: str, number: Signals) -> None:
        self._graph.processes[node].send_signal(number)
        self._suspended = number is SIGSTOP
        if not self._suspended:
            self._killed[node] = self._graph.processes[node]

    def restart_gate(self) -> None:
        self._restart("safety")

    def _restart(self, name: str) -> None:
        (process := self._killed.pop(name)).kill()
        process.wait()
        self._alive.discard(name)
        self._graph.start(name)

    def saturate_cpu(self) -> None:
        self._load.enter_context(busy_processes(per_core=2))
