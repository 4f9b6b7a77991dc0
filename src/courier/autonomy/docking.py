"""The last half metre to an exact pose, for which sampling is too coarse: drive to the spot, then turn."""

import math

from courier.core.geometry import Pose, Twist, wrap
from courier.core.messages import DOCKED_M, DOCKED_RAD

SPEED_MPS, TURN_RPS = 0.6, 1.2
DRIVE_GAIN, TURN_GAIN = 2.5, 3.5  # 1/s
AIMED_RAD = 0.6  # further off than this, it turns before it drives


class Docking:
    def __init__(self, can_reverse: bool) -> None:
        self._can_reverse = can_reverse
        self.start_afresh()

    def start_afresh(self) -> None:
        self._placing = True

    def command(self, robot: Pose, dock: Pose) -> Twist:
        ahead, aside, turn = robot.to(dock)
        distance_m, facing = math.hypot(ahead, aside), abs(turn) < DOCKED_RAD / 2
        # A turn is finished before the spot is judged again, since only then is the marker in full view.
        self._placing = distance_m > DOCKED_M / 2 if self._placing else facing and distance_m >= 0.9 * DOCKED_M
        if not self._placing:
            return Twist() if facing else Twist(0.0, _turn_rate(turn))
        direction = -1.0 if ahead < 0 and self._can_reverse else 1.0
        bearing = wrap(math.atan2(direction * aside, direction * ahead))
        speed = min(SPEED_MPS, DRIVE_GAIN * distance_m) * max(0.0, 1 - abs(bearing) / AIMED_RAD)
        return Twist(direction * speed, _turn_rate(bearing))


def _turn_rate(angle: float) -> float:
    return min(max(TURN_GAIN * angle, -TURN_RPS), TURN_RPS)
