"""Where an idle robot stands: near where it is next needed, and off the ways that people and robots use."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import combinations, pairwise

import numpy as np
import shapely

from courier.core.geometry import Array, norms
from courier.core.messages import Spot
from courier.fleet.travel import Travel, spot_of

BAY_M = 2.5  # between two parked robots
REACH_M = 40.0
BESIDE_PATH_M = 1.5  # at most, where the robot keeps to the paths
ROOM_M = 0.7  # round the robot, to any wall or hazard
CLEAR_OF_PLACES_M, CLEAR_OF_PASSAGES_M, CLEAR_OF_ROUTES_M = 3.0, 4.0, 1.8
IN_THE_WAY_M = 100.0  # a bay on a path or a route is taken only if there is no other
MAX_ROUTE_PLACES = 30


class Parking:
    """Bays are on the ground floor, so that no robot waits behind a lift that may break down."""

    def __init__(self, travel: Travel) -> None:
        self._travel, self._level = travel, travel.world.levels[0]
        self._candidates = lru_cache(500)(self._rank)

    def near(self, place: Spot, taken: Sequence[Spot]) -> Spot | None:
        """The best bay that keeps its distance from all of `taken`."""
        bays = self._candidates(place)
        others = np.array([(spot.x, spot.y) for spot in taken if spot.level == 0]).reshape(-1, 1, 2)
        for x, y in bays[(norms(bays - others) > 0.9 * BAY_M).all(axis=0)].tolist():
            if not self._travel.problem_at(bay := Spot(f"Bay {x:g},{y:g}", x, y)):
                return bay
        return None

    def _rank(self, place: Spot) -> Array:
        travel, level, centre = self._travel, self._level, np.array((place.x, place.y))
        steps = round(2 * REACH_M / BAY_M)
        grid = (np.mgrid[-steps : steps + 1, -steps : steps + 1].reshape(2, -1).T + (2 * centre / BAY_M).round()) / 2
        bays = grid * BAY_M
        bays = bays[travel.roadmaps[0].holds(bays, BESIDE_PATH_M) & (norms(bays - centre) > CLEAR_OF_PLACES_M)]
        points, room_m = shapely.points(bays), ROOM_M + travel.profile.body.turning_radius_m
        usable = np.ones(len(bays), bool)
        for shapes, distance_m in (
            (level.solids.shapes, room_m),
            (level.hazards.shapes, room_m + ROOM_M),
            ([passage.area for passage in level.passages.values()], CLEAR_OF_PASSAGES_M),
            ([shapely.Point(p.xy) for p in travel.world.places if p.level == 0], CLEAR_OF_PLACES_M),
        ):
            usable[shapely.STRtree(shapes).query(points, "dwithin", distance_m)[0]] = False
        metres = travel.roughly_to(bays, place)
        metres[np.unique(self._ways.query(points, "dwithin", travel.profile.body.turning_radius_m)[0])] += IN_THE_WAY_M
        return bays[usable][metres[usable].argsort(kind="stable")]

    @cached_property
    def _ways(self) -> shapely.STRtree:
        """The drawn paths and roads, and the routes between places, which may also cross squares and halls."""
        travel = self._travel
        places = [spot for spot in map(spot_of, travel.world.places) if not travel.problem_at(spot)]
        links = set[tuple[int, int]]()
        for start, end in combinations(places[:MAX_ROUTE_PLACES], 2):
            nodes = [node for node in travel.chain(start, end) if travel.levels[node] == 0]
            links.update(pairwise(nodes))
        routes = shapely.linestrings(travel.nodes[np.array(sorted(links), np.intp).reshape(-1, 2)])
        paths = [f.shape for f in self._level.surfaces.features if f.kind in ("footpath", "road")]
        return shapely.STRtree([*shapely.buffer(routes, CLEAR_OF_ROUTES_M, quad_segs=2), *paths])
