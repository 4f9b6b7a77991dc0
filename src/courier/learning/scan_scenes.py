"""Made-up drives among people and clutter, as any cheap or dear lidar would see them. They teach the people tracker.

The lidars' faults are those in the recordings of Leigh and others (2015): dark things that give no return, mixed
returns at edges, stray returns in the sun, and parts of the robot in view.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from courier.autonomy.perception.scan_history import nearest_m
from courier.core.geometry import Array, Pose, norms
from courier.core.kernels import kernel
from courier.core.readings import Scan
from courier.sim import gait
from courier.sim.artefacts import DARK_CLOTHES_M, DARK_WALL_M, STRAY_M, with_artefacts
from courier.sim.crowd import Mover, Orca, heading_for

Rng = np.random.Generator
SCANS, MARGIN_M, BRIGHT_M = 150, 6.0, 1000.0
_RING = np.exp(2j * np.pi * np.arange(9) / 8).view(float).reshape(-1, 2)
_SQUARE = np.array(((1, 1), (-1, 1), (-1, -1), (1, -1), (1, 1))) / 2


class Moment(NamedTuple):
    scan: Scan
    pose: Pose  # as the odometry has it
    people: Array  # rows of x, y and speed, in the lidar's frame
    on_people: Array  # for each beam, whether its return is from one of them


class _Lidar:
    def __init__(self, rng: Rng) -> None:
        step_deg, field_deg = rng.choice((0.25, 0.35, 0.35, 0.5, 1.0, 1.0)), rng.choice((90, 180, 270, 360, 360, 360))
        self.step, self.first = math.radians(step_deg), -math.radians(field_deg) / 2
        self.beams, self.period_s = round(field_deg / step_deg), rng.choice((0.067, 0.1, 0.1, 0.1, 0.133, 0.133, 0.2))
        self.range_m, self.height_m = (
            rng.choice((5.6, 8, 12, 15)),
            rng.uniform(0.12, 0.55) if rng.random() < 0.95 else 1,
        )
        self._noise_m, self._mixed = rng.uniform(0.005, 0.035), rng.uniform(0, 0.7) * (rng.random() < 0.6)
        self._lost, self._stray = (
            rng.uniform(0, 0.15) * (rng.random() < 0.3),
            rng.uniform(0, 0.07) * (rng.random() < 0.15),
        )
        self.dark_share, self._dark_reads = (
            rng.uniform(0, 1) * (rng.random() < 0.55),
            rng.choice((np.inf, np.inf, np.nan)),
        )

    def reach_m(self, rng: Rng) -> float:
        """How far off a surface still gives a return, head on."""
        return rng.uniform(*DARK_WALL_M) if rng.random() < self.dark_share else BRIGHT_M

    def scan(self, stamp: float, pose: Pose, scenery: Array, bodies: Array, rng: Rng) -> tuple[Scan, Array]:
        """And which of its beams met people."""
        fan = pose.x, pose.y, pose.yaw + self.first, self.step, self.beams
        things, people = _cast(scenery, *fan), _cast(bodies, *fan)
        ranges, reach_m = np.where(people[0] < things[0], people, things)
        is_hit, ranges = np.isfinite(ranges), with_artefacts(ranges, reach_m, self._mixed, self._stray / 4, rng)
        ranges[is_hit & np.isinf(ranges)] = self._dark_reads
        for beam in np.flatnonzero(rng.random(self.beams) < self._stray / 2):  # the sun dazzles several at once
            ranges[beam : beam + rng.integers(2, 5)] = min(ranges[beam], rng.uniform(*STRAY_M))
        ranges += rng.normal(0, self._noise_m, self.beams)
        ranges[ranges > self.range_m] = np.inf
        ranges[rng.random(self.beams) < self._lost] = np.nan
        on_people = (ranges > people[0] - 0.15) & (ranges < people[0] + 0.15)
        return Scan(stamp, self.first, self.step, 0.05, self.range_m, ranges), on_people


def drive(seed: int) -> Iterator[Moment]:
    rng = np.random.default_rng(seed)
    lidar, is_following = _Lidar(rng), rng.random() < 0.15
    poses = _course(rng, lidar.period_s, calm=is_following)
    is_blind = is_following and rng.random() < 0.7  # there is no odometry, and nothing to match scans to
    count = rng.choice((0, 1, 2, 4, 6, 6, 10, 20, 35)) // (1 + 5 * is_blind) + is_following
    crowd = _Crowd(rng, count, poses, lidar.period_s, lidar.dark_share, is_following)
    # To a blind lidar a post seems to walk at it, and nothing that does may be taught to be harmless.
    fixed = np.empty((0, 5)) if is_blind else _scenery(rng, lidar, poses, crowd.trodden)
    own = rng.uniform((-1, -1, 0.02), (1, 1, 0.09), (rng.choice((0, 0, 2, 5)), 3))
    own = own[norms(own[:, :2]) > 0.3]
    jitter, lag = rng.uniform(0, 0.012) * (rng.random() < 0.6), rng.uniform(-0.4, 0.4) * (rng.random() < 0.5)
    drift, told = rng.normal(0, (0.03, 0.05, 0.02)) * lidar.period_s * (rng.random() < 0.5), Pose(*poses[0])
    for step, pose in enumerate(map(Pose._make, poses.tolist())):
        carried = _outlines(np.column_stack((pose.apply(own[:, :2]), own[:, 2])), np.full(len(own), BRIGHT_M))
        people = crowd.edges(step, lidar.height_m)
        scan, on_people = lidar.scan(step * lidar.period_s, pose, np.vstack((fixed, carried)), people, rng)
        moved = np.array(Pose(*poses[max(step - 1, 0)]).to(pose))
        told, error = told.compose(Pose(*moved + drift)), Pose(*lag * moved + rng.normal(0, jitter, 3) * (1, 1, 0.5))
        yield Moment(scan, Pose() if is_blind else told.compose(error), crowd.seen_from(step, pose), on_people)


def revisit(recorded: Sequence[tuple[Scan, Pose]], seed: int) -> Iterator[Moment]:
    """A stretch of real scans, with their lidar's poses, in which nobody was. Made-up people are drawn into it."""
    rng = np.random.default_rng(seed)
    stride, every = rng.choice((-2, -1, -1, 1, 1, 2)), rng.choice((1, 1, 2, 3))  # of the scans, and of the beams
    first = int(rng.integers(max(len(recorded) - SCANS * abs(stride), 0) + 1))
    stretch = recorded[first : first + SCANS * abs(stride)][::stride]
    period_s = abs(stretch[-1][0].stamp - stretch[0][0].stamp) / len(stretch)
    crowd = _Crowd(rng, rng.choice((0, 3, 6)), np.array([pose for _, pose in stretch]), period_s, 0.3, leads=False)
    for step, (scan, pose) in enumerate(stretch):
        ranges, beam_rad = scan.known_ranges[::every], scan.angle_step * every
        drawn, reach_m = _cast(crowd.edges(step, 0.3), pose.x, pose.y, pose.yaw + scan.angle_min, beam_rad, len(ranges))
        is_nearer = (drawn < np.nan_to_num(ranges, nan=0)) & (drawn < scan.range_max)
        ranges = np.where(is_nearer, np.where(drawn < reach_m, drawn + rng.normal(0, 0.01, len(drawn)), np.inf), ranges)
        scan = Scan(step * period_s, scan.angle_min, beam_rad, scan.range_min, scan.range_max, ranges)
        yield Moment(scan, pose, crowd.seen_from(step, pose), is_nearer)


