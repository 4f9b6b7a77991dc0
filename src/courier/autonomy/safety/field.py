"""The protective field: the ground that the body would sweep if it obeyed a command and then had to brake."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from courier.autonomy.ground.backing import backs_into_the_unseen
from courier.autonomy.ground.height_map import HeightMapper
from courier.autonomy.ground.incline import GRAVITY_MPS2
from courier.core.body import rectangle, shape_of
from courier.core.geometry import Array, Pose, Twist, norms
from courier.core.kernels import kernel
from courier.core.messages import STILL
from courier.core.motion.dynamics import Ramps, roll_out
from courier.core.motion.footprint import rims, swept_distances
from courier.core.motion.history import CommandLog
from courier.core.profile import Profile
from courier.core.readings import Odometry
from courier.core.visibility import View

STEP_S = 0.025
REACTION_S = 0.075  # a command stands this long, at most, before the gate looks again
SHARES = (1.0, 0.8, 0.6, 0.4, 0.2)  # of a command, tried in turn along its own arc
DELAY_SHARES = (0.25, 0.5, 0.75)  # of the longest
GRAZE_S = 1.0  # for this long, a return from inside the margin still counts
REMEMBERED_M = 0.02  # on top of the margin: close by, a step or a drop is known only through odometry
BLURRED_M = 0.08  # likewise for a 3D lidar, whose beams are averaged: that rounds off the corner of a low block
ONWARD_M = 0.2
LEVEL_SLOPE = 0.015  # a smaller one may be noise. From twice this it counts in full
BLIND_SECTOR_RAD = math.radians(5)  # beams that tell nothing leave a blind spot once they span twice this


class Verdict(NamedTuple):
    share: float  # of the command that is safe
    cause: str = ""  # what forbids more: "obstacle", "terrain", "unseen" or "unseen_ground"


def braking_mps2(profile: Profile, friction: float) -> float:
    """The deceleration that can be counted on."""
    return profile.envelope.braking_mps2 * min(1.0, friction / profile.envelope.min_friction)


def friction_downhill(profile: Profile, friction: float, descent: float) -> float:
    """That of level ground on which it would brake as it does down this slope."""
    if descent <= LEVEL_SLOPE or not friction:
        return friction
    pull = GRAVITY_MPS2 * min(descent, 2 * (descent - LEVEL_SLOPE)) / braking_mps2(profile, friction)
    return min(friction, profile.envelope.min_friction) * max(1 - pull, 0.0)


def turning_braking_mps2(profile: Profile, friction: float, twist: Twist) -> float:
    """The same in a turn. There the outer wheel has more speed to shed than the body, and no more grip."""
    outer_mps = abs(twist.v) + abs(twist.w) * profile.body.turning_track_m / 2
    return braking_mps2(profile, friction) * (abs(twist.v) / outer_mps if abs(twist.v) > 1e-6 else 1.0)


def safe_speed_mps(profile: Profile, friction: float) -> float:
    """The speed from which, on this ground, braking takes no more room than the profile's envelope."""
    return profile.limits.speed_mps * math.sqrt(braking_mps2(profile, friction) / profile.envelope.braking_mps2)


def stopping_time_s(profile: Profile, friction: float) -> float:
    """The longest that it takes from a zero command to rest. The friction must be above zero."""
    return profile.envelope.max_delay_s + safe_speed_mps(profile, friction) / braking_mps2(profile, friction)


