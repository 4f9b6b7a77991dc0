"""Drawing a world."""

import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from matplotlib import patheffects
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.figure import Figure
from matplotlib.path import Path as Outline
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Bbox

from courier.core.errors import InputError
from courier.core.files import atomic
from courier.core.geometry import Array
from courier.world.features import KINDS, Layer, Role
from courier.world.inspection import Finding
from courier.world.model import Level, Place, World
from courier.world.roadmap import Roadmap
from courier.world.shapes import Bounds, polygons

GROUND_COLOUR = "#dfe6d2"
INK = "#23272e"
ACCENT = "#1667d9"
BARRED = "#c62828"
FINDINGS = {
    "assist": ("crossing that needs an assist", "#e06c00"),
    "gap": ("gap between paths", "#00897b"),
    "shared_road": ("shared road", "#7b4fc9"),
    "last_metres": ("unmapped way to a door", "#00897b"),
}
MAX_LABELS = 150
LABEL_COLUMNS = 22
LABEL_SIDES = ((0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, 1), (1, -1), (-1, -1))  # right and up, best first


def surroundings(points: Array, margin_m: float) -> Bounds:
    (west, south), (east, north) = points.min(axis=0) - margin_m, points.max(axis=0) + margin_m
    return west, south, east, north


def map_figure(world: World, bounds: Bounds | None = None, level: int = 0, inches: float = 10.0) -> Axes:
    """A figure that is filled, edge to edge, by the part of the world inside `bounds`.

    An upper floor is drawn over the ground floor.
    """
    west, south, east, north = bounds = bounds or world.levels[level].bounds
    size = np.array((east - west, north - south))
    axes = Figure(figsize=tuple((inches * size / size.max()).clip(min=0.1)), facecolor=GROUND_COLOUR).add_axes(
        (0, 0, 1, 1)
    )
    axes.set(xlim=(west, east), ylim=(south, north))
    axes.set_axis_off()
    for shown in sorted({0, level}):
        _draw_level(axes, world.levels[shown], bounds)
    _draw_places(axes, [p for p in world.places if p.level in (0, level) and west < p.x < east and south < p.y < north])
    for x, y, yaw in (p.marker.pose for p in world.places if p.marker and p.level == level):
        axes.plot(x, y, marker=(3, 0, np.degrees(yaw) - 90), color=ACCENT, markeredgewidth=0, markersize=5, zorder=4)
    bar_m = 10 ** np.floor(np.log10(size[0] / 4))
    left, bottom = np.array((west, south)) + 0.025 * size.max()
    axes.plot((left, left + bar_m), (bottom, bottom), color=INK, linewidth=2.5, solid_capstyle="butt")
    axes.annotate(f"{bar_m:g} m", (left, bottom), (0, 5), textcoords="offset points", size=8, color=INK)
    axes.text(0.995, 0.005, world.credit, transform=axes.transAxes, ha="right", va="bottom", size=7, parse_math=False)
    return axes


def mark_findings(axes: Axes, findings: Iterable[Finding], unserved: Iterable[Place] = ()) -> None:
    """With a key, which also explains the barred ways that every map has."""
    findings = list(findings)
    for kind, (label, colour) in FINDINGS.items():
        shapes = [finding.shape for finding in findings if finding.kind == kind]
        if shapes and kind in ("assist", "gap"):
            spots = shapely.get_coordinates(shapely.centroid(shapes))
            axes.plot(*spots.T, "o", markersize=8, mfc="none", color=colour, mew=1.6, zorder=4.5, label=label)
        elif shapes:
            _stroke(axes, shapes, color=colour, linewidth=1.6, zorder=3, label=label)
    if spots := [place.xy for place in unserved]:
        axes.plot(
            *np.array(spots).T, "X", markersize=9, color=BARRED, mec="white", zorder=5.5, label="cannot be served"
        )
    if axes.get_legend_handles_labels()[0]:
        axes.legend(loc="upper right", fontsize=8, framealpha=0.9).set_zorder(7)


def mark_barred(axes: Axes, roadmap: Roadmap) -> None:
    inside = shapely.box(*roadmap.level.bounds).buffer(-1.0)
    lines = roadmap.network.lines[~roadmap.network.is_open]
    if len(lines := lines[shapely.contains(inside, lines)]):
        _stroke(axes, lines, color=BARRED, linewidth=0.9, zorder=3, label="not for this robot")


