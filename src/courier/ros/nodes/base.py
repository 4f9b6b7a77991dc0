"""What every node of ours has: the topic table, and a report on `diagnostics`."""

import time
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.callback_groups import CallbackGroup, MutuallyExclusiveCallbackGroup
from rclpy.event_handler import PublisherEventCallbacks, SubscriptionEventCallbacks
from rclpy.executors import SingleThreadedExecutor, TimeoutException
from rclpy.node import Node
from rclpy.parameter_service import ParameterService
from rclpy.qos import QoSProfile
from rclpy.subscription import Subscription

from courier.core.errors import InputError
from courier.core.profile import Profile
from courier.core.readings import Message
from courier.ros.conversion import fields
from courier.ros.nodes.fast_wait import FastWait
from courier.ros.topics import DIAGNOSTICS, LATCHED, RELIABLE, Topic, topics, type_name

HARDWARE_ID = "campus_courier"
PARAMETER_PERIOD_S = 0.5
LONGEST_WAIT_S = 0.1


class ConditionalGroup(MutuallyExclusiveCallbackGroup):
    """Subscriptions that the executor leaves alone unless a condition holds. Their newest messages wait for it."""

    def __init__(self, condition: Callable[[], bool]) -> None:
        super().__init__()
        self._condition = condition

    def can_execute(self, entity: Any) -> bool:
        return self._condition() and super().can_execute(entity)


def arrivals(subscription: Subscription) -> Iterator[tuple[Any, float]]:
    """Take the messages that have arrived, each with the wall time at which it did."""
    for _ in range(subscription.qos_profile.depth):
        if not (taken := subscription.handle.take_message(subscription.msg_type, subscription.raw)):
            return
        yield taken[0], taken[1]["received_timestamp"] / 1e9


def waiting(subscription: Subscription) -> Iterator[Any]:
    """Take the messages that have arrived. Waking the executor for each would cost more than most stages' work."""
    return (message for message, _ in arrivals(subscription))


def problems_in(report: DiagnosticArray) -> dict[str, str]:
    """For each node of ours in a report, what is wrong with it, or nothing. A base may report on the same topic."""
    ours = (status for status in report.status if status.hardware_id == HARDWARE_ID)
    return {status.name: "".join(pair.value for pair in status.values if pair.key == "problem") for status in ours}


def another_base(node: Node, ours: str = "", under: str = "/") -> str:
    """The complaint that anything but one node called `ours` publishes odometry under a namespace, if it does.

    By any topic's name: a Jackal's is not `odom`, but it obeys `cmd_vel` all the same.
    """
    for topic, types in node.get_topic_names_and_types():
        is_odometry = topic.startswith(under) and "nav_msgs/msg/Odometry" in types
        if is_odometry and [end.node_name for end in node.get_publishers_info_by_topic(topic)] not in ([], [ours]):
            return f"Something else publishes {topic[1:]} in this ROS domain. It may be a real base: use another."
    return ""


