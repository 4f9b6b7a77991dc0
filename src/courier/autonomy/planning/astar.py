"""Exact A* on a grid of costs: 8-connected, with no corner cutting and no preprocessing."""

import math

import numpy as np

from courier.core.geometry import Array
from courier.core.kernels import inlined, kernel

BUCKET = 0.25  # the width of one bucket of the queue, in steps over the cheapest ground
MAX_BUCKETS = 4096  # in one step over the dearest ground
FIRST_QUEUE = 1 << 14  # entries
_ENTRY = np.dtype([("cost", float), ("cell", np.int32), ("below", np.int32)])
_MOVES = np.array(((1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1)))

Cell = tuple[int, int]  # row, column


class AStar:
    """Searches one grid. A step costs its length times the mean of the two cells' costs; infinity blocks a cell."""

    def __init__(self, costs: Array) -> None:
        if not (costs > 0).all():
            raise ValueError(f"Every cost must be above zero, but one is {costs.min()}.")
        self._costs = np.pad(costs.astype(np.float32), 1, constant_values=np.inf)  # a wall spares the bounds checks
        passable = self._costs[np.isfinite(self._costs)]
        self._cheapest, self._dearest = (float(passable.min()), float(passable.max())) if len(passable) else (1.0, 1.0)
        self._best = np.empty(self._costs.size)
        self._arrival = np.empty(self._costs.size, np.uint8)
        self._queue = np.empty(FIRST_QUEUE, _ENTRY)

    def path(self, start: Cell, goal: Cell) -> Array | None:
        """The cheapest chain of cells from `start` to `goal` as (N, 2) rows and columns, if there is one."""
        width = self._costs.shape[1]
        first, last = (int(np.ravel_multi_index((r + 1, c + 1), self._costs.shape)) for r, c in (start, goal))
        costs = self._costs.ravel()
        if np.isinf(costs[first] + costs[last]):
            return None
        extremes = self._cheapest, self._dearest
        while not _search(costs, width, first, last, *extremes, self._best, self._arrival, self._queue):
            self._queue = np.empty(4 * len(self._queue), _ENTRY)
        return _trace(self._arrival, width, first, last) - 1 if np.isfinite(self._best[last]) else None


@inlined
def _octile(rows: int, columns: int) -> float:
    return max(abs(rows), abs(columns)) + (math.sqrt(2) - 1) * min(abs(rows), abs(columns))


@kernel
def _search(
    costs: Array,
    width: int,
    start: int,
    goal: int,
    cheapest: float,
    dearest: float,
    best: Array,
    arrival: Array,
    queue: Array,
) -> bool:
    """Fill in `best`, the cost to each cell, and `arrival`, the move into it. False if `queue` proves too short.

    The queue is a ring of buckets by estimated total cost, each a linked stack, so a push or a pop is O(1). Order
    within a bucket is arbitrary. That keeps it exact all the same: a cell that is improved is queued again, and the
    search ends only when no bucket can hold anything cheaper than the goal.
    """
    per_bucket = 1 / max(BUCKET * cheapest, dearest / MAX_BUCKETS)
    ring = 1 << int(math.log2(math.sqrt(2) * (dearest + cheapest) * per_bucket + 2) + 1)
    tops = np.full(ring, -1, np.int32)
    goal_row, goal_column = divmod(goal, width)

    best[:] = np.inf
    best[start] = 0.0
    bucket = int(cheapest * _octile(start // width - goal_row, start % width - goal_column) * per_bucket)
    queue[0].cost, queue[0].cell, queue[0].below, tops[bucket & (ring - 1)] = 0.0, start, -1, 0
    used, spare, waiting = 1, -1, 1  # popped entries form a stack of spares
    while waiting and bucket < best[goal] * per_bucket:
        entry = tops[bucket & (ring - 1)]
        if entry < 0:
            bucket += 1
            continue
        cell, so_far = queue[entry].cell, queue[entry].cost
        tops[bucket & (ring - 1)], queue[entry].below, spare, waiting = queue[entry].below, spare, entry, waiting - 1
        if so_far > best[cell]:
            continue
        if used + len(_MOVES) > len(queue):
            return False
        row, column = divmod(cell, width)
        here = np.float64(costs[cell])
        for move in range(8):
            down, right = _MOVES[move, 0], _MOVES[move, 1]
            neighbour = cell + down * width + right
            total = so_far + (0.5 if move < 4 else math.sqrt(0.5)) * (here + costs[neighbour])
            if not total < best[neighbour] - 1e-9 * cheapest:  # rounding must not pass for an improvement
                continue
            if move >= 4 and max(costs[cell + right], costs[cell + down * width]) == np.inf:
                continue
            best[neighbour], arrival[neighbour] = total, move
            estimate = total + cheapest * _octile(row + down - goal_row, column + right - goal_column)
            slot = max(bucket, int(estimate * per_bucket)) & (ring - 1)
            if spare >= 0:
                entry, spare = spare, queue[spare].below
            else:
                entry, used = used, used + 1
            queue[entry].cost, queue[entry].cell, queue[entry].below, tops[slot] = total, neighbour, tops[slot], entry
            waiting += 1
    return True


@kernel
def _trace(arrival: Array, width: int, start: int, goal: int) -> Array:
    chain = [goal]
    while chain[-1] != start:
        move = arrival[chain[-1]]
        chain.append(chain[-1] - _MOVES[move, 0] * width - _MOVES[move, 1])
    flat = np.array(chain[::-1])
    return np.column_stack((flat // width, flat % width))
