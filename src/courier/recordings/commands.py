"""The commands in a recording, on the odometry's clock."""

from collections.abc import Sequence

import numpy as np

from courier.core.errors import InputError
from courier.core.geometry import Array
from courier.core.messages import BaseCommand
from courier.core.profile import SHADOW, Ros
from courier.recordings import decoding
from courier.recordings.sensors import LEAVE_OUT, called, listed, named
from courier.recordings.storage import Record, Storage, Topic

COMMAND_TYPES = ("geometry_msgs/msg/TwistStamped", "geometry_msgs/msg/Twist")
IN_TRANSIT_S = 0.1  # stamps that are no older than this when recorded are by the recorder's clock
OWN_CLOCK_S = 0.25  # a command stamped further than this from its recording comes from a computer with another clock


def command_topic(storage: Storage, ros: Ros, wanted: str | None = None) -> Topic | None:
    """What the base was given: behind its multiplexer if the bag shows that, and else on `cmd_vel`."""
    fitting = sorted(topic for topic in storage.topics if topic.type in COMMAND_TYPES)
    if wanted:
        return None if wanted.lower() == LEAVE_OUT else named(storage, "--cmd-vel", "commands", wanted, fitting)
    fitting = [topic for topic in fitting if f"/{SHADOW}/" not in topic.name]  # which nothing obeyed
    for name in filter(None, (ros.topics.muxed_cmd_vel, ros.topics.cmd_vel, "cmd_vel")):
        if len(found := [t for t in fitting if t.name == ros.absolute(name)] or called(fitting, name)) == 1:
            return found[0]
    if len(fitting) > 1:
        raise InputError(
            f"The bag {storage.path} has commands on {len(fitting)} topics: {listed(fitting)}. "
            f"Choose the one that the base obeyed, as in --cmd-vel {fitting[0].name}"
        )
    return next(iter(fitting), None)


def timed_commands(records: Sequence[Record], clocks: Array) -> list[BaseCommand]:
    """`clocks` has a row for each reading of the odometry: when it was recorded, and its stamp."""
    recorded = np.array([record.recorded_s for record in records])
    ahead = clocks[:, 1] - clocks[:, 0]
    if not -IN_TRANSIT_S < np.median(ahead) <= 0:
        recorded += np.interp(recorded, clocks[:, 0], ahead)
    commands = []
    for record, at in zip(records, recorded.tolist(), strict=True):
        stamp = decoding.stamp_of(record.message) if hasattr(record.message, "header") else 0.0
        twist = decoding.commanded_twist(record.message)
        commands.append(BaseCommand(stamp if stamp and abs(stamp - at) < OWN_CLOCK_S else at, twist))
    return commands
