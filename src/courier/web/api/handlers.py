"""What the API does with a fleet. All of it but `chart` runs in the fleet's own thread."""

import collections
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from typing import Any

import shapely

from courier.core.messages import Phase
from courier.core.tasks import LINK_TIMEOUT_S
from courier.fleet.fleet import Fleet
from courier.fleet.orders import Order, Request
from courier.fleet.protocol import Service
from courier.fleet.robots import Robot
from courier.web.access import OPERATOR, Caller
from courier.web.api.closures import Closures
from courier.web.api.errors import ApiError
from courier.web.api.roles import may_see
from courier.web.api.schemas import (
    Assist,
    Crossing,
    Guess,
    Listing,
    NewOrder,
    OrderInfo,
    Places,
    Progress,
    Quote,
    RobotInfo,
    Status,
    Stopped,
    Trip,
)
from courier.web.console.map_view import chart, site_chart
from courier.web.server import Answer

OPEN_IN_STATUS, FINISHED_IN_STATUS = 60, 20
MAX_OPEN_OF_A_SENDER = 200


class Handlers:
    def __init__(self, fleet: Fleet, link: Callable[[str], str]) -> None:
        """`link` gives the address of an order's page for its recipient, after the server's own."""
        self._link, self._pressed = link, set(fleet.stopped)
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
            stop=self.stopped() if fleet.unconfirmed or 0 < len(fleet.stopped) == len(fleet.names) else None,
            assists=self.assists(),
            wall_s=time.monotonic(),
        )

    def assists(self) -> list[Assist]:
        """A robot that an operator has stopped asks for nothing."""
        now, robots = self.fleet.now, sorted(self._dispatcher.robots(), key=lambda robot: robot.asking_since)
        return [
            Assist(
                robot=robot.name,
                need=need,
                crossing=robot.report.status.waiting_at * (need == "go_ahead"),
                reason=robot.report.status.reason,
                waited_s=round(now - robot.asking_since, 1),
            )
            for robot in robots
            if robot.report and (need := robot.need) and not (robot.is_silent(now) or robot.name in self.fleet.stopped)
        ]

    # Orders.

    def orders(self, listing: Listing, caller: Caller) -> dict[str, Any]:
        found = [o for o in self._dispatcher.orders() if may_see(caller, o) and listing.status in (None, o.status)]
        page = found[listing.offset : listing.offset + listing.limit]
        return {"total": len(found), "orders": self._order_infos(*page)}

    def look_up(self, order: str, caller: Caller = OPERATOR) -> OrderInfo:
        return self._order_infos(self._order(order, caller))[0]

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

    def order(self, new: NewOrder, caller: Caller) -> tuple[dict[str, Any], bool]:
        """The order, with its code if this is the one time to tell it, and whether it is new."""
        store, sender = self._dispatcher.store, caller.name * (caller.role == "sender")
        key = f"api{f' {sender}' * bool(sender)}:{new.key}" * bool(new.key)  # apart from a file's, and each other's
        is_new = key not in store.keys
        if sender and is_new and sum(order.sender == sender for order in store.open.values()) >= MAX_OPEN_OF_A_SENDER:
            raise ApiError("conflict", f"You have the limit of {MAX_OPEN_OF_A_SENDER} open orders.")
        details: dict[str, Any] = {"note": new.note, "code": new.code or "", "hold_code": new.hold_code}
        order = self._dispatcher.submit(replace(self._request(new), key=key, sender=sender, **details), self.fleet.now)
        secrets = {"code": store.code(order.id), **self.link(order.id, caller)} if is_new and not new.hold_code else {}
        return self.look_up(order.id).model_dump() | secrets, is_new

    def collect_code(self, order: str, caller: Caller) -> dict[str, str]:
        return {"code": self._dispatcher.collect_code(self._order(order).id), **self.link(order, caller)}

    def link(self, order: str, caller: Caller) -> dict[str, str]:
        if (found := self._order(order, caller)).code_held:
            raise ApiError("conflict", f"The code of order {order} is held. Collecting it gives the link too.")
        return {"link": caller.origin + self._link(found.id)}

    def cancel(self, order: str) -> OrderInfo:
        self._dispatcher.cancel(self._order(order).id, self.fleet.now)
        return self.look_up(order)

    def unlock(self, guess: Guess, order: str) -> Future[Answer]:
        """The robot counts the guesses. It hears none but those for the order that it stands waiting with."""
        if not self.look_up(order).awaiting_code:
            raise ApiError("conflict", f"No robot is waiting at the drop-off of order {order}.")
        robot = self._dispatcher.robot(self._order(order).robot)
        assert robot and robot.task
        return self._call(robot.name, "unlock", guess.code, robot.task.id)

    def progress(self, caller: Caller) -> Progress:
        info = self.look_up(caller.name)
        robot = self._dispatcher.robot(info.robot or "") if info.phase == Phase.TO_DROPOFF else None
        return Progress(
            status=info.status,
            finished=info.finished,
            dropoff=info.dropoff,
            arrived=info.awaiting_code,
            remaining_m=round(robot.report.status.remaining_m, 0) if robot and robot.report else None,
        )

    def open_own(self, caller: Caller) -> Future[Answer]:
        return self.unlock(Guess.model_construct(code=self._dispatcher.store.code(caller.name)), caller.name)

    # Robots.

    def stop(self, robot: str | None) -> None:
        self._pressed.update(names := [self._robot(robot).name] if robot else self.fleet.names)
        self.fleet.stop(names)

    def stopped(self, robot: str | None = None) -> Stopped:
        """A robot has confirmed once it has said so since the press, even if it has been reset meanwhile."""
        fleet, names = self.fleet, [robot] if robot else self.fleet.names
        confirmed = [name for name in names if name not in fleet.unconfirmed and name in self._pressed]
        return Stopped(confirmed=confirmed, unconfirmed=[name for name in names if name in fleet.unconfirmed])

    def press(self, button: Service, robot: str | None = None) -> dict[str, Future[Answer]]:
        """On one robot, or else on each that needs its reset or its resume."""
        robots = [self._robot(robot)] if robot else map(self._robot_info, self._dispatcher.robots())
        needy = (each for each in robots if robot or (each.stopped if button == "reset" else each.paused))
        return {each.name: self._call(each.name, button) for each in needy}

    def go_ahead(self, at: Crossing, robot: str) -> dict[str, Future[Answer]]:
        """It names the crossing that the operator looked at, so that it cannot count for another."""
        if (self._robot(robot).name, at.crossing) not in [(each.robot, each.crossing) for each in self.assists()]:
            raise ApiError("conflict", f"{robot} is not asking to cross there now.")
        return {robot: self._call(robot, "go_ahead", at.crossing)}

    def remove(self, robot: str) -> dict[str, str]:
        if self._robot(robot).link == "ok":
            raise ApiError("conflict", f"{robot} is in touch. Switch it off, or revoke its credential, first.")
        self.fleet.remove(robot)
        return {"removed": robot}

    def retry(self, robot: str) -> RobotInfo:
        self._dispatcher.retry(self._robot(robot).name)
        return self._robot(robot)

    def clear(self, robot: str) -> RobotInfo:
        if self._robot(robot).link == "ok":
            raise ApiError("conflict", f"{robot} is in touch, and gives up its own leases when it is clear.")
        self._dispatcher.leases.clear(robot)
        return self._robot(robot)

    def _call(self, robot: str, service: Service, text: str = "", task: int = 0) -> Future[Answer]:
        answer = Future[Answer]()
        self.fleet.call(robot, service, lambda ok, words: answer.set_result(Answer(ok, words)), text, task)
        return answer

    # From the dispatcher's terms to the API's, and back.

    def _request(self, trip: Trip) -> Request:
        now = self.fleet.now
        ready = now + trip.ready_in_s if trip.ready_in_s else None
        deadline = None if trip.deadline_in_s is None else now + trip.deadline_in_s
        return Request(trip.pickup, trip.dropoff, ready, deadline, trip.weight_kg)

    def _order(self, order: str, caller: Caller = OPERATOR) -> Order:
        if not ((found := self._dispatcher.store.orders.get(order)) and may_see(caller, found)):
            raise ApiError("not_found", f"There is no order '{order[:64]}'.")
        return found

    def _robot(self, name: str) -> RobotInfo:
        if robot := self._dispatcher.robot(name):
            return self._robot_info(robot)
        raise ApiError("not_found", f"There is no robot '{name[:64]}'.")

    def _order_infos(self, *orders: Order) -> list[OrderInfo]:
        phases = {robot.task.order: robot.phase for robot in self._dispatcher.robots() if robot.task}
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
                awaiting_code=phases.get(order.id) is Phase.AWAITING_CODE,
                code_held=order.code_held and not order.outcome,
                sender=order.sender,
                phase=phases.get(order.id) or "",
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
            taken_over=report.taken_over,
            armed=report.armed,
            ranges_m=list(report.ranges_m),
        )
