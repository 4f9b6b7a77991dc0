"""The robot's beliefs, packed for the page. Points are pairs of int16 centimetres from the robot, in base64."""

import base64
from typing import Any

import numpy as np

from courier.core import messages as m
from courier.core.geometry import Array, norms
from courier.core.profile import Profile
from courier.runs.beliefs import Moment
from courier.runs.reports.sketch import FORESEEN_S

MAX_POINTS, MAX_PEOPLE, REACH_M = 360, 40, 30.0  # with `MAX_MOMENTS`, these bound the size of a page


def belief_frame(moment: Moment, profile: Profile, origin: Array) -> dict[str, Any]:
    here, estimate = moment.pose.xy.round(2), moment.estimate

    def packed(points: Array, most: int = MAX_POINTS) -> str:
        points = points[norms(points - here) < REACH_M]
        return _text(100 * (points[:: 1 + len(points) // most] - here), "<i2")

    people = norms(moment.people - here).argsort()[:MAX_PEOPLE]
    courses = np.hstack((moment.people, moment.people_after(FORESEEN_S)))[people].reshape(-1, 2)
    frame = {
        "t": round(moment.stamp, 2),
        "at": (here - origin).round(2).tolist(),
        "scan": packed(moment.scan(profile)),
        "obstacles": packed(moment.obstacles),
        "trajectory": packed(moment.trajectory),
        "people": _text(100 * (courses - here).clip(-300, 300), "<i2"),
        "doubt": round(min(estimate.sigma_m, 1e3), 2) if np.isfinite(estimate.sigma_m) else 1e3,
        "health": ": ".join(filter(None, (estimate.health, estimate.reason))),
        "doing": moment.status.phase.replace("_", " "),
        "limit": moment.speed_limited_by(profile),
    }
    if goal := moment.goal:
        frame["goal"] = (np.array((goal.x, goal.y)) - origin).round(2).tolist()
    if grid := moment.seen.get(m.LocalMap):
        corner = estimate.map_from_odom.compose(grid.origin)
        placed = [*(corner.xy - origin).round(2).tolist(), round(corner.yaw, 3), grid.cell_m, grid.cells.shape[1]]
        frame["free"] = [*placed, _text(np.packbits(grid.cells == m.LocalMap.FREE), "u1")]
    return frame


def _text(values: Array, dtype: str) -> str:
    return base64.b64encode(np.rint(np.nan_to_num(values)).astype(dtype).tobytes()).decode()
