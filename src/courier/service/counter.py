"""What the API does with a fleet. All of it but `chart` runs in the fleet's own thread."""

import collections
from concurrent.futures import Future
from dataclasses import replace
from typing import Any

import shapely

from courier.console.chart import chart, site_chart
from courier.console.server import Answer
from courier.fleet.orders import Order, Request
from courier.fleet.robots import RobotState
from courier.messages import Phase
from courier.service.closures import Closures
from courier.service.forms import Listing, NewOrder, OrderInfo, Places, Quote, RobotInfo, Status, Stopped, Trip
from courier.service.host import Host, Reply
from courier.service.refusal import Refusal
from courier.tasks import LINK_TIMEOUT_S

OPEN_IN_STATUS, FINISHED_IN_STATUS = 60, 20


class Counter:
    def __init__(self, host: Host) -> None:
        self._host, self._dispatcher = host, host.dispatcher
        self._stopped_at: float | None = None
        self._unconfirmed: set[str] = set()
        self.closures = Closures(host)

    def chart(self) -> dict[str, Any]:
        """Each floor as the console's map takes a world."""
        world = self._host.world
        floors = [
            chart(replace(world, levels=(level,), places=()), self._host.profile)
            | site_chart((p for p in world.places if p.level == number), dict(enumerate(level.zones)))
            | {
                "title": level.name or (f"Floor {number}" if number else "Ground"),
                "passages": [
                    {"name": name, "outline": shapely.get_coordinates(passage.area).round(2).tolist()}
                    for name, passage in level.passages.items()
                ],
            }
            for number, level in enumerate(world.levels)
        ]
        return {"floors": floors}

    def places(self) -> Places:
        return Places.of(self._host.world)

    def status(self) -> Status:
        store = self._dispatcher.store
        unfinished = sorted(store.open.values(), key=lambda order: not order.robot)
        finished = (order for order in store.orders.values() if order.outcome)
        latest = sorted(finished, key=lambda order: order.finished_at or 0.0, reverse=True)
        return Status(
            now_s=self._host.now,
            robots=[self._robot_info(robot) for robot in self._dispatcher.robots()],
            counts=collections.Counter(order.status.value for order in store.orders.values()),
            orders=self._order_infos(*unfinished[:OPEN_IN_STATUS], *latest[:FINISHED_IN_STATUS]),
            closures=[path.id for path in self.closures.paths],
            stop=None if self._stopped_at is None else self.stopped(),
        )

    # Orders.

    def orders(self, listing: Listing) -> dict[str, Any]:
        found = [order for order in self._dispatcher.orders() if listing.status in (None, order.status)]
        page = found[listing.offset : listing.offset + listing.limit]
        return {"total": len(found), "orders": self._order_infos(*page)}

    def look_up(self, order: str) -> OrderInfo:
        return self._order_infos(self._order(order))[0]

    def estimate(self, trip: Trip) -> Quote:
        now = self._host.now
        estimate = self._dispatcher.estimate(self._request(trip), now)
        return Quote(
            pickup=estimate.pickup.name,
            dropoff=estimate.dropoff.name,
            distance_m=round(estimate.distance_m, 1),
            delivered_in_s=estimate.delivered_at and round(estimate.delivered_at - now),
        )

    def order(self, new: NewOrder) -> tuple[OrderInfo, bool, str]:
        """The order, whether it is new, and its code if this is the one time to tell it."""
        key = f"api:{new.key}" if new.key else ""  # apart from the keys of a file's rows
        request = replace(self._request(new), key=key, note=new.note, code=new.code or "", hold_code=new.hold_code)
        order, is_new = self._dispatcher.submit(request, self._host.now)
        code = self._dispatcher.store.code(order.id) if is_new and not new.hold_code else ""
        return self.look_up(order.id), is_new, code

    def collect_code(self, order: str) -> str:
        return self._dispatcher.collect_code(self._order(order).id)

    def cancel(self, order: str) -> OrderInfo:
        self._dispatcher.cancel(self._order(order).id, self._host.now)
        return self.look_up(order)

    def unlock(self, order: str, code: str) -> Future[Answer]:
        """The robot counts the guesses. It hears none but those for the order that it stands waiting with."""
        if not self.look_up(order).awaiting_code:
            raise Refusal("conflict", f"No robot is waiting at the drop-off of order {order}.")
        self._host.unlock(self._order(order).robot, code, _reply_to(answer := Future[Answer]()))
        return answer

    # Robots.

    def stop_all(self) -> None:
        self._stopped_at, self._unconfirmed = self._host.now, {robot.name for robot in self._dispatcher.robots()}
        self._host.stop_all()

    def stopped(self) -> Stopped:
        """A robot has confirmed once it has said so since the press, even if it has been reset meanwhile."""
        robots, pressed_at = self._dispatcher.robots(), self._stopped_at or 0.0
        heard = (r for r in robots if (r.heard_at or 0.0) > pressed_at)
        self._unconfirmed -= {r.name for r in heard if r.report and r.report.stopped}
        confirmed = [r.name for r in robots if r.name not in self._unconfirmed]
        return Stopped(confirmed=confirmed, unconfirmed=[r.name for r in robots if r.name not in confirmed])

    def press(self, button: str, robot: str | None = None) -> dict[str, Future[Answer]]:
        """Reset or resume one robot, or else each that needs it."""
        ask, need = (self._host.reset, "stopped") if button == "reset" else (self._host.resume, "paused")
        robots = map(self._robot_info, self._dispatcher.robots())
        names = [self._robot(robot).name] if robot else [r.name for r in robots if getattr(r, need)]
        answers = {name: Future[Answer]() for name in names}
        self.stopped()  # notes who has confirmed, before a reset hides it
        for name, answer in answers.items():
            if button == "reset":
                answer.add_done_callback(self._note_reset)
            ask(name, _reply_to(answer))
        return answers

    def _note_reset(self, answer: Future[Answer]) -> None:
        self._stopped_at = None if answer.result().ok and not self._unconfirmed else self._stopped_at

    def clear(self, robot: str) -> RobotInfo:
        if self._robot(robot).link == "ok":
            raise Refusal("conflict", f"{robot} is in touch, and gives up its own leases when it is clear.")
        self._dispatcher.leases.clear(robot)
        return self._robot(robot)

    # From the dispatcher's terms to the API's, and back.

    def _request(self, trip: Trip) -> Request:
        now = self._host.now
        ready = now + trip.ready_in_s if trip.ready_in_s else None
        deadline = None if trip.deadline_in_s is None else now + trip.deadline_in_s
        return Request(trip.pickup, trip.dropoff, ready, deadline, trip.weight_kg)

    def _order(self, order: str) -> Order:
        if order not in self._dispatcher.store.orders:
            raise Refusal("not_found", f"There is no order '{order[:64]}'.")
        return self._dispatcher.order(order)

    def _robot(self, name: str) -> RobotInfo:
        for robot in self._dispatcher.robots():
            if robot.name == name:
                return self._robot_info(robot)
        raise Refusal("not_found", f"There is no robot '{name[:64]}'.")

    def _order_infos(self, *orders: Order) -> list[OrderInfo]:
        at_the_door = {
            task.order
            for _, report, _, task, *_ in self._dispatcher.robots()
            if report and task and report.task == task.id and report.status.phase is Phase.AWAITING_CODE
        }
        return [
            OrderInfo(
                id=order.id,
                status=order.status.value,
                finished=bool(order.outcome),
                pickup=order.pickup.name,
                dropoff=order.dropoff.name,
                weight_kg=order.weight_kg,
                note=order.note,
                robot=order.robot or None,
                failure=order.failure,
                reason=order.explanation,
                ready_s=order.ready,
                deadline_s=order.deadline,
                finished_s=order.finished_at,
                awaiting_code=order.id in at_the_door,
                code_held=order.code_held and not order.outcome,
            )
            for order in orders
        ]

    def _robot_info(self, robot: RobotState) -> RobotInfo:
        unheard = robot.name in self._dispatcher.leases.unheard
        if not (report := robot.report) or robot.heard_at is None:
            return RobotInfo(name=robot.name, link="silent", blocking=unheard)
        silent = (silent_s := self._host.now - robot.heard_at) > LINK_TIMEOUT_S
        return RobotInfo(
            name=robot.name,
            link="silent" if silent else "ok",
            silent_s=round(silent_s, 1),
            level=report.level,
            pose=report.pose,
            charge=report.charge,
            phase=report.status.phase.value,
            place=robot.task.place.name if robot.task else "",
            reason=report.status.reason or robot.trouble,
            stopped=report.stopped,
            paused=report.status.paused,
            aboard=list(report.aboard),
            leases=list(robot.leases),
            blocking=silent and bool(robot.leases),
        )


def _reply_to(answer: Future[Answer]) -> Reply:
    return lambda ok, text: answer.set_result(Answer(ok, text))
