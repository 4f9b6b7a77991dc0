"""People in the planar simulator. They come from a ring round the robot, cross its way, and are replaced."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from courier.autonomy.policy.encoder import PERIOD_S
from courier.core.geometry import Array
from courier.core.kernels import inlined, kernel
from courier.sim.scripted import Tracks

MOST_WALKERS = 36
RING_M, NEAREST_ENTRY_M = 6.5, 2.2
WHIMS_HZ = 0.12  # how often someone turns, stops or sets off
SETTLING_S = 0.5  # of a person's velocity on a new wish
LONG_AGO_S = 9.0
RECORDED_SHARE = 0.7  # of the people, who walk as someone really did, if there are recordings
KNOT_AHEAD_M = 4.5  # of the robot, where a crowd that converges will meet

_TRACK = "seen_x", "seen_y", "seen_vx", "seen_vy", "seen_s", "hidden_s"
_WALK = "x", "y", "vx", "vy", "wish_x", "wish_y", "yields"
# Someone who follows a recording is at this row of the strides, which are turned by a factor. Others are at row 0.
WALKER = np.dtype([*((name, float) for name in (*_WALK, *_TRACK)), ("stride", int), ("turned", complex)])


def strides_of(recordings: Iterable[Tracks]) -> Array:
    """Everyone's velocity in each period, as complex numbers. An exact zero comes first, and ends each walk."""
    strides = [np.zeros(1, complex)]
    for walk in (walk for tracks in recordings for walk in tracks.walks.values()):
        places = np.interp(np.arange(walk[0, 0], walk[-1, 0], PERIOD_S), walk[:, 0], walk[:, 1:] @ (1, 1j))
        strides += [np.diff(places) / PERIOD_S + 1e-9, strides[0]]
    return np.concatenate(strides)


@kernel
def enter(walker: Any, other: Any, state: Any, flow: float, strides: Array, anywhere: bool) -> None:
    """Put a walker down, bound for a spot near the robot's way, or else beside `other` as a companion."""
    distance_m = np.random.uniform(NEAREST_ENTRY_M, RING_M) if anywhere or np.random.random() < 0.1 else RING_M - 0.5
    spot_x, spot_y = state.x + np.random.uniform(-1, 5), state.y + np.random.normal(0, 2.0)
    heading = np.random.uniform(-math.pi, math.pi)
    if not state.converging and np.random.random() < max(flow, state.flow):
        heading = state.flow_rad * (1 - flow) + math.pi * np.random.randint(2) + np.random.normal(0, 0.15)
    cos, sin = math.cos(heading), math.sin(heading)
    dx, dy = spot_x - state.x, spot_y - state.y
    along, across = dx * cos + dy * sin, dy * cos - dx * sin
    back_m = along + math.sqrt(max(distance_m**2 - across**2, 0.0))
    speed = np.random.uniform(0.3, 1.7) if np.random.random() < 0.85 else 0.0
    walker.stride = (
        np.random.randint(len(strides)) if np.random.random() < RECORDED_SHARE * (not state.converging) else 0
    )
    stride = strides[walker.stride]
    if stride != 0:
        speed, walker.turned = abs(stride), complex(cos, sin) * abs(stride) / stride
    if state.converging:
        back_m, speed = np.random.uniform(3.5, 5.0), np.random.uniform(0.7, 1.4)
        spot_x, spot_y = state.x + np.random.normal(KNOT_AHEAD_M, 0.7), state.y + np.random.normal(0, 0.7)
        if (spot_x - back_m * cos - state.x) ** 2 + (spot_y - back_m * sin - state.y) ** 2 < 1.3**2:  # not on top of it
            cos, sin = -cos, -sin
    walker.x, walker.y, walker.vx, walker.vy = spot_x - back_m * cos, spot_y - back_m * sin, speed * cos, speed * sin
    if np.random.random() < 0.3 and (other.x - state.x) ** 2 + (other.y - state.y) ** 2 > 3.0**2:
        walker.x, walker.y = other.x - 0.5 * other.vy, other.y + 0.5 * other.vx
        walker.vx, walker.vy, walker.stride, walker.turned = other.vx, other.vy, other.stride, other.turned
    walker.wish_x, walker.wish_y, walker.seen_vx, walker.seen_vy = walker.vx, walker.vy, 0.0, 0.0
    walker.seen_x, walker.seen_y, walker.seen_s = walker.x, walker.y, 0.0
    walker.hidden_s, walker.yields = LONG_AGO_S, np.random.random() >= state.draw.ignoring_share


@inlined
def walk(walker: Any, state: Any, strides: Array, noise: float) -> None:
    """One period. `noise` is a standard normal number."""
    is_recorded = strides[walker.stride] != 0
    if is_recorded:
        wish, walker.stride = strides[walker.stride] * walker.turned, walker.stride + 1
        walker.wish_x, walker.wish_y = wish.real, wish.imag
    elif np.random.random() < WHIMS_HZ * PERIOD_S:
        turn = np.random.normal(0, 0.6) if np.random.random() < 0.85 else math.pi
        heading = math.atan2(walker.vy, walker.vx) + turn
        speed = np.random.uniform(0.5, 1.6) if np.random.random() < 0.8 else 0.0
        walker.wish_x, walker.wish_y = speed * math.cos(heading), speed * math.sin(heading)
    sway = 0.03 * noise
    walker.wish_x, walker.wish_y = walker.wish_x - sway * walker.wish_y, walker.wish_y + sway * walker.wish_x
    wish_x, wish_y, dx, dy = walker.wish_x, walker.wish_y, walker.x - state.x, walker.y - state.y
    if walker.yields and dx * dx + dy * dy < 2.5**2:
        distance_m = math.sqrt(dx * dx + dy * dy) + 1e-6
        closing = max(0.0, -(wish_x * dx + wish_y * dy) / distance_m) * min(1.3, (2.5 - distance_m) / 1.3)
        side = math.copysign(0.7, wish_y * dx - wish_x * dy)
        wish_x += closing * (dx - side * dy) / distance_m
        wish_y += closing * (dy + side * dx) / distance_m
    gain = 1.0 if is_recorded and not walker.yields else PERIOD_S / SETTLING_S
    walker.vx, walker.vy = walker.vx + gain * (wish_x - walker.vx), walker.vy + gain * (wish_y - walker.vy)
    walker.x, walker.y = walker.x + walker.vx * PERIOD_S, walker.y + walker.vy * PERIOD_S