def _stroke(axes: Axes, shapes: Iterable[shapely.Geometry], **style: Any) -> None:
    lines = shapely.get_parts(np.array(list(shapes), dtype=object))
    axes.add_collection(LineCollection([shapely.get_coordinates(line) for line in lines], **style), autolim=False)


def fill(axes: Axes, shapes: Iterable[shapely.Geometry], **style: object) -> None:
    outlines = [
        Outline.make_compound_path(*(Outline(np.array(ring.coords), closed=True) for ring in shapely.get_rings(part)))
        for part in shapely.orient_polygons(polygons(np.array(list(shapes), dtype=object)))
    ]
    collection = PathCollection(outlines)
    collection.set(**style)
    axes.add_collection(collection, autolim=False)


def _draw_level(axes: Axes, level: Level, bounds: Bounds) -> None:
    features = [f for layer in (level.surfaces, level.hazards, level.solids) for f in layer.within(bounds)]
    _draw_contours(axes, level, bounds)
    features += Layer(level.having(Role.RULE) + level.having(Role.PASSAGE)).within(bounds)
    for name, kind in KINDS.items():
        shapes = [feature.shape for feature in features if feature.kind == name]
        if name == "tree":
            fill(axes, (trunk.buffer(1.6) for trunk in shapes), facecolor=kind.colour, alpha=0.25, linewidth=0)
        edge = {Role.SURFACE: kind.colour, Role.SOLID: "#00000066"}.get(kind.role, "#00000055")
        hatch = {"steps": "-----", "keep_out": "////", "crossing": "---"}.get(name)
        face = kind.colour + "55" * (kind.role is Role.RULE)
        fill(axes, shapes, facecolor=face, edgecolor=edge, linewidth=0.5, hatch=hatch)


def _draw_contours(axes: Axes, level: Level, bounds: Bounds) -> None:
    if level.relief.has_slopes:
        xs, ys = np.meshgrid(np.linspace(bounds[0], bounds[2], 150), np.linspace(bounds[1], bounds[3], 150))
        heights_m = level.relief.land(np.column_stack((xs.ravel(), ys.ravel()))).reshape(xs.shape)
        if np.ptp(heights_m) > 0.05:
            step_m = max(
                np.diff(MaxNLocator(12).tick_values(*np.percentile(heights_m, (5, 90)) + np.array((0, 0.1))))[0], 0.25
            )
            levels = step_m * np.arange(heights_m.min() // step_m + 1, heights_m.max() / step_m)
            lines = axes.contour(xs, ys, heights_m, levels, colors=KINDS["hill"].colour, linewidths=0.5, linestyles="-")
            axes.clabel(lines, fmt="%g m", fontsize=6)


def _draw_places(axes: Axes, places: list[Place]) -> None:
    """A dot for each place, and its name on the first side where it covers no other. With no such side, no name."""
    spots = np.array([place.xy for place in places]).reshape(-1, 2)
    axes.plot(*spots.T, "o", color=INK, markeredgecolor="white", markersize=6, zorder=5)
    halo = [patheffects.withStroke(linewidth=2.5, foreground="white")]
    renderer = RendererAgg(1, 1, axes.figure.dpi)  # only to measure text
    taken = [Bbox([dot - 4, dot + 4]) for dot in axes.transData.transform(spots)]
    for place in places[:MAX_LABELS]:
        name = textwrap.fill(place.name, LABEL_COLUMNS, max_lines=3, placeholder="…")
        label = axes.annotate(name, (place.x, place.y), (0, 0), textcoords="offset points", zorder=6)
        label.set(size=8, color=INK, path_effects=halo, parse_math=False, linespacing=1.0)
        for right, up in LABEL_SIDES:
            label.xyann = 5 * right, 5 * up
            label.set(ha=("right", "center", "left")[right + 1], va=("top", "center", "bottom")[up + 1])
            box = label.get_window_extent(renderer).padded(1)
            if all(axes.bbox.contains(*corner) for corner in box.corners()) and not box.count_overlaps(taken):
                taken.append(box)
                break
        else:
            label.remove()


def save_picture(axes: Axes, path: Path, dpi: int = 130) -> None:
    figure = axes.get_figure(root=True)
    assert figure is not None
    if path.suffix.lower() not in (".png", ".jpg", ".svg", ".pdf"):
        raise InputError(f"Cannot save a picture as '{path.name}': use .png, .jpg, .svg or .pdf.")
    with atomic(path) as scratch:
        figure.savefig(scratch, dpi=dpi)
