"""A Bayesian belief over what the operator means: a hidden Markov model, whose evidence is how they steer."""

import math
from collections.abc import Sequence

import numpy as np

from courier.autonomy.teleop.targets import Target, way_to
from courier.core.geometry import Array, Pose, Twist, norms
from courier.core.kernels import inlined, kernel
from courier.core.messages import Intent

NONE_PRIOR = 0.2
NEARNESS_M = 3.0  # a target that is this much further is e times less likely beforehand
AHEAD = 1.5  # and one that is abeam is e to this power times less likely than one that is straight ahead
MIND_S = 2.0  # how long an operator is expected to keep to one aim
EVIDENCE_S = 0.15  # input is this long in telling anything new, however often it is sent
SMOOTHING_S = 0.25  # taps on a key, and a shaking hand, count by their average
GAIN, MOST_RPS = 1.5, 1.0  # the turn rate that is expected for each radian off course, and at most
SPREAD_RPS, SPREAD_SHARE = 0.3, 0.4  # about that turn rate: a fixed part, and a share of it
NONE_SPREAD_RPS = 0.8
SLIP_SHARE = 0.2  # of input that has nothing to do with the aim
ABEAM_RAD = 1.2  # nobody drives on at speed with their aim further than this to one side


class Belief:
    def __init__(self) -> None:
        self.targets: list[Target] = []
        self.probabilities = np.ones(1)  # one for each target, and last for none of them
        self._turn_rps = 0.0

    def update(self, targets: list[Target], asked: Twist, seen_from: Sequence[Pose], elapsed_s: float) -> None:
        """`seen_from` holds the present pose, and earlier ones that a late operator may still be answering."""
        lines = np.array([target.line for target in targets]).reshape(-1, 4)
        offsets = seen_from[0].inverse().apply(lines[:, :2])
        ahead = (-1 if asked.v < 0 else 1) * offsets[:, 0] / (norms(offsets) + 1e-9)
        prior = np.append(np.exp(AHEAD * (ahead - 1) - norms(offsets) / NEARNESS_M), NONE_PRIOR)

        # A target that is not listed counts among "none of these": it comes out of that, and goes back into it.
        known = dict(zip(self.targets, self.probabilities.tolist(), strict=False))
        belief = np.array([*(known.get(target, 0.0) for target in targets), 0.0])
        unlisted = prior * [*(target not in known for target in targets), True]
        belief += max(0.0, 1 - belief.sum()) * unlisted / unlisted.sum()

        belief += (prior / prior.sum() - belief) * -math.expm1(-elapsed_s / MIND_S)
        self._turn_rps += (asked.w - self._turn_rps) * -math.expm1(-elapsed_s / SMOOTHING_S)
        if asked != Twist():
            belief *= _likelihoods(lines, np.array(seen_from, float), float(asked.v), self._turn_rps) ** (
                elapsed_s / EVIDENCE_S
            )
        self.targets, self.probabilities = targets, belief / belief.sum()

    def intents(self) -> tuple[Intent, ...]:
        """Likeliest first."""
        *probabilities, none = self.probabilities.tolist()
        pairs = zip(self.targets, probabilities, strict=True)
        intents = [Intent(target.name, float(target.line[0]), float(target.line[1]), p) for target, p in pairs]
        intents.append(Intent("none of these", math.nan, math.nan, none))
        return tuple(sorted(intents, key=lambda intent: -intent.probability))


@kernel
def _likelihoods(lines: Array, poses: Array, v: float, w: float) -> Array:
    """The density of an input under each target, averaged over the poses, and last under none of them."""
    aimless = _normal(w, NONE_SPREAD_RPS)
    densities = np.full(len(lines) + 1, aimless)
    for target in range(len(lines)):
        aimed = 0.0
        for x, y, yaw in poses:
            dx, dy = way_to(lines[target], x, y)
            if dx == 0 and dy == 0:
                aimed += aimless / 2
                continue
            off = (math.atan2(dy, dx) - yaw + (math.pi if v >= 0 else 0.0)) % math.tau - math.pi
            expected = min(max(GAIN * off, -MOST_RPS), MOST_RPS)
            facing = math.exp(-abs(v) * (off / ABEAM_RAD) ** 2)
            aimed += facing * _normal(w - expected, SPREAD_RPS + SPREAD_SHARE * abs(expected))
        densities[target] = SLIP_SHARE * aimless + (1 - SLIP_SHARE) * aimed / len(poses)
    return densities


@inlined
def _normal(value: float, sigma: float) -> float:
    return math.exp(-0.5 * (value / sigma) ** 2) / (sigma * math.sqrt(math.tau))
