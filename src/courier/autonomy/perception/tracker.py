"""Following everything of a person's size from scan to scan, each with a constant-velocity Kalman filter."""

import math
from collections.abc import Iterator

import numpy as np

from courier.autonomy.perception.detection import Candidates, Clusters
from courier.autonomy.perception.scan_history import Evidence
from courier.core.geometry import Array, Pose, norms
from courier.core.kernels import kernel
from courier.core.messages import WALKING_MPS, People

NOBODY = -1
ACCELERATION_NOISE = 0.55  # m/s gathered in one second
FIRST_SPEED_SIGMA = 1.1
GATE, LEAP_M = 3.5, 1.1  # in sigmas and in metres: a candidate that is further from a track is someone else
SWAY_M = 0.04  # how far a walker strays from a straight line
PAIR_BONUS, PROVEN_BONUS = 2.0, 3.0  # in the cost of a match: for explaining two clusters, and for a proven track
PROVEN_HITS, UNPROVEN_COAST_S = 4, 0.6  # of dark trousers, a lidar may see only the leg that stands
MOST_MOVES = 10
STANCE_M, STRIDE_S = 0.3, 0.35  # legs are at most this far apart, and further by the travel in this time
SAME_THING_M = 0.3

# Both axes share one covariance, so three numbers hold it.
_FIELDS = [
    ("id", int),
    ("position", float, 2),
    ("velocity", float, 2),
    ("position_var", float),
    ("cross_var", float),
    ("velocity_var", float),
    ("origin", float, 2),
    ("parts", int, 2),  # its clusters in the last scan, or −1
    ("innovation", float, 2),  # how far they were from the prediction
    ("surprise", float),  # and that in sigmas
    ("seen_at", float),
    ("hits", int),
    ("moves", int),  # the scans that lately proved it to move, less those that did not
    ("is_mover", bool),  # for the owner of the tracker to say
]


class Tracker:
    def __init__(self, coast_s: float, ids: Iterator[int], memory: int = 0) -> None:
        """Trackers whose tracks must be told apart share `ids`. Each track holds `memory` numbers for the owner."""
        self._coast_s, self._ids, self._stamp = coast_s, ids, -np.inf
        self.period_s = np.inf  # between the last two scans
        self.tracks = np.zeros(0, [*_FIELDS, ("memory", np.float32, (memory,))])

    def update(self, stamp: float, pose: Pose, clusters: Clusters, candidates: Candidates, evidence: Evidence) -> Array:
        """Take one scan's clusters, as seen from `pose`, and give each return's track or NOBODY.

        A cluster that has long been there is no part of anyone who walks by.
        """
        self._predict(stamp)
        (parts, noise_m), known = candidates, len(self.tracks)
        one, other = clusters.centres[parts.T]
        centres = pose.apply((one + other) / 2)
        chosen = _associate(
            self.tracks, centres, parts, noise_m, norms(one - other), evidence.is_fixed[parts].any(axis=1)
        )
        seen = np.flatnonzero(chosen[:known] >= 0)
        _correct(self.tracks, seen, centres[chosen[seen]], noise_m[chosen[seen]])
        tracks = self.tracks = self._with_new(centres[chosen[known:]], noise_m[chosen[known:]])
        tracks["parts"] = np.vstack((parts, (-1, -1)))[chosen]
        tracks["seen_at"][chosen >= 0] = stamp
        tracks["hits"] += chosen >= 0
        has_moved = np.append(evidence.has_moved, False)[tracks["parts"]].any(axis=1)
        is_moving = has_moved & (norms(tracks["velocity"]) > WALKING_MPS)
        tracks["moves"] = (tracks["moves"] + 2 * is_moving - 1).clip(0, MOST_MOVES)
        owners = np.empty(len(clusters.centres) + 1, int)
        owners[tracks["parts"]], owners[-1] = tracks["id"][:, None], NOBODY
        return owners[clusters.labels]

    def movers(self) -> People:
        movers = self.tracks[self.tracks["is_mover"]]
        sigmas = np.sqrt(movers["position_var"]), np.sqrt(movers["velocity_var"])
        return People(self._stamp, movers["id"], movers["position"], movers["velocity"], *sigmas)

    def _predict(self, stamp: float) -> None:
        self.period_s, self._stamp = stamp - self._stamp, stamp
        self.tracks = self.tracks[_carried_on(self.tracks, stamp, self.period_s, self._coast_s)]

    def _with_new(self, centres: Array, noise_m: Array) -> Array:
        tracks = np.zeros(len(self.tracks) + len(centres), self.tracks.dtype)
        tracks[: len(self.tracks)], born = self.tracks, tracks[len(self.tracks) :]
        born["id"] = np.fromiter(self._ids, int, len(born))
        born["position"] = born["origin"] = centres
        born["position_var"], born["velocity_var"] = noise_m**2, FIRST_SPEED_SIGMA**2
        return tracks


