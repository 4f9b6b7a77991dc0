"""One step of MPPI, over several ways round at once.

Plain MPPI averages all its samples, and the average of passing left and passing right is a collision. Here each
family of samples is averaged by itself, and the best family wins.
"""

import math

import numpy as np

from courier.autonomy.control.fields import CELL_M, Fields
from courier.autonomy.control.prediction import Company
from courier.autonomy.control.rollouts import STEP_S, Robot, Weights, score
from courier.core.geometry import Array
from courier.core.kernels import vector_kernel
from courier.core.motion.dynamics import ramp

# Fresh starts for the search, as (share of the top speed, radians left of the way to go):
# on, on slowly, left, right, wait, and back to either side.
MANOEUVRES = np.array(((1.0, 0.0), (0.3, 0.0), (0.9, 0.9), (0.9, -0.9), (0.0, 0.0), (-1.0, 0.9), (-1.0, -0.9)))
SWERVE_S = 1.3
WARM_FAMILIES = 4  # those that go on from the last answer
FAMILIES = WARM_FAMILIES + len(MANOEUVRES)
TEMPERATURE = 0.1
NOISE_KNOT_S, NOISE_LAG_S = 0.45, (0.08, 0.35)
EASY_MPS3, SETTLING_S = 3.0, 0.4  # the jerk of the simple driver, and how soon it makes up its speed
TUNED_MPS = 1.0  # the weights suit any speed limit from here up
ADVICE, ADVICE_S, TURN_SHARE = 30.0, 0.8, 0.5  # the cost of leaving a proposal; how soon it fades; and a turn's share
NOISE_POOL = 8  # times the number of samples. Drawing afresh would cost more than all the rest


