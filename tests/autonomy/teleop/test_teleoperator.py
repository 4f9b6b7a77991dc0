"""The teleop stage in front of the real gate, in simulated time, with a controller that always wants to drive."""

import math
from types import SimpleNamespace

import numpy as np
import pytest

from courier.autonomy.safety.gate import Gate
from courier.autonomy.stack import Stack
from courier.autonomy.teleop.assistant import Assistant
from courier.autonomy.teleop.keys import HeldKeys
from courier.autonomy.teleop.teleoperator import Teleoperator
from courier.autonomy.warmup import EMPTY_WORLD
from courier.core.errors import InputError
from courier.core.geometry import Pose, Twist
from courier.core.messages import (
    STILL,
    Autonomy,
    AutonomyRequest,
    BaseCommand,
    ConsoleInput,
    NavCommand,
    OperatorInput,
    SafetyState,
    SpeedCap,
    TeleopCommand,
    TeleopState,
)
from courier.core.profile import load_profile
from courier.core.readings import Estop, Imu, Joy, Odometry
from courier.core.settings import load_settings
from scans import box_walls, scan_of

PROFILE, SETTINGS = load_profile().changed(depth=None), load_settings()
STEP_S = 0.01
GO, CRUISE = Twist(0.5, 0.25), Twist(0.8, 0.0)  # the operator's wish, and the controller's
BY_HAND = pytest.mark.parametrize("level", [Autonomy.MANUAL, Autonomy.ASSISTED])
DEAD = SimpleNamespace(observe=lambda message, now: None, step=lambda now: [])


class Jacked:
    """A robot with its wheels off the ground: only what it is told matters."""

    def __init__(self, level=Autonomy.AUTONOMOUS, centred=True):
        self.stack = Stack(EMPTY_WORLD, PROFILE, SETTINGS, names=("teleop", "safety"))
        self.ticks, self.latest, self.rng = 10_000, {}, np.random.default_rng(0)
        self.run(0.1, *[pad(0, 0, dead_man=0)] * centred)
        self.tick(AutonomyRequest(0.0, level))

    @property
    def now(self):
        return self.ticks * STEP_S

    @property
    def state(self):
        return self.latest[TeleopState]

    def tick(self, *messages):
        """Returns what the base is being told."""
        self.ticks += 1
        now, readings = self.now, []
        if self.ticks % 5 == 1:
            readings += [Odometry(now, Pose(), STILL), Imu(now, (0, 0, 0), (0, 0, 9.81)), NavCommand(now, CRUISE)]
        if self.ticks % 10 == 1:
            readings.append(scan_of(box_walls(-9, -9, 9, 9), stamp=now, rng=self.rng))
        self.published = self.stack.step(now, [*readings, *messages])
        self.latest |= {type(message): message for message in self.published}
        return self.latest[BaseCommand].twist

    def run(self, seconds, *senders):
        """Each sender makes a message from the time, 50 times a second."""
        ticks = range(round(seconds / STEP_S))
        return [self.tick(*(send(self.now + STEP_S) for send in senders if i % 2 == 0)) for i in ticks]

    def restart_teleop(self):
        self.stack.stages["teleop"] = Teleoperator(EMPTY_WORLD, PROFILE, SETTINGS, start_stopped=True)


def stick(twist=GO, kind=OperatorInput):
    return lambda now: kind(now, twist)


def pad(drive, turn, dead_man=1):
    return lambda now: Joy(now, (turn, drive), (0,) * 9 + (dead_man,))


@pytest.fixture(autouse=True)
def assistant(monkeypatch):
    """What the assistant makes of a wish is tested elsewhere. Here it answers as it is told to."""

    def answering(answer):
        monkeypatch.setattr(Assistant, "help", lambda self, asked, now, strength: (answer(asked, strength), ()))

    answering(lambda asked, strength: asked)
    return answering


def test_input_takes_over_in_the_same_instant_and_the_robot_waits_until_it_is_handed_back():
    robot = Jacked()
    assert set(robot.run(0.2, stick(STILL))) == {CRUISE}
    assert robot.tick(OperatorInput(0.0, GO)) == GO
    assert (robot.state.level, robot.state.source, robot.state.asked) == (Autonomy.ASSISTED, "topic", GO)
    assert set(robot.run(2.0)[30:]) == {STILL}
    robot.tick(AutonomyRequest(0.0, Autonomy.AUTONOMOUS))
    assert robot.run(0.3)[-1] == CRUISE


def test_the_level_and_the_help_are_remembered(assistant):
    assistant(lambda asked, strength: asked.scaled(strength))
    robot = Jacked()
    assert robot.tick(AutonomyRequest(0.0, Autonomy.ASSISTED, 0.5), OperatorInput(0.0, GO)) == GO.scaled(0.5)
    assert robot.tick(AutonomyRequest(0.0, Autonomy.MANUAL)) == GO
    assert robot.tick(AutonomyRequest(0.0, Autonomy.AUTONOMOUS)) == STILL
    assert robot.tick(OperatorInput(0.0, GO)) == GO
    assert (robot.state.level, robot.state.help) == (Autonomy.MANUAL, 0.5)


