"""A recording as a robot profile and a stream of readings."""

import logging
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path
from statistics import median
from typing import Any, Self

import numpy as np

from courier.autonomy.intake.intake import Intake
from courier.core.errors import InputError
from courier.core.files import write_yaml
from courier.core.messages import BaseCommand
from courier.core.profile import Gnss, Profile, TiltedMount, load_profile
from courier.core.readings import Message, Scan
from courier.core.settings import Settings
from courier.recordings import decoding
from courier.recordings.clouds import flattener
from courier.recordings.commands import command_topic, timed_commands
from courier.recordings.decoding import frame_name
from courier.recordings.drive import Drive, span_of
from courier.recordings.frames import placed
from courier.recordings.sensors import CLOUD, find_topics, frames_of, is_static, opening_transforms, other_scans
from courier.recordings.storage import Record, Span, Storage, Topic

OPENING = 25  # so many of a topic's first messages show its frame, its clock and which way is up
OTHER_CLOCK_S = 10.0  # no sensor is this late, so its stamps count from another zero
MAX_IMU_TILT_DEG = 45.0
ROLL_AND_PITCH = {"+x": "0,-90", "-x": "0,90", "+y": "90,0", "-y": "-90,0", "+z": "0,0", "-z": "180,0"}  # by up axis


@dataclass(frozen=True)
class Choices:
    """What a user may say about a bag. `topics` has the keys of `SENSORS`; what it leaves open is found by type."""

    profile: Profile = field(default_factory=load_profile)
    topics: Mapping[str, str | None] = field(default_factory=dict)
    imu_mount: tuple[float, float, float] | None = None  # roll, pitch and yaw in degrees; it outranks the bag's


