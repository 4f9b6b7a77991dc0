"""The operator's input: which source drives, and what it asks for."""

import math

from courier.autonomy.command_source import CLOCK_SKEW_S, MAX_COMMAND_AGE_S, Driver
from courier.core.geometry import Twist
from courier.core.messages import Command, ConsoleInput, OperatorInput
from courier.core.profile import Limits
from courier.core.readings import Joy
from courier.core.settings import JoystickSettings

# With the stage's period and the gate's, this starts the braking within 300 ms of the last fresh input.
INPUT_TIMEOUT_S = 0.2
KEEP_S = 1.0  # a source that pauses for less keeps the robot
DISCOVERY_S = 3.3  # the longest that ROS takes to find a publisher
WALL_STAMPS_FROM = 1e9  # the year 2001, which no simulated clock reaches

_NO_INPUT = Twist(math.nan, math.nan)  # unlike zero, it does not show that the operator has let go


class Inputs:
    def __init__(self, limits: Limits, joystick: JoystickSettings) -> None:
        self._limits, self._joystick = limits, joystick
        self._drivers = {source: Driver(INPUT_TIMEOUT_S) for source in ("console", "joystick", "topic")}
        self._pushed_at = -math.inf
        self._source = ""
        self._centred_until = -math.inf  # some pads read full scale until first moved, also when plugged in again
        self._wall_stamps: dict[type, float] = {}
        self.wall_now = math.nan  # on simulated time, the host keeps this up to date
        self.mistimed: tuple[float, type] = -math.inf, Joy  # when input was last dropped for its stamp, and its type

    def observe(self, message: OperatorInput | Joy, now: float, held: bool) -> None:
        """`held` says that a push at this time may have begun before a stop. It must be let go before it counts."""
        if (stamp := self._admitted_stamp(message, now)) is None:
            return
        if isinstance(message, Joy):
            source, twist = "joystick", self._read_joystick(message, now)
        else:
            source, twist = "console" if isinstance(message, ConsoleInput) else "topic", message.twist
        driver = self._drivers[source]
        driver.observe(Command(stamp, twist), now)
        driver.must_let_go |= held and driver.twist != Twist()
        if self._is_pushed(driver, now) and self.source(now) in ("", source):
            self._source, self._pushed_at = source, now

    def _admitted_stamp(self, message: OperatorInput | Joy, now: float) -> float | None:
        """None drops the input, and zero times it on arrival."""
        stamp, kind = message.stamp, type(message)
        # A tool that was not told of the simulated clock stamps by the wall. It is judged by the wall, too.
        by_the_wall = stamp > WALL_STAMPS_FROM > now
        if stamp and not -CLOCK_SKEW_S <= (self.wall_now if by_the_wall else now) - stamp <= MAX_COMMAND_AGE_S:
            self.mistimed = now, kind
            return None
        if not by_the_wall:
            return stamp
        if stamp <= self._wall_stamps.get(kind, 0.0):
            return None
        self._wall_stamps[kind] = stamp
        return 0.0

    def note_start(self, now: float) -> None:
        """A stick that is already pushed when its source is found may have been held across a stop."""
        for driver in self._drivers.values():
            driver.presume_held(now + DISCOVERY_S)

    def note_stop(self, now: float) -> None:
        for driver in self._drivers.values():
            driver.note_reset(now)

    def source(self, now: float) -> str:
        return self._source if now - self._pushed_at <= KEEP_S else ""

    def asked(self, now: float) -> Twist:
        """What the source that drives asks for, slowed along the same arc to the robot's limits."""
        driver = self._drivers.get(self._source)
        if not (driver and self._is_pushed(driver, now)):
            return Twist()
        v, w = driver.twist
        return driver.twist.scaled(1 / max(1.0, abs(v) / self._limits.speed_mps, abs(w) / self._limits.turn_rate_rps))

    @property
    def must_let_go(self) -> bool:
        return bool(self._source) and self._drivers[self._source].must_let_go

    @staticmethod
    def _is_pushed(driver: Driver, now: float) -> bool:
        return driver.is_fresh(now) and driver.twist != Twist() and all(map(math.isfinite, driver.twist))

    def _read_joystick(self, joy: Joy, now: float) -> Twist:
        stick, limits = self._joystick, self._limits
        if len(joy.axes) <= max(stick.drive_axis, stick.turn_axis) or len(joy.buttons) <= stick.dead_man_button:
            return _NO_INPUT
        axes = joy.axes[stick.drive_axis], joy.axes[stick.turn_axis]
        if now <= self._centred_until or all(abs(axis) <= stick.dead_zone for axis in axes):
            self._centred_until = now + KEEP_S
        if not joy.buttons[stick.dead_man_button]:
            return Twist()
        if now > self._centred_until or not all(map(math.isfinite, axes)):
            return _NO_INPUT
        drive, turn = (
            math.copysign(max(0.0, min(abs(axis), 1.0) - stick.dead_zone) / (1 - stick.dead_zone), axis)
            for axis in axes
        )
        return Twist(drive * (limits.speed_mps if drive > 0 else limits.reverse_mps), turn * limits.turn_rate_rps)
