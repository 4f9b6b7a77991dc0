"""Two lidars on one topic, and mounts that change, against ray-cast walls and discs."""

import math
from dataclasses import replace

import numpy as np
import pytest
import shapely
from scipy.spatial.transform import Rotation

from bagfiles import EPOCH, odom, scan, tf, write_bag
from courier.autonomy.intake.intake import Intake
from courier.core.errors import InputError
from courier.core.geometry import Pose, Twist
from courier.core.profile import Mount, load_profile
from courier.core.readings import Odometry, Scan
from courier.core.visibility import View
from courier.recordings.bag import Bag, Choices
from scans import box_walls, half_scan_of, scan_of

FRONT, REAR = Mount(frame="front", x_m=0.2), Mount(frame="rear", x_m=-0.2, y_m=0.1, yaw_deg=180, upside_down=True)
PROFILE = load_profile().changed(lidar={"frame": "front", "x_m": 0.2})
WALLS = box_walls(-4, -3, 6, 5)


def off_m(points):
    return shapely.distance(shapely.points(points), shapely.MultiLineString(WALLS)).max()


def merged(rear=lambda scan: scan, rear_s=0.95):
    """What the stages see at 1 s, on a robot that drives along x at 1 m/s."""
    intake = Intake(PROFILE)
    for t in np.arange(0, 1.01, 0.05).tolist():
        intake.admit(Odometry(t, Pose(t), Twist(1.0)), t)
    intake.admit(half_scan_of(WALLS, (), Pose(rear_s - 0.05), rear_s - 0.05, FRONT), rear_s)
    assert intake.admit(rear(half_scan_of(WALLS, (), Pose(rear_s), rear_s, REAR)), 1.0) is None
    return View(intake.admit(half_scan_of(WALLS, (), Pose(1.0), 1.0, FRONT), 1.0), PROFILE.lidar), intake.faults


def test_the_stages_get_one_scan_with_the_walls_that_each_lidar_sees():
    view, findings = merged()
    assert off_m(Pose(1.0).apply(view.points)) < 0.07
    assert view.free_beyond(np.array([(2.0, 0.0), (-2.0, 0.0)])) == pytest.approx(3, abs=0.05)
    assert not findings


@pytest.mark.parametrize(
    ("rear", "rear_s"),
    [
        (lambda scan: scan, 0.6),
        (lambda scan: replace(scan, mount=None), 0.95),
        (lambda scan: replace(scan, range_max=3.0, ranges=np.full(len(scan.ranges), np.inf)), 0.95),
    ],
    ids=["silent", "no mount", "no return within a shorter range"],
)
def test_ground_behind_is_unknown_unless_the_rear_lidar_has_just_seen_it(rear, rear_s):
    view, _ = merged(rear, rear_s)
    assert np.isnan(view.free_beyond(np.array([(-4.0, 0.0), (2.0, 0.0)]))).tolist() == [True, False]


def test_while_the_main_lidar_is_silent_another_leads():
    intake = Intake(PROFILE)
    intake.admit(Odometry(0.0, Pose(), Twist()), 0.0)
    intake.admit(half_scan_of(WALLS, (), Pose(), 0.0, FRONT), 0.0)
    view = View(intake.admit(half_scan_of(WALLS, (), Pose(), 0.4, REAR), 0.4), PROFILE.lidar)
    assert off_m(view.points) < 0.07 and np.isnan(view.free_beyond(np.array([(2.0, 0.0)]))).all()


@pytest.mark.parametrize(
    ("frames", "admitted"),
    [("front rear front", [1, 0, 1]), ("rear front rear", [1, 1, 0]), ("a a", [1, 1]), ("a b a", [1, 0, 0])],
)
def test_the_profiles_mount_goes_only_to_its_own_frame_or_a_lone_lidar(frames, admitted):
    intake, frames = Intake(PROFILE), frames.split()
    assert [bool(intake.admit(replace(scan_of(WALLS), frame=frame), 0.0)) for frame in frames] == admitted
    left_out = {frame for frame, is_in in zip(frames, admitted, strict=True) if not is_in}
    assert {fault.text.split("'")[1] for fault in intake.faults.values()} == left_out


