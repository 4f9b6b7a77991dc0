"""The live trials against a stand-in's physics and the real gate and teleop stages, in simulated time."""

import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
import shapely

from courier.autonomy.safety.gate import Gate
from courier.autonomy.stack import Stack
from courier.autonomy.warmup import EMPTY_WORLD
from courier.core.errors import RunError
from courier.core.geometry import Pose, Twist
from courier.core.messages import STILL, Autonomy, BaseCommand, ConsoleInput, MissionStatus, Phase, TeleopState
from courier.core.profile import load_profile
from courier.core.readings import Estop, Ground, Message, Scan
from courier.core.settings import load_settings
from courier.testing.standin.bases import BASES
from courier.testing.standin.device import Device
from courier.testing.stop_rig import results
from courier.testing.stop_rig.host import Heard
from courier.testing.stop_rig.live.measures import Track
from courier.testing.stop_rig.live.operator import HEARD, Operator
from courier.testing.stop_rig.live.runner import live_rows
from courier.testing.stop_rig.report import write_live_report
from courier.world.features import Feature
from courier.world.formats.load import load_world
from courier.world.model import Level, World

STEP_S = 0.01
ROOM = load_world("room")


class Rig:
    """A `Link`. `meddle` is called at each step, and may act as someone else would."""

    def __init__(self, name="turtlebot4", base=None, world=ROOM, start=(0, 0), friction=0.8, gate=Gate, meddle=None):
        self.profile, settings = load_profile(name).changed(depth=None), load_settings(None)
        self.device = Device(base or BASES[name], world, Pose(*start), friction)
        self.device.set_clock(100.0)
        self.now, self._meddle = 100.0, meddle or (lambda _: None)
        self.stack = Stack(EMPTY_WORLD, self.profile, settings, names=("teleop", "safety"))
        self.stack.stages["safety"] = gate(self.profile, settings.safety, start_stopped=True)
        self._queued: list[Message] = []
        self.path, self.interrupted = [], False
        self.operator = Operator(self, self.profile.lidar.frame, lambda: self.interrupted)
        self.rows, self.tracks = [], {}

    def send(self, message):
        self._queued.append(message)

    def listen(self, until):
        heard = []
        while self.now < until - 1e-6:
            self._meddle(self)
            arrived, self._queued = self._queued + self.device.run(self.now), []
            for message in arrived + self.stack.step(self.now, arrived):
                heard += [Heard(self.now, message)] * isinstance(message, HEARD)
                if isinstance(message, BaseCommand):
                    self.device.command(message.twist, message.stamp)
            state = self.device.base.state()
            self.path.append((self.now, *state.pose, *state.twist))
            self.now += STEP_S
        return heard

    def request_reset(self):
        answer = self.stack.gate.reset(self.now)
        return lambda: answer

    @property
    def speed_mps(self):
        return self.path[-1][4] if self.path else 0.0

    @property
    def furthest_m(self):
        path = np.array(self.path)[:, 1:3]
        return np.hypot(*(path - path[0]).T).max()

    def test(self, count=1):
        try:
            self.rows.extend(live_rows(self.operator, self.profile, count, 0.3, self.tracks))
        finally:
            self.device.close()
        return self.rows

    def assert_left_stopped(self):
        assert self.operator.is_latched
        assert self.operator.command == STILL
        assert Twist(*self.path[-1][4:]).is_still
        assert self.operator.latest[TeleopState].level is Autonomy.AUTONOMOUS


def changed_drive(name, deceleration_mps2=None, **changes):
    drive = BASES[name].drive
    limits = drive.limits.model_copy(update={"deceleration_mps2": deceleration_mps2 or drive.limits.deceleration_mps2})
    return replace(BASES[name], drive=replace(drive, limits=limits, **changes))


