"""The footpath graph: the junctions of the ground floor's paths, and the paved ways between neighbouring ones."""

from itertools import pairwise

import numpy as np
import shapely
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from courier.core.geometry import Array, norms
from courier.core.messages import Spot
from courier.fleet.travel import Travel

PAVED = ("footpath", "taught", "plaza", "floor", "road", "crossing", "narrow", "door")
APART_M = 6.0  # junctions nearer than this are one
LONGEST_M = 30.0  # a longer path gets junctions along it, so that two between the same ends can be told apart
OFF_PAVING_M = 1.0
CLEAR_OF_PASSAGES_M = 3.0


class Footpaths:
    """A path is given once in each direction: path `i` and path `i ^ 1` are the same ground."""

    def __init__(self, travel: Travel) -> None:
        self._travel = travel
        paved = [feature for feature in travel.world.levels[0].features if feature.kind in PAVED]
        paving = shapely.union_all([feature.shape for feature in paved]).buffer(OFF_PAVING_M, quad_segs=2)
        shapely.prepare(paving)
        nodes = self._junction_nodes([f.drawn for f in paved if isinstance(f.drawn, shapely.LineString)], paving)
        self.junctions = travel.nodes[nodes]
        self.index = KDTree(self.junctions)
        self._owner = np.full(len(travel.nodes), -1)
        chains = self._chains(nodes) if len(nodes) else []

        lines = np.array([shapely.LineString(travel.nodes[chain]) for chain in chains], dtype=object)
        permitted = shapely.covers(paving, lines)
        chains = [chain for chain, ok in zip(chains, permitted, strict=True) if ok]
        ends = self._owner[np.array([(chain[0], chain[-1]) for chain in chains], int).reshape(-1, 2)]
        self.origins, self.targets = ends.ravel(), ends[:, ::-1].ravel()
        self.lines = np.stack((lines[permitted], shapely.reverse(lines[permitted])), axis=1).ravel()
        self.seconds = np.repeat([travel.seconds[chain[:-1], chain[1:]].sum() for chain in chains], 2)
        self.between = {
            (a, b): path for path, (a, b) in enumerate(np.column_stack((self.origins, self.targets)).tolist())
        }

    def junction_of(self, spot: Spot) -> int | None:
        """The one that is nearest by driving, from any floor."""
        node = self._travel.node_at(spot)
        return None if node is None or self._owner[node] < 0 else int(self._owner[node])

    def along(self, start: Spot, end: Spot) -> list[int]:
        """The paths that the map's own route follows. Where it cuts across unpaved ground there are none."""
        junctions = self._owner[self._travel.chain(start, end)].tolist()
        return [self.between[pair] for pair in pairwise(junctions) if pair in self.between]

    def name(self, path: int) -> str:
        """By its ends, so that what was learned of it outlasts changes to other parts of the map."""
        (x0, y0), (x1, y1) = self.junctions[[self.origins[path], self.targets[path]]]
        return f"{x0:.1f},{y0:.1f} {x1:.1f},{y1:.1f}"

    def _junction_nodes(self, lines: list[shapely.LineString], paving: shapely.Geometry) -> Array:
        """The busiest crossings come first, and a later junction is left out if it is near an earlier one."""
        travel, level = self._travel, self._travel.world.levels[0]
        stretches = shapely.get_parts(shapely.line_merge(shapely.union_all(lines)))
        tips = shapely.get_coordinates([shapely.get_point(stretches, end) for end in (0, -1)]).round(2)
        tips, degree = np.unique(tips, axis=0, return_counts=True)
        along = [
            stretch.interpolate(share, normalized=True).coords[0]
            for stretch in stretches
            for share in np.linspace(0, 1, int(stretch.length // LONGEST_M) + 2)[1:-1]
        ]
        wanted = np.concatenate((tips[(-degree).argsort(kind="stable")], np.reshape(along, (-1, 2))))

        usable = np.flatnonzero(travel.connected & (travel.levels == 0) & shapely.contains_xy(paving, *travel.nodes.T))
        areas = shapely.STRtree([passage.area for passage in level.passages.values()])
        usable = np.delete(usable, areas.query(shapely.points(travel.nodes[usable]), "dwithin", CLEAR_OF_PASSAGES_M)[0])
        if not (lines and len(usable)):
            return np.empty(0, int)
        off_m, nearest = KDTree(travel.nodes[usable]).query(wanted)
        nodes = usable[nearest[off_m < APART_M]]
        kept, points = np.ones(len(nodes), bool), travel.nodes[nodes]
        for index in range(len(nodes)):
            if kept[index]:
                kept[index + 1 :] &= norms(points[index + 1 :] - points[index]) >= APART_M
        return nodes[kept]

    def _chains(self, nodes: Array) -> list[Array]:
        """Give every node to its nearest junction. Where two junctions' ground meets, the best way over is a path."""
        travel = self._travel
        cost, back, source = dijkstra(travel.costs, indices=nodes, min_only=True, return_predecessors=True)
        number = np.full(len(travel.nodes), -1)
        number[nodes] = np.arange(len(nodes))
        self._owner = owner = np.where(source < 0, -1, number[source.clip(0)])

        def home(node: int) -> list[int]:
            chain = [node]
            while back[chain[-1]] >= 0:
                chain.append(back[chain[-1]])
            return chain

        links = travel.costs.tocoo()
        a, b = links.row, links.col
        borders = np.flatnonzero((owner[a] < owner[b]) & (travel.levels[a] == 0) & (travel.levels[b] == 0))
        borders = borders[(cost[a] + links.data + cost[b])[borders].argsort(kind="stable")]
        best = borders[np.unique(owner[a[borders]] * len(nodes) + owner[b[borders]], return_index=True)[1]]
        return [np.array(home(a[link])[::-1] + home(b[link])) for link in best]
