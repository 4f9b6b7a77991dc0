"""The fleet's page in Chromium."""

import math
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from consoles import wait
from courier.core.messages import ConsoleInput
from courier.fleet import robots
from courier.web.api import routes as api
from fleet_servers import GUESSES, HOSTILE, Puppets, granted, running
from pages import PHONE, expect_in_reach, tabs

TRIP = {"pickup": "Post Room", "dropoff": "Lecture Hall"}


@pytest.fixture
def visit(browser):
    with tabs(browser, "#robots li") as visit:
        yield visit


def order(page, clicks=1, **fields):
    for name, place in TRIP.items():
        page.select_option(f"#{name}", place)
    for name, text in fields.items():
        page.fill(f"#{name}", text)
    page.click("text=Order delivery", click_count=clicks)


def test_ordering_unlocking_and_closing_a_path_on_a_phone(fleet, visit):
    page = visit(fleet.url, PHONE)
    page.select_option("#pickup", "Post Room")
    page.select_option("#dropoff", HOSTILE)
    page.fill("#note", "<b>Fragile")
    page.get_by_text("Order delivery").tap()
    code = page.locator("#orders .code:visible").inner_text().split()[-1]
    expect(page.locator("#orders")).to_contain_text(f"Post Room → {HOSTILE}")
    page.locator("#orders form input").fill("wrong")
    page.locator("#orders").get_by_text("Unlock").tap()
    expect(page.locator("#notices")).to_contain_text(f"Tries left: {GUESSES - 1}")
    page.locator("#orders form input").fill(code)
    page.locator("#orders").get_by_text("Unlock").tap()
    expect(page.locator("#orders .tag")).to_have_text("Delivered")
    expect(page.locator("#ordered")).to_be_hidden()
    assert page.locator("aside img, aside b").count() == 0
    expect(page.locator("#floors button")).to_have_text(["Ground (2)", "Attic (0)"])

    fleet.post("closures", json={"x": 0.5, "y": 0})
    page.locator("#closures .name").tap()  # which brings it to the middle of the map
    for offer, count in (("Reopen", 0), ("Close it for all robots", 1)):
        page.tap("#live")
        expect_in_reach(page, "#pin")
        page.locator("#pin").get_by_text(offer).tap()
        expect(page.locator("#closures li")).to_have_count(count)
    assert [zone.kind for zone in fleet.host.site.keep_out] == ["closed"]


def test_a_phone_shows_first_the_order_that_waits_at_a_door(fleet, visit):
    page = visit(fleet.url, PHONE)
    fleet.post("orders", json=TRIP)
    expect_in_reach(page, "#orders form:visible")
    expect(page.locator("#orders strong")).to_be_in_viewport()


@pytest.mark.parametrize(("button", "outcome"), [(".retry", "Returned"), (".release", "Failed")])
def test_a_stranded_parcel_is_retried_or_released(fleet, visit, monkeypatch, button, outcome):
    monkeypatch.setattr(robots, "FIRST_REST_S", math.inf)  # so that it does not try again by itself
    monkeypatch.setattr(robots, "LONGEST_REST_S", math.inf)
    page, ada = visit(fleet.url, PHONE), fleet.host.robots["ada"]
    page.on("dialog", lambda dialog: dialog.accept())
    ada.shut_in = True
    fleet.post("orders", json=TRIP)
    wait(lambda: fleet.get("orders/1").json()["awaiting_code"])
    for _ in range(GUESSES):
        fleet.post("orders/1/unlock", json={"code": "wrong"})
    expect(page.locator("#headline")).to_contain_text("A parcel is stranded")
    expect_in_reach(page, button)
    ada.shut_in = False
    page.tap(button)
    expect(page.locator("#orders .tag")).to_have_text(outcome)
    assert not ada.locker.parcels


def test_the_alarm_names_only_the_robot_that_has_not_confirmed_the_stop(fleet, visit, monkeypatch):
    page, bo = visit(fleet.url, PHONE), fleet.host.robots["bo"]
    bo.silent = True
    monkeypatch.setattr(api, "ANSWER_S", 3.0)  # so it usually ends after the reset
    page.tap("#stop")
    expect(page.locator("#headline-detail")).to_have_text("May still be moving: bo. Stopped: ada.")
    page.tap("#reset")
    expect(page.locator("#notices")).to_contain_text("not confirmed by bo.")
    expect(page.locator("#headline-detail")).to_have_text("May still be moving: bo.")
    expect_in_reach(page, "#resume")

    bo.silent = False
    expect(page.locator("#headline-detail")).to_have_text("Stopped: bo. Reset when all is safe.")


