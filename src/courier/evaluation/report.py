"""Pictures and self-contained web pages of runs and suites."""

import base64
import io
import math
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import jinja2
import numpy as np
import shapely
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from PIL import Image

from courier.evaluation.colours import COLOURS
from courier.evaluation.log import EpisodeLog
from courier.evaluation.metrics import people_gaps_m
from courier.files import write_text
from courier.geometry import Array, norms
from courier.motion.footprint import corners
from courier.sim.crowd import PERSON_RADIUS_M
from courier.sim.scenario import Scenario
from courier.world.model import KINDS, Bounds, Role, polygons
from courier.world.picture import ACCENT, fill, map_figure, save_picture, surroundings

NEAR_M = 6.0  # what is this close to the robot's path is drawn in more detail
FASTEST_PERSON_MPS = 8.0  # anyone faster was put somewhere else, and did not walk there

# These bound the size of a page, however long the run or the suite.
MAX_FRAMES, MAX_PEOPLE_POINTS, MAX_PLAN_POINTS = 6_500, 50_000, 25_000
MAX_ROWS, MAX_PICTURES, PICTURE_PX = 300, 24, 900

# Each tile's label, its figure and its small print, as (key in the result, format).
TILES = (
    ("Time", ("sim_seconds", "{:.1f} s"), ("frozen_s", "{:.1f} s standing")),
    ("Distance", ("distance_m", "{:.1f} m"), ("route_m", "route of {:.1f} m")),
    ("Energy", ("energy_wh", "{:.2f} Wh"), ("energy_wh", "from the battery")),
    ("Acceleration, RMS", ("acceleration_rms_mps2", "{:.2f} m/s²"), ("jerk_rms_mps3", "jerk {:.2f} m/s³")),
    ("Contacts", ("contacts", "{:.0f}"), ("at_fault_contacts", "{:.0f} at fault")),
    ("Localization", ("localization_rmse_m", "{:.3f} m"), ("localization_rmse_m", "RMSE of position")),
)
ACRONYMS = ("gnss", "mpc", "rms", "rmse")


class Failure(NamedTuple):
    episode: str
    reason: str
    replay: str  # the command that runs it again
    folder: Path | None  # may hold `run.png` and `report.html`
    cause: str = ""  # the kind of failure, of which `reason` is the particular case


def by_cause(failures: Iterable[Failure]) -> dict[str, list[Failure]]:
    """The commonest cause comes first."""
    groups = defaultdict[str, list[Failure]](list)
    for failure in failures:
        groups[failure.cause or "failed"].append(failure)
    return dict(sorted(groups.items(), key=lambda group: -len(group[1])))


class Walk(NamedTuple):
    """One person's unbroken track, by rows of the log."""

    rows: Array
    points: Array


def save_run_picture(path: Path, scenario: Scenario, log: EpisodeLog) -> None:
    """Draw a run on its map."""
    driven, body, last = log.path(), scenario.profile.body, log.truths[-1]
    west, _, east, _ = bounds = _page_shaped(_ground_round(driven))
    axes = map_figure(scenario.world, bounds, last.level)
    points_per_m = 72 * axes.bbox.width / axes.figure.dpi / (east - west)
    least_m = 1.0 / points_per_m  # in a long run, true sizes are too small to see
    legend: list[Line2D | Patch] = []

    if len(unmapped := _true_solids(scenario, last.level)[0]):
        grown = np.maximum(0.0, 1.5 * least_m - shapely.minimum_bounding_radius(unmapped))
        fill(axes, shapely.buffer(unmapped, grown), facecolor=COLOURS["unmapped"], linewidth=0, zorder=3.5)
        legend.append(Patch(color=COLOURS["unmapped"], label="not on the map"))

    if walks := _walks(log, np.arange(0, len(driven), 5)):
        strides = np.concatenate([np.stack((walk.points[:-1], walk.points[1:]), axis=1) for walk in walks])
        apart_m = norms(strides[:, 1] - driven[np.concatenate([walk.rows[1:] for walk in walks])])
        # A trail shows where someone met the robot, and fades as they part.
        alphas = 0.14 + 0.66 * (1.5 - apart_m / NEAR_M).clip(0, 1)
        trails = LineCollection(list(strides), colors=[(COLOURS["people"], a) for a in alphas], linewidths=1.1)
        axes.add_collection(trails, autolim=False)
        size = max(4.0, 2 * PERSON_RADIUS_M * points_per_m)
        axes.plot(*last.people_positions.T, "o", color=COLOURS["people"], mec="white", mew=0.6, ms=size, zorder=4)
        legend.append(Line2D([], [], color=COLOURS["people"], label="people, darker near the robot"))

    here = np.where([[truth.level == last.level] for truth in log.truths], driven, np.nan)
    if np.isnan(here).any():
        legend[:0] = axes.plot(*driven.T, ":", color=ACCENT, linewidth=2.0, zorder=3, label="on another floor")
    axes.plot(*here.T, color="white", linewidth=4.6, solid_capstyle="round", zorder=3)
    legend[:0] = axes.plot(*here.T, color=ACCENT, linewidth=2.4, solid_capstyle="round", zorder=3, label="driven")
    axes.plot(*driven[0], "o", color="white", mec=ACCENT, mew=2.2, ms=9, zorder=5.5)
    half_size = np.array(body.half_size) * max(1.0, 4.5 * least_m / body.half_size[0])
    outline = corners(np.array([last.pose]), *half_size)[0]
    nose = last.pose.apply(np.array(((0.1, 0.6), (0.7, 0.0), (0.1, -0.6))) * half_size)
    axes.fill(*outline.T, facecolor=ACCENT, edgecolor="white", linewidth=1.2, zorder=7)
    axes.plot(*nose.T, color="white", linewidth=1.2, zorder=7)

    if len(touched := _contact_rows(log)):
        style: dict[str, Any] = {"mfc": "none", "mec": COLOURS["contact"], "mew": 2, "ms": 14, "zorder": 8}
        legend += axes.plot(*driven[touched].T, "o", label="contact", **style)
    key = axes.legend(handles=legend, loc="upper left", fontsize=8, ncols=4, framealpha=1, edgecolor="none")
    key.set_zorder(9)
    save_picture(axes, path)


