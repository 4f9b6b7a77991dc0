"""What a campus can expect of a number of robots, by running the real dispatcher on the graph model."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from courier.core.errors import InputError
from courier.core.messages import Spot
from courier.core.profile import Profile
from courier.core.tasks import Action
from courier.fleet.dispatcher import Dispatcher
from courier.fleet.graph_model import TICK_S, GraphFleet, make_robots
from courier.fleet.orderfile import load_orders
from courier.fleet.orders import Order, Request, Status
from courier.fleet.rounds import handling_s
from courier.fleet.site_model import site_model
from courier.fleet.store import Store
from courier.fleet.travel import Travel, spot_of
from courier.runs.delivery_scenario import site_ways
from courier.runs.run_config import RunConfig, robot_names
from courier.runs.workers import Workers
from courier.world.model import Place, World
from courier.world.places import find_place

HOUR_S, MAX_SPAN_DAYS = 3600.0, 31
OVERTIME_S = 4 * HOUR_S  # after the last order. What is left then counts as not delivered
IDLE_TICK_S = 15.0
SIZES = 5  # of the fleet, unless they are given
CHARGER = "Charger, assumed"


class Demand(NamedTuple):
    """A sheet, or else how to draw orders from the depot to the other places."""

    sheet: Path | None
    start: str | None
    dates: str | None
    orders_per_day: int
    hours: float
    due_s: float
    days: int


class Day(NamedTuple):
    orders: list[Order]
    hours: float  # of service
    working_s: float
    charging_s: float
    driven_m: float
    assists: int


@dataclass(frozen=True)
class Study:
    config: RunConfig
    depot_name: str | None
    demand: Demand
    strategy: str = "planner"

    @property
    def depot(self) -> Place:
        return _site(self.config.world, self.config.profile, self.depot_name)[1]

    @property
    def travel(self) -> Travel:
        return site_model(_site(self.config.world, self.config.profile, self.depot_name)[0], self.config.profile).travel

    def check(self) -> list[str]:
        """Raise if no order can be done, and say what was made of a sheet."""
        dispatcher, notes = self._dispatcher(0, 0), list[str]()
        if sheet := self.demand.sheet:
            loaded = load_orders(dispatcher, sheet, 0.0, self.demand.start, self.demand.dates)
            notes = [*loaded.notes, *map(str, loaded.rejected)]
            if not loaded.orders:
                raise InputError(" ".join((f"{sheet} has no order that the fleet can do.", *notes[-3:])))
            if max(order.ready for order in loaded.orders) > MAX_SPAN_DAYS * 24 * HOUR_S:
                raise InputError(f"The orders of {sheet} go on for over {MAX_SPAN_DAYS} days, which is the limit.")
        elif not self._dropoffs(dispatcher):
            raise InputError(f"No place can be served from '{self.depot.name}'. `courier world check` says why.")
        return notes

    def problem(self, place: Place) -> str:
        """Why the dispatcher would refuse an order from the depot to a place."""
        return _refusal(self._dispatcher(0, 0), spot_of(self.depot), spot_of(place))

    def sizes(self) -> list[int]:
        """From too few robots to plenty, by the work of taking each parcel alone."""
        dispatcher, handover = self._dispatcher(0, 0), self.config.settings.handover
        dispatcher.submit_all(self._orders(dispatcher, 0), 0.0)
        orders, standing_s = dispatcher.orders(), sum(handling_s(handover, a) for a in (Action.PICKUP, Action.DROPOFF))
        work_s = sum(2 * self.travel.between(order.pickup, order.dropoff)[1] + standing_s for order in orders)
        busy = min(work_s / HOUR_S / len({order.ready // HOUR_S for order in orders}), 25.0)  # robots that never rest
        least = max(1, math.floor(busy))
        return sorted(set(np.linspace(least, max(2 * busy, least + SIZES - 1), SIZES).round().astype(int).tolist()))

    def run(self, sizes: Sequence[int], workers: Workers) -> list[dict[str, Any]]:
        """A row of figures for each size. Every size gets the same orders."""
        numbers = range(self.demand.days)
        days = workers.all(self._day, {(size, day): Path() for size in sizes for day in numbers})
        return [_figures(size, [days[size, day] for day in numbers]) for size in sizes]

    def _dispatcher(self, robots: int, day: int) -> Dispatcher:
        config, names = self.config, robot_names(robots)
        seed, handover = config.seed + day, config.settings.handover
        return Dispatcher(self.travel.world, config.profile, Store(), names, self.strategy, seed, handover)

    def _dropoffs(self, dispatcher: Dispatcher) -> list[Spot]:
        depot = spot_of(self.depot)
        return [place for place in self.travel.served_places() if not _refusal(dispatcher, depot, place)]

    def _orders(self, dispatcher: Dispatcher, day: int) -> list[Request]:
        """Those that come in the course of the day. A sheet's go to the dispatcher at once."""
        demand, rng = self.demand, np.random.default_rng(self.config.seed + day)
        if demand.sheet:
            load_orders(dispatcher, demand.sheet, 0.0, demand.start, demand.dates)
            return []
        dropoffs, weight_kg = self._dropoffs(dispatcher), min(1.0, self.config.profile.body.max_payload_kg)
        moments = np.sort(rng.uniform(0, demand.hours * HOUR_S, demand.orders_per_day)).tolist()
        ends = (dropoffs[number].name for number in rng.integers(len(dropoffs), size=len(moments)))
        return [
            Request(self.depot.name, end, at, at + demand.due_s, weight_kg)
            for at, end in zip(moments, ends, strict=True)
        ]

    def _day(self, case: tuple[int, int], _: Path) -> Day:
        (size, day), travel, depot = case, self.travel, spot_of(self.depot)
        dispatcher, parking, bays = (
            self._dispatcher(size, day),
            site_model(travel.world, travel.profile).parking,
            list[Spot](),
        )
        for _robot in range(size):
            bays.append(parking.near(depot, bays) or depot)
        coming, seed = deque(self._orders(dispatcher, day)), self.config.seed + day
        robots = make_robots(travel, robot_names(size), bays, seed, settings=self.config.settings)
        fleet, known = GraphFleet(dispatcher, robots), list[Request | Order]((*coming, *dispatcher.orders()))
        ends_at = max(each.ready or 0.0 for each in known) + OVERTIME_S
        while (coming or not dispatcher.finished) and fleet.now < ends_at:
            while coming and (coming[0].ready or 0.0) <= fleet.now:
                dispatcher.submit(coming.popleft(), fleet.now)
            fleet.tick(_tick_s(fleet, (coming[0].ready or 0.0) if coming else math.inf))
        orders = dispatcher.orders()
        hours = _service_s(sorted((order.ready, order.finished_at or fleet.now) for order in orders)) / HOUR_S
        totals = (sum(getattr(robot, total) for robot in robots.values()) for total in Day._fields[2:])
        return Day(orders, hours, *totals)


