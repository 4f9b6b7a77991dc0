"""Where exactly to stop at a place that has a marker: first by the map, and then by what the camera sees."""

import math

import numpy as np

from courier.core.geometry import Array, Pose, wrap
from courier.core.messages import Estimate, Sighting
from courier.world.model import Marker, Place

MAP_DOUBT = np.diag((0.5, 0.5, math.radians(5))) ** 2
# The wheels' error, as the standard deviation gathered over one metre or radian.
SLIP_PER_METRE, YAW_PER_METRE, YAW_PER_RADIAN = 0.02, 0.03, 0.08


class Dock:
    """A Kalman filter for the marker's pose in the odom frame."""

    def __init__(self, place: Place, marker: Marker, estimate: Estimate) -> None:
        self._id, self._from_marker = marker.id, marker.pose.to(Pose(place.x, place.y, marker.pose.yaw + math.pi))
        expected = Pose.at(marker.pose.xy - estimate.map_shift, marker.pose.yaw)
        self._marker, self._covariance = estimate.map_from_odom.to(expected), MAP_DOUBT
        self._robot = estimate.odom_pose
        self.is_seen = False

    @property
    def pose(self) -> Pose:
        """The robot's, once it has docked, in the odom frame."""
        return self._marker.compose(self._from_marker)

    def see(self, sighting: Sighting, robot: Pose) -> None:
        """`robot` is the odometry's pose when the frame was taken."""
        if sighting.id != self._id:
            return
        turn = np.eye(3)
        turn[:2, :2] = robot.rotate(np.eye(2)).T
        seen = robot.compose(sighting.pose)
        surprise = np.array((*seen.xy - self._marker.xy, wrap(seen.yaw - self._marker.yaw)))
        gain = self._covariance @ np.linalg.inv(self._covariance + turn @ sighting.covariance @ turn.T)
        self._marker = Pose(*(self._marker + gain @ surprise).tolist())
        self._covariance, self.is_seen = self._covariance - gain @ self._covariance, True

    def follow(self, robot: Pose) -> None:
        """As the wheels slip, the odom frame slides and swings under the marker."""
        travel, turn = self._robot.distance(robot), abs(wrap(robot.yaw - self._robot.yaw))
        swing: Array = np.array((robot.y - self._marker.y, self._marker.x - robot.x, 1.0))
        yaw_variance = YAW_PER_METRE**2 * travel + YAW_PER_RADIAN**2 * turn
        slip = np.diag((1, 1, 0)) * SLIP_PER_METRE**2 * travel
        self._robot, self._covariance = robot, self._covariance + slip + yaw_variance * np.outer(swing, swing)
