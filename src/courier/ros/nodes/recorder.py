"""Recording the graph as a rosbag2 in MCAP, with the definition of every message inside."""

import shutil
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.subscription import Subscription
from rosbags.interfaces import Qos, QosDurability, QosHistory, QosLiveliness, QosReliability, QosTime
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.rosbag2.storage_mcap import McapWriter
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore
from rosgraph_msgs.msg import Clock
from tf2_msgs.msg import TFMessage

from courier.autonomy.schedule import Metronome, sensed
from courier.core.errors import RunError
from courier.core.profile import Profile
from courier.core.readings import CLOUDS, Image
from courier.ros.conversion import fields
from courier.ros.nodes.base import CourierNode, arrivals
from courier.ros.topics import ALL_LATCHED, BEST_EFFORT, CLOCK, DEEP, DIAGNOSTICS, LATCHED, base_command, type_name

LOOK_PERIOD_S, FLUSH_S = 0.25, 1.0


class Entry(NamedTuple):
    time_s: float
    channel: Subscription
    serialized: bytes


class Listener(CourierNode, ABC):
    """Hears all that is worth recording. Codes are on no topic.

    It leaves out the camera, which a simulator would have to render all the time, and which would fill a robot's disk.
    So would a real robot's depth frames and point clouds.
    """

    def __init__(self, profile: Profile, wall_time: bool, name: str = "recorder", **options: Any) -> None:
        super().__init__(name, profile, **options)
        self._wall_time, self._now, ros = wall_time, 0.0, profile.ros
        left_out = Image, *(kind for kind in CLOUDS if wall_time or kind not in sensed(profile))
        recorded = [topic for kind, views in self.topics.items() if kind not in left_out for topic in views]
        driven = base_command(profile).ros_type
        self.driving = [ros.absolute(name) for name in (ros.topics.cmd_vel, ros.topics.muxed_cmd_vel) if name]
        wanted = [
            *((t.name, t.ros_type, LATCHED if t.sent_with is LATCHED else DEEP) for t in recorded),
            *((name, driven, DEEP) for name in self.driving),
            (DIAGNOSTICS, DiagnosticArray, DEEP),
            (ros.absolute(ros.topics.tf), TFMessage, DEEP),
            (ros.absolute(ros.topics.tf_static), TFMessage, ALL_LATCHED),
        ]
        once_each = {self.resolve_topic_name(name): (ros_type, qos) for name, ros_type, qos in wanted}
        inboxes = {name: self.inbox(ros_type, name, qos, raw=True) for name, (ros_type, qos) in once_each.items()}
        self._channels = list(inboxes.values())
        self._channel_of = {kind: inboxes.get(self.resolve_topic_name(of[0].name)) for kind, of in self.topics.items()}
        if wall_time:
            self.create_timer(LOOK_PERIOD_S, self.look)
        else:
            self.create_subscription(Clock, CLOCK, self._on_clock, BEST_EFFORT)
        self.problem = ""
        if name == "recorder":  # one that a user starts for a while is no part of the graph's health
            self.report_health(lambda: time.time() if wall_time else self._now, lambda: self.problem)

    def _on_clock(self, clock: Clock) -> None:
        self._now = fields.seconds(clock.clock)
        self.look()

    def look(self) -> None:
        entries = (
            Entry(arrived_at if self._wall_time else self._now, channel, serialized)
            for channel in self._channels
            for serialized, arrived_at in arrivals(channel)
        )
        for entry in sorted(entries, key=lambda entry: entry.time_s):
            self.keep(entry)

    @abstractmethod
    def keep(self, entry: Entry) -> None:
        """Take each message, in the order of arrival."""

    def carries(self, entry: Entry, kind: type) -> bool:
        return entry.channel is self._channel_of[kind]


class Recorder(Listener):
    """Records everything from start to end."""

    def __init__(self, profile: Profile, folder: Path, wall_time: bool, **options: Any) -> None:
        super().__init__(profile, wall_time, **options)
        self._folder, self._bag = folder, ExitStack()
        self.counts: dict[str, int] = {}  # by topic

    def keep(self, entry: Entry) -> None:
        if self.problem:
            return
        try:
            self._write(entry)
        except OSError as error:
            if self._wall_time:  # a real drive cannot be repeated, so what there is of it stays
                raise RunError(f"Cannot write {self._folder}: {error.strerror}. What was recorded opens.") from None
            self.problem = f"the bag was deleted, to leave room for the results: {error.strerror}"
            with suppress(OSError):
                self._bag.close()
            shutil.rmtree(self._folder, ignore_errors=True)
        self.counts[entry.channel.topic_name] = self.counts.get(entry.channel.topic_name, 0) + 1

    def run(self, stopping: Callable[[], bool]) -> None:
        with self._bag:
            self._write = self._bag.enter_context(bag_writer(self._folder))
            super().run(stopping)
            self.look()


@contextmanager
def bag_writer(folder: Path) -> Iterator[Callable[[Entry], None]]:
    """Yields a function that writes an entry. If the process is killed, all but the last moment can be read."""
    shutil.rmtree(folder, ignore_errors=True)
    writer = Writer(folder, version=8, storage_plugin=StoragePlugin.MCAP)
    writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
    store, connections, flushes = _typestore(), dict[Subscription, Any](), Metronome(FLUSH_S)

    latest_s = 0.0

    def write(entry: Entry) -> None:
        # One may be read a look late, and a bag that has no index yet opens only if it is in order.
        nonlocal latest_s
        latest_s = latest_s if 0 < latest_s - entry.time_s < FLUSH_S else entry.time_s
        if (channel := entry.channel) not in connections:
            about = channel.topic_name, _defined(store, channel.msg_type)
            connections[channel] = writer.add_connection(*about, typestore=store, offered_qos_profiles=[_qos(channel)])
        writer.write(connections[channel], round(latest_s * 1e9), entry.serialized)
        if flushes.due(time.monotonic()) and isinstance(file := writer.storage, McapWriter) and file.chunk.bio.tell():
            file.close_chunk()
            file.bio.flush()

    with writer:
        yield write


@cache
def _typestore() -> Typestore:
    return get_typestore(Stores.ROS2_JAZZY)


def _qos(channel: Subscription) -> Qos:
    """How `ros2 bag play` is to publish it: reliably, which any subscriber accepts, and latched if it was."""
    heard, never = channel.qos_profile, QosTime(0, 0)
    kept = QosHistory.KEEP_LAST, heard.depth, QosReliability.RELIABLE, QosDurability(int(heard.durability))
    return Qos(*kept, never, never, QosLiveliness.AUTOMATIC, never, False)


def _defined(store: Typestore, ros_type: type) -> str:
    """The type's name, once the store knows it. Ours and a maker's are read from where their package is installed."""
    name = type_name(ros_type)
    if name not in store.types:
        package = name.partition("/")[0]
        shares = (prefix / "share" / package / "msg" for prefix in Path(str(sys.modules[package].__file__)).parents)
        for path in next(filter(Path.is_dir, shares)).glob("*.msg"):
            store.register(get_types_from_msg(path.read_text(), f"{package}/msg/{path.stem}"))
    return name
