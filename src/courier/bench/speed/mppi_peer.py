"""The controller's problem, posed to pytorch-mppi, for `bench speed` to compare with.

The dynamics and costs are those of `control.rollouts`, as batched float32 PyTorch in its default eager mode. The
samples lie along the contiguous axis, and the obstacle search has the same shortcut over open ground.
"""

import math

import numpy as np
import torch
from pytorch_mppi import MPPI
from torch import Tensor

from courier.autonomy.control.fields import CELL_M, WALL_ROOM_M, Fields
from courier.autonomy.control.mppi import TEMPERATURE
from courier.autonomy.control.prediction import Company
from courier.autonomy.control.rollouts import (
    MOVING_MPS,
    OVERRUN_M,
    PROBES,
    STANDING_SHARE,
    STEP_S,
    STILL_MPS,
    STOP_EVERY,
    STOP_STEPS,
    TIGHT_M,
    UNDER_WAY_MPS,
    Robot,
    Weights,
)
from courier.autonomy.stopping import HALF_SWERVE_MPS2
from courier.core.geometry import Array

NOISE_SHARE = 0.3  # of the top speed and turn rate


class PeerMppi:
    """A state is x, y, cos, sin, v, w, both accelerations, the gap to the walls, the jerk, and whether it crashed."""

    def __init__(
        self, samples: int, steps: int, weights: Weights, start: Array, fields: Fields, company: Company, robot: Robot
    ) -> None:
        torch.set_num_threads(1)
        self._weights, self._robot = weights, robot
        self._nearest, self._to_go = (_tensor(np.moveaxis(grid, 2, 0)) for grid in (fields.nearest, fields.to_go))
        forecast, walkers, _, self._lag_s = company.about(fields.corner)
        self._people, self._walkers = _tensor(forecast.transpose(0, 2, 1)[..., None]), _tensor(walkers.T[..., None])
        self._probes = _tensor((PROBES * (robot.half_length, robot.half_width)).T[..., None])
        x, y, yaw, v, w, acceleration = start - (*fields.corner, 0, 0, 0, 0)
        self._start = _tensor(np.array((x, y, math.cos(yaw), math.sin(yaw), v, w, acceleration, 0, 0, 0, 0)))
        self._margin = min(robot.margin, float(self._gaps_to_walls(*self._start[:4, None])) - 0.005)
        lowest, highest = _tensor(np.array(((-robot.backward, -robot.turn_rate), (robot.forward, robot.turn_rate))))
        self._mppi = MPPI(
            self._move,
            self._cost,
            nx=len(self._start),
            noise_sigma=torch.diag((NOISE_SHARE * highest) ** 2),
            num_samples=samples,
            horizon=steps,
            lambda_=TEMPERATURE,
            u_min=lowest,
            u_max=highest,
            step_dependent_dynamics=True,
        )

    @torch.inference_mode()
    def step(self) -> Array:
        """Improve the plan, and return its first command."""
        return self._mppi.command(self._start).numpy()

    def score(self, commands: Array) -> Array:
        """The cost of each sample of `commands` (steps, 2, samples), which `rollouts.score` must agree with."""
        states, costs = self._start.expand(commands.shape[2], -1), torch.zeros(commands.shape[2])
        for step, command in enumerate(_tensor(commands)):
            states = self._move(states, command.T, step)
            costs += self._cost(states, command.T, step)
        return costs.numpy()

    def _move(self, states: Tensor, commands: Tensor, step: int) -> Tensor:
        x, y, cos, sin, v, w, acceleration, _, _, _, crashed = states.T
        robot = self._robot
        change_v = commands[:, 0].clamp(-robot.backward, robot.forward) - v
        most = torch.where(change_v * v < 0, robot.slow_down * STEP_S, robot.speed_up * STEP_S)
        change_v = change_v.clamp(-most, most)
        change_w = commands[:, 1].clamp(-robot.turn_rate, robot.turn_rate) - w
        change_w = change_w.clamp(-robot.turn * STEP_S, robot.turn * STEP_S)
        v, w = v + change_v, w + change_w

        turn, half_travel = w * STEP_S, v * (STEP_S / 2)
        turn_cos, turn_sin = turn.cos(), turn.sin()
        next_cos, next_sin = cos * turn_cos - sin * turn_sin, sin * turn_cos + cos * turn_sin
        pose = x + half_travel * (cos + next_cos), y + half_travel * (sin + next_sin), next_cos, next_sin
        gap = self._gaps_to_walls(*pose)
        crashed = crashed.masked_fill(gap < self._margin, 1.0)
        jerk = (change_v / STEP_S - acceleration).abs() / STEP_S
        return torch.stack((*pose, v, w, change_v / STEP_S, change_w / STEP_S, gap, jerk, crashed)).T

    def _cost(self, states: Tensor, commands: Tensor, step: int) -> Tensor:
        x, y, cos, sin, v, w, acceleration, turn_acceleration, gap, jerk, crashed = states.T
        weights = self._weights
        effort = weights.acceleration * acceleration**2 + weights.reversing * (-v).relu()
        effort += weights.turn_acceleration * turn_acceleration**2 + weights.turning * w**2
        effort += weights.jerk * jerk * jerk.clamp(max=weights.jolt_mps3)
        effort += weights.hurrying * (v - self._robot.cruise).relu() ** 2
        effort += weights.swerving * ((v * w).abs() - weights.comfortable_mps2).relu() ** 2
        walls = weights.wall * (1 - gap / WALL_ROOM_M).relu() ** 2 * (0.5 + v**2) + weights.crash * crashed
        if step % STOP_EVERY == STOP_EVERY - 1:
            found_x, found_y = _look_up(self._nearest[:2], x / CELL_M, y / CELL_M)
            short = math.hypot(*self._robot[:2]) + self._robot.margin - torch.hypot(found_x - x, found_y - y)
            slowness = (1 - v.abs() / float(UNDER_WAY_MPS)).relu()  # the scene's goal is far off, and its robot is fast
            walls += STOP_EVERY * weights.loitering * (1 + short / float(TIGHT_M)).clamp(0, 1) * slowness
        belief = 1 / (1 + ((step + 1) * STEP_S / weights.foresight_s) ** 2)
        people = belief * self._cost_of_people(x, y, cos, sin, v, w, step)
        if step % STOP_EVERY == 1 and step < STOP_STEPS:
            gaps = self._gaps_to_walls(*self._braked(states, self._robot.gate_lead_s))
            walls += STOP_EVERY * weights.overrun * v.abs() * ((self._margin - gaps) / float(OVERRUN_M)).clamp(0, 1)
            people += STOP_EVERY * belief * weights.hitting * self._cost_of_hitting(states, step)
        return STEP_S * (effort + self._cost_of_progress(x, y, cos, sin) + walls + people)

    def _cost_of_progress(self, x: Tensor, y: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        cell_m = 2 * CELL_M
        value, slope_x, slope_y = _look_up(self._to_go[:3], x / cell_m, y / cell_m)
        off_x, off_y = (along - ((along / cell_m).floor() + 0.5) * cell_m for along in (x, y))
        remaining = value + slope_x * off_x + slope_y * off_y
        facing_away = 1 + (slope_x * cos + slope_y * sin) / (torch.hypot(slope_x, slope_y) + 1e-3)
        return remaining + self._weights.heading * facing_away * remaining.clamp(max=1)

    def _cost_of_people(
        self, x: Tensor, y: Tensor, cos: Tensor, sin: Tensor, v: Tensor, w: Tensor, step: int
    ) -> Tensor:
        person_x, person_y, radius, doubt, space, berth = self._people[step]
        weights, speed = self._weights, v.abs() + w.abs() * self._robot.half_length
        ahead, aside = self._beyond_sides(person_x - x, person_y - y, cos, sin)
        distances = ahead.relu_().hypot_(aside.relu_())
        inside = radius + space - distances
        worst = (inside + berth).clamp_(max=berth).amax(0).relu_().square_()
        intrusion = inside.relu_().square_().sum(0)
        risk = distances.sub_(radius + doubt).div_(-doubt).relu_().square_().sum(0)
        creeping = (speed / float(STILL_MPS)).minimum((1 - speed / float(UNDER_WAY_MPS)).relu())
        risk *= 1 + weights.pushing * speed + weights.creeping * creeping
        imposing = (float(STANDING_SHARE) + v.abs()).clamp(max=1)
        return imposing * (weights.personal_space * intrusion + weights.berth * worst) + weights.risk * risk

    def _braked(self, states: Tensor, lead_s: float) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        x, y, cos, sin, v, w = states.T[:6]
        turn, travel = (
            w * (lead_s + w.abs() / (2 * self._robot.turn)),
            v * (lead_s + v.abs() / (2 * self._robot.braking)),
        )
        turn_cos, turn_sin = 1 - turn**2 / 2, turn - turn**3 / 6
        end_cos, end_sin = cos * turn_cos - sin * turn_sin, sin * turn_cos + cos * turn_sin
        return x + travel * (cos + 2 * end_cos) / 3, y + travel * (sin + 2 * end_sin) / 3, end_cos, end_sin

    def _cost_of_hitting(self, states: Tensor, step: int) -> Tensor:
        (x, y, cos, sin), (v, w), robot = self._braked(states, 0.0), states.T[4:6], self._robot
        at_x, at_y, vx, vy, radius, drift = self._walkers
        braking_s = v.abs() / robot.braking
        then_s, unseen_s = (step + 1) * STEP_S + braking_s, float(self._lag_s) + braking_s
        dx, dy, reach = at_x + vx * then_s - x, at_y + vy * then_s - y, drift * unseen_s
        reach += radius + float(HALF_SWERVE_MPS2) * unseen_s**2
        ahead, aside = self._beyond_sides(dx, dy, cos, sin)
        of_face = (reach - (cos * dx + sin * dy - robot.half_length * v.sign()).hypot_(aside.relu_())).relu_().square_()
        of_body = (reach - ahead.relu_().hypot_(aside)).relu_().square_()
        driving, moving = (
            (s / float(MOVING_MPS[1])).clamp(max=1) for s in (v.abs(), v.abs() + w.abs() * robot.half_length)
        )
        return driving * of_face.sum(0) + self._weights.bumped * moving * of_body.sum(0)

    def _gaps_to_walls(self, x: Tensor, y: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        def probe(ahead: Tensor, aside: Tensor) -> Tensor:
            columns, rows = (x + ahead * cos - aside * sin) / CELL_M, (y + ahead * sin + aside * cos) / CELL_M
            found_x, found_y = _look_up(self._nearest[:2], columns, rows)
            return self._body_distance(found_x - x, found_y - y, cos, sin).amin(0)

        gaps = probe(*self._probes[:, :1])
        if gaps.amin() < WALL_ROOM_M + self._robot.half_length:
            return gaps.minimum(probe(*self._probes[:, 1:]))
        return gaps

    def _beyond_sides(self, dx: Tensor, dy: Tensor, cos: Tensor, sin: Tensor) -> tuple[Tensor, Tensor]:
        """Most of the time goes here, so it works in place."""
        ahead = (cos * dx).addcmul_(sin, dy).abs_().sub_(self._robot.half_length)
        return ahead, (cos * dy).addcmul_(sin, dx, value=-1).abs_().sub_(self._robot.half_width)

    def _body_distance(self, dx: Tensor, dy: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        ahead, aside = self._beyond_sides(dx, dy, cos, sin)
        inside = ahead.maximum(aside).clamp_(max=0)
        return ahead.relu_().hypot_(aside.relu_()).add_(inside)


def _tensor(values: Array) -> Tensor:
    return torch.from_numpy(np.ascontiguousarray(values, np.float32))


def _look_up(grid: Tensor, columns: Tensor, rows: Tensor) -> list[Tensor]:
    """Each channel of `grid` (channel, row, column) at these places, held at its edges."""
    size = grid.shape[1]
    cells = rows.clamp(0, size - 1).int() * size + columns.clamp(0, size - 1).int()
    return [channel.view(-1).index_select(0, cells.view(-1)).view_as(cells) for channel in grid]
