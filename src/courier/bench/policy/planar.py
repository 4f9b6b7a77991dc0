"""A policy on unseen courses in the planar simulator: thousands of episodes in seconds, and the simulator's speed."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from courier.autonomy.policy.network import MEMORY, decide
from courier.autonomy.weights import load_weights
from courier.bench.runner import wilson_interval, write_results
from courier.bench.speed.timing import Stopwatch, one_core
from courier.learning.evaluation import UNSEEN
from courier.learning.planar_env import PlanarVectorEnv
from courier.learning.rewards import COSTS
from courier.runs.run_config import RunConfig

ROBOTS, EPISODES_EACH = 500, 4


def examine(config: RunConfig, profile: str, randomize: str, out: Path) -> dict[str, Any]:
    """Each robot's first episodes count, so that short ones are not favoured. Resets are in the time."""
    config.save(out)
    actor, watch = load_weights(config.settings.control.weights, config.profile), Stopwatch()
    env = PlanarVectorEnv(ROBOTS, [profile], randomize, course_seed=UNSEEN + config.seed)
    env.reset()
    env.step(np.zeros((ROBOTS, 2)))  # to load the kernels
    observations, memories = env.reset(seed=config.seed)[0], np.zeros((ROBOTS, MEMORY), np.float32)
    finished, arrivals, costs, people = np.zeros(ROBOTS, int), 0, np.zeros(len(COSTS)), []
    with one_core():
        while (counting := finished < EPISODES_EACH).any():
            actions = np.array([decide(actor, *robot) for robot in zip(observations, memories, strict=True)])
            observations, _, terminated, truncated, info = watch.once("step", partial(env.step, actions))
            arrivals, costs = arrivals + int(info["arrived"][counting].sum()), costs + info["costs"][counting].sum(0)
            finished += terminated | truncated
            memories[terminated | truncated] = 0
            people.append(env.states["walkers"].mean())
    episodes = ROBOTS * EPISODES_EACH
    summary = {
        "episodes": episodes,
        "success_rate": arrivals / episodes,
        "success_rate_95ci": wilson_interval(arrivals, episodes),
        **{f"mean_{name}": round(float(total) / episodes, 3) for name, total in zip(COSTS, costs, strict=True)},
        "mean_people": round(float(np.mean(people)), 1),
        "steps_per_second": round(ROBOTS * len(people) / sum(watch.laps["step"])),
    }
    write_results(out, "The policy in the planar simulator", watch.rows(), summary)
    return summary
