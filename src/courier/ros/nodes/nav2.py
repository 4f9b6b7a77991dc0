"""What Nav2's clients talk to: the actions that drive, `goal_pose`, `amcl_pose` and the states that they wait for."""

import math
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from builtin_interfaces.msg import Duration
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped
from lifecycle_msgs.msg import State
from lifecycle_msgs.srv import GetState
from nav2_msgs.action import FollowGPSWaypoints, FollowWaypoints, NavigateThroughPoses, NavigateToPose
from nav2_msgs.msg import MissedWaypoint
from rclpy.action import ActionClient, ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.duration import Duration as Seconds
from rclpy.task import Future
from std_srvs.srv import Trigger

from courier.autonomy.mission.failures import FAILURES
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
from courier.world.routing import MAX_VIA

NAVIGATE, AMCL_POSE, STATES = "navigate_to_pose", "amcl_pose", ("amcl/get_state", "bt_navigator/get_state")
THROUGH, WAYPOINTS, GPS_WAYPOINTS = "navigate_through_poses", "follow_waypoints", "follow_gps_waypoints"
MANAGERS = "lifecycle_manager_navigation/is_active", "lifecycle_manager_localization/is_active"

# The codes of Nav2's planner (2xx) and controller (1xx), which its navigator passes on.
NO_ERROR, PATIENCE_EXCEEDED, NO_PROGRESS, UNKNOWN, TF_ERROR, NO_VALID_PATH = 0, 104, 105, 200, 202, 208
SEVERAL, UNKNOWN_WAYPOINT = 100, 600  # its planner for several poses has 3xx for 2xx. The second is the follower's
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
    **dict.fromkeys(("low_battery", "not_charging", "no_parcel", "no_room", "no_recipient", "wrong_code"), UNKNOWN),
}
REPLACED = "a newer job took its place"
STATE_DELAY_S = 0.5
STANDING_MPS = 0.02  # any slower, and the time remaining reads 0, as in Nav2
FARTHEST_M = 1e9  # so that any goal's distance fits the feedback


class UnknownFrame(InputError):
    """A goal cannot be brought onto the map."""


@dataclass(frozen=True)
class Drive:
    handle: ServerGoalHandle
    feedback: Callable[[MissionStatus, Estimate], Any]
    outcome: Future


