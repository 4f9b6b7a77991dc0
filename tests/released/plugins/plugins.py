"""A planner, a controller and a sensor of one's own, each as small as will work. docs/plugins.md explains them."""

import math
from typing import Any

import numpy as np

from courier.kit import Estimate, Goal, Leg, Message, NavCommand, Profile, Route, SpeedCap, Twist, World


class Beeline:
    """Plans a straight line to the goal, whatever is in the way."""

    def __init__(self, world: World, profile: Profile) -> None:
        self.goal, self.estimate = Goal(0.0), None

    def observe(self, message: Message, now: float) -> None:
        match message:
            case Goal():
                self.goal = message
            case Estimate():
                self.estimate = message

    def step(self, now: float) -> list[Message]:
        if not (self.goal.id and self.estimate):
            return []
        points = np.linspace(self.estimate.pose.xy, (self.goal.x, self.goal.y), 100)
        return [Route(now, self.goal.id, (Leg(self.estimate.level, points),))]


class PurePursuit:
    """Steers for the point of the route that lies a metre ahead. Only the gate keeps it from running into things."""

    LOOKAHEAD_M = 1.0

    def __init__(self, world: World, profile: Profile) -> None:
        self.top_mps = min(0.8, profile.limits.speed_mps)
        self.goal, self.route, self.estimate = Goal(0.0), Route(0.0, 0), None

    def observe(self, message: Message, now: float) -> None:
        match message:
            case Goal():
                self.goal = message
            case Route():
                self.route = message
            case Estimate():
                self.estimate = message

    def step(self, now: float) -> list[Message]:
        if not (self.estimate and self.route.legs and self.route.goal_id == self.goal.id):
            return [NavCommand(now, Twist())]
        points = self.estimate.pose.inverse().apply(self.route.legs[0].points)  # as the robot sees them
        onward = points[np.hypot(*points.T).argmin() :]
        ahead_m, aside_m = next((point for point in onward if math.hypot(*point) > self.LOOKAHEAD_M), onward[-1])
        bearing = math.atan2(aside_m, ahead_m)
        speed = self.top_mps * min(1.0, math.hypot(ahead_m, aside_m)) * max(0.0, math.cos(bearing))
        return [NavCommand(now, Twist(speed, 1.5 * bearing))]


class Sonar:
    """A simulated range finder that looks ahead, and asks the gate to slow the robot as it nears something."""

    RANGE_M, NOISE_M, HEIGHT_M = 4.0, 0.02, 0.3

    def __init__(self, world: World, profile: Profile, physics: Any, body: int, rng: np.random.Generator) -> None:
        self.physics, self.body, self.rng = physics, body, rng
        self.front_m = profile.body.length_m / 2

    def read(self, now: float) -> list[Message]:
        start, end = (self.front_m, 0, self.HEIGHT_M), (self.front_m + self.RANGE_M, 0, self.HEIGHT_M)
        share = self.physics.rayTestBatch([start], [end], parentObjectUniqueId=self.body)[0][2]
        range_m = share * self.RANGE_M + self.rng.normal(0, self.NOISE_M)
        return [SpeedCap(now, "sonar", max(0.2, range_m / 5), "the sonar hears something ahead")]
