"""What one cloud shows of the ground, and what is remembered of several."""

import math
import os
from pathlib import Path

import numpy as np
import pytest

from courier.autonomy.ground import tracing
from courier.autonomy.ground.flattening import flattened
from courier.autonomy.ground.height_map import HeightMapper
from courier.autonomy.ground.incline import Incline, Lean
from courier.autonomy.ground.segmentation import segment
from courier.autonomy.intake.intake import Intake
from courier.bench.perception.ground import GroundSuite
from courier.core.geometry import Pose, Twist
from courier.core.messages import Footing
from courier.core.profile import load_profile
from courier.core.readings import Imu, LidarCloud
from courier.core.visibility import View
from courier.runs.run_config import make_config
from depths import floor, frame_of, turn_of
from scans import scan_of

PROFILE, WITH_3D = load_profile(), load_profile("courier3d")
REAL = Path(os.environ.get("COURIER_RECORDINGS", "recordings")).resolve().parent


def cloud_of(is_solid, seed=0):
    intake = Intake(PROFILE)
    return [intake.admit(each, 0.0) for each in frame_of(is_solid, PROFILE.depth, rng=np.random.default_rng(seed))][-1]


def mapper_after(*scenes, pose=None):
    mapper = HeightMapper(PROFILE)
    for seed, scene in enumerate(scenes):
        mapper.update(cloud_of(scene, seed), pose or Pose(), Lean())
    return mapper


def slab(height_m, above_m=0.0, near_m=1.8):
    return lambda x, y, z: (
        (z < 0) | ((abs(x - near_m - 0.15) < 0.15) & (abs(y) < 0.4) & (abs(z - above_m - height_m / 2) < height_m / 2))
    )


@pytest.mark.parametrize(
    ("scene", "footing"),
    [
        (slab(0.06), Footing.STEP),
        (slab(0.25), Footing.STEP),
        (slab(0.05, above_m=0.48), Footing.OVERHANG),
        (lambda x, y, z: z < -0.1 * (x > 1.8), Footing.DROP),
        (lambda x, y, z: (z < 0) & (x < 1.8), Footing.DROP),
    ],
    ids=["6 cm", "25 cm", "a barrier arm", "a kerb down", "a cliff"],
)
def test_a_hazard_is_marked_where_it_begins(scene, footing):
    marks = mapper_after(scene).marks
    ahead = marks[abs(marks[:, 1]) < 0.3]
    assert set(ahead[:, tracing.FOOTING]) == {footing}
    assert 1.6 < ahead[:, 0].min() < 1.86


@pytest.mark.parametrize("seed", range(6))
def test_ramps_and_lips_at_any_slant_are_no_hazard(seed):
    rng = np.random.default_rng(seed)
    slant, foot_m, way = rng.uniform(-0.8, 0.8), rng.uniform(0.8, 1.8), (-1) ** seed

    def scene(x, y, z):
        past_m = (x - foot_m) * math.cos(slant) + y * math.sin(slant)
        return z < way * (past_m.clip(0) / 12 + 0.02 * (past_m > 0))

    mapper = mapper_after(scene)
    assert not (mapper.points[:, 0] < 2.3).any()
    assert (mapper.descent > 0.005) == (way < 0)


def test_what_the_robot_can_pass_under_or_the_lidar_sees_is_not_marked():
    assert not len(mapper_after(slab(0.3, above_m=0.65)).marks)
    assert not len(mapper_after(slab(1.0)).marks)


def test_a_scan_of_a_ramp_is_ground_and_one_of_a_wall_is_not():
    on_ramp = np.array([(1 + 12 * PROFILE.lidar.z_m, y) for y in (-1.0, 0.0, 1.0)])
    assert mapper_after(lambda x, y, z: z < (x - 1).clip(0) / 12).are_ground(on_ramp).all()
    assert not mapper_after(lambda x, y, z: (z < 0) | (x > on_ramp[0, 0])).are_ground(on_ramp).any()