def test_a_sound_base_passes_and_both_measures_agree_with_theory(tmp_path):
    rig = Rig("generic")
    rows = rig.test(4)

    assert [(row["trigger"], row["passed"], row["kind"]) for row in rows] == [
        (name, 1, "live") for name in ("estop", "command_silent", "command_nan", "let_go")
    ]
    for row in rows:  # it goes on for the latency and 50 ms of delay, and then brakes at 1 m/s²
        expected_m = 0.3 * (row["latency_ms"] / 1e3 + 0.05) + 0.3**2 / 2
        assert row["odometry_stop_m"] == pytest.approx(expected_m, abs=0.005)
        assert row["scan_stop_m"] == pytest.approx(expected_m, abs=0.025)  # its stamps are half a sweep early
        assert row["braking_mps2"] == pytest.approx(1.0, rel=0.1)
    assert rig.furthest_m < 0.8
    rig.assert_left_stopped()
    assert rig.stack.gate.reset(rig.now)[0]

    summary = results.tally("live", rows, 4, rig.profile) | {"stand_in": True, "ended_because": "", "load_per_core": 0}
    write_live_report(tmp_path, summary, rows, rig.tracks, rig.profile)
    suite = ElementTree.parse(tmp_path / "junit.xml").getroot()
    assert (suite.get("name"), suite.get("tests"), suite.get("failures")) == ("courier estop-test (live)", "4", "0")
    assert "<h1>Live stop test of generic" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("name", ["jackal", "turtlebot3", "turtlebot4"])
def test_the_habits_of_real_sensors_do_not_fail_a_sound_base(name):
    assert [(row["passed"], row["reason"]) for row in Rig(name).test()] == [(1, "")]


def test_it_measures_by_the_profiles_lidar_when_another_shares_the_topic():
    class TwoLidars(Rig):
        def listen(self, until):
            for at, message in super().listen(until):
                if isinstance(message, Scan):
                    yield Heard(at, replace(message, frame="rear", ranges=message.ranges[::-1]))
                    message = replace(message, frame=self.profile.lidar.frame)
                yield Heard(at, message)

    assert [(row["passed"], row["reason"]) for row in TwoLidars().test()] == [(1, "")]


def test_a_robot_that_is_not_armed_is_tried_at_its_crawl():
    rig = Rig()
    rig.stack.gate.disarm(rig.now)
    (row,) = rig.test()
    assert (row["passed"], row["speed_mps"]) == (1, pytest.approx(0.15, abs=0.01))


def test_weak_brakes_fail_even_where_the_allowance_for_delay_hides_them():
    (row,) = Rig(base=changed_drive("turtlebot4", deceleration_mps2=0.45)).test()
    assert row["stop_m"] < row["limit_m"]
    assert (row["passed"], row["braking_mps2"]) == (0, pytest.approx(0.45, rel=0.1))
    assert "its profile counts on 0.7" in row["reason"]


def test_a_base_that_answers_late_overruns():
    (row,) = Rig(base=changed_drive("turtlebot4", delay_s=0.45)).test()
    assert (row["passed"], row["stop_m"] > row["limit_m"]) == (0, True)


def test_the_scan_shows_a_skid_that_the_wheels_miss():
    def lay_ice(rig):
        if rig.speed_mps > 0.29:
            rig.device.base._physics.changeDynamics(rig.device.contacts._floors[0], -1, lateralFriction=0.03)

    (row,) = Rig("generic", meddle=lay_ice).test()
    assert row["odometry_stop_m"] < row["limit_m"] < row["scan_stop_m"]
    assert not row["passed"]


def test_odometry_that_disagrees_with_the_scan_fails():
    (row,) = Rig(base=changed_drive("turtlebot4", wheel_scale=0.75)).test()
    assert not row["passed"]
    assert row["scan_run_m"] / row["odometry_run_m"] == pytest.approx(0.75, abs=0.03)


def test_a_gate_that_does_not_latch_fails_and_ends_the_test():
    class Forgetful(Gate):
        def observe(self, message, now):
            super().observe(message, now)
            if isinstance(message, Estop) and not message.pressed and not self._senses.twist.is_still:
                self._latched = None

    rig = Rig(gate=Forgetful)
    with pytest.raises(RunError, match="no more trials"):
        rig.test(4)
    assert [(row["passed"], row["latch_held"]) for row in rig.rows] == [(0, 0)]
    rig.assert_left_stopped()


