"""One run, drawn on its map."""

from pathlib import Path
from typing import Any

import numpy as np
import shapely
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from courier.core.geometry import norms
from courier.core.ground_truth import PERSON_RADIUS_M
from courier.runs.causes import Cause
from courier.runs.log import EpisodeLog
from courier.runs.reports.pages import COLOURS
from courier.runs.reports.traces import NEAR_M, Setting, contact_rows, ground_round, true_solids, walks_of
from courier.world.picture import ACCENT, fill, map_figure, save_picture
from courier.world.shapes import Bounds


def save_run_picture(path: Path, scenario: Setting, log: EpisodeLog, cause: Cause | None = None) -> None:
    """Draw a run on its map."""
    driven, body, last = log.path(), scenario.profile.body, log.truths[-1]
    west, _, east, _ = bounds = _page_shaped(ground_round(driven, cause and cause.shape))
    axes = map_figure(scenario.world, bounds, last.level)
    points_per_m = 72 * axes.bbox.width / axes.figure.dpi / (east - west)
    least_m = 1.0 / points_per_m  # in a long run, true sizes are too small to see
    legend: list[Line2D | Patch] = []

    if len(unmapped := true_solids(scenario, last.level)[0]):
        grown = np.maximum(0.0, 1.5 * least_m - shapely.minimum_bounding_radius(unmapped))
        fill(axes, shapely.buffer(unmapped, grown), facecolor=COLOURS["unmapped"], linewidth=0, zorder=3.5)
        legend.append(Patch(color=COLOURS["unmapped"], label="not on the map"))

    if cause and cause.shape:
        fill(axes, [cause.shape], facecolor=COLOURS["contact"], alpha=0.35, linewidth=0, zorder=3.4)
        legend.append(Patch(color=COLOURS["contact"], alpha=0.35, label="what blocked it"))

    if walks := walks_of(log, np.arange(0, len(driven), 5)):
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
    grown, box = max(1.0, 4.5 * least_m / body.box.half_length), np.array(body.box)
    outline = last.pose.apply(grown * body.outline)
    nose = last.pose.apply(grown * (box[:2] + np.array(((0.1, 0.6), (0.7, 0.0), (0.1, -0.6))) * box[2:]))
    axes.fill(*outline.T, facecolor=ACCENT, edgecolor="white", linewidth=1.2, zorder=7)
    axes.plot(*nose.T, color="white", linewidth=1.2, zorder=7)

    if len(touched := contact_rows(log)):
        style: dict[str, Any] = {"mfc": "none", "mec": COLOURS["contact"], "mew": 2, "ms": 14, "zorder": 8}
        legend += axes.plot(*driven[touched].T, "o", label="contact", **style)
    key = axes.legend(handles=legend, loc="upper left", fontsize=8, ncols=4, framealpha=1, edgecolor="none")
    key.set_zorder(9)
    save_picture(axes, path)


def _page_shaped(bounds: Bounds) -> Bounds:
    """`bounds`, grown if they are too narrow or too flat to sit well on a page."""
    west, south, east, north = bounds
    half_width, half_height = max(east - west, 0.8 * (north - south)) / 2, max(north - south, (east - west) / 2) / 2
    x, y = (west + east) / 2, (south + north) / 2
    return x - half_width, y - half_height, x + half_width, y + half_height
