"""Nodes and conversions, against real rclpy in this process."""

import dataclasses
import math

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from nav_msgs.msg import Odometry
from rclpy.serialization import deserialize_message, serialize_message
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import LaserScan

from commands import YARD, courier
from courier.autonomy.perception.perceiver import Perceiver
from courier.autonomy.schedule import SCHEDULE
from courier.autonomy.weights import load_classifier
from courier.core import messages as m
from courier.core import readings as r
from courier.core.errors import InputError
from courier.core.geometry import Pose, Twist
from courier.core.ground_truth import Truth
from courier.core.profile import load_profile
from courier.core.settings import load_settings
from courier.core.tasks import Action, Brief, Report, Task
from courier.ros.conversion import fields
from courier.ros.conversion.own_messages import from_ros, to_ros
from courier.ros.nodes.base import CourierNode
from courier.ros.nodes.stage import StageNode
from courier.ros.topics import BEST_EFFORT, RELIABLE, topics
from scans import box_walls, scan_of

PROFILE = load_profile()
TOPICS = topics(PROFILE)
POSE, PAIRS = Pose(1.0, -2.0, 2.5), np.array([[1.0, 2.0], [3.5, -4.0]])
COVARIANCE = np.array([[4, 1, 0.5], [1, 3, 0.25], [0.5, 0.25, 2]])
SAMPLES = [
    r.Odometry(1.5, POSE, Twist(0.5, -0.25)),
    r.Imu(1.5, (0.1, 0.2, 0.3), (0.0, 0.5, 9.8)),
    r.Fix(1.5, 48.1, 11.6, 1.5),
    r.Fix(1.5, math.nan, math.nan, math.nan, valid=False),
    r.Scan(1.5, -3.0, 0.5, 0.125, 30.0, np.array([1.0, np.inf, -np.inf, np.nan], np.float32), 0.25, "laser"),
    r.Battery(1.5, 0.5, 24.0, 48.0),
    r.Estop(0.0, True),
    r.Ground(0.0, 0.25),
    m.InitialPose(1.5, POSE, COVARIANCE),
    m.Estimate(1.5, 2, POSE, COVARIANCE, Pose(3, 4, -1), m.Health.DEGRADED, "why"),
    m.Obstacles(1.5, PAIRS),
    m.Obstacles(1.5, PAIRS[:0]),
    m.People(1.5, np.array([4, 9]), PAIRS, -PAIRS, PAIRS[0], PAIRS[1]),
    m.Goal(1.5, 3, 1, 2.0, 4.0, math.nan, 2),
    m.Goal(1.5, 3, 1, 2.0, 4.0, 0.5, 0, True, POSE),
    r.Image(1.5, np.arange(24, dtype=np.uint8).reshape(2, 4, 3)),
    r.CameraInfo(1.5, 4, 2, COVARIANCE, np.arange(5.0)),
    m.Markers(1.5, (m.Sighting(7, POSE, COVARIANCE),)),
    m.MapGrid(1.5, POSE, 0.25, np.array([[-1, 0, 100], [0, 0, -1]], np.int8), (48.1, 11.6), np.eye(4)[:2]),
    m.Site(1.5, (m.Spot("Café", 1.0, 2.0),), (m.Zone("Stairs", PAIRS),)),
    m.Route(1.5, 3, (m.Leg(1, PAIRS),)),
    m.BaseCommand(1.5, Twist(0.5, -0.25)),
    m.Proposal(1.5, 0.125, PAIRS),
    m.SpeedCap(1.5, "localization", math.inf, ""),
    m.SafetyState(1.5, m.SafetyMode.SLOWED, "obstacle", "why", 0.75),
    m.SafetyState(1.5, m.SafetyMode.CLEAR, "", "", 0.75, True, 0.25),
    r.Joy(1.5, (0.5, -1.0), (0, 1)),
    m.AutonomyRequest(1.5, m.Autonomy.MANUAL),
    m.AutonomyRequest(1.5, m.Autonomy.ASSISTED, 0.0),
    m.TeleopState(
        1.5, m.Autonomy.ASSISTED, 0.5, "console", Twist(1, 2), Twist(3, 4), (m.Intent("a", 1, 2, 0.5),), "why"
    ),
    m.MissionStatus(1.5, 2, m.Phase.FAILED, True, "no_path", "why", 12.5, 3, 4.5),
    m.MissionStatus(1.5, 2, m.Phase.FAILED, False, "lift_failed", "why", 0.0, 0, 0.0, True),
    m.PassageRequest(1.5, "Lift", 2),
    m.PassageState(1.5, "Lift", -1, False, True),
    m.Floor(0.0, 2),
    Truth(1.5, POSE, Twist(1, 2), 0.5, 0.25, 2, 1, np.array([4, 9]), PAIRS),
]


def flattened(value):
    if dataclasses.is_dataclass(value):
        value = dataclasses.astuple(value)
    return [leaf for part in value for leaf in flattened(part)] if isinstance(value, tuple | np.ndarray) else [value]


@pytest.mark.parametrize("message", SAMPLES, ids=lambda message: type(message).__name__)
def test_a_message_survives_the_wire(message):
    topic, *views = TOPICS[type(message)]
    back = topic.decode(deserialize_message(serialize_message(topic.encode(message)), topic.ros_type))
    assert type(back) is type(message)
    assert flattened(back) == pytest.approx(flattened(message), nan_ok=True)
    assert all(isinstance(view.encode(message), view.ros_type) for view in views)


