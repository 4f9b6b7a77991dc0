"""The link to a running graph, on wall time."""

import time
from collections.abc import Iterable
from typing import Any

from std_srvs.srv import Trigger

from courier.core.readings import Message
from courier.ros.nodes.base import CourierNode, arrivals
from courier.ros.topics import RESET
from courier.testing.stop_rig.host import Answer, Heard


class GraphLink:
    def __init__(self, node: CourierNode, heard: Iterable[type[Message]]) -> None:
        self._node = node
        self._resets: Any = node.create_client(Trigger, RESET)
        self._inboxes = [
            (topic, node.inbox(topic.ros_type, topic.name, qos))
            for topic in (node.topics[kind][0] for kind in heard)
            for qos in topic.heard_with
        ]

    @property
    def now(self) -> float:
        return time.time()

    def send(self, message: Message) -> None:
        self._node.publish(message)

    def listen(self, until: float) -> list[Heard]:
        """The middleware notes each arrival, so that messages can wait here and add nothing to a latency."""
        self._node.spin_until(lambda: False, max(until - self.now, 0.002))  # one that is behind must still listen
        heard = []
        for topic, inbox in self._inboxes:
            assert topic.decode
            heard += [Heard(at, topic.decode(message)) for message, at in arrivals(inbox)]
        return sorted(heard, key=lambda each: each.at)

    def request_reset(self) -> Answer:
        if not self._resets.service_is_ready():
            return lambda: (False, f"The {RESET} service is not there.")
        future = self._resets.call_async(Trigger.Request())
        return lambda: (future.result().success, future.result().message) if future.done() else None
