"""Getting to a stop: the trip, the passages on the way, the robot's turn at the place, and coming to rest there."""

import itertools
import math
from dataclasses import replace

from courier.autonomy.mission.lease_client import LeaseClient
from courier.autonomy.mission.passing import Passing
from courier.autonomy.mission.permission import Permission
from courier.autonomy.mission.states import ACTIVITY, CONTROL, Activity, Control, Event, Machine
from courier.autonomy.mission.stops import Stop
from courier.autonomy.mission.trip import Trip
from courier.core.geometry import length, norms
from courier.core.messages import Estimate, GoAhead, Goal, Health, Markers, People, Route
from courier.core.motion.history import Trail
from courier.core.profile import Profile
from courier.core.readings import Message, Odometry
from courier.core.settings import MissionSettings
from courier.world.model import Place, World

SETTLE_S, LOST_S = 0.4, 45.0
COMPANY_M = 2.0
AT_WAITING_SPOT_M = 2.0  # someone else may be standing on it
ASK_FOR_PLACE_M, QUEUE_M, LEFT_PLACE_M = 9.0, 6.0, 2.5


class Travel:
    def __init__(self, world: World, profile: Profile, settings: MissionSettings) -> None:
        self.settings, self._goal_ids, self._trail = settings, itertools.count(1), Trail()
        self.control, self.activity, self.lease_client = Machine(CONTROL), Machine(ACTIVITY), LeaseClient()
        self.passing = Passing(world, profile, self.lease_client)
        self.trip: Trip | None = None
        self.estimate: Estimate | None = None
        self.placed: Estimate | None = None  # the one that `wants` was worked out from. None while it is lost
        self.waiting: Permission | None = None  # what the robot stands and waits for
        self._moving_at, self.recoveries, self.assists, self.is_among_people = -math.inf, 0, 0, False
        self._taken: dict[str, Place] = {}  # the places that it has had its turn at, and has not yet left

    def fire(self, event: Event, now: float) -> None:
        self.control.fire(event, now)
        self.activity.fire(event, now)
        if self.activity.state in (Activity.IDLE, Activity.AT_STOP):
            self.trip = None
        if self.activity.state not in (Activity.WAITING, Activity.QUEUING):
            self.waiting = None

    def set_off(self, stop: Stop, now: float) -> None:
        self.fire(Event.SET_OFF, now)
        self.trip = Trip(next(self._goal_ids), stop, self.settings, now)

    def hold(self, now: float) -> None:
        """Restart the clocks: the time so far was not the robot's to use."""
        self.activity.since = now
        self.passing.hold(now)
        if self.trip and self.control.state is Control.TAKEN_OVER:
            self.trip.start_afresh(now)
        elif self.trip:
            self.trip.hold(now)

    def observe(self, message: Message, now: float) -> None:
        self.passing.observe(message, now)
        match message:
            case Odometry():
                self._trail.add(message)
                self._moving_at = self._moving_at if message.twist.is_still else now
            case Markers() if self.trip and self.trip.approach:
                self.trip.approach.see(message, self._trail)
            case People() if self.estimate:
                self.is_among_people = bool((norms(message.positions - self.estimate.odom_pose.xy) < COMPANY_M).any())
            case Estimate():
                self.estimate = message
                if self.trip and message.health is not Health.LOST:
                    self.trip.pass_by(message.pose)
            case Route() if self.trip and message.goal_id == self.trip.id:
                self.trip.route = message
            case GoAhead() if self.waiting and self.waiting.assist and message.crossing == self.waiting_at:
                self.assists += 1

    @property
    def remaining_m(self) -> float:
        return self.trip.remaining_m if self.trip else 0.0

    @property
    def waiting_at(self) -> str:
        """The passage that it stands at."""
        return self.passing.waiting[0] if self.waiting and self.passing.waiting else ""

    @property
    def wants(self) -> tuple[str, ...]:
        """The leases that it needs."""
        is_coming = self.control.state is not Control.PAUSED and self._is_within(ASK_FOR_PLACE_M)
        ahead = [self.trip.place.name] if self.trip and is_coming else []
        return tuple(filter(None, dict.fromkeys((*self.passing.wants, *self._taken, *ahead))))

    @property
    def holds(self) -> tuple[str, ...]:
        """It holds what it stands in, however it came there."""
        return tuple(
            name for name in self.wants if name in {*self.lease_client.leases, *self.passing.occupied, *self._taken}
        )

    def goal(self, now: float) -> Goal:
        stands = self.activity.state in (Activity.QUEUING, Activity.SETTLING) or self.passing.riding
        if not self.trip or stands or self.control.state is Control.PAUSED:
            return Goal(now)
        return replace(self.trip.goal(now), through=self.passing.through)

    def ask_the_way(self, now: float) -> list[Message]:
        """This goes on whoever drives, and with no job too: a door must not close on the robot."""
        estimate = self.placed = self.estimate if self.estimate and self.estimate.health is not Health.LOST else None
        if not estimate:
            return []
        self._taken = {
            name: place
            for name, place in self._taken.items()
            if (self.trip and place == self.trip.place)
            or (place.level == estimate.level and norms(place.xy - estimate.pose.xy) < LEFT_PLACE_M)
        }
        legs = self.trip.route.legs if self.trip and self.control.state is not Control.PAUSED else None
        requests = self.passing.update(estimate, legs, now)
        self.lease_client.keep(self.wants)
        return requests

    def watch(self, now: float) -> str | None:
        """Follow the trip. Returns a failure once there is no hope."""
        trip, estimate = self.trip, self.estimate
        assert trip
        if trip.approach and estimate and not trip.via:
            trip.approach.update(estimate, now)
        if not estimate or estimate.health is Health.LOST:  # its pose is a guess, which shows neither gain nor stall
            self.fire(Event.POSE_LOST, now)
            trip.hold(now)
            trip.forget_route()
            return "lost" if now - self.activity.since > LOST_S else None
        at_passage = self._wait_at_passage(trip, now)
        if waiting := at_passage or self._wait_for_place(trip.place, now):
            self.waiting = waiting
            self.fire(Event.PASSAGE_SHUT if at_passage else Event.PLACE_TAKEN, now)
            trip.hold(now)
            return waiting.failure or None
        self.fire(Event.ON_TARGET if self._is_on_target(trip, estimate, now) else Event.OFF_TARGET, now)
        if self.has_arrived(now):
            return None
        attempt, failure = trip.attempt, trip.watch(estimate, now, self.is_among_people)
        self.recoveries += trip.attempt > attempt
        return failure

    def has_arrived(self, now: float) -> bool:
        return self.activity.state is Activity.SETTLING and now - self._moving_at > SETTLE_S

    def _wait_at_passage(self, trip: Trip, now: float) -> Permission | None:
        if not self.passing.waiting:
            return None
        name, permission = self.passing.waiting
        if self.passing.riding:
            return permission._replace(failure="trapped" * permission.help)
        if permission.failure:
            self.passing.give_up(name)
            if permission.failure == "blind_crossing":  # nobody is watching, so another crossing would be no better
                return permission
            trip.shun(name, permission.failure)
            return None
        is_there = trip.route.legs and length(trip.route.legs[0].points) < AT_WAITING_SPOT_M
        return permission if is_there else None

    def _wait_for_place(self, place: Place, now: float) -> Permission | None:
        """In a fleet the robot stops short of a place until it is its turn, but never in a passage."""
        if not (place.name and self._is_within(QUEUE_M)) or place.name in self._taken:
            return None
        if (turn := self.lease_client.leave_for(place.name, now)).granted:
            self._taken[place.name] = place
            return None
        return None if self.passing.occupied else turn

    def _is_within(self, distance_m: float) -> bool:
        """Of the place, with no passage left to wait for."""
        return bool(self.trip and len(self.trip.route.legs) == 1 and self.trip.remaining_m < distance_m)

    def _is_on_target(self, trip: Trip, estimate: Estimate, now: float) -> bool:
        is_settling = self.activity.state is Activity.SETTLING
        if trip.via or not (trip.approach and trip.approach.dock and self._trail.latest):
            return trip.is_at_target(estimate, is_settling)
        trip.hold(now)
        docked = trip.approach.is_docked(self._trail.latest.pose)
        if docked and not is_settling and now - self._moving_at > SETTLE_S:
            self._moving_at = now  # settle once more: a last nudge may be on its way
            return True
        return docked and is_settling
