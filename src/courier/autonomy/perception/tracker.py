"""Following person-sized things from scan to scan, each with a constant-velocity Kalman filter."""

import itertools
from collections.abc import Iterator

import numpy as np
from scipy.optimize import linear_sum_assignment

from courier.core.geometry import Array, norms
from courier.core.messages import People

DETECTION_NOISE_M = 0.03
ACCELERATION_NOISE = 0.55  # m/s gathered in one second
FIRST_SPEED_SIGMA = 1.1
SETTLED_MPS = 0.45  # a velocity that is known this well has been found, and a change in it is real
CHANGE_MEMORY_S, STEADY_MPS = 0.2, 0.25  # a steady walk changes by less than this in that time
GATE = 3.5  # sigmas
WALKING_MPS, STRIDING_MPS = 0.25, 0.8
STANDING_S = 6.0  # after this long without a step, a person is an obstacle like any other
UNPROVEN_COAST_S = 0.35

# Both axes share one covariance, so three numbers hold it.
_TRACK = np.dtype(
    [
        ("id", int),
        ("position", float, 2),
        ("velocity", float, 2),
        ("change", float, 2),  # of the velocity, over the last few scans
        ("position_var", float),
        ("cross_var", float),
        ("velocity_var", float),
        ("seen_at", float),
        ("moved_at", float),
        ("steps", int),  # scans in which it was seen to move; a stride counts twice
    ]
)


class Tracker:
    def __init__(
        self,
        coast_s: float,
        ids: Iterator[int] | None = None,
        noise_m: float = DETECTION_NOISE_M,
        standing_s: float = STANDING_S,
    ) -> None:
        """Trackers whose tracks must be told apart share their `ids`."""
        self._coast_s, self._noise_m, self._standing_s = coast_s, noise_m, standing_s
        self._tracks = np.zeros(0, _TRACK)
        self._ids = ids or itertools.count()
        self._stamp = -np.inf

    def update(self, stamp: float, centres: Array, intruding: Array) -> Array:
        """Take one scan's detections, and return the id of the track that each belongs to.

        `intruding` marks those that the scans prove to have moved, which a wall seen past a moving edge never does.
        """
        self._predict(stamp)
        tracks = self._tracks
        rows, columns = self._associate(centres)
        self._correct(rows, centres[columns])
        tracks["seen_at"][rows] = stamp
        walking = norms(tracks["velocity"][rows]) > WALKING_MPS
        stepped = rows[walking & intruding[columns]]
        tracks["moved_at"][stepped] = stamp
        tracks["steps"][stepped] += 1 + (norms(tracks["velocity"][stepped]) > STRIDING_MPS)

        ids = np.full(len(centres), -1)
        ids[columns] = tracks["id"][rows]
        born = self._born(centres[ids < 0], intruding[ids < 0])
        ids[ids < 0] = born["id"]
        self._tracks = np.concatenate((tracks, born))
        return ids

    @property
    def positions(self) -> Array:
        """Of all that is followed, whether or not it has ever moved."""
        return self._tracks["position"]

    def people(self) -> People:
        walkers = self._tracks[self._is_person(self._tracks)]
        # Someone who has begun to stop or turn has not finished, and the filter trails them.
        to_come = 2 * np.maximum(norms(walkers["change"]) - STEADY_MPS, 0)
        sigmas = np.sqrt(walkers["position_var"]), np.sqrt(walkers["velocity_var"]) + to_come
        return People(self._stamp, walkers["id"], walkers["position"], walkers["velocity"], *sigmas)

    def _is_person(self, tracks: Array) -> Array:
        return (tracks["steps"] >= 2) & (tracks["moved_at"] > self._stamp - self._standing_s)

    def _predict(self, stamp: float) -> None:
        dt, self._stamp = stamp - self._stamp, stamp
        unseen_s = stamp - self._tracks["seen_at"]
        patience_s = np.where(self._is_person(self._tracks), self._coast_s, UNPROVEN_COAST_S)
        tracks = self._tracks = self._tracks[(unseen_s >= 0) & (unseen_s < patience_s)]
        if len(tracks):
            noise = ACCELERATION_NOISE**2 * dt
            tracks["position"] += tracks["velocity"] * dt
            tracks["change"] *= np.exp(-dt / CHANGE_MEMORY_S)
            tracks["position_var"] += dt * (2 * tracks["cross_var"] + dt * tracks["velocity_var"]) + noise * dt**2 / 3
            tracks["cross_var"] += dt * tracks["velocity_var"] + noise * dt / 2
            tracks["velocity_var"] += noise

    def _associate(self, centres: Array) -> tuple[Array, Array]:
        """The likeliest pairing of tracks and detections."""
        spread = (self._tracks["position_var"] + 2 * self._noise_m**2)[:, None]
        distances = norms(self._tracks["position"][:, None] - centres[None])
        surprise = distances**2 / spread
        allowed = (surprise < GATE**2) & (distances < 1.0)
        rows, columns = linear_sum_assignment(np.where(allowed, surprise + 2 * np.log(spread), GATE**2))
        return rows[allowed[rows, columns]], columns[allowed[rows, columns]]

    def _correct(self, rows: Array, centres: Array) -> None:
        tracks = self._tracks[rows]
        innovation = centres - tracks["position"]
        spread = tracks["position_var"] + self._noise_m**2
        position_gain, velocity_gain = tracks["position_var"] / spread, tracks["cross_var"] / spread
        tracks["position"] += position_gain[:, None] * innovation
        tracks["velocity"] += velocity_gain[:, None] * innovation
        is_settled = tracks["velocity_var"] < SETTLED_MPS**2
        tracks["change"] += (is_settled * velocity_gain)[:, None] * innovation
        tracks["velocity_var"] -= velocity_gain * tracks["cross_var"]
        tracks["position_var"] *= 1 - position_gain
        tracks["cross_var"] *= 1 - position_gain
        self._tracks[rows] = tracks

    def _born(self, centres: Array, intruding: Array) -> Array:
        born = np.zeros(len(centres), _TRACK)
        born["id"] = np.fromiter(self._ids, int, len(born))
        born["position"], born["steps"] = centres, intruding
        born["position_var"], born["velocity_var"] = self._noise_m**2, FIRST_SPEED_SIGMA**2
        born["seen_at"], born["moved_at"] = self._stamp, -np.inf
        return born
