import math
import tracemalloc

import numpy as np
import pytest
import shapely
from shapely import LineString, box

from courier.autonomy.planning.planner import Planner
from courier.core.geometry import Pose, length, norms, points_along, resample
from courier.core.messages import Estimate, Goal, Health, People, Site, Zone
from courier.core.profile import load_profile
from courier.core.settings import load_settings
from courier.world.features import Feature
from courier.world.model import Level, World
from courier.world.routing import Ways

ROBOT, SETTINGS = load_profile(), load_settings().planning
HALF_WIDTH_M = ROBOT.body.width_m / 2
NOTHING = np.empty((0, 2))
OPEN = Level((0, 0, 20, 12))
both = pytest.mark.parametrize("kind", ["astar", "rrt"])


def planner_on(level, kind="astar", **changes):
    settings = SETTINGS.model_copy(update={"planner": kind, "rrt_iterations": 1500, **changes})
    return Planner(Ways(World("", (level,)), ROBOT), ROBOT, settings)


def plan(planner, start, end, seen=NOTHING, now=0.0, attempt=0):
    route = planner.plan(Pose(*start), Goal(now, 1, 0, *end, attempt=attempt), seen, now)
    return route.failure or route.legs[0].points


def fence(*corners):
    return resample(np.array(corners, float), 0.05)


def gap(path, points):
    return LineString(path).distance(shapely.multipoints(points))


def drive(planner, start, end, hidden, sight_m=8.0, stride_m=2.0):
    """Follow each plan a little way, seeing only what is near. Returns the track."""
    pose, track = Pose(*start), [start[:2]]
    for step in range(80):
        path = plan(planner, pose, end, hidden[norms(hidden - pose.xy) < sight_m], now=step * stride_m)
        assert not isinstance(path, str), f"{path} at {pose}"
        track += list(points_along(path, np.linspace(0, stride_m, 41)))
        if length(path) < stride_m:
            assert np.allclose(track[-1], end)
            return np.array(track)
        pose = Pose(*track[-1], math.atan2(*(track[-1] - track[-2])[::-1]))
    pytest.fail("it never arrived")


@both
def test_prefers_the_footpath_to_the_lawn(kind):
    footpath = Feature("footpath", LineString([(2, 2), (11, 2), (11, 10)]))
    level = Level(OPEN.bounds, (Feature("lawn", box(*OPEN.bounds)), footpath))
    assert footpath.shape.buffer(0.15).contains(LineString(plan(planner_on(level, kind), (2, 2), (11, 10))))


@both
@pytest.mark.parametrize(("side", "heading", "sign"), [("right", 1, -1), ("right", -1, 1), ("left", 1, 1)])
def test_keeps_to_its_side(kind, side, heading, sign):
    level = Level((-30, -6, 30, 6), (Feature("footpath", LineString([(-28, 0), (28, 0)]), 3.0),))
    path = plan(planner_on(level, kind, keep_side=side), (0, 0), (25 * heading, 0))
    offsets = sign * path[(abs(path[:, 0]) > 3) & (abs(path[:, 0]) < 7), 1]
    assert HALF_WIDTH_M < offsets.min() <= offsets.max() < 0.9


@both
@pytest.mark.parametrize("start", [(8, 3), (9.9, 3)], ids=["clear", "in_the_margin"])
def test_never_takes_steps(kind, start):
    steps = box(10, 0, 10.1, 9)
    path = plan(planner_on(Level(OPEN.bounds, (Feature("steps", steps),)), kind), start, (12, 3))
    assert LineString(path).distance(steps) > 0.05
    assert LineString(path[10:]).distance(steps) > HALF_WIDTH_M


@both
def test_keeps_clear_where_there_is_room_and_keeps_to_one_way_round(kind):
    planner, post, random = planner_on(OPEN, kind), fence((10, 5.7), (10, 6.3)), np.random.default_rng(0)
    paths = [plan(planner, (6, 6 + random.normal(0, 0.05)), (14, 6), post, now) for now in range(8)]
    assert min(gap(path, post) for path in paths) > HALF_WIDTH_M + 0.3
    assert len({path[:, 1].mean() > 6 for path in paths}) == 1


