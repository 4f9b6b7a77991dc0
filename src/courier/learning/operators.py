"""Simulated operators of mixed skill, whose logs stand in for a lab's own."""

import math
from collections import defaultdict, deque
from typing import Any

import numpy as np

from courier.autonomy.policy.encoder import MOTION, PEOPLE, PERIOD_S, RISKS
from courier.autonomy.policy.network import Actor
from courier.core.geometry import Array
from courier.learning.drivers import Driver, Drivers, by_network
from courier.learning.evaluation import first_episodes
from courier.learning.logs import SCALE, Ending, Log
from courier.learning.planar_env import PlanarVectorEnv
from courier.learning.rewards import CONTACT

SKILLS = ("skilled", "slow to react", "timid", "reckless")  # equally common
TREMOR, TREMOR_MEMORY, LAG_STEPS, TIMID_SHARE = 0.1, 0.7, 5, 0.35


def operators(expert: Actor, rng: np.random.Generator, skills: tuple[str, ...] = SKILLS) -> Drivers:
    """Each is the `expert` with an unsteady hand and some failing, but for the reckless, who only follows the route."""

    def begin(env: PlanarVectorEnv, index: int) -> Driver:
        skill, judge, tremor = rng.choice(skills), by_network(expert)(env, index), np.zeros(2)
        pending = deque([np.zeros(2)] * LAG_STEPS * (skill == "slow to react"))

        def steer(state: Any, observation: Array) -> Array:
            tremor[:] = TREMOR_MEMORY * tremor + math.sqrt(1 - TREMOR_MEMORY**2) * rng.normal(0, TREMOR, 2)
            if skill == "reckless":
                bearing, nearness = SCALE * observation[MOTION - 2], observation[MOTION - 1]
                return np.array((max(math.cos(bearing), 0.0) * min(1.0, 2.2 * (1 - nearness)), bearing)) + tremor
            pending.append(judge(state, observation).clip(-1, 1))
            is_afraid = skill == "timid" and observation[RISKS:PEOPLE].max() > 0
            return pending.popleft() * (TIMID_SHARE if is_afraid else 1.0, 1.0) + tremor

        return steer

    return begin


def record(env: PlanarVectorEnv, drivers: Drivers, seconds: float, seed: int) -> Log:
    """Whole drives, until they last this long."""
    steps: list[tuple[Array, Array, Ending]] = []
    while len(steps) * PERIOD_S < seconds:
        drives = defaultdict[int, list[tuple[Array, Array, Ending]]](list)
        for counting, observations, actions, info in first_episodes(env, drivers, seed := seed + 1):
            kinds = info["arrived"], info["costs"][:, CONTACT] > 0, info["_final_obs"]
            endings = np.select(kinds, (Ending.ARRIVED, Ending.TOUCHED, Ending.CUT_SHORT), Ending.NONE)
            for index in np.flatnonzero(counting).tolist():
                drives[index].append((observations[index], actions[index], endings[index]))
        for drive in drives.values():
            steps += drive * (len(steps) * PERIOD_S < seconds)
    return Log.of(steps)
