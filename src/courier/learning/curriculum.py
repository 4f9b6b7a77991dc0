"""What changes as the learner improves: how hard the courses are, and what each cost is priced at."""

from collections import deque

import numpy as np
from pydantic import BaseModel

from courier.core.geometry import Array

FIRST_LEVEL, LEVEL_STEP, PASS_RATE, PASS_EPISODES = 0.2, 0.1, 0.8, 500
# For each of `rules.COSTS`: the most that an episode may gather on average, and its price to begin with.
# The budgets allow for the noise of exploring, and for crowds in which some contact cannot be avoided.
BUDGETS, FIRST_PRICES = np.array((0.085, 0.075, 2.0, 1.0)), (4.0, 2.5, 0.8, 0.3)
PRICE_RATE = 0.004


class Standing(BaseModel):
    level: float
    prices: list[float] = list(FIRST_PRICES)


class Curriculum:
    """Prices are Lagrange multipliers (Tessler and others, 2019): one rises just while its budget is overspent."""

    def __init__(self, standing: Standing) -> None:
        self.standing = standing
        self._arrivals: deque[bool] = deque(maxlen=PASS_EPISODES)

    def review(self, arrivals: list[bool], costs: Array) -> None:
        """Take the episodes that have ended: whether each arrived, and the costs that each gathered."""
        if not arrivals:
            return
        overspent = (costs.mean(axis=0) / BUDGETS - 1).clip(-1, 1)
        self.standing.prices = (self.standing.prices * np.exp(PRICE_RATE * overspent)).tolist()
        self._arrivals.extend(arrivals)
        if len(self._arrivals) == PASS_EPISODES and np.mean(self._arrivals) >= PASS_RATE:
            self.standing.level = min(1.0, round(self.standing.level + LEVEL_STEP, 2))
            self._arrivals.clear()
