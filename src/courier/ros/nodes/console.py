"""The console's node: the web server's view of the graph.

It has one thread, the server's, which looks at the graph only when it is about to show it. A subscription keeps just
its newest message until then, so the rest are never decoded.
"""

import asyncio
import time
import uuid
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from action_msgs.srv import CancelGoal
from campus_courier.action import Deliver
from campus_courier.srv import OpenCompartment
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.subscription import Subscription
from sensor_msgs.msg import Image as RosImage
from std_srvs.srv import Trigger
from unique_identifier_msgs.msg import UUID

from courier.autonomy.schedule import running
from courier.core import messages as m
from courier.core.errors import ONLY_A_SHADOW, InputError
from courier.core.files import write_text
from courier.core.readings import Image, Message, StopRequest
from courier.ros.conversion.camera_messages import image_from_ros
from courier.ros.nodes.base import CourierNode, problems_in, waiting
from courier.ros.nodes.transform_listener import follow_mounts
from courier.ros.topics import ARM, BEST_EFFORT, DELIVER, DIAGNOSTICS, NEWEST, OPEN, RELIABLE, RESET, RESUME
from courier.runs.run_config import RunConfig
from courier.web.address import SITE_FILE, URL_FILE, Address
from courier.web.console.robot import WATCHED, News
from courier.web.console.sessions import Sessions
from courier.web.server import Answer

ANSWER_S = 10.0
ASK_PERIOD_S = 0.03
MAX_PASSES = 20  # over the subscriptions in one look, however fast they fill

# The action's own services. An ActionClient could cancel only its own goals, and would hear all their feedback.
SEND, RESULT, CANCEL = (f"{DELIVER}/_action/{name}" for name in ("send_goal", "get_result", "cancel_goal"))
BUTTONS = {"reset": RESET, "resume": RESUME, "arm": ARM}
SERVICES = {
    **dict.fromkeys(BUTTONS.values(), Trigger),
    OPEN: OpenCompartment,
    SEND: Deliver.Impl.SendGoalService,
    RESULT: Deliver.Impl.GetResultService,
    CANCEL: CancelGoal,
}
NO_ANSWER = Answer(False, "The robot did not answer.")


