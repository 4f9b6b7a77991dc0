"""The dispatcher: it takes orders, plans rounds, and gives each robot one task at a time.

It has no clock and no ROS. A host calls `brief` and `hear` for each robot, and `step`, about twice a second, with a
time that goes on from `Store.clock`. Whatever a brief says is in the store before the brief is made.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from courier.core.errors import InputError
from courier.core.messages import Phase, Zone
from courier.core.profile import Profile
from courier.core.settings import Handover
from courier.core.tasks import Action, Brief, Report, Task
from courier.fleet import ledger
from courier.fleet.admission import Admission
from courier.fleet.charging import share_chargers, usable_chargers, worth_charging_s
from courier.fleet.leases import Leases
from courier.fleet.nearest import nearest_robot
from courier.fleet.orders import CANCELLED, Conflict, Order, Request
from courier.fleet.robots import HOPELESS_FAILURES, Robot
from courier.fleet.roster import Roster
from courier.fleet.rounds import FULL, USUAL_HANDOVER, Strategy
from courier.fleet.routes import Routes
from courier.fleet.site_model import site_model
from courier.fleet.solver import optimize
from courier.fleet.store import Store
from courier.fleet.timetable import AFTER_ORDER_S, Timetable
from courier.world.model import World

STRATEGIES: dict[str, Strategy] = {"planner": optimize, "nearest": nearest_robot}

STAND_S = 15.0  # a longer wait is spent in a bay
EXCUSED = {"no_recipient", "wrong_code", "way_taken"}  # failures that say nothing of the robot


class Dispatcher:
    def __init__(
        self,
        world: World,
        profile: Profile,
        store: Store,
        robots: Sequence[str],
        strategy: str = "planner",
        seed: int = 0,
        handover: Handover = USUAL_HANDOVER,
    ) -> None:
        if strategy not in STRATEGIES:
            raise InputError(f"There is no strategy '{strategy}'. Give {' or '.join(STRATEGIES)}.")
        if store.facts.get("world", world.name) != world.name:
            raise InputError(f"The stored orders are for {store.facts['world']}, not {world.name}. Give another --out.")
        store.save(world=world.name)
        self.travel, parking, footpaths = site_model(world, profile)
        self.store, self.leases, self.admission = store, Leases(robots), Admission(self.travel, store)
        self.routes = Routes(footpaths, store, np.random.default_rng(seed))
        self._roster = Roster(robots, store, parking, self.routes, handover)
        self.timetable = Timetable(STRATEGIES[strategy], self.travel, store, self._roster, self.leases)
        self._robots, self.handover = self._roster.robots, handover

    def add_robot(self, name: str) -> None:
        self._robots[name] = Robot(name)
        self.leases.clear(name)

    def remove_robot(self, name: str, now: float) -> None:
        """Take an operator's word that it has left for good, and is in nobody's way. Parcels aboard it are given up."""
        orders = [ledger.left_behind(order, now) for order in self._roster.orders_of(self._robots[name])]
        self._roster.save(now, orders, {name: None})
        self.leases.remove(name)
        del self._robots[name]
        self.timetable.replan_after(0.0)

    def start_afresh(self, now: float) -> None:
        """Say that the robots are new, as in a simulation that was restarted: they have no tasks and no parcels."""
        orders = [ledger.with_its_sender(order, now) for order in self.store.open.values() if order.robot]
        self._roster.save(now, orders, dict.fromkeys(self.store.tasks()))

    def close_paths(self, zones: Sequence[Zone], now: float) -> None:
        """An operator's zones as they now stand. An order that they shut off is refused, or held before loading."""
        self.routes.close(zones)
        self.admission.close_paths(zones)
        unloaded = (order for order in self.store.open.values() if not order.loaded)
        causes = {order: self.admission.shut_off(order.pickup, order.dropoff) for order in unloaded}
        self._roster.save(now, [replace(order, held=cause) for order, cause in causes.items() if cause != order.held])
        for name in self._robots:  # the way that one failed to find may be open now
            self.retry(name)

    def retry(self, name: str) -> None:
        """End a robot's rest after a failed task, so that it tries again at once."""
        self._robots[name].failures, self._robots[name].resting_until = 0, -math.inf
        self.timetable.replan_after(0.0)

    # Orders. Each change is on the disk when the call returns.

    def submit(self, request: Request, now: float) -> Order:
        (result,) = self.submit_all([request], now)
        if isinstance(result, InputError):
            raise result
        return result

    def submit_all(self, requests: Sequence[Request], now: float, **facts: float) -> list[Order | InputError]:
        self.timetable.replan_after(AFTER_ORDER_S)
        return self.admission.accept(requests, now, **facts)

    def cancel(self, order_id: str, now: float) -> Order:
        """A parcel that is already aboard goes back to its sender."""
        order = self.store.order(order_id)
        if order.failure == CANCELLED or (order.failure and not order.outcome):
            return order
        if order.outcome:
            raise Conflict(f"It is too late to cancel order {order.id}: it has ended as {order.outcome}.")
        if order.loaded and (robot := self._robots.get(order.robot)) and self._may_be_at_stop(robot, order):
            raise Conflict(f"It is too late to cancel order {order.id}: {robot.name} is at the drop-off.")
        self._roster.save(now, [ledger.cancelled(order, now)])
        self.timetable.replan_after(0.0)
        if robot := self._robots.get(order.robot):
            self._withdraw_if_unwanted(robot, now)
        return self.store.order(order_id)

    def collect_code(self, order_id: str) -> str:
        """The code that was held back for a person, once."""
        if not (order := self.store.order(order_id)).code_held:
            raise Conflict(f"The code of order {order.id} has already been given out.")
        self.store.save([replace(order, code_held=False)])
        return self.store.code(order_id)

    # How things stand.

    def orders(self) -> list[Order]:
        """Oldest first."""
        return list(self.store.orders.values())

    def robot(self, name: str) -> Robot | None:
        return self._robots.get(name)

    def robots(self) -> list[Robot]:
        """Their tasks hold no code."""
        return list(self._robots.values())

    @property
    def finished(self) -> bool:
        return not self.store.open

    def stuck(self) -> str:
        """Why no open order can get any further without a person. It may pass, so wait a while before giving up."""
        for robot in self._robots.values():
            working = robot.is_bound or robot.round or (robot.is_doing(Action.CHARGE) and self.timetable.left_out)
            if (working and not robot.trouble) or (
                robot.trouble == robot.setback and 0 < robot.failures < HOPELESS_FAILURES
            ):
                return ""
        causes = [f"{robot.name} {robot.trouble}" for robot in self._robots.values() if robot.trouble]
        causes += ["no robot has the charge or the room for the orders that are left"] * self.timetable.left_out
        causes += dict.fromkeys(order.held for order in self.store.open.values() if order.held)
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
        self._roster.last_task = max(self._roster.last_task, report.task)
        changed = [
            new for old in self._roster.orders_of(robot) if (new := ledger.account(old, task, report, now)) != old
        ]
        ended = task and report.task == task.id and report.status.finished
        if changed or ended:
            self._roster.save(now, changed, {name: None} if ended else {})
        if task and ended:
            self._review(robot, task, report, now)
            self.routes.learn(np.array(robot.trace))
        if any(order.failure or not order.robot for order in changed):
            self.timetable.replan_after(0.0)

    def step(self, now: float) -> None:
        for robot in self._robots.values():
            self._check_on(robot, now)
        self.timetable.update(now)
        waits = {}
        for robot in (robot for robot in self._robots.values() if not robot.trouble and not robot.is_bound):
            if wait_s := self.timetable.wait_s(robot, now):
                waits[robot.name] = wait_s
            else:
                self._roster.send_to_stop(robot, robot.round.pop(0), now)
        self._put_aside(waits, now)

    def _put_aside(self, waits: dict[str, float], now: float) -> None:
        """Send the robots that have these seconds to spare to a charger, or out of the way."""
        free = [self._robots[name] for name in waits]
        idle = [robot for robot in free if robot.is_doing(Action.CHARGE) or waits[robot.name] > worth_charging_s(robot)]
        usable = usable_chargers(self.travel, self._robots.values())
        chargers = share_chargers(self.travel, idle, usable, self.timetable.left_out)
        for robot in free:
            if robot.off_duty and (robot.name not in chargers or robot.charge >= FULL - 0.01):
                robot.off_duty = False
                self.timetable.replan_soon()
            is_parked = robot.bay and not (robot.round and robot.round[0].place != robot.bay_near)
            if charger := chargers.get(robot.name):
                if not (robot.task and robot.task.place == charger):
                    self._roster.send_to_charger(robot, charger, now)
            elif not is_parked and (waits[robot.name] > STAND_S or robot.is_doing(Action.CHARGE)):
                self._roster.park(robot, now)

    def _review(self, robot: Robot, task: Task, report: Report, now: float) -> None:
        """What the end of a task says of the robot."""
        status = report.status
        if status.phase is Phase.DONE:
            robot.setback, robot.bad_bays = "", []
            robot.failures *= task.action is Action.PARK
            if task.order and not robot.orders:
                self.timetable.replan_soon()
            return
        if task.action is Action.PARK:
            robot.bay, robot.bad_bays = None, [*robot.bad_bays[-20:], task.place]
        is_shut_in = task.action is Action.PARK and self.leases.blocked(now)  # another bay would fail at once too
        if status.failure not in EXCUSED or is_shut_in:
            robot.back_off(status.reason or status.failure, now)
        self.timetable.replan_after(0.0)

    def _check_on(self, robot: Robot, now: float) -> None:
        """Take a robot out of service, or back into it, and let its orders say so."""
        fault = robot.diagnose(now)
        if not fault:
            self._withdraw_if_unwanted(robot, now)
        if robot.setback and not fault and now >= robot.resting_until:
            if robot.orders:
                robot.setback = ""
            elif not robot.task:  # before it is trusted with an order, it must show that it can drive
                self._roster.park(robot, now)
        if (trouble := fault or robot.setback) == robot.trouble:
            return
        robot.trouble = trouble
        self.timetable.replan_after(0.0)
        out_of_reach = robot.is_silent(now)
        notes = []
        for order in self._roster.orders_of(robot):
            if trouble and not order.loaded and out_of_reach and not self._may_be_at_stop(robot, order):
                notes.append(ledger.released(order, now))  # with no lease it cannot get to the parcel
            elif trouble and (order.loaded or out_of_reach):
                where = f"the parcel {'is' if order.loaded else 'may be'} aboard {robot.name}, which {trouble}"
                notes.append(replace(order, stranded=f"{where}, so no other robot can take it"))
            elif order.stranded:
                notes.append(replace(order, stranded=""))
        if trouble and robot.report and robot.is_doing(Action.PICKUP):
            self._roster.park(robot, now, notes)
        elif notes:
            self._roster.save(now, notes)

    def _may_be_at_stop(self, robot: Robot, order: Order) -> bool:
        place = order.dropoff if order.loaded else order.pickup
        return not robot.report or place.name in self.leases.granted(robot.name)

    def _withdraw_if_unwanted(self, robot: Robot, now: float) -> None:
        if robot.task and robot.is_doing(Action.PICKUP, Action.DROPOFF):
            order = self.store.orders[robot.task.order]
            if order.failure or order.held:
                self._roster.park(robot, now)
