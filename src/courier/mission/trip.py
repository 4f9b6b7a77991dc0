"""One drive to one pose: watching its progress, and deciding when to try again and when to give up."""

import math

from courier.geometry import Pose, wrap
from courier.messages import Goal, Route
from courier.mission.approach import Approach
from courier.settings import MissionSettings

PROGRESS_M = 0.3
FRESH_START_M = 2.0  # after gaining this much, earlier recoveries are forgiven
ARRIVAL_RAD = 0.1
WANDERING_S = 120.0  # moving about this long without getting nearer is a stall too
LOST_S = 45.0

FAILURES = {
    "goal_outside_map": "the goal is outside the map",
    "goal_occupied": "the goal is in an obstacle or a hazard",
    "start_outside_map": "the robot is outside the map",
    "in_hazard": "the robot is inside a hazard zone, and needs help",
    "no_path": "there is no way through",
    "no_progress": "the robot is stuck",
    "lost": "the robot does not know where it is",
    "no_recipient": "nobody came to open the compartment",
    "wrong_code": "too many wrong codes were tried",
    "cancelled": "it was cancelled",
}
_HOPELESS = ("goal_outside_map", "goal_occupied", "start_outside_map", "in_hazard")


class Trip:
    def __init__(self, goal_id: int, level: int, target: Pose, settings: MissionSettings, now: float) -> None:
        self.id, self._level, self._target, self._settings = goal_id, level, target, settings
        self.approach: Approach | None = None
        self.route = Route(now, goal_id)
        self.start_afresh(now)

    def goal(self, now: float) -> Goal:
        docking = (self.approach.looking, self.approach.dock) if self.approach else ()
        return Goal(now, self.id, self._level, *self._target, self.attempt, *docking)

    def start_afresh(self, now: float) -> None:
        """Forget all progress and all attempts."""
        self.attempt = 0
        if self.approach:
            self.approach.start_afresh()
        self._least_remaining_m = math.inf
        self._anchor = Pose(math.inf, math.inf)
        self.hold(now)

    def hold(self, now: float) -> None:
        """Restart the clocks: the time so far was not the robot's to use."""
        self._moved_at = self._gained_at = self._tried_at = self._placed_at = now

    def wait_to_be_found(self, now: float) -> str | None:
        """Returns a failure once the robot has been lost for too long. Any route from its guesses is dropped."""
        self._moved_at = self._gained_at = self._tried_at = now
        self.route, self._least_remaining_m = Route(now, self.id), math.inf
        return "lost" if now - self._placed_at > LOST_S else None

    def stalled_s(self, now: float) -> float:
        return now - self._moved_at

    def is_at_target(self, pose: Pose, slack: float = 1.0) -> bool:
        facing = math.isnan(self._target.yaw) or abs(wrap(pose.yaw - self._target.yaw)) < slack * ARRIVAL_RAD
        return facing and pose.distance(self._target) < slack * self._settings.arrival_m

    def watch(self, pose: Pose, now: float) -> str | None:
        """Note the progress, and start another attempt after a stall. Returns a failure once there is no hope."""
        self._placed_at = now
        if self.route.failure in _HOPELESS:
            return self.route.failure
        if pose.distance(self._anchor) > PROGRESS_M:
            self._anchor, self._moved_at = pose, now
        if self.route.legs and self.route.length_m < self._least_remaining_m - FRESH_START_M:
            self._least_remaining_m, self._gained_at, self.attempt = self.route.length_m, now, 0
        stalled = now - max(self._moved_at, self._tried_at) > self._settings.stall_s
        if stalled or now - max(self._gained_at, self._tried_at) > WANDERING_S:
            if self.attempt >= self._settings.max_recoveries:
                return self.route.failure or "no_progress"
            self.attempt, self._tried_at = self.attempt + 1, now
        return None
