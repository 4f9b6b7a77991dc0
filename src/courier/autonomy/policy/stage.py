"""The policy stage. It drives by the network, or in the hybrid mode proposes the network's rollout to the MPC."""

import math

import numpy as np

from courier.autonomy.policy.encoder import PERIOD_S, RISKS, command_of, robot_record
from courier.autonomy.policy.network import MEMORY, Actor, decide
from courier.autonomy.policy.rollout import foresee, observation_of
from courier.autonomy.policy.shield import is_safe
from courier.autonomy.policy.situation import PolicyInputs, Situation
from courier.autonomy.schedule import Metronome
from courier.core.geometry import Twist
from courier.core.messages import NavCommand, Proposal
from courier.core.profile import Profile
from courier.core.readings import Message
from courier.core.settings import Settings
from courier.world.model import World

HORIZON_S = 2.8
DOCKING_RISK = 1.0  # of standing still. Above it someone is about to brush past, and docking waits


class PolicyStage:
    def __init__(self, actor: Actor, world: World, profile: Profile, settings: Settings) -> None:
        self._actor, self._robot, self._envelope = actor, robot_record(profile), profile.envelope
        self._proposes = settings.control.controller == "hybrid"
        self._inputs = PolicyInputs(world, profile, settings.mission.arrival_m)
        self._decisions, self._memory = Metronome(PERIOD_S), np.zeros(MEMORY, np.float32)
        self._command = Twist()

    def observe(self, message: Message, now: float) -> None:
        self._inputs.observe(message)

    def step(self, now: float) -> list[Message]:
        # Half a period after a scan, perception has found the people in it.
        situation = self._decide(now) if self._decisions.due(now - PERIOD_S / 2) else None
        if not self._proposes:
            return [NavCommand(now, self._command)]
        if situation is None:
            return []
        first, steps = np.array(self._command), math.ceil(HORIZON_S / PERIOD_S)
        return [Proposal(now, PERIOD_S, foresee(self._actor, self._memory, situation, first, self._robot, steps))]

    def _decide(self, now: float) -> Situation | None:
        """Choose the next command, and return the situation that it answers."""
        if (situation := self._inputs.situation(now)) is None:
            self._command, self._memory[:] = Twist(), 0
            return None
        observation = observation_of(situation, self._robot)
        if (finishing := self._inputs.finishing_command(self._inputs.trail.pose_at(now + PERIOD_S))) is not None:
            self._command = finishing if observation[RISKS] < DOCKING_RISK else Twist()
        else:
            action = decide(self._actor, observation, self._memory)
            command = Twist(*command_of(action, situation.cap_mps, situation.reverse_mps, self._robot))
            envelope = self._envelope
            among = situation.motion, situation.people, self._robot, envelope.braking_mps2, envelope.max_delay_s
            self._command = command if self._proposes or is_safe(*command, *among) else Twist()
        return situation
