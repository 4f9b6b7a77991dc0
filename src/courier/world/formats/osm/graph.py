"""The ways of an export as a graph that can still be cut and joined."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import shapely

from courier.core.geometry import Array, Point
from courier.world.features import Feature, Way
from courier.world.formats.osm.elements import Tags

SAME_M = 0.05


class Edge(NamedTuple):
    """What all the edges of one way share. `feature` lacks only its line."""

    feature: Feature
    way: Way
    tags: Tags
    is_drawn: bool = True  # or we made it up: a sidewalk from its road's tags, a gap


class Segments(NamedTuple):
    """The edges as they were at one moment."""

    ends: list[tuple[str, str]]
    edges: list[Edge]
    lines: Array
    tree: shapely.STRtree


class Graph:
    def __init__(self, positions: dict[str, Point]) -> None:
        """`positions` has the export's nodes, and gains those that are made up."""
        self.xy, self._numbers = positions, itertools.count(1)
        self.edges = defaultdict[str, dict[str, Edge]](dict)

    def new_node(self, xy: Sequence[float]) -> str:
        self.xy[node := f"+{next(self._numbers)}"] = xy[0], xy[1]
        return node

    def points(self, nodes: Iterable[str]) -> Array:
        return np.array([self.xy[node] for node in nodes])

    def add(self, nodes: Iterable[str], edge: Edge) -> None:
        """Where two ways are drawn over the same nodes, one that is barred bars both."""
        for a, b in itertools.pairwise(nodes):
            if a != b and not (b in self.edges[a] and self.edges[a][b].way.barred):
                self.edges[a][b] = self.edges[b][a] = edge

    def segments(self) -> Segments:
        ends = [(a, b) for a, others in self.edges.items() for b in others if a < b]
        lines = shapely.linestrings(np.array([(self.xy[a], self.xy[b]) for a, b in ends]).reshape(-1, 2, 2))
        return Segments(ends, [self.edges[a][b] for a, b in ends], lines, shapely.STRtree(lines))

    def split(self, cuts: Sequence[tuple[tuple[str, str], Sequence[float]]]) -> list[str]:
        """A node for each point on an edge: a new one, unless there is one at that spot."""
        nodes, by_edge = [""] * len(cuts), defaultdict[tuple[str, str], list[int]](list)
        for number, ((a, b), _) in enumerate(cuts):
            by_edge[min(a, b), max(a, b)].append(number)
        for (a, b), numbers in by_edge.items():
            chain = [a]
            for _, number in sorted((math.dist(self.xy[a], cuts[number][1]), number) for number in numbers):
                xy = cuts[number][1]
                there = next((node for node in (b, chain[-1]) if math.dist(self.xy[node], xy) < SAME_M), None)
                if not there:
                    chain.append(self.new_node(xy))
                nodes[number] = there or chain[-1]
            edge = self.edges[a].pop(b)
            del self.edges[b][a]
            self.add((*chain, b), edge)
        return nodes

    def merge(self, pairs: Iterable[tuple[str, str]]) -> None:
        """Make one node of each pair. One of the export's keeps its id."""
        renamed: dict[str, str] = {}

        def now(node: str) -> str:
            return now(renamed[node]) if node in renamed else node

        for pair in pairs:
            kept, gone = sorted(map(now, pair), key=lambda node: node.startswith("+"))
            if kept != gone:
                renamed[gone] = kept
                for other, edge in self.edges.pop(gone).items():
                    del self.edges[other][gone]
                    self.add((kept, other), edge)

    def near(self, start: str, within_m: float) -> set[str]:
        """The nodes that a short drive reaches."""
        best, queue = {start: 0.0}, [start]
        for node in queue:
            for other in self.edges[node] if best[node] < within_m else ():
                if (way_m := best[node] + math.dist(self.xy[node], self.xy[other])) < best.get(other, math.inf):
                    best[other] = way_m
                    queue.append(other)
        return {node for node, way_m in best.items() if way_m < within_m}

    def features(self, kind: str = "") -> Iterator[Feature]:
        """One for each unbroken run of one way's edges, of that kind if one is given."""
        done: set[tuple[str, str]] = set()

        def onward(node: str, edge: Edge) -> Iterator[str]:
            while ahead := next((n for n, e in self.edges[node].items() if e is edge and (node, n) not in done), None):
                done.update(((node, ahead), (ahead, node)))
                yield (node := ahead)

        for node, others in self.edges.items():
            for other, edge in others.items():
                if (node, other) not in done and kind in ("", edge.feature.kind):
                    nodes = (*reversed([*onward(node, edge)]), node, *onward(node, edge))[::-1]
                    line = shapely.LineString([self.xy[key] for key in nodes])
                    if line.length > 0:
                        yield replace(edge.feature, drawn=line, way=replace(edge.way, nodes=nodes))
