import math

import numpy as np
import pytest
import shapely
from shapely import affinity

from courier.autonomy.control.caution import TURNING_S, WALKING_MPS, cautious
from courier.autonomy.control.corners import corner_speed_mps
from courier.core.geometry import Twist, resample
from courier.core.messages import People
from courier.core.motion.dynamics import Ramps, roll_out
from courier.core.profile import load_profile

PROFILE = load_profile()
RAMPS, RADIUS_M, AGE_S = Ramps.of(PROFILE.limits), 0.2, 0.2


def allowed(command, start, position, velocity):
    people = People(0.0, np.arange(1), np.array([position], float), np.array([velocity], float), np.ones(1), np.ones(1))
    return cautious(command, np.array(start, float), AGE_S, people, RADIUS_M, PROFILE.body, RAMPS)


def test_it_slows_on_the_same_arc_as_someone_gets_nearer():
    commands = [allowed(Twist(1.0, 0.5), (0, 0, 0, 0.5, 0.25), (x, 0), (0, 0)) for x in np.arange(3, 0.6, -0.02)]
    speeds = [command.v for command in commands]
    assert (speeds[0], speeds[-1]) == (1.0, 0.0)
    assert speeds == sorted(speeds, reverse=True)
    assert len(set(speeds)) > 3
    assert all(command.w == pytest.approx(command.v / 2) for command in commands)


def test_someone_who_makes_straight_for_the_robot_finds_it_at_rest():
    rng, moving = np.random.default_rng(0), 0
    box = shapely.box(*np.negative(PROFILE.body.half_size), *PROFILE.body.half_size)
    for _ in range(100):
        start = np.array((0, 0, 0, rng.uniform(0, 1.5), rng.uniform(-1, 1)))
        position, velocity = rng.uniform(-2.5, 2.5, 2), rng.uniform(-0.9, 0.9, 2)
        if not (command := allowed(Twist(*start[3:]), start, position, velocity)).v:
            continue
        moving += 1
        states = roll_out(start, np.array([command] * 3 + [(0.0, 0.0)] * 20), 0.05, RAMPS)
        for x, y, yaw, v, w in [start] * round(AGE_S / 0.05 - 1) + list(states):
            for _ in range(10):
                toward = WALKING_MPS * ((x, y) - position) / math.dist((x, y), position)
                velocity += (toward - velocity) * 0.005 / TURNING_S
                position += velocity * 0.005
            body = affinity.translate(affinity.rotate(box, yaw, use_radians=True), x, y)
            assert not (v or w) or body.distance(shapely.Point(position)) > RADIUS_M
    assert 30 < moving < 100


def speed_by(*corners):
    return corner_speed_mps(0.0, 0.0, 0.0, resample(np.array(corners, float), 0.03))


def test_it_slows_for_the_end_of_a_wall_and_the_more_the_nearer():
    assert speed_by((-3, 0.7), (0.7, 0.7)) < 0.9 < speed_by((-3, 0.7), (1.5, 0.7)) < PROFILE.limits.speed_mps


@pytest.mark.parametrize(
    "corners",
    [[(-9, 1.2), (9, 1.2)], [(1, 0.6), (1.1, 0.6)], [(-3, 0.7), (-0.5, 0.7)]],
    ids=["an endless wall", "a post", "a corner behind"],
)
def test_it_does_not_slow_for_what_hides_nobody_ahead(corners):
    assert speed_by(*corners) >= PROFILE.limits.speed_mps
