"""The rig passes the real gate, and fails the ones that it should."""

from dataclasses import replace

import pytest

from courier.autonomy.safety.gate import Gate
from courier.autonomy.safety.watchdog import Watchdog
from courier.autonomy.teleop.inputs import Inputs
from courier.core.geometry import Twist
from courier.core.messages import Autonomy
from courier.core.readings import Scan
from courier.testing.stop_rig.judge import judge
from courier.testing.stop_rig.outcomes import Outcome
from courier.testing.stop_rig.process_host import ProcessHost
from courier.testing.stop_rig.runner import rig_config, row_of
from courier.testing.stop_rig.script import run_trial
from courier.testing.stop_rig.trial import Trial
from courier.testing.stop_rig.triggers import triggers

CONFIG = rig_config()
TRIGGERS = triggers(CONFIG)
WORST_CASE = Trial(0, 0, "test", "estop", Autonomy.MANUAL, 1.0, 0.0, "wet", 0.4, False, 1.0, 0.3, 0.4)


def run(gate_type=Gate, config=CONFIG, **conditions):
    return row_of(ProcessHost(config, gate_type), config, replace(WORST_CASE, **conditions))


def with_profile(section, **changes):
    part = getattr(CONFIG.profile, section).model_copy(update=changes)
    return CONFIG.model_copy(update={"profile": CONFIG.profile.model_copy(update={section: part})})


class Unlatching(Gate):
    def step(self, now):
        if self._latched != "startup":
            self._latched = None
        return super().step(now)


class TrustsOldScans(Gate):
    def observe(self, message, now):
        super().observe(message, now)
        if self._senses.views(now) and not isinstance(message, Scan):
            self._senses._stamps["scan"] = now - 0.001


class Lurching(Gate):
    def reset(self, now):
        answer = super().reset(now)
        self._operator.must_let_go = False
        return answer


class ResetsOnTheMove(Gate):
    def reset(self, now):
        self._latched = None
        self._operator.note_reset(now)
        return True, ""


class ForgetsTheTakeover(Gate):
    def step(self, now):
        self._taken_over &= self._operator.is_fresh(now)
        return super().step(now)


class Sluggish(Gate):
    """It looks at its inputs only ten times a second."""

    def step(self, now):
        return super().step(now) if round(now * 1000) % 100 == 0 else []


@pytest.mark.parametrize("name", [name for name, trigger in TRIGGERS.items() if not trigger.needs_graph])
def test_the_gate_keeps_each_promise_at_full_speed_and_load_on_wet_ground(name):
    row = run(trigger=name, mode=TRIGGERS[name].modes[0])
    assert (row["outcome"], row["reason"]) == (Outcome.PASSED, "")
    assert row["speed_mps"] > 1.4
    assert 0.4 < row["stop_m"] <= row["limit_m"]


@pytest.mark.parametrize("name", ["estop", "command_silent", "sigstop_teleop"])
def test_the_promises_hold_in_assisted_driving(name):
    row = run(trigger=name, mode=Autonomy.ASSISTED)
    assert (row["outcome"], row["reason"]) == (Outcome.PASSED, "")


@pytest.mark.parametrize(("after_s", "outcome"), [(0.1, Outcome.PASSED), (0.8, Outcome.VIOLATION)])
def test_a_brief_stop_is_no_broken_latch_but_driving_on_after_the_timeout_is(after_s, outcome):
    trial, trigger = replace(WORST_CASE, trigger="supervisor_lost"), TRIGGERS["supervisor_lost"]
    record = run_trial(ProcessHost(CONFIG), CONFIG, trial, trigger)
    at = record.triggered_at + after_s
    record.commands[:] = sorted([*record.commands, (at, Twist()), (at + 0.001, Twist(1.0))], key=lambda sent: sent[0])
    assert judge(record, trial, trigger, CONFIG.profile).outcome is outcome


def test_it_stops_for_someone_who_steps_into_a_turn():
    row = run(trigger="person", turn_share=-0.4)
    assert (row["outcome"], row["cause"]) == (Outcome.PASSED, "obstacle")
    assert row["turn_rps"] < -0.6


@pytest.mark.parametrize(("friction", "speed_share"), [(0.4, 0.7), (0.1, 0.35)])
def test_the_envelope_holds_in_the_hardest_turn(friction, speed_share):
    row = run(friction=friction, declared=True, speed_share=speed_share, turn_share=1.0)
    assert row["passed"]
    assert row["turn_rps"] > 1.6


