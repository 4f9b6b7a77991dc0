"""What the gate's node says on `diagnostics`, and what the recorder does with a stop on a full disk."""

import resource
import time

import numpy as np
import psutil
import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.serialization import serialize_message
from rosgraph_msgs.msg import Clock

from courier.autonomy.safety.gate import Gate
from courier.core import messages as m
from courier.core import readings as r
from courier.core.geometry import Pose, Twist
from courier.core.profile import load_profile
from courier.core.settings import load_settings
from courier.ros.conversion import fields
from courier.ros.nodes.base import CourierNode, problems_in
from courier.ros.nodes.recorder import Entry
from courier.ros.nodes.safety import SafetyNode
from courier.ros.nodes.stop_buttons import Buttons
from courier.ros.nodes.stop_recorder import StopRecorder
from courier.ros.topics import RELIABLE
from scans import box_walls, scan_of

PROFILE = load_profile().changed(depth=None)
PATIENCE_S = 60


def test_diagnostics_say_what_stops_it_even_beside_another_problem(context, keep):
    gate = keep(SafetyNode(Gate(PROFILE, load_settings().safety, start_stopped=False), PROFILE, False, context=context))
    base = keep(CourierNode("base", PROFILE, (r.Odometry, r.Imu, r.Scan, m.NavCommand), context=context))
    clock, reports, rng = base.create_publisher(Clock, "/clock", RELIABLE), [], np.random.default_rng(0)
    base.create_subscription(DiagnosticArray, "diagnostics", reports.append, RELIABLE)
    ticks = (step / 20 for step in range(20, 20 * PATIENCE_S))

    def report_saying(words, wall_m, gravity=9.81):
        for now in ticks:
            scan, imu = (
                scan_of(box_walls(-9, -9, wall_m, 9), stamp=now, rng=rng),
                r.Imu(now, (0, 0, 0), (0, 0, gravity)),
            )
            for message in (r.Odometry(now, Pose(), Twist()), imu, scan, m.NavCommand(now, Twist(0.5, 0.0))):
                base.publish(message)
            clock.publish(Clock(clock=fields.time(now)))
            gate.spin_until(bool, 0.02)
            base.spin_until(bool, 0.005)
            if reports and all(word in reports[-1].status[0].message for word in words):
                return reports[-1].status[0].level, problems_in(reports[-1])["safety"]
        pytest.fail(f"It never said {words}, but {reports[-1:]}")

    at_the_bumper_m = PROFILE.body.front_m + 0.03
    assert report_saying(["something is in the way"], at_the_bumper_m) == (DiagnosticStatus.WARN, "")
    assert report_saying(["ok"], 9) == (DiagnosticStatus.OK, "")
    level, problem = report_saying(["something is in the way", "is in g"], at_the_bumper_m, gravity=1.0)
    assert (level, "is in g" in problem, "in the way" in problem) == (DiagnosticStatus.ERROR, True, False)


def test_a_stops_bag_that_does_not_fit_frees_its_space_and_the_next_is_saved(context, keep, tmp_path):
    recorder = keep(StopRecorder(PROFILE, tmp_path, context=context))
    channels, noise = {each.topic_name: each for each in recorder.subscriptions}, np.random.default_rng(0)

    def hear(message):
        topic = recorder.topics[type(message)][0]
        recorder.keep(Entry(time.time(), channels[f"/{topic.name}"], serialize_message(topic.encode(message))))

    def stop(cause):
        hear(m.SafetyState(1.0, m.SafetyMode.CLEAR, "", "", 0.0))
        hear(r.Scan(1.0, 0.0, 1e-5, 0.1, 30.0, noise.random(600_000)))  # 2 MB that do not compress
        hear(m.SafetyState(1.0, m.SafetyMode.EMERGENCY_STOP, cause, "", 0.0))
        recorder.run(lambda: True)

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, limits[1]))  # the system then refuses writes, as when full
    try:
        stop("bumper")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "the last stop was not saved" in recorder.problem
    assert not list(tmp_path.iterdir())
    assert not [file for file in psutil.Process().open_files() if str(tmp_path) in file.path]
    stop("tipping")
    assert (recorder.problem, [bag.name[-8:] for bag in tmp_path.iterdir()]) == ("", ["-tipping"])


def test_a_release_that_a_later_press_has_overtaken_lets_nothing_go(context, keep):
    buttons = Buttons(keep(CourierNode("gate", PROFILE, context=context)), "estop", None)

    def is_held_after(number, pressed):
        info = {"publication_sequence_number": number, "source_timestamp": number, "publisher_gid": {"data": b"one"}}
        buttons.hear(pressed, info)
        return bool(buttons.held)

    arrivals = (3, True), (1, True), (2, False), (4, False)
    assert [is_held_after(*message) for message in arrivals] == [True, True, True, False]
