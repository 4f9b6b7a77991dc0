"""One robot with no dispatcher, as the agents' tools reach it.

An order is a `courier send` in a process of its own, so the delivery goes on when the assistant has gone.
"""

import collections
import functools
import os
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from courier.cli.operate import connected
from courier.core.codes import new_code
from courier.core.errors import ONLY_A_SHADOW, InputError, RunError
from courier.core.geometry import length
from courier.core.messages import Estimate, Health, MissionStatus, Phase, SafetyMode, SafetyState
from courier.core.profile import Profile
from courier.core.readings import Battery
from courier.runs.run_config import BY_HAND, RunConfig
from courier.web.api.errors import ApiError
from courier.web.api.schemas import OrderInfo, Parcel, Places, Question, Quote, RobotInfo, Status, Stopped, Trip
from courier.world.formats.load import load_world
from courier.world.model import Place
from courier.world.places import find_place
from courier.world.routing import Ways

CRUISE = 0.7  # of the top speed, over a whole route
SEND_S = 60.0  # for `courier send` to start, or to cancel
BATTERY_S = 2.0  # not every base reports one


@dataclass
class _Sending:
    parcel: Parcel
    code: str
    order: OrderInfo
    process: subprocess.Popen[bytes]
    output: IO[bytes]
    cancelled: bool = False

    @property
    def last_words(self) -> str:
        printed = os.pread(self.output.fileno(), os.fstat(self.output.fileno()).st_size, 0)
        return printed.decode(errors="replace").strip().rpartition("\n")[2].removeprefix("Error: ")

    def look(self) -> OrderInfo:
        if (code := self.process.poll()) is None:
            return self.order
        status = "delivered" if code == 0 else "cancelled" if self.cancelled else "failed"
        ending = {"status": status, "finished": True, "reason": self.last_words if code else ""}
        ending |= {"failure": status} if status == "cancelled" else {}
        return self.order.model_copy(update=ending)


