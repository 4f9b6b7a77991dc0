"""The console in Chromium, against one running graph. Each test leaves the robot idle and in its own hands."""

import json
import signal
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import numpy as np
import psutil
import pytest
import shapely
from websockets.sync.client import connect

from commands import YARD, courier, finish, read_until, start
from consoles import Page
from courier.bench.web.browser import (
    PATIENCE_S,
    give_focus_back,
    open_console,
    take_focus_away,
)
from courier.bench.web.probe import brakes, moves, probing
from courier.bench.web.relay import Relay
from courier.core.files import write_yaml
from courier.core.profile import load_profile
from courier.web.console.control_lock import LEASE_S
from courier.world.formats.load import load_world
from pages import LAPTOP, PHONE

STANDING_S = 0.3  # of zero commands on end: longer than any input lasts
MARKUP = "<img src=x onerror=alert(1)><b>Lab"


@pytest.fixture(scope="module")
def graph(browser, tmp_path_factory):
    home = tmp_path_factory.mktemp("console")
    (home / "yard.yaml").write_text(Path(YARD).read_text().replace("places:\n", f'places:\n  "{MARKUP}": [4, 0.5]\n'))
    profile = load_profile().changed(depth=None)  # so that it may be backed over ground that it has not seen
    write_yaml(home / "robot.yaml", profile.model_dump(mode="json"))
    options = "--profile", "robot.yaml", "--from", "post", "--pedestrians", 0, "--randomize", "none", "--console", 0
    sim = start("sim", "--world", "yard.yaml", *options, "--out", "run", home=home)
    try:
        domain = int(read_until(sim.stdout, "Ready").split()[4].rstrip(","))
        url = read_until(sim.stdout, "Console:").split()[1]
        (node,) = (child for child in psutil.Process(sim.pid).children() if child.name() == "console")
        with probing(domain, profile) as probe:
            yield SimpleNamespace(url=url, probe=probe, node=node, domain=domain, logs=home / "run/logs")
    finally:
        sim.send_signal(signal.SIGINT)
        done = finish(sim)
    assert done.returncode == 0, done.stderr
    assert "Traceback" not in (home / "run/logs/console.log").read_text()


@pytest.fixture
def visit(browser, graph):
    """Opens tabs, and fails on any error that their scripts raise."""
    errors = []

    def visit(url=graph.url, **device):
        page = open_console(browser, url, **LAPTOP | device)
        page.on("pageerror", lambda error: errors.append(error.stack))
        return page

    yield visit
    for context in browser.contexts:
        context.close()
    assert errors == []


@pytest.fixture
def page(visit):
    return visit()


def live(url):
    return connect(url.replace("http", "ws") + "api/live", proxy=None, close_timeout=0.1)


def see(page, where, words):
    page.locator(where).get_by_text(words).first.wait_for()


