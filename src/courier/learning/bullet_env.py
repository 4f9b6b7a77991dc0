"""The whole stack in PyBullet as a Gymnasium environment. The learner takes the network's place, behind the gate."""

import math
from collections.abc import Callable
from typing import Any, ClassVar

import gymnasium
import numpy as np
import shapely

from courier.autonomy.policy.encoder import PERIOD_S, command_of, robot_record
from courier.autonomy.policy.rollout import observation_of
from courier.autonomy.policy.situation import PolicyInputs
from courier.autonomy.schedule import TICK_S
from courier.core.geometry import Array, Pose, Twist, norms
from courier.core.ground_truth import Truth
from courier.core.messages import NavCommand
from courier.core.readings import Message
from courier.learning import rewards
from courier.learning.planar_env import RENDERING, action_space, observation_space
from courier.runs.delivery_scenario import DeliveryScenario, make_delivery
from courier.runs.lockstep import Lockstep
from courier.runs.reports.sketch import frame_of
from courier.runs.run_config import make_config

SECONDS_PER_M, GRACE_S = 2.0, 60.0
READY_S = 5.0  # for the first route


class _Learner:
    """The stage that passes the learner's command on."""

    def __init__(self, inputs: PolicyInputs) -> None:
        self.inputs, self.command = inputs, Twist()

    def observe(self, message: Message, now: float) -> None:
        self.inputs.observe(message)

    def step(self, now: float) -> list[Message]:
        return [NavCommand(now, self.command)]


class BulletEnv(gymnasium.Env):
    """Each episode is a drive between two places. `deliveries` may make them in another way, from a seed."""

    metadata: ClassVar[dict[str, Any]] = RENDERING  # type: ignore[misc]

    def __init__(
        self,
        world: str = "campus",
        profile: str = "courier",
        randomize: str = "default",
        deliveries: Callable[[int], DeliveryScenario] | None = None,
        render_mode: str | None = None,
    ) -> None:
        self.render_mode = render_mode
        self._config = config = make_config(world, profile=profile, randomize=randomize, controller="mpc")
        self._deliveries = deliveries or (lambda seed: make_delivery(config.model_copy(update={"seed": seed})))
        self._robot = robot_record(config.profile)
        self.observation_space, self.action_space = observation_space(), action_space()
        self.run: Lockstep | None = None

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self.close()
        self._delivery = delivery = self._deliveries(int(self.np_random.integers(1 << 31)))
        settings = self._config.settings
        self._learner = _Learner(
            PolicyInputs(delivery.scenario.world, self._config.profile, settings.mission.arrival_m)
        )
        self.run = run = Lockstep(delivery.scenario, settings)
        del run.stack.stages["controller"]
        run.stack.stages["policy"] = self._learner
        run.stack.mission.go_to(Pose.at(delivery.end.xy, math.nan), run.now)
        self._observation = np.zeros(self.observation_space.shape or (), np.float32)
        while run.now < READY_S and not self._drive(run):
            pass
        return self._observation, {}

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        if not (run := self.run):
            raise gymnasium.error.ResetNeeded("Call reset before step.")
        inputs, before, previous = self._learner.inputs, run.log.truths[-1], self._learner.command
        action = np.nan_to_num(action).astype(np.float32)
        command = Twist(*command_of(action, inputs.cap_mps, self._robot["reverse"], self._robot))
        self._learner.command = command
        self._drive(run)
        truth, (sent,) = run.log.truths[-1], inputs.sent.since(run.now)
        touched = truth.contacts > before.contacts
        there = norms(truth.pose.xy - self._delivery.end.xy) < rewards.ARRIVAL_M or run.log.status.phase == "done"
        arrived = bool(there and abs(truth.twist.v) < rewards.ARRIVAL_MPS and not touched)
        progress_m = self._to_go_m(before) - self._to_go_m(truth)
        reward = rewards.reward_for(progress_m, arrived, truth.twist.v, command.v - previous.v, command.w - previous.w)
        refused = 1 - min(1.0, math.hypot(*sent) / math.hypot(*command)) if command != Twist() else 0.0
        costs = touched, touched and not truth.twist.is_still, self._intrusion(before, truth), refused
        terminated = touched or arrived
        over = run.log.status.finished or run.now > GRACE_S + SECONDS_PER_M * self._delivery.length_m
        info = {"costs": np.array(costs, np.float32), "arrived": arrived}
        return self._observation, float(reward), terminated, over and not terminated, info

    def render(self) -> Any:
        if not (self.render_mode and self.run):
            return None
        log, scenario = self.run.log, self._delivery.scenario
        moment = next(reversed(log.beliefs.moments), None)
        return frame_of(scenario.world, scenario.profile, log.truths[-1], moment, self._delivery.route)

    def close(self) -> None:
        if self.run:
            self.run.__exit__()
        self.run = None

    def _drive(self, run: Lockstep) -> bool:
        """One period. Returns whether there is a new observation: without a route, the last one stands."""
        for _ in range(round(PERIOD_S / TICK_S)):
            run.tick()
        if situation := self._learner.inputs.situation(run.now):
            self._observation = observation_of(situation, self._robot)
        return situation is not None

    def _to_go_m(self, truth: Truth) -> float:
        """Along the first route, from its nearest point."""
        line = shapely.LineString(self._delivery.route)
        return line.length - line.project(shapely.Point(truth.pose.xy))

    def _intrusion(self, before: Truth, truth: Truth) -> float:
        _, then, now = np.intersect1d(before.people_ids, truth.people_ids, return_indices=True)
        offsets = truth.people_positions[now] - truth.pose.xy
        closing = (offsets - (before.people_positions[then] - before.pose.xy)) / PERIOD_S
        people = np.hstack((offsets, closing))
        return max((rewards.intrusion(*person, self._robot["half_width"]) for person in people), default=0.0)
