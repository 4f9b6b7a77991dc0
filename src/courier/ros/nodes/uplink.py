"""The node by which a real robot joins a dispatcher."""

import asyncio
import secrets
import time
from collections.abc import Callable
from pathlib import Path

from courier.core.tasks import LINK_TIMEOUT_S, Brief, Report
from courier.fleet.credentials import load_credential
from courier.fleet.protocol import hello_of
from courier.fleet.quic import Dialler, Hear
from courier.fleet.uplink import Uplink
from courier.ros.nodes.link import RobotLink, RosRobots
from courier.runs.run_config import RunConfig
from courier.world.formats.load import load_world

POLL_S = 0.02
PATIENCE_S = 2 * LINK_TIMEOUT_S  # before it complains


class UplinkNode(RobotLink):
    def __init__(self, config: RunConfig) -> None:
        super().__init__(config.profile)
        member = config.membership
        assert member
        credential = load_credential(Path(member.credential)) if member.credential else None
        token, certificate = (credential.token, credential.certificate) if credential else ("", None)
        hello = hello_of(member.name, token, secrets.token_hex(8), load_world(config.world), config.profile)
        self._dialler, self._member = Dialler(member.host, member.port, hello, certificate), member
        self._robots, self._heard_at = RosRobots({member.name: self}), time.monotonic()
        self.report_health(time.time, self._problem)

    def run(self, stopping: Callable[[], bool]) -> None:
        # A robot that has had a brief, even an empty one, enters nothing without a lease.
        reports: list[Report] = []
        while not (reports or stopping()):
            self._robots.brief(self._member.name, Brief(), reports.append)
            self._heard_at = time.monotonic()
            self.spin_until(lambda: reports or stopping(), 0.5)
        self.spin_until(lambda: self.is_ready or stopping())
        asyncio.run(self._converse(stopping))

    async def _converse(self, stopping: Callable[[], bool]) -> None:
        dialling = asyncio.create_task(self._dialler.run(self._begin))
        while not stopping():
            await asyncio.sleep(0 if self.handle_ready() else POLL_S)
            if dialling.done():
                dialling.result()

    def _begin(self, send: Callable[[bytes], None]) -> Hear:
        uplink = Uplink(self._member.name, self._robots, send)

        def hear(data: bytes) -> None:
            self._heard_at = time.monotonic()
            uplink.hear(data)

        return hear

    def _problem(self) -> str:
        if time.monotonic() - self._heard_at < PATIENCE_S:
            return ""
        if refusal := self._dialler.refusal:
            return f"it cannot join the fleet: {refusal.rstrip('.')}"
        return f"no word from the dispatcher at {self._member.host}, UDP port {self._member.port}"
