"""What the stages decide, in a form that two runs can be compared by."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from courier.core import messages as m
from courier.core.readings import Message

LASTING_S = 1.0  # on a graph, messages arrive in another order each time, so a shorter difference is none


class Subject(NamedTuple):
    pattern: str  # for its numbers
    slack: tuple[float, ...] = ()  # for each, on a graph


# In the order of the pipeline. Of differences that begin together, the first is the likeliest cause.
SUBJECTS = {
    "position": Subject("at {:.3f},{:.3f}", (0.3, 0.3)),
    "people": Subject("{:.0f} in sight", (3,)),
    "job": Subject(""),
    "route": Subject("{:.2f} m to go", (3.0,)),
    "trajectory": Subject("ending at {:.2f},{:.2f} in the odom frame", (1.0, 1.0)),
    "controller's command": Subject("{:.3f} m/s, {:.3f} rad/s", (0.4, 0.8)),
    "gate's state": Subject(""),
    "base's command": Subject("{:.3f} m/s, {:.3f} rad/s", (0.2, 0.4)),
}


class Decision(NamedTuple):
    subject: str
    stamp: float
    words: str = ""
    numbers: tuple[float, ...] = ()

    def __str__(self) -> str:
        return ", ".join(filter(None, (self.words, SUBJECTS[self.subject].pattern.format(*self.numbers))))


class Difference(NamedTuple):
    stamp: float
    recorded: Decision
    replayed: Decision

    def __str__(self) -> str:
        subject, was, now = self.recorded.subject, str(self.recorded), str(self.replayed)
        return f"the {subject}: " + (
            f"recorded {was}; replayed {now}" if was != now else f"{was}, but for the last digits"
        )


def decision_in(message: Message) -> Decision | None:
    def of(subject: str, words: str = "", *numbers: float) -> Decision:
        return Decision(subject, float(message.stamp), words.strip().replace("_", " "), tuple(map(float, numbers)))

    match message:
        case m.Estimate():
            return of("position", "lost" * (message.health is m.Health.LOST), *message.pose[:2])
        case m.People():
            return of("people", "", len(message.ids))
        case m.MissionStatus():
            return of("job", " ".join(filter(None, (message.phase, message.failure, message.waiting_at))))
        case m.Route():
            return of("route", message.failure, message.length_m)
        case m.Trajectory() if len(message.points):
            return of("trajectory", "", *message.points[-1])
        case m.NavCommand():
            return of("controller's command", "", *message.twist)
        case m.SafetyState():
            return of("gate's state", message.mode)
        case m.BaseCommand():
            return of("base's command", "", *message.twist)
    return None


def first_differences(recorded: Iterable[Decision], replayed: Iterable[Decision], exact: bool) -> list[Difference]:
    """For each subject that both have, with the earliest first."""
    sides = defaultdict[str, tuple[list[Decision], list[Decision]]](lambda: ([], []))
    for side, decisions in enumerate((recorded, replayed)):
        for decision in decisions:
            sides[decision.subject][side].append(decision)
    found = (_first_difference(*sides[subject], exact) for subject in SUBJECTS if all(sides[subject]))
    return sorted(filter(None, found), key=lambda difference: difference.stamp)


def _first_difference(recorded: list[Decision], replayed: list[Decision], exact: bool) -> Difference | None:
    """Each decision holds until the next."""
    sides = [sorted(side, key=lambda decision: decision.stamp) for side in (recorded, replayed)]
    stamps = [np.array([decision.stamp for decision in side]) for side in sides]
    times = np.union1d(*stamps)
    times = times[(times >= max(each[0] for each in stamps)) & (times <= stamps[0][-1])]
    rows = [each.searchsorted(times, "right") - 1 for each in stamps]
    words = [np.array([decision.words for decision in side])[at] for side, at in zip(sides, rows, strict=True)]
    numbers = [np.array([decision.numbers for decision in side])[at] for side, at in zip(sides, rows, strict=True)]
    slack = 0.0 if exact else np.array(SUBJECTS[recorded[0].subject].slack)
    differ = (words[0] != words[1]) | (np.abs(numbers[0] - numbers[1]) > slack).any(axis=1)
    for first, end in np.flatnonzero(np.diff(differ, prepend=False, append=False)).reshape(-1, 2):
        if exact or times[end - 1] - times[first] >= LASTING_S:
            return Difference(float(times[first]), sides[0][rows[0][first]], sides[1][rows[1][first]])
    return None
