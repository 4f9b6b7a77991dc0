"""The fleet's HTTP API, as a script uses it."""

import asyncio
import math
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
import shapely

from commands import courier
from consoles import DIRECT, wait
from courier.fleet import robots
from courier.fleet.store import Store
from courier.web.api import inbox
from courier.web.api import routes as api
from courier.web.api.errors import ApiError
from fleet_servers import GUESSES, Puppets, running

pytestmark = pytest.mark.usefixtures("registry_of_its_own")
TRIP = {"pickup": "post", "dropoff": "Lecture Hall"}


def refusal(response):
    return response.status_code, response.json()["error"]["code"]


def robot(fleet, name):
    return next(robot for robot in fleet.get("status").json()["robots"] if robot["name"] == name)


def at_the_door(fleet, **details):
    order = fleet.post("orders", json=TRIP | details).json()
    wait(lambda: fleet.get(f"orders/{order['id']}").json()["awaiting_code"])
    return order


def ends_as(fleet, order):
    wait(lambda: fleet.get(f"orders/{order['id']}").json()["finished"])
    return fleet.get(f"orders/{order['id']}").json()["status"]


def test_an_estimate_is_about_the_straight_line_and_orders_nothing(fleet):
    wait(lambda: robot(fleet, "bo")["link"] == "ok")
    quote = fleet.post("estimate", json=TRIP | {"ready_in_s": 600}).json()
    assert quote["pickup"] == "Post Room" and 1 <= quote["distance_m"] / math.hypot(11, 1) < 1.3
    assert 600 + 45 + 11 / 1.5 + 60 < quote["delivered_in_s"] < 750
    assert fleet.get("orders").json() == {"total": 0, "orders": []}
    assert {"name": "Lecture Hall", "x": 11, "y": 1, "level": 0} in fleet.get("places").json()["places"]


def test_a_key_orders_once_and_tells_the_code_once_even_across_a_restart(tmp_path):
    order = TRIP | {"key": "invoice 17", "ready_in_s": 1e5, "deadline_in_s": 1e5 + 60}
    with Store(tmp_path / "orders") as store, running(Puppets(store)) as fleet:
        first = fleet.post("orders", json=order)
    with Store(tmp_path / "orders") as store, running(Puppets(store)) as fleet:
        again = fleet.post("orders", json=order)
        assert refusal(fleet.post("orders", json=order | {"dropoff": "annexe"})) == (409, "conflict")
        assert fleet.get("orders").json()["total"] == 1
    told = first.json()
    assert (first.status_code, again.status_code, len(told.pop("code"))) == (201, 200, 6)
    assert told.pop("link").startswith("http://127.0.0.1:") and again.json() == told
    assert told["deadline_s"] - told["ready_s"] == pytest.approx(60)


def test_only_the_right_code_opens_and_nothing_shows_it(fleet, caplog):
    order = at_the_door(fleet, code="open-sesame")
    unlock = f"orders/{order['id']}/unlock"
    wrong, malformed = (fleet.post(unlock, json={"code": code}) for code in ("open-barley", ["open-sesame"]))
    assert (refusal(wrong), refusal(malformed)) == ((403, "wrong_code"), (400, "invalid"))
    assert f"Tries left: {GUESSES - 1}." in wrong.json()["error"]["message"]
    collected = fleet.post(f"orders/{order['id']}/code")
    assert refusal(collected) == (409, "conflict")
    shown = [wrong, malformed, collected, *map(fleet.get, ("status", "orders", f"orders/{order['id']}"))]
    assert fleet.post(unlock, json={"code": "open-sesame"}).json() == {"open": True}
    assert ends_as(fleet, order) == "delivered"
    assert "sesame" not in caplog.text + "".join(response.text for response in shown)


def test_guesses_run_out_and_the_parcel_goes_back(fleet):
    order = at_the_door(fleet)
    unlock = f"orders/{order['id']}/unlock"
    assert {refusal(fleet.post(unlock, json={"code": "0"})) for _ in range(GUESSES)} == {(403, "wrong_code")}
    assert refusal(fleet.post(unlock, json={"code": order["code"]})) == (409, "conflict")
    assert ends_as(fleet, order) == "returned"


