"""The safety gate. Other stages propose commands; this decides what the base is told. It has no I/O and no clock.

An emergency stop latches until a deliberate reset. A protective stop clears when its cause does.
A gate that is not armed lets the robot crawl and no more, whoever drives.
"""

import math
from typing import NamedTuple

import numpy as np

from courier.autonomy.clock import ClockJump
from courier.autonomy.command_source import Driver
from courier.autonomy.safety.allowances import UNARMED_TURN_RPS, unarmed_speed_mps
from courier.autonomy.safety.emergencies import REASONS, Emergencies
from courier.autonomy.safety.field import (
    BrakingPaths,
    ProtectiveField,
    friction_downhill,
    safe_speed_mps,
    stopping_time_s,
)
from courier.autonomy.safety.inputs import Senses
from courier.autonomy.schedule import Metronome
from courier.core.geometry import Array, Pose, Twist
from courier.core.messages import (
    STILL,
    Autonomy,
    BaseCommand,
    NavCommand,
    SafetyMode,
    SafetyState,
    SpeedCap,
    TeleopCommand,
    TeleopState,
)
from courier.core.motion.footprint import corners
from courier.core.motion.history import CommandLog
from courier.core.profile import Profile
from courier.core.readings import Cloud, DepthImage, DepthInfo, Ground, Imu, Message, Odometry, Scan
from courier.core.settings import SafetySettings

COMMAND_PERIOD_S = 0.05  # it repeats itself this often, zero included: silence would leave the base to its watchdog
STATE_PERIOD_S = 0.2
STANDSTILL_S = 0.3
CAP_TIMEOUT_S = 1.0
DRAWN_STATES = 60
LEAST_FRICTION = 0.05  # on ground that is declared worse, or as no number, it does not drive at all
LEAST_SLOPE_SHARE = 0.04  # of its grip: on the steepest slope it may still crawl, or it could never leave one

_FIELD_REASONS = {
    "obstacle": "something is in the way",
    "terrain": "a step, a drop or an overhang is in the way",
    "unseen": "the lidar does not cover where it would go",
    "unseen_ground": "it has not seen the ground behind it",
}


class Decision(NamedTuple):
    twist: Twist
    mode: SafetyMode
    cause: str = ""
    reason: str = ""


def _protective_stop(cause: str, reason: str) -> Decision:
    return Decision(STILL, SafetyMode.PROTECTIVE_STOP, cause, reason)


def _stop_for(failure: tuple[str, str]) -> Decision:
    return _protective_stop(failure[0], "the {} is {}".format(*failure))


