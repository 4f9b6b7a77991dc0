"""The stack on a real base: start the nodes, fit them to what the base says of itself, and tell the user what is up."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import rclpy

from courier.autonomy.safety import watchdog
from courier.core.geometry import Pose
from courier.core.messages import STILL, BaseCommand, Estimate, Floor, Health, InitialPose, SafetyMode, SafetyState
from courier.core.readings import Message
from courier.ros.base_probe import BaseProbe, differences
from courier.ros.graph import Graph
from courier.ros.topics import stop_flag_type
from courier.runs.run_config import RunConfig
from courier.web.address import URL_FILE

FIRST_LOOK_S = 4.0  # a base that is already up is heard within this, which saves starting the nodes twice
MOUNTS_S = 3.0  # after the sensors, for tf_static
LOOK_PERIOD_S = 0.25
PARTING_S, LAST_WORD_S = 0.3, 0.6
WAITING, HEARD = "Waiting for the base", "The base is there."
BEYOND_LOOPBACK = "a base on another computer, or on other middleware, needs --network"
START_COVARIANCE = np.diag((0.2, 0.2, 0.15)) ** 2


class Start(NamedTuple):
    level: int
    pose: Pose


class Deployment:
    def __init__(
        self, context: rclpy.Context, config: RunConfig, folder: Path, start: Start | None, say: Callable[[str], None]
    ) -> None:
        """`start` is where the robot stands on the map, if the user knows."""
        self._config, self._folder, self._start, self._say = config, folder, start, say
        self._probe = BaseProbe(context, config.profile)
        self._probe.speak((Floor, InitialPose))
        self._watchdog = watchdog.Watchdog()
        self._probe.follow((BaseCommand,), self._overhear)
        self._said: dict[str, str] = {}
        self._heard_at: float | None = None

    def first_look(self) -> None:
        """Before any node starts: refuse a simulator's domain, and take the mounts of a base that is up."""
        ros, deadline = self._config.profile.ros, time.monotonic() + FIRST_LOOK_S
        while not self._knows_the_base() and time.monotonic() < deadline:
            time.sleep(0.05)
        self._adopt()
        self._tell_of_the_base()
        if stop_flag_type(ros.base_stop) is None:
            self._say(
                f"Warning: {ros.base_stop.type} is not installed, so the base's own stop on {ros.topics.base_stop} "
                "is not read. Install its package, or pass the stop on as a Bool on base_stop."
            )

    def run(self, graph: Graph, stopping: Callable[[], bool], on_ready: Callable[[], None]) -> None:
        probe, ready = self._probe, False
        try:
            while not probe.spin_until(lambda: self._keep_watch() or stopping(), LOOK_PERIOD_S):
                graph.check()
                known = self._knows_the_base()
                if known and self._adopt():
                    self._say("Starting the nodes again, to fit.")
                    (self._folder / URL_FILE).unlink(missing_ok=True)
                    graph.restart([name for name in graph.processes if name != "recorder"])
                    probe.forget()
                    ready = False
                self._tell_of_the_base()
                if known:  # or nodes that are about to start again might use it up
                    self._tell_start()
                if ready:
                    self._tell_of_the_nodes()
                elif ready := known and self._is_up(graph):
                    on_ready()
        finally:
            graph.end("safety", PARTING_S)
            self._say_the_last_word()

    def _overhear(self, message: Message) -> None:
        if isinstance(message, BaseCommand):
            self._watchdog.observe(message, time.monotonic())

    def _keep_watch(self) -> bool:
        """The probe wakes for this every `watchdog.PERIOD_S`."""
        if self._watchdog.step(time.monotonic()):
            self._send_zero()
        return False

    def _send_zero(self) -> None:
        if BaseCommand not in self._probe.outlets:  # no sooner, so that the gate is the base's only publisher
            self._probe.speak((BaseCommand,))
        self._probe.publish(BaseCommand(time.time(), STILL))

    def _knows_the_base(self) -> bool:
        self._probe.look()
        if self._probe.unheard:
            return False
        self._heard_at = self._heard_at or time.monotonic()
        return not self._probe.unplaced or time.monotonic() > self._heard_at + MOUNTS_S

    def _adopt(self) -> bool:
        """Save the profile as the base has corrected it, if that makes a difference."""
        if notes := differences(self._config.profile, self._probe.found):
            self._say(f"The base says that {'; '.join(notes)}.")
            self._config = self._config.model_copy(update={"profile": self._probe.found})
            self._config.save(self._folder)
        return bool(notes)

    def _is_up(self, graph: Graph) -> bool:
        probe = self._probe
        answering = probe.health.keys() >= graph.processes.keys() and probe.has_heard(SafetyState)
        return answering and (self._folder / URL_FILE).exists() and self._start is None

    def _tell_start(self) -> None:
        """Until localization has taken it. A robot's first position is no later position, so never again after that."""
        start, estimate = self._start, self._probe.heard(Estimate)
        if not start or (estimate and estimate.health is not Health.LOST and estimate.level == start.level):
            self._start = None
            return
        self._probe.publish(Floor(time.time(), start.level))
        self._probe.publish(InitialPose(time.time(), start.pose, START_COVARIANCE))

    def _tell_of_the_base(self) -> None:
        probe = self._probe
        if probe.unheard:
            self._news("base", f"{WAITING}: {probe.awaited('' if self._config.network else BEYOND_LOOPBACK)}.")
        elif self._said.get("base", "").startswith(WAITING):
            self._news("base", HEARD)
        elif probe.unplaced and self._knows_the_base():
            frames = ", ".join(probe.unplaced)
            self._news("base", f"Warning: tf does not say where {frames} is, so the profile's mount is used.")
        mismatch = probe.type_mismatch(probe.base_command)
        self._news("command", mismatch and f"Warning: {mismatch}. Change ros.command_type in the profile.")

    def _tell_of_the_nodes(self) -> None:
        for node, health in self._probe.health.items():
            recovered = f"The {node} node is well again." * bool(self._said.get(node))
            self._news(node, recovered if health == "ok" else f"The {node} node: {health}.")
        state = self._probe.latest(SafetyState)
        latched = state.mode is SafetyMode.EMERGENCY_STOP and state.cause != "startup"
        self._news("stop", f"Emergency stop: {state.reason}." * latched)

    def _news(self, subject: str, text: str) -> None:
        if text and text != self._said.get(subject):
            self._say(text)
        self._said[subject] = text

    def _say_the_last_word(self) -> None:
        """A gate that froze or was killed could not send its zero, and some bases keep their last command for ever."""
        deadline = time.monotonic() + LAST_WORD_S
        while time.monotonic() < deadline:
            self._send_zero()
            time.sleep(0.05)
