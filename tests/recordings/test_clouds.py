"""Depth frames and point clouds as drivers send them: in bags, and before the doctor."""

import numpy as np
import pytest

import bagfiles
from bagfiles import EPOCH, build, write_bag
from courier.core.errors import InputError
from courier.core.profile import load_profile
from courier.core.readings import LidarCloud, Scan
from courier.core.settings import load_settings
from courier.recordings import decoding
from courier.recordings.bag import Bag
from courier.recordings.doctor.checks import examine
from courier.recordings.doctor.evidence import Patient, from_bag
from courier.recordings.doctor.findings import Verdict
from depths import floor, frame_of, turn_of

PROFILE, WITH_3D = load_profile(), load_profile("courier3d")


def test_a_padded_cloud_is_read_and_a_short_one_refused():
    points = np.random.default_rng(0).normal(size=(12, 3)).astype(np.float32)
    kind, fields = bagfiles.cloud(5.0, points, rows=3)
    assert (decoding.cloud_from_ros(LidarCloud, build(kind, fields)).points == points).all()
    with pytest.raises(InputError, match="too few"):
        decoding.cloud_from_ros(LidarCloud, build(kind, fields | {"height": 4}))


@pytest.mark.parametrize(
    ("code", "unit_m", "encoding"), [("<u2", 0.001, "16UC1"), (">u2", 0.001, "16UC1"), ("<f4", 1, "32FC1")]
)
def test_each_encoding_of_depth_gives_metres(code, unit_m, encoding):
    metres = np.array([[1.5, 0.0, 2.25], [4.0, 0.5, 3.0]])
    image = build(*bagfiles.depth(5.0, (metres / unit_m).astype(code), encoding))
    assert decoding.depth_from_ros(image).depths_m == pytest.approx(metres)


@pytest.mark.parametrize("kind", ["mcap", "ros1"])
def test_a_bag_with_only_a_3d_lidar_gives_scans(tmp_path, kind):
    points = turn_of(lambda x, y, z: (z < 0) | (x > 4), WITH_3D.lidar, beams=720, rings=8)
    mount = bagfiles.tf(("base_link", "velodyne", WITH_3D.lidar.position, (0, 0, 0, 1)))
    topics = {"/tf_static": mount, "/odom": bagfiles.odom(EPOCH), "/velodyne_points": bagfiles.cloud(EPOCH, points)}
    with Bag(write_bag(tmp_path, bagfiles.at_once(topics), kind), needs=("odom", "scan")) as bag:
        (scan,) = (reading for reading in bag.readings() if isinstance(reading, Scan))
    assert scan.ranges[[360, 0]] == pytest.approx([3.9, np.inf], abs=0.02)


def findings(folder, profile, messages):
    records = [(topic, at, message) for at in EPOCH + np.arange(20) / 10 for topic, message in messages(at).items()]
    evidence = from_bag(write_bag(folder, records), Patient(profile, load_settings(), has_profile=True))
    return {finding.name: finding for finding in examine(evidence)}


def with_depth(camera):
    info, image = frame_of(floor, camera)
    pixels = np.round(1000 * image.depths_m).astype(np.uint16)
    return lambda at: {
        "/odom": bagfiles.odom(at),
        "/depth/image_rect_raw": bagfiles.depth(at, pixels),
        "/depth/camera_info": bagfiles.depth_info(at, info),
    }


def test_the_doctor_passes_a_depth_camera_that_sits_as_its_profile_says(tmp_path):
    found = findings(tmp_path, PROFILE, with_depth(PROFILE.depth))
    assert {f.verdict for name, f in found.items() if name.startswith(("depth", "ground"))} == {Verdict.OK}
    assert {"depth.floor", "depth_image.slow", "ground.reach"} <= found.keys()


def test_the_doctor_measures_the_mount_of_one_that_does_not(tmp_path):
    true = PROFILE.depth.model_copy(update={"z_m": 0.45, "pitch_deg": 28.0, "roll_deg": 3.0})
    told = findings(tmp_path, PROFILE, with_depth(true))["depth.floor"].fix
    figures = [float(part.split(": ")[1]) for part in told.split(", ")[1:4]]
    assert figures == pytest.approx([0.45, 28.0, 3.0], rel=0.05)


def test_the_doctor_names_a_missing_depth_camera_and_what_a_planar_lidar_misses(tmp_path):
    def bare(at):
        return {"/odom": bagfiles.odom(at)}

    assert findings(tmp_path / "a", PROFILE, bare)["depth_image.missing"].verdict is Verdict.FAULT
    assert "no drop" in findings(tmp_path / "b", load_profile("generic"), bare)["ground.unseen"].text


def test_the_doctor_checks_a_3d_lidar_by_its_points(tmp_path):
    points = turn_of(lambda x, y, z: (z < 0) | (x > 4), WITH_3D.lidar, beams=360, rings=8)
    found = findings(tmp_path, WITH_3D, lambda at: {"/odom": bagfiles.odom(at), "/points": bagfiles.cloud(at, points)})
    assert [found[name].verdict for name in ("scan.topic", "scan.slow", "scan.blind")] == [Verdict.OK] * 3
