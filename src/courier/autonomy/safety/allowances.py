"""What the gate allows a particular robot, from the settings and its profile together."""

from courier.core.profile import Profile
from courier.core.settings import SafetySettings

MISSED_PERIODS = 2.5  # one lost reading must not stop the robot
DEPTH_AGE_S = 0.1  # at least, of a frame when it arrives
UNARMED_TURN_RPS = 0.8


def sensor_timeouts_s(profile: Profile, settings: SafetySettings) -> dict[str, float]:
    """For each sensor that the gate needs, the age of its newest stamp at which it counts as silent."""
    wheels = profile.odometry
    odometry_s = max(settings.odometry_timeout_s, wheels.latency_s + MISSED_PERIODS / wheels.rate_hz)
    timeouts_s = {}
    for lidar in profile.lidars:
        least_age_s = max(lidar.latency_s, 1 / lidar.rate_hz)  # a sweep is stamped when it begins
        name = "scan" if lidar is profile.lidar else f"scan {lidar.frame}"
        timeouts_s[name] = max(settings.scan_timeout_s, least_age_s + MISSED_PERIODS / lidar.rate_hz)
    timeouts_s |= {"odometry": odometry_s} | ({"imu": odometry_s} if profile.imu else {})
    if depth := profile.depth:
        timeouts_s["depth"] = max(
            settings.scan_timeout_s, max(depth.latency_s, DEPTH_AGE_S) + MISSED_PERIODS / depth.rate_hz
        )
    return timeouts_s


def unarmed_speed_mps(profile: Profile, settings: SafetySettings) -> float:
    """The speed limit until the robot is armed. It slows even a robot that is slower than the setting."""
    return min(settings.unarmed_speed_mps, profile.limits.speed_mps / 2)
