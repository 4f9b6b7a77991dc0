"""Implicit Q-learning (Kostrikov and others, 2022): imitate a log, but most where its driver did better than usual."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from courier.autonomy.policy.encoder import SIZE
from courier.learning.dqn import n_step
from courier.learning.logs import Ending, Log
from courier.learning.model import VALUE_SCALE, Params, layer, new_layers, react

EXPECTILE, GREED, MOST_WEIGHT = 0.7, 5.0, 20.0
BATCH, AHEAD, TARGET_SHARE, WIDTH = 256, 2, 0.01, 48
CRITICS = {"q1": 2, "q2": 2, "v": 0}  # with the size of the action that each takes


def learn(
    params: Params, log: Log, updates: int, seed: int, on_update: Callable[[], object], greed: float = GREED
) -> Params:
    """With no `greed` it is plain imitation, by the same network and the same updates."""
    rng, rewards, has_ended = np.random.default_rng(seed), log.rewards, log.endings != Ending.NONE
    shapes = {f"{name}{n}": shape for name, extra in CRITICS.items() for n, shape in enumerate(_shapes(extra))}
    both = {"actor": params, "critics": new_layers(shapes, rng)}
    optimizer = optax.adamw(optax.cosine_decay_schedule(2e-3, updates), weight_decay=0.1)

    def loss(both: dict[str, Params], target: Params, batch: tuple[Any, ...]) -> jax.Array:
        observations, actions, returns, discounts, following, counts = batch
        critics, taken = both["critics"], jnp.hstack((observations, actions))
        advantages = jnp.minimum(_judge(target, "q1", taken), _judge(target, "q2", taken)) - _judge(
            critics, "v", observations
        )
        wanted = jax.lax.stop_gradient(returns + discounts * _judge(critics, "v", following))
        surprise = sum(counts * jnp.square(_judge(critics, name, taken) - wanted) for name in ("q1", "q2"))
        hope = jnp.where(advantages > 0, EXPECTILE, 1 - EXPECTILE) * jnp.square(advantages)
        weights = jax.lax.stop_gradient(jnp.minimum(jnp.exp(greed * advantages), MOST_WEIGHT))
        unlike = optax.huber_loss(react(both["actor"], observations), actions, delta=0.3).mean(axis=1)
        return (surprise + hope + weights / weights.mean() * unlike).mean()

    @jax.jit
    def update(both: dict[str, Params], target: Params, state: Any, batch: tuple[Any, ...]) -> tuple[Any, ...]:
        changes, state = optimizer.update(jax.grad(loss)(both, target, batch), state, both)
        updated: Any = optax.apply_updates(both, changes)
        return updated, optax.incremental_update(updated["critics"], target, TARGET_SHARE), state

    state, target = optimizer.init(both), both["critics"]
    for _ in range(updates):
        rows = (rng.integers(len(rewards), size=BATCH) + np.arange(AHEAD + 1)[:, None]) % len(rewards)
        endings = log.endings[rows[:-1]]
        counts = endings[has_ended[rows[:-1]].argmax(axis=0), np.arange(BATCH)] != Ending.CUT_SHORT
        returns, discounts = n_step(rewards[rows[:-1]], has_ended[rows[:-1]].astype(np.float32))
        batch = log.observations[rows[0]], log.actions[rows[0]], returns, discounts, log.observations[rows[-1]], counts
        both, target, state = update(both, target, state, batch)
        on_update()
    return both["actor"]


def _shapes(extra: int) -> tuple[tuple[int, int], ...]:
    return (SIZE + extra + 1, WIDTH), (WIDTH + 1, WIDTH), (WIDTH + 1, 1)


def _judge(critics: Params, name: str, inputs: jax.Array) -> jax.Array:
    hidden = jax.nn.relu(layer(critics[f"{name}1"], jax.nn.relu(layer(critics[f"{name}0"], inputs))))
    return VALUE_SCALE * layer(critics[f"{name}2"], hidden)[:, 0]
