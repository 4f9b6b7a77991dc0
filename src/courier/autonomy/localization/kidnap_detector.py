"""Checking the tracked pose against the scan and rival poses, since a filter believes its own mistakes."""

import numpy as np

from courier.autonomy.localization.agreement import Agreement, agreement
from courier.autonomy.localization.map_offset_filter import MapOffsetFilter
from courier.autonomy.localization.outlines import Outlines
from courier.autonomy.localization.scan_filter import Sweep
from courier.autonomy.localization.scan_matcher import MIN_POINTS, refine
from courier.core.geometry import Array, Pose, norms

REACH, NUDGE, CELL_M = np.array((7.0, 7.0, 0.02)), np.array((0.8, 0.8, 0.02)), 0.4
AGREEING_REVIEWS, AGREEMENT_M = 3, 0.4
NEAR_M, FAR_M = 0.8, 2.5  # a better fit between these is a slip, and one beyond is a kidnap
FROM_OFFSET_FILTER_M = 0.9  # misplaced walls do not carry the pose further than this from the offset filter's
MAX_PIERCED, MAX_HIDDEN = 0.4, 0.75
MAX_PIERCED_IF_STRANGE, STRANGE_SHARE = 0.2, 0.25  # where the map explains less than this of the scan
CONVINCING_SHARE, LEAST_LEAD = 0.8, 16  # a few returns, off a bicycle perhaps, fit many places


class KidnapDetector:
    def __init__(self, outlines: Outlines) -> None:
        self._outlines = outlines
        self.forget()

    def forget(self) -> None:
        self.doubt = ""  # what was wrong with the last scan
        self._strikes = 0
        self._offsets: list[Array] = []

    @property
    def is_lost(self) -> bool:
        return self._strikes >= AGREEING_REVIEWS

    def check(self, sweep: Sweep, pose: Pose, map_offsets: MapOffsetFilter | None = None) -> Array | None:
        """Returns the offset to a better fit close by, once several scans running agree on it."""
        here = agreement(self._outlines.at(pose.xy), sweep, pose)
        held = here._replace(explained=max(here.explained, map_offsets.explained * here.spots if map_offsets else 0.0))
        offset, there = self._rival(sweep, pose, here, REACH)
        is_near, is_far = norms(offset) <= NEAR_M, norms(offset) > FAR_M
        is_slip = not (is_near or is_far) and there.support > 1.05 * here.support + 2
        if map_offsets and is_slip and map_offsets.pose.distance(Pose.at(pose.xy + offset)) > FROM_OFFSET_FILTER_M:
            is_slip = there.explained > 1.05 * held.explained + 2
        if (
            map_offsets
            and not is_slip
            and map_offsets.pose.distance(pose) > FROM_OFFSET_FILTER_M
            and _outdoes(held, here)
        ):
            offset, is_slip = map_offsets.pose.xy - pose.xy, True
        self._offsets = [*self._offsets, offset][-AGREEING_REVIEWS:] if is_slip else []
        if len(self._offsets) == AGREEING_REVIEWS and np.ptp(self._offsets, axis=0).max() < AGREEMENT_M:
            self.forget()
            return offset
        # Along a plain wall, a far fit may be no better than a small step toward it.
        if is_far and _outdoes(there, held):
            held = max(held, self._rival(sweep, pose, here, NUDGE)[1], key=lambda agreed: agreed.support)
        is_outdone = not is_near and _outdoes(there, held)
        # Beside the end of a misplaced wall, half the beams pass where the map draws it. The offsets know better.
        is_pierced = _is_pierced(here) and not (map_offsets and map_offsets.fits_well)
        # A pose that a short move would put right is not lost.
        is_strike = (is_outdone and is_far) or (is_pierced and (is_far or _is_pierced(there)))
        self._strikes = self._strikes + 1 if is_strike else max(0, self._strikes - 1)
        doubts = (
            (is_pierced, "the lidar sees through walls of the map"),
            (is_outdone, "the scan fits the map better somewhere else"),
            (here.hidden > MAX_HIDDEN, "the lidar sees little of what the map expects"),
        )
        self.doubt = next((words for applies, words in doubts if applies), "")
        return None

    def _rival(self, sweep: Sweep, pose: Pose, here: Agreement, reach: Array) -> tuple[Array, Agreement]:
        """The offset to the best fit within `reach`, and how the scan agrees there."""
        tile = self._outlines.at(pose.xy)
        if here.spots >= MIN_POINTS and tile.samples.n:
            scores = tile.search(sweep.spots, pose, reach, CELL_M)
            best, is_better = scores.best(scores.fit), scores.fit.max() > scores.fit.flat[scores.fit.size // 2]
            is_apart = best.distance(pose) > 1.5 * CELL_M or reach is NUDGE or _is_pierced(here)
            if is_better and is_apart and (match := refine(tile, sweep.spots, best)):
                return match.pose.xy - pose.xy, agreement(tile, sweep, match.pose)
        return np.zeros(2), here


def _is_pierced(agreed: Agreement) -> bool:
    is_strange = agreed.explained < STRANGE_SHARE * agreed.spots
    return agreed.pierced > (MAX_PIERCED_IF_STRANGE if is_strange else MAX_PIERCED)


def _outdoes(rival: Agreement, held: Agreement) -> bool:
    """A rival that leaves much of the scan unexplained itself has to win by more."""
    share = 0.1 if rival.support > CONVINCING_SHARE * rival.spots else 0.25
    return rival.support - held.support > max(LEAST_LEAD, MIN_POINTS / 2 + share * held.spots)
