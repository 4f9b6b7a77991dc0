"""From readings to keyframes whose poses agree: track each scan, look for loops, and solve the graph."""

import math
from array import array
from collections import deque

import numpy as np

from courier.autonomy.clock import ClockJump
from courier.autonomy.localization.mapping.georeference import EarthTie
from courier.autonomy.localization.mapping.keyframe import Keyframe
from courier.autonomy.localization.mapping.loop_closure import LoopFinder
from courier.autonomy.localization.mapping.odometry_steps import MotionModel
from courier.autonomy.localization.mapping.pose_graph import PoseGraph
from courier.autonomy.localization.mapping.tracker import Tracker
from courier.core.geometry import Array, Pose, wrap
from courier.core.motion.odometry import Odometer
from courier.core.profile import Profile
from courier.core.readings import Fix, Imu, Message, Odometry, Scan
from courier.core.settings import LocalizationSettings

MAX_KEYFRAMES, MAX_SIDE_M = 20_000, 1000.0
MAX_WAITING = 3  # scans, for the odometry of their instant
FIX_AGE_S = 2.0
ITERATIONS, FINAL_ITERATIONS = 4, 50
# Each new keyframe pays for solving so many, and solving waits until it is paid for. So time grows linearly.
URGENT_BUDGET, ROUTINE_BUDGET, ROUTINE_KEYFRAMES = 200, 30, 10
URGENT_M = 0.15


class Slam:
    def __init__(self, profile: Profile, settings: LocalizationSettings) -> None:
        self._antenna = profile.gnss.pose if profile.gnss else Pose()
        self.odometer = Odometer(profile.body.turning_track_m)
        self.model = MotionModel(self.odometer)
        self.tracker = Tracker(profile.lidar, self.model)
        self.keyframes: list[Keyframe] = []
        self.graph = PoseGraph()
        self.earth = EarthTie(settings)
        self._loops = LoopFinder(self.keyframes, self.graph)
        self._scans: deque[Scan] = deque()
        self._fix: Fix | None = None
        self._rows = array("d")  # for each scan: its stamp as recorded, its keyframe, and its pose as seen from there
        self._clock_offset_s = 0.0
        self._unsolved, self._has_news, self._is_urgent = 0, False, False
        self.limit = ""  # the one that the map has reached, after which it grows no more

    def observe(self, reading: Message) -> None:
        match reading:
            case Odometry() | Imu():
                self.odometer.observe(reading)
            case Scan():
                self._scans.append(reading)
            case Fix():
                self._fix = reading
            case ClockJump():
                self._take_all()
                self._clock_offset_s = reading.offset_s

    def work(self) -> None:
        """Take in the scans whose odometry has come."""
        covered = latest.stamp if (latest := self.odometer.trail.latest) else -math.inf
        while self._scans and (self._scans[0].stamp <= covered or len(self._scans) > MAX_WAITING):
            self._take(self._scans.popleft())

    def finish(self) -> None:
        """Take in the scans that still wait, and solve the graph to the end."""
        self._take_all()
        if self.keyframes:
            self._solve(FINAL_ITERATIONS)

    def trajectory(self) -> Array:
        """Stamp, x, y and yaw on the map for each scan, in the order of their stamps."""
        rows = np.array(self._rows).reshape(-1, 5)
        stamps, keyframes, x, y, yaw = rows[np.argsort(rows[:, 0], kind="stable")].T
        from_x, from_y, from_yaw = self.graph.poses[keyframes.astype(int)].T
        offsets = np.exp(1j * from_yaw) * (x + 1j * y)
        return np.column_stack((stamps, from_x + offsets.real, from_y + offsets.imag, wrap(from_yaw + yaw)))

    def _take_all(self) -> None:
        while self._scans:
            self._take(self._scans.popleft())

    def _take(self, scan: Scan) -> None:
        keyframe = self.tracker.track(scan)
        if keyframe and not self.limit:
            self._add(keyframe)
        last, since = len(self.keyframes) - 1, self.keyframes[-1].pose.to(self.tracker.pose)
        self._rows.extend((scan.stamp - self._clock_offset_s, last, *since))
        if self._fix and abs(self._fix.stamp - scan.stamp) < FIX_AGE_S:
            base = since.compose(self.model.ahead(self._fix.stamp))
            self.earth.observe(self._fix, last, base.compose(self._antenna))
            self._fix, self._has_news = None, self._has_news or self.earth.has_fixes

    def _add(self, keyframe: Keyframe) -> None:
        self.graph.extend(self.keyframes[-1].pose.to(keyframe.pose) if self.keyframes else Pose(), keyframe.covariance)
        self.keyframes.append(keyframe)
        if loops := self._loops.find():
            for loop in loops:
                self.graph.close(loop)
            self._has_news = True
            closed = self.graph.pose(loops[-1].old).compose(loops[-1].step)
            if closed.distance(self.graph.pose(-1)) > URGENT_M or len(loops) > 1:
                # Until the graph is solved, new keyframes go on from where the loop says.
                self.graph.poses[-1], self._is_urgent = closed, True
        self._unsolved += 1
        size = len(self.graph)
        if size >= MAX_KEYFRAMES:
            self.limit = f"it has reached the limit of {MAX_KEYFRAMES:,} keyframes"
        elif np.ptp(self.graph.poses[:, :2], axis=0).max() > MAX_SIDE_M:
            self.limit = f"it has reached the limit of {MAX_SIDE_M:,.0f} m across"
        cost = size / URGENT_BUDGET if self._is_urgent else max(size / ROUTINE_BUDGET, ROUTINE_KEYFRAMES)
        if self._has_news and self._unsolved >= cost:
            self._solve(ITERATIONS)

    def _solve(self, iterations: int) -> None:
        self.graph.solve(self.earth.pins(self.graph), iterations)
        self._unsolved, self._has_news, self._is_urgent = 0, False, False
