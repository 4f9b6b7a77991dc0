"""How a fleet's messages reach a robot's graph: by its services and topics, on its own loopback."""

import time
from collections.abc import Callable
from typing import Any

from campus_courier import srv
from rclpy.task import Future
from std_srvs.srv import Trigger

from courier.core.messages import AutonomyRequest, ConsoleInput, GoAhead, Site
from courier.core.profile import Profile
from courier.core.readings import Message, StopRequest
from courier.core.tasks import Brief, Report
from courier.fleet.uplink import Reply
from courier.ros.conversion.own_messages import from_ros, to_ros
from courier.ros.nodes.base import CourierNode
from courier.ros.topics import ARM, BRIEF, OPEN, RELEASE, RESET, RESUME

SERVICES = {
    "brief": (srv.Brief, BRIEF),
    "unlock": (srv.OpenCompartment, OPEN),
    "reset": (Trigger, RESET),
    "resume": (Trigger, RESUME),
    "release": (Trigger, RELEASE),
    "arm": (Trigger, ARM),
}


class RobotLink(CourierNode):
    """The fleet's node in one robot's namespace."""

    def __init__(self, profile: Profile, **options: Any) -> None:
        super().__init__("link", profile, (StopRequest, Site, GoAhead, AutonomyRequest, ConsoleInput), **options)
        self.callers: dict[str, Any] = {name: self.create_client(*service) for name, service in SERVICES.items()}

    @property
    def is_ready(self) -> bool:
        return all(caller.service_is_ready() for caller in self.callers.values())

    def call(self, service: str, request: object, answer: Callable[[Any], None]) -> Future:
        future: Future = self.callers[service].call_async(request)
        future.add_done_callback(lambda done: answer(done.result()))
        return future


class RosRobots:
    """`Robots` on wall time."""

    def __init__(self, links: dict[str, RobotLink]) -> None:
        self._links, self._asked = links, dict[str, Future]()

    @property
    def now(self) -> float:
        return time.monotonic()

    def brief(self, robot: str, brief: Brief, answer: Callable[[Report], None]) -> None:
        def hear(response: srv.Brief.Response) -> None:
            if self._asked[robot] is asked:
                answer(from_ros(Report, response))

        if robot in self._asked:
            self._links[robot].callers["brief"].remove_pending_request(self._asked[robot])
        asked = self._asked[robot] = self._links[robot].call("brief", to_ros(brief), hear)

    def tell(self, robot: str, message: Message) -> None:
        self._links[robot].publish(message)

    def call(self, robot: str, service: str, reply: Reply, code: str = "") -> None:
        request = srv.OpenCompartment.Request(code=code) if service == "unlock" else Trigger.Request()
        self._links[robot].call(service, request, lambda response: reply(response.success, response.message))
