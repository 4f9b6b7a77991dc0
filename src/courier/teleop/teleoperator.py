"""The teleop stage: who has the robot, and what the gate is asked for in the operator's name."""

import math

from courier.driver import MAX_COMMAND_AGE_S
from courier.errors import InputError
from courier.geometry import Twist
from courier.messages import (
    Autonomy,
    AutonomyRequest,
    Intent,
    OperatorInput,
    SafetyMode,
    SafetyState,
    TeleopCommand,
    TeleopState,
)
from courier.readings import Joy, Message
from courier.robot import Profile
from courier.schedule import SCHEDULE, Metronome
from courier.settings import Settings
from courier.teleop.assistant import Assistant
from courier.teleop.inputs import INPUT_TIMEOUT_S, Inputs
from courier.world.model import World

IDLE_STATE_PERIOD_S = 0.5
RETHINK_S = 0.02  # however fast input comes, the assistant is asked no more often


class Teleoperator:
    def __init__(self, world: World, profile: Profile, settings: Settings, start_stopped: bool = False) -> None:
        self._assistant = Assistant(world, profile, settings)
        self._inputs = Inputs(profile.limits, settings.teleop.joystick)
        self.level, self._takeover_level, self._help = Autonomy.AUTONOMOUS, Autonomy.ASSISTED, settings.teleop.help
        self._latest: dict[type[Message], Message] = {}  # kept from the assistant until it is needed
        self._safety: SafetyState | None = None
        self._now = -math.inf if start_stopped else None
        self._wary_until = self._helped_at = -math.inf
        self._helped: tuple[Twist, tuple[Intent, ...]] = Twist(), ()
        self._beats, self._idle_beats = Metronome(SCHEDULE["teleop"].period_s), Metronome(IDLE_STATE_PERIOD_S)
        self._said: tuple[object, ...] = ()

    def observe(self, message: Message, now: float) -> None:
        match message:
            case OperatorInput() | Joy():
                self._keep_time(now)
                self._inputs.observe(message, now, held=self._is_latched or now < self._wary_until)
                if self.level is Autonomy.AUTONOMOUS and self._inputs.asked(now) != Twist():
                    self._set_level(self._takeover_level, now)
            case AutonomyRequest():
                if message.help is not None and not 0 <= message.help <= 1:
                    raise InputError(f"The help must be between 0 and 1, not {message.help}.")
                self._help = self._help if message.help is None else message.help
                self._set_level(message.level, now)
            case _:
                if isinstance(message, SafetyState):
                    self._note_safety(message, now)
                if self.level is Autonomy.ASSISTED:
                    self._assistant.observe(message, now)
                else:
                    self._latest[type(message)] = message

    def step(self, now: float) -> list[Message]:
        self._keep_time(now)
        source = self._inputs.source(now)
        if self.level is Autonomy.AUTONOMOUS:
            # Until it has heard from the gate, it cannot know that the robot is not an operator's.
            due = self._safety is not None and self._is_news(now, self._idle_beats)
            return [TeleopState(now, self.level, self._help, source)] if due else []

        asked = self._inputs.asked(now)
        held = self._inputs.must_let_go and asked != Twist()
        given, intents = self._give(Twist() if held else asked, now)
        if not self._is_news(now, self._beats, source, asked, given):
            return []
        reason = "let go of the controls first" if held else ""
        state = TeleopState(now, self.level, self._help, source, asked, given, intents, reason)
        return [TeleopCommand(now, given), state]

    def _give(self, asked: Twist, now: float) -> tuple[Twist, tuple[Intent, ...]]:
        if self.level is Autonomy.MANUAL:
            return asked, ()
        setting_off = asked != Twist() and self._helped[0] == Twist() and now == self._helped_at
        if setting_off or abs(now - self._helped_at) >= RETHINK_S:
            self._helped, self._helped_at = self._assistant.help(asked, now, self._help), now
        return _within(asked, self._helped[0]), self._helped[1]

    def _is_news(self, now: float, beats: Metronome, *facts: object) -> bool:
        said, self._said = self._said, (self.level, self._help, *facts)
        return beats.due(now) or self._said != said

    def _set_level(self, level: Autonomy, now: float) -> None:
        self.level = level
        if level is not Autonomy.AUTONOMOUS:
            self._takeover_level = level
        if level is Autonomy.ASSISTED:
            for message in self._latest.values():
                self._assistant.observe(message, now)
            self._latest.clear()

    def _note_safety(self, state: SafetyState, now: float) -> None:
        if self._safety is None and state.taken_over:  # this stage has been restarted under an operator
            self._set_level(self._takeover_level, now)
        self._safety = state
        if self._is_latched:
            self._inputs.note_stop(now)

    @property
    def _is_latched(self) -> bool:
        return self._safety is not None and self._safety.mode is SafetyMode.EMERGENCY_STOP

    def _keep_time(self, now: float) -> None:
        previous, self._now = now if self._now is None else self._now, now
        if now < previous:
            self._inputs.note_clock_jump(now)
            self._wary_until = min(self._wary_until, now + INPUT_TIMEOUT_S)
        elif now - previous > MAX_COMMAND_AGE_S:  # it was frozen: old input is queued, and it may have missed a stop
            self._wary_until = now + INPUT_TIMEOUT_S


def _within(asked: Twist, helped: Twist) -> Twist:
    """Help may slow the robot and steer it. It may not move it unasked, faster, or the other way."""
    if not all(map(math.isfinite, helped)):
        return Twist()
    if asked.v == 0:
        return Twist(0.0, _between_zero_and(asked.w, helped.w))
    return Twist(_between_zero_and(asked.v, helped.v), helped.w)


def _between_zero_and(limit: float, value: float) -> float:
    return min(max(value, min(limit, 0.0)), max(limit, 0.0))