def _course(rng: Rng, period_s: float, calm: bool) -> Array:
    knots = np.arange(SCANS) * period_s / 2.0
    speeds = rng.uniform(0.5 * calm, 1.6, 20) * (rng.random(20) < 0.8) * (calm or rng.random() < 0.85)
    turns = rng.normal(0, 0.15 if calm else rng.uniform(0.1, 0.7), 20) * speeds.any()
    v, w = (np.interp(knots, np.arange(20), values) * period_s for values in (speeds, turns))
    yaw = np.cumsum(w)
    return np.column_stack((np.cumsum(v * np.cos(yaw)), np.cumsum(v * np.sin(yaw)), yaw))


def _scenery(rng: Rng, lidar: _Lidar, poses: Array, trodden: Array) -> Array:
    """Edges of walls, panes, boxes, posts, chairs and hedges. None stands where anyone goes."""
    low, high = poses[:, :2].min(axis=0) - MARGIN_M, poses[:, :2].max(axis=0) + MARGIN_M
    things, density = [np.empty((0, 5))], rng.choice((0, 0.01, 0.03, 0.08, 0.2, 0.45))
    for _ in range(rng.choice((0, 0, 2, 5))):  # walls along the course
        along = np.column_stack((np.arange(-6.0, 6.0, 0.5), np.full(24, rng.choice((-1, 1)) * rng.uniform(1, 5))))
        wall = Pose(*poses[rng.integers(len(poses))]).apply(along + rng.normal(0, 0.008, along.shape))
        things.append(_polyline(wall, -rng.uniform(0.03, 0.4) if rng.random() < 0.5 else lidar.reach_m(rng)))
    for _ in range(rng.choice((0, 0, 0, 0, 0, 25))):  # a thicket of posts, as thick as legs
        spots = (
            np.unique(np.round(rng.normal(0, rng.uniform(0.05, 0.3), (rng.integers(1, 20), 2)) / 0.15), axis=0) * 0.15
        )
        spots += poses[rng.integers(len(poses)), :2] + rng.normal(0, 1.8, 2)
        things.append(_outlines(np.column_stack((spots, np.full(len(spots), 0.075))), np.full(len(spots), BRIGHT_M)))
    for _ in range(round(density * np.prod(high - low))):
        at, kind = Pose.at(rng.uniform(low, high), rng.uniform(0, math.tau)), rng.integers(7)
        reach_m = lidar.reach_m(rng)
        if kind == 0:  # a wall, perhaps with recesses or drawn in cells
            along = np.cumsum(rng.uniform(0.1, 1.5, 10))
            corners = np.column_stack(
                (along.repeat(2)[:-1], rng.normal(0, rng.choice((0, 0, 0.05, 0.2)), 10).repeat(2)[1:])
            )
            edges = _polyline(at.apply(corners), reach_m)
        elif kind in (1, 2):
            edges = _polyline(at.apply(_SQUARE * np.exp(rng.uniform(-2.5, 0.6, 2))), reach_m)
        else:
            spots, radius_m = {
                3: (np.zeros((1, 2)), rng.uniform(0.03, 0.3)),
                4: (_SQUARE[:4] * rng.uniform(0.35, 0.8), rng.uniform(0.01, 0.04)),
                5: (np.outer(np.arange(rng.integers(2, 7)), (rng.uniform(0.15, 1.2), 0)), rng.uniform(0.02, 0.09)),
                6: (np.round(rng.normal(0, 0.35, (8, 2)) / 0.15) * 0.15, rng.uniform(0.02, 0.08)),
            }[int(kind)]
            edges = _outlines(
                np.column_stack((at.apply(spots), np.full(len(spots), radius_m))), np.full(len(spots), reach_m)
            )
        things.append(edges)
    edges = np.concatenate(things)
    middles = (edges[:, :2] + edges[:, 2:4]) / 2
    room_m = np.minimum(nearest_m(middles, poses[:, :2]) - 0.15, nearest_m(middles, trodden))
    return edges[room_m > 0.3 + norms(edges[:, :2] - middles).clip(max=0.5)]


