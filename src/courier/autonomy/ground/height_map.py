"""What the clouds have shown of the ground round the robot, kept for when it is out of their sight."""

import math

import numpy as np

from courier.autonomy.ground import tracing as t
from courier.autonomy.ground.flattening import smoothed
from courier.autonomy.ground.incline import Lean
from courier.autonomy.ground.tracing import Outlook, Trace, polar, trace
from courier.core.geometry import Array, Pose, norms
from courier.core.kernels import inlined, kernel
from courier.core.messages import Footing, HeightMap
from courier.core.profile import Profile
from courier.core.readings import Cloud, DepthCloud, LidarCloud
from courier.core.visibility import View

SIZE, CELL_M = HeightMap.SIZE, 0.2
MARK_M, KEPT_M = 0.05, 5.0  # one mark is kept in each square of the first, for as long as it is within the second
SUREST = 4  # so many frames must show drivable ground to clear a mark that as many have made
OVERHEAD_M = 1.2  # nearer than this, a sensor may look under an overhang that is higher than itself
RELEASED_M = 0.45  # an attached mark goes when no return is this near
SCANNED_M, SCANNED_PER_M = (
    0.05,
    0.012,
)  # a mark this near to a return is the same thing. It grows with the range squared
STRIDE_M = 0.6
AHEAD_RAD, AHEAD_M = math.radians(15), (1.0, 2.0)
STRENGTH = t.IS_ATTACHED + 1  # a further column of a mark