class Gate:
    def __init__(self, profile: Profile, settings: SafetySettings, start_stopped: bool = True) -> None:
        self._profile, self._settings = profile, settings
        self._field, self._emergencies = ProtectiveField(profile), Emergencies(profile, settings)
        self._latched: str | None = "startup" if start_stopped else None
        self._armed = True
        self._declared_friction: float | None = None
        self._taken_over = False  # it stays so if the teleop stage falls silent
        self._commands, self._states = Metronome(COMMAND_PERIOD_S), Metronome(STATE_PERIOD_S)
        self._decision = Decision(STILL, SafetyMode.CLEAR)
        self._told = SafetyMode.CLEAR, "", False, True
        self._judged: tuple[object, Decision] = None, self._decision
        self._senses, self._sent = Senses(profile, settings), CommandLog()
        self._operator, self._controller = (Driver(settings.command_timeout_s) for _ in range(2))
        self._caps: dict[str, SpeedCap] = {}
        self._clock_trusted_at = self._stepped_at = -math.inf
        self._set_off_at: float | None = -math.inf  # after the last reset; None until it has

    @property
    def _friction(self) -> float:
        return self._profile.envelope.min_friction if self._declared_friction is None else self._declared_friction

    def _grip(self, speed_mps: float) -> float:
        """The friction that is left for braking from that speed, once the slope has had its share."""
        descent = self._senses.descent(forward=speed_mps >= 0)
        return max(friction_downhill(self._profile, self._friction, descent), LEAST_SLOPE_SHARE * self._friction)

    @property
    def _stopping_time_s(self) -> float:
        return stopping_time_s(self._profile, max(self._friction, LEAST_FRICTION))

    @property
    def findings(self) -> dict[str, str]:
        """What its intake has found wrong with the drivers."""
        return {name: str(fault) for name, fault in self._senses.intake.faults.items()}

    @property
    def swept_outlines(self) -> Array:
        """The body, in the odom frame, along each way that it might stop after the last command."""
        if not (odometry := self._senses.trail.latest):
            return np.empty((0, *self._profile.body.outline.shape))
        twist, now = self._decision.twist, np.clip(self._stepped_at, odometry.stamp, odometry.stamp + 1.0)
        grip = max(self._grip(twist.v), LEAST_SLOPE_SHARE * LEAST_FRICTION)
        paths = BrakingPaths(self._profile, twist, now, odometry, self._sent, grip, Pose())
        states = paths.after(1.0)
        return corners(states[:: 1 + len(states) // DRAWN_STATES].copy(), self._profile.body.outline)

    def observe(self, message: Message, now: float) -> None:
        match message:
            case ClockJump():  # how long it took is a guess, so stand until all that went before is over
                self._clock_trusted_at, self._set_off_at = now + 2 * self._stopping_time_s, None
            case Scan() | Odometry() | Imu() | Cloud() | DepthImage() | DepthInfo():
                self._senses.observe(message, now)
            case NavCommand():
                self._controller.observe(message, now)
            case TeleopCommand():
                self._operator.observe(message, now)
            case TeleopState():
                self._taken_over = message.level is not Autonomy.AUTONOMOUS
            case SpeedCap():
                self._caps[message.source] = message
            case Ground():
                self._declared_friction = message.friction if message.friction >= LEAST_FRICTION else 0.0
            case _:
                pressed = self._emergencies.observe(message, now, self._senses)
                if pressed and self._latched in (None, "startup"):  # arming may lift only the stop at start-up
                    self._latched = pressed

    def step(self, now: float) -> list[Message]:
        self._latched = self._latched or self._emergency(now)
        previous, decision = self._decision, self._decide(now)
        self._decision, self._stepped_at = decision, now

        out: list[Message] = []
        if self._commands.due(now) | (decision != previous):
            self._sent.add(now, decision.twist)
            out.append(BaseCommand(now, decision.twist))
        told, self._told = self._told, (decision.mode, decision.cause, self._taken_over, self._armed)
        if self._states.due(now) | (self._told != told):
            standing = self._map_cap(now).speed_mps, self._taken_over, self._declared_friction
            allowed = self._armed, self._profile.ros.shadow
            out.append(SafetyState(now, decision.mode, decision.cause, decision.reason, *standing, *allowed))
        return out

    def reset(self, now: float) -> tuple[bool, str]:
        """Release the latch, if that is safe. This starts nothing: a command that is still held does not count."""
        if not self._latched:
            return True, "There is no emergency stop to reset."
        if hindrance := self._hindrance(now):
            return False, f"Not reset: {hindrance}."
        self._start_from_rest(now)
        return True, "Reset. The robot stays still until it gets a fresh command." + self._crawl_notice

    def arm(self, now: float) -> tuple[bool, str]:
        """Allow full speed, and lift the stop at start-up but no other. Like a reset, this starts nothing."""
        if self._latched not in (None, "startup"):
            return False, f"Not armed: the emergency stop is latched ({REASONS[self._latched]}). Reset it first."
        if self._armed and not self._latched:
            return True, "The robot is already armed."
        if hindrance := self._hindrance(now):
            return False, f"Not armed: {hindrance}."
        self._armed = True
        self._start_from_rest(now)
        return True, f"Armed. The robot may now drive at up to {self._profile.limits.speed_mps:g} m/s."

    def disarm(self, now: float) -> tuple[bool, str]:
        self._armed = False
        return True, "Disarmed." + self._crawl_notice

    @property
    def _crawl_notice(self) -> str:
        speed_mps = unarmed_speed_mps(self._profile, self._settings)
        return "" if self._armed else f" It is held to {speed_mps:.2f} m/s until it is armed."

    def _hindrance(self, now: float) -> str:
        """Why the robot may not be allowed more than it is, if anything."""
        if cause := self._emergency(now):
            return REASONS[cause]
        if failure := self._senses.failure(now):
            return "the {} is {}".format(*failure)
        slippery = self._friction < self._profile.envelope.min_friction  # the body slides on after the wheels stop
        rest_s = self._stopping_time_s if slippery else STANDSTILL_S
        if not self._senses.twist.is_still or now - max(self._senses.moving_at, self._senses.turning_at) < rest_s:
            return "the robot has not come to rest"
        return ""

    def _start_from_rest(self, now: float) -> None:
        self._latched = self._set_off_at = None
        self._operator.note_reset(now)
        self._controller.note_reset(now)

    def _emergency(self, now: float) -> str | None:
        return self._emergencies.present(now, self._senses, self._sent if now >= self._clock_trusted_at else None)

    def _decide(self, now: float) -> Decision:
        if self._latched:
            return Decision(STILL, SafetyMode.EMERGENCY_STOP, self._latched, REASONS[self._latched])
        if now < self._clock_trusted_at:
            return _protective_stop("clock", "the clock has jumped")
        failure = self._senses.failure(now)
        if failure and (vital := self._senses.failure(now, "odometry", "imu") if self._senses.views(now) else failure):
            return _stop_for(vital)
        if self._senses.is_blinded(now):
            return _protective_stop("unseen", "a part of the lidar has gone blind")
        if self._emergencies.bumped:
            return _protective_stop("bumper", "something is touching the bumper")

        driver = self._operator if self._taken_over or self._operator.is_fresh(now) else self._controller
        if failure and (not driver.is_fresh(now) or driver.twist == STILL):
            return _stop_for(failure)
        if not driver.is_fresh(now):
            return _protective_stop("no_command", "no fresh command has arrived")
        if driver.must_let_go:
            return _protective_stop("held_command", "a command from before the reset is still held")
        if not math.isfinite(driver.twist.v + driver.twist.w):
            return _protective_stop("bad_command", "the command is not a number")
        cap = self._map_cap(now) if driver is self._controller else self._own_cap(now)
        if cap.speed_mps == 0:
            return _protective_stop(cap.source, cap.reason)
        return self._through_field(self._ramped(self._limited(driver.twist, cap.speed_mps), now), cap, now)

    def _through_field(self, command: Twist, cap: SpeedCap, now: float) -> Decision:
        """A range sensor that has failed closes the directions that it covered."""
        odometry, views, ground = self._senses.trail.latest, self._senses.views(now), self._senses.ground
        assert odometry and views  # or a sensor would have failed
        lost_lidar, lost_ground = self._senses.failure(now, "scan"), self._senses.ground_failure(now)
        if lost_ground and command.v > 0:
            return _stop_for(lost_ground)
        question = (
            lost_lidar,
            command,
            odometry.stamp,
            [view.stamp for view in views],
            ground and ground.stamp,
            cap.speed_mps,
        )
        if question != self._judged[0]:
            main, *others = ((view, self._senses.trail.pose_at(view.stamp)) for view in views)
            seen = now, odometry, self._sent, *main, self._grip(command.v), others, ground, bool(lost_lidar)
            share, cause = self._field.judge(command, *seen) if command != STILL else (1.0, "")
            if cause == "unseen_ground" and not share and command.w:  # it may still turn, and so come to see
                share, _ = self._field.judge(command := Twist(0.0, command.w), *seen)
            if lost_lidar and not share:
                decision = _stop_for(lost_lidar)
            elif cause:
                mode = SafetyMode.SLOWED if share else SafetyMode.PROTECTIVE_STOP
                decision = Decision(command.scaled(share) if share else STILL, mode, cause, _FIELD_REASONS[cause])
            elif cap.speed_mps < self._profile.limits.speed_mps:
                decision = Decision(command, SafetyMode.SLOWED, cap.source, cap.reason)
            else:
                decision = Decision(command, SafetyMode.CLEAR)
            self._judged = question, decision
        return self._judged[1]

    def _limited(self, twist: Twist, cap_mps: float) -> Twist:
        """The fastest command on the same arc that keeps within the limits."""
        limits = self._profile.limits
        top_mps = cap_mps if twist.v >= 0 else min(cap_mps, limits.reverse_mps)
        if top_mps == 0:
            twist = Twist(0.0, twist.w)
        top_rps = limits.turn_rate_rps if self._armed else min(limits.turn_rate_rps, UNARMED_TURN_RPS)
        return twist.scaled(1 / max(1.0, abs(twist.v) / (top_mps or 1.0), abs(twist.w) / top_rps))

    def _ramped(self, twist: Twist, now: float) -> Twist:
        """After a reset the command grows from zero, even for a base that has no ramps of its own."""
        if self._set_off_at is None and twist != STILL:
            self._set_off_at = now
        limits = self._profile.limits
        needed_s = max(abs(twist.v) / limits.acceleration_mps2, abs(twist.w) / limits.turn_acceleration_rps2)
        elapsed_s = math.inf if self._set_off_at is None else now - self._set_off_at + COMMAND_PERIOD_S
        return twist if elapsed_s >= needed_s else twist.scaled(elapsed_s / needed_s)

    def _own_cap(self, now: float) -> SpeedCap:
        """The cap on all driving, by hand too."""
        grip = self._grip(0.0 if self._senses.twist.is_still else self._senses.twist.v)
        grip_mps = safe_speed_mps(self._profile, grip)
        if not self._armed and (crawl_mps := unarmed_speed_mps(self._profile, self._settings)) < grip_mps:
            return SpeedCap(now, "unarmed", crawl_mps, "the robot is not armed")
        if grip < self._friction:
            return SpeedCap(now, "slope", grip_mps, "the ground slopes down")
        return SpeedCap(now, "ground", grip_mps, "the ground is slippery")

    def _map_cap(self, now: float) -> SpeedCap:
        """The lowest cap on driving by the map. A stage that has set one and then falls silent allows nothing."""
        caps = [
            cap
            if abs(now - cap.stamp) <= CAP_TIMEOUT_S and cap.speed_mps >= 0
            else SpeedCap(now, source, 0.0, f"{source} has fallen silent")
            for source, cap in self._caps.items()
        ]
        return min([self._own_cap(now), *caps], key=lambda cap: cap.speed_mps)
