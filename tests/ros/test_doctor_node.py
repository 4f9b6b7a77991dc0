"""The doctor on a real graph, with a stand-in base that has no watchdog."""

import math
from dataclasses import replace

from geometry_msgs.msg import TwistStamped
from nav_msgs.msg import Odometry
from rclpy.node import Node

from courier.core.geometry import Twist
from courier.core.profile import load_profile
from courier.core.settings import load_settings
from courier.recordings.doctor import exercise
from courier.recordings.doctor.checks import examine, faults
from courier.recordings.doctor.evidence import Patient
from courier.ros.client import joined
from courier.ros.nodes.doctor import Doctor
from courier.ros.topics import RELIABLE
from courier.testing.standin.bases import BASES
from courier.testing.standin.process import standing_in


def test_it_names_meddlers_refuses_to_move_among_them_and_then_finds_no_watchdog(tmp_path, monkeypatch):
    all_legs = exercise.legs
    monkeypatch.setattr(exercise, "legs", lambda patient: all_legs(patient)[-3:])  # the watchdog's
    patience = {"rate_hz": 2, "latency_s": 1}  # for a loaded machine
    profile = load_profile("turtlebot4").changed(lidar=patience, odometry=patience, ros={"namespace": "tb"})
    base = replace(BASES["turtlebot4"], drive=replace(BASES["turtlebot4"].drive, watchdog_s=math.inf))
    with standing_in(base, tmp_path, namespace="tb") as standin, joined(standin.domain) as context:
        meddler = Node("meddler", namespace="tb", context=context)
        meddler.create_publisher(TwistStamped, "cmd_vel", RELIABLE)
        meddler.create_subscription(Odometry, "odom", lambda _: None, RELIABLE)
        doctor = Doctor(context, Patient(profile, load_settings(), has_profile=True), stopping=lambda: False)

        def found():
            return {finding.name: finding.text for finding in faults(examine(doctor.evidence()))}

        doctor.listen_for(1.0)
        assert found().keys() == {"odom.qos", "cmd_vel.second_publisher"}
        assert all("/tb/meddler" in text for text in found().values())
        assert doctor.move().startswith("did not begin")
        assert not doctor.evidence().commands

        meddler.destroy_node()
        assert doctor.spin_until(lambda: not found(), 60)
        assert doctor.move() == ""
        assert "no watchdog" in found()["cmd_vel.watchdog"]
        assert doctor.evidence().commands[-1].twist == Twist()
        assert doctor.spin_until(lambda: abs(standin.truth()[-1, 5]) < 0.01, 60)
        assert abs(standin.truth()[:, 1:3]).max() < 0.05  # it only turned
        doctor.destroy_node()
