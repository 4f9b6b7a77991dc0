"""The perception stage: each scan becomes a local map and tracked people, and each camera frame markers."""

import itertools
import math
from dataclasses import replace

import numpy as np

from courier.autonomy.clock import ClockJump
from courier.autonomy.ground.flattening import flattened
from courier.autonomy.ground.grazing import off_the_ground
from courier.autonomy.ground.height_map import HeightMapper
from courier.autonomy.ground.incline import Incline
from courier.autonomy.perception.classifier import Classifier
from courier.autonomy.perception.local_map import LocalMapper
from courier.autonomy.perception.markers import find_markers
from courier.autonomy.perception.people import PeopleTracker
from courier.autonomy.perception.robots import Robots
from courier.core.geometry import Pose, Twist, wrap
from courier.core.messages import Floor, Goal, Obstacles
from courier.core.motion.odometry import Odometer
from courier.core.profile import Profile
from courier.core.readings import CameraInfo, Cloud, Image, Imu, LidarCloud, Message, Odometry, Scan
from courier.core.settings import PerceptionSettings
from courier.core.visibility import View

BIAS_MEMORY_S, ROLLING_TRUST = 3.0, 0.02  # of standing still; and what a second of driving counts for
JOLT = 0.015  # a gradient


class Perceiver:
    def __init__(self, classifier: Classifier, profile: Profile, settings: PerceptionSettings) -> None:
        self._classifier, self._profile, self._settings = classifier, profile, settings
        self.is_looking = False  # frames are costly, so a host brings them only while this holds
        self._image: Image | None = None
        self._camera: CameraInfo | None = None
        self._odometer, self._pose = Odometer(profile.body.turning_track_m), Pose()
        self._bias_rps, self._bias_weight, self._incline = 0.0, 0.2, Incline()
        self._scan: Scan | None = None
        self._clouds: dict[type[Cloud], Cloud] = {}  # the newest of each sensor, until it is used
        self._forget()

    def _forget(self) -> None:
        settings, ids = self._settings, itertools.count()
        self._map, self._people = LocalMapper(settings), PeopleTracker(self._classifier, settings, ids)
        self._ground = HeightMapper(self._profile) if self._profile.sees_the_ground else None
        self._robots = Robots(self._profile, settings, ids) if settings.other_robots else None

    def observe(self, message: Message, now: float) -> None:
        match message:
            case Odometry() | Imu():
                self._odometer.observe(message)
                if isinstance(message, Imu) and (odometry := self._odometer.trail.latest):
                    self._incline.update(message, odometry.twist)
            case Cloud():
                self._clouds[type(message)] = message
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
        return [*self._cloud_results(), *self._scan_results(), *self._look()]

    def _cloud_results(self) -> list[Message]:
        """A 3D lidar's turn goes out as a scan, and comes back as one."""
        clouds, self._clouds, trail = self._clouds.values(), {}, self._odometer.trail
        for cloud in clouds if trail.latest else ():
            assert self._ground  # or the intake would have let none through
            self._ground.update(cloud, trail.pose_at(cloud.stamp), self._incline.at(cloud.stamp))
        return [flattened(cloud, self._profile) for cloud in clouds if isinstance(cloud, LidarCloud)]

    def _look(self) -> list[Message]:
        (image, self._image), camera, mount = (self._image, None), self._camera, self._profile.camera
        if not (image and camera and mount and image.pixels.shape[:2] == (camera.height_px, camera.width_px)):
            return []
        return [find_markers(image, camera, mount, self._settings.marker_size_m)]

    def _steady_pose(self, stamp: float) -> Pose:
        """In a frame that turns by the gyro, since two degrees of slip would make a wall five metres off seem to walk.

        The gyro's bias is what it differs from the wheels in the long run. They are best believed while they stand.
        """
        motion = self._odometer.advance(stamp)
        if motion.gyro_turn is not None and not motion.slipped_m:
            weight = motion.dt * (
                1.0 if Twist(motion.step.x / motion.dt, motion.step.yaw / motion.dt).is_still else ROLLING_TRUST
            )
            self._bias_weight = min(self._bias_weight + weight, max(BIAS_MEMORY_S, weight))
            excess_rps = wrap(motion.gyro_turn - motion.step.yaw) / motion.dt
            self._bias_rps += weight / self._bias_weight * (excess_rps - self._bias_rps)
        self._pose = self._pose.compose(motion.corrected(self._bias_rps))
        return self._pose

    def _off_the_ground(self, scan: Scan) -> Scan:
        """Without the returns that a jolt has sent into the ground."""
        lidar = self._profile.lidar
        body, ground = self._incline.at(scan.stamp + 0.5 / lidar.rate_hz)
        if lidar.is_3d or math.dist(body, ground) < JOLT:
            return scan
        return off_the_ground(scan, lidar, np.subtract(ground, body))

    def _scan_results(self) -> list[Message]:
        scan, self._scan = self._scan, None
        if scan is None or not (odometry := self._odometer.trail.latest):
            return []
        view, pose = View(self._off_the_ground(scan), self._profile.lidar), self._steady_pose(scan.stamp)
        (owners, people), caps, circles = self._people.update(view, pose), [], np.empty((0, 2))
        if self._robots:
            owners, people = self._robots.join(view, pose, owners, people)
            is_backing = odometry.twist.v < 0 and not odometry.twist.is_still
            caps.append(self._robots.speed_cap(pose, is_backing, scan.stamp))
            circles = self._robots.turning_circles()
        self._map.update(view, pose, owners, people)
        to_odom = (in_odom := self._odometer.trail.pose_at(scan.stamp)).compose(pose.inverse())
        people = replace(
            people, positions=to_odom.apply(people.positions), velocities=to_odom.rotate(people.velocities)
        )
        occupied = to_odom.apply(np.concatenate((self._map.points, circles)))
        obstacles, heights = Obstacles(scan.stamp, occupied), []
        if ground := self._ground:
            ground.release(view, in_odom)
            occupied, marks = occupied[~ground.are_ground(occupied)], ground.apart_from(people.positions)
            obstacles = Obstacles(scan.stamp, np.concatenate((occupied, marks)), len(marks))
            heights.append(ground.height_map)
        return [obstacles, self._map.cells(view, in_odom, obstacles.points), people, *heights, *caps]
