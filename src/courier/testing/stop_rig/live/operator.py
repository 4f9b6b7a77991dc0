"""The test's operator of a live robot. It drives as a person does, through the gate, and yields to anyone else."""

import math
from collections.abc import Callable
from typing import Any

from courier.core.errors import RunError, unconfirmed_stop
from courier.core.geometry import Twist
from courier.core.messages import (
    STILL,
    Autonomy,
    AutonomyRequest,
    BaseCommand,
    MissionStatus,
    OperatorInput,
    Phase,
    SafetyMode,
    SafetyState,
    TeleopState,
)
from courier.core.readings import BaseStop, Bumper, Estop, Message, Odometry, Scan, StopRequest
from courier.testing.stop_rig.host import Heard, Link

HEARD = (Odometry, Scan, BaseCommand, SafetyState, TeleopState, MissionStatus, Estop, StopRequest, BaseStop, Bumper)
SENT = (Estop, OperatorInput, AutonomyRequest)
NEEDED = {
    SafetyState: "the safety gate",
    BaseCommand: "the gate's commands",
    TeleopState: "the teleop node",
    Odometry: "the base's odometry",
    Scan: "the lidar",
}
TICK_S = 0.05
CONNECT_S, ANSWER_S = 15.0, 5.0
ECHO_S = 0.1  # for its own press of the stop to come back to it