class HeightMapper:
    """All is in the odom frame."""

    def __init__(self, profile: Profile) -> None:
        sensors = {DepthCloud: profile.depth, LidarCloud: profile.lidar if profile.lidar.is_3d else None}
        self._outlooks = {kind: Outlook.of(profile, sensor) for kind, sensor in sensors.items() if sensor}
        self._box = profile.body.box
        self.marks = np.empty((0, STRENGTH + 1))
        self.descent = 0.0  # the steepest mean slope down, from here to the end of a stop ahead
        self._heights_m, self._corner = np.full((SIZE, SIZE), np.nan, np.float32), (0, 0)  # the corner is in cells
        self.stamp, self._pose, self._altitude_m = 0.0, Pose(), 0.0
        self._returns = np.empty((0, 2))  # of the last scan
        self._meeting: tuple[Array, Outlook, Pose] | None = None

    @property
    def points(self) -> Array:
        """Of the steps, drops and overhangs."""
        return self.marks[:, :2]

    def update(self, cloud: Cloud, pose: Pose, lean: Lean) -> None:
        """`cloud` is in the base frame, which has this pose."""
        outlook, pose = self._outlooks[type(cloud)], Pose._make(map(float, pose))
        points = smoothed(cloud.points, outlook[:3]) if isinstance(cloud, LidarCloud) else cloud.points
        column, row = (
            (pose.compose(Pose(outlook.x + outlook.near_m / 2)).xy // CELL_M - self._corner)
            .astype(int)
            .clip(0, SIZE - 1)
        )
        traced = trace(points, lean, outlook, bool(np.isnan(self._heights_m[row, column])))
        self._altitude_m += self._pose.to(pose).x * lean.body[0]
        self.stamp, self._pose, self._meeting = cloud.stamp, pose, (traced.meets_m, outlook, pose)
        self.marks, self.descent = (
            _remembered(self.marks, self._returns, traced, outlook, *pose),
            _descent(traced, outlook),
        )
        corner = round(pose.x / CELL_M) - SIZE // 2, round(pose.y / CELL_M) - SIZE // 2
        under = self._altitude_m, tuple(self._box)
        self._heights_m = _painted(self._heights_m, self._corner, corner, traced, outlook, *pose, *under)
        self._corner = corner

    def release(self, view: View, pose: Pose) -> None:
        """Forget the feet of whoever has walked off, given a scan from this pose."""
        self._returns = pose.apply(view.points)
        self.marks = self.marks[_are_held(self.marks, self._returns)]

    def apart_from(self, people: Array) -> Array:
        """The points, but for the feet of people at these positions."""
        is_near = (norms(self.points[:, None] - people) < STRIDE_M).any(axis=1)
        return self.points[~(is_near & (self.marks[:, t.IS_ATTACHED] > 0))]

    def are_ground(self, returns: Array) -> Array:
        """Which of a planar lidar's returns are where the ground rises into its beams."""
        if not self._meeting:
            return np.zeros(len(returns), bool)
        meets_m, outlook, pose = self._meeting
        return _are_beyond(returns, meets_m, outlook, *pose)

    @property
    def height_map(self) -> HeightMap:
        footings = np.where(np.isnan(self._heights_m), Footing.UNSEEN, Footing.DRIVABLE).astype(np.uint8)
        cells = (self.points // CELL_M - self._corner).astype(int)
        inside = ((cells >= 0) & (cells < SIZE)).all(axis=1)
        footings[cells[inside, 1], cells[inside, 0]] = self.marks[inside, t.FOOTING]
        corner = CELL_M * self._corner[0], CELL_M * self._corner[1]
        return HeightMap(self.stamp, corner, CELL_M, footings, self._heights_m - np.float32(self._altitude_m))


@inlined
def _in_view(px: float, py: float, outlook: Outlook, x: float, y: float, cos: float, sin: float) -> tuple[int, float]:
    return polar(cos * (px - x) + sin * (py - y), cos * (py - y) - sin * (px - x), outlook)


@kernel
def _remembered(old: Array, returns: Array, traced: Trace, outlook: Outlook, x: float, y: float, yaw: float) -> Array:
    """The new marks that no scan shows, and the old ones that stand.

    Seeing one again strengthens it, and seeing ground there weakens it.
    """
    marks, count, rows = np.empty((len(traced.marks) + len(old), old.shape[1])), 0, dict()  # noqa: C408
    cos, sin = math.cos(yaw), math.sin(yaw)
    for mark in traced.marks:
        px, py = x + cos * mark[0] - sin * mark[1], y + sin * mark[0] + cos * mark[1]
        square = math.floor(px / MARK_M), math.floor(py / MARK_M)
        same_m = SCANNED_M + SCANNED_PER_M * ((mark[0] - outlook.x) ** 2 + (mark[1] - outlook.y) ** 2)
        if square not in rows and (mark[t.FOOTING] == Footing.DROP.value or not _is_near(px, py, returns, same_m)):
            marks[count] = px, py, mark[t.HEIGHT], mark[t.FOOTING], mark[t.IS_ATTACHED], 1.0
            rows[square], count = count, count + 1
    for mark in old:
        square = math.floor(mark[0] / MARK_M), math.floor(mark[1] / MARK_M)
        if square in rows:
            again = marks[rows[square]]
            again[STRENGTH] = min(mark[STRENGTH] + 1, SUREST)
            again[t.IS_ATTACHED] *= mark[t.IS_ATTACHED]
            if math.hypot(mark[0] - x, mark[1] - y) < math.hypot(again[0] - x, again[1] - y):
                again[:2] = mark[:2]  # close up, only the top is in sight and not its edge
            continue
        sector, range_m = _in_view(mark[0], mark[1], outlook, x, y, cos, sin)
        number, marks[count] = min(int(range_m / t.BIN_M), t.BINS - 2), mark
        if mark[t.HEIGHT] < outlook.z or range_m > OVERHEAD_M:
            marks[count, STRENGTH] -= traced.is_dense[sector, number] and traced.is_dense[sector, number + 1]
        count += marks[count, STRENGTH] > 0 and range_m < KEPT_M
    return marks[:count]


@kernel
def _painted(
    old: Array,
    old_corner: tuple[int, int],
    corner: tuple[int, int],
    traced: Trace,
    outlook: Outlook,
    x: float,
    y: float,
    yaw: float,
    altitude_m: float,
    box: tuple[float, ...],
) -> Array:
    """The heights about a new corner, with the ground that is in sight and that under the robot."""
    heights_m, cos, sin = np.full_like(old, np.nan), math.cos(yaw), math.sin(yaw)
    for row in range(SIZE):
        for column in range(SIZE):
            old_row, old_column = row + corner[1] - old_corner[1], column + corner[0] - old_corner[0]
            if 0 <= old_row < SIZE and 0 <= old_column < SIZE:
                heights_m[row, column] = old[old_row, old_column]
            dx, dy = (corner[0] + column + 0.5) * CELL_M - x, (corner[1] + row + 0.5) * CELL_M - y
            ahead, aside = cos * dx + sin * dy, cos * dy - sin * dx
            if abs(ahead - box[0]) < box[2] and abs(aside - box[1]) < box[3] + CELL_M / 2:
                heights_m[row, column] = altitude_m
            elif (ahead - outlook.x) ** 2 + (aside - outlook.y) ** 2 < t.MARKING_M**2:
                sector, range_m = polar(ahead, aside, outlook)
                height_m = traced.heights_m[sector, int(range_m / t.BIN_M)]
                if not np.isnan(height_m):
                    heights_m[row, column] = altitude_m + height_m
    return heights_m


@kernel
def _descent(traced: Trace, outlook: Outlook) -> float:
    ahead, span, steepest = polar(outlook.x + 1, outlook.y, outlook)[0], round(AHEAD_RAD / t.SECTOR_RAD), 0.0
    for range_m in AHEAD_M:
        heights_m = traced.heights_m[max(ahead - span, 0) : ahead + span, int(range_m / t.BIN_M)]
        if not np.isnan(heights_m).all():
            steepest = max(steepest, -np.nanmean(heights_m) / (range_m + outlook.x))
    return steepest


@kernel
def _are_held(marks: Array, returns: Array) -> Array:
    held = marks[:, t.IS_ATTACHED] == 0
    for row in np.flatnonzero(~held):
        held[row] = _is_near(marks[row, 0], marks[row, 1], returns, RELEASED_M)
    return held


@kernel
def _is_near(x: float, y: float, points: Array, within_m: float) -> bool:
    for i in range(len(points)):  # noqa: SIM110
        if (points[i, 0] - x) ** 2 + (points[i, 1] - y) ** 2 < within_m**2:
            return True
    return False


@kernel
def _are_beyond(points: Array, limits_m: Array, outlook: Outlook, x: float, y: float, yaw: float) -> Array:
    beyond, cos, sin = np.empty(len(points), np.bool_), math.cos(yaw), math.sin(yaw)
    for i in range(len(points)):
        sector, range_m = _in_view(points[i, 0], points[i, 1], outlook, x, y, cos, sin)
        beyond[i] = range_m > limits_m[sector]
    return beyond
