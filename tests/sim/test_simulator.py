from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest
import shapely

from courier.autonomy.schedule import TICK_S
from courier.core.errors import InputError
from courier.core.geometry import Pose, Twist, norms
from courier.core.ground_truth import Truth
from courier.core.messages import BaseCommand, Compartment
from courier.core.profile import load_profile
from courier.core.ranges import load_ranges
from courier.core.readings import Battery, Bumper, CameraInfo, Image, Imu, Odometry, Scan
from courier.sim.crowd import Crowd, Mover
from courier.sim.pedestrians import Pedestrians
from courier.sim.randomization import draw_conditions
from courier.sim.scenario import Scenario, along_route, polyline
from courier.sim.sensors import Gnss
from courier.sim.simulator import Simulator
from courier.world.datum import Datum
from courier.world.features import Feature
from courier.world.formats.load import load_world
from courier.world.model import Level, World
from courier.world.roadmap import Roadmap
from courier.world.routing import Ways
from scans import ORIGIN, box_walls, cast

G = 9.81
PROFILE = load_profile()
NOMINAL = draw_conditions(load_ranges("none"), 0)
BOUNDS = (-30, -30, 30, 30)
STILL = Twist()


class Walker(Crowd):
    """One person who walks a straight line, whatever is in the way."""

    def __init__(self, start, velocity):
        self._start, self._velocity = np.array([start], float), np.array([velocity], float)

    def at(self, now, robots):
        return np.array([0]), self._start + now * self._velocity


def scenario(*features, start=ORIGIN, walker=None, profile=PROFILE, **conditions):
    level = Level(BOUNDS, features)
    solids, crowd = tuple(level.solids.features), walker and (lambda: walker)
    return Scenario(World("test", (level,)), profile, NOMINAL.model_copy(update=conditions), 0, (start,), solids, crowd)


def drive(scenario, *legs, loaded=False, camera=False):
    """Hold each (seconds, twist) in turn, where a twist of None is silence. Returns the messages by type."""
    log = defaultdict(list)
    with Simulator(scenario) as simulator:
        (robot,) = simulator.robots
        robot.receive(Compartment(0.0, loaded), 0.0)
        robot.camera_wanted = camera
        for seconds, twist in legs:
            for _ in range(round(seconds / TICK_S)):
                for message in simulator.sense()[0]:
                    log[type(message)].append(message)
                if twist is not None:
                    robot.receive(BaseCommand(simulator.now, twist), simulator.now)
                simulator.advance()
    return log


def at(log, stamp):
    return next(truth for truth in log[Truth] if truth.stamp >= stamp - 1e-6)


def acceleration(log, start, end):
    return (at(log, end).twist.v - at(log, start).twist.v) / (end - start)


# The base


def test_a_commanded_circle_has_the_radius_of_theory():
    log = drive(scenario(), (8, Twist(1.0, 0.5)))
    points = np.array([truth.pose.xy for truth in log[Truth][30:]])
    *centre, _ = np.linalg.lstsq(np.c_[2 * points, np.ones(len(points))], norms(points) ** 2)[0]
    assert norms(points - centre) == pytest.approx(2.0, rel=0.02)
    assert log[Odometry][-1].pose.distance(log[Truth][-1].pose) < 0.15
    assert np.mean([imu.rate[2] for imu in log[Imu][60:]]) == pytest.approx(0.5, rel=0.02)
    assert np.mean([imu.acceleration[1] for imu in log[Imu][60:]]) == pytest.approx(0.5, abs=0.12)  # v w, and a bias


@pytest.mark.parametrize("friction", [0.1, 0.2, 0.8])
def test_braking_is_limited_by_friction(friction):
    log = drive(scenario(friction=friction), (3, Twist(1.5)), (1, STILL))
    most = min(friction * G, PROFILE.limits.deceleration_mps2)
    assert 0.7 * most < -acceleration(log, 3.2, 3.6) < 1.02 * most  # the casters carry some weight, and do not brake


def test_the_profiles_braking_holds_in_its_worst_case():
    worst = scenario(friction=PROFILE.envelope.min_friction, payload_share=1.0, motor_scale=0.7, mass_scale=1.15)
    log = drive(worst, (2, Twist(1.5)), (1.5, STILL), loaded=True)
    assert log[Truth][-1].pose.x - at(log, 2.1).pose.x < 1.5**2 / (2 * PROFILE.envelope.braking_mps2)


