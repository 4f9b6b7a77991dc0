"""Simulated operators. Each sees the true scene a moment late, as a person at a screen does, and steers by it."""

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely

from courier.autonomy.schedule import Metronome
from courier.bench.teleop.tasks import Task
from courier.core.geometry import Array, Pose, Twist, norms, resample, wrap
from courier.core.ground_truth import PERSON_RADIUS_M, Truth
from courier.sim.randomization import stream

PERIOD_S = 0.05
REACTION_S = 0.2
GLANCE_S = 0.2  # they correct their course this often
ANTICIPATION_S = 0.4  # they allow for their own reaction and for the usual delay of the base, but not for lag
LOOK_M = 1.0  # ahead along the way in a tight spot, and twice that in the open
SPACING_M = 0.05
MISJUDGEMENT = (0.0, 0.04, math.radians(3))  # of the robot's pose on a screen: sigmas ahead, aside and in heading
MISJUDGEMENT_S, TREMOR_S = 2.0, 0.4  # how long an error of the eye lasts, and one of the hand
STUCK_S, BACK_OFF_S, CAREFUL_S = 0.6, 0.7, 2.0
BACKING_MPS = 0.4
ELBOW_ROOM_M = 0.25  # that they try to leave to a person


class Habits(NamedTuple):
    """The pace, gain and keys of each operator are those, of a few tried, that were fastest with brake-only help."""

    pace_mps: float = 1.3
    gain: float = 2.0  # turn rate for each radian between the heading and where they look
    tremor: Twist = Twist(0.03, 0.05)  # standard deviations
    keys: Twist | None = None  # what the forward and left keys ask for; one of each pair can be down at once
    lag_s: float = 0.0


OPERATORS = {
    "skilled": Habits(),
    "noisy": Habits(tremor=Twist(0.15, 0.45)),
    "four_button": Habits(tremor=Twist(), keys=Twist(1.3, 0.8)),
    "lagged": Habits(gain=1.5, lag_s=0.3),
}


class Drift:
    """An error that wanders about zero: an Ornstein–Uhlenbeck process, drawn every `PERIOD_S`."""

    def __init__(self, sigmas: Sequence[float], lasts_s: float, rng: np.random.Generator) -> None:
        self._sigmas, self._kept, self._rng = sigmas, math.exp(-PERIOD_S / lasts_s), rng
        self._value = rng.normal(0, sigmas)

    def draw(self) -> Array:
        self._value = self._kept * self._value + math.sqrt(1 - self._kept**2) * self._rng.normal(0, self._sigmas)
        return self._value


