import numpy as np
import pytest

from courier.autonomy.control.reflexes import is_cornered, without_tail_swing
from courier.core.geometry import Twist
from courier.core.motion.dynamics import Ramps
from courier.core.profile import load_profile

PROFILE = load_profile()
CRUISING = np.array((0.0, 0.0, 0.0, 1.0, 0.0))
TIMES = 0.05 * np.arange(1, 57)


def walker(x, y, vx):
    return np.array([[(x + vx * t, y, 0.2, 0.4, 0.6)] for t in TIMES])


@pytest.mark.parametrize(
    ("y", "wariness", "cornered"), [(0.55, 1.0, True), (0.65, 1.0, False), (0.3, 0.0, True), (0.4, 0.0, False)]
)
def test_it_is_cornered_only_if_the_plan_meets_someone_and_sooner_when_wary(y, wariness, cornered):
    straight_on = np.tile((1.0, 0.0), (len(TIMES), 1))
    ramps = Ramps.of(PROFILE.limits)
    assert is_cornered(CRUISING, straight_on, walker(1.8, y, -1), PROFILE.body, ramps, wariness) is cornered


@pytest.mark.parametrize(
    ("x", "y", "turn", "allowed"),
    [(-0.3, -0.6, 0.8, 0.0), (-0.3, -0.6, -0.8, -0.8), (-0.3, -1.0, 0.8, 0.8), (0.3, -0.6, 0.8, 0.8)],
    ids=["tail toward them", "tail away", "far enough", "beside the nose"],
)
def test_the_tail_does_not_swing_into_someone(x, y, turn, allowed):
    assert without_tail_swing(Twist(1.0, turn), CRUISING, walker(x, y, 1), PROFILE.body) == Twist(1.0, allowed)
