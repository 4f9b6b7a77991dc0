"""The teleop stage's node. It suits itself to the usual ROS teleop tools, and sleeps while nobody drives."""

import time
from collections.abc import Callable
from typing import Any

import rclpy
from geometry_msgs import msg as geometry
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rosgraph_msgs.msg import Clock

from courier.autonomy.schedule import SURROUNDINGS
from courier.autonomy.teleop.teleoperator import Teleoperator
from courier.core.geometry import Twist
from courier.core.messages import Autonomy, OperatorInput, TeleopCommand
from courier.core.profile import Profile
from courier.core.readings import Message
from courier.ros.conversion.base_messages import command_from_ros
from courier.ros.nodes.base import ConditionalGroup, waiting
from courier.ros.nodes.stage import SILENT_S, StageNode
from courier.ros.topics import CLOCK

NAP_S = 0.3  # of simulated time. The gate's next report comes sooner, and wakes it


class TeleopNode(StageNode):
    def __init__(self, teleoperator: Teleoperator, profile: Profile, wall_time: bool, **options: Any) -> None:
        self._teleoperator, self._while_assisting = teleoperator, ConditionalGroup(self._is_assisting)
        self._napping = False
        super().__init__("teleop", teleoperator, profile, wall_time, **options)
        self._hear_unstamped_input()

    def _is_urgent(self, kind: type[Message]) -> bool:
        return True

    def listen(self, kind: type[Message], callback: Callable[[Any], None], or_collect: bool = False) -> None:
        if kind in SURROUNDINGS:
            for topic in self.sources(kind):
                shallow = QoSProfile(depth=2, reliability=topic.heard_with[0].reliability)
                self.subscribe(topic, callback, shallow, self._while_assisting)
        else:
            super().listen(kind, callback, or_collect)

    def _hear_unstamped_input(self) -> None:
        """Tools send Twist or TwistStamped. A DDS participant knows a topic by one type, so this takes a second."""
        context, topic = rclpy.Context(), self.topics[OperatorInput][0]
        context.init([], initialize_logging=False, domain_id=self.context.get_domain_id())
        self.context.on_shutdown(context.try_shutdown)
        bare = {"context": context, "enable_rosout": False, "start_parameter_services": False}
        self._second = Node("teleop_unstamped", namespace=self.get_namespace(), **bare)  # type: ignore[arg-type]
        self._second.create_subscription(
            geometry.Twist,
            self.resolve_topic_name(topic.name),
            lambda twist: self._on_message(command_from_ros(OperatorInput, twist)),
            topic.heard_with[0],
        )
        self._executor.add_node(self._second)

    def _hear_clock(self) -> None:
        """While nobody drives, it looks at the simulated clock only when a message comes."""
        awake = ConditionalGroup(lambda: not self._is_asleep())
        self._ticks = self.create_subscription(Clock, CLOCK, self._on_clock, QoSProfile(depth=1), callback_group=awake)

    def _finish(self, until: float) -> None:
        idle = self._teleoperator.level is Autonomy.AUTONOMOUS
        self._napping = idle and until > 0  # at time zero the simulator is still asking who is there
        super()._finish(until + NAP_S * idle)

    def _is_asleep(self) -> bool:
        return self._napping and not self._is_behind and self._teleoperator.level is Autonomy.AUTONOMOUS

    def _on_message(self, message: Message) -> None:
        for tick in waiting(self._ticks) if self._napping else ():
            self._on_clock(tick)
        self._teleoperator.inputs.wall_now = self._steady.steady_s(time.time())  # as its stamp will be
        super()._on_message(message)

    def _is_assisting(self) -> bool:
        return self._teleoperator.level is Autonomy.ASSISTED

    def _problem(self) -> str:
        if not self._is_assisting():
            self._heard_at = dict.fromkeys(self._heard_at, self.now)
        at, kind = self._teleoperator.inputs.mistimed
        if self.now - at < SILENT_S:
            topic = self.topics[kind][0].name
            return f"input on {topic} is ignored: it is late, or its sender's clock differs from the robot's"
        return super()._problem()

    def run(self, stopping: Callable[[], bool]) -> None:
        try:
            super().run(stopping)
        finally:
            if self._teleoperator.level is not Autonomy.AUTONOMOUS:
                self.publish(TeleopCommand(self.now, Twist()))
