"""Demonstrations by the real MPC stage in the planar simulator.

Noise is injected into what the robot does, but not into what is recorded as the right answer, so that the pupil also
sees how to recover (DART: Laskey and others, 2017).
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from courier.autonomy.control.controller import Controller
from courier.autonomy.policy.encoder import BEAM_X, BEAM_Y, PERIOD_S, PERSON_RADIUS_M, REACH_M
from courier.core import messages as m
from courier.core.geometry import Array, Pose, Twist, norms
from courier.core.messages import NavCommand
from courier.core.readings import Message, Odometry
from courier.core.settings import load_settings
from courier.learning.planar import REPLAN_STEPS
from courier.learning.planar_env import PlanarVectorEnv
from courier.world.model import Level, World

SAMPLES = 200  # fewer than usual, since each answer costs as much as a hundred steps of PPO
AIM_STEP = 5  # its command is only the first 50 ms of a ramp, so the answer is where its plan is 0.3 s on
NOISE, NOISE_MEMORY = (0.15, 0.25), 0.8
_OPEN_GROUND = World("", (Level((-50.0, -50.0, 50.0, 50.0)),))
_BEAMS = np.column_stack((BEAM_X, BEAM_Y))


class Demonstrations(NamedTuple):
    """Each is indexed by step, and then by robot."""

    observations: Array
    actions: Array
    begins: Array


def demonstrate(env: PlanarVectorEnv, steps: int, seed: int, on_step: Callable[[], None]) -> Demonstrations:
    rng, settings = np.random.default_rng(seed), load_settings().changed(control={"samples": SAMPLES})
    observations, _ = env.reset(seed=seed)
    begins, noise, rows = np.ones(env.num_envs, bool), np.zeros((env.num_envs, 2)), []
    teachers: dict[int, Controller] = {}
    for _ in range(steps):
        actions = np.zeros((env.num_envs, 2), np.float32)
        for index, state in enumerate(env.states):
            profile = env.profiles[env.world.courses[state["course"]]["robot"]]
            if begins[index]:
                teachers[index] = Controller(_OPEN_GROUND, profile, settings, int(rng.integers(1 << 31)))
            actions[index] = _answer(teachers[index], state) / (profile.limits.speed_mps, profile.limits.turn_rate_rps)
        rows.append((observations, actions, begins))
        noise = NOISE_MEMORY * noise + math.sqrt(1 - NOISE_MEMORY**2) * rng.normal(0, NOISE, noise.shape)
        observations, _, terminated, truncated, _ = env.step(actions + noise)
        begins = terminated | truncated
        on_step()
    return Demonstrations(*map(np.array, zip(*rows, strict=True)))


def _answer(teacher: Controller, state: Any) -> Array:
    now = PERIOD_S * state["steps"]
    for message in _messages(state, now):
        teacher.observe(message, now)
    (command,) = (message for message in teacher.step(now) if isinstance(message, NavCommand))
    assert isinstance(command, m.NavCommand)
    return teacher.plan[AIM_STEP] * (command.twist != m.STILL)


def _messages(state: Any, now: float) -> list[Message]:
    """What the other stages would have told the controller."""
    pose = Pose(state["x"], state["y"], math.atan2(state["sin"], state["cos"]))
    people, path = state["people"][: state["tracked"]].astype(float), state["path"][: state["path_points"]].copy()
    points = (_BEAMS * state["fan"][:, None])[state["fan"] < REACH_M]
    fixed = points[(norms(points[:, None] - people[:, :2]) > PERSON_RADIUS_M + 0.1).all(axis=1)]
    sigmas = np.full(len(people), 0.03), np.full(len(people), 0.25)
    return [
        m.BaseCommand(now - PERIOD_S, Twist(*state["sent"][0])),
        Odometry(now, pose, Twist(state["v"], state["w"])),
        m.Estimate(now, 0, pose, np.eye(3), pose, m.Health.GOOD),
        m.SafetyState(now, m.SafetyMode.CLEAR, "", "", state["cap_mps"]),
        m.Obstacles(now, pose.apply(fixed)),
        m.People(now, np.arange(len(people)), pose.apply(people[:, :2]), pose.rotate(people[:, 2:]), *sigmas),
        m.Goal(now, 1, 0, *path[-1]),
        *[m.Route(now, 1, (m.Leg(0, path),))] * int(state["steps"] % REPLAN_STEPS == 0),
    ]
