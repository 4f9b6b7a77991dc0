"""Putting readings in order, and turning away nonsense."""

import math
from collections.abc import Iterator

import numpy as np

from courier.core.messages import InitialPose
from courier.core.motion.history import MEMORY_S
from courier.core.motion.odometry import MAX_COORDINATE, MAX_TURN_RPS
from courier.core.readings import Fix, Imu, Message, Odometry

MAX_CLAIM_M = 1000.0
COMPLAINT_S = 5.0
MAX_WAITING = 200  # fixes, while the odometry is silent
# Within one instant the gyro comes before the wheels that use it, and both before any correction.
RANKS: dict[type[Message], int] = {Imu: 0, Odometry: 1, InitialPose: 2, Fix: 3}


class Intake:
    """The odometry's stamps are its clock."""

    def __init__(self) -> None:
        self._waiting: list[Message] = []
        self._now = self._released_at = -math.inf
        self._complaints: dict[str, tuple[float, str]] = {}

    @property
    def complaint(self) -> str:
        return "; ".join(words for stamp, words in self._complaints.values() if not self._now > stamp + COMPLAINT_S)

    def complain(self, subject: str, words: str) -> None:
        self._complaints[subject] = self._now, words

    def admit(self, message: Message) -> None:
        if type(message) in RANKS and self._is_usable(message):
            self._waiting.append(message)
            if isinstance(message, Odometry):
                self._now = max(self._now, message.stamp)

    def release(self) -> Iterator[Message]:
        """What has come, by stamp. A fix waits for the odometry to reach its instant."""
        waiting, self._waiting = sorted(self._waiting, key=lambda m: (m.stamp, RANKS[type(m)])), []
        oldest, self._released_at = self._released_at - MEMORY_S, self._now
        for message in waiting:
            if isinstance(message, Imu | Fix) and not oldest <= message.stamp <= self._now + MEMORY_S:
                if self._now > -math.inf:
                    sensor, off_s = "the IMU" if isinstance(message, Imu) else "GNSS", abs(message.stamp - self._now)
                    self.complain(f"{sensor} clock", f"{sensor} is stamped {off_s:.0f} s off the odometry")
            elif isinstance(message, Fix) and message.stamp > self._now:
                self._waiting.append(message)
            else:
                yield message
        del self._waiting[:-MAX_WAITING]

    def _is_usable(self, message: Message) -> bool:
        match message:
            case Odometry() if not sum(map(abs, (*message.pose, *message.twist))) < MAX_COORDINATE:
                self.complain("wheels", "the odometry holds impossible numbers")
            case Imu() if abs(message.rate[2]) > MAX_TURN_RPS:
                self.complain("gyro", "the IMU reports an impossible turn rate")
            case Imu():
                if math.isnan(message.rate[2]):
                    self.complain("gyro", "the IMU gives no turn rate")
                return math.isfinite(message.stamp)
            case Fix(valid=False):
                pass
            case Fix() if not (abs(message.latitude) <= 89 and abs(message.longitude) <= 180):
                self.complain("fix", "GNSS reports an impossible position")
            case Fix():
                if message.sigma_m <= 0 or message.sigma_m >= MAX_CLAIM_M:
                    self.complain("claim", "GNSS reports a covariance that makes no sense")
                return math.isfinite(message.stamp)
            case InitialPose():
                return bool(np.isfinite([message.stamp, *message.pose, *message.covariance.flat]).all())
            case _:
                return math.isfinite(message.stamp)
        return False
