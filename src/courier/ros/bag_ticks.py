"""A bag that our recorder wrote, as the messages of the stack."""

import math
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

from rclpy.serialization import deserialize_message
from tf2_msgs.msg import TFMessage

from courier.autonomy.schedule import TICK_S
from courier.core import messages as m
from courier.core.errors import InputError
from courier.core.readings import Message, Scan
from courier.recordings.frames import Frames
from courier.recordings.storage import Storage
from courier.ros.topics import topics, type_name
from courier.runs.decisions import decision_in
from courier.runs.replay import Recording
from courier.runs.run_config import RunConfig
from courier.runs.tape import Tick

SIMULATED_BEFORE_S = 1e8  # any later time is of a wall clock
MAX_QUIET_TICKS = 400  # a longer gap is a clock that was set
Arrivals = Iterator[tuple[float, Message]]


def messages_in(bag: Path, config: RunConfig, kinds: Collection[type] = ()) -> Arrivals:
    """Each with when it arrived. Wall time is counted from just before the bag begins."""
    ros, frames = config.profile.ros, Frames(config.profile.ros.frames.base, config.profile.ros.frames.odom)
    known: dict[tuple[str, str], tuple[Any, Any]] = {
        (ros.node(topic.name) if topic.name[0] != "/" else topic.name, type_name(topic.ros_type)): (
            topic.ros_type,
            topic.decode,
        )
        for kind, views in topics(config.profile).items()
        for topic in views
        if topic.decode and (kind in kinds or not kinds)
    }
    if config.on_robot and ros.mounts_from_tf:
        known[ros.absolute(ros.topics.tf_static), type_name(TFMessage)] = TFMessage, None
    with closing(Storage(bag)) as storage:
        zero_s = math.floor(storage.start_s - 1) * (storage.start_s > SIMULATED_BEFORE_S)
        for topic, arrived_s, serialized in storage.serialized(known):
            ros_type, decode = known[topic]
            try:
                ros_message = deserialize_message(serialized, ros_type)
            except RuntimeError:
                raise InputError(f"{bag} has another version of {topic.type}. Use the code that wrote it.") from None
            if not decode:
                frames.add(ros_message.transforms, is_static=True)
                continue
            with suppress(InputError):  # as the nodes ignored it
                message = decode(ros_message)
                message = frames.located(message) if isinstance(message, Scan) else message
                is_shifted = zero_s and message.stamp
                yield arrived_s - zero_s, replace(message, stamp=message.stamp - zero_s) if is_shifted else message


def recording_of(bag: Path, config: RunConfig, job: int) -> Recording:
    """It may begin with the end of the job before, which is left out."""
    heard = [message for _, message in messages_in(bag, config, (m.MissionStatus, m.Goal))]
    if not (statuses := [each for each in heard if isinstance(each, m.MissionStatus) and each.job == job]):
        raise InputError(f"{bag} holds nothing of job {job}.")
    goal = next((g for g in heard if isinstance(g, m.Goal) and g.id and g.stamp >= statuses[0].stamp), None)

    def ticks() -> Iterator[Tick]:
        arrivals, last = _afresh(messages_in(bag, config), job, goal.id - 1 if goal else 0), None
        for number, pairs in groupby(arrivals, lambda pair: math.ceil(pair[0] / TICK_S - 1e-3)):
            if last is not None:
                yield from (Tick(quiet * TICK_S, ()) for quiet in range(last + 1, min(number, last + MAX_QUIET_TICKS)))
            last, readings = number, [message for _, message in pairs]
            stamped = (each if each.stamp else replace(each, stamp=number * TICK_S) for each in readings)
            yield Tick(number * TICK_S, readings, (), list(filter(None, map(decision_in, stamped))))

    lacks_clouds = config.on_robot and config.profile.sees_the_ground
    return Recording(ticks, statuses, True, goal, ("teleop", *("perception", "safety") * lacks_clouds))


def _afresh(arrivals: Arrivals, job: int, earlier_goals: int) -> Arrivals:
    """For a stack that has just started: it is told where it is, and counts its goals from one."""
    is_placed = False
    for at, message in arrivals:
        if isinstance(message, m.Estimate) and not is_placed and message.health is not m.Health.LOST:
            is_placed = True
            yield at, m.Floor(message.stamp, message.level)
            yield at, m.InitialPose(message.stamp, message.pose, message.covariance)
        if isinstance(message, m.Goal):
            message = replace(message, id=max(0, message.id - earlier_goals))
        if isinstance(message, m.Route):
            message = replace(message, goal_id=max(0, message.goal_id - earlier_goals))
        if not isinstance(message, m.MissionStatus) or message.job == job:
            yield at, message
