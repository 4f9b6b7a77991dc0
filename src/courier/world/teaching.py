"""Turning a drive into ways, for ground that the map leaves blank or that its owner has not approved."""

from dataclasses import replace

import numpy as np
import shapely

from courier.core.errors import InputError
from courier.core.geometry import Array, length, norms, resample
from courier.world.features import PAVING, Feature
from courier.world.roadmap import Roadmap, roadmap_of

STEP_M, SMOOTH_M, LEAST_M = 0.25, 0.1, 1.0
LEAD_M = 1.5  # of the drive on each side of a new stretch, so that it overlaps the ways that it joins
LONGEST_JUMP_M, LONGEST_M = 3.0, 20_000.0
SPARE_M = 1.4  # beyond the robot's own width, for getting past someone


def taught_ways(roadmap: Roadmap, track: Array, name: str = "", width_m: float | None = None) -> list[Feature]:
    """For each stretch of `track` over ground that the robot may not yet use. It has the positions, in order."""
    level, least_m = roadmap.level, 2 * roadmap.profile.passing_radius_m + 0.2
    width_m = round(width_m or 2 * roadmap.profile.body.side_m + SPARE_M, 2)
    if not width_m >= least_m:
        raise InputError(f"A way of {width_m:g} m is too narrow. The {roadmap.profile.name} needs {least_m:.2f} m.")
    points = _evenly(track)
    is_known = roadmap.holds(points)
    if not level.paths_only:  # it may drive anywhere, and a way only tells it to prefer that ground
        is_known &= np.isin(level.surfaces.kinds_at(points), PAVING)
    lead = round(LEAD_M / STEP_M)
    is_wanted = np.convolve(np.pad(~is_known, lead), np.ones(2 * lead + 1), "valid") > 0
    ways = []
    for first, end in np.flatnonzero(np.diff(is_wanted, prepend=False, append=False)).reshape(-1, 2):
        if np.count_nonzero(~is_known[first:end]) * STEP_M >= LEAST_M:
            stretch = points[first:end]
            joined = np.vstack((_foot(roadmap, stretch[0]), stretch, _foot(roadmap, stretch[-1])))
            line = shapely.simplify(shapely.LineString(joined.round(2)), SMOOTH_M)
            ways.append(Feature("taught", line, width_m, name))
    if not ways:
        raise InputError("The robot may already drive all that way, so nothing was added.")
    _require_clear(roadmap, ways)
    return ways


def _evenly(track: Array) -> Array:
    """Without the jitter of standing still."""
    kept = list(track[:1])
    for point in track:
        if norms(point - kept[-1]) >= STEP_M:
            kept.append(point)
    if len(kept) < 2 or length(points := np.array(kept)) < LEAST_M:
        raise InputError(f"The robot drove less than {LEAST_M:g} m, so there is no way to add.")
    if (steps_m := norms(np.diff(points, axis=0))).max() > LONGEST_JUMP_M:
        x, y = points[steps_m.argmax()]
        raise InputError(
            f"Its position jumps by {steps_m.max():.0f} m at {x:.0f},{y:.0f}, so the way is not known there."
        )
    if length(points) > LONGEST_M:
        raise InputError(f"The drive is longer than the limit of {LONGEST_M / 1000:g} km.")
    return resample(points, STEP_M)


def _foot(roadmap: Roadmap, xy: Array) -> Array:
    """The middle of the way that a point is on, as a row, if it is on one."""
    return roadmap.gateways(xy).foot if roadmap.holds(xy[None])[0] else np.empty((0, 2))


def _require_clear(roadmap: Roadmap, ways: list[Feature]) -> None:
    """A way opens no hazard and moves no wall. Where one cuts it, the pose or the map was wrong."""
    level = replace(roadmap.level, features=(*roadmap.level.features, *ways))
    for way in ways:
        room = roadmap_of(level, roadmap.profile).obstacles.taken_from(way.shape)
        ends = shapely.points(shapely.get_coordinates(way.drawn)[[0, -1]])
        if not shapely.dwithin(shapely.get_parts(room)[:, None], ends, way.half_width_m).all(axis=1).any():
            met = [
                f.title
                for layer in (level.hazards, level.solids)
                for f in layer.within(way.shape.bounds)
                if f.shape.intersects(way.drawn)
            ]
            raise InputError(
                f"The drive leads through {next(iter(met), 'too narrow a gap')}. Correct the map there first."
            )
