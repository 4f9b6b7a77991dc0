"""Who can drive the planar simulator's robots: a network, the real MPC stage, or the two as a hybrid."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from courier.autonomy.control.controller import Controller
from courier.autonomy.policy.encoder import BEAM_X, BEAM_Y, COMMANDS, PERIOD_S, PERSON_RADIUS_M, REACH_M, command_of
from courier.autonomy.policy.network import MEMORY, Actor, decide
from courier.autonomy.policy.rollout import foresee
from courier.autonomy.policy.situation import Situation
from courier.autonomy.policy.stage import HORIZON_S
from courier.core import messages as m
from courier.core.geometry import Array, Pose, Twist, norms
from courier.core.readings import Message, Odometry
from courier.core.settings import Settings
from courier.learning.planar import REPLAN_STEPS
from courier.learning.planar_env import PlanarVectorEnv
from courier.world.model import Level, World

AIM_STEP = 5  # the MPC's command is only the first 50 ms of a ramp, so its answer is where its plan is 0.3 s on
_OPEN_GROUND = World("", (Level((-50.0, -50.0, 50.0, 50.0)),))
_BEAMS = np.column_stack((BEAM_X, BEAM_Y))

Driver = Callable[[Any, Array], Array]  # of one episode: from its robot's state and observation to an action
Drivers = Callable[[PlanarVectorEnv, int], Driver]  # makes one, for the robot with that index


def by_network(actor: Actor) -> Drivers:
    def begin(_env: PlanarVectorEnv, _index: int) -> Driver:
        memory = np.zeros(MEMORY, np.float32)
        return lambda _, observation: decide(actor, observation, memory)

    return begin


def by_mpc(settings: Settings, proposer: Actor | None = None) -> Drivers:
    """It is asked ten times a second, which is half its rate on a robot."""

    def begin(env: PlanarVectorEnv, index: int) -> Driver:
        which, memory = env.world.courses[env.states[index]["course"]]["robot"], np.zeros(MEMORY, np.float32)
        limits, robot = env.profiles[which].limits, env.world.robots[which]
        controller = Controller(_OPEN_GROUND, env.profiles[which], settings, index)

        def answer(state: Any, observation: Array) -> Array:
            now = PERIOD_S * state["steps"]
            for message in _messages(state, now):
                controller.observe(message, now)
            if proposer:
                action = decide(proposer, observation, memory)
                first = np.array(command_of(action, state["cap_mps"], state["reverse_mps"], robot))
                commands = foresee(proposer, memory, _situation(state), first, robot, round(HORIZON_S / PERIOD_S))
                controller.observe(m.Proposal(now, PERIOD_S, commands), now)
            (command,) = (message for message in controller.step(now) if isinstance(message, m.NavCommand))
            return controller.plan[AIM_STEP] * (command.twist != m.STILL) / (limits.speed_mps, limits.turn_rate_rps)

        return answer

    return begin


def pose_of(state: Any) -> Pose:
    return Pose(state["x"], state["y"], math.atan2(state["sin"], state["cos"]))


def _returns(state: Any) -> Array:
    return (_BEAMS * state["fan"][:, None])[state["fan"] < REACH_M].astype(float)


def _situation(state: Any) -> Situation:
    path = pose_of(state).inverse().apply(state["path"][: state["path_points"]])
    motion = np.vstack(((state["v"], state["w"]), state["sent"][:COMMANDS]))
    people = state["people"][: state["tracked"]].copy()
    return Situation(_returns(state), path, people, motion, float(state["cap_mps"]), float(state["reverse_mps"]))


def _messages(state: Any, now: float) -> list[Message]:
    """What the other stages would have told the controller."""
    pose, points = pose_of(state), _returns(state)
    people, path = state["people"][: state["tracked"]].astype(float), state["path"][: state["path_points"]].copy()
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
