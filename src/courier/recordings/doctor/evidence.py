"""What the checks look at, and how it is gathered from a bag. `ros/doctor_node.py` gathers it from a graph."""

import math
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from courier.errors import InputError
from courier.geometry import Array
from courier.messages import BaseCommand
from courier.readings import Message
from courier.recordings import decoding
from courier.recordings.commands import IN_TRANSIT_S, command_topic
from courier.recordings.decoding import frame_name
from courier.recordings.drive import Drive, span_of
from courier.recordings.frames import Frames, placed
from courier.recordings.sensors import SENSORS, called, frames_of, opening_transforms
from courier.recordings.storage import Record, Storage, Topic
from courier.robot import Mount, Profile, TiltedMount
from courier.settings import Settings

MOUNT_KEYS = {"scan": "lidar", "imu": "imu", "fix": "gnss"}  # each sensor's name in a profile
AS_IT_LIES = TiltedMount(frame="")


@dataclass(frozen=True)
class Patient:
    """If the user gave no profile, `profile` is the default one, and says nothing of names or which sensors exist."""

    profile: Profile
    settings: Settings
    has_profile: bool

    def wants(self, sensor: str) -> bool:
        return sensor == "odom" or not self.has_profile or getattr(self.profile, MOUNT_KEYS[sensor]) is not None

    def name_of(self, key: str) -> str:
        return self.profile.ros.absolute(getattr(self.profile.ros.topics, key))

    def choose(self, topics: Collection[Topic]) -> dict[str, Topic]:
        """For each sensor the topic that the profile names, or else the likeliest other one of its type."""
        chosen = {}
        for key, sensor in SENSORS.items():
            fitting = sorted((t for t in topics if t.type == sensor.type), key=lambda t: (len(t.name), t.name))
            named = [topic for topic in fitting if f"/{topic.name.lstrip('/')}" == self.name_of(key)]
            inside = [topic for topic in fitting if topic.name.startswith(f"/{self.profile.ros.namespace}/")] or fitting
            if fitting and self.wants(key):
                chosen[key] = (named or called(inside, getattr(self.profile.ros.topics, key)) or inside)[0]
        return chosen


@dataclass
class Stream:
    """One sensor's readings as it sent them, with the IMU's in its own axes, and when each arrived."""

    topic: Topic
    frame: str = ""
    child_frame: str = ""
    readings: list[Any] = field(default_factory=list)
    arrivals: list[float] = field(default_factory=list)

    @property
    def stamps(self) -> Array:
        return np.array([reading.stamp for reading in self.readings])

    @property
    def age_s(self) -> float:
        """How old a stamp usually is on arrival."""
        return float(np.median(self.arrivals - self.stamps))


class End(NamedTuple):
    """A publisher or a subscriber on a live graph."""

    topic: Topic
    node: str
    publishes: bool
    reliable: bool
    ours: bool


class Mismatch(NamedTuple):
    """Two nodes whose QoS keeps them apart. One of them may be a node of the stack that has yet to start."""

    topic: str
    publisher: str
    subscriber: str
    reason: str


@dataclass
class Evidence:
    patient: Patient
    topics: Collection[Topic] = ()  # all that are published
    streams: dict[str, Stream] = field(default_factory=dict)  # by the keys of `SENSORS`
    frames: Frames = field(default_factory=Frames)
    command_topic: Topic | None = None
    commands: list[BaseCommand] = field(default_factory=list)  # stamped as they arrived
    recorded_commanders: int = 0
    ends: list[End] | None = None  # None in a bag
    mismatches: list[Mismatch] = field(default_factory=list)

    def hear(self, key: str, record: Record) -> None:
        message, lidar = record.message, self.patient.profile.lidar
        if key not in self.streams:
            frame, child_frame = message.header.frame_id, getattr(message, "child_frame_id", "")
            self.streams[key] = Stream(record.topic, frame_name(frame), frame_name(child_frame))
        self.streams[key].readings.append(decoding.decoders(lidar, AS_IT_LIES)[key](message))
        self.streams[key].arrivals.append(record.recorded_s)

    @property
    def frame_names(self) -> tuple[str, str]:
        """Of the base and of the odometry."""
        odometry, given = self.streams.get("odom"), self.patient.profile.ros.frames
        return (odometry.child_frame or given.base, odometry.frame) if odometry else (given.base, given.odom)

    def placement(self, key: str) -> Array | None:
        """The 4×4 pose of a sensor in the base frame, by the transforms."""
        return self.frames.placement(self.streams[key].frame)

    def mount(self, key: str) -> Any:
        """Where the stack would take the lidar or the IMU to be."""
        profile, pose = self.patient.profile, self.placement(key)
        mount: Mount = getattr(profile, MOUNT_KEYS[key])
        if pose is None or not profile.ros.mounts_from_tf:
            return mount
        try:
            return placed(mount, self.streams[key].frame, pose)
        except InputError:  # a lidar that is tilted, which a check names
            return mount

    @cached_property
    def drive(self) -> Drive | None:
        """Everything on the clock of the arrivals, so that a wrong clock is one fault and not many."""
        drive = Drive([*self.commands, *(reading for each in self.streams.values() for reading in _retimed(each))])
        return drive if len(drive.stamps) > 2 else None


def _retimed(stream: Stream) -> Iterator[Message]:
    stamps, age_s = stream.stamps, stream.age_s
    if np.mean(np.diff(stamps, prepend=-math.inf) > 0) < 0.9:
        stamps = np.array(stream.arrivals)
    elif not -IN_TRANSIT_S < age_s < 3 * IN_TRANSIT_S:
        stamps = stamps + age_s
    return (replace(reading, stamp=stamp) for reading, stamp in zip(stream.readings, stamps.tolist(), strict=True))


def from_bag(path: Path, patient: Patient, skip_s: float = 0.0, cmd_vel: str | None = None) -> Evidence:
    with closing(Storage(path)) as storage:
        if not storage.topics:
            raise InputError(f"The bag {storage.path} holds no messages.")
        span_s, evidence = span_of(storage, skip_s), Evidence(patient, list(storage.topics))
        keys: Mapping[Topic, str] = {topic: key for key, topic in patient.choose(storage.topics).items()}
        for record in storage.records(keys, span_s):
            evidence.hear(keys[record.topic], record)
        odometry = evidence.streams.get("odom") or Stream(Topic(patient.name_of("odom"), ""))
        evidence.frames = frames_of(opening_transforms(storage, odometry.topic.name), *evidence.frame_names)
        # A multiplexer's output would hide both the type that the base takes and a second publisher.
        unmuxed = patient.profile.changed(ros={"topics": {"muxed_cmd_vel": None}})
        if topic := command_topic(storage, unmuxed.ros, cmd_vel):
            evidence.command_topic, evidence.recorded_commanders = topic, storage.publishers(topic)
            evidence.commands = [as_it_arrived(record) for record in storage.records([topic], span_s)]
    return evidence


def as_it_arrived(record: Record) -> BaseCommand:
    return BaseCommand(record.recorded_s, decoding.commanded_twist(record.message))
