"""What Nav2's clients talk to: `navigate_to_pose`, `goal_pose`, `amcl_pose` and the states that they wait for."""

from dataclasses import dataclass

from builtin_interfaces.msg import Duration
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped
from lifecycle_msgs.msg import State
from lifecycle_msgs.srv import GetState
from nav2_msgs.action import NavigateToPose
from rclpy.action import ActionClient, ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.duration import Duration as Seconds
from rclpy.task import Future
from std_srvs.srv import Trigger

from courier.autonomy.mission.mission import Mission
from courier.core.errors import InputError
from courier.core.geometry import Pose, Twist
from courier.core.messages import Estimate, GoalRequest, Health, MissionStatus, Phase
from courier.core.profile import FrameNames
from courier.core.readings import Message, Odometry
from courier.ros.conversion import fields as f
from courier.ros.conversion.stack_messages import given_pose, uncertain_pose_to_ros
from courier.ros.nodes.stage import StageNode
from courier.ros.topics import LATCHED
from courier.runs.run_config import BY_HAND

NAVIGATE, AMCL_POSE, STATES = "navigate_to_pose", "amcl_pose", ("amcl/get_state", "bt_navigator/get_state")
MANAGERS = "lifecycle_manager_navigation/is_active", "lifecycle_manager_localization/is_active"

# The codes of Nav2's planner (2xx) and controller (1xx), which its navigator passes on.
NO_ERROR, PATIENCE_EXCEEDED, NO_PROGRESS, UNKNOWN, TF_ERROR, NO_VALID_PATH = 0, 104, 105, 200, 202, 208
ERROR_CODES = {
    "cancelled": NO_ERROR,
    **dict.fromkeys(("no_gap", "way_taken"), PATIENCE_EXCEEDED),
    **dict.fromkeys(("no_progress", "trapped"), NO_PROGRESS),
    "lost": TF_ERROR,
    "start_outside_map": 203,
    "goal_outside_map": 204,
    "in_hazard": 205,
    "goal_occupied": 206,
    **dict.fromkeys(("no_path", "off_path", "door_failed", "lift_failed", "blind_crossing"), NO_VALID_PATH),
    # Only a delivery ends in these, and Nav2 has no word for them.
    **dict.fromkeys(("low_battery", "not_charging", "no_parcel", "no_recipient", "wrong_code"), UNKNOWN),
}
STATE_DELAY_S = 0.5
STANDING_MPS = 0.02  # any slower, and the time remaining reads 0, as in Nav2
FARTHEST_M = 1e9  # so that any goal's distance fits the feedback


class UnknownFrame(InputError):
    """A goal cannot be brought onto the map."""


@dataclass(frozen=True)
class Drive:
    handle: ServerGoalHandle
    target: Pose
    since: float
    outcome: Future