@pytest.mark.parametrize(("loaded", "mass_kg"), [(False, 35), (True, 47)])
def test_weak_motors_accelerate_the_whole_mass_by_newtons_law(loaded, mass_kg):
    log = drive(scenario(motor_scale=0.1, payload_share=1.0), (1.6, Twist(1.5)), loaded=loaded)
    assert acceleration(log, 0.5, 1.5) == pytest.approx(2 * 1.0 / 0.1 / mass_kg, rel=0.05)  # two wheels, 1 N m, 0.1 m


@pytest.mark.parametrize("delay_s", [0.05, 0.3])
def test_commands_act_after_the_delay(delay_s):
    log = drive(scenario(command_delay_s=delay_s), (0.6, Twist(1.5)))
    assert at(log, 0.5).twist.v == pytest.approx(1.8 * (0.5 - delay_s), abs=0.02)


@pytest.mark.parametrize("afterwards", [None, Twist(np.nan)])
def test_the_watchdog_stops_a_base_that_hears_nothing_usable(afterwards):
    log = drive(scenario(), (1, Twist(1.0)), (1.2, afterwards))
    assert (at(log, 1.55).twist.v, at(log, 2.05).twist.v) == pytest.approx((1, 0), abs=0.02)


# Sensors


def test_encoders_are_fooled_by_larger_wheels():
    log = drive(scenario(wheel_scale=1.05), (3, Twist(1.0)), (1, STILL))
    assert log[Truth][-1].pose.x / log[Odometry][-1].pose.x == pytest.approx(1.05, abs=0.005)


@pytest.mark.parametrize("mount", [{}, {"x_m": 0.2, "y_m": 0.1, "yaw_deg": 90.0, "upside_down": True}])
def test_the_lidar_reads_the_analytic_ranges(mount):
    lidar, block, start = PROFILE.lidar.model_copy(update=mount), (4, -3, 8, 5), Pose(1, -1, 0.4)
    world = scenario(
        Feature("building", shapely.box(*block)),
        start=start,
        walker=Walker((-1, 1), (0, 0)),
        profile=PROFILE.model_copy(update={"lidar": lidar}),
        lidar_noise_m=0.0,
    )
    scan, sensor = drive(world, (0.5, STILL))[Scan][-1], start.compose(lidar.pose)
    angles = (scan.angle_min + scan.angle_step * np.arange(360)) * (-1 if lidar.upside_down else 1)
    walls, body = (cast(sensor.xy, sensor.yaw + angles, box_walls(*block), discs) for discs in ((), [(-1, 1, 0.22)]))
    assert scan.ranges[walls == body] == pytest.approx(walls[walls == body], abs=0.002)
    assert np.count_nonzero(np.abs(scan.ranges[walls != body] - body[walls != body]) < 0.35) >= 2  # on the legs


def test_lidar_noise_and_dropout_have_their_stated_size():
    room = Feature("wall", shapely.box(-6, -6, 6, 6).difference(shapely.box(-5, -5, 5, 5)))
    ranges = np.array(
        [s.ranges for s in drive(scenario(room, lidar_noise_m=0.03, lidar_dropout=0.1), (2, STILL))[Scan]]
    )
    assert np.isnan(ranges).mean() == pytest.approx(0.1, abs=0.015)
    assert np.sqrt(np.nanvar(ranges, axis=0, ddof=1).mean()) == pytest.approx(0.03, rel=0.05)


def test_at_rest_the_imu_reads_gravity_and_its_bias_and_the_battery_idles():
    log = drive(scenario(gyro_bias_rps=0.01, gyro_noise_rps=0.004), (6, STILL))
    rates = np.array([imu.rate for imu in log[Imu][20:]])
    assert np.mean([imu.acceleration for imu in log[Imu][20:]], axis=0) == pytest.approx((0, 0, G), abs=0.15)
    assert np.abs(rates.mean(axis=0)) == pytest.approx(0.01, abs=0.001)
    assert rates.std(axis=0) == pytest.approx(0.004, rel=0.15)
    assert 1 - log[Battery][-1].charge == pytest.approx(30 * log[Battery][-1].stamp / 3600 / 480, rel=0.02)


