"""All that a plug-in may import. Unlike the modules behind them, these names keep working from release to release."""

from courier.core.geometry import Pose, Twist, wrap
from courier.core.messages import Estimate, Goal, Leg, NavCommand, Obstacles, People, Route, SpeedCap
from courier.core.profile import Profile
from courier.core.readings import Bumper, Fix, Message, Odometry
from courier.world.model import World

__all__ = [
    "Bumper",
    "Estimate",
    "Fix",
    "Goal",
    "Leg",
    "Message",
    "NavCommand",
    "Obstacles",
    "Odometry",
    "People",
    "Pose",
    "Profile",
    "Route",
    "SpeedCap",
    "Twist",
    "World",
    "wrap",
]
