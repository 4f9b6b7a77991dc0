"""The conditions that call for an emergency stop."""

import math

from courier.autonomy.intake.wheels import CONTRADICTED
from courier.autonomy.safety.allowances import sensor_timeouts_s
from courier.autonomy.safety.field import stopping_time_s
from courier.autonomy.safety.inputs import Senses
from courier.core.motion.history import CommandLog
from courier.core.profile import Profile
from courier.core.readings import BaseStop, Bumper, Estop, Message, StopRequest, Supervisor
from courier.core.settings import SafetySettings

OVERSPEED, ODOMETRY_NOISE_MPS = 1.15, 0.07  # on a slow robot the share alone would be within the noise
STRAY_MPS, STRAY_RPS = 0.25, 0.6  # beyond anything commanded lately. A slow robot may stray by half its top speed
BUMPER_LAG_S = 0.06  # a blow can halt the wheels before the bumper reports it

REASONS = {
    "estop": "the emergency stop is pressed",
    "base_stop": "the base reports its own emergency stop",
    "bumper": "the bumper hit something",
    "tipping": "the robot is tipping",
    "odometry_twist": CONTRADICTED,
    "overspeed": "the robot is going faster than its limit",
    "uncommanded": "the robot is moving without being told to",
    "supervisor": "the supervisor's heartbeat is lost",
    "startup": "the robot starts stopped",
}


class Emergencies:
    def __init__(self, profile: Profile, settings: SafetySettings) -> None:
        self._profile, self._settings = profile, settings
        self._switches = {"estop": False, "base_stop": False, "bumper": False}
        self._holders: set[str] = set()  # of emergency stop buttons
        self._supervised_at = -math.inf
        self._obeying_s = stopping_time_s(profile, profile.envelope.min_friction) + 0.2
        self._odometry_timeout_s = sensor_timeouts_s(profile, settings)["odometry"]
        self._stray_mps = min(STRAY_MPS, profile.limits.speed_mps / 2)
        self.bumped = False

    def observe(self, message: Message, now: float, senses: Senses) -> str | None:
        """Note a switch or a heartbeat. Returns the cause if it calls for a stop, however briefly it is pressed."""
        match message:
            case Estop():
                (self._holders.add if message.pressed else self._holders.discard)(message.source)
                self._switches["estop"] = bool(self._holders)
            case StopRequest():
                return "estop"
            case BaseStop():
                self._switches["base_stop"] = message.engaged
            case Bumper():
                # Someone who walks into a robot that stands still is no emergency.
                moving = not senses.twist.is_still or now - senses.moving_at < BUMPER_LAG_S
                struck = self._switches["bumper"] or (moving and not self.bumped)
                self.bumped, self._switches["bumper"] = message.pressed, message.pressed and struck
            case Supervisor():
                self._supervised_at = now
        return self._pressed

    def present(self, now: float, senses: Senses, sent: CommandLog | None) -> str | None:
        """The cause of an emergency that holds right now, if any. `sent` is None while that record has a gap."""
        limits, twist, heartbeat_s = self._profile.limits, senses.twist, self._settings.supervisor_timeout_s
        too_fast_mps = max(OVERSPEED * limits.speed_mps, limits.speed_mps + ODOMETRY_NOISE_MPS)
        drives = not self._profile.ros.shadow  # a shadow does not answer for how someone else drives
        if pressed := self._pressed:
            return pressed
        if senses.tilt_deg > self._settings.max_tilt_deg:
            return "tipping"
        if senses.intake.wheels.is_contradicted:
            return "odometry_twist"
        if drives and (abs(twist.v) > too_fast_mps or abs(twist.w) > 1.5 * limits.turn_rate_rps):
            return "overspeed"
        if drives and sent is not None and self._is_straying(now, senses, sent):
            return "uncommanded"
        return "supervisor" if heartbeat_s is not None and now - self._supervised_at > heartbeat_s else None

    @property
    def _pressed(self) -> str | None:
        return next(filter(self._switches.get, self._switches), None)

    def _is_straying(self, now: float, senses: Senses, sent: CommandLog) -> bool:
        """Whether the motion lies outside all that was commanded in the time that the base may take to obey."""
        odometry = senses.trail.latest
        if not odometry or now - odometry.stamp > self._odometry_timeout_s:
            return False  # an old reading may answer commands that are no longer on record
        (v, w), told = odometry.twist, sent.since(odometry.stamp - self._obeying_s)
        if abs(v - told[-1].v) <= self._stray_mps and abs(w - told[-1].w) <= STRAY_RPS:
            return False  # as nearly always, the last command alone explains it
        speeds, turns = zip((0.0, 0.0), *told, strict=True)
        return not (
            min(speeds) - self._stray_mps <= v <= max(speeds) + self._stray_mps
            and min(turns) - STRAY_RPS <= w <= max(turns) + STRAY_RPS
        )
