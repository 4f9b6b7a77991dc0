"""The task planner: pickup and delivery with time windows, capacity and charge, by OR-Tools' routing solver.

The nodes are one start for each carrier, then the stops, then one end that stands for "the nearest charger".
"""

import math
from collections.abc import Callable, Sequence

import numpy as np
from ortools.constraint_solver import pywrapcp, routing_enums_pb2
from ortools.util.optional_boolean_pb2 import BOOL_FALSE

from courier.core.energy import RESERVE
from courier.core.geometry import Array
from courier.core.tasks import Action
from courier.fleet.nearest import nearest_robot
from courier.fleet.orders import MAX_AHEAD_S, Order
from courier.fleet.rounds import Carrier, Rounds, Stop, charge_needed, handling_s, may_take
from courier.fleet.travel import Travel

# Costs, for each second.
DRIVING, LYING_READY, LATE = 3, 1, 40
MARGIN_S = 30.0  # it aims this far ahead of each deadline, since journeys vary
LEFT_OUT = 10**13  # dearer than any lateness
HORIZON_S = 4 * MAX_AHEAD_S
CHARGE_UNITS, GRAMS = 10**6, 1000
MAX_SOLUTIONS, MAX_GROUP = 60, 6  # a count bounds the search, and not a time, so the same input gives the same plan
# The other operators cost more than they gain.
OPERATORS = ("light_relocate_pair", "exchange_pair", "cross", "relocate", "make_active")


def optimize(travel: Travel, carriers: Sequence[Carrier], orders: Sequence[Order]) -> Rounds:
    """The search grows with the cube of the fleet, so a large one is split: by where a rough plan sends each robot."""
    if len(carriers) <= MAX_GROUP:
        return _plan_together(travel, carriers, orders)
    rough = nearest_robot(travel, carriers, orders)

    def heading(carrier: Carrier) -> tuple[int, float, float]:
        place = next((stop.place for stop in rough[carrier.name] if stop.action is Action.PICKUP), carrier.place)
        return place.level, place.x, place.y

    lined_up, rounds = sorted(carriers, key=heading), Rounds()
    for members in np.array_split(np.arange(len(carriers)), math.ceil(len(carriers) / MAX_GROUP)):
        group = [lined_up[member] for member in members]
        share = [order for each in group for action, order in rough[each.name] if action is Action.PICKUP]
        rounds |= _plan_together(travel, group, share)
    return rounds


def _plan_together(travel: Travel, carriers: Sequence[Carrier], orders: Sequence[Order]) -> Rounds:
    rounds = {carrier.name: carrier.unloading for carrier in carriers}
    stops = [stop for unloading in rounds.values() for stop in unloading]
    stops += [Stop(action, order) for order in orders for action in (Action.PICKUP, Action.DROPOFF)]
    if carriers and stops:
        for name, chosen in _Problem(travel, carriers, stops).solve().items():
            rounds[name] = chosen + [stop for stop in rounds[name] if stop not in chosen]
    return rounds


