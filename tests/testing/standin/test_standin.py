"""The stand-ins: their habits, and what they show on a real graph."""

import time
from contextlib import closing

import numpy as np
import pytest
from geometry_msgs.msg import TwistStamped
from rclpy.qos import ReliabilityPolicy

from courier.core.geometry import Pose, Twist
from courier.core.profile import load_profile
from courier.core.readings import BaseStop, Scan
from courier.ros.base_probe import BaseProbe
from courier.ros.client import joined
from courier.ros.conversion import fields
from courier.testing.standin.bases import BASES
from courier.testing.standin.device import Device
from courier.testing.standin.process import standing_in
from courier.world.formats.load import load_world

ROOM = load_world("room")
PATIENCE_S = 60


@pytest.mark.parametrize("name", BASES)
def test_a_shipped_profile_names_its_bases_topics_and_asks_no_more_than_it_can_do(name):
    profile, base = load_profile(name), BASES[name]
    topics, inlet = profile.ros.topics, base.drive.inlets[0]
    outlets = {"odom": base.odometry, "scan": base.lidar, "imu": base.imu, "fix": base.gnss, "battery": base.battery}
    for key, outlet in outlets.items():
        assert outlet is None or getattr(topics, key) == outlet.topic
    assert (topics.cmd_vel, profile.ros.command_type == "TwistStamped") == (inlet.topic, inlet.stamped)
    assert (profile.imu is None, profile.gnss is None) == (base.imu is None, base.gnss is None)
    assert profile.limits.speed_mps <= base.drive.limits.speed_mps
    assert profile.envelope.braking_mps2 <= base.drive.limits.deceleration_mps2


@pytest.mark.parametrize(
    ("name", "age_s", "way_m"), [("jackal", 0, 0.1), ("jackal", 0.6, 0), ("turtlebot3", 0.6, 0.39)]
)
def test_one_command_lasts_until_the_watchdog_if_there_is_one(name, age_s, way_m):
    with closing(Device(BASES[name], ROOM, Pose())) as device:
        device.set_clock(100.0)
        device.command(Twist(0.2), 100.0 - age_s)
        device.run(102.0)
        assert device.base.state().pose.x == pytest.approx(way_m, abs=0.02)


@pytest.mark.parametrize("name", BASES)
def test_the_scan_has_the_wall_ahead_where_the_makers_mount_puts_it(name):
    lidar = BASES[name].lidar
    with closing(Device(BASES[name], ROOM, Pose())) as device:
        scans = [reading for reading in device.run(1.0) if isinstance(reading, Scan)]
    assert len(scans) == pytest.approx(lidar.rate_hz, abs=1)
    bearings = (
        np.radians(lidar.mount.yaw_deg) + scans[0].angle_min + scans[0].angle_step * np.arange(len(scans[0].ranges))
    )
    ahead = scans[0].ranges[np.cos(bearings) > np.cos(0.05)]
    assert np.median(ahead) == pytest.approx(4.95 - lidar.mount.x_m, abs=0.03)


def test_on_the_graph_it_is_a_jackal_and_a_wrong_profile_is_told_where_its_odometry_is(tmp_path):
    with standing_in(BASES["jackal"], tmp_path, namespace="j1") as base, joined(base.domain) as context:
        right = BaseProbe(context, load_profile("jackal").changed(ros={"namespace": "j1"}))
        right.follow((BaseStop,))
        commands = right.create_publisher(TwistStamped, "cmd_vel", 1)

        def drive_until(condition, probe=right):
            deadline = time.monotonic() + PATIENCE_S
            while not probe.spin_until(condition, 0.05):
                assert time.monotonic() < deadline
                probe.look()
                command = TwistStamped(header=fields.header(time.time(), "base_link"))
                command.twist.angular.z = 0.5
                commands.publish(command)

        drive_until(lambda: not (right.unheard or right.unplaced) and right.has_heard(BaseStop))
        assert right.found.lidar.x_m == pytest.approx(0.12)  # through four joints
        (status,) = right.get_publishers_info_by_topic("/j1/platform/emergency_stop")
        assert status.qos_profile.reliability is ReliabilityPolicy.BEST_EFFORT
        assert not right.count_publishers("/clock")

        drive_until(lambda: base.truth()[-1, 5] > 0.4)
        base.toggle_stop()
        drive_until(lambda: right.latest(BaseStop).engaged and abs(base.truth()[-1, 5]) < 0.01)

        wrong = BaseProbe(context, load_profile("turtlebot4").changed(ros={"namespace": "j1"}))
        drive_until(lambda: "there is Odometry on /j1/platform/odom" in wrong.awaited(), wrong)
        for node in (right, wrong):
            node.destroy_node()
