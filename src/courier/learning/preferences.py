"""How people like the robot to drive: clips of encounters, and a Bradley-Terry model of which they prefer."""

import math
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit
from scipy.stats import qmc

from courier.autonomy.policy.encoder import PERIOD_S
from courier.core.geometry import Array, norms
from courier.core.ground_truth import PERSON_RADIUS_M
from courier.core.motion.footprint import body_distance
from courier.core.settings import Settings
from courier.learning.drivers import by_mpc, pose_of
from courier.learning.evaluation import unseen_courses
from courier.learning.planar_env import PlanarVectorEnv

# The settings of `control` that answers may change, and between what shares of their present values.
KNOBS = {
    "comfort": (0.3, 3.0),
    "courtesy": (0.25, 4.0),
    "personal_space_m": (0.6, 2.2),
    "speed_among_people_mps": (0.6, 1.3),
}
FEATURES = ("slowness", "jerk", "closeness", "haste_near_people")
STYLES, ENCOUNTERS, CLIP_S = 16, 16, 9.0
PEOPLE, NEAR_M = (1, 5), 1.5  # in an encounter; and how near counts
PRIOR, FOLDS = 0.3, 5  # the precision of each weight's prior, for features of unit spread

Style = dict[str, float]


class Clip(NamedTuple):
    robot: Array  # x, y and yaw at each step
    people: Array  # by step and person
    things: Array  # rows of x, y and radius
    features: Array


class Answer(NamedTuple):
    """The styles are by their numbers."""

    encounter: int
    better: int
    worse: int


def styles_round(settings: Settings) -> list[Style]:
    """The present one first, and then others spread evenly."""
    present = np.array([getattr(settings.control, name) for name in KNOBS])
    return [dict(zip(KNOBS, row.round(2).tolist(), strict=True)) for row in present * np.exp(_log_shares())]


def _log_shares() -> Array:
    spread = qmc.Halton(len(KNOBS), seed=0).random(STYLES - 1)
    return np.vstack((np.zeros(len(KNOBS)), qmc.scale(spread, *np.log([*KNOBS.values()]).T)))


def film(settings: Settings, profile: str, seed: int, style: int, _: Path) -> list[Clip]:
    """Every encounter, driven by the real MPC in one style."""
    env, chosen = unseen_courses(100, [profile], seed=seed).resized(1), styles_round(settings)[style]
    seeds = (each for each in range(10_000) if _is_an_encounter(env, each))
    return [_clip(env, settings.changed(control=dict(chosen)), next(seeds)) for _number in range(ENCOUNTERS)]


def _is_an_encounter(env: PlanarVectorEnv, seed: int) -> bool:
    env.reset(seed=seed)
    state = env.states[0]
    return bool(PEOPLE[0] <= state["walkers"] <= PEOPLE[1] and state["to_go_m"] > 8 and state["cos"] > 0.7)


def _clip(env: PlanarVectorEnv, settings: Settings, seed: int) -> Clip:
    observations, info = env.reset(seed=seed)
    state, driver, hull, rows = env.states[0], by_mpc(settings)(env, 0), env.profiles[0].body.hull, list[Any]()
    course, ended = env.world.courses[state["course"]], False
    while len(rows) < CLIP_S / PERIOD_S and not ended:
        walkers, pose = env.walkers[0, : state["walkers"]], pose_of(state)
        people = np.column_stack((walkers["x"], walkers["y"]))
        nearest = (people - pose.xy)[norms(people - pose.xy).argmin()]
        gap_m = body_distance(*nearest, state["cos"], state["sin"], hull, 0.0) - PERSON_RADIUS_M
        rows.append((pose, people, state["v"], state["w"], gap_m, info["to_go_m"][0]))
        observations, _, terminated, truncated, info = env.step(driver(state, observations[0]))
        ended = terminated[0] or truncated[0]
    poses, crowd, v, w, gaps_m, to_go_m = map(np.array, zip(*rows, strict=True))
    nearness = (1 - gaps_m / NEAR_M).clip(0, 1)
    jerks = np.concatenate((np.diff(v, 2) / PERIOD_S**2, np.diff(v * w) / PERIOD_S, [0.0]))
    slowness = -(to_go_m[0] - to_go_m[-1]) / (len(rows) * PERIOD_S)
    features = slowness, math.sqrt(np.square(jerks).mean()), np.square(nearness).mean(), (nearness * np.abs(v)).mean()
    return Clip(poses, crowd, course["discs"][:, : course["count"]].T, np.array(features))


def questions(seed: int) -> list[Answer]:
    """Every pair of clips of one encounter, shuffled, and each with its sides drawn by chance."""
    rng = np.random.default_rng(seed)
    pairs = [
        Answer(n, *rng.permutation(pair).tolist()) for n in range(ENCOUNTERS) for pair in combinations(range(STYLES), 2)
    ]
    return [pairs[number] for number in rng.permutation(len(pairs))]


class Taste:
    """The chance that one clip is preferred is the logistic function of the difference of their utilities."""

    def __init__(self, features: Array, answers: Sequence[Answer]) -> None:
        """`features` is by style and encounter."""
        self._features = features / np.maximum((features - features.mean(axis=0)).std(axis=(0, 1)), 1e-9)
        gains = self._gains(answers)

        def loss(weights: Array) -> tuple[float, Array]:
            odds = gains @ weights
            return PRIOR * weights @ weights / 2 - log_expit(odds).sum(), PRIOR * weights - expit(-odds) @ gains

        self.weights: Array = minimize(loss, np.zeros(len(FEATURES)), jac=True).x

    def agrees(self, answers: Sequence[Answer]) -> Array:
        return self._gains(answers) @ self.weights > 0

    @property
    def favourite(self) -> int:
        """The style that it likes best. Clips differ by chance too, so it goes by the trend along each knob."""
        knobs = np.column_stack((np.ones(STYLES), _log_shares()))
        return int(
            (knobs @ np.linalg.lstsq(knobs, (self._features @ self.weights).mean(axis=1), rcond=None)[0]).argmax()
        )

    def _gains(self, answers: Sequence[Answer]) -> Array:
        encounters, better, worse = np.array(answers, int).reshape(-1, 3).T
        return self._features[better, encounters] - self._features[worse, encounters]


def held_out_agreement(features: Array, answers: Sequence[Answer]) -> Array:
    """For each answer, whether a model that was fitted without it predicts it."""

    def fold(number: int) -> Array:
        others = [answer for index, answer in enumerate(answers) if index % FOLDS != number]
        return Taste(features, others).agrees(answers[number::FOLDS])

    return np.concatenate([*map(fold, range(FOLDS))])
