"""The policy's rollout: what it would go on to command, if people kept their velocity and the base obeyed."""

import math
from typing import Any

import numpy as np

from courier.autonomy.policy.encoder import PATH_POINTS, PERIOD_S, PERSON_RADIUS_M, SIZE, command_of, encode, fan_of
from courier.autonomy.policy.network import Actor, decide
from courier.autonomy.policy.situation import Situation, seen_from
from courier.core.geometry import Array
from courier.core.kernels import kernel
from courier.core.motion.dynamics import Ramps, roll_out
from courier.core.visibility import PERSONS_RETURNS_M

_RING = PERSON_RADIUS_M * np.column_stack([f(np.arange(8) * math.tau / 8) for f in (np.cos, np.sin)])


@kernel
def observation_of(situation: Situation, robot: Any) -> Array:
    points, path, people, motion, cap_mps, reverse_mps = situation
    passed = np.square(path[:PATH_POINTS]).sum(axis=1).argmin()
    observation = np.empty(SIZE, np.float32)
    path = path[max(0, passed - 1) :][:PATH_POINTS]
    encode(observation, fan_of(points), path, people, motion, cap_mps, reverse_mps, robot)
    return observation


@kernel
def foresee(actor: Actor, memory: Array, situation: Situation, first: Array, robot: Any, steps: int) -> Array:
    """The commands for `steps` periods, of which the `first` is already decided."""
    points, path, people, motion, cap_mps, reverse_mps = situation
    fixed, people, motion, memory = points[_is_fixed(points, people)], people.copy(), motion.copy(), memory.copy()
    commands, ramps = np.empty((steps, 2)), Ramps(robot.speed_up, robot.slow_down, robot.turn)
    commands[0] = first
    for step in range(1, steps):
        x, y, yaw, v, w = roll_out(np.array((0, 0, 0, motion[0, 0], motion[0, 1])), motion[1:2], PERIOD_S, ramps)[-1]
        motion[2:] = motion[1:-1].copy()
        motion[0, 0], motion[0, 1], motion[1] = v, w, commands[step - 1]
        fixed, path = seen_from(fixed, x, y, yaw), seen_from(path, x, y, yaw)
        people[:, :2] = seen_from(people[:, :2] + people[:, 2:] * PERIOD_S, x, y, yaw)
        people[:, 2:] = seen_from(people[:, 2:], 0.0, 0.0, yaw)
        bodies = (people[:, None, :2] + _RING).reshape(-1, 2)
        then = Situation(np.concatenate((fixed, bodies)), path, people, motion, cap_mps, reverse_mps)
        commands[step] = command_of(decide(actor, observation_of(then, robot), memory), cap_mps, reverse_mps, robot)
    return commands


@kernel
def _is_fixed(points: Array, people: Array) -> Array:
    fixed = np.ones(len(points), np.bool_)
    for x, y, _, _ in people:
        for i in range(len(points)):
            fixed[i] &= (points[i, 0] - x) ** 2 + (points[i, 1] - y) ** 2 > (PERSON_RADIUS_M + PERSONS_RETURNS_M) ** 2
    return fixed
