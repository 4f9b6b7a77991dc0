"""Fleets in PyBullet, in one process."""

import csv
import json
import re
import sqlite3
from collections import Counter
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from commands import courier
from courier.bench.fleet.busy_fleet import judge
from courier.cli.app import app
from courier.core.errors import InputError
from courier.core.geometry import Twist
from courier.core.messages import BaseCommand
from courier.fleet.dispatcher import Dispatcher
from courier.fleet.orders import Request
from courier.fleet.store import Store
from courier.runs.fleet_run import FleetRun
from courier.runs.fleet_scenario import fleet_scenario
from courier.runs.multi_robot import FleetLockstep
from courier.runs.reports.fleet_page import save_fleet_run
from courier.runs.run_config import FleetConfig, make_config
from courier.runs.truth_log import TruthLog
from courier.sim.physics import STOREY_M
from courier.sim.simulator import Simulator
from courier.world.formats.load import load_world

ALLEY = str(Path(__file__).parents[1] / "support" / "alley.yaml")
QUICK = "handover.loading_s:=1", "handover.coming_s:=0", "handover.unloading_s:=1"
QUICKLY = [word for setting in QUICK for word in ("-p", setting)]
HEADINGS = "pickup,dropoff,ready,deadline,weight,code\n"


def two_robots(*bays, **troubles):
    config = make_config(ALLEY, pedestrians=0, params=["perception.other_robots:=true", *QUICK])
    return config.model_copy(update={"crew": FleetConfig(bays=bays, served=((-7, 0, 0), (7, 0, 0)), **troubles)})


def test_two_robots_take_turns_in_an_alley_though_messages_are_lost_and_one_falls_silent_in_it():
    config = two_robots((-7, 1), (7, 1), loss=0.2)
    dispatcher = Dispatcher(
        load_world(ALLEY), config.profile, Store(), config.crew.names, "nearest", 0, config.settings.handover
    )
    dispatcher.submit_all([Request("West", "East", 2.0), Request("East", "West", 2.0)], 0.0)
    run = FleetRun(config, dispatcher)
    with FleetLockstep(config, run.scenario, run.overhear) as robots:
        run.begin(robots)

        def xs():
            return {
                name: robot.state.pose.x for name, robot in zip(config.crew.names, robots.simulator.robots, strict=True)
            }

        while min(map(abs, xs().values())) > 1.5 and robots.now < 40:
            run.step()
        first, second = sorted(xs(), key=lambda name: abs(xs()[name]))
        side, silent_until, run.fleet.link.cut = np.sign(xs()[second]), robots.now + 9, {first}
        while robots.now < silent_until:
            run.step()
            assert dispatcher.leases.holders()["Alley"] == first
        assert side * xs()[first] > 2.5, "the silent one has left the alley, but nobody has seen that"
        assert side * xs()[second] > 2.0

        run.fleet.link.cut = set()
        while not run.is_over and robots.now < 90:
            run.step()
    row = judge(run.result(), 2)
    assert (row["success"], row["delivered"], row["contacts"]) == (1, 2, 0), row
    assert row["messages_lost"] > 0.15 * row["messages"]


def test_a_contact_between_robots_is_told_from_one_with_a_wall_and_still_counts_after_a_restart(tmp_path):
    scenario = fleet_scenario(two_robots((-6, 3), (-4, 3), (-2.5, -3)))
    facing = tuple(start._replace(yaw=yaw) for start, yaw in zip(scenario.starts, (0, np.pi, 0), strict=True))
    truth_log = TruthLog(scenario, "abc")
    with Simulator(replace(scenario, starts=facing)) as simulator:
        while (now := simulator.now) < 2.5:
            for name, robot, sensed in zip("abc", simulator.robots, simulator.sense(), strict=True):
                robot.receive(BaseCommand(now, Twist(0.5, 0.0)), now)
                for message in sensed:
                    truth_log.add(name, message, now)
            simulator.advance()
    counts = [(each["at_fault_contacts"] > 0, each["robot_contacts"] > 0) for each in truth_log.figures().values()]
    assert counts == [(True, True), (True, True), (True, False)]

    truth_log.save(tmp_path)
    (again := TruthLog(scenario, "abc")).recall(tmp_path)
    again.add("a", replace(truth_log.records["a"].truth, contacts=0, at_fault_contacts=0), now)
    assert again.figures()["a"]["robot_contacts"] == truth_log.figures()["a"]["robot_contacts"]


