"""Drawing the course of a replay, and the map that it made."""

import math

import cv2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Ellipse

from courier.core.geometry import Array, norms
from courier.core.messages import Health, MapGrid
from courier.recordings.track import HEALTHS, Track
from courier.world.model import Level, World
from courier.world.picture import ACCENT, INK, map_figure
from courier.world.shapes import Bounds

COLOURS = {Health.GOOD: "#1f63c6", Health.DEGRADED: "#e08a00", Health.LOST: "#cc2f2f"}
ELLIPSES = 30
PICTURE_PIXELS = 1600
SIGMAS_95 = 2.448  # in two dimensions


def draw_track(track: Track, world: World) -> Axes:
    """The path in the colours of its health, over the world, the fixes and what the lidar saw."""
    rows = track.rows
    path = np.column_stack((rows["x"], rows["y"]))
    returns = np.vstack([np.empty((0, 2)), *track.returns])
    seen = np.percentile(returns, (2, 98), axis=0) if len(returns) else path
    axes = map_figure(world, _frame(np.vstack((path, seen))))
    if len(returns):
        axes.plot(*returns.T, ".", color="#7a2f8f", markersize=1.5, markeredgewidth=0, alpha=0.6)
        axes.plot([], [], ".", color="#7a2f8f", label="lidar returns")
    if track.fixes and world.datum:
        fixes = world.datum.to_map(*np.array([(fix.latitude, fix.longitude) for fix in track.fixes]).T)
        axes.plot(*fixes, ".", color="#6b6b6b", markersize=3.5, markeredgewidth=0, label="GNSS fixes")
    for health, colour in COLOURS.items():
        if (then := rows["health"] == HEALTHS.index(health)).any():
            joined = then | np.append(then[1:], False)
            line = np.where(joined[:, None], path, np.nan)
            axes.plot(*line.T, color=colour, linewidth=1.4, label=f"estimate, {health} ({then.mean():.0%})", zorder=4)
    ellipses: list[Ellipse] = []
    for row in rows[np.linspace(len(rows) - 1, 0, ELLIPSES).astype(int)]:
        new = _ellipse(row)  # its height is its long axis
        if all(norms(np.subtract(new.center, old.center)) > (new.height + old.height) / 2 for old in ellipses):
            ellipses.append(new)
            axes.add_patch(new)
    ellipses[0].set_label("95% region")
    _mark_ends(axes, path)
    return axes


def draw_map(grid: MapGrid, path: Array) -> Axes:
    (west, south), (east, north) = corners = grid.origin.xy + grid.cell_m * np.array(((0, 0), grid.cells.shape[::-1]))
    axes = map_figure(World("map", (Level(_frame(corners)),)))
    axes.figure.set_facecolor("0.8")
    greys = np.select((grid.cells < 0, grid.cells == 0), (np.uint8(204), np.uint8(255)), np.uint8(0))
    stride = -(-max(greys.shape) // PICTURE_PIXELS)
    shown = cv2.erode(greys, np.ones((stride, stride), np.uint8))[::stride, ::stride]  # so that no thin wall is lost
    axes.imshow(shown, "gray", vmin=0, vmax=255, origin="lower", extent=(west, east, south, north), aspect="auto")
    axes.plot(*path.T, color=ACCENT, linewidth=0.8, alpha=0.8, label="trajectory")
    _mark_ends(axes, path)
    return axes


def _mark_ends(axes: Axes, path: Array) -> None:
    """Mark where a path starts and ends, and explain everything that has a label."""
    for point, marker, label in ((path[0], "o", "start"), (path[-1], "s", "end")):
        axes.plot(*point, marker, color="white" if label == "start" else INK, mec=INK, label=label, zorder=7)
    axes.legend(loc="upper right", fontsize=8).set_zorder(8)


def _frame(points: Array) -> Bounds:
    """Bounds that are not too thin, with room on the right for the legend."""
    low, high = points.min(axis=0), points.max(axis=0)
    side_m = max(4.0, *(high - low))
    half = np.maximum(high - low, side_m / 2) / 2 + 0.07 * side_m
    (west, south), (east, north) = (low + high) / 2 - half, (low + high) / 2 + half
    return west, south, east + 0.25 * side_m, north


def _ellipse(row: Array) -> Ellipse:
    variances, axes = np.linalg.eigh(((row["var_x"], row["cov_xy"]), (row["cov_xy"], row["var_y"])))
    width, height = 2 * SIGMAS_95 * np.sqrt(variances.clip(min=0))
    angle = math.degrees(math.atan2(axes[1, 0], axes[0, 0]))
    style = {"fill": False, "edgecolor": INK, "linewidth": 0.6, "alpha": 0.5, "zorder": 3}
    return Ellipse((float(row["x"]), float(row["y"])), width, height, angle=angle, **style)
