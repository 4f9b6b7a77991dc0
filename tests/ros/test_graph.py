"""The product on real ROS 2 processes."""

import json
import signal

import numpy as np
import psutil
import pytest
from geometry_msgs.msg import PoseStamped
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory
from sensor_msgs.msg import Image

from commands import YARD, courier, finish, pasted, read_until, start
from courier.core.files import write_yaml
from courier.core.messages import Estimate, MissionStatus, Phase
from courier.core.profile import load_profile
from courier.ros.client import Client, joined
from courier.ros.graph import MODES
from courier.ros.topics import RELIABLE

ERRAND = ("--world", YARD, "--from", "post", "--to", "hall", "--pedestrians", 0, "--seed", 3)


def result_in(folder):
    return json.loads((folder / "result.json").read_text())


def nodes_of(process):
    return {child.name(): child for child in psutil.Process(process.pid).children()}


@pytest.fixture(scope="module")
def delivered(tmp_path_factory):
    home = tmp_path_factory.mktemp("deliver")
    done = courier("deliver", *ERRAND, "--speed", "max", "--out", "ros", home=home)
    assert done.returncode == 0, done.stdout + done.stderr
    return home


def test_a_delivery_over_ros_ends_at_the_dropoff(delivered):
    result, track = (
        result_in(delivered / "ros"),
        np.genfromtxt(delivered / "ros/trajectory.csv", delimiter=",", names=True),
    )
    assert (result["delivered"], result["contacts"]) == (True, 0)
    assert np.hypot(track["x"][-1] - 11, track["y"][-1] - 1) < 0.5
    assert np.diff(track["t"]).max() <= 0.0501
    assert np.hypot(track["x"] - track["est_x"], track["y"] - track["est_y"]).max() < 0.5


def test_the_command_that_sim_suggests_is_safe_to_paste(tmp_path):
    place = 'Desk "A" $(touch gone)'
    write_yaml(tmp_path / "site.yaml", {"bounds": [-3, -3, 9, 3], "places": {"Door": [0, 0], place: [8, 0]}})
    sim = start("sim", "--world", "site.yaml", "--from", "Door", home=tmp_path)
    try:
        line = read_until(sim.stdout, "try: ").partition("try: ")[2]
    finally:
        sim.terminate()
        finish(sim)
    assert pasted(line, tmp_path) == ["send", "--to", place]


def test_both_hosts_agree_on_the_outcome(delivered):
    assert courier("deliver", *ERRAND, "--in-process", "--out", "alone", home=delivered).returncode == 0
    over_ros, alone = result_in(delivered / "ros"), result_in(delivered / "alone")
    assert over_ros["distance_m"] == pytest.approx(alone["distance_m"], rel=0.1)
    assert over_ros["contacts"] == alone["contacts"]


def test_an_independent_reader_decodes_the_whole_bag(delivered):
    with (delivered / "ros/bag/bag.mcap").open("rb") as file:
        messages = make_reader(file, decoder_factories=[DecoderFactory()]).iter_decoded_messages()
        last = {channel.topic: message for _, channel, _, message in messages}
    assert {"/odom", "/imu/data", "/fix", "/cmd_vel", "/plan", "/tf", "/tf_static", "/diagnostics"} <= last.keys()
    assert len(last["/scan"].ranges) == 360
    assert list(last["/markers"].ids) == [3]
    assert last["/estimate"].pose.pose.position.x == pytest.approx(11, abs=0.5)


@pytest.mark.long
def test_hybrid_outlives_the_policy_but_any_other_death_ends_the_run_with_the_robot_stopped(tmp_path):
    delivery = ("--from", "cafe", "--to", "library", "--pedestrians", 0, "--controller", "hybrid")
    run = start("deliver", *delivery, "--speed", "max", "--out", "r", home=tmp_path)

    def metres_to_go():
        return int(read_until(run.stderr, "to the drop-off, ").split()[-4])

    try:
        first_m, nodes = metres_to_go(), nodes_of(run)
        nodes["policy"].kill()
        while metres_to_go() > first_m - 3:
            pass
        nodes["safety"].kill()
    finally:
        done = finish(run)
    speeds = np.genfromtxt(tmp_path / "r/trajectory.csv", delimiter=",", names=True)["v"]
    assert (done.returncode, "safety node was killed" in result_in(tmp_path / "r")["reason"]) == (1, True)
    assert speeds.max() > 1
    assert abs(speeds[-1]) < 0.02
    assert not any(node.is_running() for node in nodes.values())


def test_a_running_graph_takes_commands_from_a_second_terminal(tmp_path):
    def ask(*arguments):
        return courier(*arguments, home=tmp_path)

    sim = start("sim", "--world", YARD, "--from", "post", "--pedestrians", 0, "--speed", 2, home=tmp_path)
    try:
        domain = int(read_until(sim.stdout, "Ready").split()[4].rstrip(","))
        nodes = nodes_of(sim)
        assert domain != 0  # which ROS_DOMAIN_ID asked for
        assert set(nodes) == set(MODES["sim"]) - {"policy"}
        assert {socket.laddr.ip for node in nodes.values() for socket in node.net_connections("inet")} == {"127.0.0.1"}
        assert ask("send", "--to", "vault").returncode == 2

        assert ask("stop").returncode == 0
        order = start("send", "--to", "annexe", "--code", "2468", home=tmp_path)
        read_until(order.stderr, "emergency stop")
        assert "emergency stop" in ask("status").stdout
        assert [ask(request).returncode for request in ("resume", "reset", "resume")] == [1, 0, 0]
        read_until(order.stderr, "Waiting for the recipient")
        assert [ask("unlock", code).returncode for code in ("1111", "2468")] == [1, 0]
        assert finish(order).returncode == 0

        order = start("send", "--to", "hall", "--code", "never given", home=tmp_path)
        read_until(order.stderr, "m to go")
        order.send_signal(signal.SIGINT)
        assert "cancelled" in finish(order).stdout

        with joined(domain) as context:
            client, frames = Client(context, load_profile()), []
            goals, goal = client.create_publisher(PoseStamped, "goal_pose", RELIABLE), PoseStamped()
            goal.header.frame_id, goal.pose.position.x = "map", 6.0
            while client.latest(MissionStatus).job < 3:
                goals.publish(goal)
                client.spin_until(lambda: client.latest(MissionStatus).job >= 3, 2.0)
            client.wait(lambda: client.latest(MissionStatus).phase is Phase.DONE, "the goal", 120)
            assert client.latest(Estimate).pose == pytest.approx((6, 0, 0), abs=0.25)
            client.create_subscription(Image, "camera/image_raw", frames.append, RELIABLE)
            client.wait(lambda: frames, "a camera frame", 60)
            assert np.std(frames[0].data) > 5
    finally:
        sim.send_signal(signal.SIGINT)
        done = finish(sim)
    assert done.returncode == 0
    assert not any(node.is_running() for node in nodes.values())
