from pathlib import Path

import numpy as np
import pytest

from courier.bench.localization.global_localization import GlobalLocalizationSuite, Reference
from courier.core.errors import InputError
from courier.core.geometry import Pose
from courier.core.messages import Estimate, Health
from courier.runs.run_config import make_config

STAMPS = np.arange(31.0)
DRIVE = np.column_stack((STAMPS, STAMPS, 0 * STAMPS, 0 * STAMPS))  # east at 1 m/s
FRAME = Pose(5, -3, 1.0)
MAPPED = np.array([(t, *FRAME.compose(Pose(t))) for t in STAMPS])


def judged(lost_until, errors):
    """An episode from the second 4, in the map's frame, with an error at some stamps."""
    estimates = [
        Estimate(t, 0, FRAME.compose(Pose(t)).compose(errors.get(t, Pose())), np.eye(3), Pose(), health)
        for t in range(4, 25)
        for health in [Health.LOST if t < lost_until else Health.GOOD]
    ]
    return Reference(DRIVE, MAPPED).judge(estimates, 4.0)


@pytest.mark.parametrize(
    ("lost_until", "errors", "expected"),
    [
        (7, {5: Pose(9), 10: Pose(0.4, 0, 0.1)}, (1, 3, 0)),
        (7, {8: Pose(0.6)}, (1, 5, 1)),
        (7, {21: Pose(0, 0, 0.2)}, (0, 18, 1)),
        (20, {}, (0, 16, 0)),
        (99, {}, (0, None, 0)),
    ],
)
def test_an_episode_converges_where_it_becomes_good_and_right_to_the_end(lost_until, errors, expected):
    assert judged(lost_until, errors)[:3] == expected


def test_the_summary_counts_successes_and_confident_mistakes():
    rows = [each._asdict() for each in (judged(7, {}), judged(7, {8: Pose(0.6)}), judged(99, {}))]
    summary = GlobalLocalizationSuite(make_config(), source=Path()).summarize(rows)
    assert (summary["successes"], summary["episodes_confident_while_wrong"]) == (2, 1)
    assert (summary["median_converged_after_m"], summary["worst_confident_m"]) == (4, 0.6)


def test_episodes_start_anywhere_that_leaves_20_m_to_drive():
    assert {Reference(DRIVE).episode(seed) for seed in range(100)} == {(t, t + 20) for t in range(10)}
    with pytest.raises(InputError, match="needs 20 m"):
        Reference(DRIVE[:15]).episode(0)


def test_a_map_of_another_recording_is_refused():
    with pytest.raises(InputError, match="another bag"):
        Reference(DRIVE, MAPPED + np.array((1000, 0, 0, 0)))
