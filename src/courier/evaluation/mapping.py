"""Scoring a mapped trajectory against a reference, and against known relations between its scans."""

import csv
import math
from contextlib import suppress
from pathlib import Path

import numpy as np

from courier.errors import InputError
from courier.geometry import Array, Pose, norms
from courier.localization.mapping.earth import rigid_fit

REFERENCE, RELATIONS = ("t", "x", "y", "yaw"), ("scan_i", "scan_j", "dx", "dy", "dtheta")
SAME_INSTANT_S = 0.002
MAX_TABLE_BYTES = 100_000_000


def read_table(path: Path, columns: tuple[str, ...]) -> Array:
    """The named columns of a CSV file, which must hold numbers."""
    try:
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise InputError(f"{path} is larger than the limit of {MAX_TABLE_BYTES // 1_000_000} MB.")
        with path.open(encoding="utf-8-sig", newline="") as file:
            lines = [(number, row) for number, row in enumerate(csv.reader(file), 1) if "".join(row).strip()]
    except (OSError, UnicodeError, csv.Error) as error:
        raise InputError(f"{path} cannot be read as CSV in UTF-8: {getattr(error, 'strerror', error)}.") from None
    header = [name.strip().lower() for name in lines[0][1]] if lines else []
    if any(header.count(name) != 1 for name in columns) or len(lines) < 2:
        form = "on its first line, each once and with commas between them"
        raise InputError(f"{path} needs the columns {','.join(columns)} {form}, and at least one row.")
    table = np.full((len(lines) - 1, len(columns)), np.nan)
    for values, (number, row) in zip(table, lines[1:], strict=True):
        with suppress(ValueError, IndexError):
            values[:] = [float(row[header.index(name)]) for name in columns]
        if not np.isfinite(values).all() or "".join(row[len(header) :]).strip():
            raise InputError(f"{path}, line {number}: expected one number for each of {','.join(columns)}.")
    return table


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