def test_a_code_shows_only_in_its_own_tab_and_under_its_own_order(visit, registry_of_its_own):
    with running(Puppets()) as before:
        page, other = visit(before.url), visit(before.url)
        order(page, clicks=2)
        code = page.locator("#orders .code:visible").inner_text().split()[-1]
        assert (list(before.host.dispatcher.store.orders), before.host.dispatcher.store.code("1")) == (["1"], code)
        expect(page.locator("#ordered")).to_contain_text(code)
        expect(other.locator("#orders li")).to_have_count(1)
        assert code not in other.inner_text("body")
        page.reload()
        expect(page.locator("#orders .code")).to_contain_text(code)
    expect(page.locator("#headline")).to_contain_text("Link lost")

    (host := Puppets()).now = 1e6
    with running(host, port=urlsplit(before.url).port) as after:
        assert after.post("orders", json=TRIP | {"note": "Another's"}).json()["id"] == "1"
        expect(page.locator("#orders")).to_contain_text("Another's")
        assert code not in page.inner_text("body")


def test_a_refusal_is_in_plain_words_and_ends_the_last_orders_banner(fleet, visit):
    page = visit(fleet.url)
    order(page)
    expect(page.locator("#ordered")).to_contain_text("Order 1 is in")
    order(page, ready="20000")
    expect(page.locator("#notices p")).to_have_text("Bad ready time. It must be within the next 7 days.")
    expect(page.locator("#ordered")).to_be_hidden()


def test_an_order_past_the_sixtieth_is_found_and_cancelled(fleet, visit):
    for _ in range(61):
        fleet.post("orders", json=TRIP | {"ready_in_s": 600_000})
    page = visit(fleet.url)
    page.on("dialog", lambda dialog: dialog.accept())
    expect(page.locator("#counts")).to_contain_text("60 shown")
    page.fill("#find", "62")
    expect(page.locator("#counts")).to_contain_text("There is no order '62'")
    page.fill("#find", "61")
    expect(page.locator("#orders .facts")).to_contain_text(["Order 61"])
    page.click("#orders .cancel")
    expect(page.locator("#orders .tag")).to_have_text("Cancelled")
    assert page.get_attribute("#orders .tag", "data-tone") == "calm"  # it has not failed

    page.press("#find", "Escape")
    expect(page.locator("#orders li")).to_have_count(61)
    assert not fleet.host.robots["ada"].stopped
    page.keyboard.press("Escape")
    wait(lambda: fleet.host.robots["ada"].stopped)


def test_a_sender_orders_and_the_recipient_opens_by_the_link_each_on_a_phone(fleet, browser):
    token = granted(fleet, "sender", "post")
    with tabs(browser, "h1") as visit:
        sender = visit(f"{fleet.url}send.html#{token}", PHONE)
        sender.select_option("#pickup", "Post Room")
        sender.select_option("#dropoff", HOSTILE)
        sender.get_by_text("Order delivery").tap()
        sender.locator("#orders .share").tap()
        link = sender.locator("#orders .address:visible").input_value()

        recipient = visit(link, PHONE)
        recipient.on("dialog", lambda dialog: dialog.accept())
        expect_in_reach(recipient, "#open")
        expect(recipient.locator("#detail")).to_contain_text(HOSTILE)
        assert "Post Room" not in recipient.inner_text("body") and recipient.locator("main img").count() == 0
        recipient.tap("#open")
        expect(recipient.locator("#title")).to_have_text("Delivered")
        expect(sender.locator("#orders .tag")).to_have_text("Delivered")


def test_an_operator_answers_the_queue_takes_a_robot_over_and_stops_it(fleet, visit):
    page, (ada, bo) = visit(fleet.url, PHONE), fleet.host.robots.values()
    ada.crossing, bo.armed = HOSTILE, False
    for answer in ("Go ahead", "Arm"):
        page.locator("#assists").get_by_role("button", name=answer, exact=True).tap()
    expect(page.locator("#queue")).to_be_hidden()
    assert (ada.crossing, bo.armed) == ("", True)

    entry = page.locator("#robots li", has_text="bo")
    entry.get_by_text("Take over").tap()
    expect_in_reach(page, "#stick")

    def speeds():
        return [message.twist.v for message in bo.told if isinstance(message, ConsoleInput)]

    for _ in range(50):  # on a busy computer the page lets go, since its input is late
        page.keyboard.down("w")
        page.wait_for_timeout(200)
        page.keyboard.up("w")
        if any(speeds()):
            break
    wait(lambda: max(speeds()) > 0 == speeds()[-1])
    entry.get_by_text("Hand back").tap()
    entry.locator(".halt").tap()
    expect(entry.locator(".tag")).to_have_text("Stopped")
    assert not (bo.taken_over or ada.told[1:])
