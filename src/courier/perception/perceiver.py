"""The perception stage: each scan becomes fixed obstacles and tracked people, and each camera frame markers."""

import itertools
from dataclasses import replace

import numpy as np

from courier.clock import ClockJump
from courier.lidar import View
from courier.messages import Floor, Goal, Obstacles
from courier.perception.detection import detect
from courier.perception.grid import ObstacleGrid
from courier.perception.gyrodometry import Gyrodometry
from courier.perception.lookout import Lookout
from courier.perception.markers import find_markers
from courier.perception.robots import Robots
from courier.perception.tracker import Tracker
from courier.readings import CameraInfo, Image, Imu, Message, Odometry, Scan
from courier.robot import Profile
from courier.settings import PerceptionSettings


class Perceiver:
    def __init__(self, profile: Profile, settings: PerceptionSettings) -> None:
        self._profile, self._settings = profile, settings
        self.is_looking = False  # frames are dear, so a host brings them only while this holds
        self._image: Image | None = None
        self._camera: CameraInfo | None = None
        self._motion = Gyrodometry()
        self._scan: Scan | None = None
        self._is_backing = False
        self._forget()

    def _forget(self) -> None:
        settings, ids = self._settings, itertools.count()
        self._grid, self._lookout = ObstacleGrid(settings), Lookout(Tracker(settings.coast_s, ids))
        self._robots = Robots(self._profile, settings, ids) if settings.other_robots else None

    def observe(self, message: Message, now: float) -> None:
        match message:
            case Odometry():
                self._motion.observe(message)
                self._is_backing = message.twist.v < 0 and not message.twist.is_still
            case Imu():
                self._motion.observe(message)
            case Scan():
                self._scan = message
            case Goal():
                self.is_looking = message.looking and self._profile.camera is not None
            case Floor() | ClockJump():
                self._forget()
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
        view, (pose, odom_pose) = View(scan, self._profile.lidar), poses
        owners = self._lookout.update(view, pose, *detect(view.points, view.origin, self._settings.person_radius_m))
        people, caps, circles = self._lookout.tracker.people(), [], np.empty((0, 2))
        if self._robots:
            owners, people = self._robots.join(view, pose, owners, people)
            caps.append(self._robots.speed_cap(pose, self._is_backing, scan.stamp))
            circles = self._robots.turning_circles()
        self._grid.update(view, pose, owners, people)
        to_odom = odom_pose.compose(pose.inverse())
        people = replace(
            people, positions=to_odom.apply(people.positions), velocities=to_odom.rotate(people.velocities)
        )
        return [Obstacles(scan.stamp, to_odom.apply(np.concatenate((self._grid.points, circles)))), people, *caps]
