"""The last metres of a trip to a place that has a marker."""

import math

from courier.autonomy.mission.dock import Dock
from courier.autonomy.mission.states import DOCKING, Docking, Event, Machine
from courier.core.geometry import Pose, wrap
from courier.core.messages import DOCKED_M, DOCKED_RAD, Estimate, Health, Markers
from courier.core.motion.history import Trail
from courier.world.model import Marker, Place

LOOK_M = 3.5  # from the place. Further off, the marker is too small to be read
LOOK_RAD = math.radians(45)  # to either side: the camera faces forward
LEAVE_ROUTE_M = 0.7
MOST_OFF_MAP_M = 1.0  # docking knows nothing of hazards, so it must not lead far from the route
PATIENCE_S = 25.0


class Approach:
    def __init__(self, place: Place, marker: Marker) -> None:
        self._place, self._marker, self._docking = place, marker, Machine(DOCKING)
        self._dock: Dock | None = None
        self.looking = False

    @property
    def dock(self) -> Pose | None:
        """In the odom frame, while the robot is to make for it rather than follow the route."""
        return self._dock.pose if self._dock and self._docking.state is Docking.DOCKING else None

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
        docking = self._docking
        if distance_m >= LOOK_M:
            self._dock = None
            docking.fire(Event.FAR_FROM_DOCK, now)
            return
        if not self._dock or (docking.state is Docking.ON_ROUTE and not self._dock.is_seen):
            self._dock = Dock(self._place, self._marker, estimate)
        if distance_m < LEAVE_ROUTE_M:
            docking.fire(Event.NEAR_DOCK, now)
        astray = estimate.map_from_odom.compose(self._dock.pose).distance(mapped) > MOST_OFF_MAP_M
        if astray or now - docking.since > PATIENCE_S:
            docking.fire(Event.DOCKING_FAILED, now)

    def is_docked(self, robot: Pose) -> bool:
        """`robot` is the odometry's pose."""
        dock = self.dock
        return bool(dock and robot.distance(dock) < DOCKED_M and abs(wrap(robot.yaw - dock.yaw)) < DOCKED_RAD)
