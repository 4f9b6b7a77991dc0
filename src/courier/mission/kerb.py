"""Waiting at the kerb for a gap in the traffic."""

import math

from courier.geometry import norms
from courier.messages import People
from courier.mission.leave import Leave
from courier.readings import Message
from courier.robot import Profile
from courier.world.model import Level
from courier.world.passages import Passage

FAST_MPS, QUIET_S = 2.2, 2.0


class Kerb:
    def __init__(self, crossing: Passage, level: Level, profile: Profile) -> None:
        self._passed_at = -math.inf

    def observe(self, message: Message, now: float) -> None:
        if isinstance(message, People) and (norms(message.velocities) > FAST_MPS).any():
            self._passed_at = now

    def judge(self, now: float) -> Leave:
        return Leave(granted=True) if now - self._passed_at > QUIET_S else Leave(reason="waiting for a gap")
