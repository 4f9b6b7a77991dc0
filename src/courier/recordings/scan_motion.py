"""What the scans say of the wheels' account of a drive, and of how the lidar is mounted.

Pairs of scans are matched in the lidar's own frame, so that a wrong mount or wrong wheels cannot bend the matches.
"""

import math
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.optimize import approx_fprime, least_squares

from courier.autonomy.localization.scan_filter import Sweep
from courier.core.geometry import Array, Pose, wrap
from courier.core.profile import Mount
from courier.core.readings import Scan
from courier.core.scan_matching.cloud import Cloud
from courier.core.scan_matching.icp import Icp, Match
from courier.recordings.cross_checks import Turning
from courier.recordings.drive import Drive, Measured

APART, MAX_APART_S = 0.25, 4.0  # the scans of a pair, in metres or radians by the wheels, and in time
MIN_PAIRS, MAX_PAIRS, MIN_POINTS = 3, 100, 15
TOLERANCES_M = (0.3, 0.15, 0.075, 0.025)
FAIR_SHARE, GOOD_SHARE = 0.4, 0.75  # of a scan's points, that lie on the other's lines
POINT_NOISE_M = 0.03
WHEEL_NOISE = np.array((0.004, 0.004, 0.004))  # in x, y and yaw, over one pair
MAX_JITTER_S = 0.07

# The unknowns are the scale, the lidar's extra yaw, the turn ratio, the veer and the scans' lateness.
USUAL, DOUBT = np.array((1.0, 0.0, 1.0, 0.0, 0.0)), np.array((2.0, 10.0, 3.0, 0.05, 0.5))


class Pair(NamedTuple):
    stamps: tuple[float, float]
    step: Pose  # of the lidar, in its frame at the first stamp
    whitening: Array  # 3×3: turns an error of the step into standard deviations


class ScanAccount(NamedTuple):
    scale: Measured = Measured()  # true metres for each metre by the wheels
    yaw_error: Measured = Measured()  # what to add to the mount's yaw, in radians
    turning: Turning = Turning()
    lateness_s: Measured = Measured()  # by how much the scans' stamps are later than the odometry's for one instant
    backward_share: float = 0.0  # of the pairs, that went the opposite way from the one that all this predicts