class _Crowd:
    """People round a robot's course, who walk, stand, and go in twos. With `leads`, one keeps ahead of it."""

    def __init__(self, rng: Rng, count: int, poses: Array, period_s: float, dark_share: float, leads: bool) -> None:
        self._rng, is_dark = rng, rng.random(count) < 1.5 * dark_share
        physiques = [gait.Physique.adult(radius_m, rng) for radius_m in rng.uniform(0.15, 0.3, count)]
        physiques = [each._replace(leg_radius_m=0.0) if rng.random() < 0.08 else each for each in physiques]
        walks = _walks(rng, count, poses, period_s)
        if leads:
            ahead = np.array((1.7, 0.0)) + np.cumsum(rng.normal(0, 0.2 * period_s, (len(poses), 2)), axis=0)
            walks[:, 0] = [Pose(*pose).apply(xy) for pose, xy in zip(poses, ahead, strict=True)]
        rows = [gait.new_walker(xy, each, rng) for xy, each in zip(walks[0], physiques, strict=True)]
        self._walkers = np.tile(np.reshape(rows, (count, gait.COLUMNS)), (len(poses), 1, 1))
        self._walkers[..., gait.REACH] = np.where(is_dark, rng.uniform(*DARK_CLOTHES_M, count), BRIGHT_M)
        for step in range(1, len(poses)):
            self._walkers[step] = self._walkers[step - 1]
            gait.walk(self._walkers[step], walks[step], period_s)
        self.trodden = walks[::3].reshape(-1, 2)

    def edges(self, step: int, height_m: float) -> Array:
        discs = gait.cylinders(self._walkers[step], height_m)
        discs = discs[(discs[:, 6] <= height_m) & (height_m < discs[:, 7])]
        return _outlines(discs, discs[:, 5] * self._rng.lognormal(0, 0.35, len(discs)))  # each leg comes and goes

    def seen_from(self, step: int, pose: Pose) -> Array:
        walkers = self._walkers[step]
        return np.column_stack((pose.inverse().apply(walkers[:, :2]), walkers[:, gait.SPEED]))


