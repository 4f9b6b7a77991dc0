"""The course of the live trials: short runs out and back, with a turn on the spot between them."""

import math
from dataclasses import dataclass

import numpy as np

from courier.autonomy.safety.field import BLIND_SECTOR_RAD
from courier.autonomy.schedule import SCHEDULE
from courier.autonomy.teleop.inputs import INPUT_TIMEOUT_S
from courier.core.errors import RunError
from courier.core.geometry import Pose, Twist, norms, wrap
from courier.core.messages import STILL, SafetyState
from courier.core.profile import Profile
from courier.core.readings import Odometry, Scan
from courier.core.visibility import View
from courier.testing.stop_rig.host import Heard
from courier.testing.stop_rig.live.measures import ScanOdometer
from courier.testing.stop_rig.live.operator import TICK_S, Operator
from courier.testing.stop_rig.trial import promised_stop_m

LEASH_M = 1.5  # from where it began, by odometry
OUT_M, AIM_M = 0.2, 2.0  # once it is this far out it heads back, aiming so far along its line
TURN_RPS, FACING_RAD = 0.8, 0.15
SLOWEST_MPS, UP_TO_SPEED = 0.05, 0.85
SPARE_S = 0.8  # in a run-up, beyond what the profile says that it needs
STOPPING_S, TURNING_S, WATCH_S = 8.0, 20.0, 0.3


@dataclass(frozen=True)
class Trigger:
    stick: Twist | None = STILL  # what it sends from then on
    timeout_s: float = 0.0
    latches: bool = False  # it presses the stop instead, and goes on pushing


TRIGGERS = {
    "estop": Trigger(latches=True),
    "command_silent": Trigger(None, INPUT_TIMEOUT_S + SCHEDULE["teleop"].period_s),
    "command_nan": Trigger(Twist(math.nan)),
    "let_go": Trigger(),
}


@dataclass
class Record:
    """Times are on this computer's clock. An event that never came is at infinity."""

    scan_odometer: ScanOdometer
    heard: list[Heard]
    commanded_mps: float = 0.0
    cruise_from: float = math.inf
    triggered_at: float = math.inf
    reset_at: float = math.inf


