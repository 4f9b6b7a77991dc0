"""The simulator and each robot's stack, stepped together in one process."""

import time
from collections.abc import Callable, Sequence
from typing import Self

from courier.autonomy.stack import Stack
from courier.core.messages import Floor
from courier.core.readings import Message
from courier.core.settings import Settings
from courier.runs.log import EpisodeLog
from courier.runs.tape import Tick
from courier.sim.scenario import Scenario
from courier.sim.simulator import Simulator
from courier.sim.timing import Computer


class Lockstep:
    """`stack`, `robot` and `log` are those of the first robot, which is usually the only one."""

    def __init__(
        self, scenario: Scenario, settings: Settings, gui: bool = False, log: EpisodeLog | None = None
    ) -> None:
        numbers = range(len(scenario.starts))
        self.stacks = [Stack(scenario.world, scenario.profile, settings, scenario.seed + n) for n in numbers]
        self.simulator = Simulator(scenario, gui, settings.plugins.sensor)
        self._computers = [Computer(scenario.conditions, scenario.seed, n) for n in numbers]
        self.stack, self.robot = self.stacks[0], self.simulator.robots[0]
        self.log = log or EpisodeLog(scenario.told_start().pose)
        self.busy_s = {"sensors and crowd": 0.0, "physics": 0.0}
        self.tape: Callable[[Tick, Sequence[Message]], None] | None = None  # for a lone robot
        self.silenced: type[Message] | tuple[()] = ()  # a kind of reading whose driver has died
        floor = Floor(0.0, scenario.start_level)
        self._queued: list[list[Message]] = [[floor, scenario.told_start(n)] for n in numbers]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.simulator.__exit__()

    @property
    def now(self) -> float:
        return self.simulator.now

    def send(self, message: Message, robot: int = 0) -> None:
        """Give a stack a message from outside at the next tick, as a publisher on its topic would."""
        self._queued[robot].append(message)

    def tick(self) -> None:
        simulator, now, began = self.simulator, self.simulator.now, time.perf_counter()
        for robot, stack in zip(simulator.robots, self.stacks, strict=True):
            robot.camera_wanted = stack.wants_frames
        sensed = simulator.sense()
        self.busy_s["sensors and crowd"] += time.perf_counter() - began
        for number, robot in enumerate(simulator.robots):
            heard = [reading for reading in sensed[number] if not isinstance(reading, self.silenced)]
            readings, self._queued[number] = self._queued[number] + heard, []
            published = self.stacks[number].step(now, readings, stalled := self._computers[number].stalled(now))
            if self.tape:
                self.tape(Tick(now, readings, stalled), published)
            for message in published + readings:
                self._record(number, message)
                robot.receive(message, now)
        began = time.perf_counter()
        simulator.advance()
        self.busy_s["physics"] += time.perf_counter() - began

    def _record(self, robot: int, message: Message) -> None:
        self.log.add(message)
