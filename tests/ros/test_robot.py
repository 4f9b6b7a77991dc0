"""What a real base needs of the nodes, against real rclpy. The base here is written out by hand."""

import csv
import math
import time
from contextlib import suppress
from functools import partial

import numpy as np
import pytest
import yaml
from geometry_msgs.msg import PoseStamped, Twist, TwistStamped
from nav_msgs.msg import OccupancyGrid, Odometry
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import qos_profile_sensor_data
from rosbags.highlevel import AnyReader
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import BatteryState, LaserScan
from std_msgs.msg import Bool
from tf2_msgs.msg import TFMessage

from commands import courier, finish, read_until, start
from courier.autonomy.schedule import SCHEDULE, sensed
from courier.core import messages as m
from courier.core import readings as r
from courier.core.errors import InputError
from courier.core.files import share, write_yaml
from courier.core.geometry import Pose
from courier.core.geometry import Twist as Planar
from courier.core.parameters import parameters_of
from courier.core.profile import Mount, Profile, load_profile
from courier.core.settings import load_settings
from courier.recordings.bag import Bag
from courier.ros.base_probe import BaseProbe, differences
from courier.ros.client import joined
from courier.ros.conversion import fields
from courier.ros.domains import Claim, environment, find_graph, robot_domain
from courier.ros.nodes import stop_recorder
from courier.ros.nodes.base import CourierNode
from courier.ros.nodes.recorder import Entry, Recorder
from courier.ros.nodes.shadow_recorder import ShadowRecorder
from courier.ros.nodes.stop_buttons import Buttons
from courier.ros.nodes.stop_recorder import StopRecorder
from courier.ros.nodes.transform_listener import follow_mounts
from courier.ros.topics import LATCHED, topics
from courier.ros.views import VIEWS
from courier.runs.run_config import load_config

BURGER = load_profile("turtlebot3").changed(ros={"namespace": "tb"}, imu=None)
PATIENCE_S = 60


@pytest.fixture
def context(tmp_path):
    claim = Claim(None, tmp_path)
    with joined(claim.domain) as context:
        yield context
    claim.release()


@pytest.fixture
def keep(context):
    """Ends each node that is passed through it, or it would stay in a domain that a later test may pick."""
    nodes = []
    yield lambda node: nodes.append(node) or node
    for node in nodes:
        node.destroy_node()


class Base(Node):
    """A namespaced TurtleBot 3, whose lidar has been put on backward and 10 cm ahead."""

    def __init__(self, context):
        super().__init__("base", namespace="tb", context=context)
        self.odometry = self.create_publisher(Odometry, "odom", 10)
        self.scans = self.create_publisher(LaserScan, "scan", qos_profile_sensor_data)
        for parent, mount in (
            ("tb/base_footprint", Mount(frame="tb/base_link", z_m=0.01)),
            ("tb/base_link", Mount(frame="tb/base_scan", x_m=0.1, yaw_deg=180)),
        ):
            link = fields.mounting(mount, parent)
            self.create_publisher(TFMessage, "/tf_static", LATCHED).publish(TFMessage(transforms=[link]))

    def speak(self):
        now, shape = time.time(), {"angle_increment": math.tau / 90, "range_min": 0.1, "range_max": 8.0}
        self.odometry.publish(Odometry(header=fields.header(now, "tb/odom"), child_frame_id="tb/base_footprint"))
        self.scans.publish(LaserScan(header=fields.header(now, "tb/base_scan"), ranges=[2.0] * 90, **shape))


def until(condition, *steps):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline
        for step in steps:
            step()
        time.sleep(0.02)


def test_mounts_and_frames_are_taken_from_the_base(context, keep):
    base, probe = keep(Base(context)), keep(BaseProbe(context, BURGER))
    until(lambda: not (probe.unheard or probe.unplaced), base.speak, probe.look)
    found = probe.found
    assert (found.lidar.x_m, abs(found.lidar.yaw_deg)) == pytest.approx((0.1, 180))
    assert len(differences(BURGER, found)) == 2
    estimate = m.Estimate(1.0, 0, Pose(), np.eye(3), Pose(), m.Health.GOOD)
    (link,) = next(t for t in topics(found)[m.Estimate] if t.name == "/tf").encode(estimate).transforms
    assert (link.header.frame_id, link.child_frame_id) == ("map", "tb/odom")


