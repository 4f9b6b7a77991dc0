"""A run's route, its track and its notable spots, as GeoJSON. Without a datum, it is in the map's own metres."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from courier.core.files import write_text
from courier.core.geometry import Array
from courier.core.profile import Profile
from courier.runs.log import EpisodeLog
from courier.runs.metrics import FROZEN_MPS, people_gaps_m
from courier.world.model import World

FILE_NAME = "run.geojson"
STOOD_S, CLOSE_M = 3.0, 0.2
Feature = dict[str, Any]


def save_geojson(folder: Path, world: World, profile: Profile, log: EpisodeLog) -> None:
    def feature(shape: shapely.Geometry, kind: str, **properties: object) -> Feature:
        geometry = shapely.geometry.mapping(shapely.transform(shape, lambda xy: _on_earth(world, xy)))
        return {"type": "Feature", "geometry": geometry, "properties": {"kind": kind, **properties}}

    def line(points: Array) -> shapely.Geometry:
        return shapely.LineString(np.vstack((points, points[-1]))).simplify(0.05, preserve_topology=False)

    longest = max(log.routes, key=lambda route: route.length_m, default=None)
    features = [feature(line(log.path()), "track")]
    features += [feature(line(leg.points), "route", level=leg.level) for leg in (longest.legs if longest else ())]
    for kind, row, seconds in _spots(log, profile):
        truth = log.truths[row]
        about = {"t": round(truth.stamp, 2), "seconds": round(seconds, 1), "level": truth.level}
        features.append(feature(shapely.Point(truth.pose.xy), kind, **about))
    write_collection(folder / FILE_NAME, world, features)


def write_collection(path: Path, world: World, features: Iterable[Feature]) -> None:
    about = {"credit": world.credit, "units": "degrees" if world.datum else "metres on the map"}
    write_text(path, json.dumps({"type": "FeatureCollection", **about, "features": list(features)}))


def _on_earth(world: World, xy: Array) -> Array:
    return np.column_stack(world.datum.to_earth(*xy.T)[::-1]).round(8) if world.datum else xy.round(3)


def on_map(world: World, feature: Feature) -> Array:
    points = np.reshape(feature["geometry"]["coordinates"], (-1, 2))
    return np.column_stack(world.datum.to_map(*points.T[::-1])) if world.datum else points


def _spots(log: EpisodeLog, profile: Profile) -> Iterator[tuple[str, int, float]]:
    """Each with its first row and how long it lasted. Standing counts only while it has somewhere to go."""
    table = log.table()
    t, is_still = table["t"], np.abs(table["v"]) < FROZEN_MPS

    def whenever(changes: list[tuple[float, bool]]) -> Array:
        stamps, states = zip((-np.inf, False), *changes, strict=True)
        return np.array(states)[np.searchsorted(stamps, t, "right") - 1]

    kinds = (
        ("stood", is_still & whenever(log.driving), STOOD_S),
        ("passed_close", ~is_still & (people_gaps_m(log, profile.body) < CLOSE_M), 0.0),
        ("contact", np.diff([truth.contacts for truth in log.truths], prepend=0) > 0, 0.0),
        ("asked_for_help", whenever(log.asking), 0.0),
    )
    for kind, holds, least_s in kinds:
        for first, end in np.flatnonzero(np.diff(holds, prepend=False, append=False)).reshape(-1, 2):
            if (seconds := float(t[end - 1] - t[first])) >= least_s:
                yield kind, int(first), seconds
