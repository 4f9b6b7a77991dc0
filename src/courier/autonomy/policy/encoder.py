"""What the network sees, and what its answer means. Training and the robot both use exactly this.

Everything is in the base frame. Any change to the meaning of a number needs a new `VERSION`, and new weights.
"""

import math
from typing import Any

import numpy as np

from courier.core.geometry import Array
from courier.core.kernels import inlined, kernel, vector_kernel
from courier.core.profile import Profile

f32: Any = np.float32

VERSION = 1
PERIOD_S = 0.1

# The fan: the distance from the middle of the base to the nearest thing, at fixed bearings from behind, anticlockwise.
BEAMS, POOL, REACH_M = 180, 4, 4.0
BEARINGS = (np.arange(BEAMS) + 0.5) * math.tau / BEAMS - math.pi
BEAM_X, BEAM_Y = np.cos(BEARINGS).astype(f32), np.sin(BEARINGS).astype(f32)
HALF_NEAR_M = 0.3  # a sector reads a half with this much room beside the body

PATH_STEP_M, PATH_POINTS = 0.2, 26
LOOKS_M = (0.4, 0.8, 1.4, 2.2, 3.4)
COMMANDS = 3  # the latest ones, which the base may not have obeyed yet
NEAREST_PEOPLE, PERSON_RADIUS_M = 2, 0.2
STAGES = ("cruising", "crowd", "narrow passage", "final approach")
CROWD_M, CROWD_PEOPLE, NARROW_M, FINAL_M = 4.0, 2, 0.4, 1.5

# People are pooled too: each manoeuvre, a share of the top speed and a change of heading, gets its worst risk.
_TURNS = (0.0, *(side * size for size in (0.25, 0.5, 0.8, 1.15, 1.6, 2.2) for side in (1, -1)))
_MANOEUVRES = [(0.0, 0.0), *((share, turn) for share in (1.0, 0.5) for turn in _TURNS)]
_SHARES, _HEADINGS = np.array(_MANOEUVRES + [(-0.5, turn) for turn in (0.0, 0.5, -0.5, 1.0, -1.0)]).T
_TIMES_S = 0.2 * np.arange(1, 13)
_LAGS_S = 0.45 + 0.25 * np.abs(_HEADINGS)
_COASTING_S = (_LAGS_S * -np.expm1(-_TIMES_S[:, None] / _LAGS_S)).astype(f32)  # the present velocity fades out
_AHEAD_S, _ASIDE_S = (
    ((_TIMES_S[:, None] - _COASTING_S) * _SHARES * f(_HEADINGS)).astype(f32) for f in (np.cos, np.sin)
)
_FORWARD = (_SHARES >= 0).astype(f32)

_PARTS = {
    "sectors": BEAMS // POOL,
    "risks": len(_SHARES),
    "people": 4 * NEAREST_PEOPLE,
    "path": 2 * len(LOOKS_M) + 2,
    "motion": 3 + 2 * COMMANDS,
    "stage": len(STAGES),
    "robot": 3,
}
SECTORS, RISKS, PEOPLE, PATH, MOTION, STAGE, BUILD, SIZE = np.cumsum((0, *_PARTS.values())).tolist()
BOUND = 3.0  # of every number

FIGURES = ("half_length", "half_width", "margin", "speed", "reverse", "turn_rate", "speed_up", "slow_down", "turn")
ROBOT = np.dtype([*((name, float) for name in FIGURES), ("outline", f32, BEAMS)], align=True)


def robot_record(profile: Profile) -> Any:
    """A profile as the kernels take it. `outline` is how far the body reaches along each beam.

    The training worlds take it for the centred box that covers it.
    """
    limits, body = profile.limits, profile.body
    half_length, half_width = max(body.front_m, body.back_m), body.side_m
    speeds = limits.speed_mps, profile.backing_mps, limits.turn_rate_rps
    ramps = limits.acceleration_mps2, limits.deceleration_mps2, limits.turn_acceleration_rps2
    outline = body.edge_m(np.zeros(2), np.column_stack((BEAM_X, BEAM_Y)))
    return np.array([(half_length, half_width, profile.envelope.margin_m, *speeds, *ramps, outline)], ROBOT)[0]


@kernel
def fan_of(points: Array) -> Array:
    fan = np.full(BEAMS, REACH_M, f32)
    for x, y in points:
        if x * x + y * y < REACH_M**2:
            beam = int((math.atan2(y, x) + math.pi) * BEAMS / math.tau) % BEAMS
            fan[beam] = min(fan[beam], math.sqrt(x * x + y * y))
    return fan


@inlined
def command_of(action: Array, cap_mps: float, reverse_mps: float, robot: Any) -> tuple[float, float]:
    """An action is a share of the top speed and one of the top turn rate."""
    v = min(max(action[0] * robot.speed, -min(reverse_mps, cap_mps)), cap_mps)
    return v, min(max(action[1], -1.0), 1.0) * robot.turn_rate


