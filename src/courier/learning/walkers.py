"""People in the planar simulator. They come from a ring round the robot, cross its way, and are replaced."""

import math
from typing import Any

import numpy as np

from courier.autonomy.policy.encoder import PERIOD_S
from courier.core.geometry import Array
from courier.core.kernels import inlined

MOST_WALKERS = 18
RING_M, NEAREST_ENTRY_M = 6.5, 2.2
WHIMS_HZ = 0.12  # how often someone turns, stops or sets off
SETTLING_S, TRACKING_S = 0.5, 0.25  # of a person's velocity on a new wish, and of the tracker's estimate on that
HIDING_HZ = 0.05

WALKER = np.dtype(
    [(name, float) for name in ("x", "y", "vx", "vy", "wish_x", "wish_y", "seen_vx", "seen_vy", "hidden_s", "yields")]
)


@inlined
def enter(walker: Any, other: Any, state: Any, flow: float, anywhere: bool) -> None:
    """Put a walker down, bound for a spot near the robot's way, or else beside `other` as a companion."""
    distance_m = np.random.uniform(NEAREST_ENTRY_M, RING_M) if anywhere or np.random.random() < 0.1 else RING_M - 0.5
    spot_x, spot_y = state.x + np.random.uniform(-1, 5), state.y + np.random.normal(0, 2.0)
    heading = np.random.uniform(-math.pi, math.pi)
    if np.random.random() < max(flow, state.flow):
        heading = state.flow_rad * (1 - flow) + math.pi * np.random.randint(2) + np.random.normal(0, 0.15)
    cos, sin = math.cos(heading), math.sin(heading)
    dx, dy = spot_x - state.x, spot_y - state.y
    along, across = dx * cos + dy * sin, dy * cos - dx * sin
    back_m = along + math.sqrt(max(distance_m**2 - across**2, 0.0))
    speed = np.random.uniform(0.6, 1.8) if np.random.random() < 0.9 else 0.0
    walker.x, walker.y, walker.vx, walker.vy = spot_x - back_m * cos, spot_y - back_m * sin, speed * cos, speed * sin
    if np.random.random() < 0.3 and (other.x - state.x) ** 2 + (other.y - state.y) ** 2 > 3.0**2:
        walker.x, walker.y = other.x - 0.5 * other.vy, other.y + 0.5 * other.vx
        walker.vx, walker.vy = other.vx, other.vy
    walker.wish_x, walker.wish_y, walker.seen_vx, walker.seen_vy = walker.vx, walker.vy, walker.vx / 2, walker.vy / 2
    walker.hidden_s, walker.yields = 0.3, np.random.random() >= state.draw.ignoring_share


@inlined
def walk(walker: Any, state: Any, noise: Array, at: int) -> None:
    """One period. `noise[at:]` holds standard normal numbers."""
    luck = np.random.random()
    if luck < WHIMS_HZ * PERIOD_S:
        turn = np.random.normal(0, 0.6) if np.random.random() < 0.85 else math.pi
        heading = math.atan2(walker.vy, walker.vx) + turn
        speed = np.random.uniform(0.5, 1.6) if np.random.random() < 0.8 else 0.0
        walker.wish_x, walker.wish_y = speed * math.cos(heading), speed * math.sin(heading)
    elif luck > 1 - HIDING_HZ * PERIOD_S:
        walker.hidden_s = np.random.uniform(0.2, 0.8)
    sway = 0.03 * noise[at]
    walker.wish_x, walker.wish_y = walker.wish_x - sway * walker.wish_y, walker.wish_y + sway * walker.wish_x
    wish_x, wish_y, dx, dy = walker.wish_x, walker.wish_y, walker.x - state.x, walker.y - state.y
    if walker.yields and dx * dx + dy * dy < 2.5**2:
        distance_m = math.sqrt(dx * dx + dy * dy) + 1e-6
        closing = max(0.0, -(wish_x * dx + wish_y * dy) / distance_m) * min(1.3, (2.5 - distance_m) / 1.3)
        side = math.copysign(0.7, wish_y * dx - wish_x * dy)
        wish_x += closing * (dx - side * dy) / distance_m
        wish_y += closing * (dy + side * dx) / distance_m
    walker.vx += (wish_x - walker.vx) * PERIOD_S / SETTLING_S
    walker.vy += (wish_y - walker.vy) * PERIOD_S / SETTLING_S
    walker.x, walker.y = walker.x + walker.vx * PERIOD_S, walker.y + walker.vy * PERIOD_S
    doubt_mps = 0.05 + 5 * state.draw.lidar_noise_m
    walker.seen_vx += (walker.vx + doubt_mps * noise[at + 1] - walker.seen_vx) * PERIOD_S / TRACKING_S
    walker.seen_vy += (walker.vy + doubt_mps * noise[at + 2] - walker.seen_vy) * PERIOD_S / TRACKING_S
    walker.hidden_s -= PERIOD_S