def link(mount):
    turn = Rotation.from_euler("xyz", mount.angles).as_quat()
    return "base_link", f"/{mount.frame}", (mount.x_m, mount.y_m, 0.3), turn


def points_in(folder, mounts_at, transforms, profile=PROFILE):
    """Of each scan that a bag of a robot at rest gives. The lidars are where `mounts_at` says, at 10 Hz for 2 s."""
    records = [
        (topic, EPOCH + t, tf(link(mount), stamp=EPOCH + t + ahead_s)) for topic, t, ahead_s, mount in transforms
    ]
    for t in np.arange(0.05, 2, 0.1).tolist():
        records.append(("/odom", EPOCH + t, odom(EPOCH + t)))
        for late_s, mount in enumerate(mounts_at(t)):
            ranges = np.where(np.abs(np.arange(360) - 180) < 100, scan_of(WALLS, mount=mount).ranges, np.nan)
            records.append(("/scan", EPOCH + t + 0.01 * (late_s + 1), scan(EPOCH + t, ranges, mount.frame)))
    with Bag(write_bag(folder, sorted(records, key=lambda record: record[1])), Choices(profile)) as bag:
        return [View(each, bag.profile.lidar).points for each in bag.readings() if isinstance(each, Scan)]


@pytest.mark.parametrize("topic", ["/tf_static", "/tf"])
@pytest.mark.parametrize("profile", [PROFILE, load_profile()], ids=["named", "foremost"])
def test_a_bag_places_each_lidar_by_its_own_frame(tmp_path, topic, profile, caplog):
    scans = points_in(tmp_path, lambda _: (REAR, FRONT), [(topic, 0.3, 0, FRONT), (topic, 0.3, 0, REAR)], profile)
    assert off_m(np.concatenate(scans)) < 0.07
    assert (scans[-1][:, 0].min(), scans[-1][:, 0].max()) == pytest.approx((-4, 6), abs=0.07)
    assert not caplog.text


def test_a_bag_names_a_lidar_that_it_cannot_place(tmp_path, caplog):
    scans = points_in(tmp_path, lambda _: (FRONT, REAR), [("/tf_static", 0, 0, FRONT)])
    assert (len(scans), off_m(np.concatenate(scans)) < 0.01) == (20, True)
    assert "'rear' are left out" in caplog.text


def test_a_bag_in_which_no_lidar_can_be_placed_is_refused(tmp_path):
    with pytest.raises(InputError, match="scans from front, rear, and no transform"):
        points_in(tmp_path, lambda _: (FRONT, REAR), [], load_profile())


def test_a_later_static_transform_counts_from_when_it_comes(tmp_path):
    turned = FRONT.model_copy(update={"yaw_deg": 90})
    transforms = [("/tf_static", 0, 0, FRONT), ("/tf_static", 1, 0, turned)]
    scans = points_in(tmp_path, lambda t: [FRONT if t < 1 else turned], transforms)
    assert (len(scans), off_m(np.concatenate(scans)) < 0.07) == (20, True)


def test_a_lidar_that_pans_is_placed_between_its_transforms_and_lost_when_they_end(tmp_path, caplog):
    def panned(t):
        return FRONT.model_copy(update={"yaw_deg": 150 + math.degrees(t)})

    transforms = [("/tf", t - 0.2, 0.2, panned(t)) for t in np.arange(0, 1.1, 0.2).tolist()]
    scans = points_in(tmp_path, lambda t: [panned(min(t, 1))], transforms)
    assert (len(scans), off_m(np.concatenate(scans)) < 0.07) == (15, True)
    assert "'front' are left out" in caplog.text


def test_a_bags_transforms_are_ignored_if_the_profile_says_so(tmp_path):
    wrong = [("/tf_static", 0, 0, FRONT.model_copy(update={"yaw_deg": 90}))]
    scans = points_in(tmp_path, lambda _: [FRONT], wrong, PROFILE.changed(ros={"mounts_from_tf": False}))
    assert off_m(np.concatenate(scans)) < 0.01
