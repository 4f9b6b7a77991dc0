"""One drive to one pose: watching its progress, and deciding when to try again and when to give up."""

import math

from courier.autonomy.goal_checker import GoalChecker
from courier.autonomy.mission.approach import Approach
from courier.autonomy.mission.failures import HOPELESS
from courier.autonomy.mission.stops import Stop
from courier.core.geometry import Pose, wrap
from courier.core.messages import Estimate, Goal, Route
from courier.core.settings import MissionSettings
from courier.core.tasks import Action

PROGRESS_M = 0.3
FRESH_START_M = 2.0  # after gaining this much, earlier recoveries are forgiven
ARRIVAL_RAD = 0.1
WANDERING_S = 120.0  # moving about this long without getting nearer is a stall too
PICKUP_SLACK = 3.0  # times `arrival_m`: a robot that stands about there need not shuffle
AIM_M, LEAST_SHIFT_M = 4.0, 0.2  # this near to a place, it allows for walls that are out of place
REPLAN_S = 2.0  # for this long, a failed route may still be about the goal as it was
AMONG_PEOPLE = 3  # times as long a halt is no stall: they will move on
PASSED_M, ADVISED_M = 0.7, 4.0  # this near to a point on the way, it makes for the next. The first is Nav2's


class Trip:
    def __init__(self, goal_id: int, stop: Stop, settings: MissionSettings, now: float) -> None:
        assert stop.place
        self.id, self.place, self._action, self.settings = goal_id, stop.place, stop.action, settings
        self.via, self._is_via_advice = stop.via, stop.is_via_advice  # those that are left
        self._shunned: dict[str, str] = {}  # the passages given up on, and why
        self._target = self._mapped = Pose(stop.place.x, stop.place.y, stop.yaw)
        self._is_delivery, self._unaimed_at = bool(stop.place.name or stop.action is not Action.PARK), -math.inf
        self.route, self._at_target = Route(now, goal_id), GoalChecker(settings.arrival_m)
        self._dropped_at = -math.inf  # when it gave up the advice
        self.start_afresh(now)

    def goal(self, now: float) -> Goal:
        docking = (self.approach.looking, self.approach.dock) if self.approach and not self.via else (False, None)
        goal = self.id, self.place.level, *self._target, self.attempt, *docking
        return Goal(now, *goal, shunned=tuple(self._shunned), via=self.via)

    @property
    def remaining_m(self) -> float:
        return self.route.length_m

    def pass_by(self, pose: Pose) -> None:
        while self.via and math.dist(pose[:2], self.via[0]) < (ADVISED_M if self._is_via_advice else PASSED_M):
            self.via = self.via[1:]

    def shun(self, passage: str, failure: str) -> None:
        """Look for a way without this passage. If there is none, `failure` ends the trip."""
        self._shunned[passage], self.via = failure, () if self._is_via_advice else self.via
        self.forget_route()

    def forget_route(self) -> None:
        self.route, self._least_remaining_m = Route(self.route.stamp, self.id), math.inf

    def start_afresh(self, now: float) -> None:
        """Forget all progress and all attempts."""
        marker = self.place.marker if self._action in (Action.DROPOFF, Action.CHARGE) else None
        self.approach = Approach(self.place, marker) if marker else None
        self.attempt, self._least_remaining_m, self._anchor = 0, math.inf, Pose(math.inf, math.inf)
        self.hold(now)

    def hold(self, now: float) -> None:
        """Restart the clocks: the time so far was not the robot's to use."""
        self.moved_at = self._gained_at = self._tried_at = now

    def is_at_target(self, estimate: Estimate, is_settling: bool) -> bool:
        """It stops as soon as it is there, and has arrived if it comes to rest not much further off."""
        if self.via:
            return False
        pose, slack = estimate.pose, (PICKUP_SLACK if self._action is Action.PICKUP else 1.0) + is_settling
        facing = math.isnan(self._target.yaw) or abs(wrap(pose.yaw - self._target.yaw)) < slack * ARRIVAL_RAD
        self._at_target.update(distance_m := pose.distance(self._target))
        is_near = self._at_target.is_there or distance_m < slack * self.settings.arrival_m
        return facing and is_near and estimate.level == self.place.level

    def _aim(self, estimate: Estimate, now: float) -> None:
        """The place is on the ground, and does not move with the walls that the pose goes by."""
        if self._target != self._mapped and (self.route.failure or self.attempt > 1):
            self._target, self._unaimed_at = self._mapped, now
        if self.route.failure and now - self._unaimed_at < REPLAN_S:
            self.forget_route()
        may_aim = self._is_delivery and math.isinf(self._unaimed_at)
        if not may_aim or self.approach or self.remaining_m > AIM_M or not self.route.legs:
            return
        aimed = Pose.at(self._mapped.xy - estimate.map_shift, self._mapped.yaw)
        if self._target.distance(aimed) > LEAST_SHIFT_M:
            self._target = aimed

    def watch(self, estimate: Estimate, now: float, among_people: bool) -> str | None:
        """Note the progress, and start another attempt after a stall. Returns a failure once there is no hope."""
        pose = estimate.pose
        if self.via and self._is_via_advice and (self.route.failure or self.attempt):
            self.via, self._dropped_at = (), now
        if self.route.failure and now - self._dropped_at < REPLAN_S:
            self.forget_route()
        self._aim(estimate, now)
        if self.route.failure in HOPELESS:
            return self.route.failure
        if self.route.failure and self._shunned:  # there is no way round
            return next(reversed(self._shunned.values()))
        if pose.distance(self._anchor) > PROGRESS_M:
            self._anchor, self.moved_at = pose, now
        if self.route.legs and self.remaining_m < self._least_remaining_m - FRESH_START_M:
            self._least_remaining_m, self._gained_at, self.attempt = self.remaining_m, now, 0
        stall_s = self.settings.stall_s * (AMONG_PEOPLE if among_people else 1)
        is_stalled = now - max(self.moved_at, self._tried_at) > stall_s
        if is_stalled or now - max(self._gained_at, self._tried_at) > WANDERING_S:
            if self.attempt >= self.settings.max_recoveries:
                return self.route.failure or "no_progress"
            self.attempt, self._tried_at = self.attempt + 1, now
        return None
