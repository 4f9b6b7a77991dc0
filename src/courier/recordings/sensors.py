"""Which topics of a bag hold which sensor, and the transforms."""

import logging
from collections.abc import Collection, Iterable, Mapping
from itertools import islice
from typing import NamedTuple

from courier.core.errors import InputError
from courier.core.profile import Profile
from courier.recordings.decoding import frame_name
from courier.recordings.frames import Frames
from courier.recordings.storage import TRANSFORMS, Record, Storage, Topic

LEAVE_OUT = "none"
CLOUD = "sensor_msgs/msg/PointCloud2"
OPENING_TRANSFORMS = 500  # messages of each transform topic: mounts are told at the start


class Sensor(NamedTuple):
    words: str
    type: str


# Each key is also the name of the flag that chooses the topic, and the profile's key in `ros.topics`.
SENSORS = {
    "odom": Sensor("wheel odometry", "nav_msgs/msg/Odometry"),
    "imu": Sensor("IMU readings", "sensor_msgs/msg/Imu"),
    "fix": Sensor("GNSS fixes", "sensor_msgs/msg/NavSatFix"),
    "scan": Sensor("laser scans", "sensor_msgs/msg/LaserScan"),
}


def find_topics(
    storage: Storage, profile: Profile, wanted: Mapping[str, str | None], needs: tuple[str, ...]
) -> dict[str, Topic]:
    """The topic of each sensor that the bag has. Those in `needs` must be there."""
    found, names = {}, profile.ros.topics
    others = [] if wanted.get("scan") else other_scans(profile, storage.topics)
    for key, sensor in SENSORS.items():
        fitting = sorted(topic for topic in storage.topics if topic.type == sensor.type and topic not in others)
        name = wanted.get(key)
        if key == "scan" and (name or not fitting):
            fitting += sorted(
                topic for topic in storage.topics if topic.type == CLOUD and (name or _is_a_lidars(topic))
            )
        if name and name.lower() == LEAVE_OUT:
            if key in needs:
                raise InputError(f"--{key} cannot be {LEAVE_OUT}: this command needs {sensor.words}.")
        elif name:
            found[key] = named(storage, f"--{key}", sensor.words, name, fitting)
        elif fitting:
            found[key] = fitting[0] if len(fitting) == 1 else _usual(storage, key, getattr(names, key), fitting)
        elif key in needs:
            held = f"Its topics are {listed(sorted(storage.topics))}" if storage.topics else "It holds no messages"
            raise InputError(f"The bag {storage.path} has no {sensor.words} ({sensor.type}). {held}.")
    return found


def other_scans(profile: Profile, topics: Collection[Topic]) -> list[Topic]:
    """Those of the profile's `other_lidars`."""
    names = {profile.ros.absolute(lidar.topic) for lidar in profile.other_lidars}
    return sorted(each for each in topics if each.type == SENSORS["scan"].type and f"/{each.name.lstrip('/')}" in names)


def _is_a_lidars(topic: Topic) -> bool:
    words = topic.name.lower()
    return ("point" in words or "cloud" in words) and not ("depth" in words or "camera" in words)


def named(storage: Storage, flag: str, words: str, name: str, fitting: list[Topic]) -> Topic:
    for topic in fitting:
        if topic.name.strip("/") == name.strip("/"):
            return topic
    others = f"It has some on {listed(fitting)}" if fitting else "It has none on any topic"
    raise InputError(f"{flag}: the bag {storage.path} has no {words} on '{name}'. {others}.")


def _usual(storage: Storage, key: str, name: str, fitting: list[Topic]) -> Topic:
    """Of several versions of one sensor's data, the one that a live node would hear. Anything else is a guess."""
    sensor, usual = SENSORS[key], called(fitting, name)
    firsts = [record.message for topic in fitting for record in islice(storage.records([topic]), 1)]
    if len(usual) != 1 or len({frame_name(message.header.frame_id) for message in firsts}) > 1:
        raise InputError(
            f"The bag {storage.path} has {sensor.words} on {len(fitting)} topics: {listed(fitting)}. "
            f"Choose one, as in --{key} {(usual or fitting)[0].name}"
        )
    others = listed([topic for topic in fitting if topic not in usual])
    logging.warning(f"Taking {sensor.words} from {usual[0].name}, not from {others}. --{key} TOPIC chooses.")
    return usual[0]


def opening_transforms(storage: Storage, odometry_topic: str) -> list[Record]:
    """From `tf`, where older robots repeat their mounts, and from `tf_static`."""
    topics = [topic for topic in storage.topics if topic.type in TRANSFORMS]
    # Among several robots, this one's are those in a namespace that also holds its odometry.
    own = [topic for topic in topics if odometry_topic.startswith(topic.name.rpartition("/")[0] + "/")]
    ordered = sorted(own or topics, key=lambda topic: len(topic.name))
    return [record for topic in ordered for record in islice(storage.records([topic]), OPENING_TRANSFORMS)]


def is_static(topic: Topic) -> bool:
    return topic.name.endswith("tf_static")


def frames_of(records: Iterable[Record], base: str = "", odom: str = "") -> Frames:
    frames = Frames(base, odom)
    for topic, _, message in records:
        frames.add(message.transforms, is_static(topic))
    return frames


def called(topics: list[Topic], name: str) -> list[Topic]:
    """Those with this name, in any namespace."""
    return [topic for topic in topics if f"/{topic.name}".endswith(f"/{name.lstrip('/')}")]


def listed(topics: list[Topic], at_most: int = 12) -> str:
    more = f" and {len(topics) - at_most} more" if len(topics) > at_most else ""
    return ", ".join(topic.name for topic in topics[:at_most]) + more
