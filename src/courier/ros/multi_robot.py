"""A fleet's robots as ROS graphs: the same stack under a namespace for each, and one simulator for all."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import product
from pathlib import Path

from rosgraph_msgs.msg import Clock

from courier.core.errors import RunError
from courier.core.readings import Message
from courier.ros.client import START_S, joined
from courier.ros.conversion import fields
from courier.ros.graph import Graph
from courier.ros.nodes.link import RobotLink, RosRobots
from courier.ros.topics import CLOCK, NEWEST
from courier.runs.run_config import RunConfig
from courier.runs.truth_log import HEARD

TURN_S = 0.05  # on the wall: the longest that a slow world keeps the console waiting


class FleetGraphs(RosRobots):
    """`Robots` for a fleet. `overhear` is given each robot's name with what the simulator and the robot say of it."""

    def __init__(
        self, links: dict[str, RobotLink], graphs: Sequence[Graph], overhear: Callable[[str, Message], None]
    ) -> None:
        super().__init__(links)
        self._graphs, self._overhear, self.domain, self._now = graphs, overhear, graphs[0].domain, 0.0
        for link, kind in product(links.values(), HEARD):
            link.collect(kind)
        self._first, *others = links.values()
        self._first.spin_along(others)
        self._first.create_subscription(Clock, CLOCK, self._on_clock, NEWEST)

    def _on_clock(self, clock: Clock) -> None:
        self._now = fields.seconds(clock.clock)

    @property
    def now(self) -> float:
        return self._now

    def wait_until_ready(self) -> None:
        """The simulator holds time at zero until every stage of every robot answers."""

        def is_ready() -> bool:
            self._check()
            return self.now > 0 and all(link.is_ready for link in self._links.values())

        if not self._first.spin_until(is_ready, START_S * len(self._links)):
            raise RunError("The robots' nodes did not all start. Their logs are in each robot's folder.")

    def advance(self, hurry: bool) -> None:
        """The simulator's node keeps the time, so there is no hurrying it."""
        before = self.now
        if not self._first.spin_until(lambda: self.now > before, TURN_S) or int(self.now) > int(before):
            self._check()
        for name, link in self._links.items():
            for message in link.collected():
                self._overhear(name, message)

    def _check(self) -> None:
        for graph in self._graphs:
            graph.check()


@contextmanager
def fleet_graphs(
    config: RunConfig, folder: Path, domain: int | None, flags: Sequence[str], overhear: Callable[[str, Message], None]
) -> Iterator[FleetGraphs]:
    """Each robot has a folder of its own for its config, logs and bag. The first one's graph includes the simulator."""
    assert config.crew
    configs = {name: config.of_robot(number) for number, name in enumerate(config.crew.names)}
    with ExitStack() as running:
        graphs: list[Graph] = []
        for name, own in configs.items():
            mode, domain = ("fleet_member", graphs[0].domain) if graphs else ("fleet", domain)
            graphs.append(running.enter_context(Graph(mode, own.save(folder / name), domain, flags)))
        context = running.enter_context(joined(graphs[0].domain))
        robots = FleetGraphs(
            {name: RobotLink(own.profile, context=context) for name, own in configs.items()}, graphs, overhear
        )
        robots.wait_until_ready()
        yield robots
