import math

import numpy as np
import pytest
from rclpy.serialization import deserialize_message, serialize_message
from scipy.spatial.transform import Rotation

from bagfiles import build, fix, imu
from courier.core.profile import TiltedMount, load_profile
from courier.core.readings import Imu
from courier.recordings.decoding import fix_from_ros, imu_from_ros
from courier.ros.conversion.base_messages import mounts_to_tf
from courier.ros.topics import topics

UPRIGHT = TiltedMount(frame="imu")


@pytest.mark.parametrize("absent", ["angular_velocity", "linear_acceleration", "orientation"])
def test_only_the_absent_field_of_an_imu_is_nan(absent):
    reading = imu_from_ros(build(*imu(1, orientation=(0, 0, 0.6, 0.8), absent=[absent])), UPRIGHT)
    fields = {"angular_velocity": reading.rate, "linear_acceleration": reading.acceleration}
    assert [name for name, v in (fields | {"orientation": reading.heading}).items() if np.isnan(v).any()] == [absent]


@pytest.mark.parametrize("default", [(0, 0, 0, 0), (0, 0, 0, 1)])
def test_an_orientation_that_the_driver_never_set_is_no_heading(default):
    assert math.isnan(imu_from_ros(build(*imu(1, orientation=default)), UPRIGHT).heading)


def test_a_gyro_of_one_axis_keeps_it():
    on_its_side = TiltedMount(frame="imu", roll_deg=90)
    assert imu_from_ros(build(*imu(1, rate=(math.nan, 0.5, math.nan))), on_its_side).rate[2] == 0.5


@pytest.mark.parametrize(
    ("fields", "valid", "sigma_m"),
    [
        ({"status": 2, "variance": 4.0}, True, 2),
        ({"status": -1}, False, 1),
        ({"status": -2}, False, 1),
        ({"latitude": math.nan}, False, 1),
        ({"latitude": 0.0, "longitude": 0.0}, False, 1),
        ({"known": 0}, True, math.nan),
        ({"variance": 0.0}, True, 0),
        ({"variance": -4.0}, True, -1),
        ({"variance": math.nan}, True, -1),
    ],
)
def test_a_fix_says_whether_it_is_one_and_what_it_claims(fields, valid, sigma_m):
    reading = fix_from_ros(build(*fix(1, **fields)))
    assert (reading.valid, reading.sigma_m) == (valid, pytest.approx(sigma_m, nan_ok=True))


@pytest.mark.parametrize("seed", range(5))
def test_live_nodes_honour_the_profiles_imu_mount(seed):
    roll, pitch, yaw = np.random.default_rng(seed).uniform(-180, 180, 3)
    mount = TiltedMount(frame="imu", roll_deg=roll, pitch_deg=pitch, yaw_deg=yaw)
    profile, turn = (
        load_profile().model_copy(update={"imu": mount}),
        Rotation.from_euler("xyz", (roll, pitch, yaw), True),
    )
    (link,) = (t.transform.rotation for t in mounts_to_tf(profile).transforms if t.child_frame_id == "imu")
    assert Rotation.from_quat((link.x, link.y, link.z, link.w)).approx_equal(turn)
    (topic,) = topics(profile)[Imu]
    sent = deserialize_message(serialize_message(topic.encode(Imu(1, (0, 0, 0.5), (0, 0, 9.8), 2.0))), topic.ros_type)
    rate, heard = sent.angular_velocity, topic.decode(sent)
    assert (rate.x, rate.y, rate.z) == pytest.approx(turn.inv().apply((0, 0, 0.5)))
    assert (*heard.rate, *heard.acceleration, heard.heading) == pytest.approx((0, 0, 0.5, 0, 0, 9.8, 2.0))
