"""The control stage. It works in the odom frame, so a jump of the position on the map cannot steer it into a wall."""

import math
from dataclasses import replace

import numpy as np

from courier.autonomy.control.fields import Fields, build_fields, with_obstacles
from courier.autonomy.control.mppi import Mppi
from courier.autonomy.control.prediction import Company, forecast, hidden_walkers
from courier.autonomy.control.rollouts import STEP_S, Robot, Weights
from courier.autonomy.controller_inputs import ControllerInputs
from courier.autonomy.ground.backing import backs_into_the_unseen
from courier.autonomy.schedule import SCHEDULE, Metronome
from courier.autonomy.stopping import can_stop, least_gap_m, walkers_at
from courier.core.geometry import Array, Pose, Twist, norms
from courier.core.messages import HeightMap, LocalMap, NavCommand, Obstacles, People, Proposal, Route, Site, Trajectory
from courier.core.motion.delay import DelayEstimator, states_until_obeyed
from courier.core.motion.dynamics import Ramps, roll_out
from courier.core.profile import Profile
from courier.core.readings import Message, Odometry
from courier.core.settings import ControlSettings, Settings
from courier.world.model import World

EXTRA_MARGIN_M = 0.02  # beyond the gate's, so that the gate seldom has to step in
GATE_LOOKS_S = 0.1  # the gate allows for a command to stand about this long
GAIN_M, DETOUR_M = 0.4, 4.0  # a route that is shorter by the first, or longer by the second, is a fresh start
PATIENCE_S, LEAST_PATIENCE = 2.0, 0.03
MET_STEPS = 16  # a plan is dropped if someone would walk into the robot within this many
NARROW_M = 0.07  # unless it falls no further short than this, and standing would be worse
STRAIGHT_STEPS = 6
EASING_MPS2 = 1.0  # after a harder braking than this, the plan begins as if it had already eased off
COMPANY_M = 4.0  # it eases off with anyone this near
ROUTE_AGE_S = 0.6  # the fields are centred anew with each route
PROPOSAL_AGE_S = 0.3
RIM_SPACING_M = 0.1
SHOWN_S = 0.2  # between two trajectories for the record


