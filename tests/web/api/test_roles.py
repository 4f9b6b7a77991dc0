"""Each role against each call, and what each can read."""

import ssl

import httpx
import pytest

from consoles import wait
from courier.fleet.credentials import identity
from courier.web.address import TOKEN_VARIABLE, Tls
from courier.web.api import routes as api
from courier.web.api.client import find_fleet
from courier.web.api.handlers import Handlers
from courier.web.api.inbox import Inbox
from fleet_servers import Puppets, granted, running

pytestmark = pytest.mark.usefixtures("registry_of_its_own")
TOKEN, TRIP = "correct-horse-battery", {"pickup": "post", "dropoff": "Lecture Hall"}
OF_A_SENDER = {"GET /places", "GET /orders", "GET /orders/1", "POST /estimate", "POST /orders", "POST /orders/1/link"}
OF_A_RECIPIENT = {"GET /parcel", "POST /parcel/open"}


@pytest.fixture
def fleet(monkeypatch):
    for limit in ("READS_PER_S", "WRITES_PER_S", "GUEST_READS_PER_S", "GUEST_WRITES_PER_S"):
        monkeypatch.setattr(api, limit, 10_000)
    with running(Puppets(), TOKEN) as fleet:
        yield fleet


def by(token):
    return {"headers": {"Authorization": f"Bearer {token}"} if token else {}}


def ordered(fleet, token, **details):
    order = fleet.post("orders", json=TRIP | details, **by(token)).json()
    return order, order["link"].partition("#")[2]


def every_call():
    """As the server has them, so that a new one is tried too."""
    for route in api.routes(Handlers(Puppets().fleet, str), Inbox()):
        path = route.path_format.format(order="1", robot="ada", closure="1")
        yield from (f"{method} {path}" for method in route.methods - {"HEAD"})


def test_no_role_gets_further_with_any_call_than_it_may(fleet):
    calls, sender = set(every_call()), granted(fleet, "sender", "ann")
    _, recipient = ordered(fleet, sender, ready_in_s=1e5)
    revoked = granted(fleet, "operator", "gone")
    fleet.grants.revoke("operator", "gone")
    strangers = "", "wrong", revoked, granted(fleet, "robot", "ada"), recipient.replace(".31.", ".32."), sender[:-1]
    strangers += (sender.replace("sender", "operator"), "parcel.zz.", "sender...")
    assert len(calls) > 30 and calls > OF_A_SENDER | OF_A_RECIPIENT

    def statuses(token):
        tried = {call: (getattr(fleet, call.split()[0].lower()), call.split()[1][1:]) for call in sorted(calls)}
        return {call: send(path, **by(token)).status_code for call, (send, path) in tried.items()}

    for stranger in strangers:
        assert set(statuses(stranger).values()) == {401}, stranger
    for token, allowed in ((sender, OF_A_SENDER), (recipient, OF_A_RECIPIENT)):
        assert {call for call, status in statuses(token).items() if status != 403} == allowed
        assert httpx.get(fleet.url, **by(token), trust_env=False).status_code in (401, 403)
        assert "set-cookie" not in httpx.get(f"{fleet.url}?token={token}", trust_env=False).headers
    assert not any(puppet.told for puppet in fleet.host.robots.values())
    assert fleet.get("orders/1", **by(TOKEN)).json()["status"] == "waiting"
    for operator in (TOKEN, granted(fleet, "operator", "olga")):
        assert {call for call, status in statuses(operator).items() if status in (401, 403)} == OF_A_RECIPIENT


