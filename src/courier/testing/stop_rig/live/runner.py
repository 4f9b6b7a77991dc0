"""Running the live trials, and the row that each gives."""

from collections.abc import Generator
from functools import partial
from itertools import cycle, islice

from courier.core.errors import RunError
from courier.core.profile import Profile
from courier.testing.stop_rig.live.course import TRIGGERS, Course, Trigger
from courier.testing.stop_rig.live.judge import LiveVerdict, judge
from courier.testing.stop_rig.live.measures import Track
from courier.testing.stop_rig.live.operator import Operator
from courier.testing.stop_rig.outcomes import Outcome, Row, make_row, until_judged

ATTEMPTS = 3  # at a trial that cannot be judged


def live_rows(
    operator: Operator, profile: Profile, count: int, speed_mps: float, tracks: dict[int, dict[str, Track]]
) -> Generator[Row, None, None]:
    """Each trial's tracks go into `tracks`, by its number. However it ends, the robot is left stopped."""
    try:
        operator.begin()
        course = Course(operator, profile, speed_mps)

        def attempt(number: int, trigger: Trigger) -> LiveVerdict:
            verdict, tracks[number] = judge(course.run(trigger), trigger, profile)
            return verdict

        for number, (name, trigger) in enumerate(islice(cycle(TRIGGERS.items()), count)):
            verdict, repeats = until_judged(partial(attempt, number, trigger), ATTEMPTS)
            yield make_row(number, name, "live", verdict, repeats)
            if verdict.outcome is Outcome.UNJUDGED:
                raise RunError(f"A trial could not be judged in {ATTEMPTS} attempts, so no more were made.")
            if verdict.latch_held is False or verdict.reset_moved or verdict.latency_ms is None:
                raise RunError("The robot is not under control, so no more trials were made.")
    finally:
        operator.leave()
