"""What a fleet's run leaves: its tables, its picture and its page."""

import base64
from collections.abc import Sequence
from itertools import cycle, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from courier.core.files import write_json, write_text
from courier.core.messages import Phase
from courier.fleet.orderfile import Rejected, describe, write_orders
from courier.runs.fleet_run import FleetRun
from courier.runs.reports.pages import COLOURS, template
from courier.runs.truth_log import COLUMNS
from courier.world.picture import map_figure, save_picture, surroundings

MAX_ROWS = 300  # of each list, to bound the page. The CSV files have them all
ROBOT_COLOURS = (COLOURS["robot"], COLOURS["estimate"], COLOURS["plan"], COLOURS["people"], COLOURS["unmapped"])
DOINGS: dict[str, tuple[str, tuple[Phase | None, ...]]] = {
    "to a pickup": ("#9cc2f5", (Phase.TO_PICKUP,)),
    "to a drop-off": (COLOURS["robot"], (Phase.TO_DROPOFF,)),
    "at a stop": (COLOURS["ink"], (Phase.LOADING, Phase.AWAITING_CODE, Phase.UNLOADING)),
    "taking a parcel back": (COLOURS["estimate"], (Phase.RETURNING,)),
    "charging": (COLOURS["plan"], (Phase.TO_CHARGER, Phase.CHARGING)),
    "to a bay": ("#c5cad3", (Phase.TO_GOAL,)),
    "stopped": (COLOURS["people"], (None,)),
    "gave up": (COLOURS["contact"], (Phase.FAILED,)),
}
SHOWN = ("id", "pickup", "dropoff", "status", "robot", "ready", "deadline", "finished_at", "lateness_s", "reason")


def save_fleet_run(folder: Path, run: FleetRun, result: dict[str, Any], rejected: Sequence[Rejected] = ()) -> None:
    write_orders(folder / "orders.csv", run.dispatcher.store, rejected)
    write_json(folder / "summary.json", result)
    run.truth_log.save(folder)
    _save_picture(folder / "run.png", run)
    orders = sorted(run.dispatcher.orders(), key=lambda order: order.ended_as_asked)
    page = template("fleet.html").render(
        title=f"A fleet in {run.scenario.world.name}",
        result=result,
        picture=base64.b64encode((folder / "run.png").read_bytes()).decode(),
        timelines={name: _timeline(record.phases, run) for name, record in run.truth_log.records.items()},
        doings={doing: colour for doing, (colour, _) in DOINGS.items()},
        span=(run.began_at, run.fleet.now),
        events=run.truth_log.events[:MAX_ROWS],
        rejected=rejected[:MAX_ROWS],
        orders=[(describe(order), order.ended_as_asked) for order in orders[:MAX_ROWS]],
        cancelled=sum(order.ended_as_asked for order in orders) - result["delivered"],
        columns=SHOWN,
    )
    write_text(folder / "report.html", page)


def _timeline(phases: Sequence[tuple[float, Phase | None]], run: FleetRun) -> list[tuple[float, float, str]]:
    """Bars: where each begins and how wide it is, in percent of the run, and what the robot did."""
    percent = 100 / max(run.fleet.now - run.began_at, 1.0)
    return [
        (round((since - run.began_at) * percent, 3), round((until - since) * percent, 3), doing)
        for (since, phase), (until, _) in pairwise((*phases, (run.fleet.now, Phase.IDLE)))
        for doing, (_, its_phases) in DOINGS.items()
        if phase in its_phases
    ]


def _save_picture(path: Path, run: FleetRun) -> None:
    """Every robot's track on the ground floor's map, dotted where it was upstairs."""
    tracks = {name: record.track for name, record in run.truth_log.records.items() if record.rows}
    driven = np.vstack([[start[:2] for start in run.scenario.starts], *(track[:, 1:3] for track in tracks.values())])
    axes = map_figure(run.scenario.world, surroundings(driven, 6.0 + 0.08 * np.ptp(driven, axis=0).max()), inches=8.0)
    key = []
    for (name, track), colour in zip(tracks.items(), cycle(ROBOT_COLOURS)):
        upstairs, xy = track[:, [COLUMNS.index("level")]] > 0, track[:, 1:3]
        key += axes.plot(*np.where(upstairs, np.nan, xy).T, color=colour, linewidth=1.1, alpha=0.8, label=name)
        axes.plot(*np.where(upstairs, xy, np.nan).T, ":", color=colour, linewidth=1.1)
        axes.plot(*xy[-1], "s", color=colour, mec="white", ms=7, zorder=7)
    axes.legend(handles=key, loc="upper left", fontsize=8, ncols=5, framealpha=1, edgecolor="none").set_zorder(9)
    save_picture(axes, path)
