import numpy as np
import pytest

from blocks import Walk, walls_of
from courier.core.geometry import Pose
from courier.core.messages import Health


def walk_with_the_last_building_off_by(shift):
    blocks = [(-12, 4, -4, 9), (-9, -9, -2, -4), (40, 3, 52, 10)]
    walk = Walk(blocks, Pose(-8), (-32, -32, 64, 32)).tell(Pose(-8))
    walk.walls = walls_of([*blocks[:2], np.add(blocks[2], (*shift, *shift))])
    return walk, walk.go(38, v=1.5)


def test_it_tells_how_far_a_misplaced_building_has_carried_the_pose():
    walk, told = walk_with_the_last_building_off_by((0.0, 0.6))
    estimate, error_m, _ = told[-1]
    assert error_m > 0.3
    assert np.linalg.norm(estimate.pose.xy + estimate.map_shift - walk.truth.xy) < 0.15
    assert Health.LOST not in {estimate.health for estimate, _, _ in told}


def test_a_true_map_needs_no_shift():
    _, told = walk_with_the_last_building_off_by((0.0, 0.0))
    assert np.linalg.norm(told[-1][0].map_shift) < 0.15


def test_buildings_that_touch_may_each_be_out_of_place():
    blocks = [(-12, 4, 20, 9), (20, 4, 70, 12)]
    walk = Walk(blocks, Pose(-16), (-32, -32, 96, 32)).tell(Pose(-16), (0.03, 0.03, 0.01))
    walk.walls = walls_of([blocks[0], np.add(blocks[1], (0, -0.6, 0, -0.6))])
    estimate, _, _ = walk.go(44, v=1.5)[-1]
    assert abs(estimate.pose.y + estimate.map_shift[1] - walk.truth.y) < 0.5 * (estimate.pose.y - walk.truth.y)


@pytest.mark.parametrize("seed", range(3))
def test_a_poor_starting_heading_among_small_solids_leaves_no_shift(seed):
    corners = np.random.default_rng(seed).uniform((-12, 1.5), (26, 8), (40, 2))
    corners[1::2, 1] *= -1
    walk = Walk([(x, y, x + 0.8, y + 0.8) for x, y in corners], Pose(-10)).tell(Pose(-10, 0, 0.16), (0.17, 0.17, 0.1))
    estimate, error_m, _ = walk.go(12, v=1.5)[-1]
    assert error_m < 0.05
    assert np.linalg.norm(estimate.map_shift) < 0.05


def test_solids_that_are_each_shifted_their_own_way_do_not_turn_the_heading():
    blocks, rng = [(x, y, x + 2, y + 2) for x in range(-12, 40, 6) for y in (2, -4)], np.random.default_rng(1)
    walk = Walk(blocks, Pose(-10), (-32, -32, 64, 32)).tell(Pose(-10), (0.03, 0.03, 0.01))
    walk.walls = walls_of([np.add(block, np.tile(rng.normal(0, 0.3, 2), 2)) for block in blocks])
    headings = [estimate.pose.yaw for estimate, _, _ in walk.go(20, v=1.5)]
    assert np.sqrt(np.mean(np.square(headings))) < 0.008


def test_seeing_past_the_end_of_a_misplaced_shelf_raises_no_doubt():
    room, shelf = [(-13, -2, -12, 1), (-9, 5, 9, 6)], (0, 0.1, 6, 2)
    walk = Walk([*room, shelf], Pose(-5.8)).tell(Pose(-5.8), (0.03, 0.03, 0.01))
    walk.walls = walls_of([*room, np.add(shelf, (0.6, 0.3, 0.6, 0.3))])
    assert {estimate.health for estimate, _, _ in walk.go(6, v=1) + walk.go(4)} == {Health.GOOD}