def test_a_node_gives_each_scan_the_mount_of_its_frame_as_tf_changes(context, keep):
    base, node, mounts = keep(Base(context)), keep(CourierNode("stage", BURGER, context=context)), {}
    follow_mounts(node, BURGER.changed(ros={"frames": {"base": "tb/base_footprint"}}))
    node.collect(r.Scan)

    def hear():
        base.speak()
        base.scans.publish(LaserScan(header=fields.header(time.time(), "/rear")))
        mounts.update({scan.frame: scan.mount and round(scan.mount.x_m, 3) for scan in node.collected()})

    until(lambda: mounts == {"tb/base_scan": 0.1, "rear": None}, hear)
    for topic, qos, x_m in (("/tf", 10, -0.2), ("/tf_static", LATCHED, -0.3), ("/tf_static", LATCHED, -0.4)):
        link = TFMessage(transforms=[fields.mounting(Mount(frame="rear", x_m=x_m), "tb/base_link")])
        tell = partial(base.create_publisher(TFMessage, topic, qos).publish, link)
        until(lambda x_m=x_m: mounts == {"tb/base_scan": 0.1, "rear": x_m}, tell, hear)
    assert not node.count_subscribers("/tf")


def test_a_base_in_another_namespace_and_one_that_takes_another_type_are_named(context, keep):
    keep(Base(context)).create_subscription(Twist, "/cmd_vel", print, 1)
    probe = keep(BaseProbe(context, BURGER.changed(ros={"namespace": ""})))
    until(lambda: "Odometry on /tb/odom" in probe.awaited() and probe.type_mismatch(probe.base_command))
    assert probe.awaited().startswith("nothing is arriving on odom, scan")
    assert "base has /cmd_vel as geometry_msgs/msg/Twist," in probe.type_mismatch(probe.base_command)


def test_a_robot_refuses_a_domain_with_a_simulator_in_it(context, keep, tmp_path):
    keep(Node("gazebo", context=context)).create_publisher(Clock, "/clock", 1)
    done = courier("robot", "--profile", "generic", "--domain", context.get_domain_id(), home=tmp_path)
    assert (done.returncode, "A simulator publishes /clock" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("full", "told", "read"),
    [
        (1, (0.87, 0.0), (0.87, 0.0)),
        (1, (87.0, 1.0), (0.87, 0.01)),
        (100, (1.0, 0.5), (0.01, 0.005)),
        (1, (0.0, 0.0), (math.nan, math.nan)),
    ],
)
def test_a_battery_in_per_cent_is_read_rightly_and_one_that_always_says_0_is_unknown(full, told, read):
    (topic,) = topics(BURGER.changed(ros={"battery_full": full}))[r.Battery]
    charges = [topic.decode(BatteryState(percentage=each)).charge for each in told]
    assert charges == pytest.approx(read, nan_ok=True)


def test_a_recording_that_is_killed_opens_and_is_not_overwritten(context, keep, tmp_path):
    base, folder = keep(Base(context)), tmp_path / "rec"
    write_yaml(tmp_path / "robot.yaml", BURGER.model_dump(mode="json"))
    command = "record", "--profile", "robot.yaml", "--domain", context.get_domain_id(), "--out", folder

    def written():
        with suppress(InputError), Bag(folder, needs=("odom", "scan")) as bag:
            return bag.counts["scan"] * (bag.profile.lidar.x_m == pytest.approx(0.1))

    recorder = start(*command, home=tmp_path)
    try:
        until(written, base.speak)
    finally:
        recorder.kill()
        recorder.communicate()
    scans, again = written(), courier(*command, "--seconds", 1, home=tmp_path)
    assert (again.returncode, "exists already" in again.stderr, written()) == (2, True, scans)


