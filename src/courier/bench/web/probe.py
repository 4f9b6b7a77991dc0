"""Listening to what the base is told, in a thread, while the browser is being driven."""

import threading
import time
from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from courier.core.geometry import Twist
from courier.core.messages import BaseCommand
from courier.core.profile import Profile
from courier.ros.client import joined
from courier.ros.nodes.base import CourierNode


class Heard(NamedTuple):
    at: float  # on the monotonic clock
    stamp: float
    twist: Twist


class Probe:
    def __init__(self) -> None:
        self.commands: list[Heard] = []
        self._news = threading.Condition()

    def hear(self, command: BaseCommand) -> None:
        with self._news:
            self.commands.append(Heard(time.monotonic(), command.stamp, command.twist))
            self._news.notify_all()

    def first(self, wanted: Callable[[Heard], bool], since: float, timeout_s: float) -> Heard | None:
        """The first command that was heard after `since` and is wanted, if one comes in time."""

        def find() -> Heard | None:
            start = bisect_left(self.commands, since, key=lambda heard: heard.at)
            return next(filter(wanted, self.commands[start:]), None)

        with self._news:
            return self._news.wait_for(find, timeout_s)


def moves(heard: Heard) -> bool:
    return heard.twist != Twist()


def brakes(heard: Heard) -> bool:
    return heard.twist == Twist()


@contextmanager
def probing(domain: int, profile: Profile) -> Iterator[Probe]:
    with joined(domain) as context:
        probe, done, node = Probe(), threading.Event(), CourierNode("probe", profile, context=context)
        node.listen(BaseCommand, probe.hear)
        (thread := threading.Thread(target=node.run, args=(done.is_set,))).start()
        try:
            yield probe
        finally:
            done.set()
            thread.join()
