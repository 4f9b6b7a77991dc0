"""Shadow mode's recorder: a bag of the whole drive, and a table of what the stack would command beside what was."""

import csv
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rclpy.serialization import deserialize_message

from courier.core.messages import BaseCommand, Floor, GoalRequest, InitialPose, PassageState, SafetyState
from courier.core.profile import Profile
from courier.core.readings import Estop, Ground, Illuminance, Odometry, StopRequest, Supervisor, Visibility
from courier.ros.conversion.base_messages import command_from_ros
from courier.ros.nodes.recorder import Entry, Recorder

TABLE = "shadow.csv"
COLUMNS = ("t", "would_v", "would_w", "commanded_v", "commanded_w", "v", "w", "mode", "cause")
FRESH_S = 0.5  # older than this, a command or a reading leaves its columns empty
# What the real driver is told, the shadow is told too.
_STOPS = Estop, StopRequest, Supervisor
RELAYED = (GoalRequest, InitialPose, Floor, *_STOPS, Ground, Visibility, Illuminance, PassageState)


class ShadowRecorder(Recorder):
    def __init__(self, profile: Profile, folder: Path, **options: Any) -> None:
        super().__init__(profile, folder / "bag", wall_time=True, **options)
        self._path = folder / TABLE
        self._commanded: Entry | None = None
        self._latest: dict[type, Entry] = {}
        for kind in RELAYED:
            topic = self.topics[kind][0]
            inward = self.create_publisher(topic.ros_type, topic.name, topic.sent_with)
            outside = profile.ros.absolute(topic.name)
            self.create_subscription(topic.ros_type, outside, inward.publish, topic.heard_with[-1])

    def keep(self, entry: Entry) -> None:
        super().keep(entry)
        if entry.channel.topic_name in self.driving:
            self._commanded = entry
        elif self.carries(entry, BaseCommand):
            self._table.writerow(self._row(entry))
        for kind in (Odometry, SafetyState):
            if self.carries(entry, kind):
                self._latest[kind] = entry

    def _row(self, own: Entry) -> list[object]:
        def fresh(entry: Entry | None) -> Any:
            is_fresh = entry and own.time_s - entry.time_s < FRESH_S
            return deserialize_message(entry.serialized, entry.channel.msg_type) if entry and is_fresh else None

        odometry, state = fresh(self._latest.get(Odometry)), fresh(self._latest.get(SafetyState))
        cells: list[object] = [f"{own.time_s:.3f}"]
        for motion in (fresh(own), fresh(self._commanded), odometry and odometry.twist.twist):
            cells += [round(part, 4) for part in command_from_ros(BaseCommand, motion).twist] if motion else ["", ""]
        return cells + ([state.mode, state.cause] if state else ["", ""])

    def run(self, stopping: Callable[[], bool]) -> None:
        with self._path.open("w", buffering=1, newline="") as file:  # by the line, so that it can be watched
            self._table = csv.writer(file, lineterminator="\n")
            self._table.writerow(COLUMNS)
            super().run(stopping)
