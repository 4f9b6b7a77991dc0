"""Which crossings take longer than the lidar sees ahead. That is known before the robot has driven to their kerbs."""

import math
from collections.abc import Sequence

from courier.geometry import Pose
from courier.mission.kerb import course_from, start_lag_s
from courier.readings import Message, Scan, Visibility
from courier.robot import Profile
from courier.world.model import World
from courier.world.passages import Passage
from courier.world.streets import GUTTER_M, Street, streets, streets_under


def sight_needed_m(crossing: Passage, network: Sequence[Street], profile: Profile) -> float:
    """At best: from the waiting spot to a vehicle by the far kerb that would just reach the robot's tail."""
    spot, body, limits = Pose.at(crossing.waiting_spots(forward=True)[0]), profile.body, profile.limits
    course = course_from(spot, crossing, body)
    aside_m, ahead_m = course.distance(spot), course.to(crossing.entrance(forward=False)).x - GUTTER_M
    crossing_s = start_lag_s(limits.speed_mps, limits) + (aside_m + ahead_m + body.length_m / 2) / limits.speed_mps
    traffic_mps = max((street.speed_mps for street in streets_under(crossing.line, network)), default=0.0)
    return math.hypot(traffic_mps * crossing_s + body.width_m / 2 + aside_m, ahead_m) if traffic_mps else 0.0


class Sight:
    def __init__(self, world: World, profile: Profile) -> None:
        self._needed_m = {
            name: sight_needed_m(passage, network, profile)
            for level, network in zip(world.levels, map(streets, world.levels), strict=True)
            for name, passage in level.passages.items()
            if passage.kind == "crossing"
        }
        self._range_m = self._visibility_m = math.inf

    def observe(self, message: Message) -> None:
        match message:
            case Scan():
                self._range_m = message.range_max
            case Visibility():
                self._visibility_m = message.range_m

    @property
    def blind_crossings(self) -> tuple[str, ...]:
        sight_m = min(self._range_m, self._visibility_m)
        return tuple(name for name, needed_m in self._needed_m.items() if needed_m > sight_m)
