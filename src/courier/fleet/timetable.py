"""The plan: when it is made anew, from what, when each robot must set off, and what can be promised."""

import math
from collections.abc import Iterator
from dataclasses import replace

from courier.autonomy.mission.stops import PHASES
from courier.core.energy import RESERVE
from courier.core.tasks import Action
from courier.fleet.charging import next_to_charge, usable_chargers
from courier.fleet.forecast import waves
from courier.fleet.leases import Leases
from courier.fleet.orders import Order
from courier.fleet.robots import Robot
from courier.fleet.roster import Roster
from courier.fleet.rounds import (
    FULL,
    WORKING_CHARGE,
    Carrier,
    Stop,
    Strategy,
    charge_needed,
    handling_s,
    in_turn,
    recharged,
    wave_size,
)
from courier.fleet.store import Store
from courier.fleet.travel import Travel

# The least time between two plans: after a new order, and for each robot after a round has ended. And the most.
AFTER_ORDER_S, AFTER_ROUND_S, REPLAN_S = 2.0, 1.5, 90.0
SHORTCUT = 0.9  # no robot's way is shorter than this share of the roadmap's


class Timetable:
    def __init__(self, strategy: Strategy, travel: Travel, store: Store, roster: Roster, leases: Leases) -> None:
        self._strategy, self._travel, self._store, self._roster, self._leases = strategy, travel, store, roster, leases
        self._planned_at = self._plan_due_at = -math.inf
        self.left_out = False  # the last plan had orders that no robot could take

    def replan_after(self, seconds: float) -> None:
        self._plan_due_at = min(self._plan_due_at, self._planned_at + seconds)

    def replan_soon(self) -> None:
        """For what can wait: in a large fleet some round is always just ending."""
        self.replan_after(AFTER_ROUND_S * len(self._roster.robots))

    def update(self, now: float) -> None:
        """Give each robot a new round, if a plan is due."""
        if now < min(self._plan_due_at, self._planned_at + REPLAN_S):
            return
        self._stagger_charging(now)
        carriers = self._carriers(now)
        wave = in_turn(self._waiting(now), now)[: wave_size(carriers)]
        rounds = self._strategy(self._travel, carriers, wave)
        rounds |= self._strategy(self._travel, self._carriers(now, off_duty=True), [])
        for robot in self._roster.robots.values():
            robot.round = rounds.get(robot.name, [])
        collected = sum(stop.action is Action.PICKUP for stops in rounds.values() for stop in stops)
        self.left_out = bool(carriers) and collected < len(wave)
        self._planned_at, self._plan_due_at = now, math.inf

    def wait_s(self, robot: Robot, now: float) -> float:
        """Until a free robot should leave for its next stop: for ever if it has none, or lacks the charge."""
        assert robot.place
        if not robot.round or (robot.is_doing(Action.CHARGE) and robot.charge < WORKING_CHARGE):
            return math.inf
        travel, stop = self._travel, robot.round[0]
        carrier = Carrier(robot.name, robot.place, now, robot.charge, 0.0, handover=self._roster.handover)
        if stop.action is not Action.PICKUP:  # a parcel that is aboard may have half of the reserve
            needed = min(FULL - 0.01, charge_needed(travel, carrier, [stop]) - RESERVE / 2)
            return math.inf if travel.chargers and robot.charge < needed else 0.0
        least_s = SHORTCUT * travel.between(robot.place, stop.place)[0] / travel.profile.limits.speed_mps
        if (wait_s := stop.order.ready - least_s - now) > 0:  # it loads as soon as it arrives, so it must not be early
            return wait_s
        if charge_needed(travel, carrier, [*_until_empty(robot)]) > robot.charge:
            self.replan_soon()
            return math.inf
        return 0.0

    def estimate(self, order: Order, now: float) -> float | None:
        """When one more order would be delivered, if any robot could take it. It is no more work than one replan."""
        draft, carriers = replace(order, id=""), self._carriers(now)
        queue, size = in_turn([*self._waiting(now), draft], now), wave_size(carriers)
        first = next(waves(self._strategy, self._travel, carriers, queue[:size]), {})
        if "" in first:
            return first[""].delivered_at
        if not first or (turn := queue.index(draft)) < size:
            return None
        # It is behind a backlog, which goes at the first wave's pace.
        busy_s = max(p.delivered_at for p in first.values()) - min(p.picked_up_at for p in first.values())
        driving_s = self._travel.between(draft.pickup, draft.dropoff)[1]
        return max(draft.ready, now + busy_s * turn / size) + driving_s + self._roster.handover.coming_s

    def _waiting(self, now: float) -> list[Order]:
        blocked = self._leases.blocked(now)
        waiting = (order for order in self._store.open.values() if not (order.robot or order.held))
        return [order for order in waiting if order.pickup.name not in blocked and order.dropoff.name not in blocked]

    def _in_service(self, now: float) -> list[Robot]:
        return [robot for robot in self._roster.robots.values() if not (robot.diagnose(now) or robot.setback)]

    def _stagger_charging(self, now: float) -> None:
        robots, chargers = self._in_service(now), usable_chargers(self._travel, self._roster.robots.values())
        charging = {robot.name for robot in robots if robot.off_duty}
        charging |= next_to_charge(self._travel, {r.name: r.charge for r in robots}, charging, len(chargers))
        for robot in self._roster.robots.values():  # unless it is the only one left to work
            robot.off_duty = robot.name in charging and len(charging) < len(robots)

    def _carriers(self, now: float, off_duty: bool = False) -> list[Carrier]:
        return [self._carrier(robot, now) for robot in self._in_service(now) if robot.off_duty == off_duty]

    def _carrier(self, robot: Robot, now: float) -> Carrier:
        assert robot.place and robot.report
        task, aboard = robot.task, [order for order in self._roster.orders_of(robot) if order.loaded]
        given_up = [self._store.orders.get(order) for order in robot.report.aboard if order not in robot.orders]
        capacity_kg = robot.report.payload_kg or self._travel.profile.body.max_payload_kg
        capacity_kg -= sum(order.weight_kg for order in given_up if order)
        room, handover = robot.report.compartments - len(given_up), self._roster.handover
        carrier = Carrier(robot.name, robot.place, now, robot.charge, capacity_kg, tuple(aboard), room, handover)
        if task and task.action is Action.CHARGE and robot.charge < WORKING_CHARGE:
            return recharged(self._travel, carrier, task.place, WORKING_CHARGE)
        if not (task and task.order):
            return carrier
        metres, seconds = self._travel.between(robot.place, task.place)
        stood_s = now - robot.phase_since if robot.phase is PHASES[task.action][1] else 0.0
        again_s = stood_s * (task.action is Action.DROPOFF)  # whoever has kept it waiting may take as long again
        seconds += max(handling_s(handover, task.action) - stood_s, again_s)
        aboard = [order for order in aboard if order.id != task.order]
        if task.action is Action.PICKUP and task.order in robot.orders:
            aboard.append(self._store.orders[task.order])
        charge = robot.charge - float(self._travel.charge_for(metres, seconds))
        return replace(carrier, place=task.place, free_at=now + seconds, charge=charge, aboard=tuple(aboard))


def _until_empty(robot: Robot) -> Iterator[Stop]:
    parcels = len(robot.orders)
    for stop in robot.round:
        yield stop
        if not (parcels := parcels + (1 if stop.action is Action.PICKUP else -1)):
            return
