"""A node for the command line: it watches a graph and makes requests of it."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import rclpy
from campus_courier.action import Deliver
from campus_courier.srv import OpenCompartment
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.action import ActionClient
from rclpy.action.client import ClientGoalHandle
from rclpy.signals import SignalHandlerOptions
from rclpy.task import Future
from std_srvs.srv import Trigger

from courier.core.errors import RunError, unconfirmed_stop
from courier.core.messages import AutonomyRequest, Estimate, MissionStatus, SafetyMode, SafetyState, TeleopState
from courier.core.profile import Profile
from courier.core.readings import Ground, Message, StopRequest
from courier.ros.domains import environment
from courier.ros.nodes.base import CourierNode, problems_in, waiting
from courier.ros.topics import DELIVER, DIAGNOSTICS, OPEN, RELIABLE
from courier.web.address import URL_FILE

ANSWER_S = 15.0
LOOK_PERIOD_S = 0.05
START_S = 300.0  # the very first start compiles the kernels

Kind = TypeVar("Kind", bound=Message)


@contextmanager
def joined(domain: int, network: bool = False) -> Iterator[rclpy.Context]:
    """This process's place in a domain, on loopback only unless `network` says otherwise."""
    os.environ.update(environment(domain, network))
    context = rclpy.Context()
    quiet = ["--ros-args", "--disable-external-lib-logs"]
    rclpy.init(args=quiet, context=context, domain_id=domain, signal_handler_options=SignalHandlerOptions.NO)
    try:
        yield context
    finally:
        context.shutdown()


class Client(CourierNode):
    def __init__(self, context: rclpy.Context, profile: Profile, check: Callable[[], None] = lambda: None) -> None:
        """`check` is called while it waits, and may raise if waiting has become pointless."""
        super().__init__(f"client_{os.getpid()}", profile, (StopRequest, Ground), context=context)
        self.check = check
        self.health: dict[str, str] = {}
        self._latest: dict[type, Any] = {}
        self._deliveries: ActionClient = ActionClient(self, Deliver, DELIVER)
        self._callers: dict[str, Any] = {}
        self.create_timer(LOOK_PERIOD_S, lambda: None)  # wakes it to see what has arrived
        self.follow((SafetyState, MissionStatus, Estimate))
        self._reports = self.inbox(DiagnosticArray, DIAGNOSTICS, RELIABLE)

    def destroy_node(self) -> None:
        self._deliveries.destroy()  # or it would keep this process in the graph, until the garbage is collected
        super().destroy_node()

    def follow(self, kinds: Iterable[type[Message]], also: Callable[[Message], None] = lambda _: None) -> None:
        """Keep the latest message of these kinds, and pass every one that it follows to `also`."""
        self._also = also
        for kind in kinds:
            self.collect(kind)

    def spin_until(self, condition: Callable[[], object], timeout_s: float = float("inf")) -> bool:
        def holds() -> object:
            for message in self.collected():
                self._latest[type(message)] = message
                self._also(message)
            for report in waiting(self._reports):
                self.health |= {node: problem or "ok" for node, problem in problems_in(report).items()}
            return condition()

        return super().spin_until(holds, timeout_s)

    def forget(self) -> None:
        """All that it has heard, for when the nodes that said it are gone."""
        self.spin_until(bool, LOOK_PERIOD_S)
        self._latest.clear()
        self.health.clear()

    def has_heard(self, kind: type[Message]) -> bool:
        return kind in self._latest

    def heard(self, kind: type[Message]) -> Any:
        """The latest message of this kind, or None."""
        return self._latest.get(kind)

    def latest(self, kind: type[Kind], timeout_s: float = ANSWER_S) -> Kind:
        self.wait(lambda: self.has_heard(kind), f"a message on {self.topics[kind][0].name}", timeout_s)
        return self._latest[kind]

    def wait(self, condition: Callable[[], object], what: str = "", timeout_s: float = float("inf")) -> None:
        deadline = time.monotonic() + timeout_s
        while not self.spin_until(condition, 0.1):
            self.check()
            if time.monotonic() > deadline:
                raise RunError(f"Gave up after {timeout_s:.0f} s of waiting for {what}.")

    def wait_until_ready(self) -> None:
        for kind in (Estimate, SafetyState, MissionStatus):
            self.latest(kind, START_S)

    def console_url(self, folder: Path) -> str:
        """Of the run in `folder`, once its console listens."""
        self.wait((folder / URL_FILE).exists, "the console", START_S)
        return (folder / URL_FILE).read_text()

    def stop(self, timeout_s: float = ANSWER_S) -> None:
        """Ask for the emergency stop until the gate says that it has latched."""
        deadline = time.monotonic() + timeout_s
        self._latest.pop(SafetyState, None)

        def latched() -> bool:
            return SafetyState in self._latest and self._latest[SafetyState].mode is SafetyMode.EMERGENCY_STOP

        while time.monotonic() < deadline:
            self.publish(StopRequest(0.0))
            if self.spin_until(latched, 0.05):
                return
        raise RunError(unconfirmed_stop())

    def declare(self, ground: Ground) -> None:
        """Repeat it for a moment, since the gate may not yet know of this new publisher."""
        self.wait(self.outlets[Ground][0][1].get_subscription_count, "the safety gate", ANSWER_S)
        for _ in range(10):
            self.publish(ground)
            self.spin_until(lambda: False, 0.1)

    def request(self, wish: AutonomyRequest, timeout_s: float = 0.3) -> bool:
        """Repeat it until the teleop node shows it, and return whether it did. It must follow `TeleopState`."""

        def granted() -> bool:
            state = self.latest(TeleopState)
            return state.level is wish.level and wish.help in (None, state.help)

        self.latest(TeleopState)
        deadline = time.monotonic() + timeout_s
        while time.monotonic() < deadline:
            self.publish(wish)
            if self.spin_until(granted, 0.1):
                return True
        return False

    def trigger(self, service: str) -> tuple[bool, str]:
        return self._call(Trigger, service, Trigger.Request())

    def open_compartment(self, code: str) -> tuple[bool, str]:
        return self._call(OpenCompartment, OPEN, OpenCompartment.Request(code=code))

    def _call(self, service_type: type, name: str, request: object) -> tuple[bool, str]:
        if name not in self._callers:
            self._callers[name] = self.create_client(service_type, name)
        self.wait(self._callers[name].service_is_ready, f"the {name} service", ANSWER_S)
        response = self.answer(self._callers[name].call_async(request), name)
        return response.success, response.message

    def order(self, pickup: str, dropoff: str, code: str, via: Iterable[str] = ()) -> ClientGoalHandle:
        self.wait(self._deliveries.server_is_ready, f"the {DELIVER} action", ANSWER_S)
        return self.answer(
            self._deliveries.send_goal_async(Deliver.Goal(pickup=pickup, dropoff=dropoff, code=code, via=list(via))),
            DELIVER,
        )

    def answer(self, future: Future, source: str) -> Any:
        self.wait(future.done, f"an answer from {source}", ANSWER_S)
        return future.result()
