"""Double DQN (van Hasselt and others, 2016), with replay and a target network, over the actor's `CHOICES`."""

from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from courier.autonomy.policy.encoder import SIZE
from courier.autonomy.policy.network import CHOICES
from courier.core.geometry import Array
from courier.learning.curriculum import Curriculum, Tally
from courier.learning.model import VALUE_SCALE, Params, react
from courier.learning.planar_env import PlanarVectorEnv
from courier.learning.ppo import DISCOUNT, OPTIMIZER
from courier.learning.ppo_loop import STRETCH

KEPT_STEPS, BATCH = 512, 512  # each step is of every robot
AHEAD, UPDATES_A_STEP, TARGET_SHARE = 3, 2, 0.01  # steps of real reward before the target network's guess
EPSILON, RATE = (1.0, 0.03), 1e-3  # at first, and from a tenth of the way on


def practise(
    learner: tuple[Params, Any], env: PlanarVectorEnv, curriculum: Curriculum, rounds: range, rng: np.random.Generator
) -> Iterator[tuple[tuple[Params, Any], dict[str, float]]]:
    """Yields after each round. The replay buffer is a ring of rows, with a step of every robot in each."""
    (params, state), target, tally, robots = learner, learner[0], Tally(env, curriculum), np.arange(env.num_envs)
    seen, chosen = np.zeros((KEPT_STEPS, len(robots), SIZE), np.float32), np.zeros((KEPT_STEPS, len(robots)), int)
    rewards, ended, cut_short = np.zeros((3, KEPT_STEPS, len(robots)), np.float32)
    observations, steps = env.reset(seed=int(rng.integers(1 << 31)))[0], 0
    for number in rounds:
        epsilon, rate = np.interp(number / rounds.stop, (0, 0.1), EPSILON), RATE * max(0.1, 1 - number / rounds.stop)
        for _ in range(STRETCH):
            row, steps, explores = steps % KEPT_STEPS, steps + 1, rng.random(len(robots)) < epsilon
            seen[row] = observations
            chosen[row] = np.where(explores, rng.integers(len(CHOICES), size=len(robots)), _best(params, observations))
            observations, reward, terminated, truncated, info = env.step(CHOICES[chosen[row]])
            rewards[row], ended[row], cut_short[row] = (
                reward - info["costs"] @ curriculum.standing.prices,
                terminated,
                truncated,
            )
            tally.add(reward, terminated | truncated, info)
            for _ in range(UPDATES_A_STEP * (steps > AHEAD)):
                first, who = rng.integers(max(0, steps - KEPT_STEPS), steps - AHEAD, BATCH), rng.choice(robots, BATCH)
                rows = (first + np.arange(AHEAD + 1)[:, None]) % KEPT_STEPS
                returns, discounts = n_step(rewards[rows[:-1], who], ended[rows[:-1], who])
                counts = 1 - cut_short[rows[:-1], who].max(axis=0)  # what would have followed is not known
                batch = seen[rows[0], who], chosen[rows[0], who], returns, discounts, seen[rows[-1], who], counts
                params, target, state = _update(params, target, state, batch, rate)
        yield (params, state), tally.review()


def n_step(rewards: Array, ended: Array) -> tuple[Array, Array]:
    """From rows of steps: the discounted reward until an ending, and the discount of the value after the last."""
    discounts = np.cumprod(np.vstack((np.ones_like(ended[0]), DISCOUNT * (1 - ended))), axis=0)
    return (discounts[:-1] * rewards).sum(axis=0), discounts[-1]


def _values(params: Params, observations: Any) -> jax.Array:
    return VALUE_SCALE * react(params, observations)


@jax.jit
def _best(params: Params, observations: Array) -> jax.Array:
    return _values(params, observations).argmax(axis=-1)


@jax.jit
def _update(params: Params, target: Params, state: Any, batch: tuple[Any, ...], rate: float) -> tuple[Any, ...]:
    observations, chosen, returns, discounts, following, counts = batch
    rows = jnp.arange(len(chosen))
    wanted = returns + discounts * _values(target, following)[rows, _best(params, following)]

    def loss(params: Params) -> jax.Array:
        return (counts * optax.huber_loss(_values(params, observations)[rows, chosen], wanted, delta=2.0)).mean()

    changes, state = OPTIMIZER.update(jax.grad(loss)(params), state)
    params = {name: params[name] - rate * changes[name] for name in params}
    return params, optax.incremental_update(params, target, TARGET_SHARE), state
