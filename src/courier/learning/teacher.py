"""Demonstrations by the real MPC stage in the planar simulator.

Noise is injected into what the robot does, but not into what is recorded as the right answer, so that the pupil also
sees how to recover (DART: Laskey and others, 2017).
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from courier.core.geometry import Array
from courier.core.settings import load_settings
from courier.learning.drivers import Driver, by_mpc
from courier.learning.planar_env import PlanarVectorEnv

SAMPLES = 200  # fewer than usual, since each answer costs as much as a hundred steps of PPO
NOISE, NOISE_MEMORY = (0.15, 0.25), 0.8


class Demonstrations(NamedTuple):
    """Each is indexed by step, and then by robot."""

    observations: Array
    actions: Array
    begins: Array


def demonstrate(env: PlanarVectorEnv, steps: int, seed: int, on_step: Callable[[], None]) -> Demonstrations:
    rng, mpc = np.random.default_rng(seed), by_mpc(load_settings().changed(control={"samples": SAMPLES}))
    observations, _ = env.reset(seed=seed)
    begins, noise, rows = np.ones(env.num_envs, bool), np.zeros((env.num_envs, 2)), []
    teachers: dict[int, Driver] = {}
    for _ in range(steps):
        teachers |= {index: mpc(env, index) for index in np.flatnonzero(begins).tolist()}
        actions = np.array([teachers[n](env.states[n], observations[n]) for n in range(env.num_envs)], np.float32)
        rows.append((observations, actions, begins))
        noise = NOISE_MEMORY * noise + math.sqrt(1 - NOISE_MEMORY**2) * rng.normal(0, NOISE, noise.shape)
        observations, _, terminated, truncated, _ = env.step(actions + noise)
        begins = terminated | truncated
        on_step()
    return Demonstrations(*map(np.array, zip(*rows, strict=True)))
