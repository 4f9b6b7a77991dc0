"""A recording of a robot as a log to learn from: its jobs, an operator's driving, and the moments of taking over."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from courier.autonomy.policy.encoder import PERIOD_S, robot_record
from courier.autonomy.policy.rollout import observation_of
from courier.autonomy.policy.situation import PolicyInputs
from courier.autonomy.schedule import Metronome
from courier.core import messages as m
from courier.core.geometry import Array, Twist
from courier.core.profile import Profile
from courier.core.readings import Message, Odometry, Scan
from courier.learning.logs import Ending
from courier.world.model import World

_COMMANDS = m.NavCommand, m.TeleopCommand, m.BaseCommand
_SEEN = Scan, m.Obstacles, m.People, m.HeightMap
NEEDED = Odometry, *_SEEN, m.Estimate, m.Goal, m.Route, m.Site, m.SafetyState, *_COMMANDS
HINDSIGHT_S, LEAST_WAY_M, REROUTE_S = 10.0, 0.3, 0.5
ARRIVED_M, BY_HAND = 0.3, -1  # of the route that is left; and the id of a goal in hindsight
LEAD_STEPS = 2  # the MPC's command is only the first 50 ms of a ramp, so its answer is what it commands a little later

Step = tuple[Array, Array, Ending]


def steps_in(heard: Sequence[tuple[float, Message]], world: World, profile: Profile) -> Iterator[Step]:
    """`heard` has each message with when it arrived. An operator is taken to have meant to go where they went."""
    drive = list[Step]()
    for step, is_by_hand in _decisions(heard, world, profile):
        drive.append(step)
        if step[2] != Ending.NONE:
            for index, (observation, _, ending) in enumerate(drive):
                yield observation, drive[min(index + LEAD_STEPS * (not is_by_hand), len(drive) - 1)][1], ending
            drive = []


def _decisions(heard: Sequence[tuple[float, Message]], world: World, profile: Profile) -> Iterator[tuple[Step, bool]]:
    """Each step as it was commanded, and whether an operator drove it."""
    inputs, robot, decisions = PolicyInputs(world, profile, 0.0), robot_record(profile), Metronome(PERIOD_S)
    track = np.array([(at, *each.pose.xy) for at, each in heard if isinstance(each, m.Estimate)]).reshape(-1, 3)
    commands: dict[type, Twist] = {m.NavCommand: Twist(), m.TeleopCommand: Twist()}
    scale, reroutes = (profile.limits.speed_mps, profile.limits.turn_rate_rps), Metronome(REROUTE_S)
    gate, last = m.SafetyState(0.0, m.SafetyMode.CLEAR, "", "", 0.0), None
    was_by_hand, left_m = False, math.inf
    for now, message in heard:
        gate = message if isinstance(message, m.SafetyState) else gate
        if isinstance(message, m.NavCommand | m.TeleopCommand):
            commands[type(message)] = message.twist
        elif not (gate.taken_over and isinstance(message, m.Goal | m.Route)):
            inputs.observe(message)
        if gate.taken_over and isinstance(message, m.Estimate) and reroutes.due(now):
            for each in _in_hindsight(track, now, message.level):
                inputs.observe(each)
        if not decisions.due(now):
            continue
        is_latched = gate.mode is m.SafetyMode.EMERGENCY_STOP
        situation = None if is_latched or (inputs.goal.id == BY_HAND) != gate.taken_over else inputs.situation(now)
        if last:
            # Someone who presses the stop on a robot that drives itself has overruled it too.
            is_overruled = not was_by_hand and (gate.taken_over or gate.cause == "estop")
            endings = {
                Ending.TOUCHED: is_latched and gate.cause in ("bumper", "tipping"),
                Ending.TAKEN_OVER: is_overruled,
                Ending.NONE: situation is not None and was_by_hand == gate.taken_over,
                Ending.ARRIVED: not was_by_hand and left_m < ARRIVED_M,
            }
            yield (*last, next((ending for ending, holds in endings.items() if holds), Ending.CUT_SHORT)), was_by_hand
        last, was_by_hand = None, gate.taken_over
        if situation:
            action = np.divide(commands[m.TeleopCommand if was_by_hand else m.NavCommand], scale)
            last, left_m = (observation_of(situation, robot), action), inputs.route.length_m
    if last:
        yield (*last, Ending.CUT_SHORT), was_by_hand


def _in_hindsight(track: Array, now: float, level: int) -> list[Message]:
    way = track[slice(*track[:, 0].searchsorted((now, now + HINDSIGHT_S))), 1:]
    if len(way) < 2 or math.dist(way[0], way[-1]) < LEAST_WAY_M:
        return [m.Goal(now)]
    return [m.Goal(now, BY_HAND, level, *way[-1].tolist()), m.Route(now, BY_HAND, (m.Leg(level, way),))]
