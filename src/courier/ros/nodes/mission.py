"""The mission's node: the `deliver` action, the compartment, `resume`, and what Nav2's clients expect."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from campus_courier.action import Deliver
from campus_courier.srv import Brief, OpenCompartment
from pydantic import TypeAdapter
from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.task import Future
from std_srvs.srv import Trigger

from courier.autonomy.mission.locker import Parcel
from courier.autonomy.mission.mission import Mission, Order
from courier.core import tasks
from courier.core.durable_state import Memory
from courier.core.errors import InputError
from courier.core.messages import MissionStatus, Phase
from courier.core.profile import Profile
from courier.core.readings import Message
from courier.ros.conversion.own_messages import from_ros, to_ros
from courier.ros.nodes.map_server import MapServer
from courier.ros.nodes.nav2 import Nav2
from courier.ros.nodes.nav2_refusals import Refusals
from courier.ros.nodes.stage import StageNode
from courier.ros.topics import BRIEF, DELIVER, OPEN, RELEASE, RESUME
from courier.runs.jobs import title_of
from courier.runs.run_config import BY_HAND
from courier.world.model import World
from courier.world.places import find_place

REPLACED = "a fleet's dispatcher gave the robot another task"


class MissionNode(StageNode):
    def __init__(
        self,
        mission: Mission,
        world: World | None,
        profile: Profile,
        wall_time: bool,
        memory: Path | None = None,
        **options: Any,
    ) -> None:
        """With no `world` the robot is making a map, and takes no jobs."""
        super().__init__("mission", mission, profile, wall_time, **options)
        self._mission, self._world = mission, world
        self._memory = Memory(memory and memory / "parcels.json", TypeAdapter(dict[str, Parcel]))
        self._receipt = Memory(memory and memory / "receipt.json", TypeAdapter(dict[str, int]))
        mission.receipt = self._receipt.recall()
        mission.parcels.update(self._memory.recall())
        for order in mission.receipt:  # it may have ended between the two files
            mission.parcels.pop(order, None)
        self._logged, self._task = "", 0
        self._running: dict[int, tuple[ServerGoalHandle, Future]] = {}  # by job
        self._action = ActionServer(
            self, Deliver, DELIVER, self._deliver, cancel_callback=lambda _: CancelResponse.ACCEPT
        )
        self.create_service(OpenCompartment, OPEN, self._open)
        self.create_service(Trigger, RESUME, self._resume)
        self.create_service(Trigger, RELEASE, self._release)
        self.create_service(Brief, BRIEF, self._brief)
        self._nav2 = Nav2(self, mission, profile.ros.frames, mapping=not world)
        self._map = MapServer(self, world) if world else None

    def run(self, stopping: Callable[[], bool]) -> None:
        with closing(Refusals(self)):
            super().run(stopping)

    def _observe(self, message: Message) -> None:
        self._nav2.observe(message)
        if self._map:
            self._map.observe(message)
        super()._observe(message)

    async def _deliver(self, handle: ServerGoalHandle) -> Deliver.Result:
        request = handle.request
        self.catch_up()
        try:  # a rejected goal could not say why, so every goal is accepted and a bad one aborted
            if not self._world:
                raise InputError(BY_HAND)
            pickup = find_place(self._mission.world, request.pickup) if request.pickup else None
            dropoff, *via = (find_place(self._mission.world, name) for name in (request.dropoff, *request.via))
            job = self._mission.deliver(Order(pickup, dropoff, request.code, tuple(via)), self.now)
        except InputError as error:
            handle.abort()
            return Deliver.Result(failure="refused", reason=str(error))
        self._running[job] = handle, Future(executor=self.executor)
        status = await self._running[job][1]
        assert isinstance(status, MissionStatus)
        if status.phase is Phase.DONE:
            handle.succeed()
        elif handle.is_cancel_requested:
            handle.canceled()
        else:
            handle.abort()
        return Deliver.Result(delivered=status.phase is Phase.DONE, failure=status.failure, reason=status.reason)

    def publish(self, message: Message) -> None:
        if isinstance(message, MissionStatus):  # so a parcel, and each guess, is on the disk before anyone is told
            self._receipt.keep(self._mission.receipt)
            self._memory.keep(self._mission.parcels)
        super().publish(message)
        if isinstance(message, MissionStatus):
            self._log_progress(message)
            self._nav2.follow(message)
            self._follow(message)

    def _log_progress(self, status: MissionStatus) -> None:
        line = f"{title_of(status)}: {status.phase}" + f", {status.reason}" * bool(status.failure)
        if status.job and line != self._logged:
            self.get_logger().info(line)
        self._logged = line

    def _follow(self, status: MissionStatus) -> None:
        for job in [job for job in self._running if job < status.job]:
            replaced = MissionStatus(status.stamp, job, Phase.FAILED, failure="cancelled", reason=REPLACED)
            self._running.pop(job)[1].set_result(replaced)
        if status.job in self._running:
            handle, outcome = self._running[status.job]
            handle.publish_feedback(Deliver.Feedback(status=to_ros(status)))
            if status.finished:
                del self._running[status.job]
                outcome.set_result(status)
            elif handle.is_cancel_requested:
                self._mission.cancel(self.now)
                self.step()

    def _open(self, request: OpenCompartment.Request, response: OpenCompartment.Response) -> OpenCompartment.Response:
        response.success, response.message = self._mission.open(request.code, self.now)
        self.step()  # report the end of this job before the next can begin
        return response

    def _release(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self.catch_up()
        response.success, response.message = self._mission.release(self.now)
        self.get_logger().warning(f"An operator asked for the parcel. {response.message}")
        self.step()
        return response

    def _brief(self, request: Brief.Request, response: Brief.Response) -> Brief.Response:
        self.catch_up()
        with self.ignoring_bad_input(BRIEF):
            report = self._mission.brief(brief := from_ros(tasks.Brief, request), self.now)
            if (task := brief.task) and task.id != self._task:
                self._task, order = task.id, f" for order {task.order!r}" * bool(task.order)
                self.get_logger().info(
                    f"Job {report.status.job} is the fleet's {task.action} at {task.place.name!r}{order}."
                )
            return to_ros(report)
        return response

    def _resume(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self.catch_up()
        response.success, response.message = self._mission.resume(self.now)
        return response
