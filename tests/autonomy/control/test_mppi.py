import numpy as np
import pytest
import shapely
from scipy.spatial import KDTree

from courier.autonomy.control.fields import CELL_M, WALL_ROOM_M, build_fields
from courier.autonomy.control.mppi import Mppi
from courier.autonomy.control.prediction import Company, forecast
from courier.autonomy.control.rollouts import STEP_S, Robot, Weights, score
from courier.autonomy.stopping import walkers_at
from courier.core.geometry import Pose, Twist, norms, resample
from courier.core.messages import People
from courier.core.motion.delay import DelayEstimator
from courier.core.motion.dynamics import Ramps, roll_out
from courier.core.motion.footprint import corners
from courier.core.motion.history import CommandLog
from courier.core.profile import load_profile
from courier.core.readings import Odometry

BODY = load_profile().body
ROBOT = Robot(0.35, 0.275, 0.06, 1.5, 0.5, 1.5, 1.8, 1.8, 2.6, 4.5, 2.2, 0.2)
RAMPS = Ramps(ROBOT.speed_up, ROBOT.slow_down, ROBOT.turn)
STEPS = 56
AHEAD = resample(np.array(((0.0, 0.0), (20.0, 0.0))), 0.1)
NOTHING = np.empty((0, 2))
NOBODY = Company(np.empty((STEPS, 0, 6)), np.empty((0, 6)), np.empty((0, 6)), 0.2)
START = np.array((0.0, 0.0, 0.2, 1.0, 0.1))


def fields_for(obstacles=NOTHING, path=AHEAD):
    return build_fields(np.zeros(2), 12.0, obstacles, path, BODY)


def crowd(positions, velocities):
    sigmas = np.full(len(positions), 0.04), np.full(len(positions), 0.2)
    people = People(0.0, np.arange(len(positions)), np.array(positions, float), np.array(velocities, float), *sigmas)
    foreseen = forecast(people, STEP_S * np.arange(1, STEPS + 1), 0.2, 0.6, 0.6)
    return NOBODY._replace(forecast=foreseen, walkers=walkers_at(people, 0.0, 0.2))


def kernel_costs(commands, fields, people, weights):
    state = np.array((*START[:2] - fields.corner, np.cos(START[2]), np.sin(START[2]), *START[3:], 0), np.float32)
    as_float32 = [type(values)._make(np.array(values, np.float32)) for values in (ROBOT, weights)]
    people = people.about(fields.corner)
    return score(state, np.ascontiguousarray(commands.transpose(1, 2, 0), np.float32), fields, people, *as_float32)


