"""The link to a robot's running graph."""

import os
import time
from collections.abc import Callable
from typing import Any

import rclpy
from std_srvs.srv import Trigger

from courier.messages import AutonomyRequest, OperatorInput
from courier.readings import Estop, Message
from courier.robot import Profile
from courier.ros.node import CourierNode, arrivals
from courier.ros.topics import RESET
from courier.standin.description import NODE_NAME
from courier.stoptest.host import Heard
from courier.stoptest.live.operator import HEARD


class GraphLink:
    def __init__(self, context: rclpy.Context, profile: Profile) -> None:
        gives = Estop, OperatorInput, AutonomyRequest
        self._node = node = CourierNode(f"stop_test_{os.getpid()}", profile, gives, context=context)
        self._resets: Any = node.create_client(Trigger, RESET)
        self._inboxes = [
            (topic, node.inbox(topic.ros_type, topic.name, qos))
            for topic in (node.topics[kind][0] for kind in HEARD)
            for qos in topic.heard_with
        ]

    @property
    def now(self) -> float:
        return time.time()

    @property
    def sees_a_stand_in(self) -> bool:
        return (NODE_NAME, self._node.get_namespace()) in self._node.get_node_names_and_namespaces()

    def send(self, message: Message) -> None:
        self._node.publish(message)

    def listen(self, until: float) -> list[Heard]:
        """The middleware notes each arrival, so that messages can wait here and add nothing to a latency."""
        self._node.spin_until(lambda: False, max(until - self.now, 0.002))
        heard = []
        for topic, inbox in self._inboxes:
            assert topic.decode
            heard += [Heard(at, topic.decode(message)) for message, at in arrivals(inbox)]
        return sorted(heard, key=lambda each: each.at)

    def request_reset(self) -> Callable[[], tuple[bool, str] | None]:
        if not self._resets.service_is_ready():
            return lambda: (False, f"The {RESET} service is not there.")
        future = self._resets.call_async(Trigger.Request())
        return lambda: (future.result().success, future.result().message) if future.done() else None
