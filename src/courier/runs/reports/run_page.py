"""One run's web page, with its replay."""

import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from courier.core.files import write_text
from courier.core.geometry import Array, norms
from courier.core.ground_truth import PERSON_RADIUS_M
from courier.runs.causes import Cause
from courier.runs.jobs import RealSite
from courier.runs.log import EpisodeLog
from courier.runs.metrics import people_gaps_m
from courier.runs.reports.belief_frames import belief_frame
from courier.runs.reports.pages import COLOURS, template
from courier.runs.reports.traces import NEAR_M, Setting, contact_rows, ground_round, true_solids, walks_of
from courier.world.features import KINDS, Role
from courier.world.picture import surroundings
from courier.world.shapes import polygons

# These bound the size of a page, however long the run.
MAX_FRAMES, MAX_PEOPLE_POINTS, MAX_PLAN_POINTS = 6_500, 50_000, 25_000

# Each tile's label, its figure and its small print, as (key in the result, format).
TILES = (
    ("Time", ("sim_seconds", "{:.1f} s"), ("frozen_s", "{:.1f} s standing")),
    ("Distance", ("distance_m", "{:.1f} m"), ("route_m", "route of {:.1f} m")),
    ("Energy", ("energy_wh", "{:.2f} Wh"), ("energy_wh", "from the battery")),
    ("Acceleration, RMS", ("acceleration_rms_mps2", "{:.2f} m/s²"), ("jerk_rms_mps3", "jerk {:.2f} m/s³")),
    ("Contacts", ("contacts", "{:.0f}"), ("at_fault_contacts", "{:.0f} at fault")),
    ("Localization", ("localization_rmse_m", "{:.3f} m"), ("localization_rmse_m", "RMSE of position")),
)
JOB_TILES = (
    ("Time", ("seconds", "{:.1f} s"), ("began", "from {}")),
    ("Distance", ("distance_m", "{:.1f} m"), ("distance_m", "by its own estimate")),
    ("Stops by the gate", ("gate_stops", "{:.0f}"), ("contacts", "{:.0f} bumps")),
    ("Recoveries", ("recoveries", "{:.0f}"), ("assists", "{:.0f} assists")),
)


def write_run_report(
    path: Path,
    title: str,
    scenario: Setting,
    log: EpisodeLog,
    result: Mapping[str, Any],
    cause: Cause | None = None,
    notes: Sequence[str] = (),
) -> None:
    """Write one run's verdict, figures and replay as a page that needs no other file."""

    def shown(key: str, pattern: str) -> str:
        return "" if result.get(key) is None else pattern.format(result[key])

    is_real = isinstance(scenario, RealSite)
    page = template("run.html").render(
        title=title,
        success=result.get("delivered", result.get("success")),
        reason=result["reason"],
        tiles=[(label, shown(*figure), shown(*note)) for label, figure, note in (JOB_TILES if is_real else TILES)],
        cause=cause,
        notes=notes,
        is_real=is_real,
        events=sorted(
            [*log.events, *([(cause.stamp, f"cause: {cause.sentence}")] if cause else [])], key=lambda event: event[0]
        ),
        scenario=scenario,
        conditions={} if isinstance(scenario, RealSite) else scenario.conditions.model_dump(exclude={"format"}),
        replay=_replay(scenario, log, cause),
    )
    write_text(path, page)


def _replay(scenario: Setting, log: EpisodeLog, cause: Cause | None) -> dict[str, Any]:
    """What the page's script draws. Positions are from `origin`, because a canvas works in single precision."""
    table, driven, body = log.table(), log.path(), scenario.profile.body
    origin = driven[0].round()
    rows = _thinned(len(driven), math.ceil(len(driven) / MAX_FRAMES))
    track = {name: table[name][rows] for name in ("t", "yaw", "v", "est_yaw", "level")}
    for axis, offset in zip("xy", origin, strict=True):
        track |= {name: table[name][rows] - offset for name in (axis, f"est_{axis}")}
    # Thinning must not hide the worst moment.
    track["clearance"] = np.minimum.reduceat(table["clearance"], rows)
    track["gap"] = np.minimum.reduceat(people_gaps_m(log, body), rows)
    track["error"] = np.maximum.reduceat(log.position_errors_m(), rows)
    beliefs = [belief_frame(moment, scenario.profile, origin) for moment in log.beliefs.moments]
    track["doubt"] = np.interp(track["t"], *np.transpose([(each["t"], each["doubt"]) for each in beliefs] or [(0, 0)]))
    blockage = cause and cause.shape

    sightings = sum(len(truth.people_ids) for truth in log.truths)
    people_rows = _thinned(len(driven), max(4, math.ceil(sightings / MAX_PEOPLE_POINTS)))
    walks = [
        {"first": int(people_rows.searchsorted(walk.rows[0])), "xy": _numbers(walk.points - origin, 2)}
        for walk in walks_of(log, people_rows)
    ]
    return {
        "origin": origin.tolist(),
        "bounds": _numbers(np.reshape(ground_round(driven, blockage), (2, 2)) - origin, 2),
        "box": body.box,
        "outline": body.outline[[*range(len(body.outline)), 0]].round(3).ravel().tolist(),
        "track": {name: _numbers(values, 3) for name, values in track.items()},
        "people": {"t": _numbers(table["t"][people_rows], 3), "radius": PERSON_RADIUS_M, "walks": walks},
        "traffic": [_numbers(log.truths[row].vehicles - (*origin, 0, 0, 0), 2) for row in people_rows],
        "beliefs": beliefs,
        "opensAt": cause and round(cause.stamp, 2),
        "blockage": [
            _numbers(shapely.get_coordinates(part.exterior) - origin, 2) for part in shapely.get_parts(blockage)
        ],
        "plans": _plans(log, origin),
        "contacts": _numbers(table["t"][contact_rows(log)], 3),
        "floors": {level: _scenery(scenario, level, driven, origin) for level in {0, *(t.level for t in log.truths)}},
    }