def test_a_bag_offers_its_latched_topics_as_latched_and_all_as_reliable(context, keep, tmp_path):
    base, recorder = keep(Base(context)), keep(Recorder(BURGER, tmp_path / "bag", True, context=context))
    base.create_publisher(OccupancyGrid, "map", LATCHED).publish(OccupancyGrid())
    wanted, deadline = (
        {"/tf_static": "transient_local", "/tb/map": "transient_local", "/tb/scan": "volatile"},
        time.monotonic() + PATIENCE_S,
    )
    base.create_timer(0.05, base.speak)
    recorder.spin_along([base])
    recorder.run(lambda: wanted.keys() <= recorder.counts.keys() or time.monotonic() > deadline)
    about = yaml.safe_load((tmp_path / "bag/metadata.yaml").read_text())["rosbag2_bagfile_information"]
    offers = {
        each["topic_metadata"]["name"]: each["topic_metadata"]["offered_qos_profiles"]
        for each in about["topics_with_message_count"]
    }
    for name, durability in wanted.items():
        (offer,) = yaml.safe_load(offers[name])  # in rosbag2's version 8, numbers as in rmw/types.h
        assert (offer["reliability"], offer["durability"]) == (1, {"transient_local": 1, "volatile": 2}[durability])


def test_a_lidar_that_tf_puts_higher_than_the_profile_does_is_adopted_and_warned_of():
    high = BURGER.changed(lidar={"z_m": 0.8})
    assert "0.80 m up, and sees nothing lower" in differences(BURGER, high)[0]
    assert not differences(high, BURGER)


def test_a_stop_status_is_read_from_any_installed_type():
    flag = {"type": "sensor_msgs/msg/BatteryState", "field": "present", "stopped_when": False}
    (topic,) = topics(BURGER.changed(ros={"base_stop": flag}))[r.BaseStop]
    assert [topic.decode(BatteryState(present=on)).engaged for on in (True, False)] == [False, True]
    with pytest.raises(InputError, match="Did you mean 'present'"):
        topics(BURGER.changed(ros={"base_stop": flag | {"field": "presnt"}}))


def test_settings_can_be_read_as_parameters_but_not_set(context, keep):
    node = keep(CourierNode("safety", BURGER, context=context))
    node.show_parameters(parameters_of(load_settings().changed(safety={"max_tilt_deg": 12}), "safety"))

    def call(kind, name, **request):
        caller = node.create_client(kind, f"/tb/safety/{name}")
        until(caller.service_is_ready)
        future = caller.call_async(kind.Request(**request))
        assert node.spin_until(future.done, PATIENCE_S)
        return future.result()

    change = Parameter("safety.max_tilt_deg", value=80.0).to_parameter_msg()
    assert not call(SetParameters, "set_parameters", parameters=[change]).results[0].successful
    assert call(GetParameters, "get_parameters", names=[change.name]).values[0].double_value == 12


def test_the_minute_before_a_stop_is_saved_with_the_mounts_and_old_bags_go(context, keep, tmp_path, monkeypatch):
    monkeypatch.setattr(stop_recorder, "MAX_BAGS", 2)
    for old in ("20200101-000000-estop", "20200102-000000-bumper"):
        (tmp_path / old).mkdir()
    base, recorder = keep(Base(context)), keep(StopRecorder(BURGER, tmp_path, context=context))
    gate, heard = keep(CourierNode("safety", BURGER, [m.SafetyState], context=context)), []
    monkeypatch.setattr(recorder, "keep", heard.append)

    def latest(topic):
        return [entry for entry in heard if entry.channel.topic_name == topic]

    def say(cause):
        gate.publish(m.SafetyState(1.0, m.SafetyMode.EMERGENCY_STOP, cause, "", 0.0))

    until(lambda: latest("/tb/safety_state"), lambda: say("startup"), recorder.look)
    until(
        lambda: latest("/tb/odom") and latest("/tb/scan") and len(latest("/tf_static")) == 2, base.speak, recorder.look
    )
    until(lambda: b"tipping" in latest("/tb/safety_state")[-1].serialized, lambda: say("tipping"), recorder.look)
    monkeypatch.delattr(recorder, "keep")
    # The same messages, as if they had come over 100 s that ended just now.
    began, states = time.time() - 100, latest("/tb/safety_state")
    steady = (latest("/tb/odom")[0], latest("/tb/scan")[0], states[0])
    script = [(0, entry) for entry in latest("/tf_static")] + [(t, entry) for t in range(100) for entry in steady]
    for t, entry in [*script, (99.5, states[-1])]:
        recorder.keep(Entry(began + t, entry.channel, entry.serialized))
    recorder.run(lambda: True)

    kept, saved = sorted(tmp_path.glob("2*"))
    assert (kept.name, saved.name[-8:]) == ("20200102-000000-bumper", "-tipping")
    with Bag(saved) as bag:
        assert 60 <= bag.counts["scan"] <= 62
        assert bag.profile.lidar.x_m == pytest.approx(0.1)


