"""A code is judged by one rule, whichever way it comes."""

import pytest

from commands import called
from courier.autonomy.mission.mission import Mission, Order
from courier.autonomy.warmup import EMPTY_WORLD
from courier.core.errors import InputError
from courier.core.profile import load_profile
from courier.core.settings import load_settings
from courier.fleet.orders import Request
from courier.world.model import Place
from graphs import dispatcher_of


@pytest.mark.parametrize("code", ["-", "5", " ", "    ", "12\n34", "x" * 65])
def test_a_robot_a_fleet_and_the_send_command_refuse_the_same_codes(code, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))
    mission = Mission(EMPTY_WORLD, load_profile(), load_settings().mission)
    for order in (
        lambda: mission.deliver(Order(None, Place("hall", 20, 0), code), 0.0),
        lambda: dispatcher_of().submit(Request("Cafe", "Library", code=code), 0.0),
        lambda: called("send", "--to", "Library", "--code", code),
    ):
        with pytest.raises(InputError, match="4 to 64"):
            order()
