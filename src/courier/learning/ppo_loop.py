"""The PPO loop: collect rollouts, estimate their advantages, and update the network."""

from typing import Any

import jax
import numpy as np

from courier.autonomy.policy.network import MEMORY
from courier.core.geometry import Array
from courier.learning import ppo
from courier.learning.curriculum import Curriculum
from courier.learning.model import Params, value
from courier.learning.planar_env import PlanarVectorEnv
from courier.learning.rewards import COSTS

STRETCH = 32  # steps


class PpoLoop:
    """The robots drive on from one round into the next."""

    def __init__(self, env: PlanarVectorEnv, curriculum: Curriculum, remembers: bool, rng: np.random.Generator) -> None:
        self._env, self._curriculum, self._remembers, self._rng = env, curriculum, remembers, rng
        env.level = curriculum.standing.level
        self._observations, info = env.reset(seed=int(rng.integers(1 << 31)))
        self._to_go_m, self._begins = info["to_go_m"], np.ones(env.num_envs, bool)
        self._memory: Any = np.zeros((env.num_envs, MEMORY), np.float32)
        self._totals = np.zeros((env.num_envs, 2 + len(COSTS)))  # steps, reward and costs of each running episode

    def round(
        self, learner: tuple[Params, Any], rates: tuple[float, float]
    ) -> tuple[tuple[Params, Any], dict[str, float]]:
        params, first_memory, standing = learner[0], np.asarray(self._memory), self._curriculum.standing
        rows, arrivals, ended = [], [], [self._totals[:0]]
        for _ in range(STRETCH):
            seen = self._observations, self._to_go_m, self._begins
            noise = self._rng.standard_normal((self._env.num_envs, 2), np.float32)
            *answers, self._memory = ppo.explore(params, *seen, self._memory, noise, self._remembers)
            actions, densities, values = map(np.asarray, answers)
            self._observations, rewards, terminated, truncated, info = self._env.step(actions)
            rows.append(
                (*seen, actions, densities, rewards - info["costs"] @ standing.prices, values, terminated, truncated)
            )
            self._to_go_m, self._begins = info["to_go_m"], terminated | truncated
            self._totals += np.column_stack((np.ones(len(rewards)), rewards, info["costs"]))
            arrivals += info["arrived"][self._begins].tolist()
            ended.append(self._totals[self._begins])
            self._totals[self._begins] = 0
        *driven, rewards, values, terminated, truncated = map(np.array, zip(*rows, strict=True))
        last = jax.jit(value)(params, self._observations, self._to_go_m)
        advantages = ppo.advantages_of(rewards, np.vstack((values, last)), terminated, truncated)
        practice = ppo.Practice._make((*driven, advantages, advantages + values))
        learner = ppo.improve(*learner, practice, first_memory, rates, self._remembers, self._rng)

        episodes: Array = np.concatenate(ended)
        self._curriculum.review(arrivals, episodes[:, 2:])
        self._env.level = standing.level
        names = ("length", "return", *COSTS)
        figures = dict(zip(names, episodes.sum(axis=0) / max(1, len(episodes)), strict=True))
        figures |= {
            "arrived": sum(arrivals) / max(1, len(episodes)),
            "episodes": len(episodes),
            "level": standing.level,
        }
        figures |= {f"{name}_price": price for name, price in zip(COSTS, standing.prices, strict=True)}
        return learner, {name: round(float(figure), 4) for name, figure in figures.items()}