def repeat(page, act, until, patience_s=1):
    """As a person would: again, if it was refused because the robot still rolled or the link had stalled."""
    from playwright.sync_api import TimeoutError

    for _ in range(PATIENCE_S // patience_s):
        with suppress(TimeoutError):
            if not page.locator(until).is_visible():
                act()
            return page.locator(until).wait_for(timeout=1000 * patience_s)
    raise AssertionError(f"The page never showed {until}.")


def press(page, button, until):
    repeat(page, lambda: page.click(button, timeout=5000), until)


def push(graph, hold, let_go, wanted=moves):
    """Hold a control until the base is told to move. A page that stalls lets go of it, so it may take several tries."""
    for _ in range(PATIENCE_S // 3):
        began = time.monotonic()
        hold()
        if heard := graph.probe.first(wanted, began, 3.0):
            return heard
        let_go()
    raise AssertionError("The base was never told to move.")


def hold_key(graph, page, key, wanted=moves):
    return push(graph, lambda: page.keyboard.down(key), lambda: page.keyboard.up(key), wanted)


def commands_for(graph, seconds):
    """The next so many seconds of commands, in the world's time, from the first zero on."""
    first = graph.probe.first(brakes, time.monotonic(), PATIENCE_S)
    assert graph.probe.first(lambda heard: heard.stamp >= first.stamp + seconds, first.at, PATIENCE_S)
    return [heard for heard in graph.probe.commands if first.stamp <= heard.stamp <= first.stamp + seconds]


def comes_to_stand(graph):
    return any(all(map(brakes, commands_for(graph, STANDING_S))) for _ in range(10))


@contextmanager
def taken_over(page):
    press(page, "[data-level=manual]", until="[data-level=manual][aria-pressed=true]")
    yield
    press(page, "#hand-back", until="#take-over")


@pytest.mark.long
def test_from_no_map_to_a_first_delivery(browser, tmp_path):
    """In the room with its default crowd. It comes first, so that its graph has ended before the shared one starts."""
    sim = start("sim", "--map", "--world", "room", "--console", 0, "--out", "run", home=tmp_path)
    try:
        url = read_until(sim.stdout, "Console:").split()[1]
        page = open_console(browser, url, **LAPTOP)
        page.wait_for_selector("#headline:has-text('Mapping')")
        assert page.locator("#site-list li").count() == 0

        def position():
            with live(url) as link:
                return json.loads(link.recv(PATIENCE_S))["robot"]["pose"][:2]

        def name(place):
            page.fill("#here-name", place)
            press(page, "#name-here button", until=f"#site-list >> text={place}")

        assert position() == pytest.approx((0, 0), abs=0.05)
        name("Door")
        deadline = time.monotonic() + PATIENCE_S
        while np.hypot(*position()) < 2:
            assert time.monotonic() < deadline
            page.keyboard.up("w")  # a page that stalls lets go of a key
            page.keyboard.down("w")
            time.sleep(0.5)
        page.keyboard.up("w")
        page.wait_for_selector("#doing-speed:text-is('0.00')")
        name("Window")
        press(page, "#save-map", until="#site-command")
        walls = "new Uint32Array(ground.getContext('2d').getImageData(0, 0, ground.width, ground.height).data.buffer)"
        page.wait_for_function(f"() => {walls}.some((pixel) => pixel >>> 24 > 200 && (pixel & 255) === 0x3b)")
        page.close()
    finally:
        sim.send_signal(signal.SIGINT)
        done = finish(sim)
    assert (done.returncode, f"sim --world {tmp_path / 'run/site.yaml'}" in done.stdout) == (0, True), done.stderr

    site = load_world(tmp_path / "run/site.yaml")
    door, window = site.places
    corners = shapely.get_coordinates(shapely.union_all(site.levels[0].solids.shapes).minimum_rotated_rectangle)
    assert sorted(np.hypot(*np.diff(corners[:3], axis=0).T)) == pytest.approx((5, 7), abs=0.3)
    assert np.hypot(*window.xy - door.xy) > 1.9
    delivery = courier("deliver", "--world", "run/site.yaml", "--in-process", home=tmp_path)
    assert delivery.returncode == 0, delivery.stdout + delivery.stderr


def test_order_take_over_stop_reset_and_hand_back(graph, page, visit):
    page.select_option("#dropoff", label=MARKUP)
    page.fill("#code", "plum-7391")
    ordered_at = time.monotonic()
    press(page, "text=Order delivery", until="#cancel")
    see(page, "#destination", f"To {MARKUP}")
    assert page.locator("main img, main b").count() == 0
    assert graph.probe.first(moves, ordered_at, PATIENCE_S)

    hold_key(graph, page, "s", lambda heard: heard.twist.v < 0)
    driving = "aside:has-text('You drive'):has(#asked-speed:text('−0.60')):has(#intents li)"
    repeat(page, lambda: (page.keyboard.up("s"), page.keyboard.down("s")), until=driving)

    bystander = visit()
    assert "plum-7391" not in bystander.content()
    bystander.keyboard.press("Space")
    see(page, "#headline", "Emergency stop")
    bystander.close()
    press(page, "#reset", until="#headline:has-text('Taken over')")
    assert all(map(brakes, commands_for(graph, STANDING_S)))  # though the key has been down all along
    page.keyboard.up("s")

    press(page, "#hand-back", until="#take-over")
    see(page, "#headline", "Arrived")
    page.reload()
    see(page, "#own-code", "plum-7391")

    def enter(code):
        page.fill("#unlock-code", code, timeout=5000)
        page.keyboard.press("Enter")

    repeat(page, lambda: enter("plum-0000"), until="#notices:has-text('Wrong code')", patience_s=5)
    see(page, "#compartment", "locked")
    repeat(page, lambda: enter("plum-7391"), until="#headline:has-text('Done')")
    see(page, "#compartment", "open")
    assert not any("plum-" in log.read_text() for log in graph.logs.iterdir())


def test_of_two_orders_at_once_one_is_told_that_it_was_refused(graph, page):
    page.click("#stop")  # so that the first cannot be over before the second is heard
    see(page, "#headline", "Emergency stop")
    with live(graph.url) as first, live(graph.url) as second:
        tabs = Page(first), Page(second)
        for tab in tabs:
            tab.send(type="order", dropoff="Lecture Hall", code="1234")
        assert sorted(tab.notice()[:17] for tab in tabs) == ["Ordered.", "The robot is busy"]
    press(page, "#cancel", until="#order")
    press(page, "#reset", until="#headline:has-text('It was cancelled')")


def test_a_phone_stops_resumes_and_cancels_what_another_ordered(graph, page, visit):
    page.select_option("#dropoff", label="Lecture Hall")
    page.click("#stop")  # so that the delivery cannot be over before the phone has opened
    see(page, "#headline", "Emergency stop")
    press(page, "text=Order delivery", until="#cancel")
    page.close()

    phone = visit(**PHONE)
    press(phone, "#reset", until="#resume")
    press(phone, "#resume", until="#headline:has-text('Loading'), #headline:has-text('Driving')")
    press(phone, "#cancel", until="#headline:has-text('It was cancelled')")
    # If loading had ended by then, the parcel is still aboard, and later orders would be refused.
    released = finish(start("release", "--domain", graph.domain, home=graph.logs.parents[1]))
    assert released.returncode == 0 or "No parcel is aboard" in released.stdout + released.stderr
    phone.locator("#nodes").scroll_into_view_if_needed()
    box = phone.locator("#stop").bounding_box()
    assert (box["x"] + box["width"] <= PHONE["viewport"]["width"], 0 <= box["y"] < 60) == (True, True)

    touch, stick = phone.context.new_cdp_session(phone), phone.locator("#stick").bounding_box()
    x, y = stick["x"] + stick["width"] / 2, stick["y"] + stick["height"] / 2

    def drag():
        for kind, left in (("touchStart", x), ("touchMove", x - 20), ("touchMove", x - 40)):
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": left, "y": y}]})

    def lift():
        touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    with taken_over(phone):
        assert comes_to_stand(graph)
        v, w = push(graph, drag, lift).twist
        assert (v, w > 0) == (0, True)
        lift()
        assert comes_to_stand(graph)


def test_a_click_on_the_map_sends_the_robot_and_the_camera_shows_its_way(graph, page):
    page.click("#show-camera")
    page.wait_for_selector("#picture.fresh")
    assert (
        np.std(
            page.evaluate("[...picture.getContext('2d').getImageData(0, 0, 8, 240).data].filter((_, i) => i % 4 == 1)")
        )
        > 5
    )
    page.click("#show-camera")

    page.click("#fit")
    going = "#job:has-text('To 5.5, -2.0')"  # the middle of the yard
    repeat(page, lambda: (page.click("#live"), page.click("#go", timeout=5000)), until=going, patience_s=5)
    press(page, "#cancel", until="#headline:has-text('Done')")


def test_a_phone_edits_the_site_and_the_robot_obeys_at_once(graph, visit):
    phone = visit(**PHONE)
    phone.click("#site-list >> text=Lecture Annexe")
    phone.tap("#rename")
    phone.fill("#new-name", "Kiosk")
    press(phone, "#pin-naming button", until="#site-list >> text=Kiosk")

    phone.click("#draw-zone")  # round the place, which is now in the middle of the map
    middle = {axis: phone.locator("#live").bounding_box()[side] / 2 for axis, side in (("x", "width"), ("y", "height"))}
    for right, down in ((-20, -20), (20, -20), (20, 20), (-20, 20)):
        phone.tap("#live", position={"x": middle["x"] + right, "y": middle["y"] + down})
    phone.fill("#zone-name", MARKUP)
    press(phone, "#save-zone", until="#site-list .zone")
    assert phone.locator("main img, main b").count() == 0
    phone.select_option("#dropoff", label="Kiosk")

    def order_by_name():
        with live(graph.url) as link:
            Page(link).send(type="order", pickup="kiosk", dropoff="post", code="1234")

    repeat(phone, order_by_name, until="#headline:has-text('in an obstacle or a hazard')", patience_s=10)

    def remove_zone():
        for button in ("#site-list .zone", "#remove", "#really-remove"):
            phone.click(button, timeout=5000)

    repeat(phone, remove_zone, until="#site-list:not(:has(.zone))", patience_s=5)
    assert "Kiosk: [4, 4]" in (graph.logs.parents[1] / "yard.yaml").read_text()


def test_a_gamepad_drives_only_while_its_dead_man_button_is_held(graph, page):
    page.evaluate(
        """window.pad = {mapping: "standard", axes: [1, 0], buttons: Array.from({length: 17}, () => ({}))};
        navigator.getGamepads = () => [null, pad];
        dispatchEvent(new Event("gamepadconnected"))"""
    )

    def button(number, pressed):
        page.evaluate(f"pad.buttons[{number}].pressed = {pressed}; new Promise((done) => setTimeout(done, 50))")

    with taken_over(page):
        assert comes_to_stand(graph)
        assert push(graph, lambda: button(4, "true"), lambda: button(4, "false")).twist.w < 0
        button(4, "false")
        assert comes_to_stand(graph)
        button(1, "true")
        see(page, "#headline", "Emergency stop")
        press(page, "#reset", until="#headline:has-text('Taken over')")


def test_losing_the_link_the_focus_or_the_tab_stops_the_robot(graph, visit):
    with Relay(urlsplit(graph.url).port) as relay:
        far = visit(relay.url)
        hold_key(graph, far, "d")
        relay.alive.clear()
        see(far, "#headline", "Link lost")
        assert comes_to_stand(graph)
        time.sleep(LEASE_S)  # the least that makes the last input late
        revived_at = time.monotonic()
        relay.alive.set()
        see(far, "#link", "Live")
        commands_for(graph, STANDING_S)
        assert not graph.probe.first(moves, revived_at, 0.0)
        far.keyboard.up("d")

        hold_key(graph, far, "a")
        take_focus_away(far)
        assert comes_to_stand(graph)
        give_focus_back(far)

        hold_key(graph, far, "d")
        far.close()
        assert comes_to_stand(graph)
    press(visit(), "#hand-back", until="#take-over")


def test_a_stalled_console_leaves_the_control_rate_unchanged(graph, page):
    def longest_gap_s():
        return np.diff([heard.stamp for heard in commands_for(graph, 0.6)]).max()

    with live(graph.url) as deaf:
        for _ in range(1000):
            deaf.send("[" * 900)
        assert longest_gap_s() < 0.0501

    with taken_over(page):
        hold_key(graph, page, "d")
        graph.node.suspend()
        try:
            assert comes_to_stand(graph)
            assert longest_gap_s() < 0.0501
            see(page, "#headline", "Link lost")
        finally:
            graph.node.resume()
        see(page, "#link", "Live")
    assert "console" not in (graph.logs / "sim.log").read_text()  # which names any node that the world waited for