class Operator:
    """Call `begin`, and whatever happens afterwards, `leave`."""

    def __init__(self, link: Link, lidar_frame: str, interrupted: Callable[[], bool] = lambda: False) -> None:
        self.link, self._lidar_frame, self._interrupted = link, lidar_frame, interrupted
        self.stick: Twist | None = None  # None: it sends nothing
        self.sent_at = -math.inf
        self.heard: list[Heard] = []  # since someone last emptied it
        self.latest: dict[type[Message], Any] = {}
        self._level: Autonomy | None = None  # to restore, once it has taken the robot
        self._own_latch = False
        self._pressed = -math.inf, -math.inf  # when its own press of the stop began and ended
        self._objection = ""

    @property
    def command(self) -> Twist:
        return self.latest[BaseCommand].twist

    @property
    def is_still(self) -> bool:
        return self.latest[Odometry].twist.is_still

    @property
    def is_latched(self) -> bool:
        return self.latest[SafetyState].mode is SafetyMode.EMERGENCY_STOP

    @property
    def has_left_it_latched(self) -> bool:
        return self._level is not None and self.is_latched

    @property
    def _is_pressing(self) -> bool:
        return self._pressed[1] == math.inf

    def begin(self) -> None:
        """Take the robot, and prove at a standstill that the stop works."""
        self._own_latch = True  # until it is known whose it is
        if not self.run(CONNECT_S, until=lambda: NEEDED.keys() <= self.latest.keys()):
            silent = [name for kind, name in NEEDED.items() if kind not in self.latest]
            raise RunError(f"Nothing came from {' or '.join(silent)}. `courier doctor` may say why.")
        self.run(0.5)  # for the mission and the switches to speak
        if refusal := self._refusal():
            raise RunError(refusal)
        self._level, self._own_latch = self.latest[TeleopState].level, self.is_latched
        self.stick = STILL
        if not self._take(Autonomy.MANUAL, self.run):
            raise RunError("The teleop node did not hand the robot over.")
        self.reset()
        if not self._latch(self.run):
            raise RunError("The gate did not answer the emergency stop, so the robot was not moved.")
        self.reset()

    def _refusal(self) -> str:
        state, job = self.latest[SafetyState], self.latest.get(MissionStatus)
        if self.is_latched and state.cause != "startup":
            return f"The robot is stopped: {state.reason}. When it is safe to move, run `courier reset` first."
        if job and job.phase is not Phase.IDLE and not job.finished:
            return "The robot has a job. Let it finish, or cancel it."
        return "" if self.is_still and self.command == STILL else "The robot is moving. Start from a standstill."

    def leave(self) -> None:
        """Leave the robot at rest and latched. Nothing interrupts this."""
        if self._level is None:
            return
        self.stick = STILL
        if self._is_pressing:
            self.release()
        self._tick_until(2 * TICK_S)
        if not (self.is_latched or self._latch(self._tick_until)):
            raise RunError(unconfirmed_stop())
        self._take(self._level, self._tick_until)
        self._tick_until(ANSWER_S, lambda: self.is_still)

    def press(self) -> None:
        self._own_latch, self._pressed = True, (self.link.now, math.inf)
        self.link.send(Estop(0.0, True))

    def release(self) -> None:
        self.link.send(Estop(0.0, False))
        self._pressed = self._pressed[0], self.link.now

    def reset(self) -> float:
        """Release a latch of its own making. Returns when it made the request that was granted."""
        deadline, answer = self.link.now + ANSWER_S, None
        while self.link.now < deadline:
            self.run(TICK_S)  # so that it knows of any stop but its own
            asked_at, answering = self.link.now, self.link.request_reset()
            self.run(ANSWER_S, until=answering)
            if (answer := answering()) and answer[0] and self.run(ANSWER_S, until=lambda: not self.is_latched):
                self.run(TICK_S)  # the teleop node must hear of it too, or it would take the next push for held
                return asked_at
        raise RunError(answer[1] if answer and not answer[0] else "The gate did not answer a request to reset.")

    def run(self, seconds: float, until: Callable[[], object] = lambda: False) -> bool:
        """Hold the stick for so long, or until a condition holds. Returns whether it does."""

        def ends() -> object:
            if self._interrupted():
                raise KeyboardInterrupt
            if self._objection:
                raise RunError(f"The test gave way: {self._objection}.")
            return until()

        return self._tick_until(seconds, ends)

    def send_stick(self) -> None:
        self.sent_at = self.link.now
        if self.stick is not None:
            self.link.send(OperatorInput(self.sent_at, self.stick))

    def _tick_until(self, seconds: float, until: Callable[[], object] = lambda: False) -> bool:
        deadline = self.link.now + seconds - 1e-6
        while not until():
            if self.link.now >= deadline:
                return False
            self.send_stick()
            for heard in self.link.listen(self.sent_at + TICK_S):
                if self._is_of_another_lidar(heard.message):
                    continue
                self.heard.append(heard)
                self.latest[type(heard.message)] = heard.message
                self._objection = self._objection or self._objection_to(*heard)
        return True

    def _is_of_another_lidar(self, message: Message) -> bool:
        """It measures by one alone: the profile's, and until that is heard, the first."""
        return isinstance(message, Scan) and message.frame not in (
            self._lidar_frame,
            self.latest.get(Scan, message).frame,
        )

    def _objection_to(self, at: float, message: Message) -> str:
        match message:
            case Estop(pressed=True) if not self._pressed[0] <= at <= self._pressed[1] + ECHO_S:
                return "someone pressed the emergency stop"
            case StopRequest():
                return "someone pressed the emergency stop"
            case BaseStop(engaged=True):
                return "the base reports its own emergency stop"
            case Bumper(pressed=True):
                return "something is touching the bumper"
            case TeleopState(source="console" | "joystick"):
                return f"someone is driving from the {message.source}"
            case SafetyState(mode=SafetyMode.EMERGENCY_STOP) if not self._own_latch:
                return message.reason
            case SafetyState() if message.mode is not SafetyMode.EMERGENCY_STOP and self._level:
                self._own_latch = self._is_pressing
        return ""

    def _take(self, level: Autonomy, wait: Callable[[float, Callable[[], object]], bool]) -> bool:
        for _ in range(round(ANSWER_S / TICK_S)):
            self.link.send(AutonomyRequest(self.link.now, level))
            if wait(TICK_S, lambda: self.latest[TeleopState].level is level):
                return True
        return False

    def _latch(self, wait: Callable[[float, Callable[[], object]], bool]) -> bool:
        self.press()
        for _ in range(round(ANSWER_S / TICK_S)):
            if wait(TICK_S, lambda: self.is_latched):
                break
            self.link.send(Estop(0.0, True))
        self.release()
        return self.is_latched
