"""A fleet's robots as ROS graphs: the same stack under a namespace for each, and one simulator for all."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import rclpy
from campus_courier import srv
from rclpy.task import Future
from rosgraph_msgs.msg import Clock
from std_srvs.srv import Trigger

from courier.core.errors import RunError
from courier.core.messages import Site
from courier.core.profile import Profile
from courier.core.readings import Message, StopRequest
from courier.core.tasks import Brief, Report
from courier.fleet.fleet import Reply, Service
from courier.ros.client import START_S, joined
from courier.ros.conversion import fields
from courier.ros.conversion.own_messages import from_ros, to_ros
from courier.ros.graph import Graph
from courier.ros.nodes.base import CourierNode
from courier.ros.topics import BRIEF, CLOCK, NEWEST, OPEN, RELEASE, RESET, RESUME
from courier.runs.run_config import RunConfig
from courier.runs.truth_log import HEARD

SERVICES = {
    "brief": (srv.Brief, BRIEF),
    "unlock": (srv.OpenCompartment, OPEN),
    "reset": (Trigger, RESET),
    "resume": (Trigger, RESUME),
    "release": (Trigger, RELEASE),
}
TURN_S = 0.05  # on the wall: the longest that a slow world keeps the console waiting


class RobotLink(CourierNode):
    """The dispatcher's node in one robot's namespace."""

    def __init__(self, context: rclpy.Context, profile: Profile) -> None:
        super().__init__("dispatcher", profile, (StopRequest, Site), context=context)
        self._callers: dict[str, Any] = {name: self.create_client(*service) for name, service in SERVICES.items()}
        for kind in HEARD:
            self.collect(kind)

    @property
    def is_ready(self) -> bool:
        return all(caller.service_is_ready() for caller in self._callers.values())

    def call(self, service: str, request: object, answer: Callable[[Any], None]) -> Future:
        """Cancel the future to hear no answer."""
        future: Future = self._callers[service].call_async(request)
        future.add_done_callback(lambda done: None if done.cancelled() else answer(done.result()))
        return future


class FleetGraphs:
    """`Robots` for a fleet. `overhear` is given each robot's name with what the simulator and the robot say of it."""

    def __init__(
        self, links: dict[str, RobotLink], graphs: Sequence[Graph], overhear: Callable[[str, Message], None]
    ) -> None:
        self._links, self._graphs, self._overhear = links, graphs, overhear
        self.domain, self.now = graphs[0].domain, 0.0
        self._asked: dict[str, Future] = {}
        self._first, *others = links.values()
        self._first.spin_along(others)
        self._first.create_subscription(Clock, CLOCK, self._on_clock, NEWEST)

    def _on_clock(self, clock: Clock) -> None:
        self.now = fields.seconds(clock.clock)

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

    def brief(self, robot: str, brief: Brief, answer: Callable[[Report], None]) -> None:
        def hear(response: srv.Brief.Response) -> None:
            if self._asked[robot] is asked:
                answer(from_ros(Report, response))

        if robot in self._asked:
            self._asked[robot].cancel()
        asked = self._asked[robot] = self._links[robot].call("brief", to_ros(brief), hear)

    def tell(self, robot: str, message: Message) -> None:
        self._links[robot].publish(message)

    def call(self, robot: str, service: Service, reply: Reply, code: str = "") -> None:
        request = srv.OpenCompartment.Request(code=code) if service == "unlock" else Trigger.Request()
        self._links[robot].call(service, request, lambda response: reply(response.success, response.message))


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
        robots = FleetGraphs({name: RobotLink(context, own.profile) for name, own in configs.items()}, graphs, overhear)
        robots.wait_until_ready()
        yield robots
