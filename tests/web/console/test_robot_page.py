"""The robot's page in Chromium, against the real server and a scripted robot."""

import asyncio
import re
import shutil
import threading
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from commands import YARD
from consoles import PATIENCE_S, Notebook, running, wait
from courier.core import messages as m
from courier.core.geometry import Pose, Twist
from courier.core.messages import Phase
from courier.core.readings import Odometry
from courier.web.console import sessions
from courier.web.server import Answer
from courier.world.formats.load import load_world
from pages import PHONE, expect_in_reach, tabs

CLEAR = m.SafetyState(0.0, m.SafetyMode.CLEAR, "", "", 1.5)


class Scripted(Notebook):
    """It takes one order at a time, and answers while `answering` is set."""

    def __init__(self):
        super().__init__()
        self.answering, self.job = threading.Event(), 0
        self.answering.set()
        for message in (CLEAR, Odometry(0.0, Pose(), Twist()), m.TeleopState(0.0, m.Autonomy.AUTONOMOUS, 1.0)):
            self.news.add(message)
        self.report(Phase.IDLE)

    def report(self, phase, locked=False, new_jobs=0, **status):
        self.job += new_jobs
        self.news._latest |= {  # at once, as the mission publishes them
            m.MissionStatus: m.MissionStatus(0.0, self.job, phase, **status),
            m.Compartment: m.Compartment(0.0, locked),
        }

    async def order(self, pickup, dropoff, code):
        self.calls.append(code)
        await asyncio.to_thread(self.answering.wait, PATIENCE_S)
        if self.news.get(m.MissionStatus).phase is Phase.TO_DROPOFF:
            return Answer(False, "The robot is busy.")
        self.report(Phase.TO_DROPOFF, locked=True, new_jobs=1)
        return Answer(True, "Ordered.", self.job)


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    monkeypatch.setattr(sessions, "LATE_S", PATIENCE_S)


@pytest.fixture
def robot(tmp_path):
    with running(tmp_path, world=shutil.copy(YARD, tmp_path), robot=Scripted()) as robot:
        yield robot


@pytest.fixture
def visit(browser):
    with tabs(browser, "[data-level][aria-pressed=true]") as visit:
        yield visit


def order(page, code, clicks=1):
    page.select_option("#dropoff", "Lecture Hall")
    page.fill("#code", code)
    page.click("text=Order delivery", click_count=clicks)


def see(page, words):
    expect(page.locator("#headline")).to_contain_text(words)


def test_of_two_tabs_that_order_at_once_only_the_accepted_one_shows_a_code(robot, visit):
    pages = {code: visit(robot.url) for code in ("plum-1", "pear-2")}
    robot.answering.clear()
    for code, page in pages.items():
        order(page, code, clicks=2)
        page.evaluate("document.getElementById('save-map').click()")  # whose answer is not the order's
        expect(page.locator("#notices")).to_contain_text("not making a map")
    assert robot.calls == list(pages)
    robot.answering.set()
    for page in pages.values():
        expect(page.locator("#notices")).to_contain_text(re.compile("Ordered|busy"))
    shown = {code: page.text_content("#own-code") for code, page in pages.items()}
    assert sorted(code in words for code, words in shown.items()) == [False, True]
    assert "" in shown.values()


def test_a_code_lasts_as_long_as_its_parcel_is_aboard(robot, visit):
    page = visit(robot.url)
    code = page.locator("#own-code:visible")
    order(page, "plum-1")
    expect(code).to_contain_text("plum-1")
    for phase, new_jobs, words in ((Phase.FAILED, 0, "ended"), (Phase.TO_GOAL, 1, "goal"), (Phase.DONE, 2, "Done")):
        robot.report(phase, locked=True, new_jobs=new_jobs)
        see(page, words)
        page.reload()
        expect(code).to_contain_text("plum-1")

    robot.report(Phase.DONE)
    expect(code).to_have_count(0)
    robot.report(Phase.FAILED, locked=True, new_jobs=1)  # somebody else's, which was cancelled
    see(page, "ended")
    assert "plum-1" not in page.content()


