"""Recorded pedestrians, and seeded crossings through them."""

import csv
import math
from collections import defaultdict
from functools import lru_cache
from pathlib import Path

import numpy as np

from courier.errors import InputError
from courier.geometry import Pose, norms
from courier.sim.randomization import stream
from courier.sim.scripted import ENTRY_GAP_M, Tracks

CROSSING_M, TIME_LIMIT_S = 8.5, 30.0
BUSY_PEOPLE, BUSY_M, STRAIGHT_MPS = 3, 2.0, 1.5
MAX_BYTES, MAX_TRIES = 100_000_000, 5000
COLUMNS = ("id", "t", "x", "y")


@lru_cache(maxsize=1)
def read_tracks(path: Path) -> Tracks:
    """A table with the columns t, id, x and y, in seconds and metres."""
    if not path.is_file():
        raise InputError(f"There is no file of tracks called '{path}'.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES // 1_000_000} MB.")
    lines = path.read_text("utf-8-sig", "replace").splitlines()
    header, names, separator = _find_header(lines, path)
    walks = defaultdict(list)
    for number, cells in enumerate(csv.reader(lines[header + 1 :], delimiter=separator), header + 2):
        if not any(cell.strip() for cell in cells):
            continue
        try:
            person, *sample = (float(cells[names.index(name)].replace(",", ".")) for name in COLUMNS)
            if not math.isfinite(person + sum(sample)):
                raise ValueError
        except (ValueError, IndexError):
            raise InputError(f"{path}, line {number}: t, id, x and y must all be numbers.") from None
        walks[int(person)].append(sample)
    if not walks:
        raise InputError(f"{path} has no rows.")
    return Tracks({person: np.array(sorted(samples)) for person, samples in sorted(walks.items())})


def _find_header(lines: list[str], path: Path) -> tuple[int, list[str], str]:
    for number, line in enumerate(lines[:20]):
        for separator in ",;\t|":
            names = [name.strip(" \"'").lower() for name in line.split(separator)]
            if set(COLUMNS) <= set(names):
                return number, names, separator
    raise InputError(f"{path} has no header with the columns t, id, x and y.")


def crossing(tracks: Tracks, seed: int) -> Tracks:
    """The tracks as a busy crossing sees them: from its start time, with the robot going from (0, 0) along x."""
    rng = stream(seed, "crossing")
    samples = np.concatenate(list(tracks.walks.values()))
    times = np.arange(0.0, CROSSING_M / STRAIGHT_MPS, 0.2)
    for _ in range(MAX_TRIES):
        start_s = rng.uniform(samples[:, 0].min(), max(samples[:, 0].min(), samples[:, 0].max() - TIME_LIMIT_S))
        middle = Pose.at(
            samples[rng.integers(len(samples)), 1:], rng.uniform(-math.pi, math.pi)
        )  # where people do walk
        seen = middle.compose(Pose(-CROSSING_M / 2)).inverse()
        met, left_out, known = set(), set(), set[int]()
        for time in times:
            ids, positions = tracks.at(start_s + time)
            gaps = norms(seen.apply(positions) - (STRAIGHT_MPS * time, 0))
            left_out |= set(ids[gaps < ENTRY_GAP_M].tolist()) - known
            known |= set(ids.tolist())
            met |= set(ids[gaps < BUSY_M].tolist())
        if len(met - left_out) >= BUSY_PEOPLE:
            return Tracks(
                {
                    person: np.column_stack((walk[:, 0] - start_s, seen.apply(walk[:, 1:])))
                    for person, walk in tracks.walks.items()
                    if walk[-1, 0] >= start_s and walk[0, 0] <= start_s + TIME_LIMIT_S
                }
            )
    raise InputError(f"The tracks are too sparse: no crossing of {CROSSING_M} m meets {BUSY_PEOPLE} people.")
