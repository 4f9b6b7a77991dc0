"""Learning which footpaths are slow at which hours, and choosing routes by it.

There is a Q-table for each goal and hour. It starts from the map's times, and is updated by replaying the times that
the robots have experienced, as in Dyna-Q. So one trip teaches every table of its hour, whatever its own goal was.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby, pairwise

import numpy as np
import shapely
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from courier.core.geometry import Array
from courier.core.messages import Spot, Zone
from courier.fleet.footpaths import Footpaths
from courier.fleet.qlearning import QTable
from courier.fleet.store import Store

HOURS = 24
MAP_TRIPS, REMEMBERED_TRIPS = 0.5, 20  # what the map's time counts for; and older trips fade, since a campus changes
EPSILON, HALVED_AFTER = 0.1, 100  # the chance to explore at a junction, and the timings in an hour that halve it
LONGEST_DETOUR = 1.25  # when exploring, against the best route
WORTH_S = 3.0  # for a smaller gain the robot is left to its own route
AT_JUNCTION_M, LONGEST_GAP_S = 5.0, 3.0
SETTLED_S = 0.01

Via = tuple[tuple[float, float], ...]


class Routes:
    """Its arrays are [hour, path], and both directions of a path share what is learned."""

    def __init__(self, footpaths: Footpaths, store: Store, rng: np.random.Generator) -> None:
        self._paths, self._store, self._rng = footpaths, store, rng
        self._mean_s, self._trips = np.zeros((2, HOURS, len(footpaths.seconds) // 2))
        self._open = np.ones(len(footpaths.seconds), bool)
        self._table = lru_cache(500)(self._start_table)
        number = {footpaths.name(path): path // 2 for path in range(len(footpaths.seconds))}
        for name, hour, seconds, trips in store.experience():
            if name in number:
                self._mean_s[hour, number[name]], self._trips[hour, number[name]] = seconds, trips

    def hour(self, now: float) -> int:
        return int((self._store.facts.get("day_s", 0.0) + now) // 3600 % HOURS)

    def expected_s(self, hour: int) -> Array:
        """For each path."""
        mean_s, trips = self._mean_s[hour].repeat(2), self._trips[hour].repeat(2)
        return (MAP_TRIPS * self._paths.seconds + trips * mean_s) / (MAP_TRIPS + trips)

    def epsilon(self, hour: int) -> float:
        return EPSILON / (1 + float(self._trips[hour].sum()) / HALVED_AFTER)

    def close(self, zones: Sequence[Zone]) -> None:
        """Keep off an operator's keep-out zones and closed paths. They replace those given before."""
        barred = [
            shapely.Polygon(zone.outline) for zone in zones if zone.level == 0 and zone.kind in ("keep_out", "closed")
        ]
        self._open[:] = True
        self._open[shapely.STRtree(barred).query(self._paths.lines, "intersects")[0]] = False
        self._table.cache_clear()

    def via(self, start: Spot, end: Spot, now: float) -> Via:
        """The junctions to pass, or none where the map's own route will do."""
        first, goal, hour = self._paths.junction_of(start), self._paths.junction_of(end), self.hour(now)
        if first is None or goal is None:
            return ()
        (moves, table), expected_s, map_s = self._table(goal, hour), self.expected_s(hour), self._paths.seconds
        while table.update(np.arange(len(moves)), -expected_s[moves], rate=1.0) > SETTLED_S:
            pass
        best, tried = (self._walk(first, goal, moves, table, epsilon) for epsilon in (0.0, self.epsilon(hour)))
        if tried and tried != best and map_s[tried].sum() <= LONGEST_DETOUR * map_s[best].sum():
            best = tried
        elif expected_s[self._paths.along(start, end)].sum() - expected_s[best].sum() < WORTH_S:
            return ()
        return tuple((x, y) for x, y in self._paths.junctions[self._paths.targets[best[:-1]]].tolist())

    def learn(self, trace: Array) -> None:
        """From one robot's rows of time, x and y on the ground floor. A path with a gap in the rows is not timed."""
        if len(trace) < 2 or not len(self._paths.seconds):
            return
        times, (off_m, nearest) = trace[:, 0], self._paths.index.query(trace[:, 1:])
        gaps = np.append(0, np.diff(times) > LONGEST_GAP_S).cumsum()
        visits = groupby(np.flatnonzero(off_m < AT_JUNCTION_M).tolist(), nearest.item)
        closest, timings = list[int](), []
        for row in (min(rows, key=off_m.item) for _, rows in visits):
            is_joined = closest[1:] and (nearest.item(closest[-2]), nearest.item(row)) in self._paths.between
            if is_joined and off_m[closest[-1]] > AT_JUNCTION_M / 2:  # it only passed near the one in between
                closest.pop()
            closest.append(row)
        for before, after in pairwise(closest):
            path = self._paths.between.get((nearest.item(before), nearest.item(after)))
            if path is not None and gaps[before] == gaps[after]:
                entry = hour, _ = self.hour(times[before]), path // 2
                self._trips[entry] += 1
                surprise_s = times[after] - times[before] - self._mean_s[entry]
                self._mean_s[entry] += surprise_s / min(self._trips[entry], REMEMBERED_TRIPS)
                timings.append((self._paths.name(path & ~1), hour, self._mean_s.item(entry), int(self._trips[entry])))
        if timings:
            self._store.save(experience=timings)

    def _start_table(self, goal: int, hour: int) -> tuple[Array, QTable]:
        """The open paths from which the goal can be reached, and their values by the map. Each hour has its own."""
        paths, moves = self._paths, np.flatnonzero(self._open)
        shape = (len(paths.junctions),) * 2
        graph = csr_array((paths.seconds[moves], (paths.targets[moves], paths.origins[moves])), shape=shape)
        total_s = paths.seconds + dijkstra(graph, indices=goal)[paths.targets]
        moves = moves[np.isfinite(total_s[moves])]
        return moves, QTable(paths.origins[moves], paths.targets[moves], goal, -total_s[moves])

    def _walk(self, junction: int, goal: int, moves: Array, table: QTable, epsilon: float) -> list[int]:
        """The paths that the policy takes, never passing a junction twice. There are none if that leads nowhere."""
        origins, targets = self._paths.origins[moves], self._paths.targets[moves]
        unvisited, route = np.ones(len(self._paths.junctions), bool), []
        while junction != goal:
            unvisited[junction] = False
            if not len(permitted := np.flatnonzero((origins == junction) & unvisited[targets])):
                return []
            move = table.choose(permitted, epsilon, self._rng)
            junction = targets.item(move)
            route.append(moves.item(move))
        return route
