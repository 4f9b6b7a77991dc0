"""OMPL's RRT* on a BARN world, for comparison. OMPL is not a dependency: import this only if it is installed.

It plans in SE(2), where the body may also slide sideways, so its paths can be shorter than any that the robot could
drive. Its collision test is a Python callback round the compiled test that our planner uses.
"""

import time
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from ompl import base, geometric, util

from courier.autonomy.planning.discs import can_drive, sort_discs
from courier.core.geometry import Array, length
from courier.core.profile import Profile
from courier.world.formats.barn import BarnWorld
from courier.world.shapes import Bounds

CHECK_EVERY_M = 0.05
TURN_WEIGHT = 0.1  # metres for a radian: small, because length is what is compared
STEP_M = 1.5


@cache  # OMPL takes one seed in a process
def seed_ompl(seed: int) -> None:
    util.setLogLevel(util.LOG_NONE)
    util.RNG.setSeed(seed + 1)  # it refuses zero


def run_ompl(
    world: BarnWorld, course: Bounds, profile: Profile, budgets_s: Sequence[float]
) -> tuple[list[float | None], int, float]:
    """The length after each budget, the calls to the callback, and the share of the time that was spent inside it."""
    scene = sort_discs(world.cylinders + np.array((0, 0, profile.envelope.margin_m)), profile.body)
    calls, inside_s = 0, 0.0

    def is_valid(state: Any) -> bool:
        nonlocal calls, inside_s
        began, x, y = time.perf_counter(), state.getX(), state.getY()
        clear = can_drive(scene, x, y, x, y, state.getYaw())
        calls, inside_s = calls + 1, inside_s + time.perf_counter() - began
        return clear

    can_drive(scene, 0.0, 0.0, 0.0, 0.0, 0.0)  # so that OMPL is not charged for compiling
    setup = _problem(world, course)
    setup.setStateValidityChecker(is_valid)
    setup.setup()
    lengths, began = [], time.perf_counter()
    for budget_s in budgets_s:
        setup.solve(max(budget_s - (time.perf_counter() - began), 0.0))
        lengths.append(round(length(_solution(setup)), 4) if setup.haveExactSolutionPath() else None)
    return lengths, calls, inside_s / (time.perf_counter() - began)


def _problem(world: BarnWorld, course: Bounds) -> Any:
    space, bounds = base.SE2StateSpace(), base.RealVectorBounds(2)
    for axis in (0, 1):
        bounds.setLow(axis, course[axis])
        bounds.setHigh(axis, course[axis + 2])
    space.setBounds(bounds)
    space.setSubspaceWeight(1, TURN_WEIGHT)
    space.setLongestValidSegmentFraction(CHECK_EVERY_M / space.getMaximumExtent())
    start, goal = space.allocState(), space.allocState()
    for state, (x, y, yaw) in ((start, world.start), (goal, (*world.goal, world.start.yaw))):
        state.setX(x)
        state.setY(y)
        state.setYaw(yaw)
    setup = geometric.SimpleSetup(space)
    setup.setStartAndGoalStates(start, goal)
    planner = geometric.RRTstar(setup.getSpaceInformation())
    planner.setRange(STEP_M)
    planner.setInformedSampling(True)
    setup.setPlanner(planner)
    return setup


def _solution(setup: Any) -> Array:
    path = setup.getSolutionPath()
    return np.array([(state.getX(), state.getY()) for state in map(path.getState, range(path.getStateCount()))])
