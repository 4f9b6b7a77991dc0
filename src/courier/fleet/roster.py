"""Which robot has which task and which orders. Each change goes to the store first."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice

from courier.core.messages import Spot
from courier.core.settings import Handover
from courier.core.tasks import Action, Task
from courier.fleet.orders import Order
from courier.fleet.parking import Parking
from courier.fleet.robots import Robot
from courier.fleet.rounds import FULL, Stop, open_s
from courier.fleet.routes import Routes
from courier.fleet.store import Store

LATEST_ORDERS = 20


class Roster:
    def __init__(
        self, names: Sequence[str], store: Store, parking: Parking, routes: Routes, handover: Handover
    ) -> None:
        self.robots, self.handover = {name: Robot(name) for name in names}, handover
        self.last_task = int(store.facts.get("last_task", 0))
        self._store, self._parking, self._routes = store, parking, routes
        for name, task in store.tasks().items():
            if name in self.robots:
                self.robots[name].task = task
        for order in list(store.open.values()):
            if order.robot in self.robots:
                self.robots[order.robot].orders.add(order.id)
            elif order.robot:
                store.save([replace(order, stranded=f"it was given to {order.robot}, which has left the fleet")])

    def orders_of(self, robot: Robot) -> list[Order]:
        return [self._store.orders[order] for order in sorted(robot.orders)]

    def send_to_stop(self, robot: Robot, stop: Stop, now: float) -> None:
        order = replace(self._store.orders[stop.order.id], robot=robot.name)
        via = self._routes.via(robot.place, stop.place, now) if robot.place else ()
        task = Task(0, stop.action, stop.place, order.id, weight_kg=order.weight_kg, via=via)
        self._issue(robot, replace(task, open_s=open_s(self.handover, stop.action)), now, [order])

    def send_to_charger(self, robot: Robot, charger: Spot, now: float) -> None:
        self._issue(robot, Task(0, Action.CHARGE, charger, charge=FULL), now)

    def park(self, robot: Robot, now: float, changed: Sequence[Order] = ()) -> None:
        """Near its next stop, or the hub, or else where it is. This is also how a task is withdrawn."""
        hub = None if robot.trouble or robot.orders else self._hub()
        near = robot.round[0].place if robot.round else hub or robot.place or (robot.task and robot.task.place)
        assert near
        others = (other for other in self.robots.values() if other is not robot)
        taken = [spot for other in others if (spot := other.place if other.trouble else other.bay or other.place)]
        bay = self._parking.near(near, [*taken, *robot.bad_bays]) or robot.place or near
        self._issue(robot, Task(0, Action.PARK, bay), now, changed)
        robot.bay, robot.bay_near = bay, near

    def save(self, now: float, orders: Iterable[Order], tasks: dict[str, Task | None] | None = None) -> None:
        before = {order: self._store.orders[order.id] for order in orders}
        self._store.save(before, tasks, clock=now, last_task=self.last_task)
        for order, old in before.items():
            if old.robot in self.robots:
                self.robots[old.robot].orders.discard(order.id)
            if order.robot in self.robots and not order.outcome:
                self.robots[order.robot].orders.add(order.id)
        for name, task in (tasks or {}).items():
            if name in self.robots:
                self.robots[name].task = task

    def _hub(self) -> Spot | None:
        """Where most of the latest orders began, as at a mail room."""
        latest = Counter(order.pickup for order in islice(reversed(self._store.orders.values()), LATEST_ORDERS))
        return next((place for place, count in latest.items() if count > max(latest.total() / 2, 2)), None)

    def _issue(self, robot: Robot, task: Task, now: float, changed: Sequence[Order] = ()) -> None:
        self.last_task += 1
        self.save(now, changed, {robot.name: replace(task, id=self.last_task)})
        robot.bay = None
