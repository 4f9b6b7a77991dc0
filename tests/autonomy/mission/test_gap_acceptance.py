"""Judging a gap from scans that are cast in closed form. The robot stands south of a street that runs east."""

import math

import numpy as np
import pytest
import shapely

from courier.autonomy.mission import gap_acceptance
from courier.core.geometry import Pose, Twist
from courier.core.messages import Estimate, GoAhead, Health, People, SafetyMode, SafetyState
from courier.core.profile import load_profile
from courier.core.readings import Imu, Odometry, Visibility
from courier.world.features import Feature
from courier.world.model import Level
from courier.world.passages import WAITING
from courier.world.sight_distance import sight_needed_m
from scans import box_walls, scan_of

PROFILE = load_profile()
CAR, BICYCLE = (4.2, 1.7), (1.8, 0.4)


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(gap_acceptance, "OUT_OF_RANGE_S", 0.5)
    monkeypatch.setattr(gap_acceptance, "HIDDEN_S", 20.0)


def vehicle(size, x, y, speed_mps):
    """Its box at any time."""
    return lambda t: (
        x + speed_mps * t - size[0] / 2,
        y - size[1] / 2,
        x + speed_mps * t + size[0] / 2,
        y + size[1] / 2,
    )


def street_of(width_m):
    street = Feature("street", shapely.LineString([(-90, 0), (90, 0)]), width_m)
    crossing = Feature("crossing", shapely.LineString([(0, -width_m / 2), (0, width_m / 2)]), name="Zebra")
    return Level((-90, -20, 90, 20), (street, crossing))


def wait(
    *vehicles, width_m=4.6, speed_mps=1.5, visibility_m=math.inf, discs=(), walker=None, seconds=20, x=0.6, **more
):
    """When the wait ends, and how. A far wall shows that the air is clear. `go_aheads` has times and names."""
    far, go_aheads = more.get("far", [((-20, 22), (20, 22))]), more.get("go_aheads")
    level, pose = street_of(width_m), Pose(x, -width_m / 2 - more.get("back_m", 1), math.pi / 2)
    judge, rng = gap_acceptance.GapAcceptance(level.passages["Zebra"], level, PROFILE), np.random.default_rng(0)
    for now in np.arange(1, 10 * seconds) / 10:
        for message in (
            Odometry(now, pose, Twist()),
            Estimate(now, 0, pose, np.eye(3) / 400, pose, Health.GOOD),
            SafetyState(now, SafetyMode.CLEAR, "", "", speed_mps),
            *(Imu(at, (0, 0, 0), (0, 9.81 * more.get("roll", 0), 9.81)) for at in (now - 0.05, now)),
            Visibility(now, visibility_m),
            scan_of(far + [wall for at in vehicles for wall in box_walls(*at(now))], discs, pose, now, rng=rng),
        ):
            judge.observe(message, now)
        if walker:
            position, velocity = np.array(walker)[:, None]
            judge.observe(People(now, np.zeros(1), position + now * velocity, velocity, *np.zeros((2, 1))), now)
        if now in (go_aheads or ()):
            judge.observe(GoAhead(now, go_aheads[now]), now)
        if (leave := judge.judge(now)).granted or leave.failure or (leave.assist and not go_aheads):
            break
    return now, leave


def least_gap_m(vehicles, set_off_at):
    """For a robot that starts 0.3 s late, speeds up at its limit and then holds its top speed."""
    times = np.arange(0, 6, 0.05)
    ys = -3.3 + 0.05 * np.cumsum(np.clip(1.8 * (times - 0.3), 0, 1.5))
    bodies = shapely.box(0.6 - 0.275, ys - 0.35, 0.6 + 0.275, ys + 0.35)
    return min(shapely.distance(bodies, shapely.box(*at(set_off_at + times))).min() for at in vehicles)


def test_an_empty_street_is_crossed_at_once():
    now, leave = wait()
    assert leave.granted and now < 0.5


