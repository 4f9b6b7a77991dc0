"""Whether a scan could have been taken from a pose.

People and clutter can only cut a beam short. A beam that runs on through a mapped wall has no such excuse, and that
is how being lost differs from being in a crowd.
"""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import minimum_filter1d

from courier.autonomy.localization.outlines import Tile
from courier.autonomy.localization.scan_filter import Sweep
from courier.core.geometry import Pose, norms

BLUR_PER_METRE = 0.015
DEPTH_M = 0.6  # with four map errors: how far from its place a wall may really stand
FEW_BEAMS = 0.12  # a wall that fills less of the view than this cannot speak with full force
PANE_M = 2.0
DARK_M, DARK_WEIGHT = 3.0, 0.18  # from further off a dark wall gives no echo, so silence alone proves nothing
NEIGHBOURS = 3  # a lone beam may have slipped through a gap, or got no echo


class Agreement(NamedTuple):
    spots: int
    explained: float  # how many of the spots lie on the map
    pierced: float  # of the beams that got as far as a wall, the share that ran on through it
    hidden: float  # the share of all beams that should have met a wall and ended short of it

    @property
    def support(self) -> float:
        """The spots that speak for the pose, less those that speak against it."""
        return self.explained - self.pierced * self.spots


def _explained(tile: Tile, sweep: Sweep, pose: Pose) -> float:
    gaps = tile.samples.query(pose.apply(sweep.spots), distance_upper_bound=1 + 3 * tile.error_m)[0]
    return float(np.exp(-0.5 * np.square(gaps / (tile.error_m + BLUR_PER_METRE * norms(sweep.spots)))).sum())


def agreement(tile: Tile, sweep: Sweep, pose: Pose) -> Agreement:
    expected, cosines = tile.cast(pose.compose(Pose.at(sweep.origin)), sweep.bearings)
    margins = (DEPTH_M + 4 * tile.error_m) / cosines
    due = expected + margins < sweep.reach_m
    pierced = minimum_filter1d(due & (sweep.ranges > expected + margins), NEIGHBOURS)
    hidden = due & (sweep.ranges < expected - margins)
    beams, spots, on_map = max(1, len(due)), len(sweep.spots), _explained(tile, sweep, pose)
    # A cheap lidar often gets no echo from a wall. Silence counts only as far as the echoes do not fit either.
    weights = np.where(np.isinf(sweep.ranges), (1 - on_map / max(1, spots)) ** 2, 1.0)
    # Nor does it count beside an echo from the same wall: glass answers only head on, and at its frames.
    ends = np.where(due, expected, 0) * np.exp(1j * sweep.bearings)
    silent, echoes = (
        np.flatnonzero(pierced & np.isinf(sweep.ranges)),
        ends[due & ~hidden & (sweep.ranges < expected + margins)],
    )
    weights[silent] *= np.abs(ends[silent, None] - echoes).min(axis=1, initial=np.inf) > PANE_M
    weights[silent] *= np.where(expected[silent] > DARK_M, DARK_WEIGHT, 1.0)
    reached = max(due.sum() - hidden.sum(), FEW_BEAMS * beams)
    return Agreement(spots, on_map, float(weights[pierced].sum() / reached), float(hidden.sum() / beams))
