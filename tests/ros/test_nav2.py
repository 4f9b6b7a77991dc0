"""Nav2's interface, as a real action client finds it. The test plays localization and the planner."""

import math
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import shapely
from action_msgs.msg import GoalStatus
from action_msgs.srv import CancelGoal
from geographic_msgs.msg import GeoPoint, GeoPose
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped
from lifecycle_msgs.srv import GetState
from nav2_msgs import action, srv
from nav2_msgs.action import FollowGPSWaypoints, FollowWaypoints, NavigateThroughPoses, NavigateToPose
from nav_msgs.msg import OccupancyGrid
from rclpy.action import ActionClient
from std_srvs.srv import Trigger

from commands import YARD
from courier.autonomy.mission.failures import FAILURES
from courier.autonomy.mission.mission import Mission, Order
from courier.autonomy.warmup import EMPTY_WORLD
from courier.core import messages as m
from courier.core.geometry import Pose, Twist
from courier.core.profile import load_profile
from courier.core.readings import Odometry
from courier.core.settings import load_settings
from courier.ros.client import joined
from courier.ros.conversion import fields
from courier.ros.conversion.stack_messages import route_to_path
from courier.ros.domains import Claim
from courier.ros.nodes import nav2_refusals
from courier.ros.nodes.base import CourierNode
from courier.ros.nodes.map_server import draw
from courier.ros.nodes.mission import MissionNode
from courier.ros.nodes.nav2 import ERROR_CODES
from courier.ros.topics import LATCHED, RELIABLE
from courier.world.features import Feature
from courier.world.formats.load import load_world
from courier.world.formats.rosmap import save_ros_map
from courier.world.model import Level

PROFILE = load_profile().changed(ros={"namespace": "cart", "frames": {"base": "base_footprint"}})
WORLD = load_world(YARD)
HALL = load_world(Path(YARD).with_name("hall.yaml"))
NORTH = math.pi / 2
SUCCEEDED, CANCELED, ABORTED = GoalStatus.STATUS_SUCCEEDED, GoalStatus.STATUS_CANCELED, GoalStatus.STATUS_ABORTED


def stamped(x, y, yaw=0.0, frame="map"):
    return PoseStamped(header=fields.header(0.0, frame), pose=fields.pose(Pose(x, y, yaw)))


class Bench:
    """The robot stands at (1, 2) facing north, where its odometry reads (3, 0) facing east."""

    def __init__(self, context, world=WORLD, **settings):
        settings = load_settings().changed(mission={"stall_s": 1000, **settings}).mission
        self.mission, self.level = Mission(world or EMPTY_WORLD, PROFILE, settings), 0
        self.stage = MissionNode(self.mission, world, PROFILE, wall_time=True, context=context)
        self.node = CourierNode("script", PROFILE, (m.Estimate, m.Route, m.Site, Odometry), context=context)
        self.pose, self.health, self.twist, self.failure = Pose(1, 2, NORTH), m.Health.GOOD, Twist(), ""
        self.goal, self.status, self.feedback = m.Goal(0.0), m.MissionStatus(0.0), []
        self.node.listen(m.Goal, lambda goal: setattr(self, "goal", goal))
        self.node.listen(m.MissionStatus, lambda status: setattr(self, "status", status))
        self.others, self.failures = [], {}  # action clients; and by goal
        self.client = ActionClient(self.node, NavigateToPose, "navigate_to_pose")
        self.until(lambda: self.client.server_is_ready() and self.status.stamp and self.goal.stamp)

    def until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline
            now, way = time.time(), m.Leg(0, np.array([[0.0, 0.0], [0.0, 20.0]]))
            self.node.publish(m.Estimate(now, self.level, self.pose, np.eye(3), Pose(3, 0, 0), self.health))
            self.node.publish(Odometry(now, Pose(3, 0, 0), self.twist))
            failure = self.failures.get(self.goal.id, self.failure)
            self.node.publish(m.Route(now, self.goal.id, () if failure else (way,), failure))
            # With a timeout that shrinks, rclpy would start each pass afresh, and poll only the goal that is waiting.
            self.stage.spin_until(lambda now=now: time.time() > now + 0.05)
            self.node.spin_until(condition, 0.02)

    def answer(self, future):
        self.until(future.done)
        return future.result()

    def call(self, kind, name):
        caller = self.node.create_client(kind, name)
        self.until(caller.service_is_ready)
        return self.answer(caller.call_async(kind.Request()))

    def latched(self, kind, name):
        heard = []
        self.node.create_subscription(kind, name, heard.append, LATCHED)
        return heard

    def send(self, pose):
        goal = NavigateToPose.Goal(pose=pose)
        return self.answer(self.client.send_goal_async(goal, lambda news: self.feedback.append(news.feedback)))

    def ask(self, kind, name, **goal):
        self.others.append(client := ActionClient(self.node, kind, name))
        self.until(client.server_is_ready)
        self.feedback.clear()
        return self.answer(client.send_goal_async(kind.Goal(**goal), lambda news: self.feedback.append(news.feedback)))

    def outcome(self, handle):
        ended = self.answer(handle.get_result_async())
        return ended.status, ended.result.error_code, ended.result.error_msg