@pytest.mark.parametrize("strength", [1.5, -0.1, math.nan])
def test_help_that_is_out_of_range_is_refused(strength):
    with pytest.raises(InputError, match="between 0 and 1"):
        Jacked().tick(AutonomyRequest(0.0, Autonomy.ASSISTED, strength))


def test_whatever_the_assistant_says_the_robot_is_never_faster_than_asked(assistant):
    rng = np.random.default_rng(0)
    assistant(lambda asked, strength: Twist(*rng.choice([-2, -0.1, 0, 0.1, 2, math.nan], 2)))
    robot, steered = Jacked(Autonomy.ASSISTED), 0
    for _ in range(400):
        v, w = robot.tick(OperatorInput(0.0, asked := Twist(*rng.choice([-0.4, 0, 0.4], 2))))
        if robot.state.asked == asked:
            assert abs(v) <= abs(asked.v) and v * asked.v >= 0
            assert asked.v or (abs(w) <= abs(asked.w) and w * asked.w >= 0)
            steered += w != asked.w and v != 0
    assert steered > 10
    assert set(robot.run(1.0)[30:]) == {STILL}


@BY_HAND
@pytest.mark.parametrize("phase", range(5))
@pytest.mark.parametrize("failure", ["silent", "silent and unstamped", "stamp frozen", "late"])
def test_braking_starts_within_300_ms_of_the_last_fresh_input(level, phase, failure):
    robot = Jacked(level)
    robot.run(phase * STEP_S)
    last = OperatorInput(0.0 if "unstamped" in failure else robot.now + STEP_S, GO)
    assert robot.tick(last) == GO
    senders = {"stamp frozen": [lambda now: last], "late": [lambda now: OperatorInput(now - 0.51, GO)]}
    told = robot.run(0.6, *senders.get(failure, []))
    assert set(told[:15]) == {GO}
    assert set(told[29:]) == {STILL}


@pytest.mark.parametrize(
    ("age_s", "advances", "told", "is_reported"),
    [(0.0, True, GO, False), (0.0, False, STILL, False), (0.51, True, STILL, True), (-0.11, True, STILL, True)],
)
def test_in_a_simulation_input_that_is_stamped_by_the_wall_is_judged_by_the_wall(age_s, advances, told, is_reported):
    robot, wall_start = Jacked(Autonomy.MANUAL), 1.8e9
    inputs, began = robot.stack.stages["teleop"].inputs, robot.now

    def send(now):
        inputs.wall_now = wall_start + (now - began) / 2  # the simulation runs at twice the real speed
        return OperatorInput((inputs.wall_now if advances else wall_start) - age_s, GO)

    assert robot.run(0.5, send)[-1] == told
    assert (inputs.mistimed == (pytest.approx(robot.now, abs=0.05), OperatorInput)) == is_reported


def test_input_that_is_over_500_ms_old_takes_nothing_over():
    robot = Jacked()
    assert set(robot.run(0.2, lambda now: OperatorInput(now - 0.51, GO))) == {CRUISE}
    assert set(robot.run(0.2, lambda now: OperatorInput(now - 0.49, GO))) == {GO}


def test_a_release_in_the_same_tick_of_the_clock_as_the_press_counts():
    robot = Jacked(Autonomy.MANUAL)
    assert robot.tick(OperatorInput(robot.now, GO), OperatorInput(robot.now, STILL)) == STILL


def test_one_source_drives_until_it_has_rested():
    robot, other = Jacked(), Twist(-0.3, 0.0)
    assert set(robot.run(0.1, pad(0, 0), stick(GO, ConsoleInput))) == {GO}
    assert set(robot.run(0.5, stick(other), pad(1, 1), stick(GO, ConsoleInput))) == {GO}
    told = robot.run(1.2, stick(other), stick(STILL, ConsoleInput))
    assert (set(told[:90]), told[-1], robot.state.source) == ({STILL}, other, "topic")


@pytest.mark.parametrize(
    ("sender", "expected"),
    [
        (pad(1.0, 0.0), (1.5, 0.0)),
        (pad(-0.55, -1.0), (-0.5, -1.8)),
        (pad(7.0, 0.05), (1.5, 0.0)),
        (pad(1.0, 0.0, dead_man=0), STILL),
        (pad(math.nan, 1.0), STILL),
        (lambda now: Joy(now, (1.0,), (1,) * 12), STILL),
        (lambda now: Joy(now, (1.0, 1.0), (1,) * 9), STILL),
        (lambda now: Joy(now, (), ()), STILL),
        (stick(Twist(math.inf, 0.0)), STILL),
        (stick(Twist(3e300, 1e300)), (1.5, 0.5)),
    ],
)
def test_input_is_scaled_to_the_robot_and_nonsense_is_no_input(sender, expected):
    assert Jacked(Autonomy.MANUAL).run(0.1, sender)[-1] == pytest.approx(expected)
    assert (Jacked().run(0.1, sender)[-1] == CRUISE) == (expected == STILL)


