"""Crossings and weather with the whole stack, in PyBullet."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from commands import YARD
from courier.autonomy.mission import gap_acceptance
from courier.autonomy.mission.mission import Order
from courier.bench.driving.crossings import RoadSuite
from courier.bench.stops.weather import WeatherSuite
from courier.core.geometry import Pose, Twist, wrap
from courier.core.messages import Autonomy, AutonomyRequest, OperatorInput, Phase
from courier.core.readings import Estop
from courier.runs.delivery import is_late, time_limit_s
from courier.runs.delivery_scenario import make_delivery
from courier.runs.lockstep import Lockstep
from courier.runs.run_config import make_config
from courier.sim.operator import ATTENTION_S

STREET = str(Path(YARD).with_name("street.yaml"))


def config(vehicles_per_minute=0.0, **choices):
    made = make_config(STREET, 1, "Kiosk", "Shop", pedestrians=0, **choices)
    ranges = made.randomization.model_copy(update={"vehicles_per_minute": (vehicles_per_minute,) * 2})
    return made.model_copy(
        update={"randomization": ranges, "settings": made.settings.changed(control={"samples": 300})}
    )


def delivering(operator=False, **choices):
    delivery = make_delivery(made := config(assists=operator, **choices))
    run = Lockstep(delivery.scenario, made.settings)
    run.stack.mission.deliver(Order(None, delivery.end, "4711"), run.now)
    return run


def until(run, condition, each_tick=lambda: None):
    ends_at = run.now + 60
    while not condition():
        assert run.now < ends_at, run.log.events
        each_tick()
        run.tick()


def test_it_waits_for_the_vehicle_that_hits_a_robot_which_does_not_look(tmp_path):
    suite = RoadSuite(config(10.0), 1, ())
    careful, careless = (replace(suite, looks=looks).run("19", tmp_path) for looks in (True, False))
    assert (careful["reason"], careless["failure"]) == ("crossed", "hit_by_vehicle")
    assert careful["wait_s"] > 1 and careful["on_road_s"] < 4.5


def test_the_gate_stops_it_midway_and_it_then_leaves_the_road_without_a_new_wait():
    with delivering() as run:
        until(run, lambda: run.robot.state.pose.y > -1)
        run.send(Estop(run.now, True))
        until(run, lambda: run.robot.state.twist.is_still)
        assert abs(run.robot.state.pose.y) < 1
        run.send(Estop(run.now, False))
        until(run, lambda: run.stack.gate.reset(run.now)[0])
        until(run, lambda: run.stack.mission.resume(run.now)[0])
        resumed_at = run.now
        until(run, lambda: run.robot.state.pose.y > 2.7)
        assert run.now - resumed_at < 4


@pytest.fixture
def in_fog(monkeypatch):
    monkeypatch.setattr(gap_acceptance, "OUT_OF_RANGE_S", 0.5)
    with delivering(weather="fog") as run:
        until(run, lambda: run.log.status.needs_assist)
        assert run.robot.state.pose.y < -2.65
        yield run


def test_an_operator_drives_it_over_a_blind_crossing_and_the_delivery_goes_on(in_fog):
    def steer():
        x, _, yaw = run.robot.state.pose
        turn_rad = wrap(math.atan2(2.0, -x) - yaw)
        run.send(OperatorInput(run.now, Twist(1.2 * (abs(turn_rad) < 0.5), float(np.clip(2 * turn_rad, -1, 1)))))

    run = in_fog
    until(run, lambda: run.robot.state.pose.y > 3, steer)
    until(run, lambda: run.robot.state.twist.is_still)
    run.send(AutonomyRequest(run.now, Autonomy.AUTONOMOUS))
    until(run, lambda: run.log.status.phase is Phase.AWAITING_CODE)
    assert run.robot.state.pose.distance(Pose(0, 5)) < 0.5


def test_the_simulated_operator_takes_a_while_and_sends_it_over_between_vehicles():
    with delivering(operator=True, weather="fog", vehicles_per_minute=6.0) as run:
        until(run, lambda: run.log.status.phase is Phase.AWAITING_CODE)
        assert (run.log.status.assists, run.log.truths[-1].contacts) == (1, 0)
        assert run.log.waits_s["Zebra"] > 5


def test_in_a_throng_nobody_assists_and_the_wait_counts():
    delivery = make_delivery(config(randomize="throng"))
    with delivering(operator=True, weather="fog", randomize="throng") as run:
        until(run, lambda: run.log.status.needs_assist)
        called_at = run.now
        until(run, lambda: run.now > called_at + ATTENTION_S[1] + 1)
        assert (run.log.status.needs_assist, run.log.status.assists) == (True, 0)
    run.log.truths.append(replace(run.log.truths[-1], stamp=time_limit_s(delivery) + 10))
    assert (is_late(delivery, run.log), is_late(make_delivery(config()), run.log)) == (True, False)


def test_with_no_help_the_parcel_goes_back(in_fog, monkeypatch):
    monkeypatch.setattr(gap_acceptance, "NO_ASSIST_S", 1.0)
    until(in_fog, lambda: in_fog.log.status.finished)
    assert (in_fog.log.status.failure, in_fog.log.status.returned) == ("blind_crossing", True)


def test_the_forecast_of_snow_keeps_a_stop_within_the_envelope(tmp_path):
    suite = WeatherSuite(config(weather="snow"), 1, ())
    told, untold = (replace(suite, forecast=forecast).run("4", tmp_path) for forecast in (True, False))
    assert (told["reason"], untold["failure"]) == ("stopped", "overrun")
    assert told["speed_mps"] == pytest.approx(1.5 * math.sqrt(0.18 / 0.4), rel=0.05)
