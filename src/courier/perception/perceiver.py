"""The perception stage: each scan becomes fixed obstacles and tracked people, and each camera frame markers."""

from collections import deque
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from courier.geometry import Array, Pose, norms
from courier.lidar import View
from courier.messages import Goal, Obstacles
from courier.motion.history import CLOCK_JUMP_S
from courier.perception.detection import detect
from courier.perception.grid import NOBODY, ObstacleGrid
from courier.perception.gyrodometry import Gyrodometry
from courier.perception.markers import find_markers
from courier.perception.tracker import Tracker
from courier.readings import CameraInfo, Image, Imu, Message, Odometry, Scan
from courier.robot import Profile
from courier.settings import PerceptionSettings

LOOK_BACK_S = (0.2, 0.5)  # long enough for a brisk and a slow walker to leave the spot where they stood
MOVED_M = 0.15


class _Sweep(NamedTuple):
    view: View
    pose: Pose
    points: Array  # in the steady frame
    labels: Array  # which detection each belongs to
    centres: Array


class Perceiver:
    def __init__(self, profile: Profile, settings: PerceptionSettings) -> None:
        self._profile, self._settings = profile, settings
        self.is_looking = False  # frames are dear, so a host brings them only while this holds
        self._image: Image | None = None
        self._camera: CameraInfo | None = None
        self._motion = Gyrodometry()
        self._scan: Scan | None = None
        self._forget()

    def _forget(self) -> None:
        self._grid, self._tracker = ObstacleGrid(self._settings), Tracker(self._settings.coast_s)
        self._past: deque[_Sweep] = deque(maxlen=30)

    def observe(self, message: Message, now: float) -> None:
        match message:
            case Odometry() | Imu():
                self._motion.observe(message)
            case Scan():
                self._scan = message
            case Goal():
                self.is_looking = message.looking and self._profile.camera is not None
            case CameraInfo():
                self._camera = message
            case Image():
                self._image = message

    def step(self, now: float) -> list[Message]:
        return [*self._survey(), *self._look()]

    def _look(self) -> list[Message]:
        (image, self._image), camera, mount = (self._image, None), self._camera, self._profile.camera
        if not (image and camera and mount and image.pixels.shape[:2] == (camera.height_px, camera.width_px)):
            return []
        return [find_markers(image, camera, mount, self._settings.marker_size_m)]

    def _survey(self) -> list[Message]:
        scan, self._scan = self._scan, None
        if scan is None or not (poses := self._motion.poses_at(scan.stamp)):
            return []
        if self._past and scan.stamp < self._past[0].view.stamp - CLOCK_JUMP_S:
            self._forget()
        view, (pose, odom_pose) = View(scan, self._profile.lidar), poses
        centres, labels = detect(view.points, view.origin, self._settings.person_radius_m)
        sweep = _Sweep(view, pose, pose.apply(view.points), labels, pose.apply(centres))
        ids = self._tracker.update(scan.stamp, sweep.centres, self._have_moved(sweep))
        self._past.appendleft(sweep)
        people = self._tracker.people()
        self._grid.update(view, pose, np.append(ids, NOBODY)[labels], people)
        to_odom = odom_pose.compose(pose.inverse())
        people = replace(
            people, positions=to_odom.apply(people.positions), velocities=to_odom.rotate(people.velocities)
        )
        return [Obstacles(scan.stamp, to_odom.apply(self._grid.points)), people]

    def _have_moved(self, present: _Sweep) -> Array:
        """Which detections stand where an earlier scan saw nothing, or next to a spot that has since been left."""
        moved = np.zeros(len(present.centres), bool)
        for age_s in LOOK_BACK_S:
            earlier = next((s for s in self._past if 0 <= present.view.stamp - age_s + 0.01 - s.view.stamp < 1), None)
            if earlier:
                moved |= _seen_through(present, earlier)
                vacated = earlier.centres[_seen_through(earlier, present)]
                moved |= (norms(present.centres[:, None] - vacated[None]) < 0.1 + 1.7 * age_s).any(axis=1)
        return moved


def _seen_through(sweep: _Sweep, other: _Sweep) -> Array:
    """For each detection in `sweep`, whether the `other` scan saw free space where much of it is."""
    part = sweep.labels >= 0
    free = other.view.free_beyond(other.pose.inverse().apply(sweep.points[part])) > MOVED_M
    labels, count = sweep.labels[part], len(sweep.centres)
    return np.bincount(labels, free, count) > 0.4 * np.bincount(labels, minlength=count)
