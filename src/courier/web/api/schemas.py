"""What the API and the agents' tools take and give. Nothing that they give has room for a recipient's code."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PlainSerializer,
    SerializationInfo,
    ValidationError,
    WithJsonSchema,
    field_validator,
)

from courier.core.errors import suggestion
from courier.fleet import orders
from courier.web.api.errors import ApiError
from courier.web.console.requests import Code, Metres, Share

if TYPE_CHECKING:
    from courier.world.model import World

MAX_AHEAD_S = 7 * 24 * 3600
MAX_LISTED = 1000
MARK = "untrusted_text"
_DISGUISING = {*range(0x20), *range(0x7F, 0xA0), *range(0x2028, 0x202F), *range(0x2066, 0x206A)}


def _one_line(text: str) -> str:
    if not _DISGUISING.isdisjoint(map(ord, text)):
        raise ValueError("It must be one line, with no control characters")
    return text


def _soon(seconds: float) -> float:
    if not 0 <= seconds <= MAX_AHEAD_S:
        raise ValueError("It must be within the next 7 days")
    return seconds


def _mark(text: str, info: SerializationInfo) -> Any:
    return {MARK: text} if info.context == MARK and text else text


def _mark_unless_a_number(text: str, info: SerializationInfo) -> Any:
    return text if text.isdecimal() else _mark(text, info)


Line = Annotated[str, Field(max_length=200), AfterValidator(_one_line)]
Word = Annotated[Line, Field(min_length=1, max_length=128)]
Where = Annotated[Line, Field(min_length=1, description="A place's name, or a part that fits only one.")]
Ahead = Annotated[float, AfterValidator(_soon), Field(json_schema_extra={"minimum": 0, "maximum": MAX_AHEAD_S})]
# Text that people wrote, or that quotes them. A language model gets it wrapped, so that it cannot pass for our words.
_WRAPPED = {"type": "object", "properties": {MARK: {"type": "string"}}, "required": [MARK]}
Data = Annotated[str, PlainSerializer(_mark), WithJsonSchema({"anyOf": [_WRAPPED, {"const": ""}]})]
# An order's id is a number, unless a file gave it one of its own.
Id = Annotated[str, PlainSerializer(_mark_unless_a_number), WithJsonSchema({"anyOf": [{"type": "string"}, _WRAPPED]})]


class Form(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True, extra="forbid", allow_inf_nan=False)


class Trip(Form):
    pickup: Where
    dropoff: Where
    weight_kg: float = Field(orders.USUAL_WEIGHT_KG, ge=0, title="weight")
    ready_in_s: Ahead = Field(0.0, title="ready time", description="Seconds from now until the parcel is ready.")
    deadline_in_s: Ahead | None = Field(None, title="deadline", description="Seconds from now until it is due.")


class Parcel(Trip):
    note: Line = Field("", description="For the people who watch the console.")
    key: Word | None = Field(None, description="Of your choice. Ordering again with the same key orders nothing more.")


class NewOrder(Parcel):
    code: Line | None = Field(None, min_length=4, repr=False)
    hold_code: bool = False


class Guess(Form):
    code: Code


class Crossing(Form):
    crossing: Annotated[str, Field(min_length=1, max_length=1000, description="As the assist names it.")]


class Driver(Form):
    driver: Word = Field(description="Of your choice. It tells one operator from another.")


class Stick(Driver):
    """Shares of the robot's top speed and turn rate, at a `time` on the clock of the status's `wall_s`."""

    forward: Share
    turn: Share
    time: float


class Position(Form):
    x: Metres
    y: Metres
    level: int = Field(0, ge=0)


class Listing(Form):
    model_config = ConfigDict(strict=False)  # it comes as a query

    status: orders.Status | None = None
    offset: int = Field(0, ge=0)
    limit: int = Field(100, ge=1, le=MAX_LISTED)


Filled = TypeVar("Filled", bound=Form)


def read(form: type[Filled], given: bytes | Mapping[str, Any]) -> Filled:
    """An error never quotes a value, since it may be a code."""
    try:
        return form.model_validate_json(given) if isinstance(given, bytes) else form.model_validate(given)
    except ValidationError as errors:
        # A misspelt field also shows as a missing one, and the misspelling is the cause.
        error = min(errors.errors(include_input=False), key=lambda error: error["type"] != "extra_forbidden")
    if not error["loc"]:
        raise ApiError("invalid", "The body must be one JSON object.")
    field = str(error["loc"][0])[:60]
    if error["type"] == "extra_forbidden":
        raise ApiError("invalid", f"There is no field '{field}'.{suggestion(field, form.model_fields)}", field)
    name = form.model_fields[field].title or field  # the message is for people, and `field` for programs
    raise ApiError("invalid", f"Bad {name}. {error['msg'].removeprefix('Value error, ')}.", field)


class PlaceInfo(BaseModel):
    name: Data
    x: float
    y: float
    level: int


class Places(BaseModel):
    places: list[PlaceInfo]

    @staticmethod
    def of(world: "World") -> "Places":
        return Places(places=[PlaceInfo(name=p.name, x=p.x, y=p.y, level=p.level) for p in world.places])


class Quote(BaseModel):
    pickup: Data
    dropoff: Data
    distance_m: float = Field(description="From the pickup to the drop-off.")
    delivered_in_s: float | None = Field(description="From now. Null while no robot could take the order.")


class OrderInfo(BaseModel):
    id: Id
    status: str
    finished: bool
    pickup: Data
    dropoff: Data
    weight_kg: float
    note: Data = ""
    robot: str | None = None
    failure: str = Field("", description="A fixed word for why it will not be delivered.")
    reason: Data = ""
    ready_s: float | None = None
    deadline_s: float | None = None
    finished_s: float | None = None
    awaiting_code: bool = Field(False, description="Its robot stands at the drop-off, and waits for the recipient.")
    code_held: bool = Field(False, description="The recipient's code waits in the console, for a person to collect.")
    sender: str = ""
    phase: str = Field("", description="Of its robot, while that is on a task for this order.")


class Progress(BaseModel):
    """All that a recipient is told."""

    status: str
    finished: bool
    dropoff: str
    arrived: bool
    remaining_m: float | None  # once its robot is on the way to them


class RobotInfo(BaseModel):
    name: str
    link: Literal["ok", "silent"]
    silent_s: float | None = Field(None, description="Since it was last heard. All else is from then.")
    level: int | None = None
    pose: tuple[float, float, float] | None = Field(None, description="x and y in metres, and yaw in radians.")
    charge: float | None = Field(None, description="From 0 to 1.")
    phase: str | None = None
    place: Data = Field("", description="Where its task is.")
    reason: Data = Field("", description="Why it is not moving.")
    stopped: bool = Field(False, description="By an emergency stop, which only a person can reset.")
    paused: bool = False
    aboard: list[Id] = []
    leases: list[Data] = []
    blocking: bool = Field(False, description="It is silent, and others keep out of where it may be.")
    taken_over: bool = False
    armed: bool = True
    ranges_m: list[float] = Field([], description="While it needs an operator: what it sees, in sectors from ahead.")

    @field_validator("pose")
    @classmethod
    def _round_pose(cls, pose: tuple[float, ...] | None) -> tuple[float, ...] | None:
        return tuple(round(part, 3) for part in pose) if pose and math.isfinite(sum(pose)) else None

    @field_validator("charge")
    @classmethod
    def _round_charge(cls, charge: float | None) -> float | None:
        return round(charge, 3) if charge is not None and math.isfinite(charge) else None


class ClosedPath(BaseModel):
    id: str
    name: str  # of a door, lift, crossing or narrow passage
    x: float
    y: float
    level: int
    outline: list[tuple[float, float]]


class Stopped(BaseModel):
    confirmed: list[str] = Field(description="The robots that have said that their emergency stop has latched.")
    unconfirmed: list[str] = Field(description="These may still be moving.")


class Assist(BaseModel):
    robot: str
    need: str = Field(description="The action that it asks for: go_ahead, take_over, reset, resume or arm.")
    crossing: Data = ""
    reason: Data = ""
    waited_s: float


class Status(BaseModel):
    now_s: float = Field(description="The clock that the orders' times are on.")
    robots: list[RobotInfo]
    counts: dict[str, int] = Field(description="Of all orders, by status.")
    orders: list[OrderInfo] = Field(description="Those under way, then those that wait, then the latest to finish.")
    closures: list[str] = Field([], description="The numbers of the paths that operators have closed.")
    stop: Stopped | None = Field(None, description="Since a stop of all robots, until it is reset.")
    assists: list[Assist] = Field([], description="The robots that wait for a person, the longest first.")
    wall_s: float = Field(0.0, description="The server's steady clock.")


@dataclass(frozen=True)
class Question:
    """For a person. `act` is what a yes does, and was settled before they were asked."""

    text: str
    act: Callable[[], BaseModel]
