import math
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import shapely

from courier.autonomy.localization.mapping import occupancy, slam
from courier.autonomy.localization.mapping.mapper import Mapper
from courier.autonomy.warmup import warm_up
from courier.core.geometry import Pose, Twist, norms
from courier.core.messages import Estimate, Health, MapGrid, SpeedCap
from courier.core.profile import load_profile
from courier.core.readings import Fix, Imu, Odometry, Scan
from courier.core.scan_matching import cloud, correlation, icp
from courier.core.settings import load_settings
from courier.recordings.replay import replay
from courier.world.datum import Datum
from scans import box_walls
from surveys import ROOM, course, survey, veering

PROFILE, SETTINGS = load_profile(), load_settings()
TOUR = course((5, 0), (5, 3.5), (0, 3.5))


def mapped(readings):
    mapper = Mapper(PROFILE, SETTINGS, live=False)
    list(replay(mapper, readings))
    return mapper.finish(), mapper.slam


def errors_m(result, poses):
    return norms(result.trajectory()[:, 1:3] - np.array(poses)[:, :2])


def centres(grid, value):
    return grid.origin.apply((np.argwhere(grid.cells == value)[:, ::-1] + 0.5) * grid.cell_m)


def cell_at(grid, x, y):
    column, row = (grid.origin.inverse().apply(np.array((x, y))) // grid.cell_m).astype(int)
    return grid.cells[row, column] if 0 <= row < grid.cells.shape[0] and 0 <= column < grid.cells.shape[1] else -1


def off_walls_m(grid, walls):
    return shapely.distance(shapely.points(centres(grid, 100)), shapely.MultiLineString(walls))


def with_scans(readings, change):
    return [replace(r, ranges=change(r.ranges.copy())) if isinstance(r, Scan) else r for r in readings]


def shortsighted(readings, range_m):
    cut = with_scans(readings, lambda ranges: np.where(ranges > range_m, np.inf, ranges))
    return [replace(r, range_max=range_m) if isinstance(r, Scan) else r for r in cut]


def test_walls_are_single_thin_and_whole_and_passers_by_leave_no_trace():
    def people(now):  # one of them stands for a while at first
        return [(8 - 0.8 * now, -1.0, 0.25), (-1.5, -2 + 0.6 * max(0, now - 2), 0.25)]

    poses = course((5, 0), (5, 3.5), (0, 3.5), (0, 0))
    grid, result = mapped(survey(poses, ROOM, people, veering(1.1, 0.05)))
    assert errors_m(result, poses).max() < 0.05
    assert off_walls_m(grid, ROOM).max() < 0.09
    north = np.array([[cell_at(grid, x, y) for y in np.arange(4.725, 5.3, 0.05)] for x in np.arange(-2.5, 8.5, 0.05)])
    assert set((north == 100).sum(axis=1)) <= {1, 2}
    assert [cell_at(grid, *xy) for xy in ((-1.5, -1.8), (7, 3), (2.75, 2), (4, 5.4))] == [0, 0, -1, -1]


def test_scans_a_metre_apart_survive_turns_that_are_twenty_degrees_off():
    poses, rng = course((7, 0), (7, 4), (-1, 4), (-1, 0), step_m=1.0, step_rad=0.7), np.random.default_rng(1)
    readings = survey(poses, ROOM, wheels=lambda step: step._replace(yaw=step.yaw + rng.choice((-0.35, 0.35))))
    assert errors_m(mapped(readings)[1], poses).max() < 0.05


@pytest.mark.parametrize("step_m", [0.08, 0.6])
def test_reversing_that_is_reported_as_forward_motion(step_m):
    out = course((2.4, 0), step_m=step_m)
    poses = out + out[-2::-1]
    _, result = mapped(survey(poses, ROOM, wheels=lambda step: step._replace(x=abs(step.x))))
    assert errors_m(result, poses).max() < 0.05


def test_a_bare_corridor_is_as_long_as_the_wheels_say():
    poses = course((12, 0), step_m=0.6)
    _, result = mapped(survey(poses, [((-99, y), (99, y)) for y in (-1, 1.2)], wheels=veering(1.0, 0.05)))
    assert errors_m(result, poses).max() < 0.15


@pytest.mark.parametrize("walls", [[], [((-99, 4), (99, 4))]], ids=["open ground", "along a wall"])
def test_a_crowd_does_not_carry_the_robot_along(walls):
    rng = np.random.default_rng(2)
    starts, speeds = rng.uniform((-6, 0.8), (8, 3), (14, 2)), rng.uniform(0.7, 1.1, 14)
    starts[::2, 1] *= -1
    poses = [Pose()] * 10 + course((10, 0), step_m=0.14)

    def people(now):
        return [(x + speed * now, y, 0.25) for (x, y), speed in zip(starts, speeds, strict=True)]

    _, result = mapped(survey(poses, walls, people, veering(1.0, 0.02), gyro_bias=0.01, period_s=0.1))
    assert errors_m(result, poses).max() < 0.3


def test_a_loop_takes_out_the_drift_of_a_blind_stretch_and_the_estimate_stays_on_the_live_map():
    yard = [((-4, 3), (7, 3)), ((-4, 3), (-4, -2)), *box_walls(1, -3, 2.5, -1.5), ((5, 3), (5, 1.5))]
    poses = course((16, 0), (16, -12), (-1.5, -12), (-1.5, 0), (4, 0), step_m=0.55, step_rad=0.55)
    readings = shortsighted(survey(poses, yard, wheels=veering(1.0, 0.004), period_s=0.5), 6.0)
    mapper = Mapper(PROFILE, SETTINGS)
    results = list(replay(mapper, readings))
    grids, estimates = ([r for r in results if isinstance(r, kind)] for kind in (MapGrid, Estimate))
    drift_m = np.array([estimate.pose.distance(pose) for estimate, pose in zip(estimates, poses, strict=False)])
    assert drift_m.max() > 1.0 and drift_m[-1] < 0.1
    assert grids[0].stamp == readings[0].stamp
    for grid in grids:
        stamp, x, y, _ = grid.track[-1]
        if stamp == grid.stamp:
            assert next(e for e in estimates if e.stamp == stamp).pose[:2] == pytest.approx((x, y))
    assert np.quantile(off_walls_m(grids[-1], yard), 0.98) < 0.1
    assert errors_m(mapper.slam, poses).max() < drift_m.max() / 2


def test_a_look_alike_place_closes_no_loop():
    """Two equal bays side by side, with a long blind drive between them: the first is within the possible drift."""
    bays = [wall for y in (0, 4) for wall in (((-2, y - 1.2), (-2, y + 1.2)), ((-2, y + 1.2), (1.5, y + 1.2)))]
    poses = course((-0.5, 0), (22, 0), (22, 4), (-1, 4), (1, 4), step_m=0.55, step_rad=0.55)
    _, result = mapped(shortsighted(survey(poses, bays, period_s=0.5), 2.6))
    assert errors_m(result, poses).max() < 0.3


def test_gnss_turns_the_map_to_face_north_despite_wild_fixes():
    earth, start, rng = Datum(latitude=48.0, longitude=7.8), Pose(30.0, -20.0, 2.2), np.random.default_rng(3)
    poses, readings = course((40, 0), (40, 25), step_m=0.6), []
    drive = survey(poses, [], wheels=veering(1.02, 0.002), period_s=1)
    for index, (pose, odometry, scan) in enumerate(zip(poses, drive[::2], drive[1::2], strict=True)):
        antenna = start.compose(pose).compose(PROFILE.gnss.pose).xy + rng.normal(0, 0.7, 2) + 700 * (50 < index < 75)
        readings += [Fix(scan.stamp, *earth.to_earth(*antenna), 1.0), odometry, scan]
    grid, result = mapped(readings)
    rows = result.trajectory()
    found = earth.to_map(*Datum(latitude=grid.datum[0], longitude=grid.datum[1]).to_earth(rows[:, 1], rows[:, 2]))
    assert norms(np.column_stack(found) - start.apply(np.array(poses)[:, :2])).max() < 1.5
    assert cell_at(grid, *rows[30, 1:3] + 4) == 0  # open ground is free


def test_a_robot_that_stands_makes_a_map_that_stops_growing_and_is_not_tied_to_wandering_fixes():
    rng, readings = np.random.default_rng(4), []
    for reading in survey([Pose()] * 100, ROOM, period_s=6.0):
        readings += [Fix(reading.stamp, 48 + rng.normal(0, 1e-4), 7.8 + rng.normal(0, 1e-4), 1.0), reading]
    grid, result = mapped(readings)
    assert len(grid.track) < 20 and grid.datum is None
    assert errors_m(result, [Pose()] * 100).max() < 0.02


def test_beams_that_a_dark_patch_swallows_free_nothing_behind_it():
    def dark(ranges):
        ranges[2:9] = np.inf
        return ranges

    grid, _ = mapped(with_scans(survey([Pose()] * 12, ROOM), dark))
    assert centres(grid, 0)[:, 0].min() > -3.1


def test_garbage_late_stamps_and_reset_odometry_cost_no_row_and_no_wall():
    readings = survey(TOUR, ROOM)
    for index in (10, 11):
        readings[index] = replace(readings[index], stamp=readings[8].stamp - 0.01)
    for index in range(40, len(readings), 2):
        readings[index] = replace(readings[index], pose=Pose(-500, 3, 1).compose(readings[index].pose))
    readings[60:] = [replace(reading, stamp=reading.stamp - 50) for reading in readings[60:]]
    stamp, ranges = readings[21].stamp, readings[21].ranges
    readings[22:22] = [
        Odometry(stamp, Pose(math.nan, 0, 0), Twist()),
        Odometry(stamp, Pose(1e300, 0, 0), Twist()),
        Imu(stamp, (0, 0, math.inf), (0, 0, 0)),
        Fix(stamp, math.nan, 400, -1),
        Scan(stamp, 0, 0.01, 0.1, 30, np.empty(0, np.float32)),
        Scan(stamp, math.nan, 0, 0.1, math.nan, ranges),
        Scan(stamp, 0, 0.01, 0.1, 30, np.full(300, np.nan, np.float32)),
    ]
    grid, result = mapped(readings)
    assert result.trajectory()[:, 0].tolist() == pytest.approx(sorted(r.stamp for r in readings if isinstance(r, Scan)))
    assert off_walls_m(grid, ROOM).max() < 0.09


def test_at_its_limit_the_map_stops_growing_and_the_robot_is_still_followed(monkeypatch):
    monkeypatch.setattr(slam, "MAX_KEYFRAMES", 4)
    mapper, poses = Mapper(PROFILE, SETTINGS), course((5, 0))
    assert mapper.step(0.0) == [SpeedCap(0.0, "localization", 0.0, "it is waiting for odometry and a first scan")]
    *_, estimate, cap = replay(mapper, survey(poses, ROOM))
    assert len(mapper.finish().track) == 4
    assert estimate.health is Health.DEGRADED and "limit of 4 keyframes" in estimate.reason and cap.speed_mps > 0
    assert estimate.pose.distance(poses[-1]) < 0.05


def test_a_wide_site_gets_coarser_cells():
    sizes = [occupancy.Canvas(np.array(((0, 0), (side, side))), 100_000).cell_m for side in (10, 20, 100)]
    assert sizes == [0.05, 0.1, 0.4]


def test_the_rehearsal_runs_every_kernel_with_the_types_of_a_drive(monkeypatch):
    names = {cloud: ["_fit_lines"], correlation: ["_mark_surfaces", "_correlate"], icp: ["_normal_equations"]}
    calls = set()

    def spy(module, name):
        real = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *a: calls.add((name, *map(real.typeof_pyval, a))) or real(*a))

    for module, kernels in (names | {occupancy: ["_count_once"]}).items():
        for name in kernels:
            spy(module, name)
    warm_up("localization", Mapper(PROFILE, SETTINGS), PROFILE)
    rehearsed = set(calls)
    list(replay(Mapper(PROFILE, SETTINGS), survey(course((2, 0)), ROOM) + survey([Pose()] * 8, [])))
    assert calls == rehearsed


def test_the_ordinary_localization_stage_does_not_load_gtsam():
    code = (
        "import sys, courier.autonomy.stages, courier.autonomy.localization.localizer; sys.exit('gtsam' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
