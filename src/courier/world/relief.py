"""How high the ground is: the land and its hills, what is built on it, and what is sunk into it."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import shapely
from shapely.ops import substring

from courier.core.geometry import Array, norms
from courier.world.elevation import Elevation
from courier.world.features import KINDS, Feature, Role
from courier.world.road_layers import RoadLayers
from courier.world.shapes import Bounds, outline_edges, polygons

LOWERING_GRADE = 1 / 12  # at which a pavement comes down to a crossing
RISER_M, TREAD_M, SUNK_STEPS = 0.16, 0.3, 3
SUNK_M = {"water": 0.4, "cliff": 0.6, "pit": 0.3}
CLIFF_M, CLIFF_SPACING_M = 0.045, 0.25  # an edge of built ground that is higher than the first is a hazard
SPAN_M, ABUTMENT_M = 1.0, 3.0  # a bridge gets a deck if the land dips this far; it turns level over the second


class Patch(NamedTuple):
    """Ground that stands off the land, by a height that may change along a line."""

    shape: shapely.Geometry
    rises_m: tuple[float, ...]
    line: shapely.LineString | None = None
    is_level: bool = False  # then its height is from zero, as a tread's is


class Relief:
    """Of two patches the later is on top. A bridge's deck floats above the ground, so that a path can pass under it."""

    def __init__(
        self,
        features: Sequence[Feature],
        roads: RoadLayers,
        elevation: Elevation | None = None,
        kerb_m: float = 0.0,
        lip_m: float = 0.0,
        land_scale: float = 1.0,
    ) -> None:
        """No map knows how high the kerbs are, or the lips of the lowered ones, so only the simulator gives those."""
        self._elevation, self._land_scale = elevation, land_scale
        self.lowering_m = max(kerb_m - lip_m, 0.0) / LOWERING_GRADE  # the length of that ramp
        self._hills = [feature for feature in features if feature.kind == "hill"]
        self._built = [f for f in features if KINDS[f.kind].role is Role.SURFACE and f.heights_m]
        self._streets = [f for f in features if f.kind == "street" and kerb_m]
        self.lowered = shapely.STRtree(roads.lowered(CLIFF_M) if self.lowering_m else [])
        self.patches = [
            *(Patch(f.shape - shapely.union_all(roads.spans_over(f)), (-kerb_m,)) for f in self._streets),
            *(Patch(f.span, f.heights_m, f.drawn if len(f.heights_m) > 1 else None) for f in self._built),
            *(patch for feature in features for patch in self._hazards(feature)),
        ]
        self.index = shapely.STRtree([patch.shape for patch in self.patches])
        bridges = [f for f in features if f.way and f.way.nodes and f.layer > 0 and f.kind != "steps" and elevation]
        self.decks = [bridge for bridge in bridges if self._dip_m(bridge.drawn) > SPAN_M]
        self.deck_index = shapely.STRtree([deck.span for deck in self.decks])

    @property
    def is_flat(self) -> bool:
        return not (self.patches or self.has_slopes)

    @property
    def has_slopes(self) -> bool:
        """On the ground that a robot drives on, kerbs aside."""
        return bool(self._elevation or self._hills or self._built)

    def is_curved_in(self, bounds: Bounds) -> bool:
        box = shapely.box(*bounds)
        return bool(self._elevation or any(f.shape.intersects(box) for f in (*self._hills, *self._built)))

    def land(self, points: Array) -> Array:
        """Hills add up. Each is level inside what is drawn, and falls to its foot as a cosine does."""
        heights_m = self._elevation.at(points) if self._elevation else np.zeros(len(points))
        for hill in self._hills:
            if isinstance(hill.drawn, shapely.Point):
                apart_m = norms(points - (hill.drawn.x, hill.drawn.y))
            else:
                apart_m = shapely.distance(hill.drawn, shapely.points(points))
            heights_m += hill.heights_m[0] * (1 + np.cos(np.pi * np.minimum(apart_m / hill.half_width_m, 1))) / 2
        return self._land_scale * heights_m

    def owners(self, points: Array) -> Array:
        """The number of the topmost patch at each point, or −1."""
        owners = np.full(len(points), -1)
        np.maximum.at(owners, *self.index.query(shapely.points(points), "intersects"))
        return owners

    def ground(self, points: Array, owners: Array) -> Array:
        """The height of the ground under any bridge. On an edge, `owners` says which side is meant."""
        heights_m = self.land(points)
        if len(self.lowered) and len(bare := np.flatnonzero(owners < 0)):
            (near, _), apart_m = self.lowered.query_nearest(
                shapely.points(points[bare]), self.lowering_m, True, False, False
            )
            heights_m[bare[near]] -= LOWERING_GRADE * (self.lowering_m - apart_m)
        for number in set(owners.tolist()) - {-1}:
            patch, own = self.patches[number], owners == number
            rise_m = patch.rises_m[0]
            if patch.line:
                rise_m += (patch.rises_m[1] - rise_m) * patch.line.project(shapely.points(points[own]), normalized=True)
            heights_m[own] = rise_m + (0 if patch.is_level else heights_m[own])
        return heights_m

    def deck(self, bridge: Feature, points: Array) -> Array:
        """It runs straight from end to end, and meets the land at both."""
        line = bridge.drawn
        along_m = line.project(shapely.points(points))
        ends_m = self.land(shapely.get_coordinates(line)[[0, -1]])
        camber_m = self.land(points) - self.land(shapely.get_coordinates(line.interpolate(along_m)))
        nearness = (1 - np.minimum(along_m, line.length - along_m) / ABUTMENT_M).clip(0)
        return np.interp(along_m, (0, line.length), ends_m) + nearness * camber_m

    def heights(self, points: Array) -> Array:
        """Of the topmost surface."""
        if self.is_flat:
            return np.zeros(len(points))
        heights_m = self.ground(points, self.owners(points))
        point, deck = self.deck_index.query(shapely.points(points), "intersects") if self.decks else ((), ())
        for number in set(deck):
            own = point[deck == number]
            heights_m[own] = np.maximum(heights_m[own], self.deck(self.decks[number], points[own]))
        return heights_m

    def paved(self, points: Array) -> Array:
        """Likewise, but without the hazards and the kerbs: what routes go by, and what solids stand on."""
        if not self.has_slopes:
            return np.zeros(len(points))
        owners = self.owners(points)
        is_built = (owners >= len(self._streets)) & (owners < len(self._streets) + len(self._built))
        on_deck = np.isin(np.arange(len(points)), self.deck_index.query(shapely.points(points), "intersects")[0])
        return np.where(is_built | on_deck, self.heights(points), self.land(points))

    @cached_property
    def cliffs(self) -> list[Feature]:
        """The edges of terraces and ramps."""
        if not self._built:
            return []
        edges = outline_edges(np.array([feature.span for feature in self._built]), CLIFF_SPACING_M)
        middles, along = edges.mean(axis=1), edges[:, 1] - edges[:, 0]
        across = 0.02 * along[:, ::-1] * (1, -1) / (norms(along)[:, None] + 1e-12)
        high = edges[np.abs(self.heights(middles + across) - self.heights(middles - across)) > CLIFF_M]
        lines = shapely.get_parts(shapely.line_merge(shapely.multilinestrings(high))) if len(high) else []
        return [Feature("cliff", line, 0.1, "the edge of raised ground") for line in lines]

    def _dip_m(self, line: shapely.LineString) -> float:
        heights_m = self.land(shapely.get_coordinates(line.interpolate(np.linspace(0, 1, 20), normalized=True)))
        return float((np.linspace(heights_m[0], heights_m[-1], 20) - heights_m).max())

    def _hazards(self, feature: Feature) -> Iterator[Patch]:
        if feature.kind in SUNK_M:
            yield Patch(feature.shape, feature.heights_m or (-SUNK_M[feature.kind],))
        elif feature.kind == "block" and feature.is_a_lip:
            yield Patch(feature.shape, feature.heights_m)
        elif feature.kind == "steps":
            yield from self._treads(feature)

    def _treads(self, steps: Feature) -> Iterator[Patch]:
        """Where nothing says that they climb, they lead down into the ground."""
        line = steps.drawn
        if isinstance(line, shapely.LineString):
            ends_m = self.land(shapely.get_coordinates(line)[[0, -1]]) + (steps.heights_m or 0.0)
            if (count := math.ceil(np.ptp(ends_m) / RISER_M - 0.25)) > 1:
                heights_m = np.linspace(ends_m[0], ends_m[1], count + 1)
                for tread, height_m in enumerate(np.maximum(heights_m[:-1], heights_m[1:])):
                    part = substring(line, tread / count, (tread + 1) / count, normalized=True)
                    yield Patch(part.buffer(steps.half_width_m, 2, cap_style="flat"), (height_m,), is_level=True)
                return
        for tread in range(SUNK_STEPS):
            for part in polygons(steps.shape.buffer(-TREAD_M * tread, 2, join_style="mitre")):
                yield Patch(part, (-RISER_M * (tread + 1),))
