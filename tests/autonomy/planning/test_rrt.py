import math

import numpy as np
import pytest

from courier.autonomy.planning.discs import can_drive, can_turn, sort_discs
from courier.autonomy.planning.rrt import RrtStar
from courier.autonomy.planning.terrain import Terrain
from courier.bench.planning.path_check import least_gap_m, path_problem
from courier.core.geometry import Pose, length, resample
from courier.core.profile import load_profile

ROBOT = load_profile()
FORWARD_ONLY = ROBOT.model_copy(update={"limits": ROBOT.limits.model_copy(update={"reverse_mps": 0.0})})
START, GOAL = Pose(1, 3, 2.0), np.array((11.0, 3.0))
GROUND = Terrain.even((0, 0, 12, 6))


def forest(seed):
    return np.random.default_rng(seed).uniform((2, 0, 0.02), (10, 6, 0.15), (32, 3))


def wall(*corners):
    return np.pad(resample(np.array(corners, float), 0.05), ((0, 0), (0, 1)))


def planned(start, goal, discs, profile=ROBOT, seed=0, iterations=3000):
    search = RrtStar(start, goal, discs, GROUND, profile, seed)
    search.grow(iterations)
    return search.path()


def test_the_collision_tests_agree_with_polygons():
    random = np.random.default_rng(0)
    outcomes = set()
    for _ in range(120):
        discs = random.uniform((-1, -1, 0), (1, 1, 0.1), (3, 3))
        scene = sort_discs(discs, ROBOT.body)
        before, yaw, distance = *random.uniform(-4, 4, 2), random.uniform(-0.3, 0.3)
        x, y = distance * math.cos(yaw), distance * math.sin(yaw)
        if can_drive(scene, 0.0, 0.0, 0.0, 0.0, before):
            outcome = can_turn(scene, 0.0, 0.0, before, yaw), can_drive(scene, 0.0, 0.0, x, y, yaw)
            assert all(outcome) == (least_gap_m(np.array(((0, 0, before), (x, y, yaw))), discs, ROBOT) > 0)
            outcomes.add(outcome)
    assert len(outcomes) == 4


@pytest.mark.parametrize("profile", [ROBOT, FORWARD_ONLY], ids=["reversing", "forward_only"])
@pytest.mark.parametrize("seed", range(5))
def test_paths_pass_the_independent_sweep(seed, profile):
    path = planned(START, GOAL, forest(seed), profile, seed)
    assert path_problem(path, START, GOAL, forest(seed), profile) == ""
    assert least_gap_m(path, forest(seed), profile) > profile.envelope.margin_m - 1e-3


def test_the_sweep_catches_bad_paths():
    def problem(poses, disc, profile=ROBOT):
        return path_problem(np.array(poses), Pose(), np.array(poses[-1][:2]), np.array([disc]), profile)

    assert "touches" in problem([(0, 0, 0), (0, 2, math.pi / 2)], (-0.42, 0.0, 0.01))  # only while it turns
    assert "touches" in problem([(0, 0, 0), (4, 0, 0)], (2, 0.3, 0.03))
    assert "direction" in problem([(0, 0, 0), (0, 1, 0)], (9, 9, 0.1))
    assert "direction" in problem([(0, 0, 0), (-1, 0, 0)], (9, 9, 0.1), FORWARD_ONLY)


def test_it_is_seeded_and_continuing_only_improves_it():
    search, costs = RrtStar(START, GOAL, forest(1), GROUND, ROBOT, 5), []
    for _ in range(30):
        search.grow(100)
        costs.append(search.cost)
    assert costs == sorted(costs, reverse=True)
    assert len(set(costs)) > 5
    assert costs[-1] == pytest.approx(length(search.path()[:, :2]))
    assert np.array_equal(search.path(), planned(START, GOAL, forest(1), seed=5))
    assert not np.array_equal(search.path(), planned(START, GOAL, forest(1), seed=6))


def test_in_the_open_it_goes_nearly_straight():
    assert length(planned(START, GOAL, np.empty((0, 3)), iterations=1000)[:, :2]) < 10.05


def test_it_backs_out_of_a_dead_end_only_if_the_robot_can_reverse():
    alley, start = wall((4, 2.64), (0.5, 2.64), (0.5, 3.36), (4, 3.36)), Pose(1.2, 3, math.pi)
    assert path_problem(planned(start, GOAL, alley), start, GOAL, alley, ROBOT) == ""
    assert planned(start, GOAL, alley, FORWARD_ONLY) is None


@pytest.mark.parametrize("yaw", [0, math.pi / 2, -math.pi / 2])
def test_it_leaves_from_inside_the_margin(yaw):
    side, start = wall((0, 1), (12, 1)), Pose(3, 1.02 + ROBOT.body.box[2 + (yaw == 0)], yaw)
    path = planned(start, GOAL, side)
    assert path_problem(path, start, GOAL, side, ROBOT) == ""
    assert least_gap_m(path, side, ROBOT) > 0.009
