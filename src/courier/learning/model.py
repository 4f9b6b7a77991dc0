"""The actor of `autonomy/policy/network.py` in JAX, and a critic beside it."""

from collections.abc import Mapping

import jax
import jax.numpy as jnp
import numpy as np

from courier.autonomy.policy.encoder import SIZE
from courier.autonomy.policy.network import MEMORY, SHAPES, Actor

Params = dict[str, jax.Array]

CRITIC = {"critic_senses": (SIZE + 2, 96), "critic_head": (97, 48), "critic_value": (49, 1)}
VALUE_SCALE = 5.0
FIRST_SPREAD = (0.3, 0.35)


def new_params(seed: int, shapes: Mapping[str, tuple[int, int]] = SHAPES) -> Params:
    return {
        "log_spread": jnp.log(jnp.array(FIRST_SPREAD)),
        **new_layers({**shapes, **CRITIC}, np.random.default_rng(seed)),
    }


def new_layers(shapes: Mapping[str, tuple[int, int]], rng: np.random.Generator) -> Params:
    """Those that give an action or a value begin near zero."""
    params = {}
    for name, (rows, columns) in shapes.items():
        gain = 0.05 if columns <= 2 or name == "action" else 1.0
        params[name] = jnp.asarray(
            np.vstack((rng.normal(0, gain / np.sqrt(rows), (rows - 1, columns)), np.zeros(columns))), jnp.float32
        )
    return params


def actor_of(params: Params, remembers: bool) -> Actor:
    """Without memory the gate is held shut, so the robot's own code needs no special case."""
    actor = Actor(*(np.array(params[name]) for name in Actor._fields))
    if not remembers:
        actor.impression[:], actor.recall[:] = 0, 0
    return actor


def act(
    params: Params, observations: jax.Array, begins: jax.Array, memory: jax.Array, remembers: bool
) -> tuple[jax.Array, jax.Array]:
    """The mean actions for observations by step and robot, and the last memory. It is wiped where an episode begins."""

    def remember(memory: jax.Array, step: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        impression, begin = step
        memory = jnp.where(begin[:, None], 0.0, memory)
        inputs = impression + layer(params["recall"], memory)
        memory += jax.nn.sigmoid(inputs[:, :MEMORY]) * (jnp.tanh(inputs[:, MEMORY:]) - memory)
        return memory, memory

    senses = jax.nn.relu(layer(params["senses"], observations))
    head = senses @ params["head"][: -MEMORY - 1] + params["head"][-1]
    if remembers:
        memory, memories = jax.lax.scan(remember, memory, (layer(params["impression"], senses), begins))
        head += memories @ params["head"][-MEMORY - 1 : -1]
    return layer(params["action"], jax.nn.relu(head)), memory


def react(params: Params, observations: jax.Array) -> jax.Array:
    """What a network with no memory gives."""
    return act(params, observations, observations, observations, False)[0]


def value(params: Params, observations: jax.Array, to_go_m: jax.Array) -> jax.Array:
    """The critic alone is told how far the goal is, since the reward that is left depends on it."""
    hidden = jax.nn.relu(
        layer(params["critic_senses"][1:], observations) + to_go_m[..., None] / 5 * params["critic_senses"][0]
    )
    return VALUE_SCALE * layer(params["critic_value"], jax.nn.relu(layer(params["critic_head"], hidden)))[..., 0]


def log_density(params: Params, means: jax.Array, actions: jax.Array) -> jax.Array:
    return jax.scipy.stats.norm.logpdf(actions, means, jnp.exp(params["log_spread"])).sum(axis=-1)


def layer(matrix: jax.Array, inputs: jax.Array) -> jax.Array:
    return inputs @ matrix[:-1] + matrix[-1]