def test_a_mark_outlasts_the_view_of_it_and_goes_once_the_ground_is_seen_there():
    mapper = mapper_after(slab(0.1), slab(0.1))
    count = len(mapper.marks)
    for _ in range(8):
        mapper.update(cloud_of(floor), Pose(yaw=math.pi / 2), Lean())
    assert len(mapper.marks) == count > 10
    footings = mapper.height_map.footings_at(np.array(((1.85, 0), (1.2, 0), (0, 1.5), (-1.5, 0), (99, 0))))
    assert footings.tolist() == [Footing.STEP, Footing.DRIVABLE, Footing.DRIVABLE, Footing.UNSEEN, Footing.UNSEEN]
    for seed in range(4):
        mapper.update(cloud_of(floor, seed), Pose(), Lean())
    assert not len(mapper.marks)


def test_a_foot_is_forgotten_when_its_leg_has_left_the_scan():
    mapper = mapper_after(
        lambda x, y, z: slab(0.08, near_m=1.0)(x, y, z) * (abs(y) < 0.05) | (z < 0) | (np.hypot(x - 1.3, y) < 0.07)
    )
    mapper.release(View(scan_of(discs=[(1.3, 0, 0.07)], mount=PROFILE.lidar), PROFILE.lidar), Pose())
    assert len(mapper.marks)
    mapper.release(View(scan_of(mount=PROFILE.lidar), PROFILE.lidar), Pose())
    assert not len(mapper.marks)


@pytest.mark.parametrize("grade", [0.0, -0.08, 0.12])
def test_the_incline_is_not_fooled_by_speeding_up_or_by_a_biased_gyro(grade):
    incline, rises = Incline(), []
    for t in np.arange(0, 30, 0.025):
        force = 1.5 * math.cos(2 * t) + 9.81 * math.sin(math.atan(grade)), 0.0, 9.81
        incline.update(Imu(t, (0.0, 0.02, 0.0), force), Twist(0.75 + 0.75 * math.sin(2 * t)))
        rises.append(incline.rise)
    assert rises[-200:] == pytest.approx([grade] * 200, abs=0.006)


def test_a_3d_lidar_s_scan_has_the_wall_and_the_pole_but_not_the_ramp_or_the_roof():
    def scene(x, y, z):
        return (z < (-x - 1).clip(0) / 10) | (x > 4) | (np.hypot(x - 0.1, y - 2) < 0.1) | ((z > 1.1) & (y < -1.5))

    cloud = Intake(WITH_3D).admit(LidarCloud(0.0, turn_of(scene, WITH_3D.lidar, 360)), 0.0)
    ranges = flattened(cloud, WITH_3D).ranges
    assert ranges[[180, 270, 0, 90]] == pytest.approx([3.9, 1.9, math.inf, math.inf], abs=0.03)


def test_reflections_under_the_road_do_not_drag_the_ground_down():
    rng = np.random.default_rng(0)
    road = np.column_stack((rng.uniform(-20, 20, (20_000, 2)), rng.normal(-1.7, 0.02, 20_000)))
    points = np.concatenate((road, road[:30] - (0, 0, 4))).astype(np.float32)
    assert segment(points)[1][: len(road)].mean() > 0.98
    assert not len(segment(points[:0])[1])


@pytest.mark.skipif(not (REAL / "lidar3d").is_dir(), reason="needs lidar3d/ and depth/ beside COURIER_RECORDINGS")
def test_real_scans_and_frames(tmp_path):
    scans, frames = (GroundSuite(make_config(), folder=REAL / name) for name in ("lidar3d", "depth"))
    assert scans.summarize([scans.run(name, tmp_path) for name in scans.episodes()])["f1"] > 0.98
    corridor, sidewalk, stairs = (frames.run(name, tmp_path) for name in frames.episodes())
    assert (corridor["obstacles_found"], sidewalk["obstacles_found"]) == (1, 2)
    assert max(corridor["floor_blocked"], sidewalk["floor_blocked"]) < 0.01
    assert stairs["nearest_step"][0] == pytest.approx(0.85, abs=0.1)
