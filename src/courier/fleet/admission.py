"""Taking orders in: checking that the fleet can do each, and storing it once however often it is given."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from courier.core.codes import new_code
from courier.core.errors import InputError
from courier.core.messages import Spot, Zone
from courier.core.tasks import Action
from courier.fleet.orders import Conflict, Order, Request
from courier.fleet.rounds import FULL, Carrier, Stop, charge_needed
from courier.fleet.store import Store
from courier.fleet.travel import Travel, spot_of
from courier.world.model import Place
from courier.world.places import find_place
from courier.world.routing import Ways

MAX_OPEN_ORDERS = 20_000


class Admission:
    def __init__(self, travel: Travel, store: Store) -> None:
        self._travel, self._store = travel, store
        self._open_ways: Ways | None = None  # while an operator has closed any
        self.shut_off = lru_cache(10_000)(self._find_shut_off)
        self._find = lru_cache(10_000)(self._look_up)
        self._is_in_range = lru_cache(10_000)(self._reckon_range)

    def close_paths(self, zones: Sequence[Zone]) -> None:
        travel = self._travel
        world = travel.world.with_zones(zones)
        self._open_ways = Ways(world, travel.profile) if world.levels != travel.world.levels else None
        self.shut_off.cache_clear()

    @property
    def has_closures(self) -> bool:
        return self._open_ways is not None

    def draft(self, request: Request, now: float) -> Order:
        """The order that a request would make, or an error that says why it cannot be done."""
        pickup, dropoff = self._place("pickup", request.pickup), self._place("drop-off", request.dropoff)
        ready, payload_kg = now if request.ready is None else request.ready, self._travel.profile.body.max_payload_kg
        if pickup == dropoff:
            raise InputError(f"The pickup and the drop-off are both '{pickup.name}'.")
        if request.weight_kg > payload_kg:
            raise InputError(f"The parcel is too heavy: {request.weight_kg:g} kg, and a robot takes {payload_kg:g} kg.")
        if request.deadline is not None and request.deadline < ready:
            before = "has already passed" if request.ready is None else "is before the ready time"
            raise InputError(f"The deadline {before}, by {ready - request.deadline:g} s.")
        if cause := self.shut_off(pickup, dropoff):
            raise InputError(f"It cannot be delivered: {cause}.")
        if not self._is_in_range(pickup, dropoff):
            raise InputError(f"A full battery would not last from '{pickup.name}' to '{dropoff.name}' and a charger.")
        details = request.weight_kg, request.key, request.note, request.row, request.hold_code
        return Order(request.id, pickup, dropoff, ready, request.deadline, *details, sender=request.sender)

    def accept(self, requests: Sequence[Request], now: float, **facts: float) -> list[Order | InputError]:
        """For each request its order, whether new or already there, or why it is refused. All are stored at once."""
        store, codes, results = self._store, dict[Order, str](), list[Order | InputError]()
        given_ids, ids, keys = {request.id for request in requests}, set[str](), dict[str, Order]()
        numbers = map(str, itertools.count(len(store.orders) + 1))
        for request in requests:
            try:
                order = self._earlier(request, keys)
                if order is None:
                    order = self.draft(request, now)
                    if order.id in store.orders or order.id in ids:
                        raise Conflict(f"There is already an order with the id '{order.id}'.")
                    if len(store.open) + len(codes) >= MAX_OPEN_ORDERS:
                        raise InputError(f"The limit of {MAX_OPEN_ORDERS:,} open orders is reached.")
                    free = (number for number in numbers if number not in store.orders and number not in given_ids)
                    order = keys[order.key] = replace(order, id=order.id or next(free))
                    codes[order] = request.code or new_code()
                    ids.add(order.id)
                results.append(order)
            except InputError as error:
                results.append(error)
        if codes:
            store.accept(codes, clock=now, **facts)
        return results

    def _earlier(self, request: Request, batch: dict[str, Order]) -> Order | None:
        """The order that has the request's key. A client that counts from now gives other times when it tries again."""
        order = self._store.orders.get(self._store.keys.get(request.key, "")) or batch.get(request.key)
        if not (request.key and order):
            return None
        same = [self._find(request.pickup), self._find(request.dropoff), request.weight_kg]
        same_times = request.row is None or (
            request.ready in (None, order.ready) and request.deadline == order.deadline
        )
        code = self._store.code(order.id) if order.id in self._store.orders else request.code
        same_words = request.row is None or (request.note == order.note and request.code in ("", code))
        if same != [order.pickup, order.dropoff, order.weight_kg] or not (same_times and same_words):
            raise Conflict(f"Order {order.id} was already accepted with other details, and stays as it was.")
        return order

    def _place(self, role: str, text: str) -> Spot:
        if isinstance(found := self._find(text), str):
            raise InputError(f"Bad {role}. {found}")
        return found

    def _look_up(self, text: str) -> Spot | str:
        try:
            spot = spot_of(find_place(self._travel.world, text))
        except InputError as error:
            return str(error)
        return f"'{spot.name}' is unreachable: it is {problem}." if (problem := self._travel.problem_at(spot)) else spot

    def _find_shut_off(self, pickup: Spot, dropoff: Spot) -> str:
        """Why the closed paths bar a trip, or nothing if they do not."""
        if not (ways := self._open_ways):
            return ""
        start, end = (Place(spot.name, spot.x, spot.y, spot.level) for spot in (pickup, dropoff))
        if not ways.reachable((*ways.world.places, start))[-1]:
            return f"with the paths that are closed now, '{start.name}' is cut off from the other places"
        problem = ways.problem(start, end)
        return problem and f"with the paths that are closed now, '{end.name}' is {problem}"

    def _reckon_range(self, pickup: Spot, dropoff: Spot) -> bool:
        travel, order = self._travel, Order("", pickup, dropoff, 0.0, None, 0.0)
        stops = [Stop(Action.PICKUP, order), Stop(Action.DROPOFF, order)]
        needed = charge_needed(travel, Carrier("", pickup, 0.0, FULL, 0.0), stops)
        return bool(needed + travel.charge_to_charger([pickup])[0] <= FULL)
