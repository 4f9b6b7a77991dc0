import numpy as np
import pytest

from courier.autonomy.planning.astar import AStar
from courier.autonomy.planning.costmap import Costmap
from courier.autonomy.planning.smoothing import AMPLE_M, SPACING_M, smoothed
from courier.autonomy.planning.terrain import along
from courier.core.geometry import length, norms, resample
from courier.world.model import Level


def cost_and_clearance(path, costmap):
    points = resample(path, 0.0007)
    cells = costmap.raster.cells((points[1:] + points[:-1]) / 2)
    return costmap.costs[cells].mean() * length(path), min(costmap.clearance[cells].min(), AMPLE_M)


@pytest.mark.parametrize("seed", range(12))
def test_is_never_dearer_or_closer(seed):
    posts = np.random.default_rng(seed).uniform((-3.5, -6), (3.5, 6), (10 + 4 * seed, 2))
    start, goal = np.array((-5.0, -2.0)), np.array((5.0, 3.0))
    costmap = Costmap(Level((-6, -6, 6, 6)), posts, start, 24, 0.3, 0.7)
    raster = costmap.raster
    stairs = raster.centres(*AStar(costmap.costs).path(raster.cells(start), raster.cells(goal)).T)

    path = smoothed(stairs, costmap)

    (cost, clearance), (old_cost, old_clearance) = (cost_and_clearance(line, costmap) for line in (path, stairs))
    assert cost <= old_cost
    assert clearance >= old_clearance
    assert length(path) < length(stairs)
    assert np.allclose(path[[0, -1]], stairs[[0, -1]])
    assert norms(np.diff(path, axis=0)).max() <= SPACING_M + 1e-9


def test_the_mean_along_a_line_agrees_with_dense_sampling():
    random = np.random.default_rng(0)
    grid = random.random((9, 14))
    for a, b in [*random.uniform(0, (14, 9), (50, 2, 2)), np.array(((8.0, 3.0), (2.0, 3.0)))]:
        columns, rows = np.linspace(a, b, 50_000).astype(int).T
        assert along(grid, *a, *b)[0] == pytest.approx(grid[rows, columns].mean(), abs=1e-3)