@pytest.fixture
def bench(tmp_path, request):
    claim = Claim(None, tmp_path)
    with joined(claim.domain) as context:
        yield (made := Bench(context, **getattr(request, "param", {})))
        for client in (made.client, *made.others):
            client.destroy()
        made.node.destroy_node()
        made.stage.destroy_node()
    claim.release()


def test_a_goal_gives_feedback_and_succeeds_once_the_robot_rests_there(bench):
    bench.twist = Twist(0.5, 0.0)
    handle = bench.send(stamped(4, 6, 1.0))
    bench.until(lambda: bench.feedback and bench.feedback[-1].estimated_time_remaining.sec == 40)  # 20 m at 0.5 m/s
    last = bench.feedback[-1]
    assert (last.distance_remaining, last.number_of_recoveries, last.current_pose.header.frame_id) == (20, 0, "map")
    assert fields.planar_pose(last.current_pose.pose) == pytest.approx(bench.pose)
    assert 0 < fields.seconds(last.navigation_time) < 120
    assert min(news.distance_remaining for news in bench.feedback) >= 5  # as the crow flies, before there is a route
    bench.pose, bench.twist = Pose(4, 6, 1.0), Twist()
    assert bench.outcome(handle) == (SUCCEEDED, 0, "")


def test_a_newer_goal_preempts_a_bad_one_does_not_and_cancelling_withdraws_the_goal(bench):
    first, second = bench.send(stamped(4, 6)), bench.send(stamped(7, 1))
    assert bench.outcome(first) == (ABORTED, 0, "a newer job took its place")
    assert bench.outcome(bench.send(stamped(math.nan, 0))) == (ABORTED, 200, "The goal is not a number.")
    bench.until(lambda: (bench.goal.x, bench.goal.y) == (7, 1))
    second.cancel_goal_async()
    assert bench.outcome(second)[:2] == (CANCELED, 0)
    bench.until(lambda: bench.goal.id == 0)


def test_a_delivery_preempts_a_goal_and_is_not_preempted_by_one(bench):
    handle = bench.send(stamped(4, 6))
    bench.until(lambda: bench.goal.id)
    bench.mission.deliver(Order(None, WORLD.places[1], "1234"), time.time())
    assert bench.outcome(handle)[0] == ABORTED
    assert bench.outcome(bench.send(stamped(4, 6)))[1:] == (
        200,
        "The robot is busy with a delivery. Cancel that first.",
    )


@pytest.mark.parametrize("bench", [{"stall_s": 1.0, "max_recoveries": 0}], indirect=True)
def test_failures_have_the_codes_of_nav2(bench):
    codes = {"start_outside_map": 203, "goal_outside_map": 204, "in_hazard": 205, "goal_occupied": 206}
    for bench.failure, code in (codes | {"no_path": 208, "": 105}).items():
        status, error_code, message = bench.outcome(bench.send(stamped(1e300, 6)))
        assert (status, error_code, bool(message)) == (ABORTED, code, True)


def test_every_failure_of_the_mission_has_a_code():
    assert ERROR_CODES.keys() == FAILURES.keys()


def test_goals_in_moving_frames_are_pinned_to_the_map_and_other_frames_are_refused(bench):
    poses = bench.latched(PoseWithCovarianceStamped, "amcl_pose")
    bench.until(lambda: poses)
    typed = stamped(5, 5)
    typed.pose.orientation.z = typed.pose.orientation.w = 1.0
    for goal, on_map in (
        (stamped(2, 0, frame="base_footprint"), (1, 4, NORTH)),
        (stamped(3, 1, -NORTH, frame="odom"), (0, 2, 0)),
        (typed, (5, 5, NORTH)),
    ):
        before = bench.goal.id
        bench.send(goal)
        bench.until(lambda before=before: bench.goal.id > before)
        assert (bench.goal.x, bench.goal.y, bench.goal.yaw) == pytest.approx(on_map, abs=1e-9)
    status, code, message = bench.outcome(bench.send(stamped(1, 1, frame="camera")))
    assert (status, code, "'camera'" in message and "'base_footprint'" in message) == (ABORTED, 202, True)