def test_a_stop_for_another_reason_does_not_pass_for_the_answer():
    def spoil_the_first_silence(rig):
        if rig.rows and rig.operator.stick is None and not spoiled:
            spoiled.append(rig.stack.gate.observe(Ground(rig.now, 0.0), rig.now))
        elif spoiled and rig.speed_mps < 0.01:
            rig.stack.gate.observe(Ground(rig.now, 0.8), rig.now)

    spoiled = []
    _, row = Rig(meddle=spoil_the_first_silence).test(2)
    assert (row["passed"], row["repeats"], row["latency_ms"] >= 200) == (1, 1, True)
    assert "another reason" in row["repeated_because"]


def corridor():
    walls = [Feature("wall", shapely.LineString(((-40, y), (40, y)))) for y in (-1, 1)]
    return World("corridor", (Level((-40, -2, 40, 2), tuple(walls)),))


@pytest.mark.parametrize(
    ("given", "complaint"),
    [
        ({"start": (4.1, 0)}, "no room"),
        ({"world": corridor()}, "cannot measure"),
        ({"meddle": lambda rig: rig.send(MissionStatus(rig.now, 1, Phase.TO_GOAL))}, "has a job"),
        ({"meddle": lambda rig: rig.stack.gate.observe(Estop(0.0, rig.now < 100.02), rig.now)}, "courier reset"),
    ],
)
def test_it_does_not_move_a_robot_that_it_should_not(given, complaint):
    rig = Rig(**given)
    with pytest.raises(RunError, match=complaint):
        rig.test()
    assert rig.furthest_m < 0.005


def test_ctrl_c_in_a_run_leaves_the_robot_stopped():
    rig = Rig(meddle=lambda rig: setattr(rig, "interrupted", rig.interrupted or rig.speed_mps > 0.2))
    with pytest.raises(KeyboardInterrupt):
        rig.test()
    rig.assert_left_stopped()


def test_it_never_releases_a_stop_that_someone_else_holds():
    pressed = []

    def press_once(rig):
        if rig.speed_mps > 0.2 and not pressed:
            pressed.append(rig.send(Estop(0.0, True)))

    rig = Rig(meddle=press_once)
    with pytest.raises(RunError, match="someone pressed"):
        rig.test()
    rig.assert_left_stopped()
    assert rig.stack.gate.reset(rig.now + 0.01) == (False, "Not reset: the emergency stop is pressed.")


def test_it_gives_way_to_an_operator():
    def push(rig):
        if rig.operator.stick is not None:
            rig.send(ConsoleInput(rig.now, Twist(0.0, 0.3)))

    rig = Rig(meddle=push)
    with pytest.raises(RunError, match="driving from the console"):
        rig.test()
    assert rig.operator.is_latched


@pytest.mark.parametrize("rate_hz", [20, 50])
@pytest.mark.parametrize(("delay_s", "braking_s"), [(0.0, 0.3), (0.2, 0.1), (0.08, 0.8)])
def test_the_braking_time_is_told_from_the_delay(rate_hz, delay_s, braking_s):
    fine = np.arange(-0.5, 2, 1e-4)
    ahead_m = np.cumsum(0.3 * np.clip(1 - (fine - delay_s) / braking_s, 0, 1)) * 1e-4
    stamps = np.arange(-0.49, 2, 1 / rate_hz)
    assert Track(stamps, np.interp(stamps, fine, ahead_m)).braking_s(0.0, 0.3) == pytest.approx(braking_s, abs=0.01)


def test_it_needs_no_simulator():
    imports = "import sys, courier.testing.stop_rig.live.runner, courier.testing.stop_rig.report; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", imports], capture_output=True, text=True, check=True).stdout.split()
    assert "courier.testing.stop_rig.live.judge" in loaded
    assert not {"pybullet", "pyrvo"} & set(loaded)
