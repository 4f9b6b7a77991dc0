"""Recording the graph as a rosbag2 in MCAP, with the definition of every message inside."""

import shutil
from collections.abc import Callable
from pathlib import Path

import campus_courier
from diagnostic_msgs.msg import DiagnosticArray
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore
from rosgraph_msgs.msg import Clock
from tf2_msgs.msg import TFMessage

from courier.readings import Image
from courier.robot import Profile
from courier.ros import fields
from courier.ros.node import CourierNode, waiting
from courier.ros.topics import BEST_EFFORT, CLOCK, DIAGNOSTICS, LATCHED, STATIC_TF


class Recorder(CourierNode):
    """It leaves out the camera, which would otherwise have to render all the time. Codes are on no topic."""

    def __init__(self, profile: Profile, folder: Path) -> None:
        super().__init__("recorder", profile)
        self._folder, self._scratch = folder, folder.with_name(f".{folder.name}.partial")
        shutil.rmtree(self._scratch, ignore_errors=True)
        self._writer = Writer(self._scratch / folder.name, version=8, storage_plugin=StoragePlugin.MCAP)
        self._writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
        self._writer.open()
        self._typestore, self._now = _typestore(), 0.0
        self._connections: dict[str, object] = {}

        recorded = [topic for kind, views in self.topics.items() if kind is not Image for topic in views]
        types = {topic.name: topic.ros_type for topic in recorded}
        latched = {STATIC_TF, *(topic.name for topic in recorded if topic.sent_with is LATCHED)}
        self._channels = {}
        for name, ros_type in (types | {DIAGNOSTICS: DiagnosticArray, STATIC_TF: TFMessage}).items():
            qos = LATCHED if name in latched else BEST_EFFORT
            self._channels[name] = self.create_subscription(
                ros_type, name, lambda _: None, qos, callback_group=self.unwatched, raw=True
            )
        self.create_subscription(Clock, CLOCK, self._on_clock, BEST_EFFORT)
        self.report_health(lambda: self._now)

    def _on_clock(self, clock: Clock) -> None:
        self._now = fields.seconds(clock.clock)
        self._record()

    def _record(self) -> None:
        for name, channel in self._channels.items():
            for serialized in waiting(channel):
                self._write(name, channel.msg_type, serialized)

    def _write(self, name: str, ros_type: type, serialized: bytes) -> None:
        if name not in self._connections:
            type_name = f"{ros_type.__module__.partition('.')[0]}/msg/{ros_type.__name__}"
            topic = self.resolve_topic_name(name)
            self._connections[name] = self._writer.add_connection(topic, type_name, typestore=self._typestore)
        self._writer.write(self._connections[name], round(self._now * 1e9), serialized)  # type: ignore[arg-type]

    def run(self, stopping: Callable[[], bool]) -> None:
        try:
            super().run(stopping)
            self._record()
        finally:
            self._writer.close()
            shutil.rmtree(self._folder, ignore_errors=True)
            (self._scratch / self._folder.name).rename(self._folder)
            self._scratch.rmdir()


def _typestore() -> Typestore:
    store = get_typestore(Stores.ROS2_JAZZY)
    shares = (prefix / "share" / "campus_courier" / "msg" for prefix in Path(campus_courier.__file__).parents)
    for path in next(filter(Path.is_dir, shares)).glob("*.msg"):
        store.register(get_types_from_msg(path.read_text(), f"campus_courier/msg/{path.stem}"))
    return store
