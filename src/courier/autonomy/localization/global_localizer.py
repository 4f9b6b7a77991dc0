"""Finding the robot with no pose to start from: a search of the whole map, and a contest between what it finds."""

import math
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from courier.autonomy.localization.agreement import agreement
from courier.autonomy.localization.outlines import TILE_M, Outlines
from courier.autonomy.localization.scan_filter import Sweep
from courier.autonomy.localization.scan_matcher import CELLS_M, match_scan, wheel_doubt
from courier.core.geometry import Array, Pose, wrap
from courier.core.scan_matching.correlation import radius_m
from courier.world.model import Level
from courier.world.shapes import square

NEW_VIEW_M, NEW_VIEW_RAD = 0.5, 0.4  # a scan from closer to the last one is the same evidence over again
REFRESH_S = 0.8
MIN_SPOTS, MANY_SPOTS = 12, 30  # a view with fewer than many counts for less
MAX_HYPOTHESES, PEAKS_PER_TILE = 8, 8
SAME_M, SAME_RAD = 0.6, 0.25
SAME_OUTDOORS_M = 1.5  # buildings that are each misplaced give each a pose of its own
CHANCE = 0.4  # the share of a scan that a wrong place explains readily
PEAK_SHARE = 0.75  # of the best fit so far, below which a peak is not worth a closer look
LEAD = 0.7  # it takes this to win; a robot that is not on the map at all gives wrong places up to about 0.4
CLEAR_MARGINS, CLEAR_WINS = (0.15, 0.3), 2  # a robot that stands still has one view, which has to be decisive
HINT_SIGMAS, HINT_COST = 3.5, 0.1
UNKNOWN_GROUND_COST = 0.25
# The work of one step, in poses tried. Preparing a tile, passing over an empty one and checking a peak count as many.
BUDGET, TILE_WORK, EMPTY_WORK, PEAK_WORK = 2_000_000, 300_000, 4_000, 150_000
KEPT_TILES = 64
CELLS_PER_RADIUS = 16  # of a scan, in a wide search: a room needs finer cells than a square does


class Hint(NamedTuple):
    """Roughly where the robot is."""

    xy: Array
    sigma_m: float


@dataclass
class Hypothesis:
    pose: Pose  # at the latest view
    fit: float  # the share of that view that speaks for it, beyond `CHANCE`
    since: int  # how many tiles had been searched before the view that it came from
    lead: float = 0.0  # by how much it has beaten the best of the others, summed over the earlier views
    clear_wins: int = 0  # in how many scans running it has clearly beaten them all

    def wins_clearly(self, margin: float) -> bool:
        """The more of the view it leaves unexplained, the more it has to win by."""
        return bool(margin >= np.clip(2 * (1 - CHANCE - self.fit), *CLEAR_MARGINS))

    def is_at(self, pose: Pose, within_m: float) -> bool:
        return self.pose.distance(pose) < within_m and abs(wrap(self.pose.yaw - pose.yaw)) < SAME_RAD


