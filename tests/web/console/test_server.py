"""The console's server: who may reach it, and what they may ask."""

import json
import math

import numpy as np
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from consoles import PATIENCE_S, Page, running, wait
from courier.core.errors import InputError
from courier.core.geometry import Pose, Twist
from courier.core.messages import ConsoleInput, Estimate, GoAhead, Health, MissionStatus, Phase
from courier.core.readings import Battery, Odometry
from courier.web import address
from courier.web.address import TOKEN_VARIABLE, Address, parse_address
from courier.web.console import control_lock, sessions
from courier.web.console.sessions import MAX_VIEWERS
from courier.web.console.viewer import UNSEEN_STATES

TOKEN = "correct-horse-battery"


@pytest.fixture
def robot(monkeypatch, tmp_path):
    monkeypatch.setattr(sessions, "LATE_S", PATIENCE_S)
    with running(tmp_path) as robot:
        yield robot


@pytest.fixture
def patient_control_lock(monkeypatch):
    """So that nothing runs out by itself, however slow the machine."""
    monkeypatch.setattr(control_lock, "LEASE_S", 1000.0)
    monkeypatch.setattr(control_lock, "KEPT_S", 1000.0)


def test_any_address_but_loopback_needs_a_token(monkeypatch):
    monkeypatch.delenv(TOKEN_VARIABLE, raising=False)
    assert parse_address(None) == Address("127.0.0.1", None)
    assert parse_address("9000") == Address("127.0.0.1", 9000)
    assert parse_address("[::1]:9000").url(9000) == "http://[::1]:9000/"
    for text in ("0.0.0.0", "[::]:9000", "192.0.2.7:9000"):
        with pytest.raises(InputError, match="needs a token"):
            parse_address(text)
    for text in ("robot.example", "127.0.0.1:70000", "127.0.0.1:x", "::1"):
        with pytest.raises(InputError, match="--console takes"):
            parse_address(text)
    monkeypatch.setenv(TOKEN_VARIABLE, "short")
    with pytest.raises(InputError, match="16 to 256"):
        parse_address("192.0.2.7")
    monkeypatch.setenv(TOKEN_VARIABLE, TOKEN)
    remote = parse_address("192.0.2.7")
    assert remote.token == TOKEN
    assert TOKEN not in remote.url(9000) + repr(remote)


def test_a_taken_port_is_passed_over_unless_it_was_asked_for(monkeypatch):
    with Address(port=0).listen() as first:
        taken = first.getsockname()[1]
        monkeypatch.setattr(address, "DEFAULT_PORT", taken)
        with Address().listen() as second:
            assert second.getsockname()[1] != taken
        with pytest.raises(InputError, match="already in use"):
            Address(port=taken).listen()


def test_other_sites_are_turned_away(robot):
    page = robot.get()
    assert "Campus Courier" in page.text
    assert "default-src 'none'; script-src 'self';" in page.headers["content-security-policy"]
    assert robot.get(Host="localhost:1234").status_code == 200  # as through an SSH tunnel
    assert robot.get("/%2e%2e/sessions.py").status_code == 404
    for host in ("other.example", "localhost.other.example", "127.0.0.1@other.example"):
        assert robot.get(Host=host).status_code == 403
    with pytest.raises(InvalidStatus, match="403"):
        robot.connect("other.example", Origin="http://other.example")
    for origin in ("http://other.example", "http://127.0.0.1:1", "null"):
        assert robot.post("/api/stop", Origin=origin).status_code == 403
        with pytest.raises(InvalidStatus, match="403"):
            robot.connect(Origin=origin)
    assert robot.calls == []
    assert robot.post("/api/stop", Origin=f"http://{robot.host}").status_code == 200
    assert robot.calls == ["stop"]


def test_with_a_token_nothing_is_served_without_it(tmp_path):
    with running(tmp_path, TOKEN) as robot:
        for path in ("/", "/main.js", "/api/world", "/api/site", "/api/map", "/?token=wrong", "/?token=%C3%A9"):
            assert robot.get(path).status_code == 401
        assert robot.post("/api/stop", Authorization="Bearer wrong").status_code == 401
        with pytest.raises(InvalidStatus, match="403"):
            robot.connect()

        welcome = robot.get(f"/?token={TOKEN}")
        cookie, *attributes = welcome.headers["set-cookie"].split("; ")
        assert (welcome.headers["location"], "HttpOnly" in attributes) == ("./", True)
        assert robot.get(Cookie=cookie).status_code == 200
        assert robot.post("/api/stop", Authorization=f"Bearer {TOKEN}").status_code == 200
        assert robot.post("/api/stop", Cookie=cookie, Origin="http://other.example").status_code == 403
        assert Page(robot.connect(Cookie=cookie)).state()["control_lock"] == "free"


def test_bad_messages_are_refused_and_move_nothing(robot):
    page, drive = Page(robot.connect()), '{{"type": "drive", "forward": {}, "turn": 0, "time": 1}}'.format
    refusals = {
        "{": "JSON object",
        '{"type": "fly"}': "known type",
        "[" * 500 + "]" * 500: "JSON object",
        "[" * 5000: "at most 1024 bytes",
        b"\x00\x01": "must be text",
        drive("NaN"): "forward",
        drive("1e999"): "forward",
        drive("1.5"): "forward",
        drive('"1"'): "forward",
        '{"type": "go", "x": Infinity, "y": 0, "time": 1}': "finite",
        '{"type": "autonomy", "level": "asleep", "time": 1}': "level",
        '{"type": "unlock", "code": "s3cret\\u0000", "time": 1}': "code",
    }
    for message, words in refusals.items():
        page.link.send(message)
        notice = page.notice()
        assert words in notice
        assert "s3cret" not in notice
    assert (robot.sent, robot.calls) == ([], [])

    page.link.send("x" * 100_000)
    with pytest.raises(ConnectionClosed):
        page.notice()


