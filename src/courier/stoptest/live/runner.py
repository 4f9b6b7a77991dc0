"""Running the live trials, and the row that each gives."""

from collections.abc import Generator
from dataclasses import asdict
from itertools import cycle, islice

from courier.errors import RunError
from courier.robot import Profile
from courier.stoptest.live.course import TRIGGERS, Course
from courier.stoptest.live.judge import judge
from courier.stoptest.live.measures import Track
from courier.stoptest.live.operator import Operator
from courier.stoptest.outcomes import Outcome, Row, make_row

ATTEMPTS = 3  # at a trial that cannot be judged


def live_rows(
    operator: Operator, profile: Profile, count: int, speed_mps: float, tracks: list[dict[str, Track]]
) -> Generator[Row, None, None]:
    """Each trial's tracks are added to `tracks`. However it ends, the robot is left stopped."""
    try:
        operator.begin()
        course = Course(operator, profile, speed_mps)
        for number, (name, trigger) in enumerate(islice(cycle(TRIGGERS.items()), count)):
            repeats: list[str] = []
            while True:
                verdict, seen = judge(course.run(trigger), trigger, profile)
                if verdict.outcome is not Outcome.UNJUDGED or len(repeats) + 1 == ATTEMPTS:
                    break
                repeats.append(verdict.reason)
            tracks.append(seen)
            yield make_row(number, name, "live", asdict(verdict), repeats)
            if verdict.outcome is Outcome.UNJUDGED:
                raise RunError(f"A trial could not be judged in {ATTEMPTS} attempts, so no more were made.")
            if verdict.latch_held is False or verdict.reset_moved or verdict.latency_ms is None:
                raise RunError("The robot is not under control, so no more trials were made.")
    finally:
        operator.leave()
