"""The mission's speed caps, against plain kinematics."""

import math

import numpy as np
import pytest
import shapely

from courier.autonomy.mission.speed_limits import NOTICING_S, Pace, sighted_speed_mps
from courier.core.geometry import Pose
from courier.core.messages import Estimate, Health, Site, Zone
from courier.core.profile import load_profile
from courier.core.readings import Illuminance, Visibility
from courier.world.features import Feature
from courier.world.model import Level, World

PROFILE = load_profile()
TERRACE = Feature("slow", shapely.box(10, -5, 20, 5), speed_mps=0.5)
ZEBRA = Feature("crossing", shapely.LineString([(-20, -2), (-20, 2)]), name="Zebra")
WORLD = World("square", (Level((-50, -50, 50, 50), (TERRACE, ZEBRA)),))


def cap_at(pace, x, *messages, crossing=None):
    for message in (Estimate(0.0, 0, Pose(x), np.eye(3) / 400, Pose(x), Health.GOOD), *messages):
        pace.observe(message, 0.0)
    return next((cap.speed_mps for cap in pace.step(0.0, crossing)), math.inf)


def test_a_robot_that_obeys_late_is_slow_before_its_nose_is_in_the_zone_and_fast_again_beyond():
    pace, xs, speeds = Pace(WORLD, PROFILE), [5.0], [1.5] * 5  # each cap acts half a second later
    while xs[-1] < 25:
        speeds.append(min(1.5, cap_at(pace, xs[-1])))
        xs.append(xs[-1] + 0.1 * speeds[-6])
    driven = np.diff(xs) / 0.1
    assert driven[np.abs(np.array(xs[1:]) - 15) < 5.35] == pytest.approx(0.5)
    assert driven[[0, -1]] == pytest.approx(1.5)


def test_an_operator_can_add_and_remove_a_slow_zone():
    pace = Pace(WORLD, PROFILE)
    zone = Zone(outline=np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]), level=0, name="", kind="slow", speed_mps=0.3)
    assert cap_at(pace, 0, Site(0.0, (), (zone,))) == pytest.approx(0.3)
    assert cap_at(pace, 0, Site(0.0, (), ())) == 1.5


@pytest.mark.parametrize("sight_m", [6.0, 7.0, 8.0])
def test_it_is_just_at_rest_when_a_cyclist_who_came_into_sight_arrives(sight_m):
    speed_mps, gap_m, now = sighted_speed_mps(PROFILE, sight_m), sight_m, 0.0
    while speed_mps > 0:
        gap_m, now = gap_m - 0.001 * (speed_mps + 5), now + 0.001
        speed_mps -= 0.001 * PROFILE.envelope.braking_mps2 * (now > NOTICING_S + PROFILE.envelope.max_delay_s)
    assert gap_m == pytest.approx(0, abs=0.02)


def test_fog_and_the_dark_slow_it_but_the_dark_not_on_a_crossing():
    pace = Pace(WORLD, PROFILE)
    assert cap_at(pace, 0) == math.inf
    assert cap_at(pace, 0, Illuminance(0.0, 5.0)) < 1 < cap_at(pace, -20, crossing=WORLD.levels[0].crossings[0])
    assert cap_at(pace, 0, Illuminance(0.0, 5000.0)) == 1.5
    assert cap_at(pace, 0, Visibility(0.0, 8.0)) < 1.2
    assert cap_at(pace, 0, Visibility(0.0, math.nan)) == 0.3


def test_where_it_keeps_to_the_paths_it_is_slow_on_any_other_ground():
    kinds = {"footpath": (0, 10), "gap": (10, 13), "roadside": (20, 30)}
    features = tuple(Feature(kind, shapely.LineString([(a, 0), (b, 0)])) for kind, (a, b) in kinds.items())
    pace = Pace(World("", (Level((-50, -50, 50, 50), features, paths_only=True),)), PROFILE)
    assert [cap_at(pace, x) for x in (11, 25, 40, 5)] == [0.8, 0.8, 0.8, 1.5]
