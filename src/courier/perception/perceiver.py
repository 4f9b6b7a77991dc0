"""The perception stage: each scan becomes fixed obstacles and tracked people."""

from collections import deque
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from courier.geometry import Array, Pose, norms
from courier.lidar import View
from courier.messages import Obstacles
from courier.perception.detection import detect
from courier.perception.grid import NOBODY, ObstacleGrid
from courier.perception.gyrodometry import Gyrodometry
from courier.perception.tracker import Tracker
from courier.readings import Imu, Message, Odometry, Scan
from courier.robot import Mount
from courier.settings import PerceptionSettings

LOOK_BACK_S = (0.2, 0.5)  # long enough for a brisk and a slow walker to leave the spot where they stood
MOVED_M = 0.15


class _Sighting(NamedTuple):
    view: View
    pose: Pose
    points: Array  # in the steady frame
    labels: Array  # which detection each belongs to
    centres: Array


class Perceiver:
    def __init__(self, lidar: Mount, settings: PerceptionSettings) -> None:
        self._lidar, self._settings = lidar, settings
        self._motion = Gyrodometry()
        self._scan: Scan | None = None
        self._grid, self._tracker = ObstacleGrid(settings), Tracker(settings.coast_s)
        self._past: deque[_Sighting] = deque(maxlen=30)

    def observe(self, message: Message, now: float) -> None:
        match message:
            case Odometry() | Imu():
                self._motion.observe(message)
            case Scan():
                self._scan = message

    def step(self, now: float) -> list[Message]:
        scan, self._scan = self._scan, None
        if scan is None or not (poses := self._motion.poses_at(scan.stamp)):
            return []
        view, (pose, odom_pose) = View(scan, self._lidar), poses
        centres, labels = detect(view.points, view.origin, self._settings.person_radius_m)
        sighting = _Sighting(view, pose, pose.apply(view.points), labels, pose.apply(centres))
        ids = self._tracker.update(scan.stamp, sighting.centres, self._have_moved(sighting))
        self._past.appendleft(sighting)
        people = self._tracker.people()
        self._grid.update(view, pose, np.append(ids, NOBODY)[labels], people)
        to_odom = odom_pose.compose(pose.inverse())
        people = replace(
            people, positions=to_odom.apply(people.positions), velocities=to_odom.rotate(people.velocities)
        )
        return [Obstacles(scan.stamp, to_odom.apply(self._grid.points)), people]

    def _have_moved(self, present: _Sighting) -> Array:
        """Which detections stand where an earlier scan saw nothing, or next to a spot that has since been left."""
        moved = np.zeros(len(present.centres), bool)
        for age_s in LOOK_BACK_S:
            earlier = next((s for s in self._past if 0 <= present.view.stamp - age_s + 0.01 - s.view.stamp < 1), None)
            if earlier:
                moved |= _seen_through(present, earlier)
                vacated = earlier.centres[_seen_through(earlier, present)]
                moved |= (norms(present.centres[:, None] - vacated[None]) < 0.1 + 1.7 * age_s).any(axis=1)
        return moved


def _seen_through(sighting: _Sighting, other: _Sighting) -> Array:
    """For each detection in `sighting`, whether the `other` scan saw free space where much of it is."""
    part = sighting.labels >= 0
    free = other.view.free_beyond(other.pose.inverse().apply(sighting.points[part])) > MOVED_M
    labels, count = sighting.labels[part], len(sighting.centres)
    return np.bincount(labels, free, count) > 0.4 * np.bincount(labels, minlength=count)
