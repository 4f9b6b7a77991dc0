"""What the checks look at, and how it is gathered from a bag. `ros/nodes/doctor.py` gathers it from a graph."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from courier.autonomy.intake.faults import Fault
from courier.autonomy.intake.inertia import WEIGHTLESS
from courier.autonomy.intake.intake import Intake
from courier.core.errors import InputError
from courier.core.geometry import Array
from courier.core.messages import BaseCommand
from courier.core.profile import Mount, Profile, TiltedMount
from courier.core.readings import DepthCloud, DepthImage, Imu, Message, Scan
from courier.core.settings import Settings
from courier.recordings import decoding
from courier.recordings.clouds import flattener
from courier.recordings.commands import IN_TRANSIT_S, command_topic
from courier.recordings.cross_checks import gyro_turning
from courier.recordings.decoding import frame_name
from courier.recordings.doctor.findings import Finding, Verdict, is_known
from courier.recordings.drive import Drive, span_of
from courier.recordings.frames import Frames, placed
from courier.recordings.sensors import CLOUD, SENSORS, Sensor, called, frames_of, opening_transforms, other_scans
from courier.recordings.storage import Record, Storage, Topic

MOUNT_KEYS = {"scan": "lidar", "imu": "imu", "fix": "gnss"}  # each sensor's name in a profile
OTHER_SCAN = "other_scan"  # from one of the profile's `other_lidars`
AS_IT_LIES = TiltedMount(frame="")
DEPTH_SAMPLES = 5
LASTING_SHARE = 0.05  # of the recording


@dataclass(frozen=True)
class Patient:
    """If the user gave no profile, `profile` is the default one, and says nothing of names or which sensors exist."""

    profile: Profile
    settings: Settings
    has_profile: bool

    @property
    def sensors(self) -> dict[str, Sensor]:
        """Its depth camera's are by their keys in `ros.topics`."""
        depth = self.profile.depth if self.has_profile else None
        own = {"scan": Sensor("3D lidar's points", CLOUD)} if self.profile.lidar.is_3d else {}
        if depth and depth.sends == "points":
            own["depth_points"] = Sensor("depth points", CLOUD)
        elif depth:
            own["depth_image"] = Sensor("depth frames", "sensor_msgs/msg/Image")
            own["depth_info"] = Sensor("depth camera's calibrations", "sensor_msgs/msg/CameraInfo")
        return SENSORS | own

    def topic_key(self, sensor: str) -> str:
        return "points" if sensor == "scan" and self.profile.lidar.is_3d else sensor

    def wants(self, sensor: str) -> bool:
        return sensor not in MOUNT_KEYS or not self.has_profile or getattr(self.profile, MOUNT_KEYS[sensor]) is not None

    def name_of(self, key: str) -> str:
        return self.profile.ros.absolute(getattr(self.profile.ros.topics, self.topic_key(key)))

    def choose(self, topics: Collection[Topic]) -> dict[str, Topic]:
        """For each sensor the topic that the profile names, or else the likeliest other one of its type."""
        chosen, topics = {}, set(topics).difference(other_scans(self.profile, topics))
        for key, sensor in self.sensors.items():
            fitting = sorted((t for t in topics if t.type == sensor.type), key=lambda t: (len(t.name), t.name))
            if key not in SENSORS or sensor.type == CLOUD:  # a colour camera, or the stack itself, has such topics too
                is_depth = key.startswith("depth")
                fitting = [
                    t
                    for t in fitting
                    if f"/{t.name.lstrip('/')}" == self.name_of(key)
                    or ("depth" in t.name if is_depth else "point" in t.name and "depth" not in t.name)
                ]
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
    other_lidars: dict[str, Stream] = field(default_factory=dict)  # by frame
    depth_samples: list[DepthImage | DepthCloud] = field(default_factory=list)
    frames: Frames = field(default_factory=Frames)
    command_topic: Topic | None = None
    commands: list[BaseCommand] = field(default_factory=list)  # stamped as they arrived
    recorded_commanders: int = 0
    ends: list[End] | None = None  # None in a bag
    mismatches: list[Mismatch] = field(default_factory=list)

    def hear(self, key: str, record: Record) -> None:
        message = record.message
        frame, child_frame = frame_name(message.header.frame_id), frame_name(getattr(message, "child_frame_id", ""))
        stream = Stream(record.topic, frame, child_frame)
        stream = (
            self.other_lidars.setdefault(frame, stream) if key == OTHER_SCAN else self.streams.setdefault(key, stream)
        )
        if key == "scan" and frame != stream.frame:
            stream = self.other_lidars.setdefault(frame, Stream(record.topic, frame))
        reading = self._decoders[key](message)
        if isinstance(reading, DepthImage | DepthCloud):  # too large to keep them all
            is_sampled = len(stream.readings) % DEPTH_SAMPLES == 0 and len(self.depth_samples) < DEPTH_SAMPLES
            self.depth_samples += [reading] * is_sampled
            reading = Message(reading.stamp)
        stream.readings.append(reading)
        stream.arrivals.append(record.recorded_s)

    @cached_property
    def _decoders(self) -> dict[str, Callable[[Any], Message]]:
        profile = self.patient.profile
        own = {"depth_image": decoding.depth_from_ros, "depth_info": decoding.depth_info_from_ros}
        own |= {"depth_points": partial(decoding.cloud_from_ros, DepthCloud)}
        own |= {OTHER_SCAN: partial(decoding.scan_from_ros, profile.lidars[-1])}
        return (
            decoding.decoders(profile.lidar, AS_IT_LIES)
            | own
            | ({"scan": flattener(profile)} if profile.lidar.is_3d else {})
        )

    def place(self) -> None:
        """Once the transforms are in, take the base frame and the main lidar as the stack would."""
        odometry, given = self.streams.get("odom") or Stream(Topic("", "")), self.patient.profile.ros.frames
        self.frames.base, self.frames.odom = odometry.child_frame or given.base, odometry.frame
        if first := self.streams.get("scan"):
            self.other_lidars[first.frame] = first
            sharing = [frame for frame, each in self.other_lidars.items() if each.topic == first.topic]
            main = self.frames.main_lidar(sharing, self.patient.profile.lidar.frame)
            self.streams["scan"] = self.other_lidars.pop(main)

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

    @cached_property
    def usual_force(self) -> Array:
        """In the IMU's axes."""
        forces = np.array([imu.acceleration for imu in self.streams["imu"].readings])
        forces = forces[np.isfinite(forces).all(axis=1)]
        return np.median(forces, axis=0) if len(forces) else np.zeros(3)

    @cached_property
    def up_axis(self) -> Array:
        """In the IMU's axes: as gravity says, but pointing the way that the mount does if the two are opposed."""
        force, by_mount = self.usual_force, np.array(self.mount("imu").rotation[2])
        size = np.linalg.norm(force)
        return force / size if size > WEIGHTLESS and not is_negated(force / size, by_mount, self.drive) else by_mount

    @cached_property
    def told(self) -> dict[str, Finding]:
        """What the intake makes of the readings, by name. A fault that came and went is only a warning."""
        intake, found, lasted = Intake(self.patient.profile, merges_scans=False), dict[str, Fault](), Counter[str]()
        streams = *self.streams.values(), *self.other_lidars.values()
        readings = sorted((reading for each in streams for reading in _retimed(each)), key=lambda each: each.stamp)
        for reading in readings:
            intake.admit(self._mounted(reading), reading.stamp)
            found |= intake.faults
            lasted.update(intake.faults.keys())
        told = {}
        for name, (text, fix) in found.items():
            is_lasting = name in intake.faults or lasted[name] > LASTING_SHARE * len(readings)
            verdict = Verdict.FAULT if is_lasting and name != "imu.no_gravity" else Verdict.WARNING
            subject, cause = name.partition(" ")[0].split(".")
            told[name] = Finding(verdict, subject, cause, f"{text[0].upper()}{text[1:]}.", fix)
        return told

    def _mounted(self, reading: Message) -> Message:
        """The IMU is stood upright, so that a wrong mount is one fault and not many."""
        if isinstance(reading, Imu):
            up, force = self.up_axis, np.nan_to_num(reading.acceleration, posinf=0, neginf=0)
            upright = math.hypot(*(force - up * (up @ force))), 0.0, abs(float(up @ force))
            return replace(reading, rate=(0.0, 0.0, float(up @ reading.rate)), acceleration=upright)
        if isinstance(reading, Scan) and self.patient.profile.ros.mounts_from_tf:
            return replace(reading, mount=self.frames.lidar_mount(reading.frame))
        return reading