def test_a_goal_pose_is_one_job_that_anyone_can_cancel(bench):
    goals = bench.node.create_publisher(PoseStamped, "goal_pose", RELIABLE)
    bench.until(lambda: goals.get_subscription_count() == 2)
    for job in (1, 2):  # the same pose counts again once its job is over
        goals.publish(stamped(4, 6, math.nan))
        bench.until(lambda job=job: bench.status.job >= job)
        assert len(bench.call(CancelGoal, "navigate_to_pose/_action/cancel_goal").goals_canceling) == 1
        bench.until(lambda: bench.status.failure == "cancelled")
        assert bench.status.job == job


def test_what_a_basic_navigator_waits_for_is_there(bench):
    poses = bench.latched(PoseWithCovarianceStamped, "amcl_pose")
    for name in ("amcl", "bt_navigator"):
        assert bench.call(GetState, f"{name}/get_state").current_state.label == "active"
    for part in ("navigation", "localization"):  # and what RViz's panel does
        assert bench.call(Trigger, f"lifecycle_manager_{part}/is_active").success
    bench.health, bench.pose = m.Health.LOST, Pose(9, 9)
    handle = bench.send(stamped(4, 6))
    bench.until(lambda: "does not know where it is" in bench.status.reason)
    assert bench.outcome(bench.send(stamped(1, 0, frame="odom")))[:2] == (ABORTED, 202)
    bench.health, bench.pose = m.Health.GOOD, Pose(4, 6)
    assert bench.outcome(handle)[0] == SUCCEEDED
    bench.until(lambda: poses and poses[-1].pose.pose.position.x == 4)
    assert 9 not in {pose.pose.pose.position.x for pose in poses}  # the guess of a lost robot is no pose


@pytest.mark.parametrize("bench", [{"world": None}], indirect=True)
def test_while_mapping_goals_are_refused_and_the_map_is_left_to_the_mapper(bench):
    assert "making a map" in bench.outcome(bench.send(stamped(4, 6)))[2]
    assert bench.node.count_publishers("/cart/map") == 0


def cells_at(grid, *points):
    info = grid.info
    indices = (np.array(points) - (info.origin.position.x, info.origin.position.y)) / info.resolution
    return [grid.data[row * info.width + column] for column, row in indices.astype(int)]


def test_a_late_subscriber_gets_the_map_and_then_each_new_zone(bench):
    maps = bench.latched(OccupancyGrid, "map")
    bench.until(lambda: maps)
    assert maps[0].header.frame_id == "map"
    assert cells_at(maps[0], (15, 0), (2, 3), (5, -6), (6, 0)) == [100, 100, 0, 0]
    square = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) / 2
    kinds = {6: "keep_out", 8: "slow", 10: "closed"}
    zones = (m.Zone("Works", square + np.array([x, 0]), 0, kind, 0.5) for x, kind in kinds.items())
    bench.until(lambda: bench.node.outlets[m.Site][0][1].get_subscription_count())
    bench.node.publish(m.Site(1.0, (), tuple(zones)))
    bench.until(lambda: len(maps) == 2)
    assert cells_at(maps[1], (6, 0), (8, 0), (10, 0)) == [99, 0, 99]


@pytest.mark.parametrize("bench", [{"world": HALL}], indirect=True)
def test_the_map_and_goals_are_those_of_the_floor_that_the_robot_is_on(bench):
    maps = bench.latched(OccupancyGrid, "map")
    bench.until(lambda: maps)
    bench.level = 1
    bench.until(lambda: len(maps) == 2)
    assert [cells_at(floor, (3, 3.8), (3, 3)) for floor in maps] == [[100, 0], [0, 100]]
    bench.send(stamped(2.5, 1.5))
    bench.until(lambda: bench.goal.id)
    assert bench.goal.level == 1


def test_the_plan_ends_where_the_route_leaves_this_floor():
    legs = (m.Leg(level, np.array([[x, 0.0], [x + 2, 0.0]])) for level, x in ((0, 0), (0, 2), (1, 4), (0, 6)))
    xs = [step.pose.position.x for step in route_to_path(m.Route(0.0, 1, tuple(legs))).poses]
    assert (xs[0], max(xs)) == (0, 4)


