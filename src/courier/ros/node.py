"""What every node of ours has: the topic table, and a report on `diagnostics`."""

import time
from collections.abc import Callable, Iterable
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.event_handler import PublisherEventCallbacks, SubscriptionEventCallbacks
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from courier.errors import InputError
from courier.readings import Message
from courier.robot import Profile
from courier.ros import fields
from courier.ros.topics import DIAGNOSTICS, RELIABLE, Topic, topics


class CourierNode(Node):
    def __init__(self, name: str, profile: Profile, gives: Iterable[type[Message]] = (), **options: Any) -> None:
        # Each service and publisher is one more thing for the executor to poll at every message.
        super().__init__(name, start_parameter_services=False, **options)
        self.topics = topics(profile)
        self.outlets: dict[type[Message], list[tuple[Topic, Any]]] = {}
        self.speak(gives)
        self._spinner = SingleThreadedExecutor(context=self.context)
        self._spinner.add_node(self)

    # By default each endpoint also brings two watchers of mismatches, which make every wait several times dearer.
    # Our QoS cannot mismatch: we publish reliably, and hear others best-effort.

    def create_publisher(self, *args: Any, **options: Any) -> Any:
        unwatched = PublisherEventCallbacks(use_default_callbacks=False)
        return super().create_publisher(*args, **{"event_callbacks": unwatched, **options})

    def create_subscription(self, *args: Any, **options: Any) -> Any:
        unwatched = SubscriptionEventCallbacks(use_default_callbacks=False)
        return super().create_subscription(*args, **{"event_callbacks": unwatched, **options})

    def speak(self, kinds: Iterable[type[Message]]) -> None:
        """Get ready to publish these kinds of message."""
        for kind in kinds:
            self.outlets[kind] = [(t, self.create_publisher(t.ros_type, t.name, RELIABLE)) for t in self.topics[kind]]

    def publish(self, message: Message) -> None:
        (topic, publisher), *views = self.outlets[type(message)]
        publisher.publish(topic.encode(message))
        for view, publisher in views:
            if publisher.get_subscription_count():
                publisher.publish(view.encode(message))

    def listen(self, kind: type[Message], callback: Callable[[Any], None]) -> None:
        topic = self.topics[kind][0]

        def on_message(ros_message: Any) -> None:
            assert topic.decode
            try:
                callback(topic.decode(ros_message))
            except InputError as error:
                self.get_logger().warning(f"Ignored a message on {topic.name}. {error}")

        for qos in topic.heard_with:
            self.create_subscription(topic.ros_type, topic.name, on_message, qos)

    def spin_until(self, condition: Callable[[], object], timeout_s: float = float("inf")) -> bool:
        """Handle messages until `condition` holds, and return whether it did in time."""
        deadline = time.monotonic() + timeout_s
        while not condition():
            if (left_s := deadline - time.monotonic()) <= 0:
                return False
            self._spinner.spin_once(min(left_s, 0.1))
        return True

    def run(self, stopping: Callable[[], bool]) -> None:
        self.spin_until(stopping)

    def report_health(self, now: Callable[[], float], problem: Callable[[], str] = str) -> None:
        """Publish on `diagnostics` twice a second, and log each new problem."""
        publisher, logged = self.create_publisher(DiagnosticArray, DIAGNOSTICS, RELIABLE), ""

        def report() -> None:
            nonlocal logged
            if (found := problem()) and found != logged:
                self.get_logger().warning(found)
            logged = found
            level = DiagnosticStatus.ERROR if found else DiagnosticStatus.OK
            status = DiagnosticStatus(level=level, name=self.get_name(), message=found or "ok")
            publisher.publish(DiagnosticArray(header=fields.header(now(), ""), status=[status]))

        self.create_timer(0.5, report)
