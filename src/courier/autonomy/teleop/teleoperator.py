"""The teleop stage: who has the robot, and what the gate is asked for in the operator's name."""

import math
from dataclasses import replace

from courier.autonomy.command_source import MAX_COMMAND_AGE_S
from courier.autonomy.schedule import SCHEDULE, Metronome
from courier.autonomy.teleop.assistant import Assistant
from courier.autonomy.teleop.inputs import INPUT_TIMEOUT_S, Inputs
from courier.core.errors import InputError
from courier.core.geometry import Twist
from courier.core.messages import (
    STILL,
    Autonomy,
    AutonomyRequest,
    Intent,
    OperatorInput,
    SafetyMode,
    SafetyState,
    TeleopCommand,
    TeleopState,
)
from courier.core.profile import Profile
from courier.core.readings import Joy, Message
from courier.core.settings import Settings
from courier.world.model import World

IDLE_STATE_PERIOD_S = 0.5
GATE_SILENT_S = 0.7
NEWS_PER_BEAT = 4


class Teleoperator:
    def __init__(self, world: World, profile: Profile, settings: Settings, start_stopped: bool = False) -> None:
        self._assistant = Assistant(world, profile, settings)
        self.inputs = Inputs(profile.limits, settings.teleop.joystick)
        self.level, self._takeover_level, self._help = Autonomy.AUTONOMOUS, Autonomy.ASSISTED, settings.teleop.help
        self._latest: dict[type[Message], Message] = {}  # kept from the assistant until it is needed
        self._safety: SafetyState | None = None
        self._start_stopped, self._must_answer = start_stopped, False
        self._now: float | None = None
        self._safety_at = self._wary_until = -math.inf
        self._beats, self._idle_beats = Metronome(SCHEDULE["teleop"].period_s), Metronome(IDLE_STATE_PERIOD_S)
        self._said, self._news = TeleopState(0.0, self.level, self._help), 0

    def observe(self, message: Message, now: float) -> None:
        match message:
            case OperatorInput() | Joy():
                self._keep_time(now)
                self.inputs.observe(message, now, held=self._may_be_latched(now) or now < self._wary_until)
                if self.level is Autonomy.AUTONOMOUS and self.inputs.asked(now) != STILL:
                    self._set_level(self._takeover_level, now)
            case AutonomyRequest():
                if message.help is not None and not 0 <= message.help <= 1:
                    raise InputError(f"The help must be between 0 and 1, not {message.help}.")
                self._help = self._help if message.help is None else message.help
                self._set_level(message.level, now)
                self._must_answer = True
            case _:
                if isinstance(message, SafetyState):
                    self._note_safety(message, now)
                if self.level is Autonomy.ASSISTED:
                    self._assistant.observe(message, now)
                else:
                    self._latest[type(message)] = message

    def step(self, now: float) -> list[Message]:
        self._keep_time(now)
        said, idle = self._said, self.level is Autonomy.AUTONOMOUS
        if idle and self._safety is None and said.level is self.level:
            return []  # until it has heard from the gate, it cannot know that the robot is not an operator's
        state = TeleopState(now, self.level, self._help) if idle else self._wish(now)
        if not self._is_time_to_say(state, self._idle_beats if idle else self._beats):
            return []
        self._said, self._must_answer = state, False
        if idle:
            return [state] if said.level is self.level else [state, TeleopCommand(now, STILL)]
        given, intents = self._give(STILL if state.reason else state.asked, now)
        # The state goes first: the gate must learn of a takeover even if this stage then dies.
        return [replace(state, given=given, intents=intents), TeleopCommand(now, given)]

    def _wish(self, now: float) -> TeleopState:
        asked = self.inputs.asked(now)
        reason = "let go of the controls first" if self.inputs.must_let_go and asked != STILL else ""
        return TeleopState(now, self.level, self._help, self.inputs.source(now), asked, reason=reason)

    def _is_time_to_say(self, state: TeleopState, beats: Metronome) -> bool:
        """At each beat, and at once for news. Of a flood of news only a few get through, but a halt always does."""
        if beats.due(state.stamp):
            self._news = 0
            return True
        if not self._must_answer and state == replace(self._said, stamp=state.stamp):
            return False
        self._news += 1
        return self._news <= NEWS_PER_BEAT or state.asked == STILL != self._said.asked

    def _give(self, asked: Twist, now: float) -> tuple[Twist, tuple[Intent, ...]]:
        if self.level is Autonomy.MANUAL:
            return asked, ()
        helped, intents = self._assistant.help(asked, now, self._help)
        return _within(asked, helped), intents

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
        self._safety, self._safety_at = state, now
        if state.mode is SafetyMode.EMERGENCY_STOP:
            self.inputs.note_stop(now)

    def _may_be_latched(self, now: float) -> bool:
        """A gate that is silent may be starting again, and will come up latched."""
        if self._safety is None:
            return False
        return self._safety.mode is SafetyMode.EMERGENCY_STOP or now - self._safety_at > GATE_SILENT_S

    def _keep_time(self, now: float) -> None:
        previous, self._now = self._now, now
        if previous is None:
            if self._start_stopped:
                self.inputs.note_start(now)
        elif now - previous > MAX_COMMAND_AGE_S:  # it was frozen: old input is queued, and it may have missed a stop
            self._wary_until = now + INPUT_TIMEOUT_S


def _within(asked: Twist, helped: Twist) -> Twist:
    """Help may slow the robot and steer it. It may not move it unasked, faster, or the other way."""
    if not all(map(math.isfinite, helped)):
        return STILL
    if asked.v == 0:
        return Twist(0.0, _between_zero_and(asked.w, helped.w))
    return Twist(_between_zero_and(asked.v, helped.v), helped.w)


def _between_zero_and(limit: float, value: float) -> float:
    return min(max(value, min(limit, 0.0)), max(limit, 0.0))
