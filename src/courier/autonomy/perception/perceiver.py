"""The perception stage: each scan becomes fixed obstacles and tracked people, and each camera frame markers."""

import itertools
from dataclasses import replace

import numpy as np

from courier.autonomy.clock import ClockJump
from courier.autonomy.perception.detection import detect
from courier.autonomy.perception.grid import ObstacleGrid
from courier.autonomy.perception.markers import find_markers
from courier.autonomy.perception.motion_detector import MotionDetector
from courier.autonomy.perception.robots import Robots
from courier.autonomy.perception.tracker import Tracker
from courier.core.geometry import Pose
from courier.core.messages import Floor, Goal, Obstacles
from courier.core.motion.odometry import Odometer
from courier.core.profile import Profile
from courier.core.readings import CameraInfo, Image, Imu, Message, Odometry, Scan
from courier.core.settings import PerceptionSettings
from courier.core.visibility import View


class Perceiver:
    def __init__(self, profile: Profile, settings: PerceptionSettings) -> None:
        self._profile, self._settings = profile, settings
        self.is_looking = False  # frames are costly, so a host brings them only while this holds
        self._image: Image | None = None
        self._camera: CameraInfo | None = None
        self._odometer, self._pose = Odometer(profile.body.wheel_track_m), Pose()
        self._scan: Scan | None = None
        self._forget()

    def _forget(self) -> None:
        settings, ids = self._settings, itertools.count()
        self._grid, self._motion_detector = ObstacleGrid(settings), MotionDetector(Tracker(settings.coast_s, ids))
        self._robots = Robots(self._profile, settings, ids) if settings.other_robots else None

    def observe(self, message: Message, now: float) -> None:
        match message:
            case Odometry() | Imu():
                self._odometer.observe(message)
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
        return [*self._scan_results(), *self._look()]

    def _look(self) -> list[Message]:
        (image, self._image), camera, mount = (self._image, None), self._camera, self._profile.camera
        if not (image and camera and mount and image.pixels.shape[:2] == (camera.height_px, camera.width_px)):
            return []
        return [find_markers(image, camera, mount, self._settings.marker_size_m)]

    def _steady_pose(self, stamp: float) -> Pose:
        """In a frame that does not turn with the wheels when they slip (gyrodometry: Borenstein and Feng, 1996).

        Two degrees of slip would make a wall five metres off seem to walk. Without slip, the gyro's bias stays out.
        """
        motion = self._odometer.advance(stamp)
        self._pose = self._pose.compose(motion.corrected() if motion.slipped_m else motion.step)
        return self._pose

    def _scan_results(self) -> list[Message]:
        scan, self._scan = self._scan, None
        if scan is None or not (odometry := self._odometer.trail.latest):
            return []
        view, pose = View(scan, self._profile.lidar), self._steady_pose(scan.stamp)
        owners = self._motion_detector.update(
            view, pose, *detect(view.points, view.origin, self._settings.person_radius_m)
        )
        people, caps, circles = self._motion_detector.tracker.people(), [], np.empty((0, 2))
        if self._robots:
            owners, people = self._robots.join(view, pose, owners, people)
            is_backing = odometry.twist.v < 0 and not odometry.twist.is_still
            caps.append(self._robots.speed_cap(pose, is_backing, scan.stamp))
            circles = self._robots.turning_circles()
        self._grid.update(view, pose, owners, people)
        to_odom = self._odometer.trail.pose_at(scan.stamp).compose(pose.inverse())
        people = replace(
            people, positions=to_odom.apply(people.positions), velocities=to_odom.rotate(people.velocities)
        )
        return [Obstacles(scan.stamp, to_odom.apply(np.concatenate((self._grid.points, circles)))), people, *caps]
