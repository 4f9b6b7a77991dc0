"""The teleop stage's node."""

from courier.robot import Profile
from courier.ros.stage_node import StageNode
from courier.teleop.teleoperator import Teleoperator


class TeleopNode(StageNode):
    def __init__(self, teleoperator: Teleoperator, profile: Profile, wall_time: bool) -> None:
        super().__init__("teleop", teleoperator, profile, wall_time)
