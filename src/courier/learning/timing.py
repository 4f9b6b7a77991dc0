"""How fast the policy learns and decides, on one core. Both are timed by processor time."""

import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from courier.evaluation.delivery import run_in_process
from courier.evaluation.lockstep import Lockstep
from courier.evaluation.speed import Stopwatch, one_core
from courier.evaluation.suite import write_results
from courier.learning.planar_env import PlanarVectorEnv
from courier.policy.encoder import PERIOD_S
from courier.policy.network import MEMORY, decide
from courier.recipe import Recipe
from courier.schedule import Metronome, Stage
from courier.sim.errand import make_errand
from courier.weights import load_weights

ROBOTS, STEPS = 512, 300


class _Timed:
    """The policy stage, with a stopwatch on the steps in which it decides: all from the raw scan to the command."""

    def __init__(self, stage: Stage, watch: Stopwatch) -> None:
        self._stage, self._watch, self._decisions = stage, watch, Metronome(PERIOD_S)
        self.observe = stage.observe

    def step(self, now: float) -> Any:
        began = time.process_time()
        results: Any = self._stage.step(now)
        if self._decisions.due(now - PERIOD_S / 2) and not results[0].twist.is_still:
            self._watch.laps["decision"].append(time.process_time() - began)
        return results


def measure_policy(recipe: Recipe, out: Path) -> dict[str, Any]:
    recipe.save(out)
    watch = Stopwatch()
    with one_core():
        summary = _time_planar(recipe, watch)
        errand = make_errand(recipe)
        with Lockstep(errand.scenario, errand.roadmap, recipe.settings) as run:
            run.stack.stages["policy"] = _Timed(run.stack.stages["policy"], watch)
            run_in_process(run, errand)
    summary |= {
        "network_ms": watch.ms("network"),
        "decision_ms": watch.ms("decision"),
        "decision_p99_ms": watch.ms("decision", 99),
    }
    write_results(out, "The policy's speed on one core", watch.rows(), summary)
    return summary


def _time_planar(recipe: Recipe, watch: Stopwatch) -> dict[str, Any]:
    """The policy drives, so that the robots meet what they would in training. Resets are in the time."""
    env, actor = (
        PlanarVectorEnv(ROBOTS, course_seed=recipe.seed),
        load_weights(recipe.settings.control.weights, recipe.profile),
    )
    observations, memories, people = env.reset(seed=recipe.seed)[0], np.zeros((ROBOTS, MEMORY), np.float32), 0.0
    env.step(np.zeros((ROBOTS, 2)))  # to load the kernels
    for _ in range(STEPS):
        actions = np.array([decide(actor, *robot) for robot in zip(observations, memories, strict=True)])
        observations, _, terminated, truncated, _ = watch.once("planar_step", partial(env.step, actions))
        memories[terminated | truncated] = 0
        people += env.states["walkers"].mean() / STEPS
    watch.repeat("network", partial(decide, actor, observations[0], memories[0]), 1000)
    return {
        "planar_steps_per_second": round(ROBOTS * STEPS / sum(watch.laps["planar_step"])),
        "mean_people": round(float(people), 1),
    }