def test_the_command_waits_for_a_late_order_names_a_bad_row_and_keeps_the_code_to_the_store(tmp_path):
    (tmp_path / "day.csv").write_text(f'{HEADINGS}West,"-7,3",900,,2,s3cr3t\nWest,<b>Moon,0,,2,s3cr3t\n')
    options = "--world", ALLEY, "--robots", 1, "--pedestrians", 0, "--in-process", "--console", 0, "--out", "run"
    done = courier("fleet", "day.csv", *options, *QUICKLY, home=tmp_path)
    assert (done.returncode, "Row 3" in done.stderr) == (1, True), done.stderr
    rows = list(csv.DictReader((tmp_path / "run/orders.csv").read_text().splitlines()))
    assert [row["status"] for row in rows] == ["delivered", "rejected"]
    assert 900 <= float(rows[0]["picked_up_at"]) < 920

    summary = json.loads((tmp_path / "run/summary.json").read_text())
    assert 1 - summary["least_charge"] == pytest.approx(30 * summary["sim_seconds"] / 3600 / 480, abs=0.001)
    assert "<b>" not in (tmp_path / "run/report.html").read_text()
    telling = [path.name for path in (tmp_path / "run").iterdir() if b"s3cr3t" in path.read_bytes()]
    assert (telling, "s3cr3t" in done.stdout + done.stderr) == (["orders.sqlite"], False)


def fleet(*orders):
    """In the working directory."""
    Path("day.csv").write_text(HEADINGS + "".join(f'"-7,2","{x},2",0,,1,\n' for x in orders))
    options = "--robots 1 --pedestrians 0 --in-process --console 0 --out run"
    return CliRunner().invoke(
        app, ["fleet", "day.csv", "--world", ALLEY, *options.split(), *QUICKLY], catch_exceptions=False
    )


def test_a_restart_keeps_the_records_and_an_emptied_store_is_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))
    monkeypatch.setattr("courier.cli.fleet.until_interrupted", lambda: lambda: False)  # Ctrl-C stays pytest's
    assert fleet(-6).exit_code == 0
    events, track, store = Path("run/events.csv"), Path("run/trajectory.csv"), Path("run/orders.sqlite")
    events.write_text(earlier := 't,robot,event\n1.0,robot1,emergency stop: bumped\n1.0,robot1,"contact, at fault"\n')
    driven = track.read_text()
    assert "2 of 2 in" in (again := fleet(-6, -8)).stdout and "with 1 contact" in again.stdout
    assert events.read_text() == earlier and track.read_text().startswith(driven) and track.read_text() != driven
    assert "emergency stop: bumped" in Path("run/report.html").read_text()

    with closing(sqlite3.connect(store)) as database, database:
        database.execute("DELETE FROM orders")
    with pytest.raises(InputError, match="2 of its orders are gone"):
        fleet(-6, -8)
    store.write_bytes(b"")
    for _ in range(2):  # the first refusal must not make it look like a new store
        with pytest.raises(InputError, match="is empty, so its orders would be delivered again"):
            fleet(-6, -8)


def test_the_report_shows_a_stop_as_a_stop_and_a_cancelled_order_as_no_failure(tmp_path):
    config = two_robots((-7, 2))
    dispatcher = Dispatcher(load_world(ALLEY), config.profile, Store(), config.crew.names, "nearest")
    order, run = dispatcher.submit(Request("East", "West"), 0.0), FleetRun(config, dispatcher)
    with FleetLockstep(config, run.scenario, run.overhear) as robots:
        run.begin(robots)
        while robots.now < 3:
            run.step()
        run.fleet.stop()
        while robots.now < 9:
            run.step()
    dispatcher.cancel(order.id, 9.0)
    save_fleet_run(tmp_path, run, run.result())
    page, seconds = (tmp_path / "report.html").read_text(), Counter()
    for doing, percent in re.findall(r'<i title="(.*?)".*?width: (.*?)%', page):
        seconds[doing] += float(percent) * 9 / 100
    assert 1 < seconds["to a pickup"] < 3.5 and seconds["stopped"] > 5.5
    assert "0 of 1 delivered, and 1 cancelled" in page and not re.search(r'class="(verdict )?bad', page)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--outage", "robot3:5"], "no robot 'robot3'"),
        (["--outage", "robot1:9-5"], "robot2:60-180"),
        (["--robots", "7"], "give --in-process"),
        (["--robots", "20", "--in-process"], "room to park"),
        (["--profile", "jackal"], "cannot see each other"),
        (["--strategy", "best"], "no strategy"),
        (["--out", "."], "would overwrite"),
    ],
)
def test_bad_options_are_named(options, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "orders.csv").write_text(orders := f"{HEADINGS}West,East,0,,1,\n")
    with pytest.raises(InputError, match=words):
        CliRunner().invoke(app, ["fleet", "orders.csv", "--world", ALLEY, *options], catch_exceptions=False)
    assert (tmp_path / "orders.csv").read_text() == orders


def test_a_robot_takes_no_contact_with_it_in_a_lift():
    """Among several robots Bullet now and then keeps one for a step. With the floor above, it would be 10 m deep."""
    with Simulator(fleet_scenario(two_robots((-6, 3), (-4, 3)))) as simulator:
        rider = simulator.robots[0].base
        simulator.advance()
        assert simulator.physics.getContactPoints(rider.id)
        rider.lift_to(1, STOREY_M)
        assert not simulator.physics.getContactPoints(rider.id)
