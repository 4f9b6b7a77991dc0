import numpy as np

from courier.autonomy.perception.tracker import Tracker


def velocity_sigmas(velocities):
    """What the tracker says after each scan of one walker."""
    tracker, rng, sigmas = Tracker(coast_s=1.5), np.random.default_rng(0), []
    for scan, position in enumerate(0.1 * np.cumsum(velocities, axis=0)):
        tracker.update(0.1 * scan, position[None] + rng.normal(0, 0.01, 2), np.array([True]))
        sigmas.append(tracker.people().velocity_sigma.max(initial=0))
    return np.array(sigmas)


def test_doubt_about_a_walker_jumps_when_they_turn_round_and_settles_afterwards():
    sigmas = velocity_sigmas([(1.2, 0)] * 20 + [(0.4, 0), (-0.2, 0), (-0.7, 0), (-1.0, 0)] + [(-1.2, 0)] * 20)
    assert sigmas[10:20].max() < 0.3
    assert sigmas[22] > 1.0
    assert sigmas[-1] < 0.3
