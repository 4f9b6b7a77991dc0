"""The inputs against a running simulation. Only the order of events is asserted, never how long they took."""

import os
import pty
import select
import signal
import subprocess
import sys
import termios
import time
from types import SimpleNamespace

import pytest
from geometry_msgs import msg as geometry

from commands import YARD, courier, finish, read_until, start
from courier.core.geometry import Twist
from courier.core.messages import (
    STILL,
    Autonomy,
    AutonomyRequest,
    BaseCommand,
    OperatorInput,
    SafetyMode,
    SafetyState,
    TeleopState,
)
from courier.core.profile import load_profile
from courier.core.readings import Joy
from courier.ros.client import Client, joined
from courier.ros.conversion import fields
from courier.ros.topics import RELIABLE

PATIENCE_S = 90


@pytest.fixture(scope="module")
def sim(tmp_path_factory):
    home = tmp_path_factory.mktemp("teleop")
    process = start("sim", "--world", YARD, "--from", "post", "--pedestrians", 0, home=home)
    try:
        domain = int(read_until(process.stdout, "Ready").split()[4].rstrip(","))
        with joined(domain) as context:
            client = Client(context, load_profile())
            client.follow((TeleopState, BaseCommand))
            client.speak((AutonomyRequest, Joy, OperatorInput))
            yield SimpleNamespace(home=home, domain=domain, client=client)
    finally:
        process.send_signal(signal.SIGINT)
        finish(process)


def repeat_until(sim, action, condition):
    deadline = time.monotonic() + PATIENCE_S
    while not sim.client.spin_until(condition, 0.05):
        assert time.monotonic() < deadline
        action()


def is_driven(sim, source, asked):
    state = sim.client.latest(TeleopState)
    told = sim.client.latest(BaseCommand).twist
    return state.source == source and state.asked == pytest.approx(asked) and told != STILL


def test_both_types_of_twist_and_a_joystick_drive_though_they_know_only_the_wall_clock(sim):
    client = sim.client
    with joined(sim.domain) as context:
        tool = Client(context, load_profile()).create_publisher(geometry.Twist, "cmd_vel_teleop", RELIABLE)
        repeat_until(sim, lambda: tool.publish(fields.twist(Twist(0.1))), lambda: is_driven(sim, "topic", (0.1, 0)))
    assert client.latest(TeleopState).level is Autonomy.ASSISTED
    client.wait(lambda: client.latest(TeleopState).intents, "the assistant's beliefs", PATIENCE_S)

    def stamped(age_s):
        return lambda: client.publish(OperatorInput(time.time() - age_s, Twist(0.2)))

    repeat_until(sim, stamped(3.0), lambda: "cmd_vel_teleop is ignored" in client.health.get("teleop", ""))
    repeat_until(sim, stamped(0.0), lambda: is_driven(sim, "topic", (0.2, 0)))

    def push_from_the_centre():
        for turn in (0, 1):
            client.publish(Joy(time.time(), (turn, 0), (1,) * 10))

    repeat_until(sim, push_from_the_centre, lambda: is_driven(sim, "joystick", (0, 1.8)))
    client.wait(lambda: client.latest(BaseCommand).twist == STILL, "the robot to stop", PATIENCE_S)
    assert "an operator" in courier("status", home=sim.home).stdout
    assert "the robot itself" in courier("autonomy", "autonomous", home=sim.home).stdout


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=lambda number: number.name)
def test_the_keyboard_drives_and_a_signal_sends_zero_and_restores_the_terminal(sim, number):
    client, screen, sent = sim.client, bytearray(), []
    ours, theirs = pty.openpty()
    before = termios.tcgetattr(theirs)
    variables = os.environ | {"XDG_RUNTIME_DIR": str(sim.home), "TERM": "xterm", "COLUMNS": "120"}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    process = subprocess.Popen([sys.executable, "-m", "courier", "teleop"], env=variables, **streams)

    def press(keys, until):
        def seen():
            while select.select([ours], [], [], 0)[0]:
                screen.extend(os.read(ours, 65536))
            return until()

        screen.clear()
        repeat_until(sim, lambda: os.write(ours, keys), seen)

    try:
        client.listen(OperatorInput, lambda message: sent.append(message.twist))
        press(b"", until=lambda: b"Driver" in screen)
        if number is signal.SIGINT:
            press(b"1", until=lambda: b"no input, manual" in screen)
            press(b"-", until=lambda: client.latest(TeleopState).help < 1)
            press(b"w", until=lambda: is_driven(sim, "topic", (0.6, 0)))
            press(b" ", until=lambda: b"emergency stop is pressed" in screen)
            press(b"r", until=lambda: client.latest(SafetyState).mode is not SafetyMode.EMERGENCY_STOP)
            press(b"h", until=lambda: b"the robot itself" in screen)
        press(b"\x1b[D", until=lambda: is_driven(sim, "topic", (0, 0.72)) and sent[-1:] not in ([], [STILL]))
        process.send_signal(number)
        press(b"", until=lambda: process.poll() is not None and sent[-1] == STILL)
        assert process.returncode == 0
        assert termios.tcgetattr(theirs) == before
    finally:
        process.kill()
        os.close(ours)
        os.close(theirs)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["teleop"], "needs a terminal"),
        (["autonomy", "auto"], "The levels are"),
        (["autonomy", "manual", "--strength", 2], "between 0 and 1"),
    ],
)
def test_bad_use_is_named(tmp_path, arguments, cause):
    done = courier(*arguments, home=tmp_path)
    assert (done.returncode, cause in done.stderr) == (2, True)
