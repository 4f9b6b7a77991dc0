"""Shared autonomy: infer where the operator wants to go, and help them get there."""

import math

import numpy as np

from courier.autonomy.teleop.belief import Belief
from courier.autonomy.teleop.override_detector import OverrideDetector
from courier.autonomy.teleop.rollouts import STEP_S, STEPS, Weights, best_command
from courier.autonomy.teleop.scene import Robot
from courier.autonomy.teleop.surroundings import Surroundings
from courier.core.geometry import Array, Twist
from courier.core.messages import Intent
from courier.core.motion.dynamics import Ramps
from courier.core.profile import Profile
from courier.core.readings import Message
from courier.core.settings import Settings
from courier.world.model import World

LAGS_S = (0.0, 0.3, 0.6)  # by which the operator's input may trail what they saw
LONGEST_STEP_S = 0.1  # one call counts for no more than this, however long ago the last one was
EXTRA_MARGIN_M = 0.005  # beyond the gate's
SPEED_SHARES = (1.0, 0.75, 0.5, 0.25, 0.0)
# Changes of the turn rate, as shares of the largest.
NUDGES = np.array([0.0, *(side * size for size in (0.04, 0.1, 0.18, 0.28, 0.4, 0.55, 0.75, 1.0) for side in (1, -1))])
MOST_NUDGE_RAD_PER_M = 2.5  # of the speed that is asked for, so that a light touch never becomes a sharp turn
LEAST_BELIEF = 0.03  # a target that is less likely counts among "none of these"
HELPING, YIELDING = Weights(), Weights(wall_s=0.0, person=0.0)


class Assistant:
    def __init__(self, world: World, profile: Profile, settings: Settings) -> None:
        ramps = Ramps.of(profile.limits)._replace(slow_down=profile.envelope.braking_mps2)
        self._robot = Robot(profile.body.hull, profile.envelope.margin_m + EXTRA_MARGIN_M, ramps)
        self._limits = profile.limits
        self._surroundings = Surroundings(world, profile, settings.perception.person_radius_m)
        self._belief, self._insistence = Belief(), OverrideDetector()
        self._helped_at = -math.inf

    def observe(self, message: Message, now: float) -> None:
        self._surroundings.observe(message)

    def help(self, asked: Twist, now: float, strength: float) -> tuple[Twist, tuple[Intent, ...]]:
        """The command to give the gate, and what the operator may mean, likeliest first.

        With no strength the input is passed on as it is. So it is with no scan or odometry, and the gate refuses it.
        """
        elapsed_s, self._helped_at = min(max(now - self._helped_at, 0.0), LONGEST_STEP_S), now
        surroundings = self._surroundings
        if not (math.isfinite(asked.v + asked.w) and surroundings.update(now)):
            return asked, ()
        seen_from = [surroundings.trail.pose_at(now - lag_s) for lag_s in LAGS_S]
        self._belief.update(surroundings.targets.all(), asked, seen_from, elapsed_s)
        given = self._choose(self._limited(asked), now, strength) if strength and asked != Twist() else asked
        self._insistence.note(asked, given, elapsed_s)
        return given, self._belief.intents()

    def _choose(self, asked: Twist, now: float, strength: float) -> Twist:
        yields = self._insistence.insists(asked) or asked.v == 0  # then it only keeps from colliding
        scene = self._surroundings.scene(now, abs(asked.v), STEPS * STEP_S, with_hazards=not yields)
        belief = self._belief.probabilities[:-1] * (0.0 if yields else strength)
        likely = np.flatnonzero(belief > LEAST_BELIEF)
        lines = np.array([self._belief.targets[index].line for index in likely]).reshape(-1, 4)
        belief = np.append(belief[likely], 1 - belief[likely].sum())
        commands = self._commands(asked, strength)
        return best_command(commands, asked, lines, belief, scene, self._robot, YIELDING if yields else HELPING)

    def _commands(self, asked: Twist, strength: float) -> Array:
        """Rows of v, w and the share of the input: the input itself first, then ever further from it."""
        if asked.v == 0:  # a turn on the spot is not steered
            return np.outer(SPEED_SHARES, (*asked, 1.0))
        top_rps = self._limits.turn_rate_rps
        turns = asked.w + NUDGES * strength * min(top_rps, MOST_NUDGE_RAD_PER_M * abs(asked.v))
        turns = turns[np.abs(turns) <= top_rps]
        shares = np.repeat(SPEED_SHARES, len(turns))
        return np.vstack((np.column_stack((shares * asked.v, np.tile(turns, len(SPEED_SHARES)), shares)), np.zeros(3)))

    def _limited(self, asked: Twist) -> Twist:
        limits = self._limits
        v = min(max(asked.v, -limits.reverse_mps), limits.speed_mps)
        return Twist(float(v), float(min(max(asked.w, -limits.turn_rate_rps), limits.turn_rate_rps)))
