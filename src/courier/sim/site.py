"""The site as it really is: the map's solids a little out of place, and things that the map lacks."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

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
UNSCANNED = (
    Feature("block", shapely.box(-0.4, -0.08, 0.4, 0.08), name="wheel stop", heights_m=(0.1,)),
    Feature("block", shapely.box(-0.3, -0.2, 0.3, 0.2), name="paving slab", heights_m=(0.065,)),
    Feature("block", shapely.box(-0.6, -0.4, 0.6, 0.4), name="pallet", heights_m=(0.15,)),
    Feature("block", shapely.box(-0.6, -0.3, 0.6, 0.3), name="tailgate", heights_m=(0.08,), above_m=0.4),
)
DROPS = (
    Feature("pit", shapely.box(-0.5, -0.5, 0.5, 0.5), name="open manhole", heights_m=(-1.0,)),
    Feature("pit", shapely.box(-1.2, -0.35, 1.2, 0.35), name="trench", heights_m=(-0.12,)),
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
    roadmap: Roadmap, route: Array, keep_clear: Array, conditions: Conditions, seed: int, on_the_ground: bool = True
) -> list[Feature]:
    """Things on and beside a route, away from the points in `keep_clear`.

    A robot that cannot see the ground would only run into what is off its lidar's plane, so it is spared that.
    """
    level, share = roadmap.level, length(route) / 100
    taken = [shapely.multipoints(keep_clear).buffer(0.5), shapely.box(*level.bounds).exterior]
    taken += (passage.area.buffer(PASSAGE_ROOM_M) for passage in level.passages.values() if passage.kind != "narrow")
    clutter: list[Feature] = []
    wanted: dict[str, tuple[Sequence[Feature], int]] = {
        "clutter": (CLUTTER, round(conditions.clutter_per_100m * share))
    }
    if roadmap.profile.sees_the_ground:
        wanted["unscanned"] = UNSCANNED, round(conditions.unscanned_per_100m * share)
        wanted["drops"] = DROPS, int(on_the_ground and stream(seed, "drop").random() < conditions.drop_share)
    for purpose, (things, count) in wanted.items():
        clutter += islice(_placed(things, 30 * count, roadmap, route, taken, stream(seed, purpose)), count)
    return clutter


def _placed(
    things: Sequence[Feature],
    tries: int,
    roadmap: Roadmap,
    route: Array,
    taken: list[shapely.Geometry],
    rng: np.random.Generator,
) -> Iterator[Feature]:
    """Each is added to `taken`."""
    level = roadmap.level
    for _ in range(tries):
        thing = things[int(rng.integers(len(things)))]
        spot = points_along(route, rng.uniform(0, length(route), 1))[0] + in_disc(rng, CLUTTER_SPREAD_M)
        shape = affinity.translate(affinity.rotate(thing.drawn, rng.uniform(0, 180)), *spot)
        mapped = (layer.index.query(shape, "dwithin", CLUTTER_GAP_M) for layer in (level.solids, level.hazards))
        if (
            not any(map(len, mapped))
            and not np.any(shapely.dwithin(taken, shape, CLUTTER_GAP_M))
            and not _seals(shape, roadmap.network)
        ):
            taken.append(shape)
            yield replace(thing, drawn=shape)


def _seals(shape: shapely.Geometry, network: Network) -> bool:
    """Whether it leaves no gap on a way that cannot be left, such as a bridge or a ramp."""
    near = network.index.query(shape, "dwithin", 2 * CLUTTER_SPREAD_M)
    near = near[network.is_open[near]]
    ground = network.ground(network.lines[near], network.half_widths_m[near], network.verges_m[near])
    before, after = (polygons(room.buffer(-CLUTTER_GAP_M / 2, 2)) for room in (ground, ground - shape))
    return len(after) > len(before)
