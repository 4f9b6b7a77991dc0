"""What the API does with a fleet. All of it but `chart` runs in the fleet's own thread."""

import collections
from concurrent.futures import Future
from dataclasses import replace
from typing import Any

import shapely

from courier.core.messages import Phase
from courier.core.tasks import LINK_TIMEOUT_S
from courier.fleet.fleet import Fleet, Service
from courier.fleet.orders import Order, Request
from courier.fleet.robots import Robot
from courier.web.api.closures import Closures
from courier.web.api.errors import ApiError
from courier.web.api.schemas import Guess, Listing, NewOrder, OrderInfo, Places, Quote, RobotInfo, Status, Stopped, Trip
from courier.web.console.map_view import chart, site_chart
from courier.web.server import Answer

OPEN_IN_STATUS, FINISHED_IN_STATUS = 60, 20


class Handlers:
    def __init__(self, fleet: Fleet) -> None:
        self.fleet, self._dispatcher, self.closures = fleet, fleet.dispatcher, Closures(fleet)

    def chart(self) -> dict[str, Any]:
        """Each floor as the console's map takes a world."""
        world = self.fleet.world
        floors = [
            chart(replace(world, levels=(level,), places=()), self.fleet.profile)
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
        return Places.of(self.fleet.world)

    def status(self) -> Status:
        store, fleet = self._dispatcher.store, self.fleet
        unfinished = sorted(store.open.values(), key=lambda order: not order.robot)
        finished = (order for order in store.orders.values() if order.outcome)
        latest = sorted(finished, key=lambda order: order.finished_at or 0.0, reverse=True)
        return Status(
            now_s=self.fleet.now,
            robots=[self._robot_info(robot) for robot in self._dispatcher.robots()],
            counts=collections.Counter(order.status.value for order in store.orders.values()),
            orders=self._order_infos(*unfinished[:OPEN_IN_STATUS], *latest[:FINISHED_IN_STATUS]),
            closures=[path.id for path in self.closures.paths],
            stop=self.stopped() if fleet.unconfirmed or fleet.stopped == set(fleet.names) else None,
        )

    # Orders.

    def orders(self, listing: Listing) -> dict[str, Any]:
        found = [order for order in self._dispatcher.orders() if listing.status in (None, order.status)]
        page = found[listing.offset : listing.offset + listing.limit]
        return {"total": len(found), "orders": self._order_infos(*page)}

    def look_up(self, order: str) -> OrderInfo:
        return self._order_infos(self._order(order))[0]

    def estimate(self, trip: Trip) -> Quote:
        dispatcher, now = self._dispatcher, self.fleet.now
        draft = dispatcher.admission.draft(self._request(trip), now)
        delivered_at = dispatcher.timetable.estimate(draft, now)
        return Quote(
            pickup=draft.pickup.name,
            dropoff=draft.dropoff.name,
            distance_m=round(dispatcher.travel.between(draft.pickup, draft.dropoff)[0], 1),
            delivered_in_s=delivered_at and round(delivered_at - now),
        )

    def order(self, new: NewOrder) -> tuple[dict[str, Any], bool]:
        """The order, with its code if this is the one time to tell it, and whether it is new."""
        key = f"api:{new.key}" if new.key else ""  # apart from the keys of a file's rows
        request = replace(self._request(new), key=key, note=new.note, code=new.code or "", hold_code=new.hold_code)
        is_new = key not in self._dispatcher.store.keys
        order = self._dispatcher.submit(request, self.fleet.now)
        code = {"code": self._dispatcher.store.code(order.id)} if is_new and not new.hold_code else {}
        return self.look_up(order.id).model_dump() | code, is_new

    def collect_code(self, order: str) -> dict[str, str]:
        return {"code": self._dispatcher.collect_code(self._order(order).id)}

    def cancel(self, order: str) -> OrderInfo:
        self._dispatcher.cancel(self._order(order).id, self.fleet.now)
        return self.look_up(order)

    def unlock(self, guess: Guess, order: str) -> Future[Answer]:
        """The robot counts the guesses. It hears none but those for the order that it stands waiting with."""
        if not self.look_up(order).awaiting_code:
            raise ApiError("conflict", f"No robot is waiting at the drop-off of order {order}.")
        return self._call(self._order(order).robot, "unlock", guess.code)

    # Robots.

    def stopped(self) -> Stopped:
        """A robot has confirmed once it has said so since the press, even if it has been reset meanwhile."""
        confirmed = [name for name in self.fleet.names if name not in self.fleet.unconfirmed]
        return Stopped(confirmed=confirmed, unconfirmed=list(self.fleet.unconfirmed))

    def press(self, button: Service, robot: str | None = None) -> dict[str, Future[Answer]]:
        """On one robot, or else on each that needs its reset or its resume."""
        robots = [self._robot(robot)] if robot else map(self._robot_info, self._dispatcher.robots())
        needy = (each for each in robots if robot or (each.stopped if button == "reset" else each.paused))
        return {each.name: self._call(each.name, button) for each in needy}

    def retry(self, robot: str) -> RobotInfo:
        self._dispatcher.retry(self._robot(robot).name)
        return self._robot(robot)

    def clear(self, robot: str) -> RobotInfo:
        if self._robot(robot).link == "ok":
            raise ApiError("conflict", f"{robot} is in touch, and gives up its own leases when it is clear.")
        self._dispatcher.leases.clear(robot)
        return self._robot(robot)

    def _call(self, robot: str, service: Service, code: str = "") -> Future[Answer]:
        answer = Future[Answer]()
        self.fleet.call(robot, service, lambda ok, text: answer.set_result(Answer(ok, text)), code)
        return answer

    # From the dispatcher's terms to the API's, and back.

    def _request(self, trip: Trip) -> Request:
        now = self.fleet.now
        ready = now + trip.ready_in_s if trip.ready_in_s else None
        deadline = None if trip.deadline_in_s is None else now + trip.deadline_in_s
        return Request(trip.pickup, trip.dropoff, ready, deadline, trip.weight_kg)

    def _order(self, order: str) -> Order:
        if order not in self._dispatcher.store.orders:
            raise ApiError("not_found", f"There is no order '{order[:64]}'.")
        return self._dispatcher.store.orders[order]

    def _robot(self, name: str) -> RobotInfo:
        for robot in self._dispatcher.robots():
            if robot.name == name:
                return self._robot_info(robot)
        raise ApiError("not_found", f"There is no robot '{name[:64]}'.")

    def _order_infos(self, *orders: Order) -> list[OrderInfo]:
        at_the_door = {r.task.order for r in self._dispatcher.robots() if r.task and r.phase is Phase.AWAITING_CODE}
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

    def _robot_info(self, robot: Robot) -> RobotInfo:
        unheard = robot.name in self._dispatcher.leases.unheard
        if not (report := robot.report) or robot.heard_at is None:
            return RobotInfo(name=robot.name, link="silent", blocking=unheard)
        leases = list(self._dispatcher.leases.granted(robot.name))
        silent = (silent_s := self.fleet.now - robot.heard_at) > LINK_TIMEOUT_S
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
            leases=leases,
            blocking=silent and bool(leases),
        )