class _Problem:
    def __init__(self, travel: Travel, carriers: Sequence[Carrier], stops: Sequence[Stop]) -> None:
        self._carriers, self._stops, count = carriers, stops, len(carriers)
        end = count + len(stops)
        self._manager = pywrapcp.RoutingIndexManager(end + 1, count, list(range(count)), [end] * count)
        self._model = pywrapcp.RoutingModel(self._manager)
        self._indices = [self._manager.NodeToIndex(node) for node in range(count, end)]

        places = [*(carrier.place for carrier in carriers), *(stop.place for stop in stops)]
        metres, seconds = np.zeros((2, end + 1, end + 1))
        metres[:end, count:end], seconds[:end, count:end] = travel.rides(places, places[count:])
        self._model.SetArcCostEvaluatorOfAllVehicles(self._register(DRIVING * seconds))
        seconds[:end, count:end] += [handling_s(carriers[0].handover, stop.action) for stop in stops]
        charge = travel.charge_for(metres, seconds)
        charge[count:end, end] = travel.charge_to_charger(places[count:])
        self._pair_up(self._add_time(seconds))
        self._add_load("grams", lambda order: round(order.weight_kg * GRAMS), lambda c: round(c.capacity_kg * GRAMS))
        self._add_load("parcels", lambda _: 1, lambda carrier: carrier.compartments)
        self._add_charge(travel, charge)

    def solve(self) -> Rounds:
        search = pywrapcp.DefaultRoutingSearchParameters()
        search.first_solution_strategy = routing_enums_pb2.FirstSolutionStrategy.LOCAL_CHEAPEST_COST_INSERTION
        search.local_search_metaheuristic = routing_enums_pb2.LocalSearchMetaheuristic.GREEDY_DESCENT
        search.solution_limit = MAX_SOLUTIONS
        for operator in search.local_search_operators.DESCRIPTOR.fields_by_name:
            if operator.removeprefix("use_") not in OPERATORS:
                setattr(search.local_search_operators, operator, BOOL_FALSE)
        model, stop_at = self._model, dict(zip(self._indices, self._stops, strict=True))
        solution, rounds = model.SolveWithParameters(search), Rounds()
        for vehicle, carrier in enumerate(self._carriers if solution else ()):
            index, rounds[carrier.name] = model.Start(vehicle), []
            while (index := solution.Value(model.NextVar(index))) in stop_at:
                rounds[carrier.name].append(stop_at[index])
        return rounds

    def _register(self, matrix: Array) -> int:
        return int(self._model.RegisterTransitMatrix(np.ceil(matrix).astype(np.int64).tolist()))

    def _add_time(self, seconds: Array) -> pywrapcp.RoutingDimension:
        """A node's time is when its stop is done, counted from when the first carrier is free."""
        self._model.AddDimension(self._register(seconds), HORIZON_S, HORIZON_S, False, "time")
        time, zero = self._model.GetDimensionOrDie("time"), min(carrier.free_at for carrier in self._carriers)

        def tick(moment: float) -> int:
            return max(0, round(moment - zero))

        for vehicle, carrier in enumerate(self._carriers):
            time.CumulVar(self._model.Start(vehicle)).SetValue(tick(carrier.free_at))
        for index, (action, order) in zip(self._indices, self._stops, strict=True):
            if action is Action.PICKUP:
                time.CumulVar(index).SetMin(tick(order.ready + self._carriers[0].handover.loading_s))
            if action is Action.DROPOFF and order.deadline is not None:
                time.SetCumulVarSoftUpperBound(index, tick(order.deadline - MARGIN_S), LATE)
            else:
                time.SetCumulVarSoftUpperBound(index, tick(order.ready), LYING_READY)
        return time

    def _pair_up(self, time: pywrapcp.RoutingDimension) -> None:
        """Tie each drop-off to its pickup, or to the robot that has the parcel."""
        model, solver, indices = self._model, self._model.solver(), iter(self._indices)
        for vehicle, carrier in enumerate(self._carriers):
            for _, index in zip(carrier.aboard, indices, strict=False):
                model.AddDisjunction([index], 10 * LEFT_OUT)
                model.VehicleVar(index).SetValues([-1, vehicle])
        orders = [order for action, order in self._stops if action is Action.PICKUP]
        for order, pickup, dropoff in zip(orders, indices, indices, strict=True):
            model.AddPickupAndDelivery(pickup, dropoff)
            solver.Add(model.VehicleVar(pickup) == model.VehicleVar(dropoff))
            solver.Add(time.CumulVar(pickup) <= time.CumulVar(dropoff))
            model.AddDisjunction([pickup], LEFT_OUT)
            model.AddDisjunction([dropoff], LEFT_OUT)
            if order.failed_by:
                model.VehicleVar(pickup).SetValues([-1, *may_take(order, self._carriers)])

    def _add_load(self, name: str, size: Callable[[Order], int], room: Callable[[Carrier], int]) -> None:
        aboard = [sum(map(size, carrier.aboard)) for carrier in self._carriers]
        changes = [size(order) if action is Action.PICKUP else -size(order) for action, order in self._stops]
        limits = [max(load, room(carrier)) for load, carrier in zip(aboard, self._carriers, strict=True)]
        transit = self._model.RegisterUnaryTransitVector([*aboard, *changes, 0])
        self._model.AddDimensionWithVehicleCapacity(transit, 0, limits, True, name)

    def _add_charge(self, travel: Travel, charge: Array) -> None:
        """What is already aboard must be delivered, even out of the reserve."""
        limits = [
            max(c.charge, charge_needed(travel, c, c.unloading) + 1e-4 if c.aboard else RESERVE) - RESERVE
            for c in self._carriers
        ]
        units = [math.floor(limit * CHARGE_UNITS) for limit in limits]
        self._model.AddDimensionWithVehicleCapacity(self._register(charge * CHARGE_UNITS), 0, units, True, "charge")
