"""What a stop test leaves at its end: summary.json, junit.xml, and report.html, which needs no other file."""

import base64
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from courier import __version__
from courier.autonomy.safety.field import safe_speed_mps
from courier.core.files import write_json, write_text
from courier.core.geometry import Twist
from courier.core.profile import Profile
from courier.runs.reports.pages import COLOURS, template
from courier.testing.stop_rig.live.measures import Track
from courier.testing.stop_rig.outcomes import SATURATED, Outcome, Row
from courier.testing.stop_rig.results import heading, is_failure, write_junit
from courier.testing.stop_rig.trial import REACTION_S, promised_stop_m

MAX_LISTED = 50
LIVE_COLUMNS, BEFORE_S, AFTER_S = 4, 0.5, 1.5
GROUND_COLOURS = ("#1667d9", "#0d9488", "#5b3fa8", "#d97706", "#c0368c", "#667085")


def write_report(folder: Path, summary: Mapping[str, Any], rows: Sequence[Row], profile: Profile, replay: str) -> None:
    """`replay` is the command of the run, to which `--only` can be added."""
    failures, repeated = [row for row in rows if is_failure(row)], [row for row in rows if row["repeats"]]
    listed = {"failures": failures[:MAX_LISTED], "repeated": repeated[:MAX_LISTED], "reaction_ms": 1e3 * REACTION_S}
    _write(folder, "stops.html", summary, rows, _plot(rows, profile), profile=profile, replay=replay, **listed)


def write_live_report(
    folder: Path,
    summary: Mapping[str, Any],
    rows: Sequence[Row],
    tracks: Mapping[int, Mapping[str, Track]],
    profile: Profile,
) -> None:
    measured = [(row, seen) for row in rows if (seen := tracks[row["trial"]])]
    lines = max(1, -(-len(measured) // LIVE_COLUMNS))
    figure = Figure((12, 3.2 * lines), dpi=110, layout="constrained")
    for place, (row, seen) in enumerate(measured, 1):
        axes = figure.add_subplot(lines, LIVE_COLUMNS, place)
        axes.plot(*seen["odometry"], color=COLOURS["robot"], label="odometry")
        axes.plot(*seen["scan"], "o", color=COLOURS["estimate"], ms=4, label="scan")
        axes.axhline(row["limit_m"], color=COLOURS["ink"], ls="--", label="the promise")
        axes.set(title="Trial {trial}: {trigger}".format(**row), xlabel="from the trigger (s)")
        axes.set(xlim=(-BEFORE_S, AFTER_S), ylim=(-BEFORE_S * row["speed_mps"], None))
        if place == 1:
            axes.set(ylabel="distance (m)")
            axes.legend(frameon=False, fontsize=9, loc="lower right")
    _write(folder, "live.html", summary, rows, figure, measured=bool(measured), profile=profile)


def _write(
    folder: Path, name: str, summary: Mapping[str, Any], rows: Sequence[Row], figure: Figure, **values: Any
) -> None:
    write_json(folder / "summary.json", summary)
    write_junit(folder / "junit.xml", rows, summary)
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    figure.savefig(picture := io.BytesIO(), format="png")
    plot = f"data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}"
    values |= {"title": heading(summary), "summary": summary, "rows": rows, "plot": plot, "version": __version__}
    write_text(folder / "report.html", template(name, __package__).render(values))


def _plot(rows: Sequence[Row], profile: Profile) -> Figure:
    figure = Figure((12, 4.6), dpi=110, layout="constrained")
    by_speed, by_limit = figure.subplots(1, 2)
    judged = [row for row in rows if row["outcome"] != Outcome.UNJUDGED and row["trigger"] != SATURATED]
    for rank, ground in enumerate(sorted({row["ground"] for row in judged})):
        group = [row for row in judged if row["ground"] == ground]
        promised, colour = group[0]["in_envelope"], GROUND_COLOURS[rank % len(GROUND_COLOURS)]
        style: dict[str, Any] = {"marker": "o" if promised else "x", "color": colour, "ms": 4, "alpha": 0.6, "ls": ""}
        plain = [row for row in group if not row["timeout_s"] and not row["turn_share"] and row["trigger"] != "person"]
        by_speed.plot([row["speed_mps"] for row in plain], [row["stop_m"] for row in plain], **style)
        label = ground if promised else f"{ground} (outside the envelope)"
        by_limit.plot([row["limit_m"] for row in group], [row["stop_m"] for row in group], label=label, **style)

    least = profile.envelope.min_friction
    for friction in sorted(
        {least, *(row["friction"] for row in judged if row["declared"] and row["friction"] < least)}
    ):
        speeds = np.linspace(0, 1.04 * safe_speed_mps(profile, friction), 30)
        stops_m = [promised_stop_m(profile, friction, Twist(speed)) for speed in speeds]
        label = f"promised at friction {friction:g}" + (" or more" if friction == least else ", declared")
        by_speed.plot(speeds, stops_m, color=COLOURS["ink"], ls="-" if friction == least else "--", label=label)
    by_limit.axline((0, 0), slope=1, color=COLOURS["ink"], label="the promise")
    by_speed.set(title="Straight stops with no timeout", xlabel="speed at the trigger (m/s)")
    by_limit.set(title="Every trial", xlabel="promised distance (m)")
    for axes in (by_speed, by_limit):
        axes.set(ylabel="stopping distance (m)", xlim=(0, None), ylim=(0, None))
        axes.legend(frameon=False, fontsize=9)
    return figure
