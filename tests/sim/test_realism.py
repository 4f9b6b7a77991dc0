"""The timing and the faults of the simulated sensors, against theory and against their own settings."""

from dataclasses import replace

import numpy as np
import pytest
import shapely

from courier.autonomy.schedule import TICK_S
from courier.bench.perception.scans import faults
from courier.core.geometry import Pose, Twist
from courier.core.ground_truth import Truth
from courier.core.messages import BaseCommand
from courier.core.profile import load_profile
from courier.core.ranges import load_ranges
from courier.core.readings import Odometry, Scan
from courier.sim import gait
from courier.sim.artefacts import with_artefacts
from courier.sim.randomization import draw_conditions
from courier.sim.rays import Movers, Rays, box, shorten
from courier.sim.scenario import Scenario
from courier.sim.simulator import Simulator
from courier.sim.timing import STALLING, Computer
from courier.world.features import Feature
from courier.world.model import Level, World
from scans import box_walls, cast, scan_of

NOMINAL = draw_conditions(load_ranges("none"), 0).model_copy(update={"lidar_noise_m": 0.0})
FACADE = Feature("building", shapely.box(4, -4, 6, 4))


def heard(seconds, twist, *solids, seed=0, **conditions):
    """Each message with the time at which it arrived."""
    world = World("test", (Level((-90, -90, 90, 90), solids),))
    log = []
    with Simulator(
        Scenario(world, load_profile(), NOMINAL.model_copy(update=conditions), seed, (Pose(),), solids)
    ) as sim:
        while sim.now < seconds:
            log += ((sim.now, message) for message in sim.sense()[0])
            sim.robots[0].receive(BaseCommand(sim.now, twist), sim.now)
            sim.advance()
    return log


def only(kind, log):
    return [message for _, message in log if isinstance(message, kind)]


def test_each_beam_of_a_rolling_sweep_is_cast_from_the_pose_of_its_own_instant():
    log = heard(2.5, Twist(0.8, 1.5), FACADE, lidar_rolls=True)
    scan, truths = only(Scan, log)[-2], only(Truth, log)
    times, poses = scan.stamp + scan.beam_s * np.arange(360), np.unwrap([truth.pose for truth in truths], axis=0)
    x, y, yaw = (np.interp(times, [truth.stamp for truth in truths], axis) for axis in poses.T)
    walls = box_walls(*FACADE.shape.bounds)
    expected = np.array([cast((x[i], y[i]), [yaw[i] + scan.angles[i]], walls)[0] for i in range(360)])
    both = np.isfinite(expected) & np.isfinite(scan.ranges)
    assert np.ptp(times) == pytest.approx(0.1, abs=0.001)
    assert both.sum() > 60 and scan.ranges[both] == pytest.approx(expected[both], abs=0.03)


def test_readings_come_late_with_jitter_and_in_order():
    log = heard(3, Twist(), sensor_delay_s=0.1)
    ages_s = np.array([at - message.stamp for at, message in log if isinstance(message, Odometry)])[1:]
    assert 0.06 - TICK_S / 2 <= ages_s.min() < ages_s.max() <= 0.1 + TICK_S / 2
    assert (np.diff([message.stamp for message in only(Odometry, log)]) > 0).all()


def test_wheels_slip_as_much_as_those_of_the_freiburg_recording():
    """Over 3 m of straight driving, its odometry errs by 2.1 cm and 0.015 rad for each √m."""
    errors = []
    for seed in range(4):
        log = heard(22, Twist(1.5, 0.0), seed=seed, slip_share=0.018, slip_rad_per_m=0.015)
        told, true = only(Odometry, log)[80::80], only(Truth, log)[40::40]
        errors += [np.subtract(told[i].pose.to(told[i + 1].pose), true[i].pose.to(true[i + 1].pose)) for i in range(9)]
    assert np.std(errors, axis=0)[[0, 2]] / np.sqrt(3) == pytest.approx((0.021, 0.015), rel=0.4)


