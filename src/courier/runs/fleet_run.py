"""A simulated fleet's run: setting it up, playing the recipients, seeing when it is over, and judging it."""

import math
import time
from functools import partial
from typing import Any

from courier.autonomy.schedule import Metronome
from courier.core.errors import InputError
from courier.core.messages import Phase, Spot
from courier.core.readings import Message
from courier.core.tasks import Action
from courier.fleet.dispatcher import Dispatcher
from courier.fleet.fleet import Fleet
from courier.fleet.graph_model import coming_s
from courier.fleet.link import BRIEF_PERIOD_S, SimulatedLink, SimulatedRobots
from courier.fleet.orderfile import summarize
from courier.fleet.orders import Order, Status
from courier.fleet.parking import Parking
from courier.runs.fleet_scenario import fleet_scenario
from courier.runs.metrics import ARRIVAL_M
from courier.runs.run_config import FleetConfig, RunConfig
from courier.runs.truth_log import TruthLog
from courier.sim.randomization import stream

WAKING_S = 10.0  # at the start, for the robots to find themselves and be heard
STUCK_S = 120.0  # for which the dispatcher must have seen no way on
STALLED_S = 1800.0  # with work to do and none of it done


def with_fleet(config: RunConfig, dispatcher: Dispatcher, crew: FleetConfig) -> RunConfig:
    """The config with a bay for each of the dispatcher's robots, near a charger or else the first place."""
    travel, count = dispatcher.travel, len(dispatcher.robots())
    if count > 1 and (lidar_m := config.profile.lidar.z_m) >= (body_m := config.profile.body.height_m):
        raise InputError(
            f"Robots of the profile {config.profile.name} cannot see each other: the lidar is {lidar_m:g} m up, and "
            f"the body only {body_m:g} m high. Raise body.height_m, as a parcel box would, or give --robots 1."
        )
    ordered = [spot for order in dispatcher.store.open.values() for spot in (order.pickup, order.dropoff)]
    named = travel.served_places() if travel.world.places or not ordered else []
    served = list(dict.fromkeys([*ordered, *named]))
    home, parking, bays = (*travel.chargers, *served)[0], Parking(travel), list[Spot]()
    while len(bays) < count:
        if not (bay := parking.near(home, [*bays, *served])):
            raise InputError(f"Near '{home.name}' there is room to park {len(bays)} robots, and not {count}.")
        bays.append(bay)
    where = {"bays": tuple((bay.x, bay.y) for bay in bays), "served": tuple((s.x, s.y, s.level) for s in served)}
    settings = config.settings.changed(perception={"other_robots": count > 1})
    return config.model_copy(update={"crew": crew.model_copy(update=where), "settings": settings})


