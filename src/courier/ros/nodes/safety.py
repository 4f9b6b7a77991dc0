"""The safety gate's node."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from std_srvs.srv import Trigger

from courier.autonomy.safety.gate import Gate
from courier.core import stopline
from courier.core.errors import InputError
from courier.core.geometry import Twist
from courier.core.messages import BaseCommand, SafetyMode, SafetyState
from courier.core.profile import Profile
from courier.core.readings import CLOUDS, Estop, Imu, Message, Odometry, Scan, StopRequest
from courier.ros.nodes.stage import StageNode
from courier.ros.nodes.stop_buttons import Buttons
from courier.ros.topics import ARM, DISARM, FORGET, RESET

PARTING_S = 0.2  # a subscriber may drop what it has not yet read from a publisher that has left
CALL_PERIOD_S = 0.1  # of looking at the stop line while simulated time stands still


class SafetyNode(StageNode):
    def __init__(
        self, gate: Gate, profile: Profile, wall_time: bool, memory: Path | None = None, **options: Any
    ) -> None:
        super().__init__("safety", gate, profile, wall_time, **options)
        self._gate, self._stop, self._cause = gate, "", ""
        self._confirmation = stopline.SHADOW if profile.ros.shadow else stopline.LATCHED
        self._line = stopline.StopLine(self.context.get_domain_id(), profile.ros.stack_namespace)
        self._buttons = Buttons(self, self.topics[Estop][0].name, memory and memory / "stops.json")
        for button in self._buttons.held:
            self._observe(Estop(0.0, True, button))
        self.speak((StopRequest,))
        services = {RESET: self._reset, FORGET: self._forget, ARM: gate.arm, DISARM: gate.disarm}
        for name, request in services.items():
            self.create_service(Trigger, name, partial(self._answer, request))
        self.create_timer(CALL_PERIOD_S, self._take_calls)

    def destroy_node(self) -> None:
        self._line.close()
        super().destroy_node()

    def step(self) -> None:
        self._take_calls()
        super().step()

    def _take_calls(self) -> None:
        if callers := self._line.callers():
            self._observe(StopRequest(0.0))
            super().step()
            self.publish(StopRequest(0.0))  # for the record, and for a stop test, which must give way
            for caller in callers:
                stopline.confirm(caller, self._confirmation)

    def _on_button(self, message: Any, info: Any) -> None:
        for change in self._buttons.hear(message.data, info):
            self._on_message(change)
        self._remember()

    def _remember(self) -> None:
        try:
            self._buttons.remember()
        except (InputError, OSError) as error:  # a full disk must not end the gate
            self.get_logger().error(f"A restart would forget who holds the stop. {error}", once=True)

    def _reset(self, now: float) -> tuple[bool, str]:
        buttons = self._buttons
        if not buttons.held:
            return self._gate.reset(now)
        self._remember()
        if len(gone := buttons.gone()) < len(buttons.held):
            return False, f"Not reset: the emergency stop is pressed, by {buttons.names(list(buttons.held))}."
        return False, (
            f"Not reset: the emergency stop was pressed by {buttons.names(gone)}, which can no longer be heard. "
            "Check that nobody is holding it, and then run `courier reset --forget`."
        )

    def _forget(self, _: float) -> tuple[bool, str]:
        names = self._buttons.names(self._buttons.gone())
        for change in self._buttons.forget_the_gone():
            self._observe(change)
        self._remember()
        return bool(names), f"Forgot the stop of {names}." if names else "No stop button has left while it was held."

    def _is_urgent(self, kind: type[Message]) -> bool:
        return self._wall_time or super()._is_urgent(kind)

    def listen(self, kind: type[Message], callback: Callable[[Any], None], or_collect: bool = False) -> None:
        """After a hiccup of the computer it must judge by the newest readings, not by the head of a queue."""
        if kind is Estop:
            topic = self.topics[Estop][0]
            for qos in topic.heard_with:
                self.create_subscription(topic.ros_type, topic.name, self._on_button, qos)
            return
        is_sensor = kind in (Odometry, Imu, Scan, *CLOUDS)
        super().listen(kind, self._on_reading if is_sensor else callback, is_sensor)

    def _on_reading(self, reading: Message) -> None:
        """Any reading may show an emergency. In simulated time they wait for the clock that follows them."""
        self._take_in(reading)
        self.step()

    def _problem(self) -> str:
        command = self.topics[BaseCommand][0]
        mismatch = self.type_mismatch(command) if self._wall_time else ""
        return "; ".join(filter(None, (super()._problem(), mismatch, *self._gate.findings.values())))

    def _remark(self) -> str:
        return self._cause

    def _answer(
        self, request: Callable[[float], tuple[bool, str]], _: Trigger.Request, response: Trigger.Response
    ) -> Trigger.Response:
        self.catch_up()  # or after a hiccup it would take readings that are waiting for silence
        response.success, response.message = request(self.now)
        self.get_logger().info(response.message)
        self.step()
        return response

    def publish(self, message: Message) -> None:
        super().publish(message)
        if isinstance(message, SafetyState):
            stopped = message.mode in (SafetyMode.PROTECTIVE_STOP, SafetyMode.EMERGENCY_STOP)
            stop = f"{message.mode} ({message.cause}): {message.reason}" if stopped else ""
            if stop and stop != self._stop:
                self.get_logger().warning(f"{stop}, at {message.stamp:.3f} s")
            self._stop, self._cause = stop, f"{message.mode}: {message.reason}" if stopped else ""

    def run(self, stopping: Callable[[], bool]) -> None:
        try:
            super().run(stopping)
        finally:  # however it ends, short of SIGKILL, the last word is zero
            self.publish(BaseCommand(self.now, Twist()))
            time.sleep(PARTING_S)