@lru_cache(2)
def _site(name: str, profile: Profile, depot_name: str | None) -> tuple[World, Place]:
    """With a charger beside the depot, if the world has none."""
    world = site_ways(name, profile).world
    travel, parking, _ = site_model(world, profile)
    depot = find_place(world, depot_name or travel.served_places()[0].name)
    if problem := travel.problem_at(spot_of(depot)):
        raise InputError(f"The depot '{depot.name}' is {problem}.")
    if not travel.chargers and (bay := parking.near(spot_of(depot), [])):
        world = replace(world, places=(*world.places, Place(CHARGER, bay.x, bay.y)))
    return world, depot


def _refusal(dispatcher: Dispatcher, pickup: Spot, dropoff: Spot) -> str:
    try:
        dispatcher.admission.draft(Request(pickup.name, dropoff.name, weight_kg=0.0), 0.0)
    except InputError as error:
        return str(error)
    return ""


def _service_s(spans: Sequence[tuple[float, float]]) -> float:
    """From the first order's start to the last one's end, less the nights: each lull counts for an hour at most."""
    total_s, until = 0.0, spans[0][0]
    for ready, end in spans:
        total_s += min(max(ready - until, 0.0), HOUR_S) + max(end - max(ready, until), 0.0)
        until = max(until, end)
    return total_s


def _tick_s(fleet: GraphFleet, next_order_at: float) -> float:
    """Long ones while nothing moves, and no parcel is about to be ready."""
    if not all(robot.is_idle for robot in fleet.robots.values()):
        return TICK_S
    if any(order.ready < fleet.now + HOUR_S / 2 for order in fleet.dispatcher.store.open.values()):
        return TICK_S
    return min(IDLE_TICK_S, max(TICK_S, next_order_at - fleet.now))


def _figures(robots: int, days: Sequence[Day]) -> dict[str, Any]:
    """A wait is from ready to the handover. An order that was not delivered waits for ever, and is late."""
    orders, hours = [order for day in days for order in day.orders], sum(day.hours for day in days)
    done = [order for order in orders if order.status is Status.DELIVERED]
    waits_s = [(order.finished_at or 0.0) - order.ready for order in done] + [math.inf] * (len(orders) - len(done))
    median_s, slow_s = np.percentile(waits_s, (50, 95), method="inverted_cdf").tolist()
    lateness_s = [order.lateness_s for order in done if order.lateness_s]

    def minutes(seconds: float) -> float | None:
        return round(seconds / 60, 1) if math.isfinite(seconds) else None

    return {
        "robots": robots,
        "orders": len(orders),
        "delivered": len(done),
        "mean_wait_min": minutes(float(np.mean(waits_s))),
        "median_wait_min": minutes(median_s),
        "p95_wait_min": minutes(slow_s),
        "late_percent": round(100 * (len(lateness_s) + len(orders) - len(done)) / len(orders), 1),
        "mean_lateness_min": minutes(float(np.mean(lateness_s or [0.0]))),
        "use_percent": min(100, round(100 * sum(day.working_s for day in days) / (robots * hours * HOUR_S))),
        "charging_percent": round(100 * sum(day.charging_s for day in days) / (robots * hours * HOUR_S)),
        "assists_per_hour": round(sum(day.assists for day in days) / hours, 1),
        "km_per_robot": round(sum(day.driven_m for day in days) / 1000 / robots / len(days), 1),
    }
