"""The site as it really is: the map's solids a little out of place, and things that the map lacks."""

from dataclasses import replace

import numpy as np
import shapely
from shapely import affinity

from courier.core.geometry import Array, length, points_along
from courier.sim.randomization import Conditions, in_disc, stream
from courier.world.features import Feature
from courier.world.model import Level, World
from courier.world.network import Network
from courier.world.roadmap import Roadmap
from courier.world.shapes import polygons

# Unmapped things borrow the height and colour of a mapped kind.
CLUTTER = (
    Feature("bollard", shapely.Point(0, 0).buffer(0.3, quad_segs=4), name="bin"),
    Feature("bollard", shapely.Point(0, 0).buffer(0.07, quad_segs=3), name="sign post"),
    Feature("bench", shapely.box(-0.5, -0.4, 0.5, 0.4), name="crate"),
    Feature("bollard", shapely.box(-0.9, -0.12, 0.9, 0.12), name="bicycle"),
)
CLUTTER_SPREAD_M = 2.5  # from the route
PASSAGE_ROOM_M = 1.5  # nobody leaves things right in front of a door
CLUTTER_GAP_M = 1.2  # from everything else, so that clutter narrows a way but never seals it


def displaced_levels(
    world: World, conditions: Conditions, seed: int, spared: shapely.Geometry | None = None
) -> list[Level]:
    """Each solid on the ground is off by its own error, but for any that would then stand on `spared`.

    Doors and lifts move with the solid nearest to them, and upper floors with their lift.
    """
    rng, (ground, *upper) = stream(seed, "walls"), world.levels
    solids = ground.solids.features
    errors = [in_disc(rng, conditions.wall_offset_m) for _ in solids]
    errors = [e * (not _shifted(solid, e).shape.intersects(spared)) for solid, e in zip(solids, errors, strict=True)]

    def error_at(shape: shapely.Geometry) -> Array:
        return errors[ground.solids.index.nearest(shape)] if solids else np.zeros(2)

    fittings = [_shifted(f, error_at(f.shape)) for f in ground.features if f.kind in ("door", "lift")]
    levels = [replace(ground, features=(*map(_shifted, solids, errors), *fittings))]
    for level in upper:
        error = error_at(level.lifts[0].area if level.lifts else shapely.box(*level.bounds).centroid)
        levels.append(replace(level, features=tuple(_shifted(feature, error) for feature in level.features)))
    return levels


def _shifted(feature: Feature, by: Array) -> Feature:
    return replace(feature, drawn=affinity.translate(feature.drawn, *by))


def scatter_clutter(
    roadmap: Roadmap, route: Array, keep_clear: Array, conditions: Conditions, seed: int
) -> list[Feature]:
    """Things on and beside a route, away from the points in `keep_clear`."""
    rng, level = stream(seed, "clutter"), roadmap.level
    wanted = round(conditions.clutter_per_100m * length(route) / 100)
    taken = [shapely.multipoints(keep_clear).buffer(0.5), shapely.box(*level.bounds).exterior]
    taken += (passage.area.buffer(PASSAGE_ROOM_M) for passage in level.passages.values() if passage.kind != "narrow")
    clutter: list[Feature] = []
    for _ in range(30 * wanted):
        thing = CLUTTER[rng.integers(len(CLUTTER))]
        spot = points_along(route, rng.uniform(0, length(route), 1))[0] + in_disc(rng, CLUTTER_SPREAD_M)
        shape = affinity.translate(affinity.rotate(thing.drawn, rng.uniform(0, 180)), *spot)
        mapped = (layer.index.query(shape, "dwithin", CLUTTER_GAP_M) for layer in (level.solids, level.hazards))
        if (
            not any(map(len, mapped))
            and not np.any(shapely.dwithin(taken, shape, CLUTTER_GAP_M))
            and not _seals(shape, roadmap.network)
        ):
            clutter.append(replace(thing, drawn=shape))
            taken.append(shape)
        if len(clutter) == wanted:
            break
    return clutter


def _seals(shape: shapely.Geometry, network: Network) -> bool:
    """Whether it leaves no gap on a way that cannot be left, such as a bridge or a ramp."""
    near = network.index.query(shape, "dwithin", 2 * CLUTTER_SPREAD_M)
    near = near[network.is_open[near]]
    ground = network.ground(network.lines[near], network.half_widths_m[near], network.verges_m[near])
    before, after = (polygons(room.buffer(-CLUTTER_GAP_M / 2, 2)) for room in (ground, ground - shape))
    return len(after) > len(before)