class Controller:
    def __init__(self, world: World, profile: Profile, settings: Settings, seed: int = 0) -> None:
        self._profile, self._settings = profile, settings
        control = settings.control
        self._inputs = ControllerInputs(world, profile, settings.mission.arrival_m)
        self._mppi = Mppi(control.samples, control.steps, styled(control), seed)
        self._reach_m = profile.limits.speed_mps * (control.steps * STEP_S + ROUTE_AGE_S)
        self._reach_m += profile.body.turning_radius_m
        self._ramps = Ramps.of(profile.limits)
        self._delay = DelayEstimator(self._ramps, profile.envelope.max_delay_s)
        self._braking = self._ramps._replace(slow_down=profile.envelope.braking_mps2)
        self._rims, self._glass, self._hidden = np.empty((0, 2)), np.empty((0, 2)), np.empty((0, 6))
        self._local_map: LocalMap | None = None
        self._heights: HeightMap | None = None
        self._searched: LocalMap | None = None  # the one in which `_hidden` were found
        self._fields: Fields | None = None
        self._in_fields: Obstacles | None = None
        self._proposal: Proposal | None = None
        self._start: Array | None = None
        self._shown = Metronome(SHOWN_S)
        self._best = math.inf, 0.0  # the least that has been left of the route, and when

    @property
    def plan(self) -> Array:
        """The velocities (v, w) that it means to reach, one row for each step."""
        return self._mppi.plan

    @property
    def trajectory(self) -> Array:
        """The states that the plan leads through, in the odom frame. There are none while it has nowhere to go."""
        return (
            np.empty((0, 5))
            if self._start is None
            else roll_out(self._start, self.plan.astype(float), STEP_S, self._ramps)
        )

    def retune(self, settings: Settings) -> None:
        self._settings = settings

    def observe(self, message: Message, now: float) -> None:
        self._inputs.observe(message)
        match message:
            case Odometry() if self._inputs.trail.latest is message:
                self._delay.update(message, self._inputs.sent)
            case LocalMap():
                self._local_map = message
            case HeightMap():
                self._heights = message
            case Route() | Site():
                self._fields = None
            case Proposal() if len(message.commands) and message.step_s > 0 and np.isfinite(message.commands).all():
                self._proposal = message

    def step(self, now: float) -> list[Message]:
        if self._inputs.is_complete(now):
            command = NavCommand(now, self._drive(now))
            return [command, Trajectory(now, self.trajectory[::4, :2])] if self._shown.due(now) else [command]
        self.plan[:], self._best, self._start = 0, (math.inf, now), None
        return [NavCommand(now, Twist())]

    def _drive(self, now: float) -> Twist:
        inputs, delay_s, sent_at = self._inputs, self._delay.delay_s, now + SCHEDULE["controller"].latency_s
        states = states_until_obeyed(inputs.odometry, inputs.sent, sent_at, delay_s, self._ramps)
        start, pose = states[-1], Pose(*states[-1, :3].tolist())
        people, self._start = self._as_predicted(inputs.people, pose), start
        if (command := inputs.finishing_command(pose)) is not None:
            plans = np.broadcast_to(np.array(command, np.float32), (1, *self.plan.shape))
        else:
            acceleration = max((start[3] - states[-3:][0, 3]) / STEP_S, -EASING_MPS2)  # two states to a step
            patience = self._patience(now)
            company = self._company(people, pose, sent_at + delay_s, patience)
            robot = self._robot(norms(people.positions - start[:2]).min(initial=np.inf), delay_s)
            problem = np.append(start, acceleration), self._build_fields(start[:2]), company, robot
            plans = self._mppi.step(*problem, self._proposed(now), patience)
        walkers = walkers_at(people, sent_at, self._settings.perception.person_radius_m)
        self._mppi.plan = np.array(self._first_safe(plans, start, delay_s, walkers))
        return Twist(*self.plan[0].tolist())

    def _first_safe(self, plans: Array, start: Array, delay_s: float, walkers: Array) -> Array:
        """The first plan after which it can stop, and that nobody would brush. Or else a narrow escape, or braking."""
        among = delay_s, walkers, self._profile.body.hull

        def path(plan: Array) -> Array:
            return roll_out(start, plan[:MET_STEPS].astype(float), STEP_S, self._ramps)

        straight, rest, narrow = plans[0].copy(), np.zeros_like(self.plan), []
        straight[:STRAIGHT_STEPS, 1] = 0  # it may be only the tail that swings at someone
        for plan in (*plans, straight):
            if not can_stop(start, *plan[0].tolist(), self._braking, *among):
                continue
            states = path(plan)
            if self._heights and backs_into_the_unseen(states, self._heights, self._profile.body):
                continue
            if (gap_m := least_gap_m(states, *among)) >= 0:
                return plan
            if gap_m > -NARROW_M:
                narrow.append((gap_m, plan))
        return max(((least_gap_m(path(rest), *among), rest), *narrow), key=lambda escape: escape[0])[1]

    def _as_predicted(self, people: People, robot: Pose) -> People:
        """On a road, whoever walks behind counts as standing. They can see the robot, and it must not stop for them."""
        is_behind = robot.inverse().apply(people.positions)[:, 0] < -self._profile.body.back_m
        stands = (is_behind & people.on_foot & self._inputs.is_crossing) | (not self._settings.control.predict_people)
        return replace(people, velocities=np.where(stands[:, None], 0.0, people.velocities))

    def _patience(self, now: float) -> float:
        """From 1 down, the longer it gets no nearer. It then gives up comfort and courtesy, but none of its safety."""
        if not -GAIN_M < (remaining_m := self._inputs.route.length_m) - self._best[0] < DETOUR_M:
            self._best = remaining_m, now
        waited_s = math.inf if self._inputs.is_crossing else now - self._best[1]
        return max(LEAST_PATIENCE, 1 / (1 + (waited_s / PATIENCE_S) ** 2))

    def _company(self, people: People, robot: Pose, starting_at: float, patience: float) -> Company:
        control, radius_m = self._settings.control, self._settings.perception.person_radius_m
        times = starting_at + STEP_S * np.arange(1, control.steps + 1)
        if self._local_map and self._local_map is not self._searched:
            self._hidden, self._searched = hidden_walkers(self._local_map, robot, radius_m), self._local_map
        on_road = self._inputs.is_crossing  # there, lingering is the greater danger
        crowd = forecast(people, times, radius_m, control.personal_space_m, control.berth_m, patience)
        return Company(crowd, walkers_at(people, starting_at, radius_m), self._hidden[: 0 if on_road else None], STEP_S)

    def _build_fields(self, centre: Array) -> Fields:
        inputs, body = self._inputs, self._profile.body
        if self._fields and self._in_fields is inputs.obstacles:
            return self._fields
        if not self._fields:
            self._rims = inputs.rims_near(centre, self._reach_m, RIM_SPACING_M)
            self._glass = inputs.glass_near(centre, self._local_map, RIM_SPACING_M) if self._local_map else self._glass
        self._in_fields = inputs.obstacles
        points = np.concatenate((inputs.obstacles.points, self._glass, inputs.odom_from_map.apply(self._rims)))
        if self._fields:
            self._fields = with_obstacles(self._fields, points, body)
        else:
            path = inputs.odom_from_map.apply(inputs.path)
            path = path[norms(path[:20] - centre).argmin() :]
            self._fields = build_fields(centre, 2 * self._reach_m, points, path, body)
        return self._fields

    def _proposed(self, now: float) -> Array | None:
        """The policy's commands for each step from now, if it has lately made any."""
        if not ((proposal := self._proposal) and 0 <= now - proposal.stamp <= PROPOSAL_AGE_S):
            return None
        steps = (now - proposal.stamp + STEP_S * (np.arange(len(self.plan)) + 0.5)) // proposal.step_s
        return proposal.commands.take(steps.astype(int), axis=0, mode="clip").astype(np.float32)

    def _robot(self, nearest_person_m: float, delay_s: float) -> Robot:
        control, cap_mps = self._settings.control, min(self._inputs.cap_mps, self._profile.limits.speed_mps)
        in_company = nearest_person_m < COMPANY_M and not self._inputs.is_crossing
        cruise_mps = min(cap_mps, control.speed_among_people_mps) if in_company else cap_mps
        return modelled(self._profile, cap_mps, cruise_mps, delay_s)


def styled(control: ControlSettings) -> Weights:
    """Only matters of taste: what a crash, a risk or being unable to stop costs stays as it is."""
    shares = dict.fromkeys(("acceleration", "jerk", "turning", "turn_acceleration", "swerving"), control.comfort)
    shares |= dict.fromkeys(("personal_space", "berth"), control.courtesy)
    return Weights._make(weight * shares.get(name, 1.0) for name, weight in Weights()._asdict().items())


def modelled(profile: Profile, cap_mps: float, cruise_mps: float, delay_s: float) -> Robot:
    limits, envelope = profile.limits, profile.envelope
    speeds = cap_mps, min(profile.backing_mps, cap_mps), cruise_mps, limits.turn_rate_rps
    stopping = envelope.braking_mps2, max(envelope.max_delay_s - delay_s, 0.0) + GATE_LOOKS_S
    box, margin_m = profile.body.box, envelope.margin_m + EXTRA_MARGIN_M
    return Robot(box.half_length, box.half_width, margin_m, *speeds, *Ramps.of(limits), *stopping, box.x, box.y)
