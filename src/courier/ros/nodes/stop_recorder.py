"""The rolling recorder: it keeps the last minute in memory, and saves it at each emergency stop."""

import math
import shutil
import time
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from rclpy.qos import DurabilityPolicy
from rclpy.serialization import deserialize_message
from tf2_msgs.msg import TFMessage

from courier.core.messages import SafetyMode, SafetyState
from courier.core.profile import Profile
from courier.ros.nodes.recorder import Entry, Listener, bag_writer

BEFORE_S, AFTER_S = 60.0, 3.0  # the braking belongs to the story too
MAX_BYTES = 100_000_000  # past this the minute gets shorter
MAX_BAGS = 20
MAX_MOUNT_MESSAGES = 100


class StopRecorder(Listener):
    def __init__(self, profile: Profile, folder: Path, **options: Any) -> None:
        super().__init__(profile, wall_time=True, **options)
        self._folder = folder
        self._recent, self._bytes = deque[Entry](), 0
        self._latched: dict[str, deque[Entry]] = {}  # said once, perhaps long ago, and needed to read the rest
        self._cause, self._stop = "", (math.inf, "")

    def keep(self, entry: Entry) -> None:
        channel = entry.channel
        if channel.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL:
            most = MAX_MOUNT_MESSAGES if channel.msg_type is TFMessage else 1
            self._latched.setdefault(channel.topic_name, deque(maxlen=most)).append(entry)
            return
        self._recent.append(entry)
        self._bytes += len(entry.serialized)
        oldest_s = min(entry.time_s, self._stop[0]) - BEFORE_S
        while self._recent and (self._bytes > MAX_BYTES or self._recent[0].time_s < oldest_s):
            self._bytes -= len(self._recent.popleft().serialized)
        if self.carries(entry, SafetyState):
            state: Any = deserialize_message(entry.serialized, channel.msg_type)
            cause = state.cause if state.mode == SafetyMode.EMERGENCY_STOP and state.cause != "startup" else ""
            if cause and not self._cause:
                self._stop = min(self._stop, (entry.time_s, cause))
            self._cause = cause

    def look(self) -> None:
        super().look()
        if time.time() > self._stop[0] + AFTER_S:
            self._save()

    def run(self, stopping: Callable[[], bool]) -> None:
        super().run(stopping)
        self.look()
        if self._stop[1]:
            self._save()

    def since(self, begins_s: float) -> Iterator[Entry]:
        """What a bag that begins then must hold so far."""
        yield from (entry._replace(time_s=begins_s) for entries in self._latched.values() for entry in entries)
        yield from (entry for entry in self._recent if entry.time_s >= begins_s)

    def _save(self) -> None:
        (stopped_at, cause), self._stop = self._stop, (math.inf, "")
        word = cause if cause.isidentifier() else "stop"
        bag = self._folder / f"{time.strftime('%Y%m%d-%H%M%S', time.localtime(stopped_at))}-{word}"
        begins_s = self._recent[0].time_s if self._recent else stopped_at
        try:
            earlier = sorted(self._folder.glob("[0-9]*-[0-9]*-*"), key=lambda path: path.stat().st_mtime)
            for old in earlier[: 1 - MAX_BAGS]:
                shutil.rmtree(old)
            with bag_writer(bag) as write:
                for entry in self.since(begins_s):
                    write(entry)
        except OSError as error:  # a full disk is no reason to take the robot down
            shutil.rmtree(bag, ignore_errors=True)
            self.problem = f"the last stop was not saved: {error.strerror}"
        else:
            self.problem = ""
            self.get_logger().info(f"Saved {bag}")