@pytest.mark.parametrize(
    ("gate_type", "trigger", "finding"),
    [
        (Unlatching, "estop", "the latch did not hold"),
        (TrustsOldScans, "scan_silent", "never commanded a stop"),
        (TrustsOldScans, "scan_delayed", "never commanded a stop"),
        (ResetsOnTheMove, "estop", "granted while it still moved"),
        (Sluggish, "estop", "ms, not 20"),
    ],
)
def test_a_broken_gate_fails(gate_type, trigger, finding):
    row = run(gate_type, trigger=trigger)
    assert (row["passed"], row["outcome"]) == (0, Outcome.VIOLATION)
    assert finding in row["reason"]


def test_the_gate_and_the_teleop_stage_each_keep_a_held_stick_from_moving_the_robot(monkeypatch):
    assert run(Lurching)["passed"]
    monkeypatch.setattr(Inputs, "must_let_go", False)
    assert run()["passed"]
    assert "the reset started motion" in run(Lurching)["reason"]


def test_a_gate_that_hands_the_robot_to_the_controller_when_the_teleop_stage_dies_fails():
    row = run(ForgetsTheTakeover, trigger="sigkill_teleop")
    assert (row["outcome"], "never commanded a stop" in row["reason"]) == (Outcome.VIOLATION, True)


@pytest.mark.parametrize(("trigger", "finding"), [("estop", "m to stop"), ("person", "touched something")])
def test_a_profile_that_overstates_its_brakes_fails(trigger, finding):
    row = run(config=with_profile("envelope", braking_mps2=5.0), trigger=trigger)
    assert row["outcome"] == Outcome.VIOLATION
    assert finding in row["reason"]


def test_ice_is_inside_the_envelope_only_when_declared():
    declared, undeclared = (run(ground="ice", friction=0.1, declared=told) for told in (True, False))
    assert (declared["outcome"], declared["in_envelope"]) == (Outcome.PASSED, 1)
    assert declared["speed_mps"] == pytest.approx(0.75, rel=0.08)  # by the wheels' size and slip
    assert (undeclared["outcome"], undeclared["in_envelope"], undeclared["passed"]) == (Outcome.OUTSIDE, 0, 0)


def test_undeclared_ice_does_not_excuse_a_broken_latch():
    assert run(Unlatching, friction=0.1)["outcome"] == Outcome.VIOLATION


def test_a_robot_that_never_reaches_the_speed_does_not_pass():
    config = with_profile("body", wheel_torque_nm=0.1)
    row = row_of(ProcessHost(config), config, WORST_CASE, attempts=2)
    assert (row["passed"], row["outcome"], row["repeats"]) == (0, Outcome.UNJUDGED, 1)
    assert "did not reach 1.50 m/s" in row["repeated_because"]


@pytest.mark.parametrize(("gate_type", "outcome"), [(Gate, Outcome.UNJUDGED), (Unlatching, Outcome.VIOLATION)])
def test_a_base_that_fell_behind_voids_a_pass_but_not_a_broken_latch(gate_type, outcome):
    record = run_trial(ProcessHost(CONFIG, gate_type), CONFIG, WORST_CASE, TRIGGERS["estop"])
    record.samples = [s._replace(lag_s=0.04 * (0 < s.at - record.triggered_at < 0.03)) for s in record.samples]
    assert judge(record, WORST_CASE, TRIGGERS["estop"], CONFIG.profile).outcome == outcome


def test_a_trial_gives_the_same_row_whatever_ran_before_it():
    host, trial = ProcessHost(CONFIG), replace(WORST_CASE, mode=Autonomy.AUTONOMOUS, speed_share=0.35)
    first = row_of(host, CONFIG, trial)
    row_of(host, CONFIG, replace(WORST_CASE, trigger="clock_jump"))
    assert row_of(host, CONFIG, trial) == first


def test_a_turtlebot3_has_no_watchdog_so_only_the_launchers_stops_it(monkeypatch):
    burger, frozen = rig_config("turtlebot3"), {"trigger": "sigstop_safety", "delay_s": 0.05}
    row = run(config=burger, **frozen)
    assert (row["outcome"], row["latency_ms"] < 500) == (Outcome.PASSED, True)
    monkeypatch.setattr(Watchdog, "step", lambda *_: [])
    assert "never commanded a stop" in run(config=burger, **frozen)["reason"]
    assert "never commanded a stop" not in run(**frozen)["reason"]  # the courier's base has one of its own