class Nav2:
    """Part of the mission's node, which shows it every message that the mission takes and every status."""

    def __init__(self, node: StageNode, mission: Mission, frames: FrameNames, mapping: bool) -> None:
        self._node, self._mission, self._frames, self._mapping = node, mission, frames, mapping
        self._drives: dict[int, Drive] = {}  # by job
        self._estimate: Estimate | None = None
        self._twist = Twist()
        self._poses = node.create_publisher(PoseWithCovarianceStamped, AMCL_POSE, LATCHED)
        self._server = ActionServer(
            node, NavigateToPose, NAVIGATE, self._navigate, cancel_callback=lambda _: CancelResponse.ACCEPT
        )
        for name in STATES:  # an answer waits for a timer, which the node's own group would hold up
            node.create_service(GetState, name, self._get_state, callback_group=ReentrantCallbackGroup())

        for name in MANAGERS:  # RViz's panel offers to cancel only once these say so
            node.create_service(Trigger, name, lambda _, __: Trigger.Response(success=True))

        # As in Nav2, a `goal_pose` becomes a goal of the action, so that anyone can watch it or cancel it.
        self._client: ActionClient = ActionClient(node, NavigateToPose, NAVIGATE)
        self._relayed: PoseStamped | None = None
        goals = node.topics[GoalRequest][0]
        node.stop_collecting(GoalRequest)
        for qos in goals.heard_with:
            node.create_subscription(PoseStamped, goals.name, self._relay, qos)

    def observe(self, message: Message) -> None:
        match message:
            case Odometry():
                self._twist = message.twist
            case Estimate():
                self._estimate = message
                if message.health is not Health.LOST:  # until then a client goes on repeating its initial pose
                    self._poses.publish(uncertain_pose_to_ros(message))

    def follow(self, status: MissionStatus) -> None:
        for job in list(self._drives):
            if job != status.job or status.finished:
                self._drives.pop(job).outcome.set_result(status if job == status.job else None)
        if drive := self._drives.get(status.job):
            if drive.handle.is_cancel_requested:
                self._mission.cancel(self._node.now)
                self._node.step()
            elif self._estimate:
                drive.handle.publish_feedback(self._feedback(drive, status, self._estimate))

    def _relay(self, pose: PoseStamped) -> None:
        if repr(pose) != repr(self._relayed):  # a reliable sender is heard twice. Not `==`, since a yaw may be NaN
            self._relayed = pose
            self._client.send_goal_async(NavigateToPose.Goal(pose=pose))

    async def _navigate(self, handle: ServerGoalHandle) -> NavigateToPose.Result:
        try:
            result = await self._drive(handle)
        except InputError as error:  # a rejected goal could not say why, so it is accepted and then aborted
            self._node.get_logger().warning(f"Refused a goal. {error}")
            handle.abort()
            code = TF_ERROR if isinstance(error, UnknownFrame) else UNKNOWN
            result = NavigateToPose.Result(error_code=code, error_msg=str(error))
        if not self._drives:
            self._relayed = None
        return result

    async def _drive(self, handle: ServerGoalHandle) -> NavigateToPose.Result:
        if self._mapping:
            raise InputError(BY_HAND)
        if handle.request.behavior_tree:
            self._node.get_logger().warning("Ignored a goal's behavior_tree: the mission has recoveries of its own.")
        self._node.catch_up()
        target, now = self._on_map(handle.request.pose), self._node.now
        drive = Drive(handle, target, now, Future(executor=self._node.executor))
        self._drives[self._mission.go_to(target, now)] = drive
        status = await drive.outcome
        if status and status.phase is Phase.DONE:
            handle.succeed()
            return NavigateToPose.Result()
        if handle.is_cancel_requested:
            handle.canceled()
        else:
            handle.abort()
        if not status:
            return NavigateToPose.Result(error_msg="a newer job took its place")
        return NavigateToPose.Result(error_code=ERROR_CODES.get(status.failure, UNKNOWN), error_msg=status.reason)

    def _on_map(self, goal: PoseStamped) -> Pose:
        """A goal in a moving frame is pinned to the map as that frame stands now."""
        frame, pose, frames = goal.header.frame_id.lstrip("/"), given_pose(goal.pose), self._frames
        if frame in (f.MAP, ""):
            return pose
        if frame not in (frames.odom, frames.base):
            known = f"'{f.MAP}', '{frames.odom}' or '{frames.base}'"
            raise UnknownFrame(f"The goal is in the frame '{frame[:60]}', and must be in {known}.")
        if not self._estimate or self._estimate.health is Health.LOST:
            raise UnknownFrame(f"The goal is in the frame '{frame}', and the robot does not know where that is.")
        return (self._estimate.pose if frame == frames.base else self._estimate.map_from_odom).compose(pose)

    def _feedback(self, drive: Drive, status: MissionStatus, estimate: Estimate) -> NavigateToPose.Feedback:
        remaining_m = max(status.remaining_m, estimate.pose.distance(drive.target))  # there may be no route yet
        speed = abs(self._twist.v)
        return NavigateToPose.Feedback(
            current_pose=PoseStamped(header=f.header(estimate.stamp, f.MAP), pose=f.pose(estimate.pose)),
            navigation_time=_duration(status.stamp - drive.since),
            estimated_time_remaining=_duration(remaining_m / speed if speed > STANDING_MPS else 0.0),
            number_of_recoveries=min(status.recoveries, 2**15 - 1),
            distance_remaining=min(remaining_m, FARTHEST_M),
        )

    async def _get_state(self, _: GetState.Request, response: GetState.Response) -> GetState.Response:
        """Answer late. A BasicNavigator that has not heard `amcl_pose` by then tells the robot it is at the origin."""
        waited: Future = Future(executor=self._node.executor)
        timer = self._node.create_timer(STATE_DELAY_S, lambda: waited.set_result(None))
        await waited
        self._node.destroy_timer(timer)
        response.current_state = State(id=State.PRIMARY_STATE_ACTIVE, label="active")
        return response


def _duration(seconds: float) -> Duration:
    return Seconds(seconds=min(max(seconds, 0.0), 2**31 - 1)).to_msg()