@pytest.mark.parametrize(("button", "outcome"), [("retry", "returned"), ("release", "failed")])
def test_an_operator_retries_or_releases_a_stranded_parcel(fleet, monkeypatch, button, outcome):
    monkeypatch.setattr(robots, "FIRST_REST_S", math.inf)  # so that it does not try again by itself
    monkeypatch.setattr(robots, "LONGEST_REST_S", math.inf)
    order = at_the_door(fleet)
    name = fleet.get(f"orders/{order['id']}").json()["robot"]
    fleet.host.robots[name].shut_in = True
    for _ in range(GUESSES):
        fleet.post(f"orders/{order['id']}/unlock", json={"code": "0"})
    wait(lambda: fleet.get(f"orders/{order['id']}").json()["status"] == "stranded")
    fleet.host.robots[name].shut_in = False
    assert fleet.post(f"robots/{name}/{button}").is_success
    assert ends_as(fleet, order) == outcome and not fleet.host.robots[name].locker.parcels


def test_orders_are_cancelled_and_listed_by_status_in_pages(fleet):
    ids = [fleet.post("orders", json=TRIP | {"ready_in_s": 1e5}).json()["id"] for _ in range(4)]
    assert fleet.post(f"orders/{ids[0]}/cancel").json()["status"] == "cancelled"
    assert refusal(fleet.post(f"orders/{ids[1]}/unlock", json={"code": "1"})) == (409, "conflict")
    page = fleet.get("orders", params={"status": "waiting", "offset": 1, "limit": 1}).json()
    assert (page["total"], [order["id"] for order in page["orders"]]) == (3, [ids[2]])
    assert fleet.get("status").json()["counts"] == {"cancelled": 1, "waiting": 3}


def test_bad_requests_are_refused_with_their_cause(fleet):
    for change, words in (
        ({"weight": 2}, "Did you mean 'weight_kg'"),
        ({"weight_kg": "heavy"}, "Bad weight."),
        ({"ready_in_s": 1e6}, "Bad ready time. It must be within the next 7 days."),
        ({"deadline_in_s": -1}, "Bad deadline."),
        ({"weight_kg": 50}, "too heavy"),
        ({"dropoff": "Lecture"}, "fits 2 places"),
        ({"dropoff": "Vault"}, "unreachable"),
        ({"ready_in_s": 60, "deadline_in_s": 30}, "before the ready time"),
        ({"note": "two\nlines"}, "one line"),
    ):
        response = fleet.post("orders", json=TRIP | change)
        assert refusal(response) == (400, "invalid")
        assert words in response.json()["error"]["message"]
    as_json = {"Content-Type": "application/json"}
    for body in (b"", b"[]", b"\xff", b"[" * 5000, b'{"pickup": "post", "dropoff": "hall", "weight_kg": NaN}'):
        assert refusal(fleet.post("orders", content=body, headers=as_json)) == (400, "invalid")
    assert refusal(fleet.post("orders", content=iter([b" " * 5000] * 2), headers=as_json)) == (413, "too_large")
    assert refusal(fleet.post("orders", data=TRIP)) == (415, "not_json")
    assert refusal(fleet.get("orders?status=lost")) == (400, "invalid")
    assert refusal(fleet.get("stop")) == (405, "wrong_method")
    for path in ("orders/9/cancel", "robots/eve/reset", "robots/eve/clear", "drive"):
        assert refusal(fleet.post(path)) == (404, "not_found")
    assert fleet.get("orders").json()["total"] == 0


def test_foreign_pages_and_strangers_are_turned_away():
    token = "correct-horse-battery"
    with running(Puppets()) as fleet:
        for headers in ({"Origin": "https://evil.example"}, {"Host": "evil.example"}, {"Sec-Fetch-Site": "cross-site"}):
            assert refusal(fleet.post("stop", headers=headers)) == (403, "forbidden")
        assert fleet.get("status").json()["stop"] is None
    with running(Puppets(), token) as fleet:
        assert refusal(fleet.get("status")) == (401, "unauthorized")
        assert fleet.get("status", headers={"Authorization": f"Bearer {token}"}).is_success


def test_a_stop_gets_through_when_all_else_is_limited_and_needs_a_reset_and_a_resume(monkeypatch):
    monkeypatch.setattr(api, "WRITES_PER_S", 0.001)
    with running(Puppets()) as fleet:
        limited = fleet.post("orders", json=TRIP)
        assert refusal(limited) == (429, "rate_limited")
        assert int(limited.headers["Retry-After"]) > 900
        assert fleet.post("stop").json() == {"confirmed": ["ada", "bo"], "unconfirmed": []}
    monkeypatch.setattr(api, "WRITES_PER_S", 1000)
    with running(Puppets()) as fleet:
        fleet.post("stop")
        assert [answer["ok"] for answer in fleet.post("resume").json()["robots"]] == [False, False]
        assert fleet.post("robots/bo/reset").json() == {"robots": [{"name": "bo", "ok": True, "message": "Reset."}]}
        wait(lambda: not robot(fleet, "bo")["stopped"])
        assert [answer["name"] for answer in fleet.post("reset").json()["robots"]] == ["ada"]
        assert robot(fleet, "ada")["paused"] and fleet.get("status").json()["stop"] is None
        fleet.post("resume")
        wait(lambda: not robot(fleet, "ada")["paused"])


