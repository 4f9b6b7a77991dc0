"""The actor: two layers, with a gated recurrent memory between them. `learning/model.py` is its twin in JAX."""

from typing import NamedTuple

import numpy as np

from courier.autonomy.policy.encoder import SIZE
from courier.core.geometry import Array
from courier.core.kernels import vector_kernel

WIDTH, MEMORY, HEAD = 128, 24, 64
# A network that was trained by DQN gives a value for each of these actions, in place of one action.
CHOICES = np.array([(v, w) for v in (-0.4, 0, 0.3, 0.65, 1) for w in (-0.8, -0.25, 0, 0.25, 0.8)], np.float32)


class Actor(NamedTuple):
    """Each is a matrix with a row for each input, and its biases as one more row."""

    senses: Array
    impression: Array  # on the memory's gate and on its candidate, from the senses
    recall: Array  # the same from the memory
    head: Array
    action: Array


SHAPES = {
    "senses": (SIZE + 1, WIDTH),
    "impression": (WIDTH + 1, 2 * MEMORY),
    "recall": (MEMORY + 1, 2 * MEMORY),
    "head": (WIDTH + MEMORY + 1, HEAD),
    "action": (HEAD + 1, 2),
}
VALUING_SHAPES = SHAPES | {"action": (HEAD + 1, len(CHOICES))}


@vector_kernel
def decide(actor: Actor, observation: Array, memory: Array) -> Array:
    """The action for an observation. `memory` is brought up to date in place."""
    senses = np.maximum(_layer(actor.senses, observation), np.float32(0))
    inputs = _layer(actor.impression, senses) + _layer(actor.recall, memory)
    memory += (np.tanh(inputs[MEMORY:]) - memory) / (np.float32(1) + np.exp(-inputs[:MEMORY]))
    outputs = _layer(actor.action, np.maximum(_layer(actor.head, np.concatenate((senses, memory))), np.float32(0)))
    return outputs if len(outputs) == 2 else CHOICES[outputs.argmax()].copy()


@vector_kernel
def _layer(matrix: Array, inputs: Array) -> Array:
    outputs = matrix[-1].copy()
    for row in range(len(inputs)):
        for column in range(len(outputs)):
            outputs[column] += inputs[row] * matrix[row, column]
    return outputs
