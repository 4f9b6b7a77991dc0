"""A standard learner on our environment: random search for a linear policy (ARS; Mania, Guy and Recht, 2018).

Any library that takes a Gymnasium environment can stand in its place. Give it the number of rounds, such as 100.
"""

import sys

import gymnasium
import numpy as np

ROUNDS, DIRECTIONS, NOISE, STEP = int(sys.argv[1]) if sys.argv[1:] else 30, 16, 0.1, 0.05

env, rng = gymnasium.make("courier.learning:CourierPlanar-v0", courses=24), np.random.default_rng(0)
weights = np.zeros((env.action_space.shape[0], env.observation_space.shape[0]))


def reward_of(weights, seed):
    (observation, _), total, is_over = env.reset(seed=seed), 0.0, False
    while not is_over:
        observation, reward, terminated, truncated, _ = env.step(np.tanh(weights @ observation).astype(np.float32))
        total, is_over = total + reward, terminated or truncated
    return total


def score():
    return np.mean([reward_of(weights, seed) for seed in range(10**6, 10**6 + 30)])  # episodes that it never trains on


before = score()
for _ in range(ROUNDS):
    directions, seeds = rng.standard_normal((DIRECTIONS, *weights.shape)), rng.integers(10**6, size=DIRECTIONS).tolist()
    rewards = np.array(
        [
            [reward_of(weights + sign * NOISE * way, seed) for sign in (1, -1)]
            for way, seed in zip(directions, seeds, strict=True)
        ]
    )
    weights += STEP * np.tensordot(rewards[:, 0] - rewards[:, 1], directions, 1) / (DIRECTIONS * rewards.std())
print(f"The mean reward went from {before:.2f} to {score():.2f}")
