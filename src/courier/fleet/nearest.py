"""The baseline: the most urgent order that is ready goes to the nearest free robot.

So that the comparison is fair, the robot takes along whatever else is ready at that place and fits, drops off at the
nearest place first, and is sent ahead to an order that is not ready yet.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from courier.core.messages import Spot
from courier.core.tasks import Action
from courier.fleet.orders import Order
from courier.fleet.rounds import Carrier, Rounds, Stop, charge_needed, follow, may_take, urgency
from courier.fleet.travel import Travel


def nearest_robot(travel: Travel, carriers: Sequence[Carrier], orders: Sequence[Order]) -> Rounds:
    rounds = {carrier.name: _nearest_first(travel, carrier.place, carrier.unloading) for carrier in carriers}
    fleet = [follow(travel, carrier, rounds[carrier.name])[1] for carrier in carriers]
    waiting = sorted(orders, key=urgency)
    while waiting and fleet:
        now = max(min(carrier.free_at for carrier in fleet), min(order.ready for order in waiting))
        order = next(order for order in waiting if order.ready <= now)
        waiting.remove(order)
        metres, seconds = map(np.ravel, travel.rides([carrier.place for carrier in fleet], [order.pickup]))
        load, stops = [order], [Stop(Action.PICKUP, order), Stop(Action.DROPOFF, order)]
        from_pickup = charge_needed(travel, replace(fleet[0], place=order.pickup), stops)
        needed = travel.charge_for(metres, seconds) + from_pickup  # for all at once, since in a low fleet most refuse
        able = [i for i in may_take(order, fleet) if needed[i] <= fleet[i].charge and _fits(load, fleet[i])]
        if not able:
            continue
        index = min(able, key=lambda i: (max(now, fleet[i].free_at), seconds[i]))
        carrier = fleet[index]
        arrives_at = max(now, carrier.free_at + seconds[index])
        for other in [each for each in waiting if each.pickup == order.pickup and each.ready <= arrives_at]:
            if longer := _round(travel, carrier, [*load, other]):
                load, stops = [*load, other], longer
                waiting.remove(other)
        rounds[carrier.name] += stops
        fleet[index] = follow(travel, carrier, stops)[1]
    return rounds


def _fits(load: Sequence[Order], carrier: Carrier) -> bool:
    return len(load) <= carrier.compartments and sum(order.weight_kg for order in load) <= carrier.capacity_kg


def _round(travel: Travel, carrier: Carrier, load: Sequence[Order]) -> list[Stop]:
    """The stops for parcels from one place, or none if they are beyond the carrier's capacity or charge."""
    if not _fits(load, carrier):
        return []
    dropoffs = _nearest_first(travel, load[0].pickup, [Stop(Action.DROPOFF, order) for order in load])
    stops = [Stop(Action.PICKUP, order) for order in load] + dropoffs
    return stops if charge_needed(travel, carrier, stops) <= carrier.charge else []


def _nearest_first(travel: Travel, place: Spot, stops: list[Stop]) -> list[Stop]:
    ordered = []
    while stops:
        ordered.append(stops.pop(int(travel.rides([place], [stop.place for stop in stops]).seconds.argmin())))
        place = ordered[-1].place
    return ordered