def is_negated(up: Array, by_mount: Array, drive: Drive | None) -> bool:
    """Whether the gyro bears the mount out, against an accelerometer that says it is upside down."""
    return bool(drive and up @ by_mount < -0.9 and is_known(r := gyro_turning(drive, by_mount).ratio) and r.value > 0.3)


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
        keys = {topic: key for key, topic in patient.choose(storage.topics).items()}
        keys |= dict.fromkeys(other_scans(patient.profile, storage.topics), OTHER_SCAN)
        for record in storage.records(keys, span_s):
            evidence.hear(keys[record.topic], record)
        odometry = evidence.streams["odom"].topic.name if "odom" in evidence.streams else patient.name_of("odom")
        evidence.frames = frames_of(opening_transforms(storage, odometry))
        evidence.place()
        # A multiplexer's output would hide both the type that the base takes and a second publisher.
        unmuxed = patient.profile.changed(ros={"topics": {"muxed_cmd_vel": None}})
        if topic := command_topic(storage, unmuxed.ros, cmd_vel):
            evidence.command_topic, evidence.recorded_commanders = topic, storage.publishers(topic)
            evidence.commands = [as_it_arrived(record) for record in storage.records([topic], span_s)]
    return evidence


def as_it_arrived(record: Record) -> BaseCommand:
    return BaseCommand(record.recorded_s, decoding.commanded_twist(record.message))