@vector_kernel
def encode(
    out: Array, fan: Array, path: Array, people: Array, motion: Array, cap_mps: float, reverse_mps: float, robot: Any
) -> None:
    """Fill `out` with an observation.

    `path` has up to `PATH_POINTS` points, `PATH_STEP_M` apart, and `people` rows of x, y, vx and vy. The first row of
    `motion` is the measured v and w, and the others are the last `COMMANDS`, newest first. `reverse_mps` is how fast
    it may back from where it is.
    """
    left_m, right_m = _pool(out, fan, robot)
    _weigh_manoeuvres(out, people, motion[0, 0], cap_mps, reverse_mps, robot)
    company = _nearest_people(out, people)
    remaining_m = _look_along(out, path)
    for row in range(COMMANDS + 1):
        out[MOTION + 2 * row], out[MOTION + 2 * row + 1] = motion[row, 0] / 1.5, motion[row, 1] / 1.5
    out[STAGE - 1] = cap_mps / 1.5
    stage = 3 if remaining_m < FINAL_M else 2 if max(left_m, right_m) < NARROW_M else int(company >= CROWD_PEOPLE)
    for index in range(len(STAGES)):
        out[STAGE + index] = index == stage
    out[BUILD], out[BUILD + 1], out[BUILD + 2] = 5 * (robot.half_width - 0.25), robot.speed - 1.5, reverse_mps
    for index in range(SIZE):
        out[index] = min(max(out[index], f32(-BOUND)), f32(BOUND))


@inlined
def _pool(out: Array, fan: Array, robot: Any) -> tuple[float, float]:
    """How near the body each sector's nearest thing is. Returns the room on the left and on the right."""
    left_m = right_m = f32(REACH_M)
    for sector in range(BEAMS // POOL):
        room_m = f32(REACH_M)
        for beam in range(sector * POOL, (sector + 1) * POOL):
            room_m = min(room_m, fan[beam] - robot.outline[beam])
        out[SECTORS + sector] = f32(2 * HALF_NEAR_M) / (f32(HALF_NEAR_M) + max(room_m, f32(0)))
        aside = BEAM_Y[sector * POOL + POOL // 2]
        left_m = min(left_m, room_m) if aside > 0.7 else left_m
        right_m = min(right_m, room_m) if aside < -0.7 else right_m
    return left_m, right_m


@inlined
def _weigh_manoeuvres(out: Array, people: Array, v: float, cap_mps: float, reverse_mps: float, robot: Any) -> None:
    """For each, how close it comes to anyone who keeps their velocity. What is later counts less, and is less sure."""
    count = len(_FORWARD)
    for k in range(count):
        out[RISKS + k] = 0
    if len(people) == 0:
        return
    touching_m, backing = f32(robot.half_width + 0.05 + PERSON_RADIUS_M), f32(reverse_mps > 0)
    work = np.empty((3, count), f32)
    for step in range(len(_TIMES_S)):
        time_s = f32(_TIMES_S[step])
        for k in range(count):
            speed = f32(cap_mps) * max(_FORWARD[k], backing)
            work[0, k] = speed * _AHEAD_S[step, k] + f32(v) * _COASTING_S[step, k]
            work[1, k], work[2, k] = speed * _ASIDE_S[step, k], f32(100)
        for person in range(len(people)):
            x, y = people[person, 0] + people[person, 2] * time_s, people[person, 1] + people[person, 3] * time_s
            for k in range(count):
                square = (work[0, k] - x) ** 2 + (work[1, k] - y) ** 2
                work[2, k] -= max(work[2, k] - square, f32(0))
        weight, doubt_m = f32(1.5) / (f32(1) + time_s * time_s / f32(3)), f32(0.7) + f32(0.2) * time_s
        for k in range(count):
            risk = weight * (f32(1) - (math.sqrt(work[2, k]) - touching_m) / doubt_m)
            out[RISKS + k] += max(risk - out[RISKS + k], f32(0))


@inlined
def _nearest_people(out: Array, people: Array) -> int:
    """Their directions and velocities, which fade with distance. Returns how many people are about."""
    company, beyond = 0, -1.0
    for slot in range(NEAREST_PEOPLE):
        nearest, least = -1, CROWD_M**2
        for person in range(len(people)):
            square = people[person, 0] ** 2 + people[person, 1] ** 2
            company += slot == 0 and square < CROWD_M**2
            if beyond < square < least:
                nearest, least = person, square
        beyond, distance_m = least, math.sqrt(least) + 1e-3
        fade = 1 - distance_m / CROWD_M
        for axis in range(2):
            out[PEOPLE + 4 * slot + axis] = fade * people[nearest, axis] / distance_m if nearest >= 0 else 0.0
            out[PEOPLE + 4 * slot + 2 + axis] = fade * people[nearest, 2 + axis] if nearest >= 0 else 0.0
    return company


@inlined
def _look_along(out: Array, path: Array) -> float:
    """Where the path leads from its point that is nearest the robot. Returns how much of it is left."""
    last, at, least = len(path) - 1, 0.0, 1e9
    for i in range(last):
        dx, dy = path[i + 1, 0] - path[i, 0], path[i + 1, 1] - path[i, 1]
        share = min(max(-(path[i, 0] * dx + path[i, 1] * dy) / (dx * dx + dy * dy + 1e-9), 0.0), 1.0)
        square = (path[i, 0] + share * dx) ** 2 + (path[i, 1] + share * dy) ** 2
        if square < least:
            at, least = i + share, square
    for look, look_m in enumerate(LOOKS_M):
        index = min(at + look_m / PATH_STEP_M, last)
        before, share = int(index), index - int(index)
        after = min(before + 1, last)
        x = path[before, 0] + share * (path[after, 0] - path[before, 0])
        y = path[before, 1] + share * (path[after, 1] - path[before, 1])
        scale = 1 / max(look_m, math.sqrt(x * x + y * y))
        out[PATH + 2 * look], out[PATH + 2 * look + 1] = scale * x, 2 * scale * y
        if look == 1:
            out[MOTION - 2] = math.atan2(y, x) / 1.5
    remaining_m = max((last - at) * PATH_STEP_M, math.sqrt(path[last, 0] ** 2 + path[last, 1] ** 2))
    out[MOTION - 1] = max(0.0, 1 - remaining_m / 3)
    return remaining_m
