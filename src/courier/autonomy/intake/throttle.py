"""Which of the intake's readings go on to the stages. Only the gate gains by hearing all of them."""

import math

from courier.core.motion.history import CLOCK_JUMP_S
from courier.core.readings import Message, Odometry, Scan

SCAN_GAP_S = 0.07  # a lidar may turn at 40 Hz


class Throttle:
    def __init__(self) -> None:
        self._scan_stamp = -math.inf

    def passes(self, message: Message, now: float) -> bool:
        """A reading from the future would make all the true ones after it look late. The gate stops for it anyway."""
        if isinstance(message, Odometry | Scan) and message.stamp > now + CLOCK_JUMP_S:
            return False
        if isinstance(message, Scan):
            if not message.stamp >= self._scan_stamp + SCAN_GAP_S:
                return False
            self._scan_stamp = message.stamp
        return True