def test_the_stop_command_reaches_a_fleet_that_has_no_graph(fleet, tmp_path):
    done = courier("stop", home=tmp_path)
    assert (done.returncode, "latched on ada, bo" in done.stdout) == (0, True)
    assert all(puppet.stopped for puppet in fleet.host.robots.values())


def test_a_silent_robot_confirms_nothing_and_keeps_its_leases_until_declared_clear(fleet, monkeypatch):
    fleet.host.robots["bo"].wants = ("Gate",)
    wait(lambda: robot(fleet, "bo")["leases"] == ["Gate"])
    assert refusal(fleet.post("robots/bo/clear")) == (409, "conflict")
    fleet.post("stop")  # what it said then says nothing of the next stop
    fleet.host.robots["bo"].silent = True
    wait(lambda: robot(fleet, "bo")["blocking"])

    monkeypatch.setattr(api, "ANSWER_S", 0.0)
    stop = fleet.post("stop")
    assert stop.status_code == 504 and "bo" in stop.json()["unconfirmed"]
    wait(lambda: fleet.get("status").json()["stop"] == {"confirmed": ["ada"], "unconfirmed": ["bo"]})
    assert fleet.post("robots/bo/reset").json()["robots"][0]["ok"] is False
    assert fleet.post("robots/bo/clear").json()["leases"] == []
    assert fleet.host.dispatcher.leases.holders() == {}


def test_a_robot_that_is_reset_is_not_named_as_unconfirmed_and_hides_none_that_is(fleet, monkeypatch):
    monkeypatch.setattr(api, "ANSWER_S", 0.0)
    fleet.host.robots["bo"].silent = True
    fleet.post("stop")
    wait(lambda: fleet.get("status").json()["stop"]["confirmed"] == ["ada"])
    fleet.post("robots/ada/reset")
    wait(lambda: not robot(fleet, "ada")["stopped"])
    assert fleet.get("status").json()["stop"]["unconfirmed"] == ["bo"]


def test_a_closed_path_reaches_the_robots_and_outlasts_a_restart(tmp_path):
    def is_closed(fleet, *xy):
        return any(shapely.Polygon(zone.outline).contains(shapely.Point(xy)) for zone in fleet.host.site.keep_out)

    with Store(tmp_path / "orders") as store, running(Puppets(store)) as fleet:
        for nowhere in ({"x": 5, "y": 30}, {"x": 5, "y": 0.5, "level": 2}, {"x": 1e300, "y": 0}):
            assert refusal(fleet.post("closures", json=nowhere)) == (400, "invalid")
        closed = fleet.post("closures", json={"x": 5, "y": 0.5}).json()
        assert fleet.post("closures", json={"x": 9, "y": 1}).json() == closed
    with Store(tmp_path / "orders") as store, running(Puppets(store)) as fleet:
        assert fleet.get("closures").json() == {"closures": [closed]}
        wait(lambda: fleet.host.site)
        assert is_closed(fleet, 9, 1) and not is_closed(fleet, 4, 4)
        assert len(fleet.host.site.places) == len(fleet.host.world.places)
        assert fleet.post(f"closures/{closed['id']}/reopen").is_success
        wait(lambda: not is_closed(fleet, 9, 1))
        assert fleet.post("closures", json={"x": 5, "y": 0.5}).is_success
        assert refusal(fleet.post(f"closures/{closed['id']}/reopen")) == (404, "not_found")


def test_a_fleet_that_ends_says_so_to_those_who_wait(caplog):
    with ThreadPoolExecutor() as script:
        with running(Puppets()) as fleet:
            fleet.host.robots["bo"].silent = True
            stopping = script.submit(httpx.post, f"{fleet.url}api/stop", **DIRECT)
            wait(lambda: fleet.host.robots["ada"].stopped)
        assert refusal(stopping.result()) == (503, "unavailable")
    assert not caplog.text


def test_work_that_a_busy_fleet_never_took_is_not_done_late_unless_it_is_a_stop(monkeypatch):
    monkeypatch.setattr(inbox, "PATIENCE_S", 0.0)
    box, done = inbox.Inbox(), []

    async def ask():
        for name in ("order", "stop"):
            with pytest.raises(ApiError, match="did not take"):
                await box.do(lambda name=name: done.append(name), urgent=name == "stop")
        box.attend()

    asyncio.run(ask())
    assert done == ["stop"]
