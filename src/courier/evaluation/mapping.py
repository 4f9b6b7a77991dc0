"""Scoring a mapped trajectory against a reference, and against known relations between its scans."""

import math

import numpy as np

from courier.errors import InputError
from courier.geometry import Array, Pose, norms
from courier.localization.mapping.earth import rigid_fit

REFERENCE, RELATIONS = ("t", "x", "y", "yaw"), ("scan_i", "scan_j", "dx", "dy", "dtheta")
SAME_INSTANT_S = 0.002


def absolute_errors(trajectory: Array, reference: Array) -> Array:
    """The distance (m) at each row of the reference, after a rigid alignment. Both have rows of t, x, y and yaw.

    The trajectory must be in the order of its stamps. Rows of the reference at which there is no scan are left out.
    """
    rows = np.searchsorted(trajectory[:, 0], reference[:, 0] - SAME_INSTANT_S).clip(max=len(trajectory) - 1)
    shared = np.abs(trajectory[rows, 0] - reference[:, 0]) <= SAME_INSTANT_S
    if not shared.any():
        raise InputError("None of the stamps in reference.csv is that of a scan in the bag.")
    found, wanted = trajectory[rows[shared], 1:3], reference[shared, 1:3]
    return norms(rigid_fit(found, wanted).apply(found) - wanted)


def relation_errors(trajectory: Array, relations: Array) -> tuple[float, float]:
    """The mean error in metres and in degrees over the relations, as Kümmerle and others (2009) define it."""
    scans = relations[:, :2]
    if ((scans < 0) | (scans >= len(trajectory)) | (scans % 1 != 0)).any():
        raise InputError(f"relations.csv must name scans by whole numbers from 0 to {len(trajectory) - 1}.")
    poses = [Pose(*row) for row in trajectory[:, 1:].tolist()]
    errors = np.array([Pose(*true).to(poses[int(i)].to(poses[int(j)])) for i, j, *true in relations.tolist()])
    return float(norms(errors).mean()), math.degrees(np.abs(errors[:, 2]).mean())
