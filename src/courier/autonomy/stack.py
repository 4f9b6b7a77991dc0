"""One robot's stack in one process: the same stages as on the ROS graph, run deterministically."""

import heapq
import itertools
import time
from collections import defaultdict
from collections.abc import Container, Iterable
from functools import cache
from typing import cast

from courier.autonomy.clock import SteadyClock
from courier.autonomy.intake.intake import Intake
from courier.autonomy.intake.throttle import Throttle
from courier.autonomy.mission.mission import Mission
from courier.autonomy.perception.perceiver import Perceiver
from courier.autonomy.safety.gate import Gate
from courier.autonomy.schedule import SCHEDULE, TICK_S, Metronome, Stage, running
from courier.autonomy.stages import build_stage
from courier.core.profile import Profile
from courier.core.readings import Message
from courier.core.settings import Settings
from courier.world.model import World


class Stack:
    def __init__(
        self,
        world: World,
        profile: Profile,
        settings: Settings,
        seed: int = 0,
        names: Iterable[str] = (),
        mapping: bool = False,
        open_loop: bool = False,
    ) -> None:
        """`names` may leave out stages that a test has no use for. With `open_loop` they hear only the readings."""
        self._open_loop = open_loop
        self.stages: dict[str, Stage] = {
            name: build_stage(name, world, profile, settings, seed, mapping=mapping)
            for name in names or running(settings)
        }
        self.busy_s = defaultdict[str, float](float)  # wall time spent in each stage, for `bench speed`
        self._metronomes = {name: Metronome(slot.period_s) for name, slot in SCHEDULE.items()}
        self._inboxes: dict[str, list[Message]] = {name: [] for name in SCHEDULE}
        self._in_flight: list[tuple[float, int, Message]] = []
        self._intake, self._throttle, self._order = Intake(profile), Throttle(), itertools.count()
        self.clock = SteadyClock(TICK_S)  # whoever calls a stage directly gives it this clock's `now`

    @property
    def mission(self) -> Mission:
        return cast(Mission, self.stages["mission"])

    @property
    def wants_frames(self) -> bool:
        return cast(Perceiver, self.stages["perception"]).is_looking

    @property
    def gate(self) -> Gate:
        return cast(Gate, self.stages["safety"])

    def step(self, now: float, readings: Iterable[Message], stalled: Container[str] = ()) -> list[Message]:
        """Run the stages that are due, but for the `stalled`, and return what was published since the last step."""
        if jump := self.clock.advance(now):
            for name, stage in self.stages.items():
                if SCHEDULE[name].hears_jumps:
                    stage.observe(jump, jump.stamp)
        now = self.clock.now
        for reading in map(self.clock.to_steady, readings):
            admitted = self._intake.admit(reading, now)
            self._post(reading, admitted if admitted and self._throttle.passes(admitted, now) else None)
        published = self._publish(now)
        for name, stage in self.stages.items():
            if name in stalled:
                continue
            slot, began = SCHEDULE[name], time.perf_counter()
            inbox, self._inboxes[name] = self._inboxes[name], []
            is_due = self._metronomes[name].due(now)
            for message in inbox:
                stage.observe(message, now)
                is_due = is_due or isinstance(message, slot.on_arrival)
            if is_due:
                for result in stage.step(now):
                    heapq.heappush(self._in_flight, (now + slot.latency_s, next(self._order), result))
                published += self._publish(now)  # what has no latency reaches the later stages in this same step
            self.busy_s[name] += time.perf_counter() - began
        return list(map(self.clock.to_host, published))

    def _publish(self, now: float) -> list[Message]:
        """Post the results whose latency has passed."""
        due = []
        while self._in_flight and self._in_flight[0][0] <= now + 1e-6:
            due.append(heapq.heappop(self._in_flight)[2])
            if not self._open_loop:
                self._post(due[-1], due[-1])
        return due

    def _post(self, message: Message, admitted: Message | None) -> None:
        kind: type = type(message)
        for name in _takers(kind):
            if name in self.stages and (taken := message if SCHEDULE[name].raw else admitted):
                self._inboxes[name].append(taken)


@cache
def _takers(kind: type) -> list[str]:
    return [name for name, slot in SCHEDULE.items() if issubclass(kind, slot.takes)]
