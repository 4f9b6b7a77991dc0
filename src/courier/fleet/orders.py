"""An order: what was asked for, and how far it has come. Times are seconds on the fleet's clock."""

import math
from dataclasses import dataclass, field
from enum import StrEnum

from courier.core.codes import check_code
from courier.core.errors import InputError
from courier.core.messages import Spot

USUAL_WEIGHT_KG = 1.0
MAX_AHEAD_S = 366 * 86_400
MAX_CHARACTERS = {"pickup": 200, "dropoff": 200, "id": 64, "key": 200, "note": 200}
CANCELLED = "cancelled"


class Conflict(InputError):
    """A request that is well formed, but at odds with an order that is already there."""


class Status(StrEnum):
    WAITING = "waiting"
    COLLECTING = "collecting"
    CANCELLING = "cancelling"  # until its robot confirms that it has not loaded the parcel
    ABOARD = "aboard"
    RETURNING = "returning"
    STRANDED = "stranded"  # aboard a robot that is out of service
    DELIVERED = "delivered"
    RETURNED = "returned"
    CANCELLED = "cancelled"
    FAILED = "failed"


@dataclass(frozen=True)
class Request:
    """An order as someone gives it, with places by name or as x,y. A `key` that is given twice orders once."""

    pickup: str
    dropoff: str
    ready: float | None = None  # None: at once
    deadline: float | None = None
    weight_kg: float = USUAL_WEIGHT_KG
    id: str = ""  # by default the next free number
    key: str = ""
    note: str = ""
    code: str = field(default="", repr=False)  # by default six random digits
    hold_code: bool = False  # whoever orders is not to see the code: it waits for a person to collect it
    row: int | None = None  # in the file that it came from
    sender: str = ""  # who ordered it with a token of their own

    def __post_init__(self) -> None:
        for name, limit in MAX_CHARACTERS.items():
            if len(getattr(self, name)) > limit:
                raise InputError(f"The {name} is longer than the limit of {limit} characters.")
        for name in ("pickup", "dropoff"):
            if not getattr(self, name).strip():
                raise InputError(f"The {name} is missing.")
        if not self.id.isprintable():
            raise InputError("An id must be printable.")
        if self.code:
            check_code(self.code)
        for name, seconds in (("ready time", self.ready), ("deadline", self.deadline)):
            if seconds is not None and not abs(seconds) <= MAX_AHEAD_S:
                raise InputError(f"The {name} must be within a year of the start.")
        if not 0 <= self.weight_kg < math.inf:
            raise InputError(f"The weight must be zero or more, not {self.weight_kg:g} kg.")


@dataclass(frozen=True)
class Order:
    """An accepted request. It does not hold its code, so it may be shown anywhere."""

    id: str
    pickup: Spot
    dropoff: Spot
    ready: float
    deadline: float | None
    weight_kg: float
    key: str = ""
    note: str = ""
    row: int | None = None
    code_held: bool = False
    robot: str = ""  # from the moment that one is sent for it
    picked_up_at: float | None = None
    finished_at: float | None = None
    outcome: Status | None = None
    failure: str = ""  # a fixed word for why it will not be delivered
    reason: str = ""  # the same for people
    stranded: str = ""  # why its robot cannot go on
    held: str = ""  # why no robot is to load it for now
    failed_by: tuple[str, ...] = ()  # the robot of each failed try at its present stop
    sender: str = ""

    @property
    def loaded(self) -> bool:
        return self.picked_up_at is not None

    @property
    def status(self) -> Status:
        if self.outcome:
            return self.outcome
        if self.stranded:
            return Status.STRANDED
        if self.loaded:
            return Status.RETURNING if self.failure else Status.ABOARD
        if self.robot:
            return Status.CANCELLING if self.failure else Status.COLLECTING
        return Status.WAITING

    @property
    def ended_as_asked(self) -> bool:
        """Delivered, or cancelled and with its sender."""
        return self.outcome is Status.DELIVERED or (self.outcome is not None and self.failure == CANCELLED)

    @property
    def explanation(self) -> str:
        return self.stranded or self.held or self.reason

    @property
    def lateness_s(self) -> float | None:
        """Of a delivered order."""
        if self.outcome is not Status.DELIVERED or self.finished_at is None:
            return None
        return 0.0 if self.deadline is None else max(0.0, self.finished_at - self.deadline)
