"""The stack in this process, in simulated time: quick, and the same for the same seed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from signal import Signals

from courier.autonomy.safety.gate import Gate
from courier.autonomy.schedule import SCHEDULE, Stage
from courier.autonomy.stack import Stack
from courier.core.messages import Autonomy, NavCommand
from courier.core.readings import Message
from courier.runs.run_config import RunConfig
from courier.testing.stop_rig.host import OVERHEARD, Answer, Heard, Host
from courier.testing.stop_rig.plant import TRACK
from courier.testing.stop_rig.trial import Trial

START = 100.0  # a stamp of zero means none, and the clock needs room to jump back
STEP_S = SCHEDULE["safety"].period_s
NEEDED = {  # without a goal, the other stages have no say in what the base is told
    Autonomy.MANUAL: ("teleop", "safety"),
    Autonomy.ASSISTED: ("localization", "perception", "teleop", "safety"),
}


class Dead:
    def observe(self, message: Message, now: float) -> None:
        pass

    def step(self, now: float) -> list[Message]:
        return []


@dataclass(frozen=True)
class Deafened:
    """A stage that hears no more from a dead one, not even the results that the stack was still holding back."""

    stage: Stage
    lost: tuple[type[Message], ...]

    def observe(self, message: Message, now: float) -> None:
        if not isinstance(message, self.lost):
            self.stage.observe(message, now)

    def step(self, now: float) -> Sequence[Message]:
        return self.stage.step(now)


class ProcessHost(Host):
    def __init__(self, config: RunConfig, gate_type: type[Gate] = Gate) -> None:
        self._config, self._gate_type = config, gate_type
        self._now, self._skew_s = START, 0.0
        self._queued: list[Message] = []

    @property
    def now(self) -> float:
        return self._now

    def begin(self, trial: Trial, with_goal: bool) -> None:
        names = () if with_goal else NEEDED[trial.mode]
        self._stack = Stack(TRACK, self._config.profile, self._config.settings, trial.seed, names)
        self._now, self._skew_s, self._queued = START, 0.0, []
        self.restart_gate()

    def end(self) -> None:
        pass

    def send(self, message: Message) -> None:
        self._queued.append(replace(message, stamp=message.stamp + self._skew_s) if self._skew_s else message)

    def listen(self, until: float) -> list[Heard]:
        """The stack runs on what has arrived, and then at each beat of the gate's timer."""
        heard = []
        while self._now < until - 1e-9:
            readings, self._queued = self._queued, []
            published = self._stack.step(self._now + self._skew_s, readings)
            heard += [Heard(self._now, m) for m in published if isinstance(m, OVERHEARD)]
            self._now = min(until, (math.floor(self._now / STEP_S + 1e-6) + 1) * STEP_S)
        self._now = max(self._now, until)
        return heard

    def request_reset(self) -> Answer:
        answer = self._gate.reset(self._stack.clock.steady_s(self._now + self._skew_s))
        return lambda: answer

    def signal(self, node: str, number: Signals) -> None:
        if NavCommand in SCHEDULE[node].gives:
            self._stack.stages["safety"] = Deafened(self._gate, SCHEDULE[node].gives)
        self._stack.stages[node] = Dead()

    def restart_gate(self) -> None:
        self._gate = self._stack.stages["safety"] = self._gate_type(self._config.profile, self._config.settings.safety)

    def turn_clock_back(self, seconds: float) -> None:
        self.listen(self._now + 1e-6)  # what was sent before the jump arrives before it
        self._skew_s -= seconds
