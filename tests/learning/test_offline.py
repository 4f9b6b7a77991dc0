"""Learning from logs, and making logs of recordings."""

import numpy as np
import pytest

from commands import called
from courier.autonomy.policy.encoder import MOTION, PATH, SIZE
from courier.core import messages as m
from courier.core.errors import InputError
from courier.core.geometry import Pose, Twist
from courier.core.profile import load_profile
from courier.core.readings import Odometry, Scan
from courier.learning import offline
from courier.learning.logs import Ending, Log
from courier.learning.model import new_params, react
from courier.learning.recorded import LEAD_STEPS, steps_in
from courier.world.formats.load import load_world


def test_it_leaves_what_operators_took_over_where_imitation_takes_the_mean():
    """In one and the same situation, half turn left and arrive, and half are about to turn right and are stopped."""
    seen = np.zeros(SIZE)
    log = Log.of([(seen, (0.5, 0.2), Ending.ARRIVED), (seen, (0.5, -0.2), Ending.TAKEN_OVER)] * 50)
    turns = [react(offline.learn(new_params(0), log, 500, 0, int, greed), seen[None])[0, 1] for greed in (0.0, 5.0)]
    assert turns == pytest.approx([0.0, 0.2], abs=0.04)


def drive(ending):
    """East along a route at 0.75 m/s for 2 s. After a takeover, the operator goes on north-east."""
    route, fan = (m.Leg(0, np.array([(0.0, 0.0), (9.0, 0.0)])),), np.full(360, np.inf)
    for now in np.arange(0, 6, 0.05).tolist():
        is_over = now >= 2
        pose, by_hand = Pose(0.75 * now, 0.75 * max(0.0, now - 2)), is_over and ending == "takeover"
        latch = (m.SafetyMode.EMERGENCY_STOP, ending) if is_over and not by_hand else (m.SafetyMode.CLEAR, "")
        nobody = np.zeros(0, int), np.zeros((0, 2)), np.zeros((0, 2)), np.zeros(0), np.zeros(0)
        messages = (
            m.SafetyState(now, *latch, "", 1.5, by_hand),
            Odometry(now, pose, Twist(0.75, 0.0)),
            Scan(now, -np.pi, np.pi / 180, 0.1, 30.0, fan),
            m.Obstacles(now, np.zeros((0, 2))),
            m.People(now, *nobody),
            m.Goal(now, 1, 0, 9.0, 0.0),
            m.Route(now, 1, route),
            m.Estimate(now, 0, pose, np.eye(3) / 100, pose, m.Health.GOOD),
            m.NavCommand(now, Twist(0.75, 0.0 if now > 0.99 else -0.9)),
            m.TeleopCommand(now, Twist(0.3, 0.9)),
        )
        yield from ((now, message) for message in messages)


def log_of(ending):
    return Log.of(steps_in([*drive(ending)], load_world("open"), load_profile()))


def test_a_takeover_counts_against_the_robots_command_and_the_operators_own_way_is_the_route():
    log = log_of("takeover")
    (taken,) = np.flatnonzero(log.endings == Ending.TAKEN_OVER)
    assert 17 <= taken <= 20 and log.actions[taken] == pytest.approx([0.5, 0]) and log.rewards[taken] < -5
    assert log.rewards[taken - 1] == pytest.approx(0.075, abs=0.001)
    assert log.actions[taken + 10] == pytest.approx([0.2, 0.5]) and log.endings[-1] == Ending.CUT_SHORT
    assert 1.5 * log.observations[taken + 10, MOTION - 2] == pytest.approx(np.pi / 4, abs=0.1)
    assert log.observations[taken, PATH + 1] == 0
    assert np.count_nonzero(log.actions[:taken, 1]) == 10 - LEAD_STEPS  # it turned for the first second


@pytest.mark.parametrize(("cause", "ending"), [("bumper", Ending.TOUCHED), ("estop", Ending.TAKEN_OVER)])
def test_a_latched_stop_ends_the_drive(cause, ending):
    assert log_of(cause).endings.tolist()[-2:] == [Ending.NONE, ending]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--method offline", "needs at least one"),
        ("logs", "go with --method offline"),
        ("logs --method offline", "give its robot as --profile"),
        ("logs --method offline --steps 5", "takes no --steps"),
        ("--method sarsa", "no method 'sarsa'"),
    ],
)
def test_bad_options_are_named(words, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        called("train", *words.split(), "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()
