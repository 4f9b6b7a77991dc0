"""The `routes` suite: learned routes against shortest paths, over days with and without rush hours."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from courier.bench.fleet.graphsuite import GraphSuite
from courier.bench.runner import Row, Summary, mean_of, outcome
from courier.core.errors import InputError
from courier.core.geometry import Array
from courier.core.messages import Spot
from courier.fleet.journeys import Crowd, journey
from courier.fleet.routes import WORTH_S, Routes, Via
from courier.fleet.site_model import SiteModel
from courier.fleet.store import Store
from courier.fleet.travel import Travel

WORKING_HOURS = range(8, 18)
TRIPS_AN_HOUR = 20
CROWDED_SHARE, CROWD_REACH_M = 0.2, 3.0  # of the footpaths' length; and from their middle
SAMPLED_PLACES = 30


def _central(travel: Travel, middles: Array) -> Array:
    """Between lectures, people fill the middle of the campus."""
    centre = np.mean([(place.x, place.y) for place in travel.served_places()], axis=0)
    return shapely.distance(middles, shapely.Point(centre))


def _busiest(travel: Travel, middles: Array) -> Array:
    """They throng on the paths that most routes use, which include the only ways to some doors."""
    chains = (travel.chain(*pair) for pair in combinations(travel.served_places()[:SAMPLED_PLACES], 2))
    routes = shapely.STRtree([shapely.LineString(travel.nodes[[*chain, chain[-1]]]) for chain in chains])
    return -np.bincount(routes.query(middles, "dwithin", 1.0)[0], minlength=len(middles))


CROWDS = {"busiest": _busiest, "centre": _central}  # each ranks the paths by their middles, the first to fill lowest
SPANS = (*(f"{where}_{hours}" for where in CROWDS for hours in ("in_the_rush", "all_day")), "no_rush")


def rush_crowd(site_model: SiteModel, where: str, slowdown: float) -> Crowd:
    travel, lines = site_model.travel, site_model.footpaths.lines[::2]
    if not len(lines):
        raise InputError(f"{travel.world.name} has no footpaths to learn.")
    ranks = CROWDS[where](travel, shapely.line_interpolate_point(lines, 0.5, normalized=True))
    lengths = shapely.length(lines := lines[ranks.argsort(kind="stable")])
    crowded = shapely.union_all(lines[lengths.cumsum() - lengths < CROWDED_SHARE * lengths.sum()])
    shapely.prepare(crowded)
    is_near = shapely.dwithin(crowded, shapely.points(travel.nodes), CROWD_REACH_M)
    return Crowd(is_near & (travel.levels == 0), slowdown)


def informed_via(site_model: SiteModel, crowd: Crowd) -> Callable[[Spot, Spot], Via]:
    """The quickest way along the footpaths for one who is told where the crowd is."""
    travel, paths = site_model.travel, site_model.footpaths
    points, path_of = shapely.get_coordinates(paths.lines, return_index=True)
    is_crowded = crowd.is_at[KDTree(travel.nodes[travel.levels == 0]).query(points)[1]]
    seconds = paths.seconds * (1 + (crowd.slowdown - 1) * np.bincount(path_of, is_crowded) / np.bincount(path_of))
    graph = csr_array((seconds, (paths.targets, paths.origins)), shape=(len(paths.junctions),) * 2)

    def via(start: Spot, end: Spot) -> Via:
        junction, goal, passed = paths.junction_of(start), paths.junction_of(end), []
        least_s, following = dijkstra(graph, indices=goal, return_predecessors=True)
        if seconds[paths.along(start, end)].sum() <= least_s[junction] + WORTH_S:
            return ()
        while (junction := following[junction]) >= 0 and junction != goal:
            passed.append(junction)
        return tuple((x, y) for x, y in paths.junctions[passed].tolist())

    return via


@dataclass(frozen=True, kw_only=True)
class RushHours(GraphSuite):
    """The learner starts from nothing but the map, and the means include all its learning and exploring."""

    days: int
    rush_hours: str
    slowdown: float

    title = "Learned routes against shortest paths"

    @property
    def is_rush(self) -> Array:
        """For each working hour."""
        hours = [hour.strip() for hour in self.rush_hours.split(",")]
        if not all(hour.isdecimal() and int(hour) in WORKING_HOURS for hour in hours):
            raise InputError(f"--rush-hours takes hours from 8 to 17, as in 8,12,17, not '{self.rush_hours}'.")
        return np.isin(WORKING_HOURS, [int(hour) for hour in hours])

    def check(self) -> None:
        _ = self.is_rush, rush_crowd(self.site_model, "centre", self.slowdown)

    def run(self, episode: str, folder: Path) -> Row:
        seed = int(episode)
        shortest, learned = (self._travel_times(seed, learns).mean() for learns in (False, True))
        times = {"shortest_no_rush_s": shortest, "learned_no_rush_s": learned, "informed_no_rush_s": shortest}
        for where, routing in product(CROWDS, ("shortest", "learned", "informed")):
            crowd = rush_crowd(self.site_model, where, self.slowdown)
            seconds = self._travel_times(seed, routing == "learned", crowd, routing == "informed")
            times[f"{routing}_{where}_all_day_s"] = seconds.mean()
            times[f"{routing}_{where}_in_the_rush_s"] = seconds[:, self.is_rush].mean()
        figures = {name: round(float(mean), 2) for name, mean in times.items()}
        return outcome("", round(figures["learned_busiest_all_day_s"], 1)) | figures

    def _travel_times(self, seed: int, learns: bool, crowd: Crowd | None = None, is_informed: bool = False) -> Array:
        """By day, hour and trip. One seed gives the same trips, and the same luck on the same route."""
        travel, places, is_rush = self.site_model.travel, self.site_model.travel.served_places(), self.is_rush
        told = informed_via(self.site_model, crowd) if crowd and is_informed else None
        routes = Routes(self.site_model.footpaths, Store(), np.random.default_rng(seed))
        seconds = np.empty((self.days, len(WORKING_HOURS), TRIPS_AN_HOUR))
        for day, hour, trip in product(*map(range, seconds.shape)):
            rng = np.random.default_rng((seed, day, hour, trip))
            start, end = (places[index] for index in rng.choice(len(places), 2, replace=False))
            now = 3600 * (24 * day + WORKING_HOURS[hour] + trip / TRIPS_AN_HOUR)
            via = routes.via(start, end, now) if learns else told(start, end) if told and is_rush[hour] else ()
            way = journey(travel, start, end, via, rng, crowd if is_rush[hour] else None)
            seconds[day, hour, trip] = way.times[-1]
            if learns:  # from positions once a second, as it does from a robot's reports
                times = np.arange(0.0, way.times[-1])
                times = times[way.levels[way.times.searchsorted(times, "right") - 1] == 0]
                routes.learn(np.column_stack((now + times, way.at(times))))
        return seconds

    def summarize(self, rows: Sequence[Row]) -> Summary:
        def compared(span: str) -> dict[str, Any]:
            shortest, learned = (mean_of(rows, f"{routing}_{span}_s") or 0.0 for routing in ("shortest", "learned"))
            each = [round(100 * (1 - row[f"learned_{span}_s"] / row[f"shortest_{span}_s"]), 1) for row in rows]
            saved = {"saved_percent": round(100 * (1 - learned / shortest), 1), "least": min(each), "most": max(each)}
            saved["if_informed"] = round(100 * (1 - (mean_of(rows, f"informed_{span}_s") or 0.0) / shortest), 1)
            return {"shortest_s": round(shortest, 1), "learned_s": round(learned, 1), **saved}

        trips = len(rows) * self.days * len(WORKING_HOURS) * TRIPS_AN_HOUR
        return {"episodes": len(rows), "trips": trips, "mean_travel_time": {span: compared(span) for span in SPANS}}