@pytest.mark.parametrize("seed", range(6))
def test_no_vehicle_reaches_a_robot_that_goes_when_it_is_told(seed):
    """The first would hit a robot that went at once. The others keep either side, and may hide behind it."""
    rng = np.random.default_rng(seed)
    way, size, y = rng.choice((-1, 1)), (CAR, BICYCLE)[seed % 2], rng.uniform(-1, 1)
    vehicles = [vehicle(size, -way * 5 * (0.7 + (y + 3.3) / 1.5), y, 5 * way)]
    for size, way in zip((BICYCLE, CAR, BICYCLE), rng.choice((-1, 1), 3), strict=True):
        vehicles.append(vehicle(size, -way * rng.uniform(8, 35), rng.uniform(-1, 1), way * rng.uniform(3, 5)))
    now, leave = wait(*vehicles)
    assert leave.granted
    assert least_gap_m(vehicles, 0.0) == 0 < least_gap_m(vehicles, now)


def test_a_car_that_has_passed_is_not_waited_for_until_it_is_out_of_sight():
    now, leave = wait(vehicle(CAR, -8, 1, 3.0))
    assert leave.granted and 3 < now < 7  # it is past the robot after 3.7 s, and out of range after 13 s


def test_it_does_not_set_off_toward_someone_who_stands_on_the_crossing():
    assert wait(discs=[(0.6, 1, 0.2)], seconds=3)[1].reason == "waiting for the crossing to clear"


def test_it_waits_for_someone_who_lingers_on_the_road_beside_its_course_but_not_on_the_far_pavement():
    assert wait(walker=((-0.8, 1.0), (0, 0)), seconds=3)[1].reason == "waiting for the crossing to clear"
    assert wait(walker=((-0.8, 2.8), (0, 0)), seconds=3)[1].granted


def test_it_gives_a_lead_to_someone_who_crosses_ahead_but_not_to_someone_who_walks_off():
    now, leave = wait(walker=((-0.4, -3.0), (0, 1.3)))
    assert leave.granted and 1 < now < 3
    assert wait(walker=((-0.6, -4.0), (0, -1.3)))[0] < 0.5


@pytest.mark.parametrize("conditions", [{"width_m": 9.0}, {"visibility_m": 15.0}, {"speed_mps": 0.7}], ids=str)
def test_a_street_that_takes_longer_to_cross_than_the_lidar_sees_ahead_is_blind(conditions):
    assert wait(**conditions)[1].assist


@pytest.mark.parametrize("width_m", [3.0, 4.6])
def test_the_sight_that_is_foreseen_from_the_map_is_what_the_kerb_turns_out_to_need(width_m):
    level = street_of(width_m)
    needed_m = sight_needed_m(level, PROFILE).item()
    spot = dict(zip(("back_m", "x"), WAITING["crossing"], strict=True))
    short, enough = (wait(width_m=width_m, visibility_m=needed_m + more_m, **spot)[1] for more_m in (-0.3, 0.8))
    assert short.assist and enough.granted


def test_a_lidar_that_leans_so_that_it_would_look_over_a_car_makes_it_blind():
    """At 0.05, its beams rise by 1.25 m in the 25 m that it must see."""
    assert wait(roll=0.05)[1].assist and wait(roll=0.005)[1].granted


def test_a_van_that_hides_the_street_makes_it_blind(monkeypatch):
    monkeypatch.setattr(gap_acceptance, "HIDDEN_S", 4.0)
    assert wait(vehicle((5, 2), -4.5, -2.8, 0.0))[1].assist


@pytest.mark.parametrize("far", [[], [((-20, 8), (-1, 8))]], ids=["no returns", "near returns"])
def test_a_street_that_only_looks_empty_as_in_fog_that_nobody_declared_is_not_crossed_alone(far):
    assert wait(far=far)[1].assist


def test_a_go_ahead_counts_only_for_this_crossing_and_once_it_has_been_asked_for():
    now, leave = wait(far=[], go_aheads={0.2: "Zebra", 3.0: "Pelican", 5.0: "Zebra"})
    assert leave.granted and now == 5.0


def test_a_go_ahead_that_cannot_be_used_at_once_expires():
    blocker = {"walker": ((0.6, -0.5), (0, 0.3)), "far": [], "seconds": 18}  # out of the way after 15 s
    assert wait(**blocker, go_aheads={2.0: "Zebra"})[1].assist
    assert wait(**blocker, go_aheads={2.0: "Zebra", 17.0: "Zebra"})[1].granted


def test_a_go_ahead_does_not_overrule_a_car_that_the_robot_sees_coming():
    now, leave = wait(car := vehicle(CAR, -27, -1, 5.0), visibility_m=20.0, go_aheads={3.0: "Zebra", 9.0: "Zebra"})
    assert leave.granted and least_gap_m([car], 3.0) == 0 < least_gap_m([car], now)