def test_a_ros_map_comes_back_as_it_was(tmp_path):
    cells = np.full((60, 90), -1, np.int8)
    cells[10:50, 10:70], cells[11:49, 11:69], cells[20:30, 30:45] = 100, 0, 100
    save_ros_map(m.MapGrid(0.0, Pose(-1.0, 2.0), 0.05, cells), tmp_path / "room.yaml")
    drawn = draw(load_world(tmp_path / "room.yaml").levels[0])
    assert (drawn.origin, drawn.cell_m, drawn.cells.shape) == ((-1, 2, 0), 0.05, (60, 90))
    assert np.count_nonzero(drawn.cells != cells) <= 4  # tracing cuts the room's inner corners


def test_the_largest_world_gives_a_bounded_map_with_its_thinnest_wall():
    fence = Feature("wall", shapely.LineString([(100, 1003), (9000, 1003)]), width_m=0.05)
    drawn = draw(Level((0, 0, 10_000, 6000), (fence,)))
    assert drawn.cells.shape == (1200, 2000)
    assert (drawn.cells[200, 20:1800] == 100).all()


def test_through_poses_count_down_as_they_are_passed(bench):
    handle = bench.ask(
        NavigateThroughPoses, "navigate_through_poses", poses=[stamped(3, 0), stamped(6, 0), stamped(4, 6)]
    )
    bench.until(lambda: bench.goal.via == ((3, 0), (6, 0)) and bench.feedback)
    for left, pose in (
        (3, Pose(4, 6)),
        (2, Pose(3, 0.6)),
        (1, Pose(6, -0.6)),
    ):  # being at the end too soon is no arrival
        bench.pose = pose
        bench.until(lambda left=left: bench.feedback[-1].number_of_poses_remaining == left)
    bench.pose = Pose(4, 6)
    assert bench.outcome(handle) == (SUCCEEDED, 0, "")
    assert bench.outcome(bench.ask(NavigateThroughPoses, "navigate_through_poses"))[:2] == (ABORTED, 300)


def test_waypoints_loop_from_their_index_and_a_missed_one_is_reported(bench):
    poses = [stamped(3, 0), stamped(6, 0)]
    handle = bench.ask(FollowWaypoints, "follow_waypoints", poses=poses, goal_index=1, number_of_loops=1)
    for index, failure in ((1, ""), (0, "goal_occupied"), (1, "")):
        bench.until(
            lambda i=index: bench.feedback and bench.feedback[-1].current_waypoint == i and bench.goal.x == 3 * i + 3
        )
        bench.pose = Pose(0, 0) if failure else Pose(6, 0)
        if failure:
            bench.failures[bench.goal.id] = failure
    ended = bench.answer(handle.get_result_async())
    assert (ended.status, [(w.index, w.error_code) for w in ended.result.missed_waypoints]) == (SUCCEEDED, [(0, 206)])


def test_gps_waypoints_are_put_on_the_map_and_can_be_cancelled_or_preempted(bench):
    north = GeoPose(position=GeoPoint(latitude=48.1 + 4 / 111_192, longitude=11.6))  # a degree's length at 48°
    handle = bench.ask(FollowGPSWaypoints, "follow_gps_waypoints", gps_poses=[north] * 2)
    bench.until(lambda: bench.goal.id)
    assert (bench.goal.x, bench.goal.y) == pytest.approx((0, 4), abs=0.01)
    handle.cancel_goal_async()
    assert bench.outcome(handle)[0] == CANCELED
    bench.until(lambda: bench.goal.id == 0)
    handle = bench.ask(FollowGPSWaypoints, "follow_gps_waypoints", gps_poses=[north] * 2)
    bench.until(lambda: bench.goal.id)
    bench.send(stamped(7, 1))
    assert bench.outcome(handle) == (ABORTED, 0, "a newer job took its place")
    bench.until(lambda: bench.goal.x == 7)


def test_what_it_does_not_serve_fails_and_does_not_hang(bench):
    with closing(nav2_refusals.Refusals(bench.stage)):
        for name, kind in nav2_refusals.ACTIONS.items():
            status, code, words = bench.outcome(bench.ask(getattr(action, kind), name))
            assert (status, code > 0, name in words) == (ABORTED, True, True)
        answers = {name: bench.call(getattr(srv, kind), name) for name, kind in nav2_refusals.SERVICES.items()}
    assert answers["map_server/load_map"].result != srv.LoadMap.Response.RESULT_SUCCESS