def _plans(log: EpisodeLog, origin: Array) -> list[dict[str, Any]]:
    """The routes, as many as fit. One with no points says that there was no way."""
    lines = [np.vstack([np.empty((0, 2)), *(leg.points for leg in route.legs)]) for route in log.routes]
    lines = [shapely.get_coordinates(_simplified(line, 0.03)) if len(line) else line for line in lines]
    stride = max(1, math.ceil(sum(map(len, lines)) / MAX_PLAN_POINTS))
    kept = zip(log.routes[::stride], lines[::stride], strict=True)
    return [{"t": round(route.stamp, 3), "xy": _numbers(line - origin, 2)} for route, line in kept]


def _scenery(scenario: Setting, number: int, driven: Array, origin: Array) -> dict[str, Any]:
    """The map round a run as SVG paths, bottom layer first: exact beside the path, and coarser further off."""
    level, extent_m = scenario.world.levels[number], np.ptp(driven, axis=0).max()
    west, south, east, north = bounds = surroundings(driven, 30.0 + extent_m)  # fills a view of any shape
    path = _simplified(driven, 0.5)
    shapely.prepare(path)

    def layer(shapes: Iterable[shapely.Geometry], **style: str | None) -> dict[str, Any]:
        parts = polygons(shapely.clip_by_rect(np.array(list(shapes), dtype=object), *bounds))
        tolerance_m = np.where(shapely.dwithin(path, parts, 4 * NEAR_M), 0.002, extent_m / 1500)
        parts = shapely.orient_polygons(polygons(shapely.simplify(parts, tolerance_m, preserve_topology=False)))
        return {"path": "".join(_svg_ring(ring, origin) for ring in shapely.get_rings(parts)), **style}

    features = [f for group in (level.surfaces, level.hazards, level.solids) for f in group.within(bounds)]
    features += level.having(Role.PASSAGE)
    layers = []
    for name, kind in KINDS.items():
        shapes = [feature.shape for feature in features if feature.kind == name]
        if name == "tree":
            layers.append(layer((trunk.centroid.buffer(1.8, 6) for trunk in shapes), fill=f"{kind.colour}40"))
        layers.append(layer(shapes, fill=kind.colour, edge=None if kind.role is Role.SURFACE else "#00000055"))
    unmapped, known = true_solids(scenario, number)
    layers.append(layer(known[shapely.dwithin(path, known, NEAR_M)], closeEdge=COLOURS["unmapped"]))
    layers.append(layer(unmapped, fill=COLOURS["unmapped"], edge=COLOURS["unmapped"]))
    places = [p for p in scenario.world.places if p.level == number and west < p.x < east and south < p.y < north]
    places.sort(key=lambda place: norms(driven[[0, -1]] - place.xy).min())  # the run's own get their labels first
    return {
        "layers": [layer for layer in layers if layer["path"]],
        "places": [{"name": place.name, "xy": _numbers(place.xy - origin, 2)} for place in places],
    }


def _simplified(points: Array, tolerance_m: float) -> shapely.LineString:
    line = shapely.linestrings(np.vstack((points, points[-1])))  # a line needs two points
    return line.simplify(tolerance_m, preserve_topology=False)


def _svg_ring(ring: shapely.LinearRing, origin: Array) -> str:
    """In whole millimetres, each corner from the one before."""
    points = np.rint(1000 * (shapely.get_coordinates(ring)[:-1] - origin)).astype(int)
    return f"M{points[0, 0]} {points[0, 1]}l{' '.join(map(str, np.diff(points, axis=0).ravel().tolist()))}z"


def _thinned(count: int, stride: int) -> Array:
    """Every `stride`th index, and the last."""
    return np.unique(np.append(np.arange(0, count, stride), count - 1))


def _numbers(values: Array, decimals: int) -> list[float | None]:
    """A flat list for JSON, which has no infinity."""
    return [value if math.isfinite(value) else None for value in values.astype(float).round(decimals).ravel().tolist()]
