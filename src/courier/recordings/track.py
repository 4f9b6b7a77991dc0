"""The course of a replay: every estimate, and enough of the readings to draw it."""

import math
import re
from array import array
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from courier.core.files import write_csv
from courier.core.geometry import Array
from courier.core.messages import Estimate, Health
from courier.core.motion.history import Trail
from courier.core.readings import Fix, Message, Odometry, Scan
from courier.core.visibility import View
from courier.recordings.bag import Bag
from courier.world.datum import Datum

DRAWN_SCANS, DRAWN_FIXES = 400, 5000
HEALTHS = list(Health)
ROW = np.dtype([(name, float) for name in ("t", "x", "y", "yaw", "var_x", "var_y", "cov_xy", "health")])
DECIMALS = {"t": 6, "lat": 8, "lon": 8, "yaw": 5}  # and 4 for metres


class Track:
    def __init__(self, bag: Bag) -> None:
        self.fixes: list[Fix] = []
        self.returns: list[Array] = []  # of some scans, where the estimate of the moment put them
        self._reasons: dict[str, tuple[str, int]] = {}
        self._lidar, self._counts = bag.profile.lidar, bag.counts
        self._values, self._stamp = array("d"), math.nan
        self._trail, self.began_at = Trail(), math.inf
        self._scan: Scan | None = None

    @property
    def known(self) -> Array:
        """The rows in which the robot is not lost."""
        return self.rows[self.rows["health"] != HEALTHS.index(Health.LOST)]

    def watching(self, readings: Iterable[Message]) -> Iterator[Message]:
        """Pass the readings on, and keep an even sample of them."""
        scans = fixes = 0
        for reading in readings:
            if isinstance(reading, Odometry):
                self._trail.add(reading)
                self.began_at = min(self.began_at, reading.stamp)
            elif isinstance(reading, Scan):
                if scans % math.ceil(self._counts["scan"] / DRAWN_SCANS) == 0 and not self._scan:
                    self._scan = reading
                scans += 1
            elif isinstance(reading, Fix) and reading.valid:
                if fixes % math.ceil(self._counts["fix"] / DRAWN_FIXES) == 0:
                    self.fixes.append(reading)
                fixes += 1
            yield reading

    def add(self, estimate: Estimate) -> None:
        """A second estimate for one instant may have used later readings, so only the first counts."""
        if estimate.stamp == self._stamp:
            return
        self._stamp, spread = estimate.stamp, estimate.covariance
        for reason in filter(None, estimate.reason.split("; ")):
            gist = re.sub(r"[\d.]+", "", reason)
            self._reasons[gist] = reason, self._reasons.get(gist, ("", 0))[1] + 1
        health = HEALTHS.index(estimate.health)
        self._values.extend((estimate.stamp, *estimate.pose, spread[0, 0], spread[1, 1], spread[0, 1], health))
        if self._scan and self._scan.stamp <= estimate.stamp:
            if estimate.health is not Health.LOST and self._scan.stamp > estimate.stamp - 1.0:
                pose = estimate.map_from_odom.compose(self._trail.pose_at(self._scan.stamp))
                self.returns.append(pose.apply(View(self._scan, self._lidar).points))
            self._scan = None

    @property
    def rows(self) -> Array:
        """One `ROW` for each estimate."""
        return np.frombuffer(self._values, ROW)

    @property
    def reasons(self) -> list[tuple[str, int]]:
        """Each trouble that the stage has named, with its latest figures, and for how many rows. Commonest first."""
        return sorted(self._reasons.values(), key=lambda entry: -entry[1])

    def save(self, path: Path, datum: Datum | None) -> None:
        rows = self.rows
        columns = {name: rows[name] for name in ("t", "x", "y", "yaw")}
        columns |= {"sigma_x": np.sqrt(rows["var_x"]), "sigma_y": np.sqrt(rows["var_y"])}
        if datum:
            columns["lat"], columns["lon"] = datum.to_earth(rows["x"], rows["y"])
        write_trajectory(path, columns)


def write_trajectory(path: Path, columns: dict[str, Array]) -> None:
    rounded = (map(float, np.round(values, DECIMALS.get(name, 4))) for name, values in columns.items())
    write_csv(path, list(columns), zip(*rounded, strict=True))
