"""Following the other robots of a fleet by lidar alone, and keeping to a speed that is safe among them.

Each gate takes the world as still, so two robots that drive at each other would both count on the whole gap to stop in.
Here each counts on only half of it.
"""

import math
from collections.abc import Iterator

import numpy as np

from courier.autonomy.perception.detection import Candidates, Clusters, pieces
from courier.autonomy.perception.scan_history import ScanHistory
from courier.autonomy.perception.tracker import Tracker
from courier.core.geometry import Array, Pose, norms
from courier.core.kernels import kernel
from courier.core.messages import People, SpeedCap
from courier.core.motion.footprint import swept_distances
from courier.core.profile import Profile
from courier.core.settings import PerceptionSettings
from courier.core.visibility import View

DETECTION_NOISE_M = 0.06  # a box shows another outline from every side
SIZE_SLACK_M = 0.12
MOVING_SCANS = 2  # in which it must be seen to move
GAP_M, GAP_RAD = 0.22, 0.015  # its returns lie this far apart on a side that is seen at a slant
NOTICING_S = 0.2  # from a scan to the gate's use of the cap that follows from it
CREEPING_MPS = 0.12  # always allowed, or two robots that are close could never part
SLOW_MPS = 0.4
ABEAM_SHARE = 0.5  # of its speed, at which a robot is taken to close on one beside it: either may swerve
_CIRCLE = np.exp(2j * np.pi * np.arange(32) / 32).view(float).reshape(-1, 2)


class Robots:
    """Whatever is the size of this robot slows it down. What has once been seen to move is given room too."""

    def __init__(self, profile: Profile, settings: PerceptionSettings, ids: Iterator[int]) -> None:
        self._profile, self._person_radius_m = profile, settings.person_radius_m
        self._history, self._tracker = ScanHistory(), Tracker(settings.coast_s, ids)

    def join(self, view: View, pose: Pose, owners: Array, people: People) -> tuple[Array, People]:
        """Add the robots that drive to a scan's people, and to the `owners` of its returns, so that they get room."""
        body = self._profile.body
        centres, labels = detect_robots(view.points, view.origin, *body.box[2:], self._person_radius_m)
        clusters = Clusters(centres, np.full(len(centres), body.width_m), labels)
        alone = Candidates(np.arange(len(centres)).repeat(2).reshape(-1, 2), np.full(len(centres), DETECTION_NOISE_M))
        evidence = self._history.update(view, pose, clusters)
        ours = self._tracker.update(view.stamp, pose, clusters, alone, evidence)
        tracks = self._tracker.tracks
        tracks["is_mover"] |= tracks["moves"] >= MOVING_SCANS
        robots = self._tracker.movers()
        driving = robots.are_moving
        # Its end or its corner may pass for a person. Anyone who is truly this near to it stays an obstacle.
        apart_m = norms(people.positions[:, None] - robots.positions[driving])
        doubles = (apart_m < body.turning_radius_m + self._person_radius_m).any(axis=1)
        rows = zip([*vars(people).values()][1:], [*vars(robots).values()][1:], strict=True)
        everyone = People(people.stamp, *(np.concatenate((one[~doubles], other[driving])) for one, other in rows))
        return np.where(np.isin(ours, robots.ids[driving]), ours, owners), everyone

    def speed_cap(self, pose: Pose, is_backing: bool, stamp: float) -> SpeedCap:
        others = pose.inverse().apply(self._tracker.tracks["position"])
        return SpeedCap(stamp, "robots", passing_speed_mps(self._profile, others, is_backing), "a robot may be near")

    def turning_circles(self) -> Array:
        """Points round each robot that stands or creeps. No cap on its speed keeps it from turning on the spot."""
        robots = self._tracker.movers()
        slow = robots.positions[norms(robots.velocities) < SLOW_MPS]
        return (slow[:, None] + self._profile.body.turning_radius_m * _CIRCLE).reshape(-1, 2)


@kernel
def detect_robots(
    points: Array, origin: Array, half_length: float, half_width: float, person_radius_m: float
) -> tuple[Array, Array]:
    """The centres of things of the robot's own size, and each return's index into them, or −1."""
    labels, centres, found = np.full(len(points), -1), np.empty((len(points), 2)), 0
    radius_m = math.hypot(half_length, half_width)
    order, runs = pieces(points, origin, person_radius_m, GAP_M, GAP_RAD)
    for first, end in runs:
        run = points[order[first:end]]
        mean = run.sum(axis=0) / len(run)
        away = (mean - origin) / (math.hypot(mean[0] - origin[0], mean[1] - origin[1]) + 1e-9)
        chord = run[-1] - run[0]
        across_m = abs(chord[0] * away[1] - chord[1] * away[0])
        if across_m > 2 * half_width - SIZE_SLACK_M and math.hypot(chord[0], chord[1]) < 2 * radius_m + SIZE_SLACK_M:
            # A box's centre lies behind the middle of its near side by half its mean depth: its area over its width.
            width_m = max(across_m * len(run) / (len(run) - 1), 2 * half_width)
            centres[found], labels[order[first:end]] = mean + away * 2 * half_length * half_width / width_m, found
            found += 1
    return centres[:found], labels


def passing_speed_mps(profile: Profile, others: Array, is_backing: bool) -> float:
    """The speed from which the robot stops within half the gap to each of `others`, centres in the base frame."""
    body, envelope = profile.body, profile.envelope
    gaps_m = swept_distances(np.array([Pose()]), others, body.hull) - body.turning_radius_m
    toward = others[:, 0] * (-1 if is_backing else 1) / (norms(others) + 1e-9)
    faced = toward > -ABEAM_SHARE
    room_m = np.min(gaps_m[faced].clip(0) / 2 / toward[faced].clip(ABEAM_SHARE), initial=np.inf)
    lag_mps = envelope.braking_mps2 * (envelope.max_delay_s + NOTICING_S)
    return max(math.sqrt(lag_mps**2 + 2 * envelope.braking_mps2 * room_m) - lag_mps, CREEPING_MPS)
