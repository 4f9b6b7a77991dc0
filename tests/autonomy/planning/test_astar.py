import math
from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import dok_array
from scipy.sparse.csgraph import dijkstra

from courier.autonomy.planning import astar
from courier.autonomy.planning.astar import AStar


def step_cost(costs, a, b):
    if max(abs(a[0] - b[0]), abs(a[1] - b[1])) != 1 or np.isinf(costs[a[0], b[1]] + costs[b[0], a[1]]):
        return math.inf
    return math.dist(a, b) * (costs[a] + costs[b]) / 2


def cheapest(costs, start, goal):
    index = np.arange(costs.size).reshape(costs.shape)
    graph = dok_array((costs.size, costs.size))
    for a, move in product(np.ndindex(costs.shape), ((0, 1), (1, -1), (1, 0), (1, 1))):
        b = a[0] + move[0], a[1] + move[1]
        if b[0] < costs.shape[0] and 0 <= b[1] < costs.shape[1] and (cost := step_cost(costs, a, b)) < math.inf:
            graph[index[a], index[b]] = cost
    return dijkstra(graph.tocsr(), directed=False, indices=index[start])[index[goal]]


@settings(max_examples=120, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 1 << 32), st.sampled_from((0, 0.01, 1, 6)), st.floats(0, 0.35), st.sampled_from((1e-3, 1, 50)))
def test_costs_the_same_as_dijkstra(seed, decades, blocked, scale):
    random = np.random.default_rng(seed)
    shape = random.integers(1, 18, 2)
    costs = (scale * 10 ** random.uniform(0, decades, shape)).astype(np.float32).astype(float)
    start, goal = (tuple(random.integers(shape)) for _ in range(2))
    walls = random.random(shape) < blocked
    walls[start] = False
    costs[walls] = np.inf

    path, expected = AStar(costs).path(start, goal), cheapest(costs, start, goal)

    assert (path is None) == np.isinf(expected)
    if path is not None:
        cells = list(map(tuple, path))
        assert (cells[0], cells[-1]) == (start, goal)
        assert sum(step_cost(costs, a, b) for a, b in pairwise(cells)) == pytest.approx(expected, rel=1e-9)


def test_does_not_cut_a_corner():
    assert AStar(np.array([[1, np.inf], [1, 1]])).path((0, 0), (1, 1)).tolist() == [[0, 0], [1, 0], [1, 1]]
    assert AStar(np.array([[1, np.inf], [np.inf, 1]])).path((0, 0), (1, 1)) is None


def test_a_queue_that_is_too_short_grows(monkeypatch):
    costs = np.random.default_rng(0).uniform(1, 9, (60, 60))
    expected = AStar(costs).path((0, 0), (59, 40))
    monkeypatch.setattr(astar, "FIRST_QUEUE", 1)
    assert np.array_equal(AStar(costs).path((0, 0), (59, 40)), expected)


@pytest.mark.parametrize("cost", [0.0, -1.0, np.nan])
def test_refuses_a_cost_that_is_not_positive(cost):
    with pytest.raises(ValueError, match="above zero"):
        AStar(np.array([[1.0, cost]]))
