"""The tree of frames, kept as tf2 keeps it, and where it says that the sensors sit. For bags and live nodes alike."""

import math
from bisect import bisect_left
from collections import deque
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, reduce
from typing import Any, NamedTuple

import numpy as np

from courier.core.errors import InputError
from courier.core.files import validate
from courier.core.geometry import Array
from courier.core.profile import Lidar, Mount, TiltedMount
from courier.core.readings import Scan
from courier.recordings.decoding import frame_name, stamp_of

MAX_LIDAR_TILT_DEG = 30.0
BASES = ("base_link", "base_footprint")
MAX_FRAMES, HISTORY = 5000, 200  # the second: transforms of one frame
HOLD_S = 0.5  # a frame that was moving is lost when its last transform is older than this


class _Link(NamedTuple):
    """A frame in its parent. `pose` is x, y, z and a quaternion."""

    child: str
    parent: str
    pose: tuple[float, ...]


class Frames:
    """A later static transform replaces an earlier one, and outranks `tf`, whose transforms are interpolated."""

    def __init__(self, base: str = "", odom: str = "") -> None:
        self.base, self.odom = base, odom
        self._static: dict[str, _Link] = {}
        self._timed: dict[str, deque[tuple[float, _Link]]] = {}

    def add(self, transforms: Iterable[Any], is_static: bool) -> None:
        for each in transforms if len(self._static) + len(self._timed) < MAX_FRAMES else ():
            shift, turn = each.transform.translation, each.transform.rotation
            pose = shift.x, shift.y, shift.z, turn.x, turn.y, turn.z, turn.w
            link = _Link(frame_name(each.child_frame_id), frame_name(each.header.frame_id), pose)
            if is_static:
                self._static[link.child] = link
                continue
            history, stamp = self._timed.setdefault(link.child, deque(maxlen=HISTORY)), stamp_of(each)
            while history and history[-1][0] >= stamp:  # as when the clock jumps back
                history.pop()
            history.append((stamp, link))

    def placement(self, frame: str) -> Array | None:
        """The 4×4 pose of `frame` in the base, by the latest transforms. None if no chain joins them."""
        return _pose(*chains) if (chains := self._chains(frame, None)) else None

    def is_static(self, frame: str) -> bool:
        """Whether `tf_static` alone joins it to the base."""
        chains = self._chains(frame, None)
        return chains is not None and all(link.child in self._static for chain in chains for link in chain)

    def lidar_mount(self, frame: str, stamp: float | None = None) -> Mount | None:
        """None unless it is known, valid and level."""
        return _lidar_mount(frame, *chains) if (chains := self._chains(frame, stamp)) else None

    def located(self, scan: Scan) -> Scan:
        return replace(scan, mount=self.lidar_mount(scan.frame, scan.stamp))

    def main_lidar(self, frames: Collection[str], named: str) -> str:
        """Of the frames on the scan topic, the one that the profile names, or else the foremost."""
        ahead_m = {frame: mount.x_m if (mount := self.lidar_mount(frame)) else -math.inf for frame in frames}
        return named if named in frames else max(sorted(ahead_m), key=ahead_m.__getitem__)

    def _chains(self, frame: str, stamp: float | None) -> tuple[tuple[_Link, ...], tuple[_Link, ...]] | None:
        """The links up to their nearest common ancestor from `frame`, and from the base or else a usual base frame."""
        above_frame = self._ancestors(frame, stamp)
        for base in (self.base, *BASES):
            for ancestor, chain in self._ancestors(base, stamp).items():
                if ancestor and ancestor in above_frame:
                    return above_frame[ancestor], chain
        return None

    def _ancestors(self, frame: str, stamp: float | None) -> dict[str, tuple[_Link, ...]]:
        """What hangs from `map` or `odom` is no mount, although some drivers name such a frame as their own."""
        chains: dict[str, tuple[_Link, ...]] = {frame: ()}
        moving = {self.odom, "odom", "map"} - set(BASES)
        while (link := self._link(frame, stamp)) and link.parent not in moving and link.parent not in chains:
            chains[link.parent], frame = (*chains[frame], link), link.parent
        return chains

    def _link(self, child: str, stamp: float | None) -> _Link | None:
        if child in self._static or not (history := self._timed.get(child)):
            return self._static.get(child)
        if stamp is None:
            return history[-1][1]
        after = bisect_left(history, stamp, key=lambda entry: entry[0])
        (then, one), (later, other) = history[max(after - 1, 0)], history[min(after, len(history) - 1)]
        if after == len(history) > 1 and stamp > later + HOLD_S and history[-2][1] != other:
            return None
        if one == other or one.parent != other.parent:
            return other
        start, end = np.array((one.pose, other.pose))
        end[3:] *= math.copysign(1, start[3:] @ end[3:])  # q and −q are one rotation
        return other._replace(pose=tuple(start + (end - start) * (stamp - then) / (later - then)))