def test_the_faults_that_are_put_into_scans_are_those_that_are_counted():
    rng, boards = np.random.default_rng(0), [((2, y), (2, y + 0.4)) for y in (-1.4, -0.2, 1)]
    clean = scan_of([*boards, *box_walls(-4, -4, 3.5, 4)])
    scans = [
        replace(clean, ranges=with_artefacts(clean.ranges, np.full(360, np.inf), 0.3, 0.002, rng)) for _ in range(400)
    ]
    assert faults([clean] * 3) == {"mixed": 0, "stray": 0, "lost": 0}
    assert faults(scans) == pytest.approx({"mixed": 0.26, "stray": 0.001, "lost": 0}, rel=0.4)  # some hug a surface


def test_glass_answers_head_on_and_at_its_frames_and_a_dark_wall_only_from_close_by():
    clear, glass = (only(Scan, heard(0.05, Twist(), FACADE, glass_share=share))[0].ranges for share in (0, 1))
    assert glass[177:184] == pytest.approx(clear[177:184])
    assert 7 < np.isfinite(glass).sum() < np.isfinite(clear).sum() / 4
    far = replace(FACADE, drawn=shapely.box(18, -4, 20, 4))
    assert [np.isfinite(only(Scan, heard(0.05, Twist(), far, dark_share=s))[0].ranges[180]) for s in (0, 1)] == [1, 0]


def test_rays_end_at_discs_and_boxes_where_geometry_says():
    rng, bearings = np.random.default_rng(0), np.linspace(0, 6.28, 500)
    rays = Rays(
        np.tile((0.0, 0.0, 0.3), (500, 1)),
        np.column_stack((np.cos(bearings), np.sin(bearings), 0 * bearings)),
        np.zeros(500),
    )
    for _ in range(20):
        disc, pose = (*rng.uniform(1, 4, 2), 0.3), Pose(*rng.uniform(-5, -2, 2), rng.uniform(0, 6))
        boxes = np.array([box(pose, (1.0, 0.4), (0.05, 1.4)), box(Pose(3, -3), (1.0, 1.0), (0.5, 1.4))])
        shorten(
            ranges := np.full(500, np.inf),
            np.empty(500),
            rays,
            Movers(np.array([(*disc, 0, 0, 9, 0, 1), (2, 0, 0.3, 0, 0, 9, 0.5, 1)]), boxes),
        )
        walls = [pose.apply(np.array(wall)) for wall in box_walls(-1, -0.4, 1, 0.4)]
        assert ranges == pytest.approx(cast((0, 0), bearings, walls, [disc]))


def test_legs_swing_past_each_other_at_a_walker_s_cadence():
    walkers = gait.new_walker(np.zeros(2), gait.Physique(0.2, 0.06, 1.75), np.random.default_rng(0))[None]
    apart_m = []
    for tick in range(1, 481):
        gait.walk(walkers, np.array([(1.3 * tick * TICK_S, 0.0)]), TICK_S)
        apart_m.append(np.diff(gait.cylinders(walkers, 0.3)[:2, 0]).item())
    assert 1.6 < np.count_nonzero(np.diff(np.sign(apart_m[80:]))) / 10 < 2.0  # steps in a second
    assert 0.35 < max(apart_m) < 0.65
    assert (gait.cylinders(walkers, 0.3)[:, 7] > 1.2).sum() == 1


def test_stages_stall_as_often_and_as_long_as_is_drawn_and_the_gate_never():
    computer = Computer(NOMINAL.model_copy(update={"stalls_per_minute": 2, "stall_s": 0.3}), 0)
    stalled = [computer.stalled(tick * TICK_S) for tick in range(24_000)]
    assert sum(map(len, stalled)) * TICK_S == pytest.approx(len(STALLING) * 2 * 10 * 0.16, rel=0.25)
    assert not any("safety" in names for names in stalled)
