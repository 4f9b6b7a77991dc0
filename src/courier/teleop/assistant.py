"""Shared autonomy: infer where the operator wants to go, and help them get there."""

import math

from courier.geometry import Twist
from courier.messages import Intent
from courier.readings import Message, Odometry
from courier.robot import Profile
from courier.settings import Settings
from courier.world.model import World


class Assistant:
    def __init__(self, world: World, profile: Profile, settings: Settings) -> None:
        self._odometry: Odometry | None = None

    def observe(self, message: Message, now: float) -> None:
        if isinstance(message, Odometry):
            self._odometry = message

    def help(self, asked: Twist, now: float, strength: float) -> tuple[Twist, tuple[Intent, ...]]:
        """The command to give the gate, and what the operator may mean, likeliest first."""
        return asked, (Intent("none of these", math.nan, math.nan, 1.0),)