@pytest.mark.parametrize(("wall_m", "sigma_m"), [(50, 1.5), (6, np.hypot(1.5, 8 / 2))])
def test_gnss_drifts_worsens_near_buildings_and_drops_out(wall_m, sigma_m):
    datum, spec = Datum(latitude=45, longitude=9), PROFILE.gnss.model_copy(update={"rate_hz": 0.1, "x_m": 0.0})
    conditions = NOMINAL.model_copy(
        update={"gnss_drift_time_s": 60.0, "gnss_multipath_m": 8.0, "gnss_outage_share": 0.2}
    )
    gnss = Gnss(spec, datum, shapely.STRtree([shapely.box(wall_m, -9, 99, 9)]), conditions, np.random.default_rng(0))
    fixes = [gnss.read(10.0 * n, ORIGIN) for n in range(4000)]
    errors = np.array(datum.to_map(*np.transpose([(fix.latitude, fix.longitude) for fix in fixes])))
    assert np.mean([not fix.valid for fix in fixes]) == pytest.approx(0.2, abs=0.03)
    errors[~np.isfinite(errors)] = np.nan
    assert np.sqrt(np.nanmean(errors**2)) == pytest.approx(sigma_m, rel=0.08)
    a_minute_apart = np.nanmean(errors[:, 6:] * errors[:, :-6])  # only the drift lasts that long
    assert a_minute_apart == pytest.approx(1.5**2 / np.e, abs=0.05 * sigma_m**2)


def test_the_camera_sees_a_hedge_and_a_pond_where_a_pinhole_would():
    hedge, pond = (
        Feature("hedge", shapely.box(4.36, 1, 5, 2)),
        Feature("water", shapely.box(1.5, -2, 3.5, 0), heights_m=(-0.002,)),
    )
    seen = drive(scenario(hedge, pond, texture_contrast=0.0), (TICK_S, STILL), camera=True)
    (image,), focal_px = seen[Image], seen[CameraInfo][0].matrix[0, 0]
    red, green, blue = image.pixels.astype(float).transpose(2, 0, 1)
    columns = np.flatnonzero(green[110] > 1.3 * np.maximum(red, blue)[110])
    assert (columns.min(), columns.max()) == pytest.approx(160 - focal_px * np.array((2 / 4, 1 / 4.64)), abs=2)
    rows = 125 + np.flatnonzero(blue[125:, 200] > 1.3 * red[125:, 200])
    assert (rows.min(), rows.max()) == pytest.approx(120 + focal_px * 0.45 / np.array((3.14, 1.14)), abs=3)


@pytest.mark.parametrize("display", ["", "not a display"])
def test_the_window_needs_a_screen(monkeypatch, display):
    monkeypatch.setenv("DISPLAY", display)
    with pytest.raises(InputError, match="--gui needs"):
        Simulator(scenario(), gui=True)


# Contacts


def test_a_wall_stops_the_robot_presses_the_bumper_and_is_its_fault():
    log = drive(scenario(Feature("wall", shapely.box(1, -3, 1.3, 3))), (2.5, Twist(0.5)), (1, Twist(-0.3)))
    assert log[Truth][0].clearance_m == pytest.approx(0.65)
    assert at(log, 2.4).pose.x == pytest.approx(0.65, abs=0.02)
    assert (log[Truth][-1].contacts, log[Truth][-1].at_fault_contacts) == (1, 1)
    assert next(b.stamp for b in log[Bumper] if b.pressed) == pytest.approx(0.1 + 0.5 / 1.8 / 2 + 0.65 / 0.5, abs=0.06)
    assert not log[Bumper][-1].pressed


@pytest.mark.parametrize(
    ("twist", "start", "velocity", "at_fault"),
    [
        pytest.param(Twist(0.5), (1.2, 0), (0, 0), 1, id="drives into someone"),
        pytest.param(Twist(0.03), (1.5, 0), (-1, 0), 0, id="creeps"),
        pytest.param(Twist(0.5), (-1.5, 0), (1.5, 0), 0, id="is hit from behind"),
        pytest.param(Twist(0.5), (0.4, 1.5), (0, -1), 0, id="is hit from the side"),
        pytest.param(Twist(0, 1.0), (0, 0.58), (0, 0), 1, id="swings a corner into someone"),
    ],
)
def test_fault_follows_the_touching_point_and_people_exert_no_force(twist, start, velocity, at_fault):
    met = drive(scenario(walker=Walker(start, velocity)), (1.8, twist))[Truth][-1]
    alone = drive(scenario(), (1.8, twist))[Truth][-1]
    assert (met.contacts, met.at_fault_contacts) == (1, at_fault)
    assert met.pose == pytest.approx(alone.pose, abs=1e-9)


# The crowd and the site


