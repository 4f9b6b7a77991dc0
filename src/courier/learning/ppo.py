"""Proximal policy optimization (Schulman and others, 2017), with generalized advantage estimation."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from courier.core.geometry import Array
from courier.learning.model import Params, act, log_density, value

DISCOUNT, TRACE = 0.985, 0.9
CLIP, PASSES, BATCHES = 0.2, 2, 4
ACTOR_RATE, CRITIC_RATE, SPREAD_BONUS = 6e-4, 2e-3, 0.002

OPTIMIZER = optax.scale_by_adam()


class Practice(NamedTuple):
    """A stretch of driving. Each is indexed by step, and then by robot."""

    observations: Any
    to_go_m: Any
    begins: Any
    actions: Any
    log_densities: Any
    advantages: Any
    returns: Any


@partial(jax.jit, static_argnames="remembers")
def explore(
    params: Params, observations: Array, to_go_m: Array, begins: Array, memory: Any, noise: Array, remembers: bool
) -> tuple[Any, ...]:
    """One step for every robot: its action, the density of that, the critic's value, and its new memory."""
    means, memory = act(params, observations[None], begins[None], memory, remembers)  # type: ignore[arg-type]
    actions = means[0] + jnp.exp(params["log_spread"]) * noise
    return actions, log_density(params, means[0], actions), value(params, observations, to_go_m), memory  # type: ignore[arg-type]


def advantages_of(rewards: Array, values: Array, terminated: Array, truncated: Array) -> Array:
    """`values` has one step more. An episode that was cut short is taken to go on as it stood."""
    following = np.where(terminated, 0.0, np.where(truncated, values[:-1], values[1:]))
    advantages = (rewards + DISCOUNT * following - values[:-1]).astype(np.float32)
    for step in reversed(range(len(rewards) - 1)):
        advantages[step] += DISCOUNT * TRACE * ~(terminated[step] | truncated[step]) * advantages[step + 1]
    return advantages


def improve(
    params: Params,
    state: Any,
    practice: Practice,
    memory: Array,
    rates: tuple[float, float],
    remembers: bool,
    rng: np.random.Generator,
) -> tuple[Params, Any]:
    """`memory` is as it stood before the stretch. `rates` are shares of the actor's and the critic's learning rates."""
    spread = practice.advantages.std() + 1e-6
    practice = practice._replace(advantages=(practice.advantages - practice.advantages.mean()) / spread)
    parts = np.array_split(np.arange(len(memory)), BATCHES)  # the robots are independent, so need no shuffling
    batches = [jax.device_put((Practice(*(part[:, who] for part in practice)), memory[who])) for who in parts]
    for _ in range(PASSES):
        for index in rng.permutation(BATCHES):
            params, state = _update(params, state, *batches[index], rates, remembers)
    return params, state


@partial(jax.jit, static_argnames="remembers")
def _update(
    params: Params, state: Any, batch: Practice, memory: Any, rates: Any, remembers: bool
) -> tuple[Params, Any]:
    def loss(params: Params) -> jax.Array:
        means, _ = act(params, batch.observations, batch.begins, memory, remembers)
        ratios = jnp.exp(log_density(params, means, batch.actions) - batch.log_densities)
        gain = jnp.minimum(ratios * batch.advantages, ratios.clip(1 - CLIP, 1 + CLIP) * batch.advantages).mean()
        beyond_limits = jnp.square(jax.nn.relu(jnp.abs(means) - 1.1)).mean()  # out there no action differs from another
        surprise = jnp.square(value(params, batch.observations, batch.to_go_m) - batch.returns).mean()
        return surprise + beyond_limits - gain - SPREAD_BONUS * params["log_spread"].sum()

    changes, state = OPTIMIZER.update(jax.grad(loss)(params), state)
    actor_rate, critic_rate = ACTOR_RATE * rates[0], CRITIC_RATE * rates[1]
    return {
        name: params[name] - (critic_rate if "critic" in name else actor_rate) * changes[name] for name in params
    }, state