def write_run_report(path: Path, title: str, scenario: Scenario, log: EpisodeLog, result: Mapping[str, Any]) -> None:
    """Write one run's verdict, figures and replay as a page that needs no other file."""

    def shown(key: str, pattern: str) -> str:
        return "" if result.get(key) is None else pattern.format(result[key])

    page = template("run.html").render(
        title=title,
        success=result.get("delivered", result.get("success")),
        reason=result["reason"],
        tiles=[(label, shown(*figure), shown(*note)) for label, figure, note in TILES],
        events=sorted(log.events, key=lambda event: event[0]),
        scenario=scenario,
        conditions=scenario.conditions.model_dump(exclude={"format"}),
        replay=_replay(scenario, log),
    )
    write_text(path, page)


def write_suite_report(
    path: Path, title: str, summary: Mapping[str, Any], rows: Sequence[Mapping[str, Any]], failures: Sequence[Failure]
) -> None:
    """Write a suite's page. Summary values are scalars, lists, flat mappings, or mappings of flat mappings."""
    groups = {name: value for name, value in summary.items() if isinstance(value, Mapping) and value}
    compared = {name: group for name, group in groups.items() if all(isinstance(v, Mapping) for v in group.values())}
    pictured = [failure for failure in failures if _file_of(failure, "run.png")]
    page = template("suite.html").render(
        title=title,
        figures={name: value for name, value in summary.items() if name not in groups and name != "format"},
        groups={name: group for name, group in groups.items() if name not in compared},
        comparisons=[(name, group, _columns(group.values())) for name, group in compared.items()],
        failures=failures,
        causes={
            cause: [(f, _picture(f) if f in pictured[:MAX_PICTURES] else None, _link(f, path.parent)) for f in group]
            for cause, group in by_cause(failures).items()
        },
        pictures=len(pictured),
        max_pictures=MAX_PICTURES,
        rows=rows[:MAX_ROWS],
        row_count=len(rows),
        columns=_columns(rows),
    )
    write_text(path, page)


def _ground_round(driven: Array) -> Bounds:
    return surroundings(driven, 2.0 + 0.12 * np.ptp(driven, axis=0).max())


def _page_shaped(bounds: Bounds) -> Bounds:
    """`bounds`, grown if they are too narrow or too flat to sit well on a page."""
    west, south, east, north = bounds
    half_width, half_height = max(east - west, 0.8 * (north - south)) / 2, max(north - south, (east - west) / 2) / 2
    x, y = (west + east) / 2, (south + north) / 2
    return x - half_width, y - half_height, x + half_width, y + half_height


def _true_solids(scenario: Scenario, level: int) -> tuple[Array, Array]:
    """The shapes that really stood there: those that the map lacks, and those that it holds, perhaps out of place."""
    mapped = scenario.world.levels[level].solids
    shapes = np.array([solid.shape for solid in scenario.solids_by_level[level]], dtype=object)
    real, drawn = mapped.index.query(shapes, "dwithin", scenario.conditions.wall_offset_m + 1e-6)
    twins = real[np.isclose(shapely.area(shapes[real]), shapely.area(mapped.shapes[drawn]), rtol=1e-3)]
    known = np.isin(np.arange(len(shapes)), twins)
    return shapes[~known], shapes[known]


