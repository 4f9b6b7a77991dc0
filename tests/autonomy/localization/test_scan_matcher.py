import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from blocks import SQUARE, level_of, walls_of
from courier.autonomy.localization.outlines import Outlines
from courier.autonomy.localization.scan_filter import Sweep
from courier.autonomy.localization.scan_matcher import match_scan
from courier.core.geometry import Pose
from courier.core.profile import Mount
from courier.core.visibility import View
from scans import CENTRED, cast, scan_of

OUTLINES, WALLS = Outlines(level_of(SQUARE), 0.12, kept=4), walls_of(SQUARE)
poses = st.builds(Pose, st.floats(-8, 8), st.floats(-4.5, 3.5), st.floats(-3, 3))


def match(blocks, truth, prior, sigmas, people=(), rng=None):
    scan = scan_of(walls_of(blocks), people, truth, rng=rng)
    tile = Outlines(level_of(blocks), 0.12, kept=1).at(prior.xy)
    return match_scan(tile, Sweep(scan, CENTRED, Pose()), prior, np.diag(sigmas) ** 2)


@pytest.mark.parametrize("offset", [Pose(0.2, -0.15, 0.03), Pose(-1.2, 0.9, -0.15), Pose(2, 2, 0.9)])
def test_the_matcher_recovers_a_known_offset_among_people(offset):
    truth, people = Pose(1, -0.5, 0.7), [(3, 1, 0.2), (0, 1.5, 0.2), (1, -2, 0.2)]
    found = match(SQUARE, truth, truth.compose(offset), np.abs(offset), people, np.random.default_rng(0))
    assert found.pose.distance(truth) < 0.04
    assert found.pose.yaw == pytest.approx(truth.yaw, abs=0.005)


def test_one_straight_wall_tells_nothing_along_itself():
    found = match([(-100, 3, 100, 4)], Pose(), Pose(0.1, 0.2), (0.1, 0.1, 0.1))
    assert found.pose[:2] == pytest.approx((0.1, 0), abs=0.05)
    assert found.information[0, 0] < 1e-6 * found.information[1, 1]


def test_a_colonnade_gives_no_position_along_itself_to_someone_who_may_be_a_column_out():
    colonnade = [(x, y, x + 1, y + 1) for x in range(-60, 60, 3) for y in (2, -3)]
    sure, unsure = (match(colonnade, Pose(), Pose(), (sigma, sigma, 0.01)).information for sigma in (0.1, 2.5))
    assert sure[0, 0] ** -0.5 < 0.1
    assert unsure[0, 0] ** -0.5 > 1.5
    assert unsure[1, 1] ** -0.5 < 0.3


@settings(derandomize=True, deadline=None, max_examples=15)
@given(poses)
def test_ranges_on_the_map_agree_with_a_plain_ray_cast(pose):
    bearings = np.radians(np.arange(360)) - pose.yaw
    ranges, _ = OUTLINES.at(pose.xy).cast(pose, bearings)
    assert np.isclose(ranges, cast(pose.xy, bearings + pose.yaw, WALLS)).sum() >= 357  # a ray may touch a corner


@pytest.mark.parametrize("clockwise", [False, True])
@pytest.mark.parametrize("upside_down", [False, True])
def test_a_sweep_has_the_points_that_the_other_stages_see(clockwise, upside_down):
    mount, base = Mount(frame="lidar", x_m=0.3, y_m=-0.1, yaw_deg=100, upside_down=upside_down), Pose(0.2, 0.1, -0.3)
    scan = scan_of(WALLS, mount=mount, clockwise=clockwise)
    assert Sweep(scan, mount, base).points == pytest.approx(base.apply(View(scan, mount).points), abs=1e-3)
