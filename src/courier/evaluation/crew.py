"""The simulator and several robots' stacks, stepped together in one process."""

from collections.abc import Callable
from typing import Self

from courier.fleet.fleet import Reply, Service
from courier.fleet.link import BRIEF_PERIOD_S
from courier.messages import Floor
from courier.readings import Message
from courier.recipe import Recipe
from courier.sim.scenario import Scenario
from courier.sim.simulator import Simulator
from courier.stack import Stack
from courier.tasks import Brief, Report

SKIPS_TO_A_TICK = 10  # in a hurry. The ticks let the robots see their batteries change


class CrewLockstep:
    """`Robots` for a fleet. `overhear` is given each robot's name with all that it senses and says."""

    def __init__(
        self, recipe: Recipe, scenario: Scenario, overhear: Callable[[str, Message], None], gui: bool = False
    ) -> None:
        assert recipe.crew
        self.stacks = {
            name: Stack(scenario.world, recipe.profile, recipe.settings, recipe.of_robot(number).seed)
            for number, name in enumerate(recipe.crew.names)
        }
        self.simulator, self._overhear = Simulator(scenario, gui, recipe.settings.plugins.sensor), overhear
        self._queued: dict[str, list[Message]] = {
            name: [Floor(0.0, 0), scenario.told_start(number)] for number, name in enumerate(self.stacks)
        }
        self._skips = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.simulator.__exit__()

    @property
    def now(self) -> float:
        return self.simulator.now + self._skips * BRIEF_PERIOD_S

    def advance(self, hurry: bool) -> None:
        """In a hurry, time passes for the batteries alone, as long as every robot stands."""
        if hurry and all(robot.state.twist.is_still for robot in self.simulator.robots):
            self._skips += 1
            for robot in self.simulator.robots:
                robot.rest(BRIEF_PERIOD_S)
            if self._skips % SKIPS_TO_A_TICK:
                return
        self._tick()

    def _tick(self) -> None:
        simulator, now = self.simulator, self.simulator.now
        for robot, stack in zip(simulator.robots, self.stacks.values(), strict=True):
            robot.camera_wanted = stack.wants_frames
        for robot, (name, stack), sensed in zip(simulator.robots, self.stacks.items(), simulator.sense(), strict=True):
            readings, self._queued[name] = self._queued[name] + sensed, []
            for message in stack.step(now, readings) + readings:
                robot.receive(message, now)
                self._overhear(name, message)
        simulator.advance()

    def brief(self, robot: str, brief: Brief, answer: Callable[[Report], None]) -> None:
        answer(self.stacks[robot].mission.brief(brief, self.simulator.now))

    def tell(self, robot: str, message: Message) -> None:
        self._queued[robot].append(message)

    def call(self, robot: str, service: Service, reply: Reply, code: str = "") -> None:
        gate, mission = self.stacks[robot].gate, self.stacks[robot].mission
        services = {"reset": gate.reset, "resume": mission.resume, "release": mission.release}
        now = self.simulator.now
        reply(*(mission.open(code, now) if service == "unlock" else services[service](now)))