class Mppi:
    def __init__(self, samples: int, steps: int, weights: Weights, seed: int) -> None:
        self._weights = weights
        self._rng = np.random.default_rng(seed)
        self._commands = np.empty((steps, 2, samples // FAMILIES * FAMILIES), np.float32)
        self._noise = _smooth_noise(self._rng, steps, NOISE_POOL * samples)
        self.plan = np.zeros((steps, 2), np.float32)  # the velocities (v, w) that it means to reach, step by step

    def step(
        self,
        start: Array,
        fields: Fields,
        company: Company,
        robot: Robot,
        proposal: Array | None = None,
        patience: float = 1.0,
    ) -> Array:
        """Improve the plan from the state (x, y, yaw, v, w, acceleration). Gives the finalists, the cheapest first.

        A `proposal` of commands takes over one of the families. Among people, where it knows what lies beyond the
        horizon, it also costs to depart from it. `patience`, up to 1, scales what it minds of being near to things
        and people, and that cost too, since a network may wait at the edge of a crowd for ever.
        """
        robot = Robot._make(np.array(robot, np.float32))
        weights = Weights._make(np.array(_eased(self._weights, robot.forward / TUNED_MPS, patience), np.float32))
        state = np.array((*start[:2] - fields.corner, math.cos(start[2]), math.sin(start[2]), *start[3:]), np.float32)
        company = company.about(fields.corner)

        warm = np.concatenate((self.plan[1:], self.plan[-1:]))
        fresh = (_follow(state, fields.to_go, robot, share, swerve, len(warm)) for share, swerve in MANOEUVRES)
        means = np.stack((*[warm] * (WARM_FAMILIES - 1), warm if proposal is None else proposal, *fresh))
        offset = self._rng.integers(self._noise.shape[2] - self._commands.shape[2])
        _perturb(means, self._noise, offset, np.array((robot.forward, robot.turn_rate), np.float32), self._commands)
        costs = score(state, self._commands, fields, company, robot, weights)
        advised = self._commands[
            :, :, (WARM_FAMILIES - 1) * len(costs) // FAMILIES
        ].copy()  # as the base would follow it
        heed = np.float32(ADVICE * patience * (proposal is not None and len(company.walkers) > 0))
        if heed:
            _add_departures(self._commands, advised, heed, costs)

        finalists = _finalists(self._commands, costs)
        costs = score(state, finalists, fields, company, robot, weights)
        if heed:
            _add_departures(finalists, advised, heed, costs)
        costs[2 * WARM_FAMILIES :] += weights.wavering
        plans = np.moveaxis(finalists, 2, 0)[costs.argsort()]
        self.plan = plans[0]
        return plans


def _eased(given: Weights, pace: float, patience: float) -> Weights:
    """A slow robot gains less within the horizon. Unless it minds nearness less too, it stays out of any doorway."""
    pace = min(1.0, pace)
    return given._replace(
        wall=given.wall * pace**2 * patience,
        personal_space=given.personal_space * pace * patience,
        berth=given.berth * pace * patience,
        tailgating=given.tailgating * math.sqrt(patience),
        hitting=given.hitting * math.sqrt(patience),
        wavering=given.wavering * patience,
    )


def _smooth_noise(rng: np.random.Generator, steps: int, samples: int) -> Array:
    """Noise (steps, 2, samples) that varies slowly in time, in sizes from a nudge to a whole new manoeuvre.

    That of the speed sets in gently, through two lags, or hardly any sample would be worth its jerk.
    """
    at = np.arange(steps) * STEP_S / NOISE_KNOT_S
    knots = rng.standard_normal((int(at[-1]) + 2, 2, samples)) + rng.standard_normal((2, samples)) / 2
    knots *= np.exp(rng.uniform(np.log(0.02), np.log(0.7), (2, samples)))
    before, share = at.astype(int), (at % 1)[:, None, None]
    noise = (1 - share) * knots[before] + share * knots[before + 1]
    gain, once, twice = STEP_S / rng.uniform(*NOISE_LAG_S, samples), 0.0, 0.0
    for row in noise:
        once += gain * (row[0] - once)
        row[0] = twice = twice + gain * (once - twice)
    return noise.astype(np.float32)


@vector_kernel
def _follow(start: Array, to_go: Array, robot: Robot, speed_share: float, swerve: float, steps: int) -> Array:
    """The commands of a simple driver who steers down the cost-to-go, and at first `swerve` radians left of it."""
    x, y, yaw, v, w = float(start[0]), float(start[1]), math.atan2(start[3], start[2]), float(start[4]), float(start[5])
    commands, acceleration = np.zeros((steps, 2), np.float32), float(start[6])
    if speed_share <= 0:
        commands[: int(SWERVE_S / STEP_S), 0] = speed_share * robot.backward
        commands[: int(SWERVE_S / STEP_S / 2), 1] = swerve / (SWERVE_S / 2)
        return commands
    for step in range(steps):
        ahead_x, ahead_y = x + 0.25 * v * math.cos(yaw), y + 0.25 * v * math.sin(yaw)
        row = min(max(int(ahead_y / (2 * CELL_M)), 0), len(to_go) - 1)
        column = min(max(int(ahead_x / (2 * CELL_M)), 0), len(to_go) - 1)
        wanted = math.atan2(-to_go[row, column, 2], -to_go[row, column, 1]) + swerve * (step * STEP_S < SWERVE_S)
        error = (wanted - yaw + math.pi) % math.tau - math.pi
        speed = min(speed_share * robot.cruise, math.sqrt(robot.slow_down * to_go[row, column, 0] / 2))
        change = (speed * max(math.cos(error), 0) - v) / SETTLING_S - acceleration
        acceleration += min(max(change, -EASY_MPS3 * STEP_S), EASY_MPS3 * STEP_S)
        v = ramp(v, v + acceleration * STEP_S, robot.speed_up * STEP_S, robot.slow_down * STEP_S)
        w = ramp(w, min(max(2.5 * error, -robot.turn_rate), robot.turn_rate), robot.turn * STEP_S, robot.turn * STEP_S)
        x, y, yaw = x + v * math.cos(yaw) * STEP_S, y + v * math.sin(yaw) * STEP_S, yaw + w * STEP_S
        commands[step] = v, w
    return commands


@vector_kernel
def _perturb(means: Array, noise: Array, offset: int, scales: Array, commands: Array) -> None:
    """Fill `commands` with each family's mean plus noise. The first sample of a family is the mean itself."""
    size = commands.shape[2] // FAMILIES
    for step in range(len(commands)):
        for axis in range(2):
            for family in range(FAMILIES):
                mean, first = means[family, step, axis], family * size
                into, drawn = commands[step, axis, first : first + size], noise[step, axis, offset + first :]
                for k in range(size):
                    into[k] = mean + scales[axis] * drawn[k]
                into[0] = mean


@vector_kernel
def _add_departures(commands: Array, advised: Array, weight: float, costs: Array) -> None:
    for step in range(len(commands)):
        share = weight * np.float32(STEP_S * math.exp(-step * STEP_S / ADVICE_S))
        for k in range(len(costs)):
            off_v, off_w = commands[step, 0, k] - advised[step, 0], commands[step, 1, k] - advised[step, 1]
            costs[k] += share * (off_v * off_v + np.float32(TURN_SHARE) * off_w * off_w)


@vector_kernel
def _finalists(commands: Array, costs: Array) -> Array:
    """For each family, its softmin-weighted mean, and its best sample in case the mean is worse."""
    size = len(costs) // FAMILIES
    finalists = np.empty((len(commands), 2, 2 * FAMILIES), np.float32)
    for family in range(FAMILIES):
        first = family * size
        best = first + costs[first : first + size].argmin()
        shares = np.exp(
            np.maximum((costs[best] - costs[first : first + size]) / np.float32(TEMPERATURE), np.float32(-30))
        )
        shares /= shares.sum()
        for step in range(len(commands)):
            for axis in range(2):
                mean, members = np.float32(0), commands[step, axis, first : first + size]
                for k in range(size):
                    mean += shares[k] * members[k]
                finalists[step, axis, 2 * family] = mean
                finalists[step, axis, 2 * family + 1] = commands[step, axis, best]
    return finalists
