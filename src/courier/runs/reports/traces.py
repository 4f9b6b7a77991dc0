"""What a run's picture and its replay both draw: people's walks, contacts, and what really stood there."""

from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np
import shapely

from courier.core.geometry import Array, norms
from courier.runs.jobs import RealSite
from courier.runs.log import EpisodeLog
from courier.world.features import KINDS, Role
from courier.world.picture import surroundings
from courier.world.shapes import Bounds

if TYPE_CHECKING:
    from courier.sim.scenario import Scenario  # a robot has no simulator

Setting: TypeAlias = "Scenario | RealSite"

NEAR_M = 6.0  # what is this close to the robot's path is drawn in more detail
FASTEST_PERSON_MPS = 8.0  # anyone faster was put somewhere else, and did not walk there


class Walk(NamedTuple):
    """One person's unbroken track, by rows of the log."""

    rows: Array
    points: Array


def ground_round(driven: Array, blockage: shapely.Geometry | None = None) -> Bounds:
    driven = np.vstack((driven, shapely.get_coordinates(blockage)))
    return surroundings(driven, 2.0 + 0.12 * np.ptp(driven, axis=0).max())


def are_mapped(scenario: "Scenario", level: int) -> Array:
    """Which of its solids the map holds, perhaps out of place."""
    mapped = scenario.world.levels[level].solids
    shapes = np.array([solid.shape for solid in scenario.solids_by_level[level]], dtype=object)
    real, drawn = mapped.index.query(shapes, "dwithin", scenario.conditions.wall_offset_m + 1e-6)
    twins = real[np.isclose(shapely.area(shapes[real]), shapely.area(mapped.shapes[drawn]), rtol=1e-3)]
    return np.isin(np.arange(len(shapes)), twins)


def true_solids(scenario: Setting, level: int) -> tuple[Array, Array]:
    """The shapes that really stood there: those that the map lacks, and those that it holds. Nobody knows real ones."""
    if isinstance(scenario, RealSite):
        return np.empty(0, object), np.empty(0, object)
    shapes = np.array([solid.shape for solid in scenario.solids_by_level[level]], dtype=object)
    known = are_mapped(scenario, level)
    pits = [feature.shape for feature in scenario.unmapped if KINDS[feature.kind].role is Role.HAZARD and not level]
    return np.append(shapes[~known], np.array(pits, object)), shapes[known]


def contact_rows(log: EpisodeLog) -> Array:
    return np.flatnonzero(np.diff([truth.contacts for truth in log.truths], prepend=0))


def walks_of(log: EpisodeLog, rows: Array) -> list[Walk]:
    """People's tracks through these rows of the log."""
    truths = [log.truths[row] for row in rows]
    frames = np.repeat(np.arange(len(rows)), [len(truth.people_ids) for truth in truths])
    ids = np.concatenate([truth.people_ids for truth in truths])
    order = np.lexsort((frames, ids))
    frames, ids, points = frames[order], ids[order], np.vstack([truth.people_positions for truth in truths])[order]
    elapsed_s = np.diff(np.array([truth.stamp for truth in truths])[frames])
    jumped = norms(np.diff(points, axis=0)) > FASTEST_PERSON_MPS * elapsed_s
    breaks = np.flatnonzero((np.diff(ids) != 0) | (np.diff(frames) != 1) | jumped) + 1
    return [Walk(rows[frames[part]], points[part]) for part in np.split(np.arange(len(ids)), breaks) if len(part)]
