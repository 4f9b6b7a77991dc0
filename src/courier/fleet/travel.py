"""What the map says of the way between any two spots: its length, its time and its cost in charge."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import compress, pairwise
from typing import NamedTuple

import numpy as np
import shapely
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.spatial import KDTree

from courier.core.energy import charge_for
from courier.core.errors import InputError
from courier.core.geometry import Array, norms
from courier.core.messages import Spot
from courier.core.profile import Profile
from courier.world.features import PAVING
from courier.world.model import OFF_PATH_MPS, Place, World
from courier.world.roadmap import Roadmap, roadmap_of
from courier.world.sight_distance import needs_assist

# These were fitted to the drives of simulated fleets. `courier bench fidelity` checks them.
CRUISE = 0.88  # of top speed, on average, with bends and people
STOP_S = 5.0  # to set off and to come to rest
PASSAGE_S = {"door": 2.0, "narrow": 1.0, "crossing": 10.0, "lift": 1.0}  # on top of driving; a lift's is each way
ASSIST_S = 15.0  # more, at a crossing where it needs a go-ahead
RIDE_S = 12.0  # from one floor to the next
CACHED_VALUES = 20_000_000


class Ride(NamedTuple):
    """Arrays from each of some spots to each of others. Where there is no way they are infinite."""

    metres: Array
    seconds: Array


def spot_of(place: Place) -> Spot:
    return Spot(place.name, place.x, place.y, place.level)


class Travel:
    """The roadmaps of all levels as one graph, joined by the lifts. Each link has a cost, a length and a time."""

    def __init__(self, world: World, profile: Profile) -> None:
        self.world, self.profile = world, profile
        self.speed_mps = CRUISE * profile.limits.speed_mps
        self.roadmaps = [roadmap_of(level, profile) for level in world.levels]
        self._first_node = np.cumsum([0, *(len(roadmap.nodes) for roadmap in self.roadmaps)])
        self.nodes = np.concatenate([roadmap.nodes for roadmap in self.roadmaps])
        self.levels = np.repeat(np.arange(len(self.roadmaps)), np.diff(self._first_node))
        self.node_at = lru_cache(50_000)(self._node_at)
        self._tree = lru_cache(max(16, CACHED_VALUES // (3 * len(self.nodes) + 1)))(self._grow_tree)

        ends = self.nodes[self.roadmaps[0].links]
        rises_m = np.diff(world.levels[0].relief.paved(ends.reshape(-1, 2)).reshape(-1, 2))
        self._grade = np.abs(rises_m).sum() / max(norms(ends[:, 1] - ends[:, 0]).sum(), 1.0)  # as if all were uphill
        rides, ground = self._lift_rides(), self.roadmaps[0]
        blind = compress(ground.level.crossings, needs_assist(ground.level, profile))
        blind_links = ground.links_through([crossing.threshold for crossing in blind])[1]
        self.blind_links = {link for a, b in ground.links[blind_links].tolist() for link in ((a, b), (b, a))}
        links = np.concatenate([*(r.links + n for r, n in zip(self.roadmaps, self._first_node, strict=False)), rides])
        seconds = np.concatenate([*map(self._link_seconds, self.roadmaps), np.full(len(rides), RIDE_S)])
        seconds[blind_links] += ASSIST_S
        costs = np.concatenate([*(r.costs for r in self.roadmaps), np.full(len(rides), RIDE_S * self.speed_mps)])
        both_ways = tuple(np.concatenate((links, links[:, ::-1])).T)
        self.costs, self.seconds = (
            csr_array((np.tile(values, 2), both_ways), shape=(len(self.nodes),) * 2) for values in (costs, seconds)
        )
        self._component = connected_components(self.costs, directed=False)[1]
        # The fleet works where most of the named places are.
        anchors = [node for place in world.places if (node := self.node_at(spot_of(place))) is not None]
        self.connected = self._component == np.bincount(self._component[anchors or slice(None)], minlength=1).argmax()
        self.chargers = tuple(spot for spot in map(spot_of, world.chargers) if not self.problem_at(spot))

    def problem_at(self, spot: Spot) -> str:
        """Why the fleet cannot serve a spot, or nothing if it can."""
        if problem := self.roadmaps[spot.level].problem_at(np.array((spot.x, spot.y))):
            return problem
        node = self.node_at(spot)
        return "" if node is not None and self.connected[node] else "cut off from the other places"

    def served_places(self) -> list[Spot]:
        places = [s for s in map(spot_of, self.world.places) if s not in self.chargers and not self.problem_at(s)]
        if len(places) < 2:
            raise InputError(f"{self.world.name} has fewer than two places that a robot can drive between.")
        return places

    def rides(self, starts: Sequence[Spot], ends: Sequence[Spot]) -> Ride:
        """The work grows with the number of different ends, so give robots' positions as starts."""
        (first, first_m), (last, last_m) = self._anchors(starts), self._anchors(ends)
        along = np.array([self._tree(node)[1][:, first] for node in last], float).reshape(len(ends), 2, len(starts))
        off_graph_m = first_m[:, None] + last_m
        metres, seconds = along[:, 0].T + off_graph_m, along[:, 1].T + off_graph_m / self.speed_mps + STOP_S
        here, there = (np.array([(s.x, s.y, s.level) for s in spots]).reshape(-1, 3) for spots in (starts, ends))
        same = np.abs(here[:, None] - there).max(axis=2, initial=0.0) < 0.3
        return Ride(np.where(same, 0.0, metres), np.where(same, 0.0, seconds))

    def between(self, start: Spot, end: Spot) -> tuple[float, float]:
        """Metres and seconds."""
        metres, seconds = self.rides([start], [end])
        return metres.item(), seconds.item()

    def roughly_to(self, points: Array, end: Spot) -> Array:
        """The metres from many points of the ground floor, each by its nearest node whatever lies between."""
        off_graph_m, nodes = KDTree(self.roadmaps[0].nodes).query(points)
        return self._tree(self._anchors([end])[0][0])[1][0, nodes] + off_graph_m

    def charge_for(self, metres: Array | float, seconds: Array | float) -> Array:
        body = self.profile.body
        return np.asarray(metres * charge_for(body, 1.0, 0.0, self._grade) + seconds * charge_for(body, 0.0, 1.0))

    def charge_to_charger(self, spots: Sequence[Spot]) -> Array:
        """From each spot to the nearest charger. With no charger there is nothing to keep back."""
        if not self.chargers:
            return np.zeros(len(spots))
        return self.charge_for(*self.rides(spots, self.chargers)).min(axis=1)

    def chain(self, start: Spot, end: Spot) -> list[int]:
        """The nodes on the way."""
        (node, goal), _ = self._anchors([start, end])
        following, nodes = self._tree(goal)[0], [int(node)]
        while following[nodes[-1]] >= 0:
            nodes.append(int(following[nodes[-1]]))
        return nodes

    def _node_at(self, spot: Spot) -> int | None:
        gateways = self.roadmaps[spot.level].gateways(np.array((spot.x, spot.y))).nodes
        return int(gateways[0] + self._first_node[spot.level]) if len(gateways) else None

    def _anchors(self, spots: Sequence[Spot]) -> tuple[Array, Array]:
        """Each spot's node and its distance from it. A robot that thinks itself in a wall takes the nearest node."""
        points = np.array([(spot.x, spot.y) for spot in spots]).reshape(-1, 2)
        nodes = np.empty(len(spots), int)
        for index, spot in enumerate(spots):
            node = self.node_at(spot)
            if node is None or not self.connected[node]:
                usable = self.connected & (self.levels == spot.level)
                node = int(np.where(usable, norms(self.nodes - points[index]), np.inf).argmin())
            nodes[index] = node
        return nodes, norms(self.nodes[nodes] - points)

    def _grow_tree(self, goal: int) -> tuple[Array, Array]:
        """For every node, the next on the cheapest way to `goal`, and rows of the metres and seconds of that way."""
        cost, following = dijkstra(self.costs, indices=goal, return_predecessors=True)
        own = np.arange(len(self.nodes))
        ahead = np.where(following < 0, own, following)
        totals = np.stack((norms(self.nodes[ahead] - self.nodes), self.seconds[own, ahead]))
        while (ahead != (further := ahead[ahead])).any():  # each round doubles the stretch that is summed
            totals, ahead = totals + totals[:, ahead], further
        return following, np.where(np.isfinite(cost), totals, np.inf).astype(np.float32)

    def _link_seconds(self, roadmap: Roadmap) -> Array:
        segments = roadmap.nodes[roadmap.links]
        index = shapely.STRtree(shapely.linestrings(segments))
        speeds = np.full(len(segments), self.speed_mps)
        if roadmap.level.paths_only:
            unpaved = ~np.isin(roadmap.level.surfaces.kinds_at(segments.mean(axis=1)), PAVING)
            speeds[unpaved] = min(self.speed_mps, OFF_PATH_MPS)
        for zone in roadmap.level.features:
            if zone.kind in ("slow", "speed_mask"):
                inside = index.query(zone.shape, predicate="intersects")
                speeds[inside] = np.minimum(
                    speeds[inside], zone.speed_mps or zone.speed_share * self.profile.limits.speed_mps
                )
        seconds = norms(segments[:, 1] - segments[:, 0]) / speeds
        if passages := list(roadmap.level.passages.values()):
            passage, link = roadmap.links_through([passage.threshold for passage in passages])
            np.add.at(seconds, link, np.array([PASSAGE_S[passage.kind] for passage in passages])[passage])
        return seconds

    def _lift_rides(self) -> Array:
        cars: dict[str, list[int]] = {}
        for number, level in enumerate(self.world.levels):
            for lift in (passage for passage in level.passages.values() if passage.kind == "lift"):
                if (node := self.node_at(Spot(lift.name, lift.middle.x, lift.middle.y, number))) is not None:
                    cars.setdefault(lift.name, []).append(node)
        return np.array([ride for nodes in cars.values() for ride in pairwise(nodes)], int).reshape(-1, 2)
