"""Weather and the time of day: what each does to the ground, the lidar and the camera, and what a forecast says."""

import math
from typing import NamedTuple

from courier.core.readings import Ground, Illuminance, Message, Visibility

GROUND_TOLD_S = 3.0  # after that, an operator's word on the ground stands


class Weather(NamedTuple):
    """An episode draws the truth from each range, unless its own draw is worse. A forecast is about the worst."""

    friction: tuple[float, float] | None = None
    visibility_m: tuple[float, float] | None = None  # from further off, the lidar gets no return and cannot tell
    lidar_dropout: float = 0.0  # these two add to the drawn ones
    lidar_noise_m: float = 0.0
    brightness: float = 1.0  # a factor
    haze_m: float = math.inf  # at this distance a thing has lost 63% of its contrast to the camera


class Light(NamedTuple):
    lux: float
    brightness: float = 1.0  # a factor: the camera's exposure makes up for the rest
    camera_noise: float = 1.0  # likewise
    lidar_dropout: float = 0.0  # from a low sun


WEATHERS = {
    "clear": Weather(),
    "rain": Weather((0.3, 0.4), (27.0, 30.0), lidar_dropout=0.02, lidar_noise_m=0.005, brightness=0.7, haze_m=150.0),
    "fog": Weather((0.45, 0.7), (8.0, 12.0), lidar_dropout=0.02, lidar_noise_m=0.005, brightness=0.8, haze_m=12.0),
    "snow": Weather((0.18, 0.28), (15.0, 20.0), lidar_dropout=0.06, lidar_noise_m=0.01, haze_m=40.0),
}
_TWILIGHT = Light(100.0, brightness=0.6, camera_noise=1.5, lidar_dropout=0.01)
TIMES = {"day": Light(20_000.0), "dawn": _TWILIGHT, "dusk": _TWILIGHT, "night": Light(5.0, 0.3, camera_noise=2.5)}


def forecast(weather: str, time: str, scale: float, now: float) -> list[Message]:
    """What a weather service tells the robot, wrong by the factor `scale`. Of a clear day it says nothing."""
    friction, visibility_m, *_ = WEATHERS[weather]
    told: list[Message] = [] if time == "day" else [Illuminance(now, TIMES[time].lux)]
    if visibility_m:
        told.append(Visibility(now, scale * visibility_m[0]))
    if friction and now < GROUND_TOLD_S:
        told.append(Ground(now, scale * friction[0]))
    return told
