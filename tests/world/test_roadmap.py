import itertools

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from courier.core.errors import InputError
from courier.core.profile import load_profile
from courier.sim.scenario import polyline
from courier.world.features import Feature, Way
from courier.world.formats.load import load_world
from courier.world.model import Level, Place, World
from courier.world.routing import Ways

PROFILE = load_profile()
RADIUS_M = PROFILE.passing_radius_m
WEST, EAST = Place("West", -15, 0), Place("East", 15, 0)


def route(*features, end=EAST, bounds=(-20, -20, 20, 20)):
    world = World("test", (Level(bounds, features),), (WEST, EAST))
    return shapely.LineString(polyline(Ways(world, PROFILE).checked_legs(WEST, end)))


def footpath(*points):
    return Feature("footpath", shapely.LineString(points))


def test_a_longer_footpath_beats_the_lawn():
    path = footpath((-15, 0), (-15, 10), (15, 10), (15, 0))
    way = route(Feature("lawn", shapely.box(-20, -20, 20, 20)), path)
    assert way.difference(path.shape).length < 0.05 * way.length
    assert route().length < 31


def test_steps_are_never_taken_however_long_the_way_round():
    steps = Feature("steps", shapely.box(-1, -20, 1, 17))
    assert route(footpath((-15, 0), (15, 0)), steps).distance(steps.shape) > RADIUS_M + 0.2


def test_a_door_must_be_wider_than_the_robot():
    def wall_with_door(width_m):
        return [Feature("wall", shapely.box(0, side * width_m / 2, 0.3, side * 20)) for side in (-1, 1)]

    assert route(*wall_with_door(0.7)).length < 32
    with pytest.raises(InputError, match="'East' is unreachable: it is cut off from 'West'"):
        route(*wall_with_door(0.5))


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.lists(st.tuples(st.floats(-12, 8), st.floats(-16, 8), st.floats(0.1, 4), st.floats(0.1, 8)), min_size=1))
def test_routes_keep_clear_of_any_buildings(blocks):
    buildings = [Feature("building", shapely.box(x, y, x + width, y + depth)) for x, y, width, depth in blocks]
    way = route(*buildings)
    assert (way.coords[0], way.coords[-1]) == ((-15, 0), (15, 0))
    assert min(way.distance(building.shape) for building in buildings) > 0.88 * RADIUS_M  # corners are octagons


@pytest.mark.parametrize(
    ("x", "cause"),
    [(25, "outside the map"), (np.inf, "outside the map"), (10, "inside Gym"), (12.1, "too close to an obstacle")],
)
def test_an_unreachable_place_gets_its_cause_and_a_suggestion(x, cause):
    with pytest.raises(InputError, match=f"'Goal' is unreachable: it is {cause}.* nearest reachable place is 'East'"):
        route(Feature("building", shapely.box(8, -2, 12, 2), name="Gym"), end=Place("Goal", x, 0))


@pytest.mark.parametrize("half_width_m", [0.1, 0.3, 0.302, 0.3051])
def test_a_world_with_no_room_is_refused(half_width_m):
    with pytest.raises(InputError, match="unreachable"):
        route(bounds=(-15 - half_width_m, -half_width_m, -15 + half_width_m, half_width_m))


def test_the_shipped_campus_is_connected_by_its_paths():
    world = load_world("campus")
    level = world.levels[0]
    ways = Ways(world, PROFILE)
    paving = shapely.union_all([f.shape for f in level.features if f.kind in ("footpath", "plaza", "crossing")])
    for start, end in itertools.combinations((place for place in world.places if place.level == 0), 2):
        way = shapely.LineString(polyline(ways.checked_legs(start, end)))
        assert not way.intersects(level.hazards.shapes).any()
        assert way.difference(paving).length < 0.1 * way.length


def test_a_short_way_across_a_huge_empty_world_is_straight_from_wherever_the_robot_is():
    signposts = Ways(World("", (Level((-2000, -2000, 2000, 2000)),)), PROFILE).roadmap(0).towards(np.array((20, 0)))
    for x in (0, 5, 19):
        assert shapely.LineString(signposts.route_from(np.array((x, 0)))).length == pytest.approx(20 - x)


@pytest.mark.parametrize("order", [1, -1])
def test_a_door_is_reached_from_a_path_that_has_a_barred_branch_whichever_is_drawn_first(order):
    path = Feature("footpath", shapely.LineString([(0, 0), (4, 0)]), way=Way(("a", "b")))
    branch = Feature("footpath", shapely.LineString([(2.3, 0), (2.3, -4)]), way=Way(("c", "d"), barred="steps"))
    level = Level((-20, -20, 20, 20), (path, branch)[::order], paths_only=True)
    foot = Ways(World("yard", (level,)), load_profile()).roadmap(0).gateways(np.array((2.0, 5.0))).foot
    assert foot.tolist() == [[2, 0]]
