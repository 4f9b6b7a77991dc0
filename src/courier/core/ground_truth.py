"""What really happened."""

from dataclasses import dataclass, field

import numpy as np

from courier.core.geometry import Array, Pose, Twist
from courier.core.readings import Message

PERSON_RADIUS_M = 0.2  # in the crowd benchmarks, as is usual there, and for all gaps that are scored


@dataclass(frozen=True)
class Truth(Message):
    """One robot's true state in the map frame. Energy and contacts are totals so far."""

    pose: Pose
    twist: Twist
    clearance_m: float  # from the body to the nearest fixed thing
    energy_wh: float
    contacts: int
    at_fault_contacts: int
    people_ids: Array
    people_positions: Array
    level: int = 0
    vehicles: Array = field(default_factory=lambda: np.empty((0, 5)))  # rows of x, y, yaw, length and width
    falls: int = 0
