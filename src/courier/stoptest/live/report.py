"""The report of a live stop test."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from courier.evaluation.colours import COLOURS
from courier.robot import Profile
from courier.stoptest.live.measures import Track
from courier.stoptest.outcomes import Row
from courier.stoptest.pages import write_page

COLUMNS, BEFORE_S, AFTER_S = 4, 0.5, 1.5


def write_report(
    path: Path,
    summary: Mapping[str, Any],
    rows: Sequence[Row],
    tracks: Mapping[int, Mapping[str, Track]],
    profile: Profile,
) -> None:
    measured = [(row, seen) for row in rows if (seen := tracks[row["trial"]])]
    lines = max(1, -(-len(measured) // COLUMNS))
    figure = Figure((12, 3.2 * lines), dpi=110, layout="constrained")
    for place, (row, seen) in enumerate(measured, 1):
        axes = figure.add_subplot(lines, COLUMNS, place)
        axes.plot(*seen["odometry"], color=COLOURS["robot"], label="odometry")
        axes.plot(*seen["scan"], "o", color=COLOURS["estimate"], ms=4, label="scan")
        axes.axhline(row["limit_m"], color=COLOURS["ink"], ls="--", label="the promise")
        axes.set(title="Trial {trial}: {trigger}".format(**row), xlabel="from the trigger (s)")
        axes.set(xlim=(-BEFORE_S, AFTER_S), ylim=(-BEFORE_S * row["speed_mps"], None))
        if place == 1:
            axes.set(ylabel="distance (m)")
            axes.legend(frameon=False, fontsize=9, loc="lower right")
    write_page(path, "live.html", summary, figure, rows=rows, measured=bool(measured), profile=profile)
