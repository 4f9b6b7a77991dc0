"""Bringing maps into one frame, and laying a robot's own map over OpenStreetMap."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import shapely

from courier.core.geometry import Pose, rigid_fit
from courier.world.datum import Datum
from courier.world.features import KINDS, Feature, Role
from courier.world.model import Level, Marker, Place, World
from courier.world.shapes import polygons

BEHIND_WALLS_M = 0.25  # what a lidar saw counts for this much further, which also closes the gaps between its beams
SAME_WALL_M = 1.5  # OpenStreetMap is often this far off


def by_datums(own: Datum, frame: Datum) -> Pose:
    """Where the frame of one datum lies in that of another. Their norths differ a little."""
    points = np.array(((0.0, -50.0), (0.0, 50.0)))
    return Pose() if own == frame else rigid_fit(points, np.column_stack(frame.to_map(*own.to_earth(*points.T))))


def moved(world: World, pose: Pose) -> World:
    """The world in a frame in which its own has that pose."""
    if pose == Pose():
        return world
    levels = tuple(_moved_level(level, pose) for level in world.levels)
    return replace(world, levels=levels, places=tuple(_moved(place, pose) for place in world.places))


def _moved_level(level: Level, pose: Pose) -> Level:
    features = tuple(replace(f, drawn=shapely.transform(f.drawn, pose.apply)) for f in level.features)
    bounds = shapely.transform(shapely.box(*level.bounds), pose.apply).bounds
    return replace(level, bounds=bounds, features=features, elevation=level.elevation and level.elevation.moved(pose))


def _moved(place: Place, pose: Pose) -> Place:
    x, y = pose.apply(place.xy).round(3).tolist()
    marker = place.marker and Marker(place.marker.id, pose.compose(place.marker.pose))
    return replace(place, x=x, y=y, marker=marker)


def merged(drawn: Level, scanned: Level) -> Level:
    """Where the lidar has looked, its solids replace the drawn ones. It cannot see hazards, or tell path from lawn."""
    floor = shapely.union_all([f.shape for f in scanned.surfaces.features if f.kind == "floor"])
    seen = floor.buffer(BEHIND_WALLS_M, quad_segs=1)
    shapely.prepare(seen)
    buildings = [f.shape for f in drawn.solids.within(scanned.bounds) if f.kind == "building"]
    outdoors = shapely.box(*drawn.bounds).difference(shapely.union_all(buildings))
    features = [
        *(kept for feature in drawn.features for kept in _unseen(feature, seen, scanned)),
        *(Feature("floor", part) for part in polygons(floor.difference(outdoors))),
        *scanned.solids.features,
    ]
    bounds = shapely.union(shapely.box(*drawn.bounds), shapely.box(*scanned.bounds)).bounds
    return replace(drawn, bounds=bounds, features=tuple(features))


def _unseen(feature: Feature, seen: shapely.Geometry, scanned: Level) -> Iterator[Feature]:
    """What is left of a drawn feature."""
    if KINDS[feature.kind].role is not Role.SOLID or not seen.intersects(feature.shape):
        yield feature
        return
    if feature.kind == "wall":  # a lidar looks through a railing and over a drop, so it goes only where it was found
        found = scanned.solids.shapes[scanned.solids.index.query(feature.shape, "dwithin", SAME_WALL_M)]
        seen = seen.intersection(shapely.union_all(shapely.buffer(found, SAME_WALL_M, quad_segs=2)))
    for part in polygons(feature.shape.difference(seen)):
        yield replace(feature, drawn=part, width_m=0.0)