@lru_cache(maxsize=64)
def _lidar_mount(frame: str, *chains: tuple[_Link, ...]) -> Mount | None:
    with suppress(InputError):
        return placed(Mount(frame=frame), frame, _pose(*chains), must_be_level=True)
    return None


def _pose(from_frame: tuple[_Link, ...], from_base: tuple[_Link, ...]) -> Array:
    frame, base = (reduce(np.matmul, map(_matrix, reversed(chain)), np.eye(4)) for chain in (from_frame, from_base))
    return np.linalg.inv(base) @ frame


def _matrix(link: _Link) -> Array:
    position, quaternion = link.pose[:3], np.array(link.pose[3:])
    if not (math.isfinite(math.hypot(*position)) and 0.5 < math.hypot(*quaternion) < 2):
        raise InputError(f"The transform to the frame '{link.child}' is not a position and a rotation.")
    x, y, z, w = quaternion / math.hypot(*quaternion)
    cross, matrix = np.array(((0, -z, y), (z, 0, -x), (-y, x, 0))), np.eye(4)
    matrix[:3, :3] += 2 * w * cross + 2 * cross @ cross  # SciPy's would cost each node its import
    matrix[:3, 3] = position
    return matrix


def placed(mount: Mount, frame: str, pose: Array, must_be_level: bool = False) -> Mount:
    """The same sensor at a 4×4 pose in the base frame."""
    rotation = pose[:3, :3]
    roll, pitch, yaw = _angles_deg(rotation)
    values = {"x_m": pose[0, 3], "y_m": pose[1, 3], "z_m": pose[2, 3], "yaw_deg": yaw}
    upside_down = False
    if isinstance(mount, TiltedMount):
        values |= {"roll_deg": roll, "pitch_deg": pitch}
    elif must_be_level or isinstance(mount, Lidar):
        upside_down = bool(rotation[2, 2] < 0)
        if (tilt_deg := math.degrees(math.acos(min(1.0, abs(rotation[2, 2]))))) > MAX_LIDAR_TILT_DEG:
            raise InputError(
                f"The lidar '{frame}' is tilted by {tilt_deg:.0f}°, and the limit is {MAX_LIDAR_TILT_DEG:.0f}°. "
                "Choose a level one with --scan TOPIC, or give --scan none."
            )
    rounded = {key: round(float(value), 6) + 0.0 for key, value in values.items()}
    content = mount.model_dump() | rounded | {"frame": frame, "upside_down": upside_down}
    return validate(type(mount), content, f"The transform to '{frame}'")


def _angles_deg(rotation: Array) -> Array:
    """Roll, pitch and yaw. With x straight up or down, roll and yaw are the same turn, and roll takes it all."""
    level = math.hypot(rotation[0, 0], rotation[1, 0])
    pitch = math.atan2(-rotation[2, 0], level)
    if level < 1e-6:
        return np.degrees((math.atan2(-rotation[1, 2], rotation[1, 1]), pitch, 0.0))
    return np.degrees((math.atan2(rotation[2, 1], rotation[2, 2]), pitch, math.atan2(rotation[1, 0], rotation[0, 0])))
