import numpy as np

from courier.autonomy.safety.field import REACTION_S, STEP_S, BrakingPaths
from courier.core.geometry import Pose, Twist
from courier.core.motion.dynamics import Ramps, roll_out
from courier.core.motion.footprint import corners, swept_distances
from courier.core.motion.history import CommandLog
from courier.core.profile import load_profile
from courier.core.readings import Odometry

PROFILE = load_profile()


def test_at_any_delay_the_corners_keep_within_the_margin_of_the_guarded_ground_in_99_of_100_abrupt_changes():
    rng, envelope, body, beyond_m = np.random.default_rng(0), PROFILE.envelope, PROFILE.body, []
    ramps = Ramps.of(PROFILE.limits)._replace(slow_down=envelope.braking_mps2)
    for _ in range(1000):
        before, after = (Twist(*rng.uniform((-0.5, -1.8), (1.5, 1.8)).tolist()) for _ in range(2))
        sent, delay_s = CommandLog(), STEP_S * rng.integers(round(envelope.max_delay_s / STEP_S) + 1)
        sent.add(0.0, before)
        sent.add(1.0 - rng.uniform(0, envelope.max_delay_s), after)
        guarded = BrakingPaths(PROFILE, after, 1.0, Odometry(1.0, Pose(), before), sent, 1.0, Pose()).after(1.0)
        obeyed = np.vstack((sent.sampled(1.0 - delay_s, 1.0 + REACTION_S, STEP_S), np.zeros((40, 2))))
        tips = corners(roll_out(np.array((0.0, 0.0, 0.0, *before)), obeyed, STEP_S, ramps), body.outline)
        beyond_m.append(swept_distances(guarded, tips.reshape(-1, 2), body.hull).max())
    assert np.percentile(beyond_m, 99) < envelope.margin_m
