"""Getting through one passage. Each kind has its own way of asking, and its own patience."""

import math

from courier.autonomy.mission.gap_acceptance import GapAcceptance
from courier.autonomy.mission.permission import GRANTED, Permission
from courier.core.messages import Estimate, Floor, Leg, PassageRequest, PassageState
from courier.core.profile import Profile
from courier.core.readings import Message, Odometry
from courier.world.model import Level
from courier.world.passages import Passage

DOOR_PATIENCE_S, LIFT_PATIENCE_S = 20.0, 60.0
ANSWER_AGE_S = 1.5
SEATED_M = 0.25  # from the middle of the car
SET_OFF_S, UNDER_WAY_MPS = 1.3, 0.4  # a gap that the robot is slow to use is no longer the gap that was judged


class Transit:
    """A narrow way, which needs nothing but its lease."""

    leased = True
    riding = False  # the robot must stand still, wherever its route leads

    def __init__(self, passage: Passage, now: float) -> None:
        self.passage, self.permission, self._since = passage, Permission(), now

    def observe(self, message: Message, now: float) -> None:
        pass

    def hold(self, now: float) -> None:
        """Restart the patience: the time so far was spent on something else."""
        self._since = now

    def is_inside(self, estimate: Estimate) -> bool:
        return self.passage.holds(estimate.pose.xy)

    def ask(self, estimate: Estimate, legs: tuple[Leg, ...], now: float) -> list[Message]:
        """Bring `leave` up to date, and return what must be sent to get it."""
        self.permission = GRANTED
        return []


class Crossing(Transit):
    leased = False

    def __init__(self, passage: Passage, level: Level, profile: Profile, now: float) -> None:
        super().__init__(passage, now)
        self._gaps, self._granted_at = GapAcceptance(passage, level, profile), -math.inf
        self._is_under_way = False

    def observe(self, message: Message, now: float) -> None:
        self._gaps.observe(message, now)
        if isinstance(message, Odometry):
            self._is_under_way = message.twist.v > UNDER_WAY_MPS

    def ask(self, estimate: Estimate, legs: tuple[Leg, ...], now: float) -> list[Message]:
        has_set_off = self.permission.granted and self.passage.distance_m(estimate.pose.xy) == 0
        if has_set_off or self.is_inside(estimate):
            self.permission = GRANTED
        elif not (self.permission.granted and (self._is_under_way or now - self._granted_at < SET_OFF_S)):
            self.permission = self._gaps.judge(now)
            self._granted_at = now
        return []


class Door(Transit):
    patience_s = DOOR_PATIENCE_S

    def __init__(self, passage: Passage, now: float) -> None:
        super().__init__(passage, now)
        self._state, self._heard_at = PassageState(now, passage.name, -1, False), -math.inf

    def observe(self, message: Message, now: float) -> None:
        if isinstance(message, PassageState) and message.name == self.passage.name:
            self._state, self._heard_at = message, now

    def ask(self, estimate: Estimate, legs: tuple[Leg, ...], now: float) -> list[Message]:
        kind = self.passage.kind
        if self._open_at(now) == estimate.level or self.is_inside(estimate):
            self.permission, self._since = GRANTED, now
        elif self._is_hopeless(now):
            self.permission = Permission(failure=f"{kind}_failed")
        else:
            self.permission = Permission(reason=f"waiting for the {kind}")
        return [PassageRequest(now, self.passage.name, estimate.level)]

    def _open_at(self, now: float) -> int | None:
        """The level at which it stands open."""
        return self._state.level if self._state.open and now - self._heard_at < ANSWER_AGE_S else None

    def _is_hopeless(self, now: float) -> bool:
        return not self._state.in_service or now - self._since > self.patience_s


class Lift(Door):
    """A door to get in by, a ride, and a door to get out by."""

    patience_s = LIFT_PATIENCE_S
    _bound_for = 0

    def ask(self, estimate: Estimate, legs: tuple[Leg, ...], now: float) -> list[Message]:
        is_next = len(legs) > 2 and legs[1].name == self.passage.name
        if is_next and not self.riding and estimate.pose.distance(self.passage.middle) < SEATED_M:
            self.riding, self._bound_for, self._since = True, legs[2].level, now
        return self._ride(estimate, now) if self.riding else super().ask(estimate, legs, now)

    def _ride(self, estimate: Estimate, now: float) -> list[Message]:
        open_at, hopeless = self._open_at(now), self._is_hopeless(now)
        if open_at is None or not (open_at == self._bound_for or hopeless):
            trapped = Permission(reason="trapped in the lift, and needs help", help=True)
            self.permission = trapped if hopeless else Permission(reason="riding the lift")
            return [PassageRequest(now, self.passage.name, self._bound_for)]
        if estimate.level == open_at:  # it gets out wherever the doors have opened
            self.riding, self.permission = (
                False,
                GRANTED if open_at == self._bound_for else Permission(failure="lift_failed"),
            )
        return [PassageRequest(now, self.passage.name, open_at), Floor(now, open_at)]


def transit_for(passage: Passage, level: Level, profile: Profile, now: float) -> Transit:
    if passage.kind == "crossing":
        return Crossing(passage, level, profile, now)
    return {"door": Door, "lift": Lift, "narrow": Transit}[passage.kind](passage, now)
