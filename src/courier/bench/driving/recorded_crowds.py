"""Seeded crossings through recorded pedestrians."""

import math

import numpy as np

from courier.core.errors import InputError
from courier.core.geometry import Pose, norms
from courier.sim.randomization import stream
from courier.sim.scripted import ENTRY_GAP_M, Tracks

CROSSING_M, TIME_LIMIT_S = 8.5, 30.0
BUSY_PEOPLE, BUSY_M, STRAIGHT_MPS = 3, 2.0, 1.5
MAX_TRIES = 5000


def crossing(tracks: Tracks, seed: int) -> Tracks:
    """The tracks as a busy crossing sees them: from its start time, with the robot going from (0, 0) along x."""
    rng = stream(seed, "crossing")
    samples = np.concatenate(list(tracks.walks.values()))
    times = np.arange(0.0, CROSSING_M / STRAIGHT_MPS, 0.2)
    for _ in range(MAX_TRIES):
        start_s = rng.uniform(samples[:, 0].min(), max(samples[:, 0].min(), samples[:, 0].max() - TIME_LIMIT_S))
        walked_on = samples[rng.integers(len(samples)), 1:]
        middle = Pose.at(walked_on, rng.uniform(-math.pi, math.pi))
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
