"""`courier robot` on a stand-in TurtleBot 3, which has no watchdog: stops and parcels across crashes."""

import os
import re
import signal
import time

import psutil
import pytest
from geometry_msgs.msg import TwistStamped
from rclpy.node import Node
from std_msgs.msg import Bool

from commands import courier, finish, read_until, start
from courier import load_run
from courier.ros.client import joined
from courier.ros.domains import Claim
from courier.ros.nodes.base import arrivals, waiting

PATIENCE_S = 90
STILL = TwistStamped().twist


def until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


def gate_of(robot):
    (gate,) = (child for child in psutil.Process(robot.pid).children() if child.name() == "safety")
    return gate


@pytest.mark.long
def test_stops_and_parcels_outlive_other_sources_lost_files_and_crashes(tmp_path):
    claim, running = Claim(None, tmp_path), []
    domain = "--domain", claim.domain

    def launch(*arguments, ready="Ready"):
        running.append(start(*arguments, *domain, home=tmp_path))
        running[-1].line = read_until(running[-1].stdout, ready)
        return running[-1]

    def says(*arguments):
        done = courier(*arguments, home=tmp_path)
        return done.stdout + done.stderr

    def button(name, pressed):
        publisher = (node := Node(name, context=context)).create_publisher(Bool, "estop", 1)
        until(lambda: publisher.get_subscription_count() >= 3)  # the gate's two, and the recorder
        publisher.publish(Bool(data=pressed))
        return node

    def launch_robot(out):
        return launch("robot", "--profile", "turtlebot3", "-p", "control.samples:=200", "--out", out)

    def send(to):
        sending = launch("send", "--to", to, ready="code")
        return sending, re.search(r"\d{6}", sending.line)[0]

    try:
        with joined(claim.domain) as context:
            running.append(start("standin", "turtlebot3", *domain, home=tmp_path))
            robot = launch_robot("first")
            until(lambda: "Armed" in says("arm"))
            ear = (listener := Node("ear", context=context)).create_subscription(TwistStamped, "cmd_vel", print, 100)
            _, code = send("0.1,0")
            until(lambda: "Tries left: 4" in says("unlock", "wrong"))  # it has arrived, and has not opened by itself
            assert "open" in says("unlock", code)

            sending, code = send("2,0")
            gate = gate_of(robot)
            until(lambda: any(command.twist.linear.x > 0.05 for command in list(waiting(ear))[-1:]))
            frozen_at = time.time()
            gate.suspend()
            zero_at, *_ = until(lambda: [at for command, at in arrivals(ear) if command.twist == STILL])
            assert zero_at - frozen_at < 0.5
            gate.resume()

            config = (tmp_path / "first/settings.yaml").rename(tmp_path / "elsewhere.yaml")
            assert "Emergency stop latched" in says("stop")
            config.rename(tmp_path / "first/settings.yaml")
            held, other = button("held", True), button("other", False)
            assert "latched" in says("stop")
            assert "pressed, by /held" in says("reset", "--forget")
            sending.send_signal(signal.SIGINT)  # which cancels the delivery
            until(lambda: "Tries left: 4" in says("unlock", "wrong"))

            log = tmp_path / "first/logs/safety.log"
            logged, bags = log.read_text(), until(lambda: set(tmp_path.glob("first/stops/*-estop/metadata.yaml")))
            assert "emergency_stop (estop)" in logged
            for process in (*psutil.Process(robot.pid).children(), robot):
                os.kill(process.pid, signal.SIGKILL)
            robot.wait()
            robot = launch_robot("first")
            assert log.read_text().startswith(logged)
            assert all(bag.exists() for bag in bags)
            jobs = sorted(tmp_path.glob("first/jobs/*"))
            until(lambda: all((job / "report.html").exists() for job in jobs))
            assert [load_run(job).result["failure"] for job in jobs] == ["", "cancelled"]
            assert "Replayed at" in says("replay", jobs[0])
            assert "pressed, by /held" in says("reset")
            held.destroy_node()
            other.destroy_node()
            until(lambda: "by /held, which can no longer be heard" in says("reset"))
            assert "Forgot the stop of /held" in says("reset", "--forget")
            assert "still aboard" in says("send", "--to", "0,0", "--code", "another")
            assert "Tries left: 3" in says("unlock", "wrong")
            assert "open" in says("unlock", code)

            gate_of(robot).suspend()  # so that a zero can only be the launcher's
            time.sleep(0.5)
            list(waiting(ear))
            robot.terminate()
            until(lambda: any(command.twist == STILL for command in waiting(ear)))
            listener.destroy_node()
    finally:
        claim.release()
        for process in reversed(running):
            process.send_signal(signal.SIGINT)
            finish(process)
