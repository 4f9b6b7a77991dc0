"""The one test for every method: the same episodes in the planar simulator, on courses that no training has had."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from courier.autonomy.policy.encoder import PERIOD_S
from courier.core.geometry import Array
from courier.learning.drivers import Drivers
from courier.learning.planar_env import PlanarVectorEnv
from courier.learning.rewards import CONTACT, COSTS, SPACE

UNSEEN = 1 << 40  # added to the seed of the courses


class Step(NamedTuple):
    """Of every robot. Only those that are `counting` are still in their first episode."""

    counting: Array
    observations: Array
    actions: Array
    info: dict[str, Any]


class Outcomes(NamedTuple):
    """For each episode."""

    arrived: Array
    seconds: Array
    costs: Array

    @property
    def figures(self) -> dict[str, float | None]:
        return {
            "success_percent": round(100 * float(self.arrived.mean()), 1),
            "contact_percent": round(100 * float(self.costs[:, CONTACT].mean()), 1),
            "arrival_s": round(float(self.seconds[self.arrived].mean()), 1) if self.arrived.any() else None,
            "personal_space": round(float(self.costs[:, SPACE].mean()), 2),
        }


def unseen_courses(
    episodes: int, profiles: Sequence[str], randomize: str = "default", seed: int = 0
) -> PlanarVectorEnv:
    return PlanarVectorEnv(episodes, profiles, randomize, min(max(episodes, 10), 600), course_seed=UNSEEN + seed)


def first_episodes(env: PlanarVectorEnv, drivers: Drivers, seed: int) -> Iterator[Step]:
    """One for each robot, so that short ones are not favoured. The seed fixes how they begin."""
    observations, counting = env.reset(seed=seed)[0], np.ones(env.num_envs, bool)
    driving = [drivers(env, index) for index in range(env.num_envs)]
    while counting.any():
        actions = np.zeros((env.num_envs, 2), np.float32)
        for index in np.flatnonzero(counting):
            actions[index] = driving[index](env.states[index], observations[index])
        following, _, terminated, truncated, info = env.step(actions)
        yield Step(counting, observations, actions, info)
        observations, counting = following, counting & ~(terminated | truncated)


def evaluate(env: PlanarVectorEnv, drivers: Drivers, seed: int = 0) -> Outcomes:
    outcomes = Outcomes(np.zeros(env.num_envs, bool), np.zeros(env.num_envs), np.zeros((env.num_envs, len(COSTS))))
    for counting, _, _, info in first_episodes(env, drivers, seed):
        outcomes.arrived[counting] |= info["arrived"][counting]
        outcomes.seconds[counting] += PERIOD_S
        outcomes.costs[counting] += info["costs"][counting]
    return outcomes
