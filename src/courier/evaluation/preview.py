"""The path that the planner would have the robot drive, if the map were the whole truth."""

import numpy as np

from courier.geometry import Array, Pose, resample
from courier.messages import Goal
from courier.planning.planner import Planner
from courier.settings import Settings
from courier.sim.errand import Errand

SPACING_M = 0.1


def planned_path(errand: Errand, settings: Settings) -> Array | None:
    """The planner refines only the stretch ahead, so follow each plan for a part of its window and ask again."""
    scenario = errand.scenario
    planner = Planner(errand.ways, scenario.profile, settings.planning, scenario.seed)
    passages = tuple(name for level in scenario.world.levels for name in level.passages)
    goal = Goal(0.0, 1, errand.end.level, errand.end.x, errand.end.y, through=passages)
    pose, level = scenario.starts[0], errand.start.level
    stride = int(settings.planning.window_m / 5 / SPACING_M)
    stretches: list[Array] = []
    for _ in range(10 * len(errand.legs) + int(3 * errand.length_m / (stride * SPACING_M))):
        if not (legs := planner.plan(pose, goal, np.empty((0, 2)), 0.0, level).legs):
            break
        path = resample(legs[0].points, SPACING_M)
        if len(path) > stride + 1:
            stretches.append(path[:stride])
            dx, dy = path[stride + 1] - path[stride]
            pose = Pose.at(path[stride], np.arctan2(dy, dx))
        elif len(legs) > 1:  # it has come to a lift
            stretches.append(path)
            pose, level = Pose.at(path[-1], pose.yaw), legs[2].level
        else:
            return np.concatenate([*stretches, path])
    return None
