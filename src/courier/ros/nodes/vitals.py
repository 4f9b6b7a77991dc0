"""The figures that a stage's node adds to `diagnostics`: how often and how old its inputs come, and why it acts so."""

from collections import defaultdict, deque

from courier.core.readings import Message

WINDOW_S = 2.0
VERDICTS = ("mode", "health", "phase", "cause", "failure", "reason")  # fields of what the stages publish


class Vitals:
    def __init__(self, topics: list[str]) -> None:
        self._arrivals = {topic: deque[float](maxlen=1000) for topic in topics}
        self._stamps: dict[str, float] = {}
        self._steps = deque[tuple[float, float]](maxlen=1000)  # when, and for how long
        self._verdicts = defaultdict[str, str](str)

    def hear(self, topic: str, stamp: float, now: float) -> None:
        if topic in self._arrivals:
            self._arrivals[topic].append(now)
            self._stamps[topic] = stamp

    def step(self, now: float, busy_s: float) -> None:
        self._steps.append((now, busy_s))

    def say(self, result: Message) -> None:
        if any(hasattr(result, name) for name in VERDICTS[:-1]):
            self._verdicts |= {name: str(getattr(result, name)) for name in VERDICTS if hasattr(result, name)}

    def values(self, now: float) -> dict[str, str]:
        busy_s = [seconds for at, seconds in self._steps if now - at < WINDOW_S]
        values = {
            "steps (Hz)": f"{len(busy_s) / WINDOW_S:.1f}",
            "longest step (ms)": f"{1e3 * max(busy_s, default=0):.1f}",
        }
        for topic, arrivals in self._arrivals.items():
            values[f"{topic} rate (Hz)"] = f"{sum(now - at < WINDOW_S for at in arrivals) / WINDOW_S:.1f}"
            values[f"{topic} age (s)"] = f"{now - self._stamps[topic]:.3f}" if topic in self._stamps else "never heard"
        return values | self._verdicts
