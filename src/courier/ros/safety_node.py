"""The safety gate's node."""

import time
from collections.abc import Callable
from functools import partial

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

    def _on_message(self, message: Message) -> None:
        super()._on_message(message)
        # Any reading may show an emergency. In simulated time the clock that follows it does this.
        if self._wall_time and isinstance(message, Odometry | Imu | Scan):
            self.step()

    def _problem(self) -> str:
        command = self.topics[BaseCommand][0]
        return "; ".join(filter(None, (super()._problem(), self._wall_time and self.type_mismatch(command))))

    def _answer(
        self, request: Callable[[float], tuple[bool, str]], _: Trigger.Request, response: Trigger.Response
    ) -> Trigger.Response:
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
