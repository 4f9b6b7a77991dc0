"""The `deskew` suite: a map from a slow, rolling lidar on a robot that turns fast, by way of a bag.

The scans are ray-cast here, each beam from the pose of its own instant, so they owe nothing to the simulator.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import shapely

from courier.bench.bases.recording import START_S, Timed, write_bag
from courier.bench.runner import Row, Suite, Summary, figures_by_episode, outcome
from courier.core.geometry import Array, Pose, Twist
from courier.core.readings import Odometry, Scan
from courier.recordings.bag import Bag
from courier.recordings.mapping import make_map

BEAMS, SWEEPS_HZ, TURN_RPS, NOISE_M = 360, 5.6, 1.5, 0.01
BEAM_S = 1 / SWEEPS_HZ / BEAMS
ANGLES = np.radians(np.arange(BEAMS) - 180)
BEAMS_PER_ODOMETRY, RAMP_BEAMS = 40, 600
OFF_M, MOST_OFF = 0.15, 0.02  # a wall cell is off if it is further from a true wall; and the share that may be
STAMPED = {"first": 0, "last": -1}  # the beam whose time the driver gives
ROOM, PILLAR = shapely.box(-2, -2, 8, 6), shapely.box(2, 1.5, 4, 2.5)
WALLS = np.array([wall for box in (ROOM, PILLAR) for wall in pairwise(box.exterior.coords)])


class DeskewSuite(Suite):
    """An episode is named by the end of the sweep that is stamped. The mapper is not told which."""

    title, resumes = f"Maps at {TURN_RPS} rad/s with a {SWEEPS_HZ} Hz rolling lidar", False

    def episodes(self) -> list[str]:
        return list(STAMPED)

    def run(self, episode: str, folder: Path) -> Row:
        profile = self.config.profile.changed(lidar={"x_m": 0.0, "y_m": 0.0, "yaw_deg": 0.0})
        readings = _lap(STAMPED[episode], np.random.default_rng(self.config.seed))
        with Bag(write_bag(folder / "bag", readings, profile), needs=("odom", "scan")) as bag:
            grid, trajectory, _ = make_map(bag, bag.readings(), self.config.settings, folder)
        cells = grid.origin.apply((np.argwhere(grid.cells > 0)[:, ::-1] + 0.5) * grid.cell_m)
        errors_m = shapely.distance(shapely.points(cells), shapely.multilinestrings(WALLS))
        share = float(np.mean(errors_m > OFF_M))
        failure, reason = "" if share < MOST_OFF else "smeared", f"{share:.1%} of the wall cells are off"
        figures = {"wall_cells": len(cells), "share_off": round(share, 4), "worst_m": round(float(errors_m.max()), 3)}
        return outcome(failure, round(float(np.ptp(trajectory[:, 0])), 1), reason) | figures

    def summarize(self, rows: Sequence[Row]) -> Summary:
        return {"stamped_beam": figures_by_episode(rows)}

    def replay(self, episode: str) -> str:
        return self.command_line(seed=self.config.seed)


def _lap(stamped: int, rng: np.random.Generator) -> Iterator[Timed]:
    """Round the pillar at 1 m/s, with a turn and a quarter on the spot at each corner. Positions are complex."""
    turn = 2.5 * np.pi / TURN_RPS, 0.0, TURN_RPS
    legs = np.array([(1, 0, 0), *(leg for metres in (6, 4, 6, 4) for leg in ((metres, 1, 0), turn))])
    steps = np.repeat(legs[:, 1:], np.rint(legs[:, 0] / BEAM_S).astype(int), axis=0)
    v, w = (np.convolve(part, np.ones(RAMP_BEAMS) / RAMP_BEAMS, "same") for part in steps.T)
    t, yaw = START_S + BEAM_S * np.arange(len(v)), np.cumsum(w) * BEAM_S
    at = np.cumsum(v * np.exp(1j * yaw)) * BEAM_S
    for i in range(0, len(t), BEAMS_PER_ODOMETRY):
        yield t[i], Odometry(t[i], Pose(at[i].real, at[i].imag, yaw[i]), Twist(v[i], w[i]))
        if i and i % BEAMS == 0:
            sweep = slice(i - BEAMS, i)
            ranges = _cast(at[sweep], yaw[sweep] + ANGLES) + rng.normal(0, NOISE_M, BEAMS)
            yield t[i] + 0.005, Scan(t[sweep][stamped], ANGLES[0], np.radians(1), 0.1, 30.0, ranges, BEAM_S)


def _cast(origins: Array, bearings: Array) -> Array:
    """In each beam's own frame, the nearest place at which a wall crosses the positive real axis."""
    a, b = ((WALLS @ (1, 1j)).T[:, :, None] - origins) * np.exp(-1j * bearings)
    hits = a.real + (b.real - a.real) * a.imag / (a.imag - b.imag + 1e-12)
    return np.where((a.imag * b.imag <= 0) & (hits > 0), hits, np.inf).min(axis=0)
