"""The mission stage: collect, lock, drive, and open for the recipient's code."""

import hmac
import itertools
import math
from dataclasses import dataclass, field

from courier.errors import InputError
from courier.geometry import Pose, norms
from courier.messages import (
    Compartment,
    Estimate,
    Goal,
    GoalRequest,
    Health,
    Markers,
    MissionStatus,
    People,
    Phase,
    Route,
    SafetyMode,
    SafetyState,
)
from courier.mission.approach import Approach
from courier.mission.trip import FAILURES, Trip
from courier.motion.history import Trail
from courier.readings import Ground, Message, Odometry
from courier.settings import MissionSettings
from courier.world.model import Place

EXPLAIN_AFTER_S = 2.0
SETTLE_S = 0.4


@dataclass(frozen=True)
class Order:
    pickup: Place | None  # None: where the robot stands
    dropoff: Place
    code: str = field(repr=False)


class Mission:
    def __init__(self, settings: MissionSettings) -> None:
        self._settings = settings
        self._job, self._phase, self._since, self._failure = 0, Phase.IDLE, 0.0, ""
        self._order: Order | None = None
        self._trip: Trip | None = None
        self._goal_ids = itertools.count(1)
        self._paused = self._locked = self._arriving = False
        self._recoveries = self._wrong_codes = 0
        self._moving_at = self._taken_over_at = -math.inf
        self._stepped_at = self._taken_over_s = 0.0
        self._trail = Trail()
        self._friction: float | None = None
        self._estimate: Estimate | None = None
        self._people: People | None = None
        self._safety = SafetyState(0.0, SafetyMode.CLEAR, "", "", math.inf)

    # Requests. Each that can be refused says why.

    def deliver(self, order: Order, now: float) -> int:
        """Start a delivery, and return its job number. A parcel left aboard by a failed one travels on with it."""
        if not order.code:
            raise InputError("A delivery needs a code for the recipient.")
        self._start_job(now)
        self._order, self._wrong_codes = order, 0
        if order.pickup:
            self._set_off(Phase.TO_PICKUP, order.pickup, now)
        else:
            self._enter(Phase.LOADING, now)
        return self._job

    def go_to(self, target: Pose, now: float) -> int:
        """Drive to a pose, with a NaN yaw for any heading. This replaces an earlier such drive, but not a delivery."""
        if not math.isfinite(target.x + target.y):
            raise InputError("The goal is not a number.")
        self._start_job(now)
        self._set_off(Phase.TO_GOAL, Place("goal", target.x, target.y), now, target.yaw)
        return self._job

    def cancel(self, now: float) -> None:
        if self._is_busy:
            self._fail("cancelled", now)

    def resume(self, now: float) -> tuple[bool, str]:
        if self._safety.mode is SafetyMode.EMERGENCY_STOP:
            return False, f"Not resumed: the emergency stop is latched ({self._safety.reason}). Reset it first."
        if self._safety.taken_over:
            return False, "Not resumed: an operator has the robot. Handing it back resumes the job."
        if not self._paused:
            return False, "There is nothing to resume."
        self._paused = False
        return True, "Resumed."

    def open(self, code: str, now: float) -> tuple[bool, str]:
        """Open the compartment: at the drop-off, or wherever the robot stopped after a delivery failed."""
        if not (self._order and self._locked):
            return False, "The compartment is not locked."
        if self._is_busy and self._phase is not Phase.AWAITING_CODE:
            return False, "The robot has not arrived yet."
        if self._wrong_codes >= self._settings.max_wrong_codes:
            return False, "Too many wrong codes: the compartment stays locked."
        if not hmac.compare_digest(code.strip().encode(), self._order.code.strip().encode()):
            self._wrong_codes += 1
            if self._wrong_codes >= self._settings.max_wrong_codes and self._is_busy:
                self._fail("wrong_code", now)
            return False, "Wrong code."
        self._locked = False
        if self._is_busy:
            self._enter(Phase.DONE, now)
        return True, "The compartment is open."

    # The stage.

    def observe(self, message: Message, now: float) -> None:
        match message:
            case Odometry():
                self._trail.add(message)
                self._moving_at = self._moving_at if message.twist.is_still else now
            case Markers() if self._trip and self._trip.approach:
                self._trip.approach.see(message, self._trail)
            case Estimate():
                self._estimate = message
            case People():
                self._people = message
            case Route() if self._trip and message.goal_id == self._trip.id:
                self._trip.route = message
            case SafetyState():
                self._note_safety(message, now)
            case GoalRequest():
                self.go_to(message.pose, now)

    def step(self, now: float) -> list[Message]:
        if now < self._stepped_at:  # the clock has jumped back
            self._since = self._moving_at = now
            if self._trip:
                self._trip.start_afresh(now)
        elapsed_s, self._stepped_at = max(0.0, now - self._stepped_at), now
        if self._safety.taken_over:
            self._since, self._arriving = now, False
            self._taken_over_s += elapsed_s * self._is_busy
            if self._trip:
                self._trip.start_afresh(now)
        elif self._paused:
            self._since = now
            if self._trip:
                self._trip.hold(now)
        elif self._trip:
            self._travel(self._trip, now)
        elif self._phase is Phase.LOADING and self._order:
            self._locked = now - self._since >= self._settings.loading_s
            if self._locked:
                self._set_off(Phase.TO_DROPOFF, self._order.dropoff, now)
        elif self._phase is Phase.AWAITING_CODE and now - self._since > self._settings.recipient_wait_s:
            self._fail("no_recipient", now)

        trip = self._trip
        goal = trip.goal(now) if trip and not (self._paused or self._arriving) else Goal(now)
        progress = (trip.route.length_m if trip else 0.0), self._recoveries, self._taken_over_s
        status = MissionStatus(now, self._job, self._phase, self._paused, self._failure, self._reason(now), *progress)
        results = [goal, status, Compartment(now, self._locked)]
        if self._friction is not None and self._safety.friction is None:  # a restarted gate has forgotten the ground
            results.append(Ground(now, self._friction))
        return results

    def _note_safety(self, state: SafetyState, now: float) -> None:
        before, self._safety = self._safety, state
        self._friction = self._friction if state.friction is None else state.friction
        if state.taken_over and not before.taken_over:
            self._taken_over_at = now
        if before.taken_over and not state.taken_over:
            self._take_back(now)
        self._paused |= self._is_busy and state.mode is SafetyMode.EMERGENCY_STOP

    def _take_back(self, now: float) -> None:
        """Handing back is as deliberate as `resume`. If the robot was driven from where it waited, it returns."""
        self._paused = False
        if self._order and self._moving_at > self._taken_over_at:
            if self._phase is Phase.LOADING and self._order.pickup:
                self._set_off(Phase.TO_PICKUP, self._order.pickup, now)
            elif self._phase is Phase.AWAITING_CODE:
                self._set_off(Phase.TO_DROPOFF, self._order.dropoff, now)

    def _travel(self, trip: Trip, now: float) -> None:
        estimate, attempt = self._estimate, trip.attempt
        if trip.approach and estimate:
            trip.approach.update(estimate, now)
        if not estimate or estimate.health is Health.LOST:  # its pose is a guess, which shows neither gain nor stall
            self._arriving = False
            if failure := trip.wait_to_be_found(now):
                self._fail(failure, now)
            return
        if trip.approach and trip.approach.dock and self._trail.latest:
            trip.hold(now)
            docked = trip.approach.is_docked(self._trail.latest.pose)
            if docked and not self._arriving and now - self._moving_at > SETTLE_S:
                self._arriving, self._moving_at = True, now  # settle once more: a last nudge may be on its way
            self._arriving &= docked
        else:  # it stops as soon as it is there, and has arrived if it comes to rest not much further off
            self._arriving = trip.is_at_target(estimate.pose, slack=2.0 if self._arriving else 1.0)
        if self._arriving and now - self._moving_at > SETTLE_S:
            after = {Phase.TO_PICKUP: Phase.LOADING, Phase.TO_DROPOFF: Phase.AWAITING_CODE, Phase.TO_GOAL: Phase.DONE}
            self._enter(after[self._phase], now)
        elif failure := trip.watch(estimate.pose, now):
            self._fail(failure, now)
        self._recoveries += trip.attempt > attempt

    def _reason(self, now: float) -> str:
        """Why the job failed, or why the robot is not getting on with it."""
        if self._failure:
            return FAILURES[self._failure]
        latched = self._safety.mode is SafetyMode.EMERGENCY_STOP
        if self._safety.taken_over and self._is_busy and not latched:
            return "an operator is driving"
        if self._paused:
            return f"emergency stop: {self._safety.reason}" if latched else "waiting to be resumed"
        if self._trip and self._estimate and self._estimate.health is Health.LOST:
            return self._estimate.reason or FAILURES["lost"]
        if not self._trip or self._trip.stalled_s(now) < EXPLAIN_AFTER_S:
            return ""
        if self._trip.route.failure:
            return FAILURES[self._trip.route.failure]
        if self._safety.mode is SafetyMode.PROTECTIVE_STOP:
            return self._safety.reason
        if self._estimate and self._people and (norms(self._people.positions - self._estimate.odom_pose.xy) < 2).any():
            return "waiting for people to pass"
        return "looking for a way past an obstacle" if self._trip.route.legs else "waiting for a route"

    @property
    def _is_busy(self) -> bool:
        return self._phase not in (Phase.IDLE, Phase.DONE, Phase.FAILED)

    def _start_job(self, now: float) -> None:
        if self._is_busy and self._phase is not Phase.TO_GOAL:
            raise InputError("The robot is busy with a delivery. Cancel that first.")
        self._job, self._failure, self._recoveries, self._taken_over_s = self._job + 1, "", 0, 0.0
        self._paused = self._safety.mode is SafetyMode.EMERGENCY_STOP

    def _enter(self, phase: Phase, now: float) -> None:
        self._phase, self._since, self._trip, self._arriving = phase, now, None, False
        self._paused &= self._is_busy

    def _set_off(self, phase: Phase, place: Place, now: float, yaw: float = math.nan) -> None:
        self._enter(phase, now)
        self._trip = Trip(next(self._goal_ids), place.level, Pose(place.x, place.y, yaw), self._settings, now)
        if place.marker and phase is Phase.TO_DROPOFF:
            self._trip.approach = Approach(place, place.marker)

    def _fail(self, failure: str, now: float) -> None:
        self._failure = failure
        self._enter(Phase.FAILED, now)
