"""A fleet's robots in one process."""

from collections.abc import Callable

from courier.core.readings import Message
from courier.core.tasks import Brief, Report
from courier.fleet.link import BRIEF_PERIOD_S
from courier.fleet.uplink import Reply
from courier.runs.lockstep import Lockstep
from courier.runs.run_config import RunConfig
from courier.sim.scenario import Scenario

SKIPS_TO_A_TICK = 10  # in a hurry. The ticks let the robots see their batteries change


class FleetLockstep(Lockstep):
    """`Robots` for a fleet. `overhear` is given each robot's name with all that it senses and says."""

    def __init__(
        self, config: RunConfig, scenario: Scenario, overhear: Callable[[str, Message], None], gui: bool = False
    ) -> None:
        assert config.crew
        super().__init__(scenario, config.settings, gui)
        self._names, self._overhear, self._skips = config.crew.names, overhear, 0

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
        self.tick()

    def _record(self, robot: int, message: Message) -> None:
        self._overhear(self._names[robot], message)

    def brief(self, robot: str, brief: Brief, answer: Callable[[Report], None]) -> None:
        answer(self.stacks[self._names.index(robot)].mission.brief(brief, self.simulator.now))

    def tell(self, robot: str, message: Message) -> None:
        self.send(message, self._names.index(robot))

    def call(self, robot: str, service: str, reply: Reply, code: str = "") -> None:
        stack, now = self.stacks[self._names.index(robot)], self.simulator.now
        services = {"reset": stack.gate.reset, "resume": stack.mission.resume, "release": stack.mission.release}
        services["arm"] = stack.gate.arm
        reply(*(stack.mission.open(code, now) if service == "unlock" else services[service](now)))
