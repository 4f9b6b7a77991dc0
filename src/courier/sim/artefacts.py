"""What real lidars get wrong. `courier bench scans` counts each fault in recordings and in the simulator."""

import numpy as np

from courier.core.geometry import Array
from courier.core.kernels import kernel

DARK_WALL_M, DARK_CLOTHES_M = (2.5, 12.0), (2.0, 7.0)  # from how far off such things give a return, head on
EDGE_M = (0.15, 2.0)  # the steps in range across which a beam's echoes blend
STRAY_M = (1.0, 6.0)
GLINT_RAD, PANE_M, FRAME_M = 0.07, 1.2, 0.06  # glass answers only this near to head on, and its frames always


def with_artefacts(ranges: Array, reaches_m: Array, mixed: float, stray: float, rng: np.random.Generator) -> Array:
    """True ranges as a lidar gives them. `reaches_m` says from how far off each beam's surface answers.

    `mixed` is the share of edges with a return that lies between both surfaces, and `stray` that of beams which
    end in thin air, on dust or in the sun.
    """
    return _spoiled(ranges, reaches_m * rng.uniform(0.8, 1.2), mixed, stray, rng.random((3, len(ranges))))


@kernel
def _spoiled(ranges: Array, reaches_m: Array, mixed: float, stray: float, draws: Array) -> Array:
    read = ranges.copy()
    for beam, range_m in enumerate(ranges):
        chance, share, glow = draws[:, beam]
        step_m = ranges[beam - 1] - range_m
        if chance > 1 - stray:
            read[beam] = min(range_m, STRAY_M[0] + share * (STRAY_M[1] - STRAY_M[0]))
        elif range_m > reaches_m[beam] * (0.8 + 0.4 * glow):
            read[beam] = np.inf
        elif chance < mixed and EDGE_M[0] < abs(step_m) < EDGE_M[1]:
            read[beam] += share * step_m
    return read


@kernel
def wall_reaches_m(
    origins: Array, directions: Array, ranges: Array, hit: Array, tangents: Array, head_on_m: Array
) -> Array:
    """For rays that end on the triangles `hit`. Each triangle has a reach head on, which is NaN for glass."""
    reaches_m = np.full(len(hit), np.inf)
    for ray, triangle in enumerate(hit):
        if triangle >= 0 and head_on_m[triangle] != np.inf:
            east, north = tangents[triangle]
            facing = abs(directions[ray, 0] * north - directions[ray, 1] * east)
            x, y = (
                origins[ray, 0] + ranges[ray] * directions[ray, 0],
                origins[ray, 1] + ranges[ray] * directions[ray, 1],
            )
            if head_on_m[triangle] > 0:
                reaches_m[ray] = head_on_m[triangle] * np.sqrt(facing)
            elif facing < np.cos(GLINT_RAD) and (x * east + y * north) % PANE_M > FRAME_M:
                reaches_m[ray] = 0.0
    return reaches_m