@pytest.mark.parametrize(("ignoring_share", "oblivious_share"), [(0.0, 0.0), (1.0, 0.0), (1.0, 1.0)])
def test_only_those_who_never_notice_the_robot_touch_it_and_none_passes_through(ignoring_share, oblivious_share):
    ends, robot = np.array(((-8.0, 0), (8, 0))), Mover(np.zeros(2), np.zeros(2), 0.45, half_size=(0.35, 0.275))
    level = Level((-10, -4, 10, 4), (Feature("footpath", shapely.LineString(ends)),))
    shares = {"ignoring_share": ignoring_share, "oblivious_share": oblivious_share}
    conditions = NOMINAL.model_copy(update={"people": 6} | shares)
    crowd = Pedestrians(Roadmap(level, load_profile()), shapely.STRtree([]), ends, ends, conditions, 1)
    tracks = np.array([crowd.at(step / 10, [robot])[1] for step in range(800)])[20:]
    radii_m = [crowd.physique(person, None).radius_m for person in range(6)]
    least_m = (shapely.distance(shapely.box(-0.35, -0.275, 0.35, 0.275), shapely.points(tracks)) - radii_m).min()
    assert -0.011 < least_m < 0.5 and (least_m < 0) == bool(oblivious_share)
    assert 0.7 < np.median(norms(np.diff(tracks, axis=0))) * 10 < 1.5


@pytest.fixture(scope="module")
def episode():
    world = load_world("campus")
    ways = Ways(world, PROFILE)
    legs = ways.checked_legs(world.places[0], world.places[2])
    return polyline(legs), lambda seed: along_route(ways, legs, PROFILE, draw_conditions(load_ranges(), seed), seed)


def test_one_seed_gives_one_result(episode):
    def record(seed, camera=False):
        log = drive(episode[1](seed), (1, Twist(0.8, 0.3)), camera=camera)
        last = log[Truth][-1]
        return last.pose, last.people_positions.tobytes(), log[Scan][-1].ranges.tobytes(), log[Imu][-1]

    first = record(1)
    assert record(1, camera=True) == first
    assert all(a != b for a, b in zip(first, record(2), strict=True))


def test_the_site_differs_from_the_map(episode):
    route, drawn = episode[0], episode[1](3)
    mapped = drawn.world.levels[0].solids
    moved, clutter = drawn.solids[: len(mapped.features)], drawn.solids[len(mapped.features) + len(drawn.markers) :]
    offsets = shapely.hausdorff_distance(mapped.shapes, [solid.shape for solid in moved])
    assert 0.1 < offsets.max() <= 0.15
    assert len(clutter) >= 4
    for thing in clutter:
        assert thing.shape.distance(shapely.LineString(route)) < 2.5
        assert thing.shape.distance(mapped.shapes).min() > 1.2
    beside = clutter[0].shape.centroid
    lone = replace(drawn, starts=(Pose(beside.x - 1.5, beside.y),), solids=clutter[:1], crowd=None)
    assert 0.5 < np.nanmin(drive(lone, (0.2, STILL))[Scan][0].ranges) < 1.5


@pytest.mark.parametrize("name", ["default", "hard"])
def test_conditions_are_drawn_across_their_ranges(name):
    ranges = load_ranges(name)
    draws = [draw_conditions(ranges, seed) for seed in range(60)]
    for key in ("friction", "command_delay_s", "lidar_noise_m", "people"):
        values, (low, high) = [getattr(draw, key) for draw in draws], getattr(ranges, key)
        assert low <= min(values) <= low + 0.15 * (high - low)
        assert high - 0.15 * (high - low) <= max(values) <= high


def test_a_throng_fills_even_a_small_room():
    ways = Ways(world := load_world("room"), PROFILE)
    legs = ways.checked_legs(*world.places[:2])
    drawn = (draw_conditions(load_ranges(name), 0) for name in ("default", "throng"))
    counts = [len(along_route(ways, legs, PROFILE, conditions, 0).crowd().at(0.0, [])[0]) for conditions in drawn]
    assert counts == [1, 20]  # under 24 m² of it are clear of the walls and the furniture


def test_in_a_small_room_a_person_does_not_just_pace_the_route():
    ways = Ways(world := load_world("room"), PROFILE)
    legs = ways.checked_legs(*world.places[:2])
    crowd = along_route(ways, legs, PROFILE, draw_conditions(load_ranges(), 0), 0).crowd()
    walk = np.array([crowd.at(tick / 10, [])[1][0] for tick in range(1200)])
    assert (np.ptp(walk, axis=0) > (5, 2.8)).all()  # of 7 m by 5 m
    assert shapely.dwithin(shapely.LineString(polyline(legs)), shapely.points(walk), 0.7).mean() < 0.6
