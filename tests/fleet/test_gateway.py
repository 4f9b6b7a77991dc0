"""The real link, on loopback."""

import asyncio
import socket
import threading
from contextlib import ExitStack, closing, suppress
from types import SimpleNamespace

import pytest

from commands import YARD
from consoles import wait
from courier.bench.fleet.radio import Radio
from courier.core.profile import load_profile
from courier.fleet import gateway as module
from courier.fleet.credentials import issue, load_credential
from courier.fleet.gateway import Gateway
from courier.fleet.grants import Grants
from courier.fleet.protocol import hello_of
from courier.fleet.quic import Dialler
from courier.world.formats.load import load_world


@pytest.fixture
def site(tmp_path):
    """`listen` starts a gateway, and `dial` a robot that says each thing back."""
    world, running = load_world(YARD), ExitStack()
    with socket.socket(type=socket.SOCK_DGRAM) as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]

    def listen(is_on_loopback=True):
        return running.enter_context(closing(Gateway(tmp_path, world, is_on_loopback).listen("127.0.0.1", port)))

    def credential(name, run=tmp_path):
        issue(run, name, tmp_path / "credential")
        return load_credential(tmp_path / "credential")

    def dial(name, token="", certificate=None, port=port, **changes):
        hello = hello_of(name, token, "boot", world, load_profile()).model_copy(update=changes)
        dialler, done = Dialler("127.0.0.1", port, hello, certificate), threading.Event()

        async def talk():
            task = asyncio.create_task(dialler.run(lambda send: lambda data: send(data[-5000:])))
            await asyncio.to_thread(done.wait)
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task

        (thread := threading.Thread(target=asyncio.run, args=(talk(),))).start()
        running.callback(thread.join)
        running.callback(done.set)
        return dialler

    with running:
        yield SimpleNamespace(listen=listen, dial=dial, credential=credential, port=port, grants=Grants(tmp_path))


def echoes(gateway, name, data=b"ping"):
    gateway.send(name, data)
    return (name, data[-5000:]) in [(each.robot, each.data) for each in gateway.advance(False)]


def test_messages_of_any_size_get_through_a_poor_link(site):
    gateway = site.listen()
    with Radio(site.port, loss=0.1, delay_s=0.01, seed=0) as radio:
        site.dial("ada", port=radio.port)
        wait(lambda: echoes(gateway, "ada"))
        gateway.send("ada", long := b"0123456789" * 3000)
        wait(lambda: any(each.data == long[-5000:] for each in gateway.advance(False)))


def test_a_robot_needs_its_own_credential_and_loses_the_link_when_that_is_revoked(site, monkeypatch):
    monkeypatch.setattr(module, "REVIEW_S", 0.05)
    gateway = site.listen(is_on_loopback=False)
    bare = site.dial("ada")
    wait(lambda: "needs a --credential" in bare.refusal)
    ada = site.credential("ada")
    with site.grants.granting("operator", "bo") as not_a_robots:
        pass
    for refused in (site.dial("bo", ada.token, ada.certificate), site.dial("bo", not_a_robots, ada.certificate)):
        wait(lambda refused=refused: "not valid" in refused.refusal)
    assert gateway.advance(False) == []
    robot = site.dial("ada", ada.token, ada.certificate)
    wait(lambda: echoes(gateway, "ada"))
    site.grants.revoke("robot", "ada")
    wait(lambda: "not valid" in robot.refusal)
    gateway.advance(False)
    assert not any(echoes(gateway, "ada") for _ in range(5))


def test_a_robot_tells_nothing_to_another_dispatcher(site, tmp_path):
    gateway, elsewhere = site.listen(), site.credential("ada", tmp_path / "elsewhere")
    robot = site.dial("ada", elsewhere.token, elsewhere.certificate)
    wait(lambda: robot.refusal)
    assert gateway.advance(False) == []


@pytest.mark.parametrize(
    ("name", "changes", "cause"),
    [
        ("bo", {"world": 1}, "other places or passages"),
        ("bo", {"height_m": 0.05}, "cannot both see each other"),
        ("ada", {"boot": "another"}, "another robot of that name"),
        ("bo", {"boot": "x" * 20_000}, "at most 16,384 bytes"),
    ],
)
def test_a_robot_that_does_not_fit_is_told_why(site, name, changes, cause):
    gateway = site.listen()
    site.dial("ada")
    wait(lambda: echoes(gateway, "ada"))
    second = site.dial(name, **changes)
    wait(lambda: echoes(gateway, "ada") and cause in second.refusal)
