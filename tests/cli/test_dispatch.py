"""`courier dispatch`, as a process."""

import shutil
import stat
from contextlib import ExitStack
from pathlib import Path

import pytest

from commands import called
from consoles import wait
from courier.bench.fleet import pilot
from courier.bench.fleet.dispatcher_process import DispatcherProcess
from courier.bench.fleet.radio import Radio
from courier.core.errors import InputError
from courier.core.files import write_yaml
from courier.ros.domains import Claim
from courier.web.address import TOKEN_VARIABLE
from courier.web.api.errors import ApiError

RELEASED = Path(__file__).parents[1] / "released"


@pytest.fixture(autouse=True)
def at_home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))


def test_it_goes_on_from_the_released_store_and_lets_people_in_and_out(tmp_path):
    shutil.copytree(RELEASED / "fleet", run := tmp_path / "dispatcher")
    with DispatcherProcess(tmp_path, ()) as dispatcher:
        api, known = dispatcher.api, [robot.name for robot in dispatcher.api.status().robots]
        assert api.call("GET", "orders")["orders"][0]["status"] == "delivered"
        assert api.call("POST", "orders/A2/link")["link"].startswith(f"http://127.0.0.1:{dispatcher.port}/parcel.html#")
        assert [api.call("POST", f"robots/{name}/remove") for name in known] == [{"removed": "robot1"}]
        assert api.stop().confirmed == [] and api.status().stop is None

        token = called("access", "grant", "sender", "ann", "--run", run).stdout.strip().partition("#")[2]
        assert api.call("POST", "orders", {"pickup": "Cafe", "dropoff": "Library"}, token)["sender"] == "ann"
        called("access", "revoke", "sender", "ann", "--run", run)
        with pytest.raises(ApiError, match="has a token"):
            api.call("GET", "orders", token=token)
    called("access", "grant", "robot", "ada", "--run", run)
    listed = called("access", "list", "--run", run).stdout.split()
    assert listed[3:] == ["robot", "ada", "granted", "sender", "ann", "revoked"]
    assert {stat.S_IMODE(path.stat().st_mode) for path in (Path("ada.credential"), run / "access/dispatcher.pem")} == {
        0o600
    }
    assert not any(token.encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("dispatch --console 0.0.0.0", "Give --certificate"),
        ("dispatch --certificate none.pem", "Cannot use none.pem"),
        ("access grant robot ada", "holds no dispatcher"),
        ("robot --profile generic --world room --dispatcher https://dispatch.invalid", "needs a --credential"),
        ("robot --profile generic --world room --dispatcher http://localhost:port", "takes the address"),
        ("robot --profile generic --world room --dispatcher localhost --credential none", "no credential 'none'"),
        ("robot --profile generic --dispatcher localhost", "the fleet's --world"),
    ],
)
def test_what_would_be_unsafe_or_cannot_work_is_refused_before_anything_starts(words, cause, monkeypatch):
    monkeypatch.setenv(TOKEN_VARIABLE, "correct-horse-battery")
    for command in ("robot", "dispatch"):
        monkeypatch.setattr(f"courier.cli.{command}.until_interrupted", lambda: None)  # Ctrl-C stays pytest's
    with pytest.raises(InputError, match=cause):
        called(*words.split())
    assert not Path("runs").exists()


@pytest.mark.long
def test_a_robot_on_a_stand_in_joins_and_delivers_to_a_recipients_link(tmp_path, monkeypatch):
    monkeypatch.setitem(pilot.PLACES, "West", (-5.5, 2.5))
    monkeypatch.setitem(pilot.PLACES, "East", (-5.5, 0.5))
    write_yaml(
        site := tmp_path / "site.yaml", pilot.SITE | {"places": {name: [*xy] for name, xy in pilot.PLACES.items()}}
    )
    with ExitStack() as running:
        dispatcher = running.enter_context(DispatcherProcess(tmp_path, (f"--world={site}", *pilot.HANDOVER), 60.0))
        (claim := Claim(None, Path())).release()
        robot = pilot.Robot(
            "ada", claim.domain, running.enter_context(Radio(dispatcher.port, 0.1, 0.1, 0)), tmp_path, running
        )
        people = pilot.Pilot(dispatcher, {"ada": robot}, None)
        monkeypatch.setattr(people, "_mishaps", lambda: iter(()))
        assert [order.status for order in people.run(1).orders] == ["delivered"] and people.misses_m["1"] < 0.5
        assert dispatcher.api.stop().confirmed == ["ada"]
        wait(lambda: robot.finished("awaiting_code") == 1)
    assert "estop" in (robot.folder / "robot/logs/safety.log").read_text()
