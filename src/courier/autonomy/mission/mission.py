"""The mission stage: it takes a job stop by stop, and says how that is going."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from courier.autonomy.mission.failures import FAILURES, NEED_HELP, SEND_BACK
from courier.autonomy.mission.locker import Locker, Parcel
from courier.autonomy.mission.signals import Signals
from courier.autonomy.mission.speed_limits import Pace
from courier.autonomy.mission.states import Activity, Control, Event
from courier.autonomy.mission.stops import PHASES, Job, Stop, with_charging
from courier.autonomy.mission.travel import Travel
from courier.core.codes import check_code
from courier.core.errors import InputError
from courier.core.geometry import Pose
from courier.core.messages import (
    Goal,
    GoalRequest,
    Health,
    MissionStatus,
    Phase,
    SafetyMode,
    SafetyState,
    Site,
)
from courier.core.profile import Profile
from courier.core.rays import Fan
from courier.core.readings import Battery, Ground, Message, Odometry, Scan
from courier.core.settings import MissionSettings, Settings
from courier.core.tasks import Action, Brief, Report, Task
from courier.world.model import Place, World
from courier.world.routing import MAX_VIA, Ways

EXPLAIN_AFTER_S = 2.0
CHARGER_PATIENCE_S = 120.0  # for the charge to rise at all
RELEASED_S = 15.0  # for an operator to lift the lids
SECTORS, SHOWN_M = 72, 9.9  # of what a remote operator sees
WAITING_FOR_PEOPLE = "waiting for people to pass"


@dataclass(frozen=True)
class Order:
    pickup: Place | None  # None: where the robot stands
    dropoff: Place
    code: str = field(repr=False)
    via: tuple[Place, ...] = ()  # between the two


class Mission:
    def __init__(self, world: World, profile: Profile, settings: MissionSettings) -> None:
        self.world, self._profile, self.settings = world, profile, settings
        self._travel = Travel(world, profile, settings)
        self._locker = Locker(settings.max_wrong_codes, settings.compartments)
        self.receipt: dict[str, int] = {}  # the order that its last task unloaded, and that task. The host keeps it too
        self._scan: Scan | None = None
        self._control, self._activity = self._travel.control, self._travel.activity
        self._ways = Ways(world, profile)
        self._signals, self._pace = Signals(), Pace(world, profile)
        self._job, self._task, self._charge = Job(0, []), 0, math.nan
        self._stepped_at = 0.0
        self._friction: float | None = None
        self._safety = SafetyState(0.0, SafetyMode.CLEAR, "", "", math.inf)

    # Requests. Each that can be refused says why.

    def deliver(self, order: Order, now: float) -> int:
        """Start a delivery, and return its job number."""
        check_code(order.code)
        self._require_free()
        if self._locker.parcels:
            raise InputError("A parcel is still aboard. Take it out with its code, or with `courier release`.")
        self._require_a_way(order)
        via = tuple((place.x, place.y) for place in order.via)
        stops = [Stop(Action.PICKUP, order.pickup, code=order.code), Stop(Action.DROPOFF, order.dropoff, via=via)]
        job = self._start_job(stops, now, is_own_delivery=True)
        self._job.places = tuple(place.name if place else "" for place in (order.pickup, *order.via, order.dropoff))
        return job

    def _require_a_way(self, order: Order) -> None:
        """Nothing is locked in for a place that the robot cannot reach."""
        start = order.pickup or self._here
        self._ways.check_via(start, order.via, order.dropoff)
        if not (order.pickup or self._travel.estimate) or self._ways.problem(start, start):
            start = order.dropoff  # the planner will tell whether it can leave, or reach, such a spot
        if problem := self._ways.problem(start, order.dropoff):
            raise InputError(f"'{order.dropoff.name}' is unreachable: it is {problem}.")

    def go_to(self, target: Pose, now: float, via: Sequence[Pose] = ()) -> int:
        """Drive to a pose on this floor, with a NaN yaw for any heading. It replaces such a drive, but no delivery."""
        if len(via) > MAX_VIA:
            raise InputError(f"There are {len(via)} poses to pass, and the limit is {MAX_VIA}.")
        if not all(math.isfinite(pose.x + pose.y) for pose in (*via, target)):
            raise InputError("The goal is not a number.")
        self._require_free()
        place = Place("", target.x, target.y, self._here.level)
        return self._start_job([Stop(Action.PARK, place, via=tuple(pose[:2] for pose in via), yaw=target.yaw)], now)

    def brief(self, brief: Brief, now: float) -> Report:
        """Hear the dispatcher of a fleet, and answer."""
        travel, safety = self._travel, self._safety
        if brief.task and brief.task.id != self._task:
            self._take_on(brief.task, now)
        travel.lease_client.renew(brief, travel.wants, now)
        pose, status = travel.placed.pose if travel.placed else Pose(*[math.nan] * 3), self._status(now)
        standing = self._here.level, pose, self._charge, self._task, status, tuple(self._locker.parcels)
        gate = self._is_latched, safety.taken_over, safety.armed
        room = self.settings.compartments, self._profile.body.max_payload_kg
        seen = self._ranges_m() if safety.taken_over or status.needs_assist else ()
        return Report(*standing, travel.wants, travel.holds, *gate, *room, seen)

    def cancel(self, now: float) -> None:
        if self._job.stops:
            self._fail("cancelled", now)

    def resume(self, now: float) -> tuple[bool, str]:
        if self._is_latched:
            return False, f"Not resumed: the emergency stop is latched ({self._safety.reason}). Reset it first."
        if self._safety.taken_over:
            return False, "Not resumed: an operator has the robot. Handing it back resumes the job."
        if self._control.state is not Control.PAUSED:
            return False, "There is nothing to resume."
        self._travel.fire(Event.RESUME, now)
        return True, "Resumed."

    def open(self, code: str, now: float) -> tuple[bool, str]:
        """Open the compartment: at the drop-off, or wherever the robot stopped after a delivery failed."""
        if not self._locker.parcels:
            return False, "The compartment is not locked."
        stops = self._job.stops
        if stops and self._phase is not Phase.AWAITING_CODE:
            return False, "The parcel is going back." if self._job.failures else "The robot has not arrived yet."
        orders = [stops[0].order] if stops else [*self._locker.parcels]
        opened, message = self._locker.open(code, orders, now + self._open_s)
        if stops and opened:
            self.receipt = {stops[0].order: self._task}
            self._finish_stop(now)
        elif stops and self._locker.is_barred(stops[0].order):
            self._fail("wrong_code", now)
        return opened, message

    def release(self, now: float) -> tuple[bool, str]:
        """The operator's way to a parcel whose code is lost or barred. It ends the delivery."""
        if not self._locker.parcels:
            return False, "No parcel is aboard."
        if self._travel.trip and self._control.state is not Control.PAUSED:
            return False, "The robot is on its way. Cancel its job, or stop it, first."
        self._locker.open_all(now + RELEASED_S)
        if self._job.stops and self._job.stops[0].action in (Action.DROPOFF, Action.RETURN):
            self._fail("no_parcel", now)
        return True, "The compartment is open."

    @property
    def parcels(self) -> dict[str, Parcel]:
        """By order. The host keeps them across a restart."""
        return self._locker.parcels

    @property
    def via_left(self) -> int:
        return len(self._travel.trip.via) if self._travel.trip else 0

    # The stage.

    def retune(self, settings: Settings) -> None:
        self.settings = self._travel.settings = settings.mission
        if self._travel.trip:
            self._travel.trip.settings = settings.mission

    def observe(self, message: Message, now: float) -> None:
        self._travel.observe(message, now)
        self._pace.observe(message, now)
        match message:
            case Battery():
                if self._phase is Phase.CHARGING and message.charge > self._charge:
                    self._activity.since = now
                self._charge = message.charge
            case Site():
                self.world = self.world.with_places(Place(p.name, p.x, p.y, p.level) for p in message.places)
                self._ways = Ways(self.world, self._profile).with_site(message)
            case SafetyState():
                self._safety = message
                self._friction = self._friction if message.friction is None else message.friction
                self._obey_gate(now)
            case Odometry() if self._safety.taken_over and not message.twist.is_still:
                self._travel.fire(Event.MOVED_BY_OPERATOR, now)
            case Scan() if all(message.frame != other.frame for other in self._profile.other_lidars):
                self._scan = message
            case GoalRequest():
                self.go_to(message.pose, now)

    def step(self, now: float) -> list[Message]:
        travel = self._travel
        self._job.taken_over_s += (now - self._stepped_at) * bool(self._safety.taken_over and self._job.stops)
        self._stepped_at = now
        requests = travel.ask_the_way(now)
        travel.observe(self._pace.visibility, now)  # for a crossing that it has come to since that was declared
        requests += self._pace.step(now, travel.passing.crossing)
        # In a shadow, whether the robot gets on is someone else's doing.
        is_held = self._control.state in (Control.PAUSED, Control.TAKEN_OVER) or (self._safety.shadow and travel.trip)
        is_open = now < self._locker.open_until  # someone is reaching into it
        if is_held or is_open:
            travel.hold(now)
        if self._control.state is Control.RUNNING and not is_open:
            self._work(now)

        status, goal = self._status(now), Goal(now) if is_open else travel.goal(now)
        serving = self._job.stops[0].order if self._phase in (Phase.LOADING, Phase.UNLOADING) else None
        results = [goal, status, self._locker.locks(now, serving), *requests, *self._signal(status, now)]
        if self._friction is not None and self._safety.friction is None:  # a restarted gate has forgotten the ground
            results.append(Ground(now, self._friction))
        return results

    def _work(self, now: float) -> None:
        if self._job.battery_unchecked and self._travel.estimate and math.isfinite(self._charge):
            self._check_battery(now)
        elif self._activity.state is Activity.AT_STOP:
            self._serve(self._job.stops[0], now - self._activity.since, now)
        elif failure := self._travel.watch(now):
            self._fail(failure, now)
        elif self._travel.has_arrived(now):
            self._arrive(now)

    def _serve(self, stop: Stop, waited_s: float, now: float) -> None:
        """Do what the robot has stopped for."""
        match stop.action:
            case Action.PICKUP if waited_s >= self._open_s:
                self._locker.load(stop.order, stop.code, stop.place or self._here)
                self._job.battery_unchecked = False
                self._finish_stop(now)
            case Action.RETURN if waited_s >= self._open_s:
                self._locker.parcels.pop(stop.order, None)
                self.receipt = {stop.order: self._task}
                self._job.returned = True
                self._finish_stop(now)
            case Action.DROPOFF if waited_s > self.settings.recipient_wait_s:
                self._fail("no_recipient", now)
            case Action.CHARGE if self._charge >= stop.charge - 1e-6:
                self._finish_stop(now)
            case Action.CHARGE if waited_s > CHARGER_PATIENCE_S:
                self._fail("not_charging", now)

    def _check_battery(self, now: float) -> None:
        self._job.battery_unchecked, wait_s = False, self.settings.recipient_wait_s
        stops = with_charging(self._job.stops, self._here, self._charge, self.world, self._profile.body, wait_s)
        if stops is None:
            self._fail("low_battery", now)
        elif stops != self._job.stops:
            self._job.stops = stops
            self._set_off(now)

    def _take_on(self, task: Task, now: float) -> None:
        spot, self._task = task.place, task.id
        named = (p for p in self.world.places if (p.x, p.y, p.level) == (spot.x, spot.y, spot.level))
        place = next(named, Place(spot.name, spot.x, spot.y, spot.level))
        stop = Stop(task.action, place, task.order, task.code, task.charge, task.via, math.nan, True, task.open_s)
        receipt, is_aboard = self.receipt, task.order in self._locker.parcels
        self._start_job([stop], now)
        self.receipt = receipt if receipt == {task.order: task.id} else {}
        if self.receipt or (task.action is Action.PICKUP and is_aboard):  # it did that before a restart
            self._job.returned = task.action is Action.RETURN
            self._finish_stop(now)
        elif task.action is Action.PICKUP and self._locker.free is None:
            self._fail("no_room", now)
        elif task.action in (Action.DROPOFF, Action.RETURN) and not is_aboard:
            self._fail("no_parcel", now)

    def _obey_gate(self, now: float) -> None:
        operator = Event.OPERATOR if self._safety.taken_over else Event.NO_OPERATOR
        self._travel.fire(Event.LATCHED if self._is_latched else operator, now)
        if self._activity.state is Activity.DISPLACED and not self._safety.taken_over:
            self._set_off(now)

    # From one stop to the next.

    def _require_free(self) -> None:
        if self._job.stops and self._phase is not Phase.TO_GOAL:
            raise InputError("The robot is busy with a delivery. Cancel that first.")

    def _start_job(self, stops: list[Stop], now: float, is_own_delivery: bool = False) -> int:
        self.receipt = {}
        self._job = Job(self._job.id + 1, stops, is_own_delivery, battery_unchecked=is_own_delivery)
        self._travel.recoveries = self._travel.assists = 0
        self._travel.fire(Event.NEW_JOB, now)
        self._set_off(now)
        self._obey_gate(now)
        return self._job.id

    def _set_off(self, now: float) -> None:
        if self._job.stops[0].place:
            self._travel.set_off(self._job.stops[0], now)
        else:
            self._arrive(now)

    def _arrive(self, now: float) -> None:
        self._job.stops[0] = replace(self._job.stops[0], via=())  # in case an operator drives it off again
        self._travel.fire(Event.ARRIVED, now)
        if self._phase is Phase.DONE:
            self._finish_stop(now)

    def _finish_stop(self, now: float) -> None:
        del self._job.stops[0]
        if self._job.stops:
            self._set_off(now)
        else:
            self._travel.fire(Event.JOB_OVER, now)

    def _fail(self, failure: str, now: float) -> None:
        """End the job, by way of the sender if the parcel can go back. In a fleet the dispatcher decides that."""
        stop, self._job.stops = self._job.stops[0], self._job.stops[:1]
        self._job.failures.append(failure)
        if self._job.is_own_delivery and stop.action is Action.DROPOFF and failure in SEND_BACK:
            self._job.stops.append(Stop(Action.RETURN, self._locker.parcels[stop.order].sender, stop.order))
        self._finish_stop(now)

    # How it is going.

    @property
    def _phase(self) -> Phase:
        if self._job.stops:
            on_the_way, at_the_stop = PHASES[self._job.stops[0].action]
            return on_the_way if self._travel.trip else at_the_stop
        return Phase.FAILED if self._job.failures else Phase.DONE if self._job.id else Phase.IDLE

    @property
    def _here(self) -> Place:
        estimate = self._travel.estimate
        return Place("", *estimate.pose[:2], estimate.level) if estimate else Place("", math.nan, math.nan)

    @property
    def _open_s(self) -> float:
        return (self._job.stops[0].open_s if self._job.stops else 0.0) or self.settings.loading_s

    @property
    def _is_latched(self) -> bool:
        return self._safety.mode is SafetyMode.EMERGENCY_STOP

    def _ranges_m(self) -> tuple[float, ...]:
        if not (scan := self._scan):
            return ()
        fan, nearest = Fan(scan, self._profile.lidar), np.full(SECTORS, np.inf)
        x, y = fan.ends(near := np.flatnonzero(fan.ranges < SHOWN_M), fan.ranges[near]).T
        np.minimum.at(nearest, (np.arctan2(y, x) * SECTORS / math.tau).round().astype(int), np.hypot(x, y))
        return tuple(np.nan_to_num(nearest, posinf=0.0).round(1).tolist())

    def _status(self, now: float) -> MissionStatus:
        job, travel, control = self._job, self._travel, self._control.state
        state = self._phase, control is Control.PAUSED, next(iter(job.failures), ""), self._reason(now)
        progress = travel.remaining_m, travel.recoveries, job.taken_over_s, job.returned
        at = travel.waiting_at if control is Control.RUNNING else ""
        needs_assist = bool(at and travel.waiting and travel.waiting.assist)
        return MissionStatus(now, job.id, *state, *progress, at, needs_assist, travel.assists, job.places)

    def _reason(self, now: float) -> str:
        """Why the job failed, or why the robot is not getting on with it."""
        failed = ", and on the way back ".join(FAILURES[failure] for failure in self._job.failures)
        if self._job.returned and failed:
            return f"{failed}, so the parcel was returned"
        return "; ".join(filter(None, (failed, self._hindrance(now) if self._job.stops else "")))

    def _hindrance(self, now: float) -> str:
        trip, estimate = self._travel.trip, self._travel.estimate
        if self._control.state is Control.TAKEN_OVER:
            return "an operator is driving"
        if self._control.state is Control.PAUSED:
            return f"emergency stop: {self._safety.reason}" if self._is_latched else "waiting to be resumed"
        if trip and estimate and estimate.health is Health.LOST:
            return estimate.reason or FAILURES["lost"]
        if self._travel.waiting:
            return self._travel.waiting.reason
        if not trip or now - trip.moved_at < EXPLAIN_AFTER_S:
            return ""
        if trip.route.failure:
            return FAILURES[trip.route.failure]
        if self._safety.mode is SafetyMode.PROTECTIVE_STOP:
            return self._safety.reason
        if self._travel.is_among_people:
            return WAITING_FOR_PEOPLE
        return "looking for a way past an obstacle" if trip.route.legs else "waiting for a route"

    def _signal(self, status: MissionStatus, now: float) -> list[Message]:
        waiting, passing = self._travel.waiting, self._travel.passing
        stranded = status.finished and not NEED_HELP.isdisjoint(self._job.failures[-1:])
        return self._signals.show(
            self._phase,
            now,
            stopped=self._is_latched,
            help=stranded or bool(waiting and waiting.help),
            crossing=passing.is_crossing,
            riding=passing.riding,
            blocked=status.reason.endswith(WAITING_FOR_PEOPLE),
            waiting=bool(waiting) or status.paused,
        )