class GlobalLocalizer:
    """Call `look` with each scan and `search` in each step, until it `is_sure`."""

    def __init__(self, level: Level, map_error_m: float) -> None:
        self.hypotheses: list[Hypothesis] = []  # likeliest first
        self._level, self._outlines = level, Outlines(level, map_error_m, KEPT_TILES)
        self._same_m = SAME_OUTDOORS_M if any(solid.kind == "building" for solid in level.features) else SAME_M
        self._hint = Hint(np.zeros(2), math.inf)
        self._sweep: Sweep | None = None
        self._stamp, self._odom_pose, self._counted_at = -math.inf, Pose(), Pose()
        self._unsearched: deque[Array] = deque()
        self._searched = self._searched_before_view = self._tiles_in_pass = 0
        self._best_fit = 0.0

    def look(self, sweep: Sweep, stamp: float, odom_pose: Pose, hint: Hint | None) -> None:
        """Weigh the hypotheses against a scan, if it is news."""
        since_counted = self._counted_at.to(odom_pose)
        is_new = math.hypot(*since_counted[:2]) >= NEW_VIEW_M or abs(since_counted.yaw) >= NEW_VIEW_RAD
        if not (is_new or abs(stamp - self._stamp) >= REFRESH_S):
            return
        step = self._odom_pose.to(odom_pose)
        self._sweep, self._stamp, self._odom_pose = sweep, stamp, odom_pose
        self._hint = hint or Hint(np.zeros(2), math.inf)
        for hypothesis, margin in zip(self.hypotheses, self._margins(), strict=True):
            if self._searched - hypothesis.since >= self._tiles_in_pass:  # until then a twin may be yet to turn up
                hypothesis.lead = max(0.0, hypothesis.lead + is_new * margin)
                hypothesis.clear_wins = hypothesis.clear_wins + 1 if hypothesis.wins_clearly(margin) else 0
            pose = hypothesis.pose.compose(step)
            match = match_scan(self._outlines.at(pose.xy), sweep, pose, wheel_doubt(step, pose.yaw))
            hypothesis.pose = match.pose if match else pose
            hypothesis.fit = self._fit(sweep, hypothesis.pose)
        if is_new:
            self._counted_at, self._searched_before_view = odom_pose, self._searched
        self._best_fit = 0.0
        self._rank()
        if not self._unsearched and len(sweep.spots) >= MIN_SPOTS:
            self._unsearched.extend(self._outlines.centres_near(self._hint.xy, HINT_SIGMAS * self._hint.sigma_m))
            self._tiles_in_pass = len(self._unsearched)

    def search(self, shares: int = 1) -> None:
        """Go on searching the map with the latest view, for so many times `BUDGET`."""
        work = 0
        while self._sweep and len(self._sweep.spots) >= MIN_SPOTS and self._unsearched and work < shares * BUDGET:
            work += self._search_tile(self._sweep, self._unsearched.popleft())
            self._searched += 1

    def likeliest(self, odom_pose: Pose) -> Pose | None:
        return self.hypotheses[0].pose.compose(self._odom_pose.to(odom_pose)) if self.hypotheses else None

    def disputes(self, pose: Pose, covariance: Array) -> bool:
        """Whether the scan fits somewhere, but nowhere that a belief allows."""
        reach_m = self._same_m + HINT_SIGMAS * math.sqrt(covariance.diagonal()[:2].max())
        fitting = [hypothesis for hypothesis in self.hypotheses if hypothesis.fit > 0]
        return bool(fitting) and not any(hypothesis.is_at(pose, reach_m) for hypothesis in fitting)

    @property
    def trouble(self) -> str:
        """Why it has no answer yet, if it has anything to go on."""
        if not self._sweep or len(self._sweep.spots) < MIN_SPOTS:
            return ""
        if self._searched < self._tiles_in_pass:
            return "it is searching the map for its position"
        if any(hypothesis.fit > 0 for hypothesis in self.hypotheses):
            return "it cannot yet tell which place it is in: drive it a few metres, or give its pose"
        return ""

    @property
    def is_sure(self) -> bool:
        if not self.hypotheses:
            return False
        leader, margin = self.hypotheses[0], self._margins()[0]
        return (leader.lead >= LEAD and margin > 0) or (leader.clear_wins >= CLEAR_WINS and leader.wins_clearly(margin))

    @property
    def covariance(self) -> Array:
        """Of a hypothesis, which stands for all the poses that are close enough to count as the same."""
        return np.diag((self._same_m / 2, self._same_m / 2, SAME_RAD / 4)) ** 2

    def _margins(self) -> list[float]:
        """By how much each hypothesis beats the best of the others in the latest view.

        The rival may be another in each view. That is unfair to the true place, but where the robot is not on the map
        at all, it keeps the luckiest of the wrong ones from winning.
        """
        second, best = sorted((0.0, 0.0, *(hypothesis.fit for hypothesis in self.hypotheses)))[-2:]
        return [each.fit - (second if each.fit == best else best) for each in self.hypotheses]

    def _search_tile(self, sweep: Sweep, centre: Array) -> int:
        """Enter the poses in one tile that fit best. Returns the work that it took."""
        hinted = square(self._hint.xy, HINT_SIGMAS * self._hint.sigma_m)
        boxes = np.array((square(centre, TILE_M / 2), self._level.bounds, hinted))
        low, high = boxes[:, :2].max(axis=0), boxes[:, 2:].min(axis=0)
        if (low > high).any() or not self._level.solids.within(square(centre, TILE_M / 2 + radius_m(sweep.spots))):
            return EMPTY_WORK
        middle, reach = Pose.at((low + high) / 2), np.append((high - low) / 2, math.pi)
        wanted_m, tile = radius_m(sweep.spots) / CELLS_PER_RADIUS, self._outlines.at(centre)
        cell_m = max((cell for cell in CELLS_M if cell <= wanted_m), default=CELLS_M[0])
        scores = tile.search(sweep.spots, middle, reach, cell_m)
        self._best_fit = max(self._best_fit, float(scores.fit.max()))
        least_fit = max(PEAK_SHARE * self._best_fit, CHANCE)
        peaks = scores.peaks(PEAKS_PER_TILE, least_fit, SAME_M + 2 * cell_m, 2 * SAME_RAD)
        blur_m = max(SAME_M, 1.5 * cell_m)
        fresh = [peak for peak in peaks if not any(known.is_at(peak, blur_m) for known in self.hypotheses)]
        for peak in fresh:
            if match := match_scan(tile, sweep, peak, np.diag((cell_m, cell_m, 0.04)) ** 2):
                self.hypotheses.append(Hypothesis(match.pose, self._fit(sweep, match.pose), self._searched_before_view))
        self._rank()
        return TILE_WORK + scores.fit.size + PEAK_WORK * len(fresh)

    def _fit(self, sweep: Sweep, pose: Pose) -> float:
        solid, ground = self._level.solids.covering(pose.xy), self._level.surfaces.covering(pose.xy)
        if not self._level.contains(pose.xy) or (solid and solid.kind == "building"):
            return -math.inf
        agreed = agreement(self._outlines.at(pose.xy), sweep, pose)
        bar = CHANCE + (UNKNOWN_GROUND_COST if ground and ground.kind == "unknown" else 0.0)
        sigmas = math.dist(pose[:2], self._hint.xy) / self._hint.sigma_m
        return (agreed.support - bar * agreed.spots) / max(agreed.spots, MANY_SPOTS) - HINT_COST * max(0, sigmas - 2)

    def _rank(self) -> None:
        kept: list[Hypothesis] = []
        for each in sorted(self.hypotheses, key=lambda each: each.lead + each.fit, reverse=True):
            if same := next((other for other in kept if other.is_at(each.pose, self._same_m)), None):
                same.since, same.clear_wins = min(same.since, each.since), max(same.clear_wins, each.clear_wins)
            elif each.lead + each.fit > -CHANCE / 2:
                kept.append(each)
        self.hypotheses = kept[:MAX_HYPOTHESES]