class Bag:
    """An open bag, for a `with`. It must hold the `SENSORS` in `needs`. With no odometry, the lidar is the base.

    `topics` has the topic of each sensor in use. `profile` has the bag's mounts, and no IMU or GNSS that it lacks.
    """

    def __init__(self, path: Path | str, choices: Choices | None = None, needs: tuple[str, ...] = ("odom",)) -> None:
        self.storage = Storage(Path(path))
        self.path = self.storage.path
        self._read = 0
        try:
            self._index(choices or Choices(), needs)
        except BaseException:
            self.storage.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.storage.close()

    @property
    def counts(self) -> dict[str, int]:
        """How many messages each sensor has."""
        return {key: self.storage.topics[topic] for key, topic in self.topics.items()}

    @property
    def share_read(self) -> float:
        """How far `readings` has come, from 0 to 1."""
        return min(1.0, self._read / self._total)

    def readings(self, span_s: Span | None = None) -> Iterator[Message]:
        """`Odometry`, `Imu`, `Fix` and `Scan` in recorded order. Their stamps need not increase."""
        self._read, intake, told = 0, Intake(self.profile), set[str]()
        for reading, arrived_s in self._decoded(self._keys, span_s):
            self._read += 1
            if admitted := intake.admit(reading, arrived_s):
                yield admitted
            for name in intake.faults.keys() - told:
                told.add(name)
                logging.warning(f"In the bag, {intake.faults[name]}.")
        if self._read < self._total and not span_s:
            logging.warning(f"The bag's index lists {self._total} readings, but it holds only {self._read}.")

    def drive(self, skip_s: float = 0.0, cmd_vel: str | None = None) -> tuple[Drive, dict[str, Topic]]:
        """The readings and the commands as arrays, and the topics that they came from."""
        span_s, topic = span_of(self.storage, skip_s), command_topic(self.storage, self.profile.ros, cmd_vel)
        if not topic:
            return Drive(self.readings(span_s)), self.topics
        return Drive(chain(self._commands(topic, span_s), self.readings(span_s))), self.topics | {"cmd_vel": topic}

    def _commands(self, topic: Topic, span_s: Span) -> list[BaseCommand]:
        odometry = self.storage.records([self.topics["odom"]], span_s)
        clocks = [(r.recorded_s, decoding.stamp_of(r.message) or r.recorded_s + self._ahead_s) for r in odometry]
        return timed_commands(list(self.storage.records([topic], span_s)), np.array(clocks)) if clocks else []

    def first(self, sensor: str, fits: Callable[[Any], bool] = bool) -> Any:
        """The first reading of one of `SENSORS` that fits, or None. Ask before `readings`, not during it."""
        keys = {self.topics[sensor]: sensor} if sensor in self.topics else {}
        return next((reading for reading, _ in self._decoded(keys) if fits(reading)), None)

    def save_settings(self, folder: Path, settings: Settings, seed: int, **more: object) -> None:
        """Write what a result was made from, with the topics and mounts as they were resolved."""
        source = {"bag": str(self.path.resolve()), "topics": {key: topic.name for key, topic in self.topics.items()}}
        resolved = {"profile": self.profile.model_dump(mode="json"), "settings": settings.model_dump(mode="json")}
        write_yaml(folder / "settings.yaml", source | {"seed": seed} | more | resolved)

    def _decoded(self, keys: Mapping[Topic, str], span_s: Span | None = None) -> Iterator[tuple[Message, float]]:
        """Each reading, and when it arrived by the odometry's clock."""
        # Until the first transform of a frame is reached, that one counts. A span may begin after the last.
        opening = self._transforms if span_s and span_s[0] else reversed(self._transforms)
        frames = frames_of(opening, self._frames.base, self._frames.odom)
        for record in self.storage.records([*keys, *self._followed * ("scan" in keys.values())], span_s):
            if not (key := keys.get(record.topic)):
                frames.add(record.message.transforms, is_static(record.topic))
                continue
            reading = self._decoders[key](record.message)
            if isinstance(reading, Scan):  # by its own stamp, as tf2 would
                reading = frames.located(reading)
            if not reading.stamp:
                reading = replace(reading, stamp=record.recorded_s + self._ahead_s)
            elif shift_s := self._shifts_s[key]:
                reading = replace(reading, stamp=reading.stamp + shift_s)
            yield reading, record.recorded_s + self._ahead_s

    def _index(self, choices: Choices, needs: tuple[str, ...]) -> None:
        self.topics = find_topics(self.storage, choices.profile, choices.topics, needs)
        openings = {key: list(islice(self.storage.records([topic]), OPENING)) for key, topic in self.topics.items()}
        for key, opening in openings.items():
            if not opening:
                topic = self.topics[key].name
                raise InputError(f"The bag {self.path} is damaged: it lists messages on {topic}, but holds none.")
        mounts = self._mounts(openings, choices)
        if mounts["imu"] and not self._is_upright(openings["imu"], mounts["imu"], bool(choices.imu_mount)):
            mounts["imu"] = None
            del self.topics["imu"]
        self.profile = choices.profile.model_copy(update=mounts)
        self._decoders = decoding.decoders(mounts["lidar"], mounts["imu"])
        if "scan" in self.topics and self.topics["scan"].type == CLOUD:
            self._decoders["scan"] = flattener(self.profile)
        self._ahead_s = _ahead_s(openings.get("odom") or openings["scan"]) or 0.0
        self._shifts_s = {key: self._shift_s(openings[key]) for key in self.topics}
        self._keys = {topic: key for key, topic in self.topics.items()}
        if "scan" in self.topics and self.topics["scan"].type != CLOUD and not choices.topics.get("scan"):
            self._keys |= dict.fromkeys(other_scans(self.profile, self.storage.topics), "scan")
        self._total = sum(self.storage.topics[topic] for topic in self._keys)

    def _mounts(self, openings: Mapping[str, list[Record]], choices: Choices) -> dict[str, Any]:
        """For each field of the profile, the mount from the bag's transforms, or else the profile's own."""
        profile, (topic, _, first) = choices.profile, (openings.get("odom") or openings["scan"])[0]
        own = frame_name(first.header.frame_id)
        base, odom = (frame_name(first.child_frame_id), own) if "odom" in openings else (own, "")
        self._transforms = opening_transforms(self.storage, topic.name) if profile.ros.mounts_from_tf else []
        self._frames = frames = frames_of(self._transforms, base, odom)
        heard = {key: [frame_name(each.message.header.frame_id) for each in openings[key]] for key in openings}
        # `tf` is long to read, so it is followed only if a lidar needs it.
        may_move = not all(map(frames.is_static, heard.get("scan", ())))
        self._followed = list({each.topic for each in self._transforms if may_move or is_static(each.topic)})
        mounts: dict[str, Any] = {"lidar": profile.lidar, "imu": None, "gnss": None}
        for key, name, mount in (
            ("scan", "lidar", profile.lidar),
            ("imu", "imu", profile.imu or TiltedMount(frame="imu")),
            ("fix", "gnss", profile.gnss or Gnss(frame="gnss", rate_hz=1)),
        ):
            if key in openings:
                frame = frames.main_lidar(heard[key], mount.frame) if key == "scan" else heard[key][0]
                pose = frames.placement(frame)
                mounts[name] = mount if pose is None else placed(mount, frame, pose)
                if pose is None and key == "scan" and frame != mount.frame and len(lidars := set(heard[key])) > 1:
                    raise InputError(
                        f"The bag {self.path} has scans from {', '.join(sorted(lidars))}, and no transform to any. "
                        "Give a --profile whose lidar has the frame and mount of one, or --scan none."
                    )
                if pose is None and key == "scan" and profile.ros.mounts_from_tf:
                    logging.warning(f"The bag does not say where '{frame}' is, so the profile's lidar mount is used.")
        if choices.imu_mount and mounts["imu"]:
            angles = dict(zip(("roll_deg", "pitch_deg", "yaw_deg"), choices.imu_mount, strict=True))
            mounts["imu"] = TiltedMount(**mounts["imu"].model_dump() | angles | {"upside_down": False})
        return mounts

    def _is_upright(self, opening: list[Record], mount: TiltedMount, insisted: bool) -> bool:
        """Whether to trust the mount. With a wrong one, the gyro would report some other turn than the robot's."""
        force = np.median([decoding.imu_from_ros(record.message, mount).acceleration for record in opening], axis=0)
        size = math.hypot(*force)
        if not size > 5 or force[2] > size * math.cos(math.radians(MAX_IMU_TILT_DEG)):
            return True
        sensed = mount.from_base(tuple(force))
        axis = int(np.argmax(np.abs(sensed)))
        up = "-+"[int(sensed[axis] > 0)] + "xyz"[axis]
        logging.warning(
            f"Gravity shows that the IMU's {up} axis points up, which does not fit its mount"
            f"{'' if insisted else ', so it is left out'}. Try --imu-mount {ROLL_AND_PITCH[up]},0"
        )
        return insisted

    def _shift_s(self, opening: list[Record]) -> float:
        """What to add to a topic's stamps to bring them to the odometry's clock."""
        ahead_s = _ahead_s(opening)
        if ahead_s is None or abs(shift_s := self._ahead_s - ahead_s) < OTHER_CLOCK_S:
            return 0.0
        topic = opening[0].topic.name
        logging.warning(f"{topic} is stamped by another clock than the odometry, so it is moved by {shift_s:+.1f} s.")
        return shift_s


def _ahead_s(records: list[Record]) -> float | None:
    """How far the stamps are ahead of the recorder's clock, if there are any."""
    gaps = [stamp - record.recorded_s for record in records if (stamp := decoding.stamp_of(record.message))]
    return median(gaps) if gaps else None
