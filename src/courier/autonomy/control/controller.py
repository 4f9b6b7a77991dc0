"""The control stage. It works in the odom frame, so a jump of the position on the map cannot steer it into a wall."""

import math

import numpy as np

from courier.autonomy.control.caution import cautious
from courier.autonomy.control.corners import corner_speed_mps
from courier.autonomy.control.fields import Fields, build_fields, with_obstacles
from courier.autonomy.control.manners import Company, Manners
from courier.autonomy.control.mppi import Mppi
from courier.autonomy.control.prediction import forecast
from courier.autonomy.control.reflexes import is_cornered, without_tail_swing
from courier.autonomy.control.rollouts import STEP_S, Robot, Weights
from courier.autonomy.controller_inputs import ControllerInputs
from courier.autonomy.schedule import SCHEDULE
from courier.core.geometry import Array, Pose, Twist, norms
from courier.core.messages import NavCommand, Obstacles, Proposal, Route, Site
from courier.core.motion.delay import DelayEstimator, state_when_obeyed
from courier.core.motion.dynamics import Ramps
from courier.core.profile import Profile
from courier.core.readings import Message, Odometry
from courier.core.settings import Settings
from courier.world.model import World

EXTRA_MARGIN_M = 0.02  # beyond the gate's, so that the gate seldom has to step in
HOLD_S = 0.2  # once cornered it stays stopped this long, rather than start and stop by turns
ROUTE_AGE_S = 0.6  # the fields are centred anew with each route
PROPOSAL_AGE_S = 0.3
RIM_SPACING_M = 0.1


class Controller:
    def __init__(self, world: World, profile: Profile, settings: Settings, seed: int = 0) -> None:
        self._profile, self._settings = profile, settings
        control = settings.control
        self._inputs = ControllerInputs(world, profile, settings.mission.arrival_m)
        self._mppi = Mppi(control.samples, control.steps, Weights(), seed)
        self._reach_m = profile.limits.speed_mps * (control.steps * STEP_S + ROUTE_AGE_S)
        self._reach_m += profile.body.turning_radius_m
        self._ramps = Ramps.of(profile.limits)
        self._delay = DelayEstimator(self._ramps, profile.envelope.max_delay_s)
        self._company, self._cornered_at = Company(control, profile.limits.speed_mps), -math.inf
        self._rims = np.empty((0, 2))
        self._fields: Fields | None = None
        self._in_fields: Obstacles | None = None
        self._proposal: Proposal | None = None

    @property
    def plan(self) -> Array:
        """The velocities (v, w) that it means to reach, one row for each step."""
        return self._mppi.plan

    def observe(self, message: Message, now: float) -> None:
        self._inputs.observe(message)
        match message:
            case Odometry() if self._inputs.trail.latest is message:
                self._delay.update(message, self._inputs.sent)
            case Route() | Site():
                self._fields = None
            case Proposal() if len(message.commands) and message.step_s > 0 and np.isfinite(message.commands).all():
                self._proposal = message

    def step(self, now: float) -> list[Message]:
        if self._inputs.is_complete(now):
            return [NavCommand(now, self._drive(now))]
        self.plan[:] = 0
        return [NavCommand(now, Twist())]

    def _drive(self, now: float) -> Twist:
        inputs, delay_s, sent_at = self._inputs, self._delay.delay_s, now + SCHEDULE["controller"].latency_s
        start = state_when_obeyed(inputs.odometry, inputs.sent, sent_at, delay_s, self._ramps)
        manners = self._company.manners(norms(inputs.people.positions - start[:2]), now)
        if inputs.is_crossing:  # on a road, lingering is the greater danger. It keeps up, but keeps its distance
            manners = manners._replace(wariness=0.0, speed_mps=self._profile.limits.speed_mps)
        elif inputs.goal.careful:
            obstacles = np.ascontiguousarray(inputs.obstacles.points, float)
            corner_mps = corner_speed_mps(start[0], start[1], start[2], obstacles)
            manners = manners._replace(speed_mps=min(manners.speed_mps, corner_mps))
        crowd, wariness = self._foresee(manners, sent_at + delay_s), manners.wariness
        if (command := inputs.finishing_command(Pose(*start[:3].tolist()))) is not None:
            self.plan[:], wariness = command, 1.0  # it cannot dodge here, so it waits even in a crowd
        else:
            problem = start, self._build_fields(start[:2]), crowd, self._robot(manners)
            command = Twist(*self._mppi.step(*problem, self._proposed(now)).tolist())
        if inputs.goal.careful and not inputs.is_crossing:
            radius_m, age_s = self._settings.perception.person_radius_m, sent_at + delay_s - inputs.people.stamp
            return cautious(command, start, age_s, inputs.people, radius_m, self._profile.body, self._ramps)
        if is_cornered(start, self.plan, crowd, self._profile.body, self._ramps, wariness):
            self._cornered_at = now
        if now - self._cornered_at <= HOLD_S:
            return Twist()
        return without_tail_swing(command, start, crowd, self._profile.body)

    def _foresee(self, manners: Manners, starting_at: float) -> Array:
        """The forecast at each step of the horizon."""
        control, radius_m = self._settings.control, self._settings.perception.person_radius_m
        times = starting_at + STEP_S * np.arange(1, control.steps + 1)
        crowd = forecast(self._inputs.people, times, radius_m, control.personal_space_m, manners.berth_m)
        if not control.predict_people:
            crowd[..., :2] = self._inputs.people.positions
        return crowd

    def _build_fields(self, centre: Array) -> Fields:
        inputs, half_size = self._inputs, self._profile.body.half_size
        if self._fields and self._in_fields is inputs.obstacles:
            return self._fields
        if not self._fields:
            self._rims = inputs.rims_near(centre, self._reach_m, RIM_SPACING_M)
        self._in_fields = inputs.obstacles
        points = np.concatenate((inputs.obstacles.points, inputs.odom_from_map.apply(self._rims)))
        if self._fields:
            self._fields = with_obstacles(self._fields, points, half_size)
        else:
            path = inputs.odom_from_map.apply(inputs.path)
            path = path[norms(path[:20] - centre).argmin() :]
            self._fields = build_fields(centre, 2 * self._reach_m, points, path, half_size)
        return self._fields

    def _proposed(self, now: float) -> Array | None:
        """The policy's commands for each step from now, if it has lately made any."""
        if not ((proposal := self._proposal) and 0 <= now - proposal.stamp <= PROPOSAL_AGE_S):
            return None
        steps = (now - proposal.stamp + STEP_S * (np.arange(len(self.plan)) + 0.5)) // proposal.step_s
        return proposal.commands.take(steps.astype(int), axis=0, mode="clip").astype(np.float32)

    def _robot(self, manners: Manners) -> Robot:
        profile, cap = self._profile, min(self._inputs.cap_mps, manners.speed_mps)
        speeds = cap, min(profile.backing_mps, cap), profile.limits.turn_rate_rps
        margin_m = profile.envelope.margin_m + EXTRA_MARGIN_M
        return Robot(*profile.body.half_size, margin_m, *speeds, *self._ramps, manners.headway_s)
