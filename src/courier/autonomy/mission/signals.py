"""What the robot shows and says to the people around it."""

import math

from courier.core.messages import Announcement, Lights, Phase
from courier.core.readings import Message

REPEAT_S = 30.0  # the same words are not said again sooner

_BY_PHASE = {
    Phase.IDLE: ("idle", ""),
    Phase.DONE: ("idle", ""),
    Phase.FAILED: ("idle", ""),
    Phase.LOADING: ("arrived", "Please load the parcel."),
    Phase.AWAITING_CODE: ("arrived", "Your delivery is here. Please enter your code."),
    Phase.UNLOADING: ("arrived", "This parcel could not be delivered. Please take it back."),
    Phase.CHARGING: ("charging", ""),
}
# What interrupts a phase, the most pressing first.
_BY_EVENT = {
    "stopped": ("stopped", "Emergency stop."),
    "help": ("help", "I need help."),
    "crossing": ("crossing", "Crossing the road."),
    "riding": ("waiting", "Riding the lift."),
    "blocked": ("waiting", "Excuse me, may I pass?"),
    "waiting": ("waiting", ""),
}


class Signals:
    def __init__(self) -> None:
        self._pattern, self._shown_at = "", -math.inf
        self._text, self._said_at = "", dict[str, float]()

    def show(self, phase: Phase, now: float, **events: bool) -> list[Message]:
        """The lights when they change and once a second, and any words that are new."""
        pressing = (signal for event, signal in _BY_EVENT.items() if events[event])
        pattern, text = next(pressing, _BY_PHASE.get(phase, ("driving", "")))
        out: list[Message] = []
        if pattern != self._pattern or now - self._shown_at >= 1:
            self._pattern, self._shown_at = pattern, now
            out.append(Lights(now, pattern))
        if text and text != self._text and now - self._said_at.get(text, -math.inf) >= REPEAT_S:
            self._said_at[text] = now
            out.append(Announcement(now, text))
        self._text = text
        return out
