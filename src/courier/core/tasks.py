"""What a dispatcher and its robots tell each other. Each message holds the whole state, so any may be lost."""

from dataclasses import dataclass, field
from enum import StrEnum

from courier.core.geometry import Pose
from courier.core.messages import MissionStatus, Spot

LINK_TIMEOUT_S = 3.0  # after this long without a brief, a robot enters nothing that needs a lease


class Action(StrEnum):
    PICKUP = "pickup"
    DROPOFF = "dropoff"
    RETURN = "return"  # a parcel that could not be delivered, to its sender
    CHARGE = "charge"
    PARK = "park"


@dataclass(frozen=True)
class Task:
    """One stop. A robot does each id once, and a new id replaces whatever it was doing."""

    id: int
    action: Action
    place: Spot
    order: str = ""
    code: str = field(default="", repr=False)  # given with the pickup
    weight_kg: float = 0.0
    charge: float = 1.0  # to charge up to
    via: tuple[tuple[float, float], ...] = ()  # points on the ground floor to pass, in place of the shortest route
    open_s: float = 0.0  # for which it stands open there. With 0, as its own settings say


@dataclass(frozen=True)
class Brief:
    """From the dispatcher. With no task, the robot goes on with what it was doing."""

    task: Task | None = None
    leases: tuple[str, ...] = ()
    refused: tuple[str, ...] = ()  # what it would wait for in vain


@dataclass(frozen=True)
class Report:
    """The robot's answer to a brief. `task` is the last that it took on, and `status` says how that is going."""

    level: int
    pose: Pose  # NaN while it is lost
    charge: float
    task: int
    status: MissionStatus
    aboard: tuple[str, ...] = ()  # orders
    wants: tuple[str, ...] = ()  # the passages and places that it needs, or is not yet clear of
    holds: tuple[str, ...] = ()  # those of them that it has been given
    stopped: bool = False  # by a latched emergency stop
    taken_over: bool = False
    armed: bool = True
    compartments: int = 1
    payload_kg: float = 0.0  # the most that it takes. With 0, as the dispatcher's profile says
    ranges_m: tuple[float, ...] = ()  # for an operator: the nearest thing in equal sectors from straight ahead, or 0