def test_a_shadow_says_nothing_outside_its_own_namespace():
    for name in ("jackal", "turtlebot3", "generic"):
        table = topics(load_profile(name).changed(ros={"shadow": True}))
        given = {kind for slot in SCHEDULE.values() for kind in slot.gives} | {r.Estop, m.GoalRequest, m.InitialPose}
        given -= set(sensed(load_profile(name)))  # a stage publishes none of what a driver does
        assert [topic.name for kind in given for topic in table[kind] if topic.name.startswith("/")] == []


def test_a_shadow_records_its_commands_beside_the_real_ones_and_hears_the_real_goal(context, keep, tmp_path):
    profile, base, goals = BURGER.changed(ros={"shadow": True}), keep(Base(context)), []
    recorder = keep(ShadowRecorder(profile, tmp_path, context=context))
    gate = keep(CourierNode("safety", profile, [m.BaseCommand], context=context))
    gate.listen(m.GoalRequest, goals.append)
    driver, rviz = base.create_publisher(TwistStamped, "cmd_vel", 1), base.create_publisher(PoseStamped, "goal_pose", 1)

    def rows():
        with (tmp_path / "shadow.csv").open() as file:
            return [row for row in csv.DictReader(file) if row["commanded_v"] and row["v"]]

    def is_done():
        base.speak()
        driver.publish(TwistStamped(twist=fields.twist(Planar(0.2, -0.5))))
        rviz.publish(PoseStamped(header=fields.header(0.0, "map"), pose=fields.pose(Pose(3.0, 4.0))))
        gate.publish(m.BaseCommand(1.0, Planar(0.1, 0.25)))
        gate.spin_until(bool, 0.02)
        assert time.monotonic() < deadline
        return bool(goals and rows())

    deadline = time.monotonic() + PATIENCE_S
    recorder.run(is_done)
    row = rows()[0]
    assert [row[key] for key in ("would_v", "would_w", "commanded_v", "commanded_w")] == ["0.1", "0.25", "0.2", "-0.5"]
    assert goals[0].pose[:2] == (3, 4)
    assert [end.node_name for end in base.get_publishers_info_by_topic("/tb/cmd_vel")] == ["base"]
    with AnyReader([tmp_path / "bag"]) as bag:
        assert {"/tb/cmd_vel", "/tb/shadow/cmd_vel"} <= bag.topics.keys()


def test_two_robots_share_a_domain_by_their_namespaces(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))
    claims = [Claim(7, tmp_path / name, f"site/{name}") for name in ("a", "b")]
    assert find_graph(None, "/site/b") == (7, tmp_path / "b")
    with pytest.raises(InputError, match="/site/a, /site/b"):
        find_graph(7)
    with pytest.raises(InputError, match="already running"):
        Claim(7, tmp_path, "site/a")
    for claim in claims:
        claim.release()


def test_a_robot_follows_ros_domain_id_and_only_the_network_option_leaves_the_middleware_alone(monkeypatch):
    monkeypatch.setenv("ROS_DOMAIN_ID", "12")
    assert (robot_domain(None), robot_domain(0)) == (12, 0)
    assert environment(12, network=True) == {"ROS_DOMAIN_ID": "12"}
    assert environment(12)["FASTDDS_DEFAULT_PROFILES_FILE"].endswith("loopback.xml")


