"""What the assistant's kernels know of the robot and its surroundings. Everything is in the odom frame."""

from typing import NamedTuple

from courier.core.geometry import Array
from courier.core.motion.dynamics import Ramps


class Robot(NamedTuple):
    hull: Array
    margin_m: float
    ramps: Ramps  # with the braking that the gate counts on


class Scene(NamedTuple):
    delay_s: float  # of the base, as measured
    start: Array  # the state (x, y, yaw, v, w) in which a command would take effect
    extreme_starts: Array  # the same with no delay and with the longest, which the gate allows for
    returns: Array  # all that the lidar sees close by, as the gate does; `packed`
    fixed: Array  # what will still be there when the robot arrives; `packed`
    people: Array  # as the stopping test takes them, and as they are now