class Course:
    def __init__(self, operator: Operator, profile: Profile, speed_mps: float) -> None:
        self._operator, self._profile = operator, profile
        self._speed_mps = min(speed_mps, profile.limits.speed_mps)
        self._home: Pose = operator.latest[Odometry].pose
        self._cruise_s = max(0.5, 3 / profile.lidar.rate_hz)
        gaining_s = self._speed_mps / profile.limits.acceleration_mps2 + profile.envelope.max_delay_s
        self._run_up_s = gaining_s + self._cruise_s + SPARE_S

    @property
    def _pose(self) -> Pose:
        return self._home.to(self._operator.latest[Odometry].pose)

    def run(self, trigger: Trigger) -> Record:
        operator = self._operator
        self._face(AIM_M if self._pose.x < OUT_M else -AIM_M)
        scan_odometer = self._check_room(trigger)
        operator.heard = [Heard(operator.link.now, operator.latest[Odometry])]
        record = Record(scan_odometer, operator.heard)
        if self._run_up(record):
            (self._press_the_stop if trigger.latches else self._spoil_the_input)(record, trigger)
        self._come_to_rest()
        operator.heard = []
        return record

    def _face(self, aim_m: float) -> None:
        operator, limits, pose = self._operator, self._profile.limits, self._pose
        heading = math.atan2(-pose.y, aim_m - pose.x)

        def steer() -> bool:
            """Ask for no more than it could shed in the turn that is left, after the longest delay."""
            error, delay_s = wrap(heading - self._pose.yaw), self._profile.envelope.max_delay_s
            half_rps2 = limits.turn_acceleration_rps2 / 2
            rate_rps = math.sqrt((half_rps2 * delay_s) ** 2 + 2 * half_rps2 * abs(error)) - half_rps2 * delay_s
            operator.stick = Twist(0.0, math.copysign(min(TURN_RPS, rate_rps), error))
            return abs(error) < FACING_RAD

        if not steer():
            view = View(operator.latest[Scan], self._profile.lidar)
            needed_m = self._profile.body.turning_radius_m + self._profile.envelope.margin_m
            if norms(view.points).min(initial=math.inf) < needed_m:
                raise RunError(f"There is no room to turn round: something is within {needed_m:.2f} m of its centre.")
            if not operator.run(TURNING_S, until=steer):
                raise RunError(f"The robot did not turn round ({last_word(operator.heard)}).")
        self._come_to_rest()

    def _check_room(self, trigger: Trigger) -> ScanOdometer:
        """For the longest run-up and twice the promised stop, since the promise is what is in doubt."""
        profile, view = self._profile, View(self._operator.latest[Scan], self._profile.lidar)
        stop_m = promised_stop_m(profile, profile.envelope.min_friction, Twist(self._speed_mps), trigger.timeout_s)
        way_m, front_m = self._speed_mps * self._run_up_s + 2 * stop_m, profile.body.front_m
        if math.hypot(self._pose.x, self._pose.y) > LEASH_M:
            raise RunError(f"The robot has strayed over {LEASH_M} m from where it began.")
        needed_m, (x, y) = way_m + profile.envelope.margin_m, view.points.T
        free_m = x[(x > 0) & (np.abs(y) < profile.passing_radius_m + 0.1)].min(initial=math.inf) - front_m
        if free_m < needed_m:
            raise RunError(f"There is no room: a trial needs {needed_m:.1f} m free ahead, and has {free_m:.1f} m.")
        line = np.column_stack((front_m + np.linspace(0.1, needed_m, 5), np.zeros(5)))
        if np.isnan(view.free_beyond(line, BLIND_SECTOR_RAD)).any():
            raise RunError("The lidar does not show that the way ahead is free.")
        if not (scan_odometer := ScanOdometer(view, profile.lidar)).can_measure:
            raise RunError("The scan cannot measure a run here. It needs a wall or a large box ahead or behind.")
        return scan_odometer

    def _run_up(self, record: Record) -> bool:
        """Drive until the gate has given one speed, and the wheels have kept it, for long enough to measure it."""
        operator = self._operator

        def has_cruised() -> bool:
            given_mps, now = operator.command.v, operator.link.now
            keeps_up = operator.latest[Odometry].twist.v >= UP_TO_SPEED * given_mps >= UP_TO_SPEED * SLOWEST_MPS
            if given_mps != record.commanded_mps or not keeps_up:
                record.commanded_mps, record.cruise_from = given_mps, now
            return now - record.cruise_from >= self._cruise_s

        operator.stick, record.cruise_from = Twist(self._speed_mps), operator.link.now
        return operator.run(self._run_up_s, until=has_cruised)

    def _spoil_the_input(self, record: Record, trigger: Trigger) -> None:
        operator = self._operator
        if trigger.stick is None:
            operator.send_stick()  # the silence dates from the last word
        operator.stick, record.triggered_at = trigger.stick, operator.link.now
        operator.run(trigger.timeout_s + WATCH_S)
        operator.run(STOPPING_S, until=lambda: operator.is_still or operator.command != STILL)

    def _press_the_stop(self, record: Record, _: Trigger) -> None:
        """Push on, release the button, push afresh, and reset. At the first sign of motion it lets go."""
        operator = self._operator

        def is_driven() -> bool:
            return operator.command != STILL

        record.triggered_at = operator.link.now
        operator.press()
        operator.run(WATCH_S / 2)
        operator.release()
        pushed, operator.stick = operator.stick, STILL
        operator.run(TICK_S, until=is_driven)
        operator.stick = pushed
        operator.run(WATCH_S, until=is_driven)
        operator.run(STOPPING_S, until=lambda: operator.is_still or is_driven())
        if is_driven():
            self._come_to_rest()
        record.reset_at = operator.reset()
        operator.run(WATCH_S, until=is_driven)

    def _come_to_rest(self) -> None:
        """And wait for scans that were taken at rest."""
        operator = self._operator
        operator.stick = STILL
        operator.run(TICK_S)
        if not operator.run(STOPPING_S, until=lambda: operator.is_still and operator.command == STILL):
            raise RunError("The robot did not come to rest. Use its own stop button.")
        operator.run(max(WATCH_S, 2.5 / self._profile.lidar.rate_hz))


def last_word(heard: list[Heard]) -> str:
    """Why the gate last held the robot back."""
    reasons = [message.reason for _, message in heard if isinstance(message, SafetyState) and message.reason]
    return f"the gate said: {reasons[-1]}" if reasons else "the gate let it, but its odometry did not follow"
