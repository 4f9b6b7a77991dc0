"""What holds only of a robot's install. `.ci/jazzy test` runs this file, and `make test` does not."""

import importlib.metadata
import importlib.util
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from commands import YARD, courier, finish, read_until, start
from courier.core.files import share
from courier.core.geometry import Pose, Twist
from courier.core.profile import load_profile
from courier.core.readings import Imu, Odometry, Scan
from courier.ros.client import START_S, joined
from courier.ros.domains import Claim
from courier.ros.nodes.base import CourierNode


def test_this_is_a_colcon_install_on_what_a_jazzy_robot_has():
    assert (sys.version_info[:2], np.__version__[:5]) == ((3, 12), "1.26.")
    assert importlib.metadata.version("ros-rclpy").startswith("7.1.")
    assert share().parts[-4:] == ("install", "campus_courier", "share", "campus_courier")
    assert not any(map(importlib.util.find_spec, ("pybullet", "pyrvo", "jax", "ortools", "mcp")))


@pytest.mark.parametrize(("command", "missing"), [("sim", "pybullet pyrvo"), ("mcp", "mcp")])
def test_a_command_names_the_package_that_a_robot_lacks(command, missing, tmp_path):
    done = courier(command, home=tmp_path)
    assert (done.returncode, done.stderr.endswith(f" {missing}\n"), "Traceback" in done.stderr) == (2, True, False)


def test_every_node_of_a_robot_comes_up_and_ends_cleanly(tmp_path):
    claim, deadline = Claim(None, tmp_path), time.monotonic() + START_S
    options = "--profile", "turtlebot3", "--world", YARD
    with joined(claim.domain) as context, ThreadPoolExecutor() as reader:
        base = CourierNode("base", load_profile("turtlebot3"), (Imu, Odometry, Scan), context=context)
        robot = start("robot", *options, "--domain", claim.domain, home=tmp_path)
        try:
            ready = reader.submit(read_until, robot.stdout, "Ready in ROS domain")
            while not ready.done() and time.monotonic() < deadline:
                base.publish(Odometry(time.time(), Pose(), Twist()))
                base.publish(Imu(time.time(), (0.0, 0.0, 0.0), (0.0, 0.0, 9.81)))
                base.publish(Scan(time.time(), -np.pi, np.pi / 180, 0.12, 3.5, np.full(360, np.inf, np.float32)))
                time.sleep(0.1)
        finally:
            robot.terminate()
            base.destroy_node()
    claim.release()
    done = finish(robot)
    assert (done.returncode, ready.exception()) == (0, None), done.stderr