class ConsoleNode(CourierNode):
    def __init__(self, config: RunConfig, address: Address, folder: Path, wall_time: bool) -> None:
        says = StopRequest, m.ConsoleInput, m.AutonomyRequest, m.GoalRequest, m.GoAhead, m.Site
        super().__init__("console", config.profile, says)
        self._config, self._address, self._folder, self._wall_time = config, address, folder, wall_time
        if wall_time:
            follow_mounts(self, config.profile)
        self.news = News(running(config.settings))
        self._callers: dict[str, Any] = {name: self.create_client(kind, name) for name, kind in SERVICES.items()}
        self._feedback = self.inbox(Deliver.Impl.FeedbackMessage, f"{DELIVER}/_action/feedback", RELIABLE)
        self._awaited: dict[bytes, list[int]] = {}  # by goal, its job once that is known
        self._watching: list[Subscription] = []
        self._camera: Subscription | None = None
        self._camera_problem = ""
        self._hear(m.SafetyState)  # always, to confirm a stop
        if config.mapping:
            self.listen(m.MapGrid, self.news.add)  # and always, to save it
        self.report_health(self._now, lambda: self._camera_problem)

    def run(self, stopping: Callable[[], bool]) -> None:
        with self._address.listen() as listener:
            url = self._address.url(listener.getsockname()[1])
            (self._folder / SITE_FILE).unlink(missing_ok=True)  # of an earlier run
            write_text(self._folder / URL_FILE, url)
            print(f"Console: {url}", flush=True)
            asyncio.run(Sessions(self, self._config, self._folder).serve(listener, self._address.token, stopping))

    def _now(self) -> float:
        safety = self.news.get(m.SafetyState)
        return time.time() if self._wall_time else safety.stamp if safety else 0.0

    # Hearing.

    def watch(self, state: bool, camera: bool) -> None:
        if state and not self._watching:
            self.news.start_afresh()
            self._watching = [each for kind in WATCHED for each in self._hear(kind)]
            self._watching.append(self.create_subscription(DiagnosticArray, DIAGNOSTICS, self._on_report, BEST_EFFORT))
        while self._watching and not state:
            self.destroy_subscription(self._watching.pop())
        if camera and not self._camera:
            self._camera = self.create_subscription(RosImage, self.topics[Image][0].name, self._on_image, NEWEST)
        elif self._camera and not camera:
            self.destroy_subscription(self._camera)
            self._camera, self._camera_problem = None, ""

    def _hear(self, kind: type[Message]) -> list[Subscription]:
        qos = BEST_EFFORT if kind is m.BaseCommand else NEWEST  # the protective field depends on each recent command
        return [self.subscribe(topic, self.news.add, qos) for topic in self.sources(kind)]

    def _on_report(self, report: DiagnosticArray) -> None:
        for node, problem in problems_in(report).items():
            self.news.add_report(node, problem)

    def _on_image(self, image: RosImage) -> None:
        try:
            self.news.add_picture(image_from_ros(image).pixels)
            self._camera_problem = ""
        except InputError as error:
            self._camera_problem = str(error)

    def poll(self) -> None:
        for _ in range(MAX_PASSES):
            if not self.handle_ready():
                return

    # Asking.

    def send(self, message: Message) -> None:
        # Simulated time is known here only roughly. With no stamp, a message is timed on its arrival.
        self.publish(replace(message, stamp=time.time()) if self._wall_time else message)

    async def stop(self) -> Answer:
        """Ask for the emergency stop until the gate says that it has latched."""
        before = self.news.get(m.SafetyState)

        def press_unless_latched() -> bool:
            safety = self.news.get(m.SafetyState)
            if safety and safety is not before and safety.mode is m.SafetyMode.EMERGENCY_STOP:
                return True
            self.publish(StopRequest(0.0))
            return False

        if await self._until(press_unless_latched):
            return Answer(False, ONLY_A_SHADOW) if self._config.profile.ros.shadow else Answer(True)
        return Answer(False, "The safety gate did not confirm the stop. Use the robot's own stop button.")

    async def press(self, button: str) -> Answer:
        if button == "cancel":
            response = await self._call(CANCEL)  # a request that names no goal cancels them all
            if response and not response.goals_canceling:
                return Answer(False, "There is no delivery to cancel.")
            return Answer(True, "Cancelled.") if response else NO_ANSWER
        return _answer(await self._call(BUTTONS[button]))

    async def unlock(self, code: str) -> Answer:
        return _answer(await self._call(OPEN, code=code))

    async def order(self, pickup: str, dropoff: str, code: str) -> Answer:
        goal_id, jobs = UUID(uuid=list(uuid.uuid4().bytes)), list[int]()
        self._awaited[bytes(goal_id.uuid)] = jobs
        try:
            goal = Deliver.Goal(pickup=pickup, dropoff=dropoff, code=code)
            if not await self._call(SEND, goal_id=goal_id, goal=goal):
                return NO_ANSWER
            # The mission accepts every goal, and then aborts a bad one with the reason.
            outcome = await self._call(RESULT, unless=lambda: self._has_begun(jobs), goal_id=goal_id)
        finally:
            del self._awaited[bytes(goal_id.uuid)]
        if outcome and not outcome.result.delivered:
            return Answer(False, outcome.result.reason)
        return Answer(True, "Ordered.", jobs[0]) if jobs else NO_ANSWER

    def _has_begun(self, jobs: list[int]) -> bool:
        """Only its own feedback tells one order from another that came at the same moment."""
        for message in waiting(self._feedback):
            self._awaited.get(bytes(message.goal_id.uuid), []).append(message.feedback.status.job)
        return bool(jobs)

    async def _call(self, name: str, unless: Callable[[], bool] = bool, **request: object) -> Any:
        """A service's response, or None if there is none in time, or before `unless` holds."""
        caller = self._callers[name]
        if not await self._until(caller.service_is_ready):
            return None
        future = caller.call_async(SERVICES[name].Request(**request))
        await self._until(lambda: future.done() or unless())
        caller.remove_pending_request(future)
        return future.result() if future.done() else None

    async def _until(self, condition: Callable[[], bool]) -> bool:
        deadline = time.monotonic() + ANSWER_S
        while not condition():
            if time.monotonic() > deadline:
                return False
            await asyncio.sleep(ASK_PERIOD_S)
            self.poll()
        return True


def _answer(response: Any) -> Answer:
    return Answer(response.success, response.message) if response else NO_ANSWER
