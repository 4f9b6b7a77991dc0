import math

import numpy as np
import pytest

from courier.autonomy.mission.approach import PATIENCE_S, Approach
from courier.core.geometry import Pose, Twist
from courier.core.messages import Estimate, Health, Markers, Sighting
from courier.core.motion.history import Trail
from courier.core.readings import Odometry
from courier.world.model import Marker, Place

MARKER = Marker(4, Pose(10.9, 0.0, math.pi))
ODOM = Pose(-3.0, 7.0, 1.0)


def at(approach, pose, now=0.0, health=Health.GOOD, seen=None):
    """The map and the odom frame differ, and `seen` is where the marker really is on the map."""
    odom_pose, trail = ODOM.to(pose), Trail()
    trail.add(Odometry(now, odom_pose, Twist()))
    if seen:
        approach.see(Markers(now, (Sighting(MARKER.id, pose.to(seen), np.eye(3) * 1e-8),)), trail)
    approach.update(Estimate(now, 0, pose, np.eye(3), odom_pose, health), now)
    return approach.dock and ODOM.compose(approach.dock)


@pytest.fixture
def approach():
    return Approach(Place("Door", 10.0, 0.0, marker=MARKER), MARKER)


@pytest.mark.parametrize(
    ("pose", "health", "looking"),
    [
        (Pose(0, 0, 0), Health.GOOD, False),
        (Pose(8, 0, 0), Health.GOOD, True),
        (Pose(8, 0, 2), Health.GOOD, False),
        (Pose(0, 0, 2), Health.LOST, True),
    ],
)
def test_frames_are_asked_for_only_when_they_can_help(approach, pose, health, looking):
    assert at(approach, pose, health=health) is None
    assert approach.looking is looking


def test_the_dock_moves_with_the_marker_until_patience_runs_out(approach):
    at(approach, Pose(8, 0, 0))
    assert at(approach, Pose(9.5, 0, 0), 1.0, seen=Pose(11, 0.2, math.pi)) == pytest.approx((10.1, 0.2, 0), abs=1e-3)
    assert at(approach, Pose(9.5, 0, 0), 1.1 + PATIENCE_S) is None


def test_with_no_marker_in_view_it_allows_for_misplaced_walls(approach):
    approach.update(Estimate(0.0, 0, Pose(9.5), np.eye(3), Pose(9.5), Health.GOOD, map_shift=(0.0, 0.5)), 0.0)
    assert approach.dock == pytest.approx((10, -0.5, 0))


def test_a_marker_that_someone_has_carried_off_is_not_followed(approach):
    at(approach, Pose(8, 0, 0))
    assert at(approach, Pose(9.5, 0, 0), 1.0, seen=Pose(11, 1.5, math.pi)) is None