class BrakingPaths:
    """The base may answer at once, or only after the longest delay and with a skid: both paths must be clear.

    So must some between them. In a sharp turn, a corner can strike what it would pass both sooner and later.
    """

    def __init__(
        self,
        profile: Profile,
        command: Twist,
        now: float,
        odometry: Odometry,
        sent: CommandLog,
        friction: float,
        origin: Pose,
    ) -> None:
        """The paths are given as seen from `origin`, a pose in the odom frame."""
        limits = profile.limits
        twist = STILL if odometry.twist.is_still else odometry.twist
        soon = sent.sampled(odometry.stamp, now, STEP_S)
        late = sent.sampled(odometry.stamp - profile.envelope.max_delay_s, now, STEP_S)
        fastest = max(abs(twist.v), abs(command.v), *map(abs, late[:, 0].tolist()))
        sharpest = max(abs(twist.w), abs(command.w))
        speed_up, turn = limits.acceleration_mps2, limits.turn_acceleration_rps2
        prompt = Ramps(speed_up, braking_mps2(profile, friction), turn)
        skidding = Ramps(speed_up, turning_braking_mps2(profile, friction, Twist(fastest, sharpest)), turn)
        braking_s = max(fastest / skidding.slow_down, limits.turn_rate_rps / turn)
        between = [(late[round((1 - share) * (len(late) - len(soon))) :], prompt) for share in DELAY_SHARES]
        self._command, self._cases = command, ((soon, prompt), *between, (late, skidding))
        self._steps = round((REACTION_S + braking_s) / STEP_S) + 1
        self.start = np.array((*origin.to(odometry.pose), *twist))
        self.reach_m = profile.body.turning_radius_m + 0.2 + fastest * STEP_S * (len(late) + self._steps)

    def after(self, share: float) -> Array:
        """The states along each path, if this share of the command is obeyed until the gate looks again."""
        v, w = map(float, self._command.scaled(share))
        return np.concatenate([_braking_path(self.start, *case, v, w, self._steps) for case in self._cases])


@kernel
def _braking_path(start: Array, pending: Array, ramps: Ramps, v: float, w: float, steps: int) -> Array:
    """The states under the pending commands, and then for `steps` more: briefly at v and w, and braking."""
    commands = np.zeros((len(pending) + steps, 2))
    for step in range(len(pending)):
        commands[step, 0], commands[step, 1] = pending[step, 0], pending[step, 1]
    for step in range(len(pending), len(pending) + round(REACTION_S / STEP_S)):
        commands[step, 0], commands[step, 1] = v, w
    return roll_out(start, commands, STEP_S, ramps)


@kernel
def _guarded(points: Array, start: Array, reach_m: float, margin_m: float, hull: Array) -> tuple[Array, Array]:
    """The points within reach, and how near the body may come to each.

    That is the margin. Once something is inside it the robot may still slide past or back away, but come no nearer.
    """
    near, count = np.empty_like(points), 0
    for point in points:
        if (point[0] - start[0]) ** 2 + (point[1] - start[1]) ** 2 < reach_m**2:
            near[count, 0], near[count, 1], count = point[0], point[1], count + 1
    distances = swept_distances(start.reshape(1, -1), near[:count], hull)
    limit_m = min(margin_m, max(distances.min() - 0.01, margin_m / 2)) if count else margin_m
    return near[:count], np.minimum(limit_m, distances - 1e-6)


@kernel
def _intrudes(path: Array, points: Array, allowed: Array, hull: Array) -> bool:
    return bool((swept_distances(path, points, hull) < allowed).any())


def _placed(path: Array, frame: Pose) -> Array:
    return np.column_stack((frame.apply(path[:, :2]), path[:, 2] + frame.yaw, path[:, 3:]))