class LoneRobot:
    def __init__(self, domain: int | None, namespace: str | None) -> None:
        self._connected = functools.partial(connected, domain, namespace)
        self._sendings: dict[str, _Sending] = {}
        self._turn = threading.RLock()  # one call on the graph at a time, but for a stop

    def places(self) -> Places:
        with self._turn, self._connected() as (_, config):
            return Places.of(_ways(config).world)

    def status(self) -> Status:
        with self._turn, self._connected() as (client, config):
            # The orders come first, or one might be shown as delivered beside a pose from seconds before.
            orders = [sending.look() for sending in reversed(self._sendings.values())]
            client.follow((Battery,))
            has_battery = client.spin_until(lambda: client.has_heard(Battery), BATTERY_S)
            safety, mission, where = client.latest(SafetyState), client.latest(MissionStatus), client.latest(Estimate)
            robot = RobotInfo(
                name=config.profile.name,
                link="ok",
                level=where.level,
                pose=None if where.health is Health.LOST else where.pose,
                charge=client.latest(Battery).charge if has_battery else None,
                phase=mission.phase,
                reason=mission.reason,
                stopped=safety.mode is SafetyMode.EMERGENCY_STOP,
                paused=mission.paused,
            )
        counts = collections.Counter(order.status for order in orders)
        return Status(now_s=mission.stamp, robots=[robot], counts=counts, orders=orders)

    def look_up(self, order: str) -> OrderInfo:
        if order not in self._sendings:
            raise ApiError("not_found", f"This server has made no order {order}, and one robot keeps no list of them.")
        return self._sendings[order].look()

    def estimate(self, trip: Trip) -> Quote:
        with self._turn, self._connected() as (client, config):
            if config.mapping:
                raise InputError(BY_HAND)
            if trip.ready_in_s or trip.deadline_in_s is not None:
                raise InputError("One robot by itself sets off at once. Ready times and deadlines need a fleet.")
            if trip.weight_kg > (most_kg := config.profile.body.max_payload_kg):
                raise InputError(f"The robot carries at most {most_kg:g} kg.")
            where, ways = client.latest(Estimate), _ways(config)
            pickup, dropoff = find_place(ways.world, trip.pickup), find_place(ways.world, trip.dropoff)
            distance_m = sum(length(leg.points) for leg in ways.checked_legs(pickup, dropoff))
            approach = ways.legs(Place("the robot", *where.pose[:2], where.level), pickup) or ()
        driven_m = distance_m + sum(length(leg.points) for leg in approach)
        seconds = driven_m / (CRUISE * config.profile.limits.speed_mps) + config.settings.mission.loading_s
        return Quote(
            pickup=pickup.name, dropoff=dropoff.name, distance_m=round(distance_m, 1), delivered_in_s=round(seconds)
        )

    def offer(self, parcel: Parcel) -> Question:
        """A real robot opens only to a code. The person reads it in the question, which the model never gets."""
        with self._turn, self._connected() as (_, config):
            code = earlier.code if (earlier := self._earlier(parcel)) else new_code() * config.on_robot
        opens = "There is no code: the compartment opens on arrival, for whoever is there."
        text = f"The recipient opens it with: courier unlock {code}" if code else opens
        return Question(text, lambda: self._order(parcel, code))

    def _earlier(self, parcel: Parcel) -> _Sending | None:
        earlier = next((each for each in self._sendings.values() if parcel.key and parcel.key == each.parcel.key), None)
        if earlier and parcel != earlier.parcel:
            raise ApiError("conflict", f"Order {earlier.order.id} has this key, and is another order.")
        return earlier

    def _order(self, parcel: Parcel, code: str) -> OrderInfo:
        with self._turn:
            sending = self._earlier(parcel) or self._send(parcel, code, self.estimate(parcel))
            self._sendings[sending.order.id] = sending
        return sending.look()

    def _send(self, parcel: Parcel, code: str, quote: Quote) -> _Sending:
        with self._connected() as (client, config):
            before = client.latest(MissionStatus)
            if not (before.finished or before.phase in (Phase.IDLE, Phase.TO_GOAL)):
                raise ApiError("conflict", "The robot is busy with a delivery. Only a fleet queues orders.")
            flags = [f"--from={parcel.pickup}", f"--to={parcel.dropoff}", *[f"--code={code}"] * bool(code)]
            flags += f"--domain={client.context.get_domain_id()}", f"--namespace={client.get_namespace()}"
            output = tempfile.TemporaryFile()  # noqa: SIM115  # it lasts as long as the order is listed
            process = subprocess.Popen(
                [sys.executable, "-m", "courier", "send", *flags],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
            facts = quote.model_dump(include={"pickup", "dropoff"}) | parcel.model_dump(include={"weight_kg", "note"})
            number = str(len(self._sendings) + 1)
            order = OrderInfo(id=number, status="under_way", finished=False, robot=config.profile.name, **facts)
            sending = _Sending(parcel, code, order, process, output)
            if not client.spin_until(lambda: process.poll() or client.latest(MissionStatus).job != before.job, SEND_S):
                process.send_signal(signal.SIGINT)
                raise RunError("The robot did not take the order.")
        if process.poll():
            raise ApiError("conflict", sending.last_words)
        return sending

    def cancel(self, order: str) -> OrderInfo:
        if not self.look_up(order).finished:
            sending = self._sendings[order]
            sending.cancelled = True
            sending.process.send_signal(signal.SIGINT)
            try:
                sending.process.wait(SEND_S)
            except subprocess.TimeoutExpired:
                raise ApiError("no_answer", "The robot has not confirmed the cancellation.") from None
        return self.look_up(order)

    def stop(self) -> Stopped:
        with self._connected() as (client, config):
            client.stop()
        if config.profile.ros.shadow:
            raise RunError(ONLY_A_SHADOW)
        return Stopped(confirmed=[config.profile.name], unconfirmed=[])


def _ways(config: RunConfig) -> Ways:
    saved_at = None
    with suppress(OSError):  # a shipped world goes by its name
        saved_at = Path(config.world).stat().st_mtime_ns
    return _load_ways(config.world, config.profile, saved_at)


@functools.lru_cache(maxsize=1)
def _load_ways(world: str, profile: Profile, _saved_at: int | None) -> Ways:
    return Ways(load_world(world), profile)