class CourierNode(Node):
    def __init__(self, name: str, profile: Profile, gives: Iterable[type[Message]] = (), **options: Any) -> None:
        # Each service and publisher is one more thing for the executor to poll at every message.
        options = {"namespace": profile.ros.stack_namespace, **options}
        super().__init__(name, start_parameter_services=False, **options)
        self.topics = topics(profile)
        self.outlets: dict[type[Message], list[tuple[Topic, Any]]] = {}
        self.speak(gives)
        self._unwatched = ConditionalGroup(lambda: False)
        self._inboxes: list[tuple[Topic, Subscription]] = []
        self._executor = SingleThreadedExecutor(context=self.context)
        self._executor.add_node(self)
        self._fast_wait: FastWait | None = None
        self._polled_at = 0.0
        self.context.on_shutdown(self._end_spinning)

    def _end_spinning(self) -> None:
        """Left to the garbage collector, an executor may end with a traceback."""
        self._executor.shutdown()

    # By default each endpoint also brings two watchers of mismatches, which make every wait several times dearer.
    # Our QoS cannot mismatch: we publish reliably, and hear others best-effort. Types can: see `type_mismatch`.

    def create_publisher(self, *args: Any, **options: Any) -> Any:
        quiet = PublisherEventCallbacks(use_default_callbacks=False)
        return super().create_publisher(*args, **{"event_callbacks": quiet, **options})

    def create_subscription(self, *args: Any, **options: Any) -> Any:
        quiet = SubscriptionEventCallbacks(use_default_callbacks=False)
        return super().create_subscription(*args, **{"event_callbacks": quiet, **options})

    def speak(self, kinds: Iterable[type[Message]]) -> None:
        """Get ready to publish these kinds of message."""
        for kind in kinds:
            views = self.topics[kind]
            self.outlets[kind] = [(t, self.create_publisher(t.ros_type, t.name, t.sent_with)) for t in views]

    def publish(self, message: Message) -> None:
        own = self.topic_of(message).name
        for topic, publisher in self.outlets[type(message)]:
            is_shown = not topic.decode and (topic.sent_with is LATCHED or publisher.get_subscription_count())
            if topic.name == own or is_shown:
                publisher.publish(topic.encode(message))

    def topic_of(self, message: Message) -> Topic:
        first, *others = self.topics[type(message)]
        return next(
            (topic for topic in others if topic.sensor and topic.sensor == getattr(message, "frame", "")), first
        )

    def sources(self, kind: type[Message]) -> list[Topic]:
        return [topic for topic in self.topics[kind] if topic.decode]

    def subscribe(
        self, topic: Topic, callback: Callable[[Any], None], qos: QoSProfile, group: CallbackGroup | None = None
    ) -> Subscription:
        """`callback` is given each message decoded. A bad one is logged and dropped."""

        def on_message(ros_message: Any) -> None:
            assert topic.decode
            with self.ignoring_bad_input(topic.name):
                callback(topic.decode(ros_message))

        return self.create_subscription(topic.ros_type, topic.name, on_message, qos, callback_group=group)

    def listen(self, kind: type[Message], callback: Callable[[Any], None], or_collect: bool = False) -> None:
        """With `or_collect`, any backlog goes to `collected` in one go, if that asks before the executor does."""
        for topic in self.sources(kind):
            for qos in topic.heard_with:
                subscription = self.subscribe(topic, callback, qos)
                self._inboxes += [(topic, subscription)] * or_collect

    def inbox(self, ros_type: type, name: str, qos: QoSProfile, raw: bool = False) -> Subscription:
        """A subscription that never wakes the node. Read it with `waiting` or `arrivals`."""
        return self.create_subscription(ros_type, name, lambda _: None, qos, callback_group=self._unwatched, raw=raw)

    def collect(self, kind: type[Message]) -> None:
        """Let this kind of message wait for `collected`, rather than wake the node."""
        for topic in self.sources(kind):
            self._inboxes += [(topic, self.inbox(topic.ros_type, topic.name, qos)) for qos in topic.heard_with]

    def stop_collecting(self, kind: type[Message]) -> None:
        for topic, inbox in list(self._inboxes):
            if topic is self.topics[kind][0]:
                self._inboxes.remove((topic, inbox))
                self.destroy_subscription(inbox)

    def collected(self) -> list[Message]:
        """What has been waiting, in the order of the stamps."""
        messages = []
        for topic, inbox in self._inboxes:
            assert topic.decode
            for ros_message in waiting(inbox):
                with self.ignoring_bad_input(topic.name):
                    messages.append(topic.decode(ros_message))
        return sorted(messages, key=lambda message: message.stamp)

    @contextmanager
    def ignoring_bad_input(self, topic: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.get_logger().warning(f"Ignored a message on {topic}. {error}")

    def type_mismatch(self, topic: Topic) -> str:
        """Names a node that knows this topic by another type, and so exchanges nothing with us on it."""
        name, ours = self.resolve_topic_name(topic.name), type_name(topic.ros_type)
        for end in (*self.get_publishers_info_by_topic(name), *self.get_subscriptions_info_by_topic(name)):
            if end.topic_type != ours:
                return f"{end.node_name} has {topic.name} as {end.topic_type}, and the profile as {ours}"
        return ""

    def silence(self, kinds: Iterable[type[Message]]) -> str:
        """The complaint that these kinds of message do not arrive."""
        silent = [self.topics[kind][0] for kind in kinds]
        complaint = f"nothing is arriving on {', '.join(topic.name for topic in silent)}"
        return "; ".join((complaint, *filter(None, map(self.type_mismatch, silent)))) if silent else ""

    def show_parameters(self, values: Mapping[str, Any], live: Container[str] = ()) -> None:
        """Declare them, read-only but for the `live`, and answer `ros2 param` now and then."""
        declared = [
            (name, value, ParameterDescriptor(read_only=name not in live, dynamic_typing=value is None or name in live))
            for name, value in values.items()
        ]
        self.declare_parameters("", declared, ignore_override=True)
        before = set(self.services)
        ParameterService(self)
        services = [service for service in self.services if service not in before]
        for service in services:  # or the executor would poll all six at every message
            service.callback_group = self._unwatched
            self._unwatched.add_entity(service)

        def answer() -> None:
            for service in services:
                while (taken := service.handle.service_take_request(service.srv_type.Request))[1]:
                    service.send_response(service.callback(taken[0], service.srv_type.Response()), taken[1])

        self.create_timer(PARAMETER_PERIOD_S, answer)

    def spin_along(self, others: Iterable[Node]) -> None:
        """Handle these nodes' messages too, whenever it handles its own."""
        for node in others:
            self._executor.add_node(node)

    def bypass_executor(self) -> None:
        """From now on messages bypass the executor, and timers and services may wait for `LONGEST_WAIT_S`."""
        self._fast_wait = FastWait(self._executor.get_nodes())

    def handle_ready(self) -> bool:
        """One pass of the executor, without waiting. Returns whether it found anything to do."""
        found, self._polled_at = False, time.monotonic()
        with suppress(TimeoutException):  # which ends the pass
            while True:
                handler, *_ = self._executor.wait_for_ready_callbacks(timeout_sec=0)
                handler()
                handler.result()
                found = True
        return found

    def spin_until(self, condition: Callable[[], object], timeout_s: float = float("inf")) -> bool:
        """Handle messages until `condition` holds, and return whether it did in time."""
        deadline = time.monotonic() + timeout_s
        while not condition():
            if (left_s := deadline - time.monotonic()) <= 0:
                return False
            if not self._fast_wait:
                self._executor.spin_once(min(left_s, LONGEST_WAIT_S))
            elif (until_poll_s := self._polled_at + LONGEST_WAIT_S - time.monotonic()) > 0:
                self._fast_wait.hear(min(left_s, until_poll_s))
            else:
                self.handle_ready()
        return True

    def run(self, stopping: Callable[[], bool]) -> None:
        self.spin_until(stopping)

    def report_health(
        self,
        now: Callable[[], float],
        problem: Callable[[], str] = str,
        remark: Callable[[], str] = str,
        figures: Callable[[], dict[str, str]] = dict,
    ) -> None:
        """Publish on `diagnostics` twice a second, and log each new problem. A `remark` is only a warning."""
        publisher, logged = self.create_publisher(DiagnosticArray, DIAGNOSTICS, RELIABLE), ""

        def report() -> None:
            nonlocal logged
            if (found := problem()) and found != logged:
                self.get_logger().warning(found)
            logged = found
            text = "; ".join(filter(None, (found, remark())))
            level = DiagnosticStatus.ERROR if found else DiagnosticStatus.WARN if text else DiagnosticStatus.OK
            status = DiagnosticStatus(level=level, name=self.get_name(), message=text or "ok", hardware_id=HARDWARE_ID)
            status.values = [KeyValue(key=key, value=value) for key, value in ({"problem": found} | figures()).items()]
            publisher.publish(DiagnosticArray(header=fields.header(now(), ""), status=[status]))

        self.create_timer(0.5, report)