def match_scans(drive: Drive, mount: Mount) -> list[Pair]:
    """Pairs from all over the drive. The mount only suggests where to begin looking."""
    stamps = np.array([scan.stamp for scan in drive.scans])
    motion = drive.motion(stamps)
    firsts = np.flatnonzero(np.diff(motion // (APART / 3)))
    seconds = np.searchsorted(motion, motion[firsts] + APART)
    chosen = [
        [first, second]
        for first, second in zip(firsts, seconds, strict=True)
        if second < len(stamps) and drive.covers(stamps[[first, second]]).all()
        if stamps[second] - stamps[first] < MAX_APART_S or second == first + 1
    ]
    pairs = []
    for first, second in chosen[:: 1 + len(chosen) // MAX_PAIRS]:
        before, after = (Pose(*row[:3]).compose(mount.pose) for row in drive.wheels(stamps[[first, second]]))
        guess = _mirrored(before.to(after), mount.upside_down)
        starts = guess, Pose(), _mirrored(guess, True), Pose(-guess.x, -guess.y, guess.yaw)
        if match := _match(_lines(drive.scans[first]), _lines(drive.scans[second]), starts):
            pairs.append(Pair((stamps[first], stamps[second]), match.pose, _whitening(match.information)))
    return pairs


def scan_account(pairs: Sequence[Pair], drive: Drive, mount: Mount) -> ScanAccount:
    if len(pairs) < MIN_PAIRS:
        return ScanAccount()
    stamps, steps, whitening = map(np.array, zip(*pairs, strict=True))
    handed = np.array(_mirrored(Pose(1, 1, 1), mount.upside_down))
    lever = complex(mount.x_m, mount.y_m) * (np.exp(1j * steps[:, 2] * handed[2]) - 1)

    def expected(unknowns: Array) -> Array:
        scale, yaw_error, ratio, veer, lateness_s = unknowns
        before, after = (drive.wheels(at - lateness_s) for at in stamps.T)
        turn, travel = (after - before)[:, 2:].T
        bent = (steps[:, 2] * handed[2] - turn) / 2
        chord = ((after - before)[:, :2] @ (1, 1j)) * np.exp(1j * (bent - before[:, 2]))
        shift = (scale * chord + lever) * np.exp(-1j * (mount.pose.yaw + yaw_error))
        return np.column_stack((shift.real, shift.imag, ratio * turn + veer * travel)) * handed

    def misses(unknowns: Array, weights: Array) -> Array:
        return np.einsum("nij,nj->ni", weights, steps - expected(unknowns))

    def residuals(unknowns: Array, weights: Array) -> Array:
        return np.append(misses(unknowns, weights), (unknowns - USUAL) / DOUBT)

    def slopes(unknowns: Array, weights: Array) -> Array:
        return approx_fprime(unknowns, residuals, 1e-3, weights)  # a finer step would be lost in stamps of 1e9

    starts = np.array(list(product([1], (0, math.pi / 2, -math.pi / 2, math.pi), (1, -1), [0], (0, -0.3, 0.3))))
    start = min(starts, key=lambda start: np.abs(residuals(start, whitening)).sum())
    start = least_squares(residuals, start, slopes, loss="soft_l1", ftol=1e-4, args=(whitening,)).x
    # Uneven stamps stretch a step along its expected course. Doubting the measured one would shrink every ratio.
    doubts = expected(start) / np.diff(stamps) * _jitter_s(drive)
    noise = max(1.0, float(np.median(np.linalg.norm(misses(start, _loosened(whitening, doubts)), axis=1))) / 1.3)
    weights = _loosened(whitening / noise, doubts)
    fit = least_squares(residuals, start, slopes, loss="cauchy", f_scale=3, ftol=1e-4, args=(weights,))
    overlap = 3  # so many pairs may share a stretch of the way
    sigmas = np.sqrt(overlap * np.linalg.inv(fit.jac.T @ fit.jac + np.diag(DOUBT**-2.0)).diagonal())
    scale, yaw_error, ratio, veer, lateness_s = map(Measured, fit.x.tolist(), sigmas.tolist())
    ahead, behind = (np.linalg.norm(misses(fit.x * (sign, 1, 1, 1, 1), weights), axis=1) for sign in (1, -1))
    return ScanAccount(
        scale._replace(value=abs(scale.value)),
        yaw_error._replace(value=wrap(yaw_error.value + math.pi * (scale.value < 0))),
        Turning(ratio, veer),
        lateness_s,
        float(np.mean(3 * behind + 5 < ahead)),
    )


def _jitter_s(drive: Drive) -> float:
    """How uneven the stamps are. Drivers that stamp on arrival are wrong by about as much."""
    periods = np.diff([scan.stamp for scan in drive.scans]), np.diff(drive.stamps)
    return min(MAX_JITTER_S, sum(float(np.percentile(np.abs(each - np.median(each)), 75)) for each in periods))


def _loosened(whitening: Array, doubts: Array) -> Array:
    """With one more source of error for each pair, of this size and direction."""
    seen = np.einsum("nij,nj->ni", whitening, doubts)
    root = np.sqrt(1 + np.sum(seen**2, axis=1))
    return whitening - np.einsum("n,ni,nj,njk->nik", 1 / (root * (root + 1)), seen, seen, whitening)


def _mirrored(step: Pose, mirror: bool) -> Pose:
    return Pose(step.x, -step.y, -step.yaw) if mirror else step


def _lines(scan: Scan) -> Cloud:
    return Cloud.of_returns(Sweep(scan, Mount(frame=""), Pose()).points, np.zeros(2)).lines()


def _match(first: Cloud, second: Cloud, starts: Sequence[Pose]) -> Match | None:
    icp, best, best_share = Icp(first, TOLERANCES_M, POINT_NOISE_M), None, FAIR_SHARE
    for start in starts:
        match = icp.align(second, start)
        if match.paired >= MIN_POINTS and (share := match.paired / len(second.points)) > best_share + 0.05:
            best, best_share = match, share
        if best_share > GOOD_SHARE:
            break
    return best


def _whitening(information: Array) -> Array:
    """Of a match's error together with the wheels' own."""
    sharpness, axes = np.linalg.eigh(information * np.outer(WHEEL_NOISE, WHEEL_NOISE))
    sharpness = sharpness.clip(min=0)
    return np.sqrt(sharpness / (1 + sharpness))[:, None] * axes.T / WHEEL_NOISE
