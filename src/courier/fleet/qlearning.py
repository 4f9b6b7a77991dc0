"""Tabular Q-learning on a graph: a state is a node, and an action is a move along one of its edges."""

import numpy as np

from courier.core.geometry import Array


class QTable:
    """`values` has one entry for each move, from `origins` to `targets`. Reaching `goal` ends an episode."""

    def __init__(self, origins: Array, targets: Array, goal: int, values: Array, discount: float = 1.0) -> None:
        self.values = np.array(values, float)
        self._origins, self._targets, self._goal, self._discount = origins, targets, goal, discount
        self._states = int(max(origins.max(initial=goal), targets.max(initial=goal))) + 1

    def update(self, moves: Array, rewards: Array, rate: float) -> float:
        """Q(s, a) += rate × (r + discount × max Q(next s, ·) − Q(s, a)) for each move. Returns the largest change."""
        best = np.full(self._states, -np.inf)
        np.maximum.at(best, self._origins, self.values)
        best[self._goal] = 0.0
        change = rate * (rewards + self._discount * best[self._targets[moves]] - self.values[moves])
        self.values[moves] += change
        return float(np.abs(change).max(initial=0.0))

    def choose(self, permitted: Array, epsilon: float, rng: np.random.Generator) -> int:
        """The best of the permitted moves, or with probability `epsilon` any of them."""
        return int(rng.choice(permitted) if rng.random() < epsilon else permitted[self.values[permitted].argmax()])
