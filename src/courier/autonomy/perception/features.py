"""What the classifier is told of each track in each scan. Training and the robot both use exactly this."""

import math

import numpy as np

from courier.autonomy.perception.detection import Clusters
from courier.autonomy.perception.scan_history import NEAR_M, Evidence, nearest_m
from courier.autonomy.perception.tracker import Tracker
from courier.core.geometry import Array, Pose, norms
from courier.core.kernels import kernel
from courier.core.visibility import View

VERSION = 1  # weights record it. Raise it with any change of the features
SHAPE, HISTORY, MOTION = 13, 14, 24
SIZE = SHAPE + HISTORY + MOTION


def track_features(tracker: Tracker, view: View, pose: Pose, clusters: Clusters, evidence: Evidence) -> Array:
    """The shape and the history of each track's clusters, or zeros while it is unseen, and then its own motion."""
    tracks, count = tracker.tracks, len(clusters.centres)
    parts, is_seen = tracks["parts"], tracks["parts"][:, 0] >= 0
    beams = np.flatnonzero(np.isfinite(view.ranges))
    shapes = _shapes(view.points, view.origin, view.ranges, beams, abs(view.bearing_step), *clusters)
    to_walls_m = nearest_m(clusters.centres, view.points[clusters.labels < 0])
    of_clusters = np.zeros((count + 1, SHAPE + HISTORY))  # the last row is for no cluster
    if count:
        of_clusters[:count] = np.column_stack((shapes, to_walls_m, *(each.reshape(count, -1) for each in evidence)))
    centres, local = np.vstack((clusters.centres, (0, 0))), pose.inverse().apply(tracks["position"])
    ahead = headings(tracks)
    to_lidar, stance = (
        _complex(pose.apply(view.origin) - tracks["position"]),
        centres[parts[:, 0]] - centres[parts[:, 1]],
    )
    innovation, stance = _complex(tracks["innovation"]) / ahead / 0.1, _complex(pose.rotate(stance)) / ahead / 0.3
    to_lidar = to_lidar / ahead / (abs(to_lidar) + 1e-9)
    motion = (
        np.column_stack((innovation.real, innovation.imag)).clip(-5, 5),
        np.column_stack((to_lidar.real, to_lidar.imag)),
        np.column_stack((abs(stance.real), abs(stance.imag), stance.real * stance.imag)),
        np.sqrt(tracks["position_var"]).clip(max=0.5) / 0.1,
        np.full(len(tracks), min(tracker.period_s, 0.3) / 0.1),
        np.exp(-norms(tracks["velocity"]) / 0.2),
        1 / tracks["hits"],
        is_seen,
        parts[:, 0] != parts[:, 1],
        norms(centres[parts[:, 0]] - centres[parts[:, 1]]) / 0.3,
        abs(of_clusters[parts[:, 0], 0] - of_clusters[parts[:, 1], 0]),
        norms(tracks["velocity"]).clip(max=3),
        np.sqrt(tracks["velocity_var"]),
        tracks["surprise"] / 2,
        norms(tracks["position"] - tracks["origin"]).clip(max=2),
        view.stamp - tracks["seen_at"],
        np.nan_to_num(view.free_beyond(local), nan=-1).clip(-1, 1),
        np.log1p(norms(local - view.origin)),
        np.full(len(tracks), np.log1p(np.count_nonzero(tracks["hits"] == 1)) / 2),  # many in the sun, or in rain
        np.log1p((norms(local[:, None] - local[tracks["hits"] <= 2]) < 2 * NEAR_M).sum(axis=1)) / 2,
    )
    return np.column_stack((of_clusters[parts].mean(axis=1), *motion)).astype(np.float32)


def headings(tracks: Array) -> Array:
    """As complex numbers of size one. The network's vectors are along and across these, so no way is special to it."""
    return np.exp(1j * np.angle(_complex(tracks["velocity"])))


def _complex(vectors: Array) -> Array:
    return vectors[:, 0] + 1j * vectors[:, 1]


@kernel
def _shapes(
    points: Array,
    origin: Array,
    ranges: Array,
    beams: Array,
    beam_rad: float,
    centres: Array,
    widths_m: Array,
    labels: Array,
) -> Array:
    """Each cluster's size and curve, and how it stands out from the returns on both sides. All are near one in size."""
    shapes, count = np.zeros((len(centres), SHAPE - 1)), len(points)
    for first in range(count):
        label = labels[first]
        if label < 0 or (labels[first - 1] == label and not (first == 0 and (labels == label).all())):
            continue
        size = 1
        while size < count and labels[(first + size) % count] == label:
            size += 1
        last, middle = (first + size - 1) % count, points[(first + size // 2) % count]
        start, end, before, after = points[first], points[last], points[first - 1], points[(last + 1) % count]
        steps = _step(ranges, beams[first], -1), _step(ranges, beams[last], 1)
        gaps = min(_apart(before, start), NEAR_M), min(_apart(after, end), NEAR_M)
        shapes[label] = (
            widths_m[label] / 0.2,
            _apart(start, end) / 0.2,
            math.log(size),
            min(beam_rad * _apart(middle, origin) / 0.05, 4.0),
            (_apart((start + end) / 2, origin) - _apart(middle, origin)) / 0.05,
            size / ((beams[last] - beams[first]) % len(ranges) + 1),
            min(steps),
            max(steps),
            min(gaps),
            max(gaps),
            min(_off_line(middle, before, after) / 0.2, 2.0),
            np.count_nonzero(np.hypot(centres[:, 0] - middle[0], centres[:, 1] - middle[1]) < NEAR_M) / 3,
        )
    return shapes


@kernel
def _step(ranges: Array, beam: int, side: int) -> float:
    """How much further the next beam reaches, within a metre. With no return it is more, and with no word, zero."""
    beside = ranges[(beam + side) % len(ranges)]
    return 0.0 if np.isnan(beside) else 1.5 if beside == np.inf else min(max(beside - ranges[beam], -1.0), 1.0)


@kernel
def _apart(a: Array, b: Array) -> float:
    return math.hypot(a[0] - b[0], a[1] - b[1])


@kernel
def _off_line(point: Array, a: Array, b: Array) -> float:
    return abs((b[0] - a[0]) * (point[1] - a[1]) - (b[1] - a[1]) * (point[0] - a[0])) / (_apart(a, b) + 1e-9)
