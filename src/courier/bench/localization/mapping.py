"""The `map` suite: each recording's trajectory against a reference, and against known relations between its scans."""

import math
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from courier.bench.recorded import RecordedSuite
from courier.bench.runner import Row, Summary, figures_by_episode, outcome
from courier.core.errors import InputError
from courier.core.files import is_file
from courier.core.geometry import Array, Pose, norms, rigid_fit
from courier.core.tables import read_numbers
from courier.recordings.bag import Bag, Choices
from courier.recordings.mapping import make_map

REFERENCE, RELATIONS = ("t", "x", "y", "yaw"), ("scan_i", "scan_j", "dx", "dy", "dtheta")
SAME_INSTANT_S = 0.002


class MapSuite(RecordedSuite):
    title = "Maps of recordings"

    def truth(self, folder: Path) -> tuple[Array, Array | None]:
        reference, relations = read_numbers(folder / "reference.csv", REFERENCE), folder / "relations.csv"
        return reference, read_numbers(relations, RELATIONS) if is_file(relations) else None

    def run(self, episode: str, folder: Path) -> Row:
        reference, relations = self.truth(source := self.source(episode))
        began, began_cpu = time.perf_counter(), time.process_time()
        with Bag(source, Choices(self.config.profile), needs=("odom", "scan")) as bag:
            _, trajectory, loops = make_map(bag, bag.readings(), self.config.settings, folder)
            bag.save_settings(folder, self.config.settings, 0)
        wall_s, cpu_s = time.perf_counter() - began, time.process_time() - began_cpu
        errors, recorded_s = absolute_errors(trajectory, reference), float(np.ptp(trajectory[:, 0]))
        row = outcome("", round(wall_s, 1)) | {
            "scans": len(trajectory),
            "scans_compared": len(errors),
            "loop_closures": loops,
            "rmse_m": round(float(np.sqrt(np.mean(errors**2))), 3),
            "worst_m": round(float(errors.max()), 3),
            "times_real_time": round(recorded_s / wall_s, 1),
            "times_real_time_by_cpu": round(recorded_s / cpu_s, 1),
        }
        if relations is not None:
            metres, degrees = relation_errors(trajectory, relations)
            row |= {"relations_m": round(metres, 4), "relations_deg": round(degrees, 2)}
        return row

    def summarize(self, rows: Sequence[Row]) -> Summary:
        return {"recordings": figures_by_episode(rows)}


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
