"""Who holds the emergency stop. A `Bool` does not say who sent it, so each publisher on `estop` counts as a button."""

import time
from collections import deque
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter
from rclpy.node import Node

from courier.autonomy.teleop.inputs import DISCOVERY_S
from courier.core.durable_state import Memory
from courier.core.readings import Estop

NAMELESS = "#"  # begins the id of a button whose publisher is not known
RECENT = 200  # messages that may yet come again over the other subscription
SEARCH_S = 3 * DISCOVERY_S  # after a start, before a button can count as gone: a busy computer loses announcements


class Buttons:
    def __init__(self, node: Node, topic: str, path: Path | None) -> None:
        self._node, self._topic = node, node.resolve_topic_name(topic)
        self._memory = Memory(path, TypeAdapter(dict[str, str]))
        self.held = self._memory.recall()  # by the publisher's id, the name of its node
        self._numbers: dict[str, int] = {}  # of the last message of each that is held
        self._fresh: tuple[str, ...] = ()
        self._recent = deque[tuple[int, int]](maxlen=RECENT)
        self._searched_at = time.monotonic() + SEARCH_S

    def hear(self, pressed: bool, info: Any) -> list[Estop]:
        """What a message means for the gate. `info` is rclpy's."""
        number = info["publication_sequence_number"] or 0
        if (info["source_timestamp"], number) in self._recent:
            return []
        self._recent.append((info["source_timestamp"], number))
        if gid := info.get("publisher_gid"):
            button = bytes(gid["data"]).hex()
        else:  # Jazzy's rclpy does not give the sender, but each numbers its messages one by one
            earlier = (held for held, last in self._numbers.items() if last == number - 1)
            button = next(earlier, f"{NAMELESS}{info['source_timestamp']}")
        if pressed:
            self.held.setdefault(button, "")
            self._numbers[button], self._fresh = max(number, self._numbers.get(button, 0)), (button,)
            return [Estop(0.0, True, button)]
        if number < self._numbers.get(button, 0):  # one that was lost and sent again, and that a press has overtaken
            return []
        # A driver that has started again speaks for the button that it had.
        name = self._name_of(button) if self.held else ""
        former = [each for each, its in self.held.items() if its == name != "" and each not in self._publishers()]
        return self._let_go([button, *former])

    def remember(self) -> None:
        """Call this after the gate has answered: it may take a moment."""
        for button, name in self.held.items():
            # A nameless one can be told only as it is pressed: later, the one publisher that is left may be another.
            if not name and (button in self._fresh or not button.startswith(NAMELESS)):
                self.held[button] = self._name_of(button)
        self._fresh = ()
        self._memory.keep(self.held)

    def gone(self) -> list[str]:
        """The buttons that are held, and cannot be found in the graph."""
        if time.monotonic() < self._searched_at:
            return []
        present = self._publishers()
        names = set(filter(None, present.values()))
        return [b for b, name in self.held.items() if not (name in names if b.startswith(NAMELESS) else b in present)]

    def forget_the_gone(self) -> list[Estop]:
        return self._let_go(self.gone())

    def names(self, buttons: list[str]) -> str:
        return " and ".join(sorted({self.held[button] or f"a publisher on {self._topic}" for button in buttons}))

    def _let_go(self, buttons: list[str]) -> list[Estop]:
        self._numbers = {button: number for button, number in self._numbers.items() if button not in buttons}
        return [Estop(0.0, False, button) for button in buttons if self.held.pop(button, None) is not None]

    def _name_of(self, button: str) -> str:
        present = self._publishers()
        is_the_only_one = button.startswith(NAMELESS) and len(present) == 1
        return next(iter(present.values())) if is_the_only_one else present.get(button, "")

    def _publishers(self) -> dict[str, str]:
        """A node's name may be learned later than its publisher, and is empty until then."""
        names = {}
        for end in self._node.get_publishers_info_by_topic(self._topic):
            name = f"{end.node_namespace.rstrip('/')}/{end.node_name}"
            names[bytes(end.endpoint_gid).hex()] = "" if end.node_name == "_NODE_NAME_UNKNOWN_" else name
        return names
