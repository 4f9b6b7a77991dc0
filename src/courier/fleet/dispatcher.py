"""The dispatcher: it takes orders, plans rounds, and gives each robot one task at a time.

It has no clock and no ROS. A host calls `brief` and `hear` for each robot, and `step`, about twice a second, with a
time that goes on from `Store.clock`. Whatever a brief says is in the store before the brief is made.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from courier.energy import RESERVE
from courier.errors import InputError
from courier.fleet import ledger
from courier.fleet.charging import WORKING_CHARGE, share_chargers
from courier.fleet.intake import Intake
from courier.fleet.leases import Leases
from courier.fleet.nearest import nearest_robot
from courier.fleet.orders import CANCELLED, Conflict, Order, Request
from courier.fleet.parking import Parking
from courier.fleet.robots import HOPELESS_FAILURES, Robot, RobotState
from courier.fleet.rounds import (
    FULL,
    HANDLING_S,
    Carrier,
    Promise,
    Stop,
    Strategy,
    charge_needed,
    in_turn,
    recharged,
    wave_size,
    waves,
)
from courier.fleet.solver import optimize
from courier.fleet.store import Store
from courier.fleet.travel import Travel
from courier.messages import Phase, Spot
from courier.robot import Profile
from courier.tasks import Action, Brief, Report, Task
from courier.world.model import World

STRATEGIES: dict[str, Strategy] = {"planner": optimize, "nearest": nearest_robot}

# The least time between two plans: after a new order, and for each robot after a round has ended. And the most.
AFTER_ORDER_S, AFTER_ROUND_S, REPLAN_S = 2.0, 1.5, 90.0
STAND_S = 15.0  # a longer wait is spent in a bay
IDLE_S = 300.0  # and a still longer one may be spent on a charger
SHORTCUT = 0.9  # no robot's way is shorter than this share of the roadmap's
EXCUSED = {"no_recipient", "wrong_code", "way_taken"}  # failures that say nothing of the robot


class Receipt(NamedTuple):
    order: Order
    is_new: bool


class Estimate(NamedTuple):
    """The times are None while no robot could take the order."""

    pickup: Spot
    dropoff: Spot
    distance_m: float
    driving_s: float
    picked_up_at: float | None
    delivered_at: float | None


class Dispatcher:
    def __init__(
        self,
        world: World,
        profile: Profile,
        store: Store,
        robots: Sequence[str],
        strategy: str = "planner",
        seed: int = 0,
    ) -> None:
        if strategy not in STRATEGIES:
            raise InputError(f"There is no strategy '{strategy}'. Give {' or '.join(STRATEGIES)}.")
        if store.facts.get("world", world.name) != world.name:
            raise InputError(f"The stored orders are for {store.facts['world']}, not {world.name}. Give another --out.")
        store.save(world=world.name)
        self.store, self.travel, self.leases = store, Travel(world, profile), Leases(robots)
        self.intake, self._parking = Intake(self.travel, store), Parking(self.travel)
        self._strategy, self._robots = STRATEGIES[strategy], {name: Robot(name) for name in robots}
        self._last_task = int(store.facts.get("last_task", 0))
        self._planned_at = self._plan_due_at = -math.inf
        self._left_out = False  # the last plan had orders that no robot could take
        for name, task in store.tasks().items():
            if name in self._robots:
                self._robots[name].task = task
        for order in list(store.open.values()):
            if order.robot in self._robots:
                self._robots[order.robot].orders.add(order.id)
            elif order.robot:
                store.save([replace(order, stranded=f"it was given to {order.robot}, which has left the fleet")])

    def start_afresh(self, now: float) -> None:
        """Say that the robots are new, as in a simulation that was restarted: they have no tasks and no parcels."""
        orders = [ledger.with_its_sender(order, now) for order in self.store.open.values() if order.robot]
        self._save(now, orders, dict.fromkeys(self.store.tasks()))

    # Orders. Each change is on the disk when the call returns.

    def submit(self, request: Request, now: float) -> Receipt:
        is_new, (result,) = request.key not in self.store.keys, self.submit_all([request], now)
        if isinstance(result, InputError):
            raise result
        return Receipt(result, is_new)

    def submit_all(self, requests: Sequence[Request], now: float, **facts: float) -> list[Order | InputError]:
        self._replan_after(AFTER_ORDER_S)
        return self.intake.accept(requests, now, **facts)

    def cancel(self, order_id: str, now: float) -> Order:
        """A parcel that is already aboard goes back to its sender."""
        order = self.store.order(order_id)
        if order.failure == CANCELLED or (order.failure and not order.outcome):
            return order
        if order.outcome:
            raise Conflict(f"It is too late to cancel order {order.id}: it has ended as {order.outcome}.")
        if order.loaded and (robot := self._robots.get(order.robot)) and self._may_be_at_stop(robot, order):
            raise Conflict(f"It is too late to cancel order {order.id}: {robot.name} is at the drop-off.")
        self._save(now, [ledger.cancelled(order, now)])
        self._replan_after(0.0)
        if robot := self._robots.get(order.robot):
            self._withdraw_if_cancelled(robot, now)
        return self.store.order(order_id)

    def collect_code(self, order_id: str) -> str:
        """The code that was held back for a person, once."""
        if not (order := self.store.order(order_id)).code_held:
            raise Conflict(f"The code of order {order.id} has already been given out.")
        self.store.save([replace(order, code_held=False)])
        return self.store.code(order_id)

    def estimate(self, request: Request, now: float) -> Estimate:
        """What would come of a request. It changes nothing, and takes no more work than one replan."""
        draft, carriers = replace(self.intake.draft(request, now), id=""), self._carriers(now)
        metres, seconds = self.travel.between(draft.pickup, draft.dropoff)
        queue, size = in_turn([*self._waiting(now), draft], now), wave_size(carriers)
        first = next(waves(self._strategy, self.travel, carriers, queue[:size]), {})
        times: tuple[float | None, float | None] = (None, None)
        if "" in first:
            times = first[""].picked_up_at, first[""].delivered_at
        elif first and (turn := queue.index(draft)) >= size:  # behind a backlog, which goes at the first wave's pace
            busy_s = max(p.delivered_at for p in first.values()) - min(p.picked_up_at for p in first.values())
            picked_up_at = max(draft.ready, now + busy_s * turn / size)
            times = picked_up_at, picked_up_at + seconds + HANDLING_S[Action.DROPOFF]
        return Estimate(draft.pickup, draft.dropoff, metres, seconds, *times)

    def forecast(self, now: float) -> dict[str, Promise]:
        """Plan every open order that a robot can take, but for those at which a robot's present task ends."""
        planned = waves(self._strategy, self.travel, self._carriers(now), self._waiting(now))
        return {order: promise for wave in planned for order, promise in wave.items()}

    # Snapshots.

    def order(self, order_id: str) -> Order:
        return self.store.order(order_id)

    def orders(self) -> list[Order]:
        """Oldest first."""
        return list(self.store.orders.values())

    def robots(self) -> list[RobotState]:
        def planned(robot: Robot) -> tuple[tuple[Action, str], ...]:
            return tuple((action, order.id) for action, order in robot.round)

        return [
            RobotState(r.name, r.report, r.heard_at, r.task, self.leases.granted(r.name), r.trouble, planned(r))
            for r in self._robots.values()
        ]

    @property
    def finished(self) -> bool:
        return not self.store.open

    def stuck(self) -> str:
        """Why no open order can get any further without a person. It may pass, so wait a while before giving up."""
        for robot in self._robots.values():
            working = robot.is_bound or robot.round or (robot.is_doing(Action.CHARGE) and self._left_out)
            if (working and not robot.trouble) or (
                robot.trouble == robot.setback and 0 < robot.failures < HOPELESS_FAILURES
            ):
                return ""
        causes = [f"{robot.name} {robot.trouble}" for robot in self._robots.values() if robot.trouble]
        causes += ["no robot has the charge or the room for the orders that are left"] * self._left_out
        causes += [order.stranded for order in self.store.open.values() if order.robot not in ("", *self._robots)]
        return "; ".join(causes) if self.store.open else ""

    # The robots.

    def brief(self, name: str, now: float) -> Brief:
        robot = self._robots[name]
        task = robot.task
        if task and task.action is Action.PICKUP:
            task = replace(task, code=self.store.code(task.order))
        return Brief(task, self.leases.granted(name), self.leases.refused(name, now))

    def hear(self, name: str, report: Report, now: float) -> None:
        robot, task = self._robots[name], self._robots[name].task
        robot.hear(report, now)
        self.leases.hear(name, report, now)
        self._last_task = max(self._last_task, report.task)
        changed = [new for old in self._orders_of(robot) if (new := ledger.account(old, task, report, now)) != old]
        ended = task and report.task == task.id and report.status.finished
        if changed or ended:
            self._save(now, changed, {name: None} if ended else {})
        if task and ended:
            self._review(robot, task, report, now)
        if any(order.failure or not order.robot for order in changed):
            self._replan_after(0.0)

    def step(self, now: float) -> None:
        for robot in self._robots.values():
            self._check_on(robot, now)
        if now >= min(self._plan_due_at, self._planned_at + REPLAN_S):
            self._replan(now)
        free = [robot for robot in self._robots.values() if not robot.trouble and not robot.is_bound]
        waits = {robot.name: wait_s for robot in free if (wait_s := self._send_on(robot, now))}
        idle = [r for r in free if waits.get(r.name, 0.0) > (0.0 if r.is_doing(Action.CHARGE) else IDLE_S)]
        broken = [robot for robot in self._robots.values() if robot.trouble]
        chargers = share_chargers(self.travel, idle, broken, self._left_out)
        for robot in (robot for robot in free if robot.name in waits):
            if charger := chargers.get(robot.name):
                if not (robot.task and robot.task.place == charger):
                    self._issue(robot, Action.CHARGE, charger, now)
            elif waits[robot.name] > STAND_S or robot.is_doing(Action.CHARGE):
                self._park_unless_parked(robot, now)

    def _review(self, robot: Robot, task: Task, report: Report, now: float) -> None:
        """What the end of a task says of the robot."""
        status = report.status
        if status.phase is Phase.DONE:
            robot.setback, robot.bad_bays = "", []
            robot.failures *= task.action is Action.PARK
            if task.order and not robot.orders:
                self._replan_after(AFTER_ROUND_S * len(self._robots))
            return
        if task.action is Action.PARK:
            robot.bay, robot.bad_bays = None, [*robot.bad_bays[-20:], task.place]
        if status.failure not in EXCUSED:
            robot.stumble(status.reason or status.failure, now)
        self._replan_after(0.0)

    def _check_on(self, robot: Robot, now: float) -> None:
        """Take a robot out of service, or back into it, and let its orders say so."""
        fault = robot.diagnose(now)
        if not fault:
            self._withdraw_if_cancelled(robot, now)
        if robot.setback and not fault and now >= robot.resting_until:
            if robot.orders:
                robot.setback = ""
            elif not robot.task:  # before it is trusted with an order, it must show that it can drive
                self._park(robot, now)
        if (trouble := fault or robot.setback) == robot.trouble and (self._planned_at > -math.inf):
            return
        robot.trouble = trouble
        self._replan_after(0.0)
        out_of_reach = robot.is_silent(now)
        notes = []
        for order in self._orders_of(robot):
            if trouble and not order.loaded and out_of_reach and not self._may_be_at_stop(robot, order):
                notes.append(ledger.released(order, now))  # with no lease it cannot get to the parcel
            elif trouble and (order.loaded or out_of_reach):
                where = f"the parcel {'is' if order.loaded else 'may be'} aboard {robot.name}, which {trouble}"
                notes.append(replace(order, stranded=f"{where}, so no other robot can take it"))
            elif order.stranded:
                notes.append(replace(order, stranded=""))
        if trouble and robot.report and robot.is_doing(Action.PICKUP):
            self._park(robot, now, notes)
        elif notes:
            self._save(now, notes)

    def _may_be_at_stop(self, robot: Robot, order: Order) -> bool:
        place = order.dropoff if order.loaded else order.pickup
        return not robot.report or place.name in self.leases.granted(robot.name)

    def _withdraw_if_cancelled(self, robot: Robot, now: float) -> None:
        if robot.task and robot.is_doing(Action.PICKUP, Action.DROPOFF) and self.store.orders[robot.task.order].failure:
            self._park(robot, now)

    # Planning.

    def _replan_after(self, seconds: float) -> None:
        self._plan_due_at = min(self._plan_due_at, self._planned_at + seconds)

    def _replan(self, now: float) -> None:
        carriers = self._carriers(now)
        wave = in_turn(self._waiting(now), now)[: wave_size(carriers)]
        rounds = self._strategy(self.travel, carriers, wave)
        for robot in self._robots.values():
            robot.round = rounds.get(robot.name, [])
        collected = sum(stop.action is Action.PICKUP for stops in rounds.values() for stop in stops)
        self._left_out = bool(carriers) and collected < len(wave)
        self._planned_at, self._plan_due_at = now, math.inf

    def _waiting(self, now: float) -> list[Order]:
        blocked = self.leases.blocked(now)
        waiting = (order for order in self.store.open.values() if not order.robot)
        return [order for order in waiting if order.pickup.name not in blocked and order.dropoff.name not in blocked]

    def _carriers(self, now: float) -> list[Carrier]:
        return [
            self._carrier(robot, now) for robot in self._robots.values() if not (robot.diagnose(now) or robot.setback)
        ]

    def _carrier(self, robot: Robot, now: float) -> Carrier:
        assert robot.place and robot.report
        task, aboard = robot.task, [order for order in self._orders_of(robot) if order.loaded]
        given_up = (self.store.orders.get(order) for order in robot.report.aboard if order not in robot.orders)
        capacity_kg = self.travel.profile.body.max_payload_kg - sum(order.weight_kg for order in given_up if order)
        carrier = Carrier(robot.name, robot.place, now, robot.charge, capacity_kg, tuple(aboard))
        if task and task.action is Action.CHARGE and robot.charge < WORKING_CHARGE:
            return recharged(self.travel, carrier, task.place, WORKING_CHARGE)
        if not (task and task.order):
            return carrier
        metres, seconds = self.travel.between(robot.place, task.place)
        seconds += HANDLING_S[task.action]
        if robot.report.status.phase is Phase.AWAITING_CODE:  # whoever has kept it waiting may take as long again
            seconds += now - robot.phase_since
        aboard = [order for order in aboard if order.id != task.order]
        if task.action is Action.PICKUP and task.order in robot.orders:
            aboard.append(self.store.orders[task.order])
        charge = robot.charge - float(self.travel.charge_for(metres, seconds))
        return replace(carrier, place=task.place, free_at=now + seconds, charge=charge, aboard=tuple(aboard))

    # Tasks.

    def _send_on(self, robot: Robot, now: float) -> float:
        """Send a free robot to its next stop, or return how long it has yet to wait."""
        assert robot.place
        if not robot.round or (robot.is_doing(Action.CHARGE) and robot.charge < WORKING_CHARGE):
            return math.inf
        stop = robot.round[0]
        if stop.action is Action.PICKUP:  # it loads as soon as it arrives, so it must not be early
            least_s = SHORTCUT * self.travel.between(robot.place, stop.place)[0] / self.travel.profile.limits.speed_mps
            if (wait_s := stop.order.ready - least_s - now) > 0:
                return wait_s
        carrier = Carrier(robot.name, robot.place, now, robot.charge, 0.0)
        if stop.action is Action.PICKUP:
            if charge_needed(self.travel, carrier, [*self._until_empty(robot)]) > robot.charge:
                self._replan_after(AFTER_ROUND_S * len(self._robots))
                return math.inf
        elif self.travel.chargers and robot.charge < min(
            FULL - 0.01, charge_needed(self.travel, carrier, [stop]) - RESERVE / 2
        ):
            return math.inf
        order = self.store.orders[robot.round.pop(0).order.id]
        self._issue(robot, stop.action, stop.place, now, [replace(order, robot=robot.name)], order)
        return 0.0

    def _until_empty(self, robot: Robot) -> Iterator[Stop]:
        parcels = len(robot.orders)
        for stop in robot.round:
            yield stop
            if not (parcels := parcels + (1 if stop.action is Action.PICKUP else -1)):
                return

    def _park_unless_parked(self, robot: Robot, now: float) -> None:
        if not robot.bay or (robot.round and robot.round[0].place != robot.bay_near):
            self._park(robot, now)

    def _park(self, robot: Robot, now: float, changed: Sequence[Order] = ()) -> None:
        """Near its next stop, or else where it is. This is also how a task is withdrawn."""
        near = robot.round[0].place if robot.round else robot.place or (robot.task and robot.task.place)
        assert near
        others = (other for other in self._robots.values() if other is not robot)
        taken = [spot for other in others if (spot := other.place if other.trouble else other.bay or other.place)]
        bay = self._parking.near(near, [*taken, *robot.bad_bays]) or robot.place or near
        self._issue(robot, Action.PARK, bay, now, changed)
        robot.bay, robot.bay_near = bay, near

    def _issue(
        self,
        robot: Robot,
        action: Action,
        place: Spot,
        now: float,
        changed: Sequence[Order] = (),
        order: Order | None = None,
    ) -> None:
        self._last_task += 1
        task = Task(self._last_task, action, place, charge=FULL)
        if order:
            task = replace(task, order=order.id, weight_kg=order.weight_kg)
        self._save(now, changed, {robot.name: task})
        robot.bay = None

    def _orders_of(self, robot: Robot) -> list[Order]:
        return [self.store.orders[order] for order in sorted(robot.orders)]

    def _save(self, now: float, orders: Iterable[Order], tasks: dict[str, Task | None] | None = None) -> None:
        before = {order: self.store.orders[order.id] for order in orders}
        self.store.save(before, tasks, clock=now, last_task=self._last_task)
        for order, old in before.items():
            if old.robot in self._robots:
                self._robots[old.robot].orders.discard(order.id)
            if order.robot in self._robots and not order.outcome:
                self._robots[order.robot].orders.add(order.id)
        for name, task in (tasks or {}).items():
            if name in self._robots:
                self._robots[name].task = task
