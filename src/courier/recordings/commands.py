"""The commands in a recording, on the odometry's clock."""

from collections.abc import Sequence

import numpy as np

from courier.errors import InputError
from courier.geometry import Array
from courier.messages import BaseCommand
from courier.recordings import decoding
from courier.recordings.sensors import LEAVE_OUT, called, listed
from courier.recordings.storage import Record, Storage, Topic
from courier.robot import Topics

COMMAND_TYPES = ("geometry_msgs/msg/TwistStamped", "geometry_msgs/msg/Twist")
IN_TRANSIT_S = 0.1  # stamps that are no older than this when recorded are by the recorder's clock
OWN_CLOCK_S = 0.25  # a command stamped further than this from its recording comes from a computer with another clock


def command_topic(storage: Storage, names: Topics, wanted: str | None = None) -> Topic | None:
    """What the base was given: behind its multiplexer if the bag shows that, and else on `cmd_vel`."""
    fitting = sorted(topic for topic in storage.topics if topic.type in COMMAND_TYPES)
    if wanted and wanted.lower() == LEAVE_OUT:
        return None
    if wanted:
        if found := [topic for topic in fitting if topic.name.strip("/") == wanted.strip("/")]:
            return found[0]
        others = f"It has some on {listed(fitting)}" if fitting else "It has none on any topic"
        raise InputError(f"--cmd-vel: the bag {storage.path} has no commands on '{wanted}'. {others}.")
    for name in filter(None, (names.muxed_cmd_vel, names.cmd_vel, "cmd_vel")):
        if len(found := called(fitting, name)) == 1:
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
        stamped = hasattr(record.message, "header")
        stamp = decoding.stamp_of(record.message) if stamped else 0.0
        twist = decoding.planar_twist(record.message.twist if stamped else record.message)
        commands.append(BaseCommand(stamp if stamp and abs(stamp - at) < OWN_CLOCK_S else at, twist))
    return commands
