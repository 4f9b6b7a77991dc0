"""The `localize` suite: how far estimates are from a surveyed track, and whether their covariance admits it."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from courier.bench.recorded import RecordedSuite
from courier.bench.runner import Row, Summary, means, outcome
from courier.core.errors import InputError
from courier.core.geometry import Array
from courier.core.tables import read_numbers
from courier.recordings.bag import Bag, Choices
from courier.recordings.localizing import localize, world_for
from courier.world.datum import Datum

REGION_95 = -2 * math.log(0.05)  # the squared Mahalanobis distance that holds 95% of a planar Gaussian
COLUMNS = ("t", "lat", "lon")
MAX_GAP_S = 2.0  # the truth is not interpolated across more


class Score(NamedTuple):
    poses: int
    rmse_m: float
    worst_m: float
    coverage: float  # the share of the truth inside the 95% ellipse
    coverage_by_sigmas: float  # the same, if the ellipse is drawn from sigma_x and sigma_y alone


def read_reference(path: Path) -> Array:
    """Rows of time, latitude and longitude, in order of time. A row with a NaN is a gap in the truth."""
    rows = read_numbers(path, COLUMNS, with_gaps=True)
    if len(rows) < 2 or (np.abs(rows[:, 1:]) > (90, 180)).any():
        raise InputError(f"{path} needs two or more rows with a latitude and a longitude in degrees.")
    return rows[rows[:, 0].argsort()]


def score(estimates: Array, datum: Datum, reference: Array) -> Score | None:
    """`estimates` has the fields t, x, y, var_x, var_y and cov_xy. None if the reference covers none of them."""
    times, stamps = reference[:, 0], estimates["t"]
    before, after = times.searchsorted(stamps, "right") - 1, times.searchsorted(stamps)
    rows = estimates[(before >= 0) & (after < len(times)) & (times[after % len(times)] - times[before] <= MAX_GAP_S)]
    if not len(rows):
        return None
    east, north = datum.to_map(reference[:, 1], reference[:, 2])
    dx, dy = rows["x"] - np.interp(rows["t"], times, east), rows["y"] - np.interp(rows["t"], times, north)

    def coverage(xx: Array, yy: Array, xy: Array | float) -> float:
        return float(np.mean((yy * dx**2 - 2 * xy * dx * dy + xx * dy**2) / (xx * yy - xy**2) <= REGION_95))

    errors, variances = np.hypot(dx, dy), (rows["var_x"], rows["var_y"])
    rmse_m = math.sqrt(np.mean(errors**2))
    return Score(len(rows), rmse_m, float(errors.max()), coverage(*variances, rows["cov_xy"]), coverage(*variances, 0))


@dataclass(frozen=True, kw_only=True)
class GnssSuite(RecordedSuite):
    choices: Choices
    title = "Localization on recordings"

    def truth(self, folder: Path) -> Array:
        return read_reference(folder / "reference.csv")

    def run(self, episode: str, folder: Path) -> Row:
        source, began = self.source(episode), time.perf_counter()
        with Bag(source / "bag", self.choices) as bag:
            if not (datum := (world := world_for(None, bag)).datum):
                raise InputError(f"{source / 'bag'} holds no valid GNSS fix, so nothing ties it to its reference.")
            track = localize(bag, bag.readings(), world, self.config.settings)
            if not (found := score(track.rows, datum, self.truth(source))):
                raise InputError(f"The times in {source / 'reference.csv'} do not cover the stamps of its bag.")
            bag.save_settings(folder, self.config.settings, 0, datum=datum.model_dump())
        track.save(folder / "trajectory.csv", datum)
        return outcome("", round(time.perf_counter() - began, 1)) | found._asdict()

    def summarize(self, rows: Sequence[Row]) -> Summary:
        """Each recording counts alike in the RMSE, and each pose in the coverage."""
        summary = {"recordings": len(rows), **means(rows, "rmse_m")}
        for name in ("coverage", "coverage_by_sigmas"):
            shares, poses = ([row[column] for row in rows] for column in (name, "poses"))
            summary[name] = round(float(np.average(shares, weights=poses)), 4)
        return summary | {"rmse_m": {row["episode"]: round(row["rmse_m"], 2) for row in rows}}
