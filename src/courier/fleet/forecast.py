"""Who would deliver each order and when, by planning ahead with no robot moving."""

from bisect import insort
from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from courier.core.settings import Settings
from courier.core.tasks import Action
from courier.fleet.charging import next_to_charge
from courier.fleet.orders import Order
from courier.fleet.rounds import (
    FULL,
    SOON_S,
    WORKING_CHARGE,
    Carrier,
    Rounds,
    Strategy,
    follow,
    recharged,
    urgency,
    wave_size,
)
from courier.fleet.travel import Travel


class Promise(NamedTuple):
    robot: str
    picked_up_at: float
    delivered_at: float

    def is_late_for(self, order: Order) -> bool:
        return order.deadline is not None and self.delivered_at > order.deadline


def plan_from_rest(
    strategy: Strategy, travel: Travel, robots: Sequence[str], orders: Sequence[Order], settings: Settings
) -> dict[str, Promise]:
    """The whole plan, by order, for robots that stand charged at the first order's pickup."""
    room = travel.profile.body.max_payload_kg, (), settings.mission.compartments, settings.handover
    carriers = [Carrier(name, orders[0].pickup, 0.0, 1.0, *room) for name in robots if orders]
    return {order: promise for wave in waves(strategy, travel, carriers, orders) for order, promise in wave.items()}


def waves(
    strategy: Strategy, travel: Travel, carriers: Sequence[Carrier], orders: Sequence[Order]
) -> Iterator[dict[str, Promise]]:
    """Plan all the orders in waves, each from where the last leaves the robots. A flat robot never queues to charge."""
    backlog, size, all_charged = _Backlog(orders), wave_size(carriers), False
    full_at = dict[str, float]()  # of each robot that was sent to charge
    while carriers:
        wave = backlog.take(size, min(carrier.free_at for carrier in carriers))
        rounds = strategy(travel, carriers, wave)
        promises, carriers = _promises(travel, carriers, rounds)
        yield promises
        left_out = [order for order in wave if order.id not in promises]
        hopeless = (all_charged and len(left_out) == len(wave)) or not travel.chargers
        if all_charged := bool(left_out and not hopeless):
            backlog.put_back(left_out)
        if not backlog:
            return
        # If a flat robot waited for the last one to run out, that one would get whole waves, which are slow to plan.
        flat = {c.name for c in carriers if all_charged or (c.charge < WORKING_CHARGE and not rounds[c.name])}
        now = max([c.free_at for c in carriers if c.free_at != full_at.get(c.name)] or [0.0])
        charging = {name for name, at in full_at.items() if at > now}
        flat |= next_to_charge(travel, {c.name: c.charge for c in carriers}, charging, len(travel.chargers))
        carriers = [_filled_up(travel, c) if c.name in flat and travel.chargers else c for c in carriers]
        full_at |= {c.name: c.free_at for c in carriers if c.name in flat}


class _Backlog:
    """Gives out orders as `in_turn` ranks them, without sorting them all for each wave."""

    def __init__(self, orders: Sequence[Order]) -> None:
        self._soon: list[Order] = []
        self._later = deque(sorted(orders, key=lambda order: (order.ready, urgency(order))))

    def __bool__(self) -> bool:
        return bool(self._soon or self._later)

    def take(self, count: int, now: float) -> list[Order]:
        while self._later and self._later[0].ready <= now + SOON_S:
            insort(self._soon, self._later.popleft(), key=urgency)
        taken, self._soon = self._soon[:count], self._soon[count:]
        return taken + [self._later.popleft() for _ in range(min(count - len(taken), len(self._later)))]

    def put_back(self, orders: Sequence[Order]) -> None:
        self._later.extendleft(reversed(orders))


def _promises(travel: Travel, carriers: Sequence[Carrier], rounds: Rounds) -> tuple[dict[str, Promise], list[Carrier]]:
    """Also the carriers after their rounds."""
    promises, after = {}, []
    for carrier in carriers:
        times, unloaded = follow(travel, carrier, rounds[carrier.name])
        picked_up = {order.id: order.picked_up_at or carrier.free_at for order in carrier.aboard}
        for (action, order), done_at in zip(rounds[carrier.name], times, strict=True):
            if action is Action.PICKUP:
                picked_up[order.id] = done_at
            elif action is Action.DROPOFF:
                promises[order.id] = Promise(carrier.name, picked_up[order.id], done_at - carrier.handover.unloading_s)
        after.append(unloaded)
    return promises, after


def _filled_up(travel: Travel, carrier: Carrier) -> Carrier:
    nearest = travel.rides([carrier.place], travel.chargers).seconds.argmin()
    return recharged(travel, carrier, travel.chargers[nearest], FULL)
