from dataclasses import dataclass

import numpy as np
import pytest

from courier.autonomy.clock import ClockJump
from courier.core.geometry import Pose, Twist
from courier.core.readings import Fix, Message, Odometry
from courier.recordings.replay import MAX_HELD, replay


@dataclass(frozen=True)
class Step(Message):
    now: float
    seen: list

    def __iter__(self):
        return iter((self.stamp, self.seen))


class TruthLog:
    """A stage whose result is the time, and what it has been shown since its last step."""

    def __init__(self):
        self.seen = []

    def observe(self, message, now):
        self.seen.append(message)

    def step(self, now):
        seen, self.seen = self.seen, []
        return [Step(now, now, seen)]


def wheels(stamp):
    return Odometry(stamp, Pose(), Twist())


def gnss(stamp):
    return Fix(stamp, 48, 11, 1)


@pytest.mark.parametrize("seed", range(5))
def test_each_reading_is_shown_once_and_never_before_its_time(seed):
    rng = np.random.default_rng(seed)
    made = [wheels(t) for t in np.arange(0, 5, 0.02)] + [gnss(t) for t in rng.uniform(0, 5.5, 100)]
    steps = list(replay(TruthLog(), sorted(made, key=lambda reading: reading.stamp + rng.uniform(0, 0.05))))
    assert sorted(id(reading) for _, seen in steps for reading in seen) == sorted(map(id, made))
    assert all(reading.stamp <= now for now, seen in steps for reading in seen)
    assert 50 <= len(steps) <= 52
    assert (np.diff([now for now, _ in steps]) >= 0).all()


def test_a_step_has_all_the_readings_of_its_instant_and_empty_periods_cost_nothing():
    readings = [wheels(1), gnss(1), gnss(2), wheels(2), wheels(1e6), gnss(1e6)]
    assert list(map(tuple, replay(TruthLog(), readings))) == [
        (1, readings[:2]),
        (2, readings[2:4]),
        (1e6, readings[4:]),
    ]


def test_results_follow_a_jump_backward_while_the_stages_own_time_runs_on():
    readings = [wheels(10), gnss(1e9), wheels(11), wheels(10.5), wheels(2), wheels(12), wheels(3), gnss(3), wheels(4)]
    steps = list(replay(TruthLog(), readings))[:-1]  # the last is for the wild stamp
    assert [step.stamp for step in steps] == pytest.approx([10, 11, 12, 3, 4])
    assert [step.now for step in steps] == pytest.approx([10, 11, 12, 12.1, 13.1])
    assert [type(reading) for reading in steps[3].seen] == [ClockJump, Odometry, Fix]


def test_time_goes_on_while_the_odometry_is_silent():
    readings = iter([wheels(0), *(gnss(1 + i) for i in range(3 * MAX_HELD))])
    assert next(now for now, _ in replay(TruthLog(), readings) if now) == 1
    assert len(list(readings)) > MAX_HELD