@both
def test_repairs_its_plan_as_unknown_space_is_revealed(kind):
    trap = fence((8, 3), (11, 3), (11, 9), (8, 9))
    assert gap(drive(planner_on(OPEN, kind), (2, 6), (18, 6), trap, sight_m=6, stride_m=1.5), trap) > HALF_WIDTH_M


@both
@pytest.mark.parametrize(("start_x", "end_x"), [(8, 42), (23.5, 26)], ids=["from_afar", "just_beyond"])
def test_reroutes_round_a_blocked_passage(kind, start_x, end_x):
    block, barrier = box(10, 4, 40, 16), fence((25, 0), (25, 4))
    planner = planner_on(Level((0, 0, 50, 20), (Feature("building", block),)), kind, rrt_iterations=300)
    track = drive(planner, (start_x, 2), (end_x, 2), barrier, stride_m=1.3)
    assert track[:, 1].max() > 16
    assert gap(track, barrier) > HALF_WIDTH_M


def test_a_way_that_was_shut_is_taken_once_it_opens():
    planner = planner_on(OPEN)
    assert length(plan(planner, (6, 6), (14, 6), fence((10, 0), (10, 12)))) < 8.5  # from there it may be a ramp
    assert plan(planner, (8.5, 6), (14, 6), fence((10, 0), (10, 12))) == "no_path"
    assert length(plan(planner, (8.5, 6), (14, 6), now=0.5)) < 6


@both
def test_leaves_from_close_to_a_wall(kind):
    wall = box(0, 0, 20, 2)
    path = plan(planner_on(Level(OPEN.bounds, (Feature("wall", wall),)), kind), (5, 2.02 + HALF_WIDTH_M), (14, 6))
    assert LineString(path).distance(wall) > HALF_WIDTH_M - 0.03
    assert np.allclose(path[-1], (14, 6))


def test_rrt_takes_over_in_a_door_that_the_grid_rounds_shut():
    wall = np.vstack((fence((10, 0), (10, 5.695)), fence((10, 6.355), (10, 12))))
    wall[:, 1] += 0.015
    assert gap(plan(planner_on(OPEN), (8, 6.04), (12, 6.04), wall), wall) > ROBOT.passing_radius_m - 0.005


def test_after_a_second_stall_it_goes_another_way_if_there_is_one():
    walls = (box(9.9, 0, 10.1, 5.4), box(9.9, 6.6, 10.1, 9.4), box(9.9, 10.6, 10.1, 12))
    for features, door_y in ((walls, 10), ((*walls, box(9.9, 9, 10.1, 11)), 6)):
        planner = planner_on(Level(OPEN.bounds, tuple(Feature("wall", wall) for wall in features)))
        paths = [plan(planner, (9.2, 6), (15, 6), now=now, attempt=n) for now, n in enumerate((0, 1, 2, 0))]
        crossings = [path[abs(path[:, 0] - 10).argmin(), 1] for path in paths]
        assert crossings == pytest.approx([6, 6, door_y, door_y], abs=0.4)


def test_it_turns_back_on_a_road_only_if_the_way_stays_shut():
    street = Feature("street", LineString([(0, 6), (50, 6)]), 4.6)
    zebras = (Feature("crossing", LineString([(x, 3.7), (x, 8.3)]), 3.0, name=str(x)) for x in (4, 40))
    planner, shut = planner_on(Level((0, 0, 50, 12), (street, *zebras))), fence((2, 7), (6, 7))
    routes = [planner.plan(Pose(4, 6), Goal(t, 1, 0, 4, 11, through=("4",)), shut, t) for t in (0.0, 1.0, 2.0)]
    assert [route.length_m < 6 for route in routes if route.legs] == [True, True, False]


@both
def test_plans_from_the_goal_itself_and_waits_beside_a_goal_that_is_taken(kind):
    assert length(plan(planner_on(OPEN, kind), (5, 5), (5, 5))) < 1e-6
    assert 0.25 < math.dist(plan(planner_on(OPEN, kind), (5, 5), (9, 5), np.array([(9.0, 5.0)]))[-1], (9, 5)) < 1.5


@pytest.mark.parametrize(
    ("start", "end", "failure"),
    [
        ((-1, 5), (5, 5), "start_outside_map"),
        ((2, 2), (5, 5), "in_hazard"),
        ((5, 5), (25, 5), "goal_outside_map"),
        ((5, 5), (2, 2), "goal_occupied"),
        ((5, 5), (14.5, 5), "goal_occupied"),
        ((5, 5), (18, 5), "no_path"),
    ],
)
def test_names_its_failure(start, end, failure):
    level = Level(OPEN.bounds, (Feature("water", box(1, 1, 3, 3)), Feature("wall", box(14, 0, 15, 12))))
    assert plan(planner_on(level), start, end) == failure


