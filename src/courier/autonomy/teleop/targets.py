"""What an operator could be heading for, and how one would steer for it. Everything is in the odom frame."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from courier.autonomy.teleop.gaps import find_gaps
from courier.core.geometry import Array, Pose, norms
from courier.core.kernels import inlined
from courier.core.profile import Profile
from courier.core.visibility import View
from courier.world.model import Place

GAP_REACH_M, PLACE_REACH_M = 5.0, 12.0
WIDEST_SPARE_M = 1.0  # a gap that is wider than the robot by more needs no help
SAME_GAP_M, SAME_GAP_COS = 0.4, 0.7
SETTLING = 0.3  # how far each sighting moves a known gap
MEMORY_S = 0.7  # of a target that is out of sight
MOST_PLACES = 4
LOOK_M, LINE_UP_M = 1.0, 0.7  # one steers for a gap's axis this far ahead, but for no point further before the gap
THROUGH_M, ARRIVED_M = 0.2, 0.7  # this far past a gap, or this near a place, there is nothing left to steer for


@dataclass(eq=False)
class Target:
    name: str
    line: Array  # x, y and the direction through a gap; a place has zeros for that
    seen_at: float


@inlined
def way_to(line: Array, x: float, y: float) -> tuple[float, float]:
    """The offset from (x, y) to the point to steer for. It is zero once the target is reached."""
    dx, dy, through_x, through_y = line[0] - x, line[1] - y, line[2], line[3]
    if through_x == 0 and through_y == 0:
        return (dx, dy) if dx * dx + dy * dy > ARRIVED_M**2 else (0.0, 0.0)
    before, aside = dx * through_x + dy * through_y, abs(dx * through_y - dy * through_x)
    if before < -THROUGH_M:
        return 0.0, 0.0
    aim = max(LOOK_M - before - aside, -LINE_UP_M)  # along the gap's axis: first a point before it, then on through
    return dx + aim * through_x, dy + aim * through_y


class Targets:
    """The gaps and the named places that are in sight."""

    def __init__(self, profile: Profile) -> None:
        self._widths_m = 2 * profile.passing_radius_m, profile.body.width_m + WIDEST_SPARE_M
        self._gaps: list[Target] = []
        self._places: dict[Place, Target] = {}

    def all(self) -> list[Target]:
        return [*self._gaps, *self._places.values()]

    def see_gaps(self, view: View, fixed: Array, pose: Pose) -> None:
        """`fixed` holds the returns of `view` that are not people, and `pose` is where it was taken."""
        found = find_gaps(fixed, view.origin, *self._widths_m, GAP_REACH_M)
        for line in np.hstack((pose.apply(found[:, :2]), pose.rotate(found[:, 2:]))):
            if known := next((gap for gap in self._gaps if _is_same(gap.line, line)), None):
                known.line += SETTLING * (line - known.line)
                known.line[2:] /= math.hypot(*known.line[2:])
                known.seen_at = view.stamp
            else:
                self._gaps.append(Target("gap", line, view.stamp))

    def see_places(self, view: View, places: Sequence[Place], spots: Array, pose: Pose) -> None:
        """`spots` says where each place is."""
        local = pose.inverse().apply(spots)
        near = np.flatnonzero(norms(local) < PLACE_REACH_M)
        in_sight = near[view.free_beyond(local[near]) > -ARRIVED_M]
        for index in in_sight[norms(local[in_sight]).argsort()[:MOST_PLACES]]:
            place = self._places.setdefault(places[index], Target(places[index].name, np.zeros(4), view.stamp))
            place.line[:2], place.seen_at = spots[index], view.stamp

    def forget(self, now: float, pose: Pose) -> None:
        """Drop what has been out of sight for a while, and the gaps that the robot has passed."""
        self._gaps = [gap for gap in self._gaps if _is_recent(gap, now) and not _is_passed(gap.line, pose)]
        self._places = {place: target for place, target in self._places.items() if _is_recent(target, now)}


def _is_same(a: Array, b: Array) -> bool:
    return math.hypot(a[0] - b[0], a[1] - b[1]) < SAME_GAP_M and a[2] * b[2] + a[3] * b[3] > SAME_GAP_COS


def _is_passed(line: Array, pose: Pose) -> bool:
    return bool((pose.xy - line[:2]) @ line[2:] > THROUGH_M)


def _is_recent(target: Target, now: float) -> bool:
    return now - target.seen_at <= MEMORY_S