class ProtectiveField:
    def __init__(self, profile: Profile) -> None:
        self._profile, lidar = profile, profile.lidar
        self._bridged_rad = BLIND_SECTOR_RAD + math.radians(lidar.widest_mask_deg)
        # It stops while it can still see, even if the lidar's least range reaches past the bumper.
        blind_m = lidar.x_m + lidar.range_min_m - profile.envelope.margin_m
        self._blind_m = max(blind_m - profile.body.front_m, 0.0)
        ring = rectangle(blind_m, profile.body.side_m) if self._blind_m else ()
        self._hull = shape_of((*map(tuple, profile.body.outline.tolist()), *ring)).hull
        self._mark_margin_m = profile.envelope.margin_m + REMEMBERED_M + BLURRED_M * lidar.is_3d
        self._grazes: dict[float, Array] = {}  # by their scan's stamp, in the odom frame

    def judge(
        self,
        command: Twist,
        now: float,
        odometry: Odometry,
        sent: CommandLog,
        view: View,
        seen_from: Pose,
        friction: float,
        others: Sequence[tuple[View, Pose]] = (),
        ground: HeightMapper | None = None,
        has_lost_a_lidar: bool = False,
    ) -> Verdict:
        """How much of `command` the robot can obey and still stop short. `seen_from` is the scan's odom pose.

        `others` has the same two for each further lidar.
        """
        others = [(other, seen_from.to(pose)) for other, pose in others]
        returns = np.concatenate((view.points, *(pose.apply(other.points) for other, pose in others)))
        profile, hull = self._profile, self._hull
        paths = BrakingPaths(profile, command, now, odometry, sent, friction, seen_from)
        returns = self._with_grazes(returns, view.stamp, seen_from, paths.start)
        reach_m = paths.reach_m + self._blind_m
        points, allowed = _guarded(returns, paths.start, reach_m, profile.envelope.margin_m, hull)
        marks = seen_from.inverse().apply(ground.points) if ground else returns[:0]
        marks, clear_of = _guarded(marks, paths.start, reach_m, self._mark_margin_m, hull)
        heights = ground.height_map if ground and command.v < 0 else None
        sees_all_round = view.widest_gap_rad < BLIND_SECTOR_RAD
        if sees_all_round and not (len(points) or len(marks) or heights):
            return Verdict(1.0)

        cause = ""
        for share in SHARES:
            path = paths.after(share)
            if _intrudes(path, points, allowed, hull):
                cause = "obstacle"
            elif _intrudes(path, marks, clear_of, hull):
                cause = "terrain"
            elif heights and backs_into_the_unseen(_placed(path, seen_from), heights, profile.body):
                cause = "unseen_ground"
            elif not (
                sees_all_round or self._is_in_sight(self._new_ground(path, command, has_lost_a_lidar), view, others)
            ):
                cause = "unseen"
            else:
                return Verdict(share, cause)
        return Verdict(0.0, cause)

    def _with_grazes(self, returns: Array, stamp: float, seen_from: Pose, start: Array) -> Array:
        """Or a driver who keeps pushing gains a little with each scan that noise flatters, until the body touches."""
        earlier = self._grazes = {at: points for at, points in self._grazes.items() if 0 <= stamp - at < GRAZE_S}
        gaps_m = swept_distances(start.reshape(1, -1), returns, self._profile.body.hull)
        if (is_inside := gaps_m < self._profile.envelope.margin_m).any():
            self._grazes = earlier | {stamp: seen_from.apply(returns[is_inside])}
        return np.concatenate((returns, *map(seen_from.inverse().apply, earlier.values())))

    def _new_ground(self, path: Array, command: Twist, has_lost_a_lidar: bool) -> Array:
        """Points on the ground that must be in sight. It goes on a little, or the robot could creep into a blind spot.

        Many a robot can never see its own turning circle. But one that should, and now cannot, may not swing into it.
        """
        body, start = self._profile.body, Pose(*path[0, :3])
        radius_m, outline = body.turning_radius_m, rims(path[::3], body.outline)
        if has_lost_a_lidar:
            v, w = command.scaled(ONWARD_M / (abs(command.v) + abs(command.w) * radius_m))
            outline = np.concatenate((outline, rims(np.array([start.compose(Pose(v, v * w / 2, w))]), body.outline)))
            return outline[swept_distances(path[:1], outline, body.hull) > self._profile.envelope.margin_m / 2]
        onward = start.apply(np.array([(math.copysign(radius_m, command.v), 0.0)] * bool(command.v)).reshape(-1, 2))
        return np.concatenate((outline[norms(outline - start.xy) > radius_m + 0.002], onward))

    def _is_in_sight(self, new_ground: Array, view: View, others: Sequence[tuple[View, Pose]]) -> bool:
        unseen = new_ground[np.isnan(view.free_beyond(new_ground, self._bridged_rad))]
        for other, pose in others:  # it must see past the point, since the robot's own body may be in its way
            unseen = unseen[~(other.free_beyond(pose.inverse().apply(unseen), BLIND_SECTOR_RAD) > 0)]
        return not len(unseen)