def test_one_drives_at_a_time_and_anyone_can_stop(robot, patient_control_lock):
    driver, other = Page(robot.connect()), Page(robot.connect())
    driver.drive(0.5)
    wait(lambda: robot.sent)
    other.drive(0.0)
    other.drive(-1.0)
    assert "Another operator" in other.notice()
    other.send(type="autonomy", level="autonomous")
    assert "Another operator" in other.notice()
    assert other.state()["control_lock"] == "taken"
    assert robot.sent == [ConsoleInput(0.0, Twist(0.75, 0.0))]

    other.send(type="stop")
    wait(lambda: robot.calls == ["stop"])
    driver.drive(1.0)
    driver.link.close()
    wait(lambda: other.state()["control_lock"] == "free")
    other.drive(-1.0)
    wait(lambda: len(robot.twists) == 5)
    assert [twist.v for twist in robot.twists] == [0.75, 0.0, 1.5, 0.0, -1.0]


def test_input_runs_out_and_late_input_moves_nothing(robot):
    page = Page(robot.connect())
    for age_s in (0.25, -1000.0):
        page.drive(1.0, age_s)
        assert "late input" in page.notice()
    page.send(type="go", x=1, y=2, age_s=sessions.LATE_S + 0.1)
    assert "held up" in page.notice()
    assert robot.sent == []
    while not robot.sent:  # a busy machine may make any one of them late
        page.drive(1.0)
        page.state()
    wait(lambda: robot.twists[-1] == Twist())


def test_a_flood_is_refused_but_its_stop_is_not(robot, patient_control_lock):
    page = Page(robot.connect())
    for _ in range(600):
        page.drive(1.0)
    page.send(type="stop")
    wait(lambda: robot.calls == ["stop"])
    assert "60 messages a second" in page.notice()
    assert len(robot.twists) < 600
    assert robot.twists[-1] == Twist()


def test_a_stalled_viewer_gets_the_newest_state_and_holds_up_nobody(robot):
    stalled, lively = robot.connect(), Page(robot.connect())
    before = [json.loads(stalled.recv(PATIENCE_S)) for _ in range(UNSEEN_STATES)]
    for charge in (0.9, 0.8, 0.7):
        robot.news.add(Battery(0.0, charge, 24.0, 10.0))
        wait(lambda charge=charge: lively.state().get("battery") == charge)
    stalled.send(json.dumps({"type": "seen", "time": before[-1]["time"]}))
    assert json.loads(stalled.recv(PATIENCE_S))["battery"] == 0.7


def test_a_goal_waits_for_a_delivery_and_is_cancelled_by_one_at_the_robot(robot):
    page, north = Page(robot.connect()), Pose(4, 2, math.pi / 2)
    robot.news.add(MissionStatus(0.0, 1, Phase.LOADING))
    page.send(type="go", x=1, y=2)
    assert ("busy with a delivery" in page.notice(), robot.sent) == (True, [])

    robot.news.add(Odometry(0.0, Pose(), Twist(1.0, 0.0)))
    robot.news.add(Estimate(0.0, 0, north, np.eye(3), Pose(), Health.GOOD))
    robot.news.add(MissionStatus(0.0, 2, Phase.TO_GOAL))
    page.send(type="cancel")
    wait(lambda: robot.sent)
    x, y, _ = robot.sent[0].pose
    assert x == pytest.approx(4)
    assert 2 + 1 / (2 * 2.6) < y < 2.5  # it can stop there from 1 m/s


def test_a_code_and_its_answer_reach_no_other_viewer(robot):
    recipient, other = Page(robot.connect()), Page(robot.connect())
    recipient.send(type="unlock", code="s3cret")
    assert (recipient.notice(), robot.calls) == ("Wrong code.", ["s3cret"])
    seen = json.dumps([other.state() for _ in range(UNSEEN_STATES + 2)])
    assert "s3cret" not in seen
    assert "Wrong" not in seen


def test_the_robot_is_watched_only_while_somebody_looks(robot):
    assert (robot.get().status_code, robot.watching) == (200, (False, False))
    page = Page(robot.connect())
    assert robot.watching == (True, False)
    page.send(type="camera", on=True)
    wait(lambda: robot.watching == (True, True))
    page.link.close()
    wait(lambda: robot.watching == (False, False))


def test_a_viewer_too_many_is_told_so_and_can_still_stop(robot):
    for link in [robot.connect() for _ in range(MAX_VIEWERS)]:
        link.recv(PATIENCE_S)
    with pytest.raises(ConnectionClosed, match="limit of 16 viewers"):
        robot.connect().recv(PATIENCE_S)
    assert robot.post("/api/stop").json()["ok"]


def test_a_go_ahead_is_passed_on_only_for_the_crossing_where_the_robot_asks(robot):
    robot.news.add(MissionStatus(0.0, 1, Phase.TO_DROPOFF, waiting_at="Elm Street", needs_assist=True))
    page = Page(robot.connect())
    for crossing, answer in (("Oak Street", "not asking"), ("Elm Street", "Go-ahead sent")):
        page.send(type="go_ahead", crossing=crossing)
        assert answer in page.notice()
    assert robot.sent == [GoAhead(0.0, "Elm Street")]