@kernel
def _carried_on(tracks: Array, stamp: float, dt: float, coast_s: float) -> Array:
    """Predict the tracks, and say which go on: not those long unseen, nor those that stand where a better one does."""
    kept, noise = np.empty(len(tracks), np.bool_), ACCELERATION_NOISE**2 * dt
    for row, track in enumerate(tracks):
        kept[row] = 0 <= stamp - track.seen_at < (coast_s if track.hits >= PROVEN_HITS else UNPROVEN_COAST_S)
        for axis in range(2):
            track.position[axis] += track.velocity[axis] * dt
            track.innovation[axis] = 0.0
        track.position_var += dt * (2 * track.cross_var + dt * track.velocity_var) + noise * dt**2 / 3
        track.cross_var += dt * track.velocity_var + noise * dt / 2
        track.velocity_var += noise
        track.surprise = 0.0
        for other in range(row):
            older = tracks[other]
            apart_m = math.hypot(track.position[0] - older.position[0], track.position[1] - older.position[1])
            unlike_mps = math.hypot(track.velocity[0] - older.velocity[0], track.velocity[1] - older.velocity[1])
            is_double = apart_m < SAME_THING_M and (unlike_mps < 2 * WALKING_MPS or track.hits < PROVEN_HITS)
            kept[row] &= not (is_double and kept[other] and older.seen_at >= track.seen_at)
    return kept


@kernel
def _associate(tracks: Array, centres: Array, parts: Array, noise_m: Array, stances_m: Array, is_fixed: Array) -> Array:
    """Each track's candidate or −1, and then the candidates that begin new tracks. The likeliest match goes first."""
    matches = [(0.0, 0, 0) for _ in range(0)]
    for row, track in enumerate(tracks):
        speed = math.hypot(track.velocity[0], track.velocity[1])
        is_walking, widest_m = speed > 2 * WALKING_MPS, STANCE_M + STRIDE_S * (speed + math.sqrt(track.velocity_var))
        for column in range(len(centres)):
            square = (centres[column, 0] - track.position[0]) ** 2 + (centres[column, 1] - track.position[1]) ** 2
            spread = track.position_var + noise_m[column] ** 2 + SWAY_M**2
            may_be_theirs = stances_m[column] < widest_m and not (is_walking and is_fixed[column])
            if square < min(LEAP_M**2, GATE**2 * spread) and may_be_theirs:
                bonus = PAIR_BONUS * (stances_m[column] > 0) + PROVEN_BONUS * (track.hits >= PROVEN_HITS)
                matches.append((square / spread + 2 * math.log(spread) - bonus, row, column))
    chosen, taken = [-1 for _ in tracks], np.zeros(len(centres), np.bool_)
    for _, row, column in sorted(matches):
        if chosen[row] < 0 and not taken[parts[column]].any():
            chosen[row], taken[parts[column]] = column, True
    for column in np.argsort(noise_m + stances_m / 100):  # the closest pairs first
        if not taken[parts[column]].any():
            chosen.append(column)
            taken[parts[column]] = True
    return np.array(chosen)


@kernel
def _correct(tracks: Array, rows: Array, centres: Array, noise_m: Array) -> None:
    for k, row in enumerate(rows):
        track = tracks[row]
        spread = track.position_var + noise_m[k] ** 2
        position_gain, velocity_gain = track.position_var / spread, track.cross_var / spread
        square = (centres[k, 0] - track.position[0]) ** 2 + (centres[k, 1] - track.position[1]) ** 2
        for axis in range(2):
            innovation = track.innovation[axis] = centres[k, axis] - track.position[axis]
            track.position[axis] += position_gain * innovation
            track.velocity[axis] += velocity_gain * innovation
        track.surprise = math.sqrt(square / spread)
        track.velocity_var -= velocity_gain * track.cross_var
        track.position_var *= 1 - position_gain
        track.cross_var *= 1 - position_gain
