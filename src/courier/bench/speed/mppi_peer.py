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
from courier.autonomy.control.rollouts import PROBES, STEP_S, Robot, Weights
from courier.core.geometry import Array

NOISE_SHARE = 0.3  # of the top speed and turn rate


class PeerMppi:
    """A state is x, y, cos, sin, v, w, the two accelerations, the gap to the walls, and whether it has crashed."""

    def __init__(
        self, samples: int, steps: int, weights: Weights, start: Array, fields: Fields, people: Array, robot: Robot
    ) -> None:
        torch.set_num_threads(1)
        self._weights, self._robot = weights, robot
        self._nearest, self._to_go = (_tensor(np.moveaxis(grid, 2, 0)) for grid in (fields.nearest, fields.to_go))
        self._people = _tensor((people - (*fields.corner, 0, 0, 0)).transpose(0, 2, 1)[..., None])
        self._probes = _tensor((PROBES * (robot.half_length, robot.half_width)).T[..., None])
        x, y, yaw, v, w = start - (*fields.corner, 0, 0, 0)
        self._start = _tensor(np.array((x, y, math.cos(yaw), math.sin(yaw), v, w, 0, 0, 0, 0)))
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
        x, y, cos, sin, v, w, _, _, _, crashed = states.T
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
        return torch.stack((*pose, v, w, change_v / STEP_S, change_w / STEP_S, gap, crashed)).T

    def _cost(self, states: Tensor, commands: Tensor, step: int) -> Tensor:
        x, y, cos, sin, v, w, acceleration, turn_acceleration, gap, crashed = states.T
        weights = self._weights
        effort = weights.acceleration * acceleration**2 + weights.reversing * (-v).relu()
        effort += weights.turn_acceleration * turn_acceleration**2 + weights.turning * w**2
        effort += weights.swerving * ((v * w).abs() - weights.comfortable_mps2).relu() ** 2
        walls = weights.wall * (1 - gap / WALL_ROOM_M).relu() ** 2 * (0.5 + v**2) + weights.crash * crashed
        people = self._cost_of_people(x, y, cos, sin, v, w, step)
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
        person_x, person_y, radius, doubt, space = self._people[step]
        weights = self._weights
        stretch, speed = self._robot.headway_s / 2 * v, v.abs() + w.abs() * self._robot.half_length
        ahead, aside = self._beyond_sides(person_x - (x + stretch * cos), person_y - (y + stretch * sin), cos, sin)
        ahead.sub_(stretch.abs())
        distances = ahead.relu_().hypot_(aside.relu_())
        intrusion = (radius + space - distances).relu_().square_().sum(0)
        risk = distances.sub_(radius + doubt).div_(-doubt).relu_().square_().sum(0) * (1 + weights.pushing * speed)
        belief = 1 / (1 + (step * STEP_S / weights.foresight_s) ** 2)
        return belief * (weights.personal_space * intrusion + weights.risk * risk)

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
