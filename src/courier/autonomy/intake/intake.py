"""Readings as the stages may believe them: from the right sensor, in the right units, and not contradicted."""

from courier.autonomy.intake.clouds import Clouds
from courier.autonomy.intake.faults import Faults
from courier.autonomy.intake.inertia import Inertia
from courier.autonomy.intake.lidars import Lidars
from courier.autonomy.intake.wheels import Wheels
from courier.core.motion.history import Trail
from courier.core.profile import Profile
from courier.core.readings import Cloud, DepthImage, DepthInfo, Imu, Message, Odometry, Scan


class Intake:
    def __init__(self, profile: Profile, merges_scans: bool = True) -> None:
        """The gate takes each lidar's scans by themselves, and the stages take them merged."""
        self.faults = Faults()
        self.wheels, self.lidars = Wheels(profile.limits, self.faults), Lidars(profile, self.faults)
        self._inertia, self._clouds = Inertia(self.faults), Clouds(profile, self.faults)
        self._trail, self._merges_scans = Trail(), merges_scans

    def admit(self, message: Message, now: float) -> Message | None:
        """The message, mended if it can be, or None if it must not be used. `now` is when it arrived, or later."""
        match message:
            case Odometry():
                if odometry := self.wheels.admit(message):
                    self._trail.add(odometry)
                return odometry
            case Imu():
                return self._inertia.admit(message, self._trail.latest)
            case Scan():
                scan = self.lidars.admit(message, now, self._trail)
                return self.lidars.merged(scan, self._trail) if scan and self._merges_scans else scan
            case Cloud() | DepthImage() | DepthInfo():
                return self._clouds.admit(message)
        return message
