"""The safety gate's node."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from std_srvs.srv import Trigger

from courier.geometry import Twist
from courier.messages import BaseCommand, SafetyMode, SafetyState
from courier.readings import Imu, Message, Odometry, Scan
from courier.robot import Profile
from courier.ros.stage_node import StageNode
from courier.ros.topics import ARM, DISARM, RESET
from courier.safety.gate import Gate

PARTING_S = 0.2  # a subscriber may drop what it has not yet read from a publisher that has left


class SafetyNode(StageNode):
    def __init__(self, gate: Gate, profile: Profile, wall_time: bool) -> None:
        super().__init__("safety", gate, profile, wall_time)
        self._logged = ""
        for name, request in ((RESET, gate.reset), (ARM, gate.arm), (DISARM, gate.disarm)):
            self.create_service(Trigger, name, partial(self._answer, request))

    def _is_urgent(self, kind: type[Message]) -> bool:
        return self._wall_time or super()._is_urgent(kind)

    def listen(self, kind: type[Message], callback: Callable[[Any], None], or_collect: bool = False) -> None:
        """After a hiccup of the computer it must judge by the newest readings, not by the head of a queue."""
        is_sensor = kind in (Odometry, Imu, Scan)
        super().listen(kind, self._on_reading if is_sensor else callback, is_sensor)

    def _on_reading(self, reading: Message) -> None:
        """Any reading may show an emergency. In simulated time they wait for the clock that follows them."""
        self._observe(reading)
        self.step()

    def _problem(self) -> str:
        command = self.topics[BaseCommand][0]
        return "; ".join(filter(None, (super()._problem(), self.type_mismatch(command) if self._wall_time else "")))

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
            if stop and stop != self._logged:
                self.get_logger().warning(f"{stop}, at {message.stamp:.3f} s")
            self._logged = stop

    def run(self, stopping: Callable[[], bool]) -> None:
        try:
            super().run(stopping)
        finally:  # however it ends, short of SIGKILL, the last word is zero
            self.publish(BaseCommand(self.now, Twist()))
            time.sleep(PARTING_S)
