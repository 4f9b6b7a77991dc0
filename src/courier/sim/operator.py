"""The person who watches a simulated robot from afar. All that they do is give the go-ahead at a crossing."""

import math

import numpy as np

from courier.autonomy.schedule import Metronome
from courier.core.geometry import Array, norms
from courier.core.messages import GoAhead, MissionStatus
from courier.core.profile import Profile
from courier.core.readings import Message
from courier.sim.traffic import Traffic
from courier.world.model import Level

ATTENTION_S = (5.0, 20.0)  # from the robot's call to their looking
AGAIN_S = 5.0  # if it does not go
LOOKS_AWAY_S = 5.0  # after the call has ended
SET_OFF_S, SPARE_S = 3.0, 2.0  # what they allow on top of the drive
PACE = 0.65  # of the robot's top speed: what they count on
CROWDED_M = 1.0  # they wait while someone is this near to the crossing


class Operator:
    """They see the true traffic, and make no mistakes. A real one has a camera and a slow link."""

    def __init__(self, level: Level, traffic: Traffic, profile: Profile, rng: np.random.Generator) -> None:
        self._passages, self._traffic, self._rng = level.passages, traffic, rng
        self._speed_mps, self._looks = PACE * profile.limits.speed_mps, Metronome(0.25)
        self._called_to, self._is_called, self._ready_at, self._called_at = "", False, math.inf, -math.inf

    def hear(self, status: MissionStatus, now: float) -> None:
        self._is_called = status.needs_assist
        if status.needs_assist:
            if status.waiting_at != self._called_to or now > self._called_at + LOOKS_AWAY_S:
                self._ready_at = now + self._rng.uniform(*ATTENTION_S)
            self._called_to, self._called_at = status.waiting_at, now

    def act(self, robot: Array, people: Array, now: float) -> list[Message]:
        if not (self._is_called and now >= self._ready_at and self._looks.due(now)):
            return []
        crossing = self._passages[self._called_to]
        if any(crossing.distance_m(xy) < CROWDED_M for xy in people[norms(people - robot) < 30]):
            return []
        for spot, arrives_at in self._traffic.arrivals(crossing, now):
            if arrives_at < now + SET_OFF_S + math.dist(robot, spot) / self._speed_mps + SPARE_S:
                return []
        self._ready_at = now + AGAIN_S
        return [GoAhead(now, self._called_to)]