def _contact_rows(log: EpisodeLog) -> Array:
    return np.flatnonzero(np.diff([truth.contacts for truth in log.truths], prepend=0))


def _walks(log: EpisodeLog, rows: Array) -> list[Walk]:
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


def _replay(scenario: Scenario, log: EpisodeLog) -> dict[str, Any]:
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

    sightings = sum(len(truth.people_ids) for truth in log.truths)
    people_rows = _thinned(len(driven), max(4, math.ceil(sightings / MAX_PEOPLE_POINTS)))
    walks = [
        {"first": int(people_rows.searchsorted(walk.rows[0])), "xy": _numbers(walk.points - origin, 2)}
        for walk in _walks(log, people_rows)
    ]
    return {
        "origin": origin.tolist(),
        "bounds": _numbers(np.reshape(_ground_round(driven), (2, 2)) - origin, 2),
        "halfSize": body.half_size,
        "track": {name: _numbers(values, 3) for name, values in track.items()},
        "people": {"t": _numbers(table["t"][people_rows], 3), "radius": PERSON_RADIUS_M, "walks": walks},
        "traffic": [_numbers(log.truths[row].vehicles - (*origin, 0, 0, 0), 2) for row in people_rows],
        "plans": _plans(log, origin),
        "contacts": _numbers(table["t"][_contact_rows(log)], 3),
        "floors": {level: _scenery(scenario, level, driven, origin) for level in {0, *(t.level for t in log.truths)}},
    }


def _plans(log: EpisodeLog, origin: Array) -> list[dict[str, Any]]:
    """The routes, as many as fit. One with no points says that there was no way."""
    lines = [np.vstack([np.empty((0, 2)), *(leg.points for leg in route.legs)]) for route in log.routes]
    lines = [shapely.get_coordinates(_simplified(line, 0.03)) if len(line) else line for line in lines]
    stride = max(1, math.ceil(sum(map(len, lines)) / MAX_PLAN_POINTS))
    kept = zip(log.routes[::stride], lines[::stride], strict=True)
    return [{"t": round(route.stamp, 3), "xy": _numbers(line - origin, 2)} for route, line in kept]


def _scenery(scenario: Scenario, number: int, driven: Array, origin: Array) -> dict[str, Any]:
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
    unmapped, known = _true_solids(scenario, number)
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


def _columns(rows: Iterable[Mapping[str, Any]]) -> list[str]:
    return list(dict.fromkeys(column for row in rows for column in row))


def _file_of(failure: Failure, name: str) -> Path | None:
    return failure.folder / name if failure.folder and (failure.folder / name).is_file() else None


def _link(failure: Failure, folder: Path) -> str | None:
    report = _file_of(failure, "report.html")
    return quote(os.path.relpath(report, folder)) if report else None


def _picture(failure: Failure) -> str | None:
    """A failure's picture, made smaller, as a data address. A damaged one must not cost a suite its report."""
    packed = io.BytesIO()
    try:
        with Image.open(_file_of(failure, "run.png") or "") as image:
            image.thumbnail((PICTURE_PX, PICTURE_PX))
            image.save(packed, "webp", quality=85)
    except OSError:
        return None
    return f"data:image/webp;base64,{base64.b64encode(packed.getvalue()).decode()}"


def _readable(value: Any) -> str:
    match value:
        case None:
            return "–"
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.4g}"
        case Mapping():
            return ", ".join(f"{name}: {_readable(inner)}" for name, inner in value.items()) or "none"
        case list() | tuple():
            return ", ".join(map(_readable, value)) or "none"
    return str(value)


def _label(key: object) -> str:
    """A key as words, with its unit: `command_delay_s` is "command delay (s)"."""
    units = {"m": "m", "s": "s", "ms": "ms", "wh": "Wh", "deg": "°", "rps": "rad/s", "95ci": "95% interval"}
    units |= {"mps": "m/s", "mps2": "m/s²", "mps3": "m/s³"}
    *words, last = (word.upper() if word in ACRONYMS else word for word in str(key).split("_"))
    return " ".join((*words, f"({units[last]})" if words and last in units and words[-1] != "per" else last))


@cache
def template(name: str) -> jinja2.Template:
    loader = jinja2.PackageLoader("courier.evaluation")
    pages = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    pages.filters |= {"readable": _readable, "label": _label}
    pages.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return pages.get_template(name, globals={"colours": COLOURS})
