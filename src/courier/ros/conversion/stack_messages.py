"""What the stages tell each other, where it takes more than `own_messages` to say it in ROS."""

import math
from itertools import takewhile

import numpy as np
from campus_courier import msg as ours
from geometry_msgs.msg import Pose as FullPose
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped
from nav_msgs.msg import MapMetaData, OccupancyGrid, Path
from sensor_msgs.msg import PointCloud2

from courier.core import messages as m
from courier.core.errors import InputError
from courier.core.geometry import Pose, quaternion_yaw, resample
from courier.core.readings import Cloud
from courier.recordings.decoding import cloud_from_ros
from courier.ros.conversion import fields as f
from courier.ros.conversion.cloud_messages import points_to_ros
from courier.ros.conversion.own_messages import member

PLAN_POSES = 100  # `plan` is for display, and rclpy is slow at long lists of poses
OFF_PLANE_M = 0.1  # the z that marks a step, a drop or an overhang among the obstacles


def estimate_to_ros(e: m.Estimate) -> ours.Estimate:
    poses = {"pose": f.uncertain_pose(e.pose, e.covariance), "odom_pose": f.pose(e.odom_pose)}
    trust = {"health": e.health, "reason": e.reason, "map_shift": list(e.map_shift)}
    return ours.Estimate(header=f.header(e.stamp, f.MAP), level=e.level, **poses, **trust)


def estimate_from_ros(e: ours.Estimate) -> m.Estimate:
    poses = f.planar_pose(e.pose.pose), f.planar_covariance(e.pose), f.planar_pose(e.odom_pose)
    health = member(m.Health, "health state", e.health)
    return m.Estimate(f.stamp_of(e), e.level, *poses, health, e.reason, tuple(e.map_shift.tolist()))


def uncertain_pose_to_ros(e: m.Estimate | m.InitialPose) -> PoseWithCovarianceStamped:
    return PoseWithCovarianceStamped(header=f.header(e.stamp, f.MAP), pose=f.uncertain_pose(e.pose, e.covariance))


def initial_pose_from_ros(given: PoseWithCovarianceStamped) -> m.InitialPose:
    _require_map_frame(given.header.frame_id)
    return m.InitialPose(f.stamp_of(given), given_pose(given.pose.pose), f.planar_covariance(given.pose))


def goal_request_to_ros(request: m.GoalRequest) -> PoseStamped:
    return PoseStamped(header=f.header(request.stamp, f.MAP), pose=f.pose(request.pose))


def goal_request_from_ros(request: PoseStamped) -> m.GoalRequest:
    _require_map_frame(request.header.frame_id)
    return m.GoalRequest(f.stamp_of(request), given_pose(request.pose))


def given_pose(given: FullPose) -> Pose:
    """A pose that a person may have typed, so its quaternion need not be of unit length."""
    turn = given.orientation
    size = math.hypot(turn.x, turn.y, turn.z, turn.w) or 1.0
    yaw = quaternion_yaw(turn.x / size, turn.y / size, turn.z / size, turn.w / size)
    return Pose(given.position.x, given.position.y, yaw)


def _require_map_frame(frame: str) -> None:
    if frame.lstrip("/") not in (f.MAP, ""):
        raise InputError(f"The pose is in the frame '{frame[:60]}', and must be in '{f.MAP}'.")


def obstacles_to_ros(obstacles: m.Obstacles, frame: str) -> PointCloud2:
    heights_m = OFF_PLANE_M * (np.arange(len(obstacles.points))[::-1] < obstacles.off_plane)
    return points_to_ros(obstacles.stamp, np.column_stack((obstacles.points, heights_m)), frame)


def obstacles_from_ros(cloud: PointCloud2) -> m.Obstacles:
    points = cloud_from_ros(Cloud, cloud).points.astype(float)
    is_off = points[:, 2] != 0
    return m.Obstacles(f.stamp_of(cloud), points[is_off.argsort(kind="stable"), :2], int(is_off.sum()))


def trajectory_to_ros(trajectory: m.Trajectory, frame: str) -> PointCloud2:
    return points_to_ros(trajectory.stamp, np.pad(trajectory.points, ((0, 0), (0, 1))), frame)


def trajectory_from_ros(cloud: PointCloud2) -> m.Trajectory:
    return m.Trajectory(f.stamp_of(cloud), cloud_from_ros(Cloud, cloud).points[:, :2].astype(float))


def route_to_path(route: m.Route) -> Path:
    """As far as it runs on this floor, which is all that `map` shows."""
    header, poses = f.header(route.stamp, f.MAP), []
    for leg in takewhile(lambda leg: leg.level == route.legs[0].level, route.legs):
        points = resample(leg.points, max(0.25, route.length_m / PLAN_POSES))
        yaws = np.arctan2(*np.gradient(points, axis=0).T[::-1])
        poses += [PoseStamped(header=header, pose=f.pose(Pose(*row))) for row in np.column_stack((points, yaws))]
    return Path(header=header, poses=poses)


def autonomy_to_ros(request: m.AutonomyRequest) -> ours.AutonomyRequest:
    strength = -1.0 if request.help is None else float(request.help)
    return ours.AutonomyRequest(stamp=f.time(request.stamp), level=request.level, help=strength)


def autonomy_from_ros(request: ours.AutonomyRequest) -> m.AutonomyRequest:
    strength = None if request.help < 0 else request.help
    return m.AutonomyRequest(f.seconds(request.stamp), member(m.Autonomy, "level", request.level), strength)


def grid_to_ros(grid: m.MapGrid) -> ours.MapGrid:
    layout = {"origin": f.pose(grid.origin), "resolution": grid.cell_m, "width": grid.cells.shape[1]}
    ties = {"datum": list(map(float, grid.datum or ())), "track": f.packed(grid.track)}
    return ours.MapGrid(header=f.header(grid.stamp, f.MAP), cells=f.packed(grid.cells, "b"), **layout, **ties)


def grid_from_ros(grid: ours.MapGrid) -> m.MapGrid:
    cells = np.frombuffer(grid.cells, np.int8).reshape(-1, grid.width)
    datum = (grid.datum[0], grid.datum[1]) if grid.datum else None
    track = np.array(grid.track).reshape(-1, 4)
    return m.MapGrid(f.stamp_of(grid), f.planar_pose(grid.origin), grid.resolution, cells, datum, track)


def local_map_from_ros(grid: OccupancyGrid) -> m.LocalMap:
    cells = np.frombuffer(grid.data, np.int8).reshape(grid.info.height, grid.info.width)
    return m.LocalMap(f.stamp_of(grid), f.planar_pose(grid.info.origin), grid.info.resolution, cells)


def grid_to_occupancy(grid: m.MapGrid | m.LocalMap, frame: str = f.MAP) -> OccupancyGrid:
    height, width = grid.cells.shape
    info = MapMetaData(resolution=grid.cell_m, width=width, height=height, origin=f.pose(grid.origin))
    return OccupancyGrid(header=f.header(grid.stamp, frame), info=info, data=f.packed(grid.cells, "b"))