def test_a_brief_and_its_report_survive_the_wire():
    task = Task(7, Action.PICKUP, m.Spot("Café", 1.0, 2.0, 1), "A-1", "4711", 2.5, 0.75, ((1.0, 2.0), (3.0, 4.0)))
    status = m.MissionStatus(1.5, 2, m.Phase.LOADING, False, "", "why", 12.5, 3, 4.5)
    report = Report(1, POSE, 0.5, 7, status, ("A-1",), ("Lift", "Door"), ("Lift",), True)
    for sent in (Brief(task, ("Lift",), ("Door",)), Brief(), report):
        assert from_ros(type(sent), deserialize_message(serialize_message(to_ros(sent)), type(to_ros(sent)))) == sent


def test_fields_go_where_the_interfaces_declare_them():
    status = to_ros(m.MissionStatus(1.5, remaining_m=12.5, taken_over_s=4.5))
    assert (status.stamp.sec, status.remaining, status.taken_over, status.phase) == (1, 12.5, 4.5, "idle")
    route = TOPICS[m.Route][0].encode(m.Route(1.5, 3, (m.Leg(1, PAIRS),)))
    assert (route.header.frame_id, list(route.legs[0].points)) == ("map", [1, 2, 3.5, -4])
    assert from_ros(m.Route, route).legs[0].points.shape == (2, 2)
    status.phase = "dozing"
    with pytest.raises(InputError, match="no phase 'dozing'"):
        from_ros(m.MissionStatus, status)


@pytest.mark.parametrize(
    ("kind", "fields", "cause"),
    [
        (m.Estimate, {}, "no health state ''"),
        (m.Obstacles, {"width": 1, "point_step": 16, "data": bytes(16)}, "x, y and z"),
        (m.Obstacles, {"width": 3, "point_step": 16, "data": bytes(48)}, "x, y and z"),
    ],
)
def test_another_tools_message_on_a_topic_of_ours_is_bad_input_and_no_crash(kind, fields, cause):
    topic = TOPICS[kind][0]
    with pytest.raises(InputError, match=cause):
        topic.decode(topic.ros_type(**fields))


def test_a_subscription_drops_a_bad_message_and_hears_the_next(context, keep):
    node, heard = keep(CourierNode("reader", PROFILE, [m.MissionStatus], context=context)), []
    node.subscribe(node.topics[m.MissionStatus][0], heard.append, RELIABLE)
    ((topic, publisher),) = node.outlets[m.MissionStatus]
    assert node.spin_until(publisher.get_subscription_count, 30)
    publisher.publish(topic.ros_type(phase="dozing"))
    node.publish(m.MissionStatus(1.5))
    assert node.spin_until(lambda: heard, 30)
    assert heard == [m.MissionStatus(1.5)]


def test_every_scheduled_message_has_a_relative_topic_and_no_stage_hears_the_truth():
    scheduled = {kind for slot in SCHEDULE.values() for kind in slot.takes + slot.gives}
    assert Truth not in scheduled
    assert not any(TOPICS[kind][0].name.startswith("/") for kind in scheduled)
    assert [name for name, slot in SCHEDULE.items() if m.BaseCommand in slot.gives] == ["safety"]


class Bench:
    """A perception node, and another that feeds it and keeps its clock."""

    def __init__(self, context, qos):
        perceiver = Perceiver(load_classifier(), PROFILE, load_settings().perception)
        self.stage = StageNode("perception", perceiver, PROFILE, wall_time=False, context=context)
        self.feeder, self.obstacles, self.health = CourierNode("feeder", PROFILE, context=context), [], []
        self.feeder.listen(m.Obstacles, self.obstacles.append)
        self.feeder.create_subscription(DiagnosticArray, "diagnostics", self.health.append, RELIABLE)
        self.scans = self.feeder.create_publisher(LaserScan, "scan", qos)
        self.odometry = self.feeder.create_publisher(Odometry, "odom", qos)
        self.clock = self.feeder.create_publisher(Clock, "/clock", RELIABLE)

    def play_until(self, condition, now, scan):
        for _ in range(600):
            self.odometry.publish(TOPICS[r.Odometry][0].encode(r.Odometry(now, Pose(), Twist())))
            if scan:
                self.scans.publish(TOPICS[r.Scan][0].encode(scan_of(box_walls(-2, -2, 2, 2), stamp=now)))
            self.clock.publish(Clock(clock=fields.time(now)))
            self.stage.spin_until(bool, 0.05)
            if self.feeder.spin_until(condition, 0.05):
                return True
        return False


@pytest.fixture
def bench(context, request):
    yield (made := Bench(context, getattr(request, "param", RELIABLE)))
    made.feeder.destroy_node()  # or it would go on as a base in this domain, which a later test may pick
    made.stage.destroy_node()


@pytest.mark.parametrize("bench", [RELIABLE, BEST_EFFORT], ids=["reliable", "best effort"], indirect=True)
def test_sensors_of_either_reliability_are_heard(bench):
    assert bench.play_until(lambda: bench.obstacles, 1.0, scan=True)
    assert np.abs(bench.obstacles[0].points).max(axis=1) == pytest.approx(2, abs=0.05)


def test_a_silent_topic_is_named_within_3_s(bench):
    def last_report():
        return bench.health[-1].status[0].message if bench.health else ""

    assert bench.play_until(lambda: bench.obstacles and last_report() == "ok", 1.0, scan=True)
    assert bench.play_until(lambda: "scan" in last_report() and "odom" not in last_report(), 3.5, scan=False)


def test_a_simulation_refuses_a_domain_where_a_base_publishes(context, tmp_path):
    base = CourierNode("real_base", PROFILE, [r.Odometry], context=context)
    done = courier("sim", "--world", YARD, "--domain", context.get_domain_id(), home=tmp_path)
    assert (done.returncode, "publishes odom" in done.stderr) == (2, True)
    base.destroy_node()
