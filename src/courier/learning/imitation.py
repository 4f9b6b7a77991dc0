"""The warm start: fitting the actor to the teacher's answers."""

import jax
import jax.numpy as jnp
import numpy as np
import optax

from courier.autonomy.policy.network import MEMORY
from courier.learning.model import Params, act
from courier.learning.teacher import Demonstrations

STRETCH, BATCH, PASSES = 16, 16, 25  # steps that the memory is unrolled over; stretches in an update


def imitate(params: Params, shown: Demonstrations, remembers: bool, seed: int) -> Params:
    rng, (steps, robots) = np.random.default_rng(seed), shown.begins.shape
    updates = PASSES * steps * robots // (STRETCH * BATCH)
    optimizer = optax.adamw(
        optax.cosine_decay_schedule(2e-3, updates),
        weight_decay=0.1,
        mask={name: "critic" not in name and name != "log_spread" for name in params},
    )

    def loss(params: Params, batch: Demonstrations) -> jax.Array:
        means, _ = act(params, batch.observations, batch.begins, jnp.zeros((BATCH, MEMORY)), remembers)  # type: ignore[arg-type]
        return optax.huber_loss(means, batch.actions, delta=0.3).mean()

    @jax.jit
    def update(params: Params, state: optax.OptState, batch: Demonstrations) -> tuple[Params, optax.OptState]:
        changes, state = optimizer.update(jax.grad(loss)(params, batch), state, params)
        return optax.apply_updates(params, changes), state

    state = optimizer.init(params)
    for _ in range(updates):
        when = rng.integers(steps - STRETCH + 1, size=BATCH) + np.arange(STRETCH)[:, None]
        who = rng.integers(robots, size=BATCH)
        params, state = update(params, state, Demonstrations(*(part[when, who] for part in shown)))
    return params