class Operator:
    """Call `act` with each `Truth`, which comes every `PERIOD_S`."""

    def __init__(self, habits: Habits, task: Task) -> None:
        scenario = task.scenario
        self._habits, self._profile = habits, scenario.profile
        self._eye = Drift(MISJUDGEMENT, MISJUDGEMENT_S, stream(scenario.seed, "eye"))
        self._tremor = Drift(habits.tremor, TREMOR_S, stream(scenario.seed, "hand"))
        self._walls = shapely.union_all([solid.shape for solid in scenario.solids])
        self._second_way = task.way[1:] if len(task.first_way) else None
        # Until they change their mind, they drive as if the first way went on through its door.
        self._follow(np.vstack((task.first_way, task.first_way[-1] + (4, 0))) if len(task.first_way) else task.way)
        self._seen: deque[Truth] = deque(maxlen=round(REACTION_S / PERIOD_S) + 2)
        self._on_the_link = deque([Twist()] * round(habits.lag_s / PERIOD_S))
        self._glances, self._wished = Metronome(GLANCE_S), Twist()
        self._stuck_s, self._backed_at = 0.0, -math.inf

    def _follow(self, way: Array) -> None:
        self._way, self._progress = resample(way, SPACING_M), 0
        room_m = shapely.distance(shapely.points(self._way), self._walls) - self._profile.body.width_m / 2
        self._openness = ((room_m - 0.2) / 0.6).clip(0, 1)

    def act(self, truth: Truth) -> Twist:
        """The input that reaches the robot now."""
        self._seen.append(truth)
        misjudgement = Pose(*self._eye.draw().tolist())
        if len(self._seen) == self._seen.maxlen and self._glances.due(truth.stamp):
            self._wished = self._wish(misjudgement, truth.stamp)
        self._on_the_link.append(self._hand(self._wished))
        return self._on_the_link.popleft()

    def _wish(self, misjudgement: Pose, now: float) -> Twist:
        habits, seen = self._habits, self._seen[1]
        travel, turn = seen.twist.scaled(ANTICIPATION_S)
        pose = seen.pose.compose(misjudgement)
        pose = pose.compose(Pose(travel * math.cos(turn / 2), travel * math.sin(turn / 2), turn))
        if self._second_way is not None and seen.pose.x > self._second_way[0, 0]:
            self._follow(self._second_way)
            self._second_way = None
        self._progress = int(norms(self._way[: self._progress + 20] - pose.xy).argmin())
        careful = now - self._backed_at < BACK_OFF_S + CAREFUL_S
        openness = 0.0 if careful else self._openness[self._progress : self._progress + round(1.5 / SPACING_M)].min()
        look_m = LOOK_M * (0.7 if careful else 1 + openness)
        dx, dy = self._way[min(self._progress + round(look_m / SPACING_M), len(self._way) - 1)] - pose.xy
        pace = min(habits.pace_mps * (0.7 if careful else 1.0), 0.2 + float(norms(self._way[-1] - pose.xy)))
        heading, pace = self._among_people(pose, math.atan2(dy, dx), pace)
        error = wrap(heading - pose.yaw)
        wish = Twist(pace * max(0.0, 1 - (error / (0.5 if careful else 1.0)) ** 2), habits.gain * error)
        return self._unless_stuck(wish if pace else Twist(), now)

    def _among_people(self, pose: Pose, heading: float, pace: float) -> tuple[float, float]:
        """The smallest swerve or slowing that keeps clear of everyone, if they walk on as they do. Or else a stop."""
        before, seen = self._seen[0], self._seen[1]
        times = np.arange(0.0, 1.6, 0.25)[:, None, None]
        velocities = (seen.people_positions - before.people_positions) / PERIOD_S
        people = seen.people_positions + velocities * (ANTICIPATION_S + times) - pose.xy
        wanted_m = self._profile.body.turning_radius_m + PERSON_RADIUS_M + ELBOW_ROOM_M
        side = math.copysign(1.0, wrap(pose.yaw - heading))  # a swerve that is begun is kept
        for swerve, share in ((0, 1), (0.3, 1), (-0.3, 1), (0, 0.5), (0.6, 1), (-0.6, 1), (0.6, 0.5), (-0.6, 0.5)):
            way = np.array((math.cos(heading + side * swerve), math.sin(heading + side * swerve)))
            offsets = people - share * pace * times * way
            if not ((norms(offsets) < wanted_m) & (offsets @ way > 0)).any():
                return heading + side * swerve, share * pace
        return heading, 0.0

    def _unless_stuck(self, wish: Twist, now: float) -> Twist:
        """When the robot has stopped answering, they back off, turn to face the way, and try again with care."""
        moved = self._seen[1].twist
        stuck = wish != Twist() and abs(moved.v) < 0.08 and abs(moved.w) < 0.15
        self._stuck_s = self._stuck_s + GLANCE_S if stuck and now - self._backed_at > BACK_OFF_S else 0.0
        if self._stuck_s > STUCK_S + REACTION_S + self._habits.lag_s:
            self._backed_at = now
        if now - self._backed_at < BACK_OFF_S:
            return Twist(-BACKING_MPS, 0.0)
        return wish

    def _hand(self, wish: Twist) -> Twist:
        """What becomes of a wish on the stick or the keys."""
        habits, limits = self._habits, self._profile.limits
        if habits.keys:
            down = (np.abs(wish) > np.multiply(habits.keys, (0.25, 0.35))) * np.sign(wish)
            return Twist(*(down * habits.keys).tolist())
        tremor, most = self._tremor.draw(), np.array((limits.speed_mps, limits.turn_rate_rps))
        return wish if wish == Twist() else Twist(*np.clip(wish + tremor, -most, most).tolist())  # a stick self-centres
