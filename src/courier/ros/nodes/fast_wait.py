"""Waiting for a fixed set of subscriptions, at a fraction of the executor's cost.

At each message rclpy's executor sorts through every entity, builds a wait set and a timer, and wraps the callback in a
task. Under a simulated clock that would be a third of a graph's work.
"""

from collections.abc import Iterable
from typing import Any

from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.subscription import Subscription


class FastWait:
    def __init__(self, nodes: Iterable[Node]) -> None:
        """For the subscriptions that these nodes now have in their default groups. None of those may be destroyed."""
        first, *_ = nodes = list(nodes)
        self._subscriptions = [
            each for node in nodes for each in node.subscriptions if each.callback_group is node.default_callback_group
        ]
        assert first.context.handle
        self._wait_set = rclpy_implementation.WaitSet(len(self._subscriptions), 0, 0, 0, 0, 0, first.context.handle)

    def hear(self, timeout_s: float) -> None:
        """Like the executor, it handles one message of each that has any, in the order in which they were made."""
        self._wait_set.clear_entities()
        for subscription in self._subscriptions:
            self._wait_set.add_subscription(subscription.handle)
        self._wait_set.wait(round(timeout_s * 1e9))
        ready = self._wait_set.get_ready_entities("subscription")
        for subscription in self._subscriptions:
            handle: Any = subscription.handle
            if handle.pointer in ready and (taken := handle.take_message(subscription.msg_type, subscription.raw)):
                callback: Any = subscription.callback
                callback(*taken[: 1 + (subscription._callback_type is Subscription.CallbackType.WithMessageInfo)])