def random_commands(count=200):
    knots = np.random.default_rng(0).uniform((-0.5, -1.8), (1.5, 1.8), (count, STEPS // 14, 2))
    return knots.repeat(14, axis=1)


def reference_states(commands):
    """The shared motion model, with each step's velocity held throughout it as the kernels hold it."""
    velocities = roll_out(START, commands, STEP_S, RAMPS)[1:, 3:]
    yaws = START[2] + STEP_S * np.concatenate(([0], np.cumsum(velocities[:, 1])))
    moves = STEP_S * velocities[:, 0] * (np.exp(1j * yaws[:-1]) + np.exp(1j * yaws[1:])) / 2
    return np.column_stack((np.cumsum(moves).real, np.cumsum(moves).imag, yaws[1:], velocities))


def bodies(states):
    return shapely.polygons(corners(states, BODY.outline))


def test_the_cost_of_people_matches_exact_geometry():
    rng, commands, fields = np.random.default_rng(1), random_commands(60), fields_for()
    weights = Weights(hitting=0, tailgating=0)
    company = crowd(rng.uniform(-3, 4, (20, 2)), rng.normal(0, 0.7, (20, 2)))
    people, expected = company.forecast, []
    for sample in commands:
        states = reference_states(sample)
        gaps = shapely.distance(bodies(states)[:, None], shapely.points(people[..., :2])) - people[..., 2]
        speeds = abs(states[:, 3]) + abs(states[:, 4]) * ROBOT.half_length
        pushing = 1 + weights.pushing * speeds + weights.creeping * np.clip(1 - speeds / 0.3, 0, speeds / 0.02)
        intrusion = np.square(np.maximum(people[..., 4] - gaps, 0)).sum(axis=1)
        risk = np.square(np.maximum(1 - gaps / people[..., 3], 0)).sum(axis=1)
        belief = 1 / (1 + (np.arange(1, STEPS + 1) * STEP_S / weights.foresight_s) ** 2)
        berth = np.square(np.clip(people[..., 4] + people[..., 5] - gaps, 0, people[..., 5])).max(axis=1)
        courtesy = np.minimum(0.3 + abs(states[:, 3]), 1) * (weights.personal_space * intrusion + weights.berth * berth)
        rates = courtesy + weights.risk * pushing * risk
        expected.append(STEP_S * belief @ rates)
    added = kernel_costs(commands, fields, company, weights) - kernel_costs(commands, fields, NOBODY, weights)
    assert added == pytest.approx(expected, rel=0.02, abs=0.01)


@pytest.mark.parametrize(("gap_m", "overruns"), [(0.5, True), (0.8, False)])
def test_a_rollout_that_never_touches_a_wall_still_pays_if_it_could_not_stop_short_of_it(gap_m, overruns):
    """At 1 m/s the gate needs 0.2 s and 2.2 m/s², that is 0.43 m and the margin, and the first check is 0.1 m on."""
    heading, commands = Pose(*START[:3]), np.zeros((1, STEPS, 2))
    commands[0, :2] = 1.0, 0.0
    wall = heading.apply(resample(np.array(((0.35 + gap_m, -2), (0.35 + gap_m, 2))), 0.03))
    costs = [kernel_costs(commands, fields_for(wall), NOBODY, Weights(overrun=weight))[0] for weight in (0.0, 8.0)]
    assert costs[0] < 100
    assert (costs[1] > costs[0]) == overruns


def test_a_sample_crashes_just_when_its_true_footprint_comes_within_the_margin():
    posts = shapely.buffer(shapely.points([(1.2, 0.9), (2.0, -0.5), (2.6, 0.6), (0.2, -0.9)]), 0.08)
    points, commands = shapely.get_coordinates(posts), random_commands(400)
    fields, weights = fields_for(points), Weights()
    crashed = kernel_costs(commands, fields, NOBODY, weights) > 1 + kernel_costs(
        commands, fields, NOBODY, weights._replace(crash=0)
    )
    gaps = np.array(
        [shapely.distance(bodies(reference_states(c)), shapely.multipoints(points)).min() for c in commands]
    )
    assert 50 < crashed.sum() < 350
    assert crashed[gaps < ROBOT.margin - 0.04].all()
    assert not crashed[gaps > ROBOT.margin + 0.005].any()


@pytest.mark.parametrize("seed", range(3))
def test_the_nearest_obstacles_match_a_tree_search(seed):
    points = np.random.default_rng(seed).uniform(-6, 5.9, (150, 2))
    fields = fields_for(points)
    centres = CELL_M * (np.dstack(np.meshgrid(*[np.arange(len(fields.nearest))] * 2)) + 0.5)
    expected = KDTree(points - fields.corner).query(centres)[0]
    matters = expected < np.hypot(*ROBOT[:2]) + WALL_ROOM_M
    assert norms(fields.nearest - centres)[matters] == pytest.approx(expected[matters], abs=0.005)
    assert fields.is_close.repeat(2, 0).repeat(2, 1)[matters].all()
    assert not fields.is_close[expected[::2, ::2] > 1].any()


def test_the_cost_to_go_is_the_distance_along_an_open_path():
    path = resample(np.array(((-4.0, -3.0), (4.0, 3.0))), 0.1)
    fields = fields_for(path=path)
    columns, rows = ((path - fields.corner) / 0.1).astype(int).T
    assert fields.to_go[rows, columns, 0] == pytest.approx(norms(path - path[-1]), rel=0.15, abs=0.2)  # first order


def settled_plan(fields, people):
    mppi, start = Mppi(2000, STEPS, Weights(), seed=0), np.array((0.0, 0.0, 0.0, 1.2, 0.0))
    for _ in range(5):
        mppi.step(np.append(start, 0), fields, people, ROBOT)
    return roll_out(start, mppi.plan.astype(float), STEP_S, RAMPS)[1:], mppi.plan


def test_it_picks_a_side_instead_of_averaging_into_someone_dead_ahead():
    people = crowd([(4.0, 0.0)], [(-1.0, 0.0)])
    states, plan = settled_plan(fields_for(), people)
    assert shapely.distance(bodies(states), shapely.points(people.forecast[:, 0, :2])).min() > 0.5
    assert states[-1, 0] > 2
    assert (np.abs(np.diff(plan, axis=0)) <= np.array((ROBOT.slow_down, ROBOT.turn)) * STEP_S + 1e-5).all()


def test_it_stops_short_of_a_wall_across_its_path():
    states, _ = settled_plan(fields_for(resample(np.array(((2.0, -6.0), (2.0, 6.0))), 0.03)), NOBODY)
    assert corners(states, BODY.outline)[..., 0].max() < 2.0


def test_doubt_grows_with_time_and_with_jostling():
    alone, jostled = crowd([(3, 0)], [(-1, 0)])[0], crowd([(3, 0), (2.4, 0.3)], [(-1, 0), (1, 0)])[0]
    assert (np.diff(alone[:, 0, 3]) > 0).all()
    assert (jostled[:, 0, 3] > alone[:, 0, 3]).all()
    assert alone[-1, 0, :2] == pytest.approx((3 - STEPS * STEP_S, 0))


def test_someone_who_strides_is_given_more_room_than_someone_who_stands():
    rooms_m = crowd([(3, 0), (3, 3), (3, 6)], [(0, 0), (0.6, 0), (0, 2)]).forecast[0, :, 4:].sum(axis=1)
    assert rooms_m[0] < 0.3 and rooms_m[1:] == pytest.approx((0.9, 1.2))


@pytest.mark.parametrize("delay_s", [0.05, 0.175, 0.3])
def test_the_delay_is_recovered_from_the_wheels(delay_s):
    dt, commands = 0.025, random_commands(1)[0].repeat(3, axis=0)
    late = np.concatenate((np.zeros((round(delay_s / dt), 2)), commands))
    states = roll_out(np.zeros(5), late, dt, RAMPS)
    estimator, sent = DelayEstimator(RAMPS, 0.3), CommandLog()
    for tick, command in enumerate(commands):
        estimator.update(Odometry(tick * dt, Pose(*states[tick, :3]), Twist(*states[tick, 3:])), sent)
        sent.add(tick * dt, Twist(*command))
    assert estimator.delay_s == pytest.approx(delay_s, abs=dt + 1e-9)
