"""What changes as the learner improves: how hard the courses are, and what each cost is priced at."""

from collections import deque
from typing import Any

import numpy as np
from pydantic import BaseModel

from courier.core.geometry import Array
from courier.learning.planar_env import PlanarVectorEnv
from courier.learning.rewards import COSTS

FIRST_LEVEL, LEVEL_STEP, PASS_RATE, PASS_EPISODES = 0.2, 0.1, 0.72, 500
# For each of `rewards.COSTS`: the most that an episode may gather on average, and its price to begin with.
# The budgets allow for the noise of exploring, and for crowds in which some contact cannot be avoided.
BUDGETS, FIRST_PRICES = np.array((0.15, 0.13, 5.0, 2.0)), (6.0, 2.5, 0.3, 0.3)
PRICE_RATE = 0.004
MOST_PRICES = 6 * np.array(FIRST_PRICES)  # beyond these, rare contacts drown all else, and longer practice does harm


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
        self.standing.prices = np.minimum(self.standing.prices * np.exp(PRICE_RATE * overspent), MOST_PRICES).tolist()
        self._arrivals.extend(arrivals)
        if len(self._arrivals) == PASS_EPISODES and np.mean(self._arrivals) >= PASS_RATE:
            self.standing.level = min(1.0, round(self.standing.level + LEVEL_STEP, 2))
            self._arrivals.clear()


class Tally:
    """Follows the episodes of a round, and at its end lets the curriculum review them."""

    def __init__(self, env: PlanarVectorEnv, curriculum: Curriculum) -> None:
        self._env, self._curriculum, env.level = env, curriculum, curriculum.standing.level
        self._totals = np.zeros((env.num_envs, 2 + len(COSTS)))  # steps, reward and costs of each running episode
        self._arrivals: list[bool] = []
        self._ended = [self._totals[:0]]

    def add(self, rewards: Array, ended: Array, info: dict[str, Any]) -> None:
        self._totals += np.column_stack((np.ones(len(rewards)), rewards, info["costs"]))
        self._arrivals += info["arrived"][ended].tolist()
        self._ended.append(self._totals[ended])
        self._totals[ended] = 0

    def review(self) -> dict[str, float]:
        """A row of the learning curves."""
        arrivals, episodes, standing = self._arrivals, np.concatenate(self._ended), self._curriculum.standing
        self._curriculum.review(arrivals, episodes[:, 2:])
        self._arrivals, self._ended, self._env.level = [], [self._totals[:0]], standing.level
        figures = dict(zip(("length", "return", *COSTS), episodes.sum(axis=0) / max(1, len(episodes)), strict=True))
        figures |= {
            "arrived": sum(arrivals) / max(1, len(episodes)),
            "episodes": len(episodes),
            "level": standing.level,
        }
        figures |= {f"{name}_price": price for name, price in zip(COSTS, standing.prices, strict=True)}
        return {name: round(float(figure), 4) for name, figure in figures.items()}
