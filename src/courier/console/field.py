"""The protective field as a shape to draw. `courier.safety.field` judges the same paths, and a test compares them."""

import numpy as np

from courier.geometry import Array, Twist
from courier.motion.dynamics import Ramps, roll_out
from courier.motion.history import CommandLog
from courier.readings import Odometry
from courier.robot import Profile
from courier.safety.field import REACTION_S, STEP_S, braking_mps2, turning_braking_mps2


def swept_poses(profile: Profile, odometry: Odometry, sent: CommandLog, friction: float) -> Array:
    """Where the body would be, in the odom frame, if it obeyed the latest command and then had to brake.

    The field is the body at each of these poses (x, y, yaw), grown by the profile's margin.
    """
    now, command = odometry.stamp, sent.since(np.inf)[-1]
    twist = Twist() if odometry.twist.is_still else odometry.twist
    prompt = Ramps.of(profile.limits)._replace(slow_down=braking_mps2(profile, friction))
    pending = sent.sampled(now - profile.envelope.max_delay_s, now, STEP_S)
    fastest = max(abs(twist.v), abs(command.v), np.abs(pending[:, 0]).max(initial=0.0))
    sharpest = max(abs(twist.w), abs(command.w))
    skidding = prompt._replace(slow_down=turning_braking_mps2(profile, friction, Twist(fastest, sharpest)))
    braking_s = max(fastest / skidding.slow_down, profile.limits.turn_rate_rps / prompt.turn)
    ending = np.zeros((round((REACTION_S + braking_s) / STEP_S) + 1, 2))
    ending[: round(REACTION_S / STEP_S)] = command
    start = np.array((*odometry.pose, *twist))
    paths = roll_out(start, ending, STEP_S, prompt), roll_out(start, np.vstack((pending, ending)), STEP_S, skidding)
    return np.unique(np.vstack(paths)[:, :3], axis=0)