def test_memory_does_not_grow_with_the_area():
    def peak_bytes(side_m):
        planner = planner_on(Level((0, 0, side_m, side_m)))
        tracemalloc.start()
        try:
            assert np.allclose(plan(planner, (15, 15), (side_m - 5, side_m - 5))[-1], side_m - 5)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    plan(planner_on(OPEN), (5, 5), (9, 5))  # compiling takes memory too
    assert peak_bytes(2000) < 1.3 * peak_bytes(50)


def test_a_zone_counts_from_the_next_step_and_no_longer_once_it_is_removed():
    planner, zone = planner_on(Level((0, 0, 60, 12), (Feature("keep_out", box(50, 9, 52, 11)),))), box(28, 0, 31, 8)
    planner.observe(Estimate(0.0, 0, Pose(2, 3), np.eye(3) / 100, Pose(), Health.GOOD), 0.0)
    planner.observe(Goal(0.0, 1, 0, 58, 3), 0.0)

    def route(now, *zones):
        planner.observe(Site(now, (), tuple(Zone("", shapely.get_coordinates(zone)) for zone in zones)), now)
        return [message.failure or LineString(message.legs[0].points) for message in planner.step(now)]

    assert route(0.0)[0].intersects(zone)
    assert route(0.1, zone)[0].distance(zone) > HALF_WIDTH_M
    assert route(0.2, zone) == []  # the same zones, as when a place is renamed
    assert route(0.3, box(57, 2, 59, 4)) == ["goal_occupied"]
    assert route(0.4)[0].intersects(zone)


def test_a_doubtful_position_keeps_further_from_steps_and_a_lost_one_gets_no_plan():
    steps = box(9, 0, 11, 4.5)

    def routes(health):
        planner = planner_on(Level(OPEN.bounds, (Feature("steps", steps),)))
        planner.observe(Estimate(0.0, 0, Pose(4, 5), np.eye(3) / 400, Pose(), health), 0.0)
        planner.observe(Goal(0.0, 1, 0, 16, 5), 0.0)
        return [LineString(route.legs[0].points) for route in planner.step(0.0)]

    (sure,), (doubtful,) = routes(Health.GOOD), routes(Health.DEGRADED)
    assert doubtful.distance(steps) > sure.distance(steps) + 1
    assert routes(Health.LOST) == []


def test_a_way_round_a_blocked_passage_is_kept_once_the_leave_for_it_has_lapsed():
    walls = [Feature("building", box(*block)) for block in ((4, 5, 9.2, 7), (10.8, 5, 20, 7))]
    alley = Feature("narrow", LineString([(10, 5), (10, 7)]), name="Alley", width_m=1.6)
    planner, bin_in_alley = planner_on(Level(OPEN.bounds, (*walls, alley))), fence((9.2, 6.5), (10.8, 6.5))
    for now, through in enumerate([("Alley",), ()]):
        route = planner.plan(Pose(10, 3), Goal(now, 1, 0, 10, 9, through=through), bin_in_alley, now)
        assert [leg.points[:, 0].min() < 4 for leg in route.legs] == [True]


@pytest.mark.parametrize(("speed_mps", "takes_the_far_door"), [(0.0, True), (1.2, False)])
def test_it_takes_another_door_rather_than_squeeze_past_someone_who_stands(speed_mps, takes_the_far_door):
    wall = np.vstack((fence((10, 0), (10, 5.4)), fence((10, 6.6), (10, 8)), fence((10, 9.2), (10, 12))))
    planner, start, sigma = planner_on(OPEN), Pose(5, 6, 0), np.array([0.05])
    planner.observe(Estimate(0.0, 0, start, np.eye(3) * 1e-4, start, Health.GOOD), 0.0)
    planner.observe(People(0.0, np.arange(1), np.array([(10, 6.3)]), np.array([(speed_mps, 0)]), sigma, sigma), 0.0)
    assert (plan(planner, start, (15, 6), wall)[:, 1].max() > 8) == takes_the_far_door
