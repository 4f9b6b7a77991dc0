"""What every strategy of dispatch works with: robots as carriers, and the rounds of stops that it gives them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from courier.core.energy import CHARGE_PER_S, RESERVE
from courier.core.geometry import Array
from courier.core.messages import Spot
from courier.core.settings import Handover
from courier.core.tasks import Action
from courier.fleet.orders import Order
from courier.fleet.travel import Travel

FULL = 0.98
WORKING_CHARGE = RESERVE + 0.05  # a robot that ran low stays on its charger until it has this much
SOON_S = 300.0  # orders that are ready within this time compete by their deadlines
PATIENCE_S = 3600.0  # an order with no deadline ranks as if it had one this long after it is ready
LEAST_WAVE, WAVE_PER_ROBOT = 14, 2
USUAL_HANDOVER = Handover()


class Stop(NamedTuple):
    action: Action
    order: Order

    @property
    def place(self) -> Spot:
        return self.order.dropoff if self.action is Action.DROPOFF else self.order.pickup


@dataclass(frozen=True)
class Carrier:
    """A robot as it will be once it has ended the task that it is bound to."""

    name: str
    place: Spot
    free_at: float
    charge: float
    capacity_kg: float
    aboard: tuple[Order, ...] = ()
    compartments: int = 1
    handover: Handover = USUAL_HANDOVER

    @property
    def unloading(self) -> list[Stop]:
        return [Stop(Action.RETURN if order.failure else Action.DROPOFF, order) for order in self.aboard]


Rounds = dict[str, list[Stop]]  # by robot. Each unloads what is aboard, and an order that none can take is left out
Strategy = Callable[[Travel, Sequence[Carrier], Sequence[Order]], Rounds]


def open_s(handover: Handover, action: Action) -> float:
    return handover.unloading_s if action is Action.DROPOFF else handover.loading_s


def handling_s(handover: Handover, action: Action) -> float:
    """From arriving at a stop to leaving it, on average."""
    return open_s(handover, action) + handover.coming_s * (action is Action.DROPOFF)


def urgency(order: Order) -> float:
    return order.ready + PATIENCE_S if order.deadline is None else order.deadline


def in_turn(orders: Sequence[Order], now: float) -> list[Order]:
    return sorted(orders, key=lambda order: (max(order.ready, now + SOON_S), urgency(order)))


def wave_size(carriers: Sequence[Carrier]) -> int:
    """How many orders are planned together. It bounds the work of a replan, however long the backlog."""
    return max(LEAST_WAVE, WAVE_PER_ROBOT * len(carriers))


def may_take(order: Order, carriers: Sequence[Carrier]) -> list[int]:
    """The carriers that have not failed to collect it before, or all if all have."""
    untried = [index for index, carrier in enumerate(carriers) if carrier.name not in order.failed_by]
    return untried or list(range(len(carriers)))


def _legs(travel: Travel, carrier: Carrier, stops: Sequence[Stop]) -> tuple[Array, Array, Array]:
    """For each stop: the seconds of driving to it and of handling there, and the charge that both take."""
    places = [stop.place for stop in stops]
    metres, seconds = map(np.diagonal, travel.rides([carrier.place, *places[:-1]], places))
    handling = np.array([handling_s(carrier.handover, stop.action) for stop in stops])
    return seconds, handling, travel.charge_for(metres, seconds + handling)


def charge_needed(travel: Travel, carrier: Carrier, stops: Sequence[Stop]) -> float:
    """To make the stops, and then reach a charger with the reserve untouched."""
    last = stops[-1].place if stops else carrier.place
    return float(_legs(travel, carrier, stops)[2].sum() + travel.charge_to_charger([last])[0]) + RESERVE


def follow(travel: Travel, carrier: Carrier, stops: Sequence[Stop]) -> tuple[list[float], Carrier]:
    """When each stop will be done, and the carrier after a whole round."""
    driving, handling, charge = _legs(travel, carrier, stops)
    clock, times = carrier.free_at, []
    for stop, driving_s, standing_s in zip(stops, driving.tolist(), handling.tolist(), strict=True):
        clock = max(clock + driving_s, stop.order.ready) + standing_s
        times.append(clock)
    waiting_s = clock - carrier.free_at - driving.sum() - handling.sum()
    left = carrier.charge - float(charge.sum() + travel.charge_for(0.0, waiting_s))
    place = stops[-1].place if stops else carrier.place
    return times, replace(carrier, place=place, free_at=clock, charge=max(0.0, left), aboard=())


def recharged(travel: Travel, carrier: Carrier, charger: Spot, charge: float) -> Carrier:
    metres, seconds = travel.between(carrier.place, charger)
    lacking = charge - carrier.charge + float(travel.charge_for(metres, seconds))
    return replace(carrier, place=charger, free_at=carrier.free_at + seconds + lacking / CHARGE_PER_S, charge=charge)