def test_a_sender_reads_nothing_of_anothers_orders_even_by_its_key(fleet):
    ann, bob = (granted(fleet, "sender", name) for name in ("ann", "bob"))
    for token in (ann, TOKEN):
        ordered(fleet, token, key="k", note="private", ready_in_s=1e5)
    own, _ = ordered(fleet, bob, key="k", ready_in_s=1e5)
    assert [order["id"] for order in fleet.get("orders", **by(bob)).json()["orders"]] == [own["id"]] == ["3"]
    for order in ("1", "2", "9"):
        for answer in (fleet.get(f"orders/{order}", **by(bob)), fleet.post(f"orders/{order}/link", **by(bob))):
            assert answer.json() == {"error": {"code": "not_found", "message": f"There is no order '{order}'."}}
    assert [order["sender"] for order in fleet.get("orders", **by(TOKEN)).json()["orders"]] == ["ann", "", "bob"]


def test_a_link_shows_and_opens_one_parcel_and_only_at_its_door(fleet):
    _, early = ordered(fleet, TOKEN, code="same-code", ready_in_s=1e5)
    _, link = ordered(fleet, TOKEN, code="same-code", note="private")
    wait(lambda: fleet.get("parcel", **by(link)).json()["arrived"])
    shown = {"status": "aboard", "finished": False, "dropoff": "Lecture Hall", "arrived": True, "remaining_m": None}
    assert fleet.get("parcel", **by(link)).json() == shown
    assert fleet.post("parcel/open", **by(early)).status_code == 409
    assert fleet.post("parcel/open", **by(link)).json()["open"]
    wait(lambda: fleet.get("parcel", **by(link)).json()["status"] == "delivered")
    assert fleet.post("parcel/open", **by(link)).status_code == 409


def test_once_a_person_has_a_token_loopback_is_no_longer_open():
    with running(Puppets()) as fleet:
        assert fleet.get("status").is_success
        assert fleet.get("status", **by("sender.ann.unknown")).status_code == 401
        sender = granted(fleet, "sender", "ann")
        assert (fleet.get("status").status_code, fleet.get("places", **by(sender)).status_code) == (401, 200)
        welcome = httpx.get(f"{fleet.url}?token={granted(fleet, 'operator', 'olga')}", trust_env=False)
        assert fleet.get("status", headers={"Cookie": welcome.headers["set-cookie"].partition(";")[0]}).is_success


def test_a_sender_who_floods_is_limited_and_nobody_else_is():
    with running(Puppets(), TOKEN) as fleet:
        ann, bob = (granted(fleet, "sender", name) for name in ("ann", "bob"))
        assert any(fleet.post("orders", **by(ann)).status_code == 429 for _ in range(500))
        assert [fleet.post("orders", json=TRIP, **by(token)).status_code for token in (bob, TOKEN)] == [201, 201]


def test_one_operator_drives_at_a_time_after_taking_over_and_by_fresh_input(fleet):
    def post(action, **body):
        return fleet.post(f"robots/ada/{action}", json=body, **by(TOKEN))

    def status():
        return fleet.get("status", **by(TOKEN)).json()

    def stick(driver, late_s=0.0):
        return post("drive", driver=driver, forward=1.0, turn=0.0, time=status()["wall_s"] - late_s).text

    assert "Take ada over first" in stick("a")
    assert post("take_over", driver="a").json()["robots"][0]["ok"]
    wait(lambda: status()["robots"][0]["taken_over"])
    assert "late input was dropped" in stick("a", late_s=1.0)
    wait(lambda: stick("a") == "{}")
    assert "Another operator" in post("hand_back", driver="b").text
    assert post("go_ahead", crossing="Gate").status_code == 409


def test_over_tls_the_commands_still_reach_it(tmp_path, monkeypatch):
    monkeypatch.setenv(TOKEN_VARIABLE, TOKEN)
    with running(Puppets(), TOKEN, tls=Tls(identity(tmp_path), identity(tmp_path))) as fleet:
        assert fleet.url.startswith("https://") and find_fleet(None).stop().confirmed == ["ada", "bo"]
        with pytest.raises(httpx.TransportError):
            httpx.get(
                fleet.url.replace("https", "http"), trust_env=False, verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            )
