"""The last metres of a trip to a place that has a marker."""

import math

from courier.geometry import Pose, wrap
from courier.messages import DOCKED_M, DOCKED_RAD, Estimate, Health, Markers
from courier.mission.dock import Dock
from courier.motion.history import Trail
from courier.world.model import Marker, Place

LOOK_M = 3.5  # from the place. Further off, the marker is too small to be read
LOOK_RAD = math.radians(45)  # to either side: the camera faces forward
LEAVE_ROUTE_M = 0.7
MOST_OFF_MAP_M = 1.0  # docking knows nothing of hazards, so it must not lead far from the route
PATIENCE_S = 25.0


class Approach:
    def __init__(self, place: Place, marker: Marker) -> None:
        self._place, self._marker = place, marker
        self.start_afresh()

    def start_afresh(self) -> None:
        self._dock: Dock | None = None
        self._left_route_at: float | None = None
        self._given_up = self.looking = False

    @property
    def dock(self) -> Pose | None:
        """In the odom frame, while the robot is to make for it rather than follow the route."""
        return self._dock.pose if self._dock and self._left_route_at is not None and not self._given_up else None

    def see(self, markers: Markers, trail: Trail) -> None:
        if self._dock and trail.latest:
            robot = trail.pose_at(markers.stamp)
            self._dock.follow(robot)
            for sighting in markers.sightings:
                self._dock.see(sighting, robot)

    def update(self, estimate: Estimate, now: float) -> None:
        mapped, lost = Pose.at(self._place.xy), estimate.health is Health.LOST
        distance_m = math.inf if lost else estimate.pose.distance(mapped)
        ahead, aside, _ = estimate.pose.to(self._marker.pose)
        self.looking = lost or (distance_m < LOOK_M and abs(math.atan2(aside, ahead)) < LOOK_RAD)
        if distance_m >= LOOK_M:
            self._dock = self._left_route_at = None
            return
        if not self._dock or not (self._dock.is_seen or self._left_route_at is not None):
            self._dock = Dock(self._place, self._marker, estimate)
        if self._left_route_at is None and distance_m < LEAVE_ROUTE_M:
            self._left_route_at = now
        if self._left_route_at is not None:
            astray = estimate.map_from_odom.compose(self._dock.pose).distance(mapped) > MOST_OFF_MAP_M
            self._given_up |= astray or now - self._left_route_at > PATIENCE_S

    def is_docked(self, robot: Pose) -> bool:
        """`robot` is the odometry's pose."""
        dock = self.dock
        return bool(dock and robot.distance(dock) < DOCKED_M and abs(wrap(robot.yaw - dock.yaw)) < DOCKED_RAD)