def _walks(rng: Rng, count: int, poses: Array, period_s: float) -> Array:
    """Everyone's position at each of the robot's poses."""

    def somewhere(how_many: int) -> Array:
        return poses[rng.integers(len(poses), size=how_many), :2] + rng.normal(0, 3.0, (how_many, 2))

    positions, targets, velocities = somewhere(count), somewhere(count), np.zeros((count, 2))
    speeds = rng.triangular(0.3, 1.3, 1.9, count) * np.where(rng.random(count) < 0.05, 2, 1)
    speeds = np.where(rng.random(count) < 0.15, rng.uniform(0.15, 0.5, count), speeds)  # these amble, or shuffle
    standing, partnered = rng.random(count) < 0.15, np.flatnonzero(rng.random(count) < 0.25)[1:]
    positions[partnered] = positions[partnered - 1] + rng.choice((-0.5, 0.5), (len(partnered), 2))
    orca, walks = Orca(np.full(count, 4.0)), np.empty((len(poses), count, 2))
    for step, pose in enumerate(poses):
        standing ^= rng.random(count) < period_s / np.where(standing, 10.0, 25.0)
        turning = (norms(targets - positions) < 1) | (rng.random(count) < period_s / 15)
        targets[turning] = somewhere(turning.sum())
        for shared in (targets, speeds, standing):
            shared[partnered] = shared[partnered - 1]
        wanted = velocities + 3.5 * period_s * (
            heading_for(targets, positions, speeds) * ~standing[:, None] - velocities
        )
        velocities = orca.velocities(positions, velocities, wanted, [Mover(pose[:2], np.zeros(2), 0.3)])
        positions = walks[step] = positions + velocities * period_s
    return walks


def _polyline(corners: Array, reach_m: float) -> Array:
    return np.column_stack((corners[:-1], corners[1:], np.full(len(corners) - 1, reach_m)))


@kernel
def _outlines(discs: Array, reaches_m: Array) -> Array:
    edges = np.empty((len(discs), len(_RING) - 1, 5))
    for disc in range(len(discs)):
        ring = discs[disc, :2] + discs[disc, 2] * _RING
        edges[disc, :, :2], edges[disc, :, 2:4], edges[disc, :, 4] = ring[:-1], ring[1:], reaches_m[disc]
    return edges.reshape(-1, 5)


@kernel
def _cast(edges: Array, x: float, y: float, first: float, step: float, beams: int) -> tuple[Array, Array]:
    """Each beam's range, and from how far off the surface that it meets gives a return at that slant.

    `edges` has rows of x, y, x, y, and that reach head on. If negative, it is glass that answers within that angle.
    """
    ranges, reach_m, per_turn = np.full(beams, np.inf), np.zeros(beams), math.tau / step
    for ax, ay, bx, by, head_on_m in edges:
        ax, ay, bx, by = ax - x, ay - y, bx - x, by - y
        across = ax * by - ay * bx
        start = math.atan2(ay, ax) if across > 0 else math.atan2(by, bx)
        low = ((start - first) / step) % per_turn
        for around in range(math.ceil(low), math.floor(low + math.atan2(abs(across), ax * bx + ay * by) / step) + 1):
            beam, bearing = around % round(per_turn), first + around * step
            facing = math.cos(bearing) * (by - ay) - math.sin(bearing) * (bx - ax)
            if beam < beams and facing != 0 and 0 < across / facing < ranges[beam]:
                ranges[beam] = across / facing
                cos = min(abs(facing) / math.hypot(bx - ax, by - ay), 1.0)
                glint_m = -head_on_m * ranges[beam] / (math.acos(cos) + 1e-6)
                reach_m[beam] = head_on_m * math.sqrt(cos) if head_on_m > 0 else glint_m
    return ranges, reach_m