class Nav2:
    """Part of the mission's node, which shows it every message that the mission takes and every status."""

    def __init__(self, node: StageNode, mission: Mission, frames: FrameNames, mapping: bool) -> None:
        self._node, self._mission, self._frames, self._mapping = node, mission, frames, mapping
        self._drives: dict[int, Drive] = {}  # by job
        self._estimate: Estimate | None = None
        self._twist = Twist()
        self._poses = node.create_publisher(PoseWithCovarianceStamped, AMCL_POSE, LATCHED)
        self._newest: ServerGoalHandle | None = None
        served = {
            NAVIGATE: (NavigateToPose, self._navigate),
            THROUGH: (NavigateThroughPoses, self._navigate),
            WAYPOINTS: (FollowWaypoints, self._follow_waypoints),
            GPS_WAYPOINTS: (FollowGPSWaypoints, self._follow_waypoints),
        }
        self._servers = [
            ActionServer(
                node, kind, name, partial(self._serve, kind, work), cancel_callback=lambda _: CancelResponse.ACCEPT
            )
            for name, (kind, work) in served.items()
        ]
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
                drive.handle.publish_feedback(drive.feedback(status, self._estimate))

    def _relay(self, pose: PoseStamped) -> None:
        if repr(pose) != repr(self._relayed):  # a reliable sender is heard twice. Not `==`, since a yaw may be NaN
            self._relayed = pose
            self._client.send_goal_async(NavigateToPose.Goal(pose=pose))

    async def _serve(self, kind: Any, work: Callable[..., Awaitable[Any]], handle: ServerGoalHandle) -> Any:
        try:
            if self._mapping:
                raise InputError(BY_HAND)
            self._node.catch_up()
            result = await work(kind, handle)
        except InputError as error:  # a rejected goal could not say why, so it is accepted and then aborted
            self._node.get_logger().warning(f"Refused a goal. {error}")
            code = TF_ERROR if isinstance(error, UnknownFrame) else UNKNOWN
            result = kind.Result(error_code=_code(kind, code), error_msg=str(error))
        if not result.error_msg:
            handle.succeed()
        elif handle.is_cancel_requested:
            handle.canceled()
        else:
            handle.abort()
        if not self._drives:
            self._relayed = None
        return result

    async def _drive(self, handle: ServerGoalHandle, poses: list[Pose], feedback: Any) -> tuple[int, str]:
        """To the last pose by way of the others. Gives an error code and its words, which are empty for success."""
        job = self._mission.go_to(poses[-1], self._node.now, poses[:-1])
        outcome: Future = Future(executor=self._node.executor)
        self._drives[job], self._newest = Drive(handle, feedback, outcome), handle
        if not (status := await outcome):
            return NO_ERROR, REPLACED
        return (
            (NO_ERROR, "") if status.phase is Phase.DONE else (ERROR_CODES.get(status.failure, UNKNOWN), status.reason)
        )

    async def _navigate(self, kind: Any, handle: ServerGoalHandle) -> Any:
        request, since = handle.request, self._node.now
        if request.behavior_tree:
            self._node.get_logger().warning("Ignored a goal's behavior_tree: the mission has recoveries of its own.")
        poses = _some([self._on_map(pose) for pose in ([request.pose] if kind is NavigateToPose else request.poses)])
        code, words = await self._drive(handle, poses, partial(self._feedback, kind, poses[-1], since))
        return kind.Result(error_code=_code(kind, code), error_msg=words)

    async def _follow_waypoints(self, kind: Any, handle: ServerGoalHandle) -> Any:
        """As in Nav2, `number_of_loops` counts those after the first, and only the first begins at `goal_index`."""
        request, result = handle.request, kind.Result()
        given = request.poses if kind is FollowWaypoints else map(self._from_earth, request.gps_poses)
        poses = _some([self._on_map(pose) for pose in given])
        if request.goal_index >= len(poses):
            raise InputError(f"goal_index is {request.goal_index}, and there are {len(poses)} waypoints.")
        for step in range(request.goal_index, len(poses) * (request.number_of_loops + 1)):
            feedback = kind.Feedback(current_waypoint=(index := step % len(poses)))
            code, words = await self._drive(handle, [poses[index]], lambda *_, feedback=feedback: feedback)
            if code:
                goal = PoseStamped(header=f.header(0.0, f.MAP), pose=f.pose(poses[index]))
                result.missed_waypoints.append(MissedWaypoint(index=index, goal=goal, error_code=code))
                del result.missed_waypoints[:-MAX_VIA]
                self._node.get_logger().warning(f"Missed waypoint {index}: {words}.")
            if handle.is_cancel_requested or self._newest is not handle:
                result.error_msg = words or (FAILURES["cancelled"] if handle.is_cancel_requested else REPLACED)
            elif words and (not code or self._mission.settings.stop_on_missed_waypoint):
                result.error_code, result.error_msg = _code(kind, code), words
            if result.error_msg:
                break
        return result

    def _from_earth(self, given: Any) -> PoseStamped:
        """The map's x axis points east, as does a GeoPose's."""
        latitude, longitude = given.position.latitude, given.position.longitude
        if not (datum := self._mission.world.datum):
            raise UnknownFrame("The world has no datum, so nothing says where on it a latitude and longitude lie.")
        if not (abs(latitude) <= 90 and abs(longitude) <= 180):
            raise InputError(f"{latitude}, {longitude} is no latitude and longitude.")
        stamped = PoseStamped(header=f.header(0.0, f.MAP), pose=f.pose(Pose(*datum.to_map(latitude, longitude))))
        stamped.pose.orientation = given.orientation
        return stamped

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

    def _feedback(self, kind: Any, target: Pose, since: float, status: MissionStatus, estimate: Estimate) -> Any:
        remaining_m = max(status.remaining_m, estimate.pose.distance(target))  # there may be no route yet
        speed = abs(self._twist.v)
        several = {} if kind is NavigateToPose else {"number_of_poses_remaining": self._mission.via_left + 1}
        return kind.Feedback(
            **several,
            current_pose=PoseStamped(header=f.header(estimate.stamp, f.MAP), pose=f.pose(estimate.pose)),
            navigation_time=_duration(status.stamp - since),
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


def _some(poses: list[Pose]) -> list[Pose]:
    if not 0 < len(poses) <= MAX_VIA:
        raise InputError(f"The goal has {len(poses)} poses, and must have 1 to {MAX_VIA}.")
    if not all(math.isfinite(pose.x + pose.y) for pose in poses):
        raise InputError("The goal is not a number.")
    return poses


def _code(kind: Any, code: int) -> int:
    """What this action says in place of the code of `navigate_to_pose`."""
    if kind is NavigateToPose or not code:
        return code
    return code + SEVERAL * (code >= UNKNOWN) if kind is NavigateThroughPoses else UNKNOWN_WAYPOINT


def _duration(seconds: float) -> Duration:
    return Seconds(seconds=min(max(seconds, 0.0), 2**31 - 1)).to_msg()
