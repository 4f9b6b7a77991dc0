"""Routes over the roadmap to one goal, round the places that were found blocked."""

from collections.abc import Sequence

import numpy as np
import shapely

from courier.core.geometry import Array, arc_lengths, norms, points_along
from courier.world.roadmap import Roadmap

CLOSED_S = 90.0  # how long a blockage counts when the route is changed again
ASTRAY_M = 2.75  # from its route: further than a verge reaches
STRANDED_M = 5.0  # within this it goes back to its route, if no other leads on from where it was pushed to
PROGRESS_M = 2.5  # along it, beyond what the robot's own motion explains
STALLED_PROGRESS_M = 15.0  # a robot that has cut across a hairpin stands on a later part


class Router:
    def __init__(
        self, roadmap: Roadmap, goal: Array, half_width_m: float, shut: Sequence[shapely.Geometry] = ()
    ) -> None:
        """`shut` has lines that no route may ever cross."""
        self._roadmap, self._goal, self._half_width_m, self._shut = roadmap, goal, half_width_m, shapely.STRtree(shut)
        self._blockage, self._until = shapely.STRtree([]), np.empty(0)
        self._signposts = self._unblocked = roadmap.towards(goal, self._passable if shut else None)
        self._route: Array | None = None  # what is left of it
        self._routed_by, self._last_start, self._progress_m = self._signposts, goal, PROGRESS_M

    def note_stall(self) -> None:
        self._progress_m = STALLED_PROGRESS_M

    def reopen(self) -> None:
        self._blockage, self._until, self._signposts = shapely.STRtree([]), np.empty(0), self._unblocked

    def close(self, points: Array, now: float) -> None:
        """Avoid every link that passes within half the robot's width of these points."""
        kept = self._until > now
        self._blockage = shapely.STRtree(np.append(self._blockage.geometries[kept], shapely.points(points)))
        self._until = np.append(self._until[kept], np.full(len(points), now + CLOSED_S))
        self._signposts = self._roadmap.towards(self._goal, self._passable)

    def route_from(self, start: Array) -> Array | None:
        """The polyline from `start` to the goal. A detour is kept to its end: turning back half way gains nothing."""
        rest, off_m = self._rest_from(start)
        if off_m > ASTRAY_M and (fresh := self._signposts.route_from(start)) is not None:
            rest = fresh
        elif rest is None or off_m > STRANDED_M:
            rest = None
        elif self._routed_by is not self._signposts:
            rest = self._signposts.route_from(rest[0])
        self._route, self._routed_by, self._last_start = rest, self._signposts, start
        self._progress_m = PROGRESS_M
        return rest if rest is None or (rest[0] == start).all() else np.vstack((start, rest))

    def _rest_from(self, start: Array) -> tuple[Array | None, float]:
        """With how far off it is. On paths it keeps to its route, or it could mistake a bridge for the way below."""
        if self._route is None or not self._roadmap.level.paths_only:
            return None, np.inf
        along = np.arange(0, self._progress_m + 1.5 * float(norms(start - self._last_start)), 0.05)
        gaps_m = norms((points := points_along(self._route, along)) - start)
        joins = shapely.linestrings(np.stack(np.broadcast_arrays(start, points), axis=1))
        is_across = self._roadmap.level.roads.middles.query(joins, "intersects")[0]
        gaps_m[is_across] += ASTRAY_M  # it gets to the other side of a road only by its crossing
        ahead = self._route[:-1][arc_lengths(self._route)[:-1] > along[gaps_m.argmin()]]
        return np.vstack((points[gaps_m.argmin()], ahead, self._route[-1])), float(gaps_m.min())

    def _passable(self, segments: Array) -> Array:
        passable, lines = np.ones(len(segments), bool), shapely.linestrings(segments)
        for barrier in (self._blockage, self._shut):
            passable[barrier.query(lines, "dwithin", self._half_width_m)[0]] = False
        return passable
