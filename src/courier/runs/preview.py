"""The path that the planner would have the robot drive, if the map were the whole truth."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from courier.autonomy.planning.planner import Planner
from courier.core.geometry import Array, Pose, length, norms, points_along, resample
from courier.core.messages import Goal, Leg
from courier.core.settings import Settings
from courier.sim.scenario import polyline
from courier.world.model import Place
from courier.world.routing import Ways

SPACING_M = 0.1


def planned_path(
    ways: Ways, legs: tuple[Leg, ...], settings: Settings, seed: int = 0, via: Sequence[Place] = ()
) -> Array | None:
    """The planner refines only the stretch ahead, so follow each plan for a part of its window and ask again."""
    planner, route = Planner(ways, ways.profile, settings.planning, seed), polyline(legs)
    passages = tuple(name for level in ways.world.levels for name in level.passages)
    goal = Goal(
        0.0, 1, legs[-1].level, route[-1, 0], route[-1, 1], through=passages, via=tuple((p.x, p.y) for p in via)
    )
    dx, dy = points_along(route, np.array([2.0]))[0] - route[0]
    pose, level = Pose.at(route[0], np.arctan2(dy, dx)), legs[0].level
    stride = int(settings.planning.window_m / 5 / SPACING_M)
    stretches: list[Array] = []
    for _ in range(10 * (len(legs) + len(via)) + int(3 * length(route) / (stride * SPACING_M))):
        if not (legs := planner.plan(pose, goal, np.empty((0, 2)), 0.0, level).legs):
            break
        path = resample(legs[0].points, SPACING_M)
        if goal.via and (gaps_m := norms(path[: stride + 1] - goal.via[0])).min() < 2 * SPACING_M:
            stretches.append(path[: (passed := int((gaps_m < 2 * SPACING_M).argmax())) + 1])
            pose, goal = Pose.at(path[passed], pose.yaw), replace(goal, via=goal.via[1:])
        elif len(path) > stride + 1:
            stretches.append(path[:stride])
            dx, dy = path[stride + 1] - path[stride]
            pose = Pose.at(path[stride], np.arctan2(dy, dx))
        elif len(legs) > 1:  # it has come to a lift
            stretches.append(path)
            pose, level = Pose.at(path[-1], pose.yaw), legs[2].level
        else:
            return np.concatenate([*stretches, path])
    return None