def test_a_profile_may_have_its_command_type_at_the_top():
    assert Profile(**BURGER.model_dump() | {"command_type": "Twist"}).ros.command_type == "Twist"


def test_rviz_shows_only_topics_that_exist_with_a_qos_that_matches():
    view = yaml.safe_load((share() / "config" / "courier.rviz").read_text())["Visualization Manager"]
    known = {topic.name: topic.sent_with for views in topics(load_profile()).values() for topic in views}
    known |= {view.name: None for view in VIEWS}
    shown = [part["Topic"] for part in view["Displays"] + view["Tools"] if "Topic" in part]
    assert {topic["Value"] for topic in shown} > {view.name for view in VIEWS}
    for topic in shown:
        assert (topic["Durability Policy"] == "Transient Local") == (known[topic["Value"]] is LATCHED)


def test_it_waits_for_a_late_base_fits_itself_to_it_and_starts_on_the_floor_of_its_place(context, keep, tmp_path):
    write_yaml(path := tmp_path / "burger.yaml", BURGER.model_dump(mode="json"))
    options = "--profile", path, "--domain", context.get_domain_id(), "--world", "campus", "--from", "Physics Lab"
    robot = start("robot", *options, "--out", tmp_path, "--ros-args", "-p", "control.samples:=300", home=tmp_path)
    try:
        waiting = read_until(robot.stdout, "Waiting for the base")
        base, ear, floors = keep(Base(context)), keep(CourierNode("ear", BURGER, context=context)), []
        ear.listen(m.Floor, floors.append)
        until(lambda: floors, base.speak, lambda: ear.spin_until(bool, 0.02))
    finally:
        robot.terminate()
    assert (finish(robot).returncode, floors[0].level) == (0, 1)
    assert "nothing is arriving on odom, scan; a base on another computer" in waiting
    config = load_config(tmp_path / "settings.yaml")
    assert (config.settings.control.samples, config.profile.ros.frames.odom) == (300, "tb/odom")


@pytest.mark.parametrize("with_sender", [True, False], ids=["as rclpy tells it", "with no sender, as on Jazzy"])
def test_a_button_is_let_go_only_by_its_own_publisher(context, keep, tmp_path, with_sender):
    gate = keep(Node("gate", context=context))
    ear, buttons = gate.create_subscription(Bool, "estop", print, 10), Buttons(gate, "estop", tmp_path / "held.json")
    left, right = (keep(Node(name, context=context)).create_publisher(Bool, "estop", 10) for name in ("left", "right"))
    until(lambda: left.get_subscription_count() and right.get_subscription_count() and ear.get_publisher_count() == 2)

    def held_after(publisher, pressed):
        publisher.publish(Bool(data=pressed))
        taken = []
        until(lambda: any(taken), lambda: taken.append(ear.handle.take_message(Bool, False)))
        for _ in range(2):  # it is heard over two subscriptions
            buttons.hear(pressed, taken[-1][1] | ({} if with_sender else {"publisher_gid": None}))
            buttons.remember()
        return len(Buttons(gate, "estop", tmp_path / "held.json").held)

    presses = (left, True), (right, True), (right, False), (right, False), (left, True), (left, False)
    assert [held_after(*press) for press in presses] == [1, 2, 1, 1, 1, 0]


def test_after_a_restart_a_held_button_is_forgotten_only_once_there_was_time_to_find_it(
    context, keep, tmp_path, monkeypatch
):
    gate, held = keep(Node("gate", context=context)), tmp_path / "held.json"
    held.write_text('{"0123": "/button"}')
    assert Buttons(gate, "estop", held).forget_the_gone() == []
    monkeypatch.setattr("courier.ros.nodes.stop_buttons.SEARCH_S", 0.0)
    assert [(each.source, each.pressed) for each in Buttons(gate, "estop", held).forget_the_gone()] == [("0123", False)]
