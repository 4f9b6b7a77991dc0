"""The PPO loop: collect rollouts, estimate their advantages, and update the network."""

from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

from courier.autonomy.policy.network import MEMORY
from courier.learning import ppo
from courier.learning.curriculum import Curriculum, Tally
from courier.learning.model import Params, value
from courier.learning.planar_env import PlanarVectorEnv

STRETCH = 32  # steps
CRITIC_FIRST = 6  # rounds in which only the critic learns, or its first guesses would undo the imitation


def practise(
    learner: tuple[Params, Any],
    env: PlanarVectorEnv,
    curriculum: Curriculum,
    rounds: range,
    rng: np.random.Generator,
    remembers: bool,
) -> Iterator[tuple[tuple[Params, Any], dict[str, float]]]:
    """Yields after each round. The robots drive on from one into the next."""
    tally, begins = Tally(env, curriculum), np.ones(env.num_envs, bool)
    observations, info = env.reset(seed=int(rng.integers(1 << 31)))
    memory: Any = np.zeros((env.num_envs, MEMORY), np.float32)
    for number in rounds:
        params, first_memory, rows, left = learner[0], np.asarray(memory), [], 1 - number / rounds.stop
        for _ in range(STRETCH):
            seen, noise = (observations, info["to_go_m"], begins), rng.standard_normal((env.num_envs, 2), np.float32)
            *answers, memory = ppo.explore(params, *seen, memory, noise, remembers)
            actions, densities, values = map(np.asarray, answers)
            observations, rewards, terminated, truncated, info = env.step(actions)
            priced = rewards - info["costs"] @ curriculum.standing.prices
            rows.append((*seen, actions, densities, priced, values, terminated, truncated))
            tally.add(rewards, begins := terminated | truncated, info)
        *driven, rewards, values, terminated, truncated = map(np.array, zip(*rows, strict=True))
        last = jax.jit(value)(params, observations, info["to_go_m"])
        advantages = ppo.advantages_of(rewards, np.vstack((values, last)), terminated, truncated)
        practice, rates = (
            ppo.Practice._make((*driven, advantages, advantages + values)),
            (left * (number >= CRITIC_FIRST), max(left, 0.2)),
        )
        learner = ppo.improve(*learner, practice, first_memory, rates, remembers, rng)
        yield learner, tally.review()
