import numpy as np
import pytest
import shapely

from courier.autonomy.stopping import STEP_S, braking_path, can_stop, intrusion, least_gap_m, walkers_at
from courier.core.geometry import Pose
from courier.core.messages import People
from courier.core.motion.dynamics import Ramps
from courier.core.motion.footprint import corners
from courier.core.profile import load_profile

BODY = load_profile().body
HALF_SIZE, RAMPS, DELAY_S, RADIUS_M = (0.35, 0.275), Ramps(1.8, 2.2, 4.5), 0.1, 0.2


def path_at(v, w):
    return braking_path(np.array((0.0, 0.0, 0.0, v, w)), v, w, RAMPS)


def refuses(path, position, velocity):
    people = People(0.0, np.arange(1), np.array([position], float), np.array([velocity], float), *np.zeros((2, 1)))
    return intrusion(path, DELAY_S, walkers_at(people, 0.0, RADIUS_M), BODY.hull) > 0


def test_the_path_ends_at_rest_after_the_distance_of_theory():
    assert path_at(1.5, 0.0)[-1] == pytest.approx((1.5 * 0.1 + 1.5**2 / 2 / 2.2, 0, 0, 0, 0), abs=0.01)


def test_after_a_command_that_passes_nobody_who_swerves_within_the_limit_is_driven_into():
    rng, passed = np.random.default_rng(0), 0
    for _ in range(300):
        path = path_at(rng.uniform(-1, 1.5), rng.uniform(-1.5, 1.5))
        position, velocity = rng.uniform(-2, 2, 2), rng.uniform(-1.2, 1.2, 2)
        if refuses(path, position, velocity):
            continue
        passed += 1
        times = DELAY_S + STEP_S * np.arange(len(path))[:, None]
        aim = path[-1, :2] - position
        spots = position + velocity * times + 1.4 / 2 * times**2 * aim / np.hypot(*aim)
        bodies = shapely.polygons(corners(path, BODY.outline))
        for step in np.flatnonzero(shapely.dwithin(bodies, shapely.points(spots), RADIUS_M))[:1]:
            pose, (v, w) = Pose(*path[step, :3]), path[step, 3:]
            person = pose.inverse().apply(spots[step])
            part = person.clip(np.negative(HALF_SIZE), HALF_SIZE)
            assert np.dot((v - w * part[1], w * part[0]), person - part) <= 0.05 * np.hypot(*person - part) + 0.01
    assert 100 < passed < 290


@pytest.mark.parametrize(
    ("v", "w", "position", "refused"),
    [
        (1.0, 0.0, (0.9, 0.0), True),
        (-0.5, 0.0, (0.6, 0.0), False),
        (0.0, 1.0, (-0.3, -0.5), True),
        (0.0, -1.0, (-0.3, -0.5), False),
    ],
    ids=["toward someone", "away", "the tail swings at them", "the tail swings off"],
)
def test_only_motion_toward_someone_is_refused(v, w, position, refused):
    assert refuses(path_at(v, w), position, (0, 0)) is refused


def test_no_way_is_away_from_someone_who_seems_to_be_inside_the_body():
    assert all(refuses(path_at(v, 0.0), (0.1, 0.0), (0, 0)) for v in (-0.3, 0.3))
    assert not refuses(path_at(0.0, 0.0), (0.1, 0.0), (0, 0))


@pytest.mark.parametrize(
    ("position", "velocity", "met"),
    [((0.1, 1.0), (0, -1.3), True), ((-1.5, 0.8), (1.5, 0), False), ((0.0, 0.5), (0.5, 0), False)],
    ids=["from the side", "overtaking", "close beside, in step"],
)
def test_it_is_met_only_by_someone_who_closes_in(position, velocity, met):
    walkers = np.array([(*position, *velocity, RADIUS_M, 0.0)])
    assert (least_gap_m(path_at(0.5, 0.0), DELAY_S, walkers, BODY.hull) < 0) is met


def test_someone_who_walks_into_it_from_behind_does_not_come_out_in_front():
    assert not refuses(path_at(0.6, 0.0), (-0.7, 0.0), (3.0, 0.0))


@pytest.mark.parametrize(
    ("w", "position", "command", "passes"),
    [
        (0.0, (0.9, 0.0), (1.0, 0.0), False),
        (0.0, (0.9, 0.0), (0.0, 0.0), True),
        (1.0, (-0.2, -0.6), (1.0, 1.0), False),
        (1.0, (-0.2, -0.6), (1.0, 0.0), True),
    ],
    ids=["on toward someone", "braking", "swinging on at someone", "straightening"],
)
def test_when_it_is_too_late_only_what_is_no_worse_than_braking_passes(w, position, command, passes):
    start, walkers = np.array((0.0, 0.0, 0.0, 1.0, w)), np.array([(*position, 0, 0, 0.35, 0.0)])
    assert intrusion(braking_path(start, 0.0, 0.0, RAMPS), DELAY_S, walkers, BODY.hull) > 0
    assert can_stop(start, *command, RAMPS, DELAY_S, walkers, BODY.hull) is passes