def test_a_tab_that_stays_open_over_a_restart_shows_no_old_code(tmp_path, visit):
    with running(tmp_path, robot=Scripted()) as before:
        order(page := visit(before.url), "plum-1")
        expect(page.locator("#own-code")).to_contain_text("plum-1")
    see(page, "Link lost")
    (after := Scripted()).report(Phase.AWAITING_CODE, locked=True, new_jobs=1)
    with running(tmp_path, robot=after, port=before.port):
        see(page, "Arrived")
        assert "plum-1" not in page.content()


def test_a_double_click_saves_one_zone(robot, visit, tmp_path):
    page = visit(robot.url)
    page.click("#draw-zone")
    for x, y in ((300, 150), (360, 150), (360, 200)):
        page.click("#live", position={"x": x, "y": y})
    page.dblclick("#save-zone")
    expect(page.locator("#sketch")).to_be_hidden()
    expect(page.locator("#site-list .zone")).to_have_count(len(load_world(YARD).levels[0].zones) + 1)
    expect(page.locator("#site-command")).to_have_text(f"courier sim --world {tmp_path / 'yard.yaml'}")
    assert "already" not in page.inner_text("#notices")


def test_a_space_types_in_a_list_and_escape_closes_what_is_open_before_it_stops(robot, visit):
    page = visit(robot.url)
    page.focus("#dropoff")
    page.keyboard.type("Lecture H")
    expect(page.locator("#dropoff")).to_have_value("Lecture Hall")
    page.click("#pickup")
    page.keyboard.press("Escape")
    for opener, popup in (("#site-list >> text=Post Room", "#pin"), ("#draw-zone", "#sketch")):
        page.click(opener)
        expect(page.locator(popup)).to_be_visible()
        page.keyboard.press("Escape")
        expect(page.locator(popup)).to_be_hidden()
    order(page, "plum 1")
    wait(lambda: robot.calls)
    assert robot.calls == ["plum 1"]  # and no stop before it

    for key in ("Escape", "Space"):
        robot.calls.clear()
        page.keyboard.press(key)
        wait(lambda: "stop" in robot.calls)


def test_a_phone_shows_first_what_needs_an_answer(robot, visit):
    phone = visit(robot.url, PHONE)
    phone.tap("#site-list >> text=Post Room")
    expect_in_reach(phone, "#pin")

    phone.locator("#nodes").scroll_into_view_if_needed()
    robot.report(Phase.AWAITING_CODE, locked=True, new_jobs=1)
    expect_in_reach(phone, "#unlock")

    robot.report(Phase.TO_DROPOFF, paused=True, reason="waiting to be resumed")
    expect_in_reach(phone, "#resume")
    phone.tap("#draw-zone")
    expect_in_reach(phone, "#resume")
    expect_in_reach(phone, "#sketch")
    phone.tap("#live")  # the middle of the map is free
    phone.tap("#drop-zone")

    robot.report(Phase.TO_DROPOFF, waiting_at="Elm Street", needs_assist=True)
    see(phone, "Waiting to cross at Elm Street")
    expect_in_reach(phone, "#go_ahead")
    phone.dblclick("#go_ahead")
    expect(phone.locator("#notices")).to_contain_text("Go-ahead sent")
    assert robot.sent == [m.GoAhead(0.0, "Elm Street")]
    wait(lambda: robot.watching == (True, True))  # the camera has come on


def test_it_claims_no_progress_without_a_route_and_blames_nobody_for_a_stop(robot, visit):
    page, step = visit(robot.url), "#steps [aria-current=step]"
    for remaining_m, share in ((40, "0%"), (10, "75%"), (0, "0%")):
        robot.report(Phase.TO_DROPOFF, remaining_m=remaining_m)
        expect(page.locator("#remaining")).to_have_text(f"{remaining_m} m to go" if remaining_m else "")
        expect(page.locator(step)).to_have_css("--share", share)
    assert "0 m to go" not in page.inner_text("#headline")
    robot.news.add(replace(CLEAR, mode=m.SafetyMode.EMERGENCY_STOP, cause="estop"))
    see(page, "A button, a console or a program asked for it.")
