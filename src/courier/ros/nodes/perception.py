"""The perception stage's node. It subscribes to the camera only while the stage looks for markers."""

from typing import Any

from courier.autonomy.perception.perceiver import Perceiver
from courier.autonomy.schedule import FRAMES
from courier.core.profile import Profile
from courier.core.readings import Message
from courier.ros.nodes.stage import StageNode


class PerceptionNode(StageNode):
    def __init__(self, perceiver: Perceiver, profile: Profile, wall_time: bool, **options: Any) -> None:
        self._perceiver, self._subscribed = perceiver, False
        super().__init__("perception", perceiver, profile, wall_time, **options)

    def collect(self, kind: type[Message]) -> None:
        if self._subscribed or kind not in FRAMES:
            super().collect(kind)

    def step(self) -> None:
        super().step()
        if self._subscribed != self._perceiver.is_looking:
            self._subscribed = self._perceiver.is_looking
            for kind in FRAMES:
                (self.collect if self._subscribed else self.stop_collecting)(kind)