def test_letting_go_of_the_dead_man_button_stops_at_once():
    robot = Jacked(Autonomy.MANUAL)
    assert robot.run(0.1, pad(1, 0))[-1].v > 0
    assert robot.run(STEP_S, pad(1, 0, dead_man=0)) == [STILL]


@BY_HAND
@pytest.mark.parametrize("meanwhile", ["nothing", "a glitch", "teleop restarts", "teleop freezes", "the gate restarts"])
def test_a_stick_held_across_a_stop_and_its_reset_moves_nothing(assistant, level, meanwhile):
    robot = Jacked(level)
    stages, teleop = robot.stack.stages, robot.stack.stages["teleop"]
    assert robot.run(0.1, stick())[-1] == GO
    assistant(lambda asked, strength: STILL)  # which the gate alone would take for letting go
    if meanwhile.startswith("teleop"):
        stages["teleop"] = DEAD
    if meanwhile == "the gate restarts":
        stages["safety"] = DEAD
        robot.run(1.0, stick())
        stages["safety"] = Gate(PROFILE, SETTINGS.safety)
    else:
        robot.tick(Estop(0.0, True), Estop(0.0, False))
    robot.run(0.6, stick())
    assert robot.stack.gate.reset(robot.now)[0]
    robot.run(0.1, stick())
    if meanwhile == "a glitch":
        robot.run(0.02, stick(Twist(math.nan, 0.0)))
    if meanwhile == "teleop restarts":
        robot.restart_teleop()
    if meanwhile == "teleop freezes":
        stages["teleop"] = teleop

    assistant(lambda asked, strength: asked)
    assert set(robot.run(1.0, stick())) == {STILL}
    assert "let go" in robot.state.reason
    robot.run(0.02, stick(STILL))
    told = robot.run(0.5, stick())
    assert 0 < told[0].v < 0.15 and told[-1] == GO


def test_the_robot_stays_with_the_operator_when_the_teleop_stage_dies_and_when_it_comes_back():
    robot = Jacked()
    robot.tick(OperatorInput(0.0, GO))
    robot.stack.stages["teleop"] = DEAD
    told = robot.run(1.0, stick())
    assert (CRUISE in told, set(told[29:])) == (False, {STILL})
    robot.restart_teleop()
    assert set(robot.run(1.0)) == {STILL}
    assert robot.latest[SafetyState].taken_over
    assert set(robot.run(0.5, stick())) == {STILL}
    robot.run(0.3)
    assert robot.run(0.1, stick())[-1] == GO


@BY_HAND
def test_being_lost_stops_the_controller_but_not_the_operator(level):
    def lost(now):
        return SpeedCap(now, "localization", 0.0, "the robot is lost")

    robot = Jacked()
    assert set(robot.run(0.1, lost)) == {STILL}
    robot.tick(AutonomyRequest(0.0, level))
    assert set(robot.run(0.5, lost, stick())) == {GO}


def test_a_flood_does_not_reach_the_gate_but_its_halt_does():
    stage, out = Teleoperator(EMPTY_WORLD, PROFILE, SETTINGS), []
    for i in range(1000):
        stage.observe(OperatorInput(0.0, Twist((999 - i) / 1000, 0.0)), now := 1 + i / 5000)
        out += [message.twist for message in stage.step(now) if isinstance(message, TeleopCommand)]
    assert (len(out) < 25, out[-1]) == (True, STILL)


def test_while_nobody_drives_the_assistant_is_left_alone(monkeypatch):
    heard = []
    monkeypatch.setattr(Assistant, "observe", lambda self, message, now: heard.append(message))
    robot = Jacked()
    robot.run(1.0)
    assert (heard, TeleopCommand in robot.latest) == ([], False)
    robot.tick(OperatorInput(0.0, GO))
    assert len([message for message in heard if isinstance(message, Odometry) and message.stamp < robot.now]) == 1


def test_a_key_in_a_terminal_holds_for_600_ms_at_reduced_speed():
    keys = HeldKeys(PROFILE.limits)
    keys.press("w", 10.0)
    keys.press("d", 10.3)
    held = [keys.twist(now) for now in (10.59, 10.61, 10.91)]
    assert held == [pytest.approx((0.6, -0.72)), pytest.approx((0.0, -0.72)), STILL]


def test_a_stick_counts_only_once_it_has_been_seen_centred():
    robot = Jacked(Autonomy.MANUAL, centred=False)
    assert set(robot.run(0.5, pad(1, 1, dead_man=0)) + robot.run(0.5, pad(1, 1))) == {STILL}
    robot.run(0.1, pad(0, 0))
    assert robot.run(0.5, pad(1, 0))[-1].v > 0
