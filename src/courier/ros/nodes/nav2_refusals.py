"""The actions and services of Nav2 that we lack. A client would wait for ever for one that is simply not there."""

import threading
from contextlib import suppress
from functools import partial
from typing import Any

from nav2_msgs import action, srv
from rclpy.action import ActionServer
from rclpy.action.server import ServerGoalHandle
from rclpy.executors import ExternalShutdownException, SingleThreadedExecutor
from rclpy.node import Node

ACTIONS = {
    "spin": "Spin",
    "backup": "BackUp",
    "drive_on_heading": "DriveOnHeading",
    "assisted_teleop": "AssistedTeleop",
    "follow_path": "FollowPath",
    "compute_path_to_pose": "ComputePathToPose",
    "compute_path_through_poses": "ComputePathThroughPoses",
    "smooth_path": "SmoothPath",
    "dock_robot": "DockRobot",
    "undock_robot": "UndockRobot",
}
SERVICES = {
    "map_server/load_map": "LoadMap",
    "global_costmap/get_costmap": "GetCostmap",
    "local_costmap/get_costmap": "GetCostmap",
    "global_costmap/clear_entirely_global_costmap": "ClearEntireCostmap",
    "local_costmap/clear_entirely_local_costmap": "ClearEntireCostmap",
    "local_costmap/clear_costmap_except_region": "ClearCostmapExceptRegion",
    "local_costmap/clear_costmap_around_robot": "ClearCostmapAroundRobot",
    "local_costmap/clear_costmap_around_pose": "ClearCostmapAroundPose",
}


class Refusals:
    """It has a node and a thread of its own, so that the mission's executor need not poll all these at each message."""

    def __init__(self, beside: Node) -> None:
        bare: Any = {"context": beside.context, "start_parameter_services": False, "enable_rosout": False}
        self._node, self._log = Node("nav2_refusals", namespace=beside.get_namespace(), **bare), beside.get_logger()
        self._servers = []
        for name, type_name in ACTIONS.items():
            kind = getattr(action, type_name)
            self._servers.append(ActionServer(self._node, kind, name, partial(self._abort, name, kind)))
        for name, type_name in SERVICES.items():
            if hasattr(srv, type_name):  # Jazzy gained some of them late
                self._node.create_service(getattr(srv, type_name), name, partial(self._fail, name))
        self._executor = SingleThreadedExecutor(context=beside.context)
        self._executor.add_node(self._node)
        self._thread = threading.Thread(target=self._spin, daemon=True)
        self._thread.start()

    def _spin(self) -> None:
        with suppress(ExternalShutdownException):
            self._executor.spin()

    def close(self) -> None:
        self._executor.shutdown()
        self._thread.join()
        for server in self._servers:
            server.destroy()
        self._node.destroy_node()

    def _refuse(self, name: str) -> str:
        self._log.warning(text := f"Campus Courier does not serve Nav2's {name}.")
        return text

    def _abort(self, name: str, kind: Any, handle: ServerGoalHandle) -> Any:
        """After a rejected goal, a BasicNavigator would report the result of the one before."""
        handle.abort()
        result = kind.Result(error_code=kind.Result.UNKNOWN, error_msg=self._refuse(name))
        if hasattr(result, "success"):
            result.success = False
        return result

    def _fail(self, name: str, _: Any, response: Any) -> Any:
        self._refuse(name)
        if hasattr(response, "result"):  # the others have no way to say so
            response.result = response.RESULT_UNDEFINED_FAILURE
        return response