class FleetRun:
    """Give `overhear` to a host, and the host's robots to `begin`."""

    fleet: Fleet

    def __init__(self, config: RunConfig, dispatcher: Dispatcher) -> None:
        assert config.crew
        self.config, self.dispatcher, self._crew = config, dispatcher, config.crew
        self.scenario = fleet_scenario(config)
        self.truth_log = TruthLog(self.scenario, config.crew.names)
        self.has_begun = False
        self.stalled_by = ""  # why the open orders will get no further
        self.misses_m: dict[str, float] = {}  # for each order that was handed over, from the robot to the drop-off
        self._met: dict[str, int] = {}  # for each robot, the last job at whose end someone was due
        self._looks, self._troubles = Metronome(BRIEF_PERIOD_S), dict[str, str]()
        self._progress: object = None

    def overhear(self, robot: str, message: Message) -> None:
        if self.has_begun:
            self.truth_log.add(robot, message, self.fleet.now)

    def begin(self, robots: SimulatedRobots) -> None:
        self.link = SimulatedLink(robots, self._crew.names, self._crew.loss, stream(self.config.seed, "link"))
        self.fleet = Fleet(self.dispatcher, self.link)
        self.began_at = self._unstuck_at = self._progress_at = self.fleet.now
        self.has_begun, self._began_on_wall = True, time.monotonic()
        self.dispatcher.start_afresh(self.fleet.now)

    @property
    def is_over(self) -> bool:
        return self.dispatcher.finished or bool(self.stalled_by)

    def step(self, may_hurry: bool = False) -> None:
        now = self.fleet.now
        if outages := self._crew.outages:
            self.link.cut = {o.robot for o in outages if o.from_s <= now < (o.until_s or math.inf)}
        self.fleet.step(may_hurry)
        if self._looks.due(now := self.fleet.now):
            self._play_recipients()
            self._note_troubles(now)
            self._check_progress(now)

    def _play_recipients(self) -> None:
        """Each types the code on the robot itself, so a lost link does not keep them out."""
        for robot in self.dispatcher.robots():
            name, task, status = robot.name, robot.task, self.truth_log.records[robot.name].status
            is_here = task and task.action is Action.DROPOFF and status.phase is Phase.AWAITING_CODE
            if not (task and is_here and self._met.get(name) != status.job):
                continue
            stood_s = self.fleet.now - self.truth_log.records[name].phases[-1][0]
            if stood_s >= coming_s(self.config.settings, self.config.seed, task.order):
                self._met[name], order = status.job, self.dispatcher.store.order(task.order)
                if stream(self.config.seed, f"recipient {order.id}").random() >= self._crew.absent:
                    code = self.dispatcher.store.code(order.id)
                    self.link.robots.call(name, "unlock", partial(self._note_handover, name, order), code)

    def _note_handover(self, robot: str, order: Order, opened: bool, _: str) -> None:
        if opened and (truth := self.truth_log.records[robot].truth):
            spot, is_still = order.dropoff, truth.twist.is_still
            miss_m = math.dist(truth.pose[:2], (spot.x, spot.y))
            self.misses_m[order.id] = miss_m if is_still and truth.level == spot.level else math.inf
            if self.misses_m[order.id] > ARRIVAL_M:
                text = f"handed over order {order.id} {miss_m:.2f} m from its drop-off{', moving' * (not is_still)}"
                self.truth_log.note(self.fleet.now, robot, text)

    def _note_troubles(self, now: float) -> None:
        for robot in self.dispatcher.robots():
            if robot.trouble != self._troubles.get(robot.name, "") and now > self.began_at + WAKING_S:
                self._troubles[robot.name] = robot.trouble
                self.truth_log.note(now, robot.name, robot.trouble or "is back in service")

    def _check_progress(self, now: float) -> None:
        """A stop that a person pressed, a link that will come back and a charging battery are all worth waiting for."""
        records, stuck = self.truth_log.records.values(), self.dispatcher.stuck()
        is_held = any(record.latched == "estop" or (record.status.paused and not record.latched) for record in records)
        will_pass = is_held or any(o.from_s <= now < (o.until_s or 0.0) for o in self._crew.outages)
        due = [(order.id, order.status) for order in self.dispatcher.store.open.values() if order.ready <= now]
        is_charging = any(record.status.phase is Phase.CHARGING for record in records)
        if will_pass or not stuck or self.dispatcher.admission.has_closures:  # a closure gets the longer patience
            self._unstuck_at = now
        if will_pass or is_charging or not due or due != self._progress:
            self._progress, self._progress_at = due, now
        stalled = f"no order has got any further in {STALLED_S / 60:.0f} minutes"
        self.stalled_by = stuck * (now - self._unstuck_at > STUCK_S) or stalled * (now - self._progress_at > STALLED_S)

    def result(self) -> dict[str, Any]:
        robots, link, gap_m = self.truth_log.figures(), self.link, self.truth_log.least_gap_m

        def each(figure: str) -> list[Any]:
            return [figures[figure] for figures in robots.values()] or [0]

        delivered = (order for order in self.dispatcher.orders() if order.status is Status.DELIVERED)
        return {
            **summarize(self.dispatcher.orders()),
            "off_the_spot": sum(self.misses_m.get(order.id, 0.0) > ARRIVAL_M for order in delivered),
            "reason": self.stalled_by or ("" if self.dispatcher.finished else "the run was interrupted"),
            "seed": self.config.seed,
            "sim_seconds": round(self.fleet.now - self.began_at, 1),
            "wall_seconds": round(time.monotonic() - self._began_on_wall, 1),
            "distance_m": round(sum(each("distance_m")), 1),
            **{f: sum(each(f)) for f in ("contacts", "at_fault_contacts", "robot_contacts", "entered_hazards")},
            "least_robot_gap_m": round(gap_m, 3) if math.isfinite(gap_m) else None,
            "longest_standstill_s": max(each("longest_standstill_s")),
            "least_charge": min(each("least_charge")),
            "flat_batteries": sum(record.least_charge <= 0 for record in self.truth_log.records.values()),
            "messages": link.sent,
            "messages_lost": link.lost,
            "robots": robots,
        }
