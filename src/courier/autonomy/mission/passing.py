"""The passages that the robot is coming to or is in, from the first request until it is clear of them."""

import shapely

from courier.autonomy.mission.lease_client import LeaseClient
from courier.autonomy.mission.permission import Permission
from courier.autonomy.mission.transits import Transit, transit_for
from courier.core.geometry import length
from courier.core.messages import Estimate, Leg
from courier.core.profile import Profile
from courier.core.readings import Message
from courier.world.model import World
from courier.world.passages import Passage

ASK_M = 5.0  # before the waiting spot: early enough that the robot need not stop there
CLEAR_M = 0.5  # between the body and a passage that it has left


class Passing:
    def __init__(self, world: World, profile: Profile, lease_client: LeaseClient) -> None:
        self._world, self._profile, self._lease_client = world, profile, lease_client
        self._transits: dict[str, Transit] = {}
        self.occupied: set[str] = set()

    @property
    def through(self) -> tuple[str, ...]:
        return tuple(name for name, transit in self._transits.items() if transit.permission.granted)

    @property
    def wants(self) -> tuple[str, ...]:
        return tuple(name for name, transit in self._transits.items() if transit.leased)

    @property
    def riding(self) -> bool:
        return any(transit.riding for transit in self._transits.values())

    @property
    def waiting(self) -> tuple[str, Permission] | None:
        """The passage that it has no permission for."""
        return next(((name, t.permission) for name, t in self._transits.items() if not t.permission.granted), None)

    @property
    def crossing(self) -> Passage | None:
        """The one that it is coming to, or is on."""
        return next((t.passage for t in self._transits.values() if t.passage.kind == "crossing"), None)

    @property
    def is_crossing(self) -> bool:
        return any(t.permission.granted and t.passage.kind == "crossing" for t in self._transits.values())

    def observe(self, message: Message, now: float) -> None:
        for transit in self._transits.values():
            transit.observe(message, now)

    def hold(self, now: float) -> None:
        for transit in self._transits.values():
            transit.hold(now)

    def give_up(self, name: str) -> None:
        del self._transits[name]

    def update(self, estimate: Estimate, legs: tuple[Leg, ...] | None, now: float) -> list[Message]:
        """`legs` is None while the robot is going nowhere, and empty while its route is not known."""
        level = self._world.levels[estimate.level]
        if not (level.passages or self._transits):
            return []
        if legs and legs[0].level != estimate.level:
            legs = ()
        self._follow(estimate, legs, now)
        requests = []
        for name, transit in self._transits.items():
            if (
                transit.leased
                and name not in self.occupied
                and not (turn := self._lease_client.leave_for(name, now)).granted
            ):
                transit.permission = turn
                transit.hold(now)
            else:
                requests += transit.ask(estimate, legs or (), now)
        return requests

    def _follow(self, estimate: Estimate, legs: tuple[Leg, ...] | None, now: float) -> None:
        """Keep a transit for each passage that the robot is in, or is about to use."""
        level, xy, known = self._world.levels[estimate.level], estimate.pose.xy, self._transits
        near = level.passages_near(xy, self._profile.body.turning_radius_m + CLEAR_M)
        self.occupied = {p.name for p in near if p.name in (*self.through, *self.occupied) or p.holds(xy)}
        needed = set(self.occupied)
        if legs == ():
            needed |= known.keys() & level.passages.keys()
        elif legs:
            if known:
                needed |= known.keys() & {p.name for _, p in level.passages_on(shapely.LineString(legs[0].points))}
            needed |= {leg.name for leg in legs[1:2] if leg.name in known or length(legs[0].points) < ASK_M}
        self._transits = {
            name: known.get(name) or transit_for(level.passages[name], level, self._profile, now)
            for name in sorted(needed)
        }
