"""Figures for any driven episode, from the truth alone."""

import math
from collections.abc import Sequence
from itertools import groupby

import numpy as np
import shapely

from courier.core.body import Body
from courier.core.geometry import Array, norms
from courier.core.ground_truth import PERSON_RADIUS_M
from courier.core.messages import Phase
from courier.core.motion.footprint import corners, swept_distances
from courier.runs.log import EpisodeLog
from courier.world.features import PAVING
from courier.world.model import Level, World

ARRIVAL_M = 0.5  # from the drop-off, by the true pose
PERSONAL_SPACE_M = 0.45  # Hall's intimate distance, here between the robot's body and the person's
FROZEN_MPS = 0.1
HABITS = ("gate_stops", "gate_overruled_s", "frozen_s", "circles")  # bad ones, that a success can hide
SMOOTHING_ROWS = 5  # a quarter of a second: what a parcel feels, without the chatter of the contact solver


def people_gaps_m(log: EpisodeLog, body: Body) -> Array:
    """At each row, the gap between the body and the nearest person; infinite with nobody about."""
    gaps = (
        swept_distances(np.array([t.pose]), t.people_positions[: 0 if t.level else None], body.hull) for t in log.truths
    )
    return np.array([gap.min(initial=np.inf) for gap in gaps]) - PERSON_RADIUS_M


def entered_hazard(log: EpisodeLog, body: Body, levels: Sequence[Level]) -> str | None:
    """The kind of the first hazard that any part of the body was over."""
    for number, truths in groupby(log.truths, lambda truth: truth.level):
        outlines = shapely.polygons(corners(np.array([truth.pose for truth in truths]), body.outline))
        hazards = levels[number].hazards
        if len(entered := hazards.index.query(outlines, predicate="intersects")[1]):
            return hazards.features[entered[0]].kind
    return None


def off_path_m(log: EpisodeLog, world: World) -> dict[str, float]:
    """How far the robot went off paths, floors and crossings, and how much of that on grass and on roads."""
    level, path = world.levels[0], log.path()[::4]
    steps_m = norms(np.diff(path, axis=0)) * np.array([truth.level == 0 for truth in log.truths[4::4]], bool)
    kinds = level.surfaces.kinds_at(path[1:])
    is_off = ~np.isin(kinds, PAVING) & ((kinds != "") | (level.ground_cost > 1))
    passages = shapely.STRtree([passage.area for passage in level.passages.values()])
    is_off[passages.query(shapely.points(path[1:]), "intersects")[0]] = False
    parts = {"off_path_m": True, "lawn_m": kinds == "lawn", "road_m": np.isin(kinds, ("road", "roadside"))}
    return {name: round(float(steps_m @ (is_off & part)), 2) for name, part in parts.items()}


def measure(log: EpisodeLog, body: Body) -> dict[str, float | None]:
    table, last, gaps = log.table(), log.truths[-1], people_gaps_m(log, body)
    dt = (last.stamp - log.truths[0].stamp) / max(1, len(log.truths) - 1) or 1.0
    smooth = np.convolve(np.pad(table["v"], SMOOTHING_ROWS, "edge"), np.ones(SMOOTHING_ROWS) / SMOOTHING_ROWS, "valid")
    under_way = np.flatnonzero(np.abs(table["v"]) > FROZEN_MPS)
    # A job that did not get done may have ended in a long wait.
    waited_s = (len(table["v"]) - 1 - under_way.max(initial=0)) * dt * (log.status.phase is not Phase.DONE)
    figures = {
        "distance_m": log.distance_m(),
        "contacts": last.contacts,
        "at_fault_contacts": last.at_fault_contacts,
        "falls": last.falls,
        "localization_rmse_m": _rms(log.position_errors_m()),
        "energy_wh": last.energy_wh,
        "acceleration_rms_mps2": _rms(np.diff(smooth) / dt),
        "jerk_rms_mps3": _rms(np.diff(smooth, 2) / dt**2),
        "frozen_s": (np.ptp(under_way) + 1 - len(under_way)) * dt + waited_s if len(under_way) else last.stamp,
        "least_clearance_m": table["clearance"].min(),
        "least_person_gap_m": gaps.min(),
        "personal_space_s": (gaps < PERSONAL_SPACE_M).sum() * dt,
        "gate_stops": log.stops.total(),
        "gate_overruled_s": log.overruled_s,
        "circles": np.ptp(np.unwrap(table["yaw"])) // math.tau,
    }
    return {name: np.round(value, 4).item() if math.isfinite(value) else None for name, value in figures.items()}


def _rms(values: Array) -> float:
    return math.sqrt(np.mean(np.square(values)))
