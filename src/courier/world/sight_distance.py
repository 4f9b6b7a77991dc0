"""How long the robot takes to cross a road, and so how far along it the lidar must see."""

import math

import numpy as np

from courier.core.body import Body
from courier.core.geometry import Array, Pose
from courier.core.profile import Limits, Profile
from courier.world.model import Level
from courier.world.passages import WAITING, Passage
from courier.world.streets import GUTTER_M, streets_under

SETTING_OFF_S = 0.45  # from the decision to cross until the wheels turn
MEAN_SPEED_SHARE = 0.9  # of its top speed: it is slower down one kerb ramp and up the other


def course_from(robot: Pose, crossing: Passage, body: Body) -> Pose:
    """From the robot, or from the nearest spot that is in line with the crossing, straight across."""
    entrance = min(map(crossing.entrance, (True, False)), key=robot.distance)
    here = entrance.to(robot)
    return entrance.compose(Pose(here.x, math.copysign(min(abs(here.y), _room_m(crossing, body)), here.y)))


def _room_m(crossing: Passage, body: Body) -> float:
    return max(0.0, crossing.width_m / 2 - body.width_m)


def crossing_mps(limits: Limits) -> float:
    return MEAN_SPEED_SHARE * limits.speed_mps


def start_lag_s(speed_mps: float, limits: Limits) -> float:
    """How much longer any distance takes from rest than at this speed."""
    return SETTING_OFF_S + speed_mps / (2 * limits.acceleration_mps2)


def sight_needed_m(level: Level, profile: Profile) -> Array:
    """For each crossing, at best: from the waiting spot to a vehicle by the far kerb that would just reach the tail."""
    (back_m, beside_m), body, limits = WAITING["crossing"], profile.body, profile.limits
    aside_m = np.array([max(0.0, beside_m - _room_m(crossing, body)) for crossing in level.crossings])
    ahead_m = np.array([back_m + crossing.line.length - GUTTER_M for crossing in level.crossings])
    detour_m = np.hypot(aside_m, back_m) - back_m
    speed_mps = crossing_mps(limits)
    crossing_s = start_lag_s(speed_mps, limits) + (detour_m + ahead_m + body.back_m) / speed_mps
    traffic_mps = np.array(
        [max((s.fastest_mps for s in streets_under(level, c.line)), default=0) for c in level.crossings]
    )
    return np.hypot(traffic_mps * crossing_s + body.side_m + aside_m, ahead_m) * (traffic_mps > 0)


def needs_assist(level: Level, profile: Profile) -> Array:
    """For each crossing, whether that is beyond the lidar even on a clear day."""
    return sight_needed_m(level, profile) > profile.lidar.range_max_m
