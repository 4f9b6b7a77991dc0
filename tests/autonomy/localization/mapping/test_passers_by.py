"""The map that `courier sim --map --world room` makes, with the default crowd, against the simulator's true solids."""

import math

import numpy as np
import shapely

from courier.autonomy.stack import Stack
from courier.autonomy.warmup import EMPTY_WORLD
from courier.core.geometry import Pose, Twist
from courier.core.messages import MapGrid, OperatorInput
from courier.runs.delivery_scenario import make_delivery
from courier.runs.lockstep import Lockstep
from courier.runs.run_config import make_config
from courier.world.formats.rosmap import OCCUPIED

TOUR, LEG_S = (Pose(0, -0.8), Pose(2.8, -0.8), Pose(3.2, 0.9), Pose(2.8, -0.8), Pose(0, -0.8)), 5.0


def test_passers_by_leave_no_walls():
    config = make_config("room", seed=9, mapping=True)
    scenario, grids = make_delivery(config).scenario, []
    with Lockstep(scenario, config.settings) as run:
        stack = run.stacks[0] = Stack(EMPTY_WORLD, config.profile, config.settings, mapping=True)
        run.log.add = lambda message: grids.append(message) if isinstance(message, MapGrid) else None
        while run.now < LEG_S * len(TOUR):
            ahead = run.robot.state.pose.to(TOUR[int(run.now / LEG_S)])
            bearing, is_there = math.atan2(ahead.y, ahead.x), math.hypot(ahead.x, ahead.y) < 0.3
            run.send(OperatorInput(run.now, Twist() if is_there else Twist(0.8 * (abs(bearing) < 0.5), 2 * bearing)))
            run.tick()
    solids = shapely.union_all([solid.shape for solid in scenario.solids])

    def strays(points):
        return np.count_nonzero(shapely.distance(solids, shapely.points(scenario.starts[0].apply(points))) > 0.15)

    keyframes, grid = stack.stages["localization"].slam.keyframes, grids[-1]
    assert sum(strays(keyframe.pose.apply(keyframe.returns.points)) for keyframe in keyframes) > 200  # the people
    walls = grid.origin.apply((np.argwhere(grid.cells == OCCUPIED)[:, ::-1] + 0.5) * grid.cell_m)
    assert len(walls) > 400 and strays(walls) == 0
