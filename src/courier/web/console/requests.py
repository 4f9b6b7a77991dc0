"""What a page may send: one JSON object a message, told apart by `type`."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from courier.core.errors import InputError
from courier.core.messages import Autonomy

MAX_MESSAGE_BYTES = 1024
MAX_CORNERS = 32

Share = Annotated[float, Field(ge=-1, le=1)]
Metres = Annotated[float, Field(ge=-1e7, le=1e7)]
Text = Annotated[str, Field(max_length=200, pattern=r"^[^\x00-\x1f]*$")]
Name = Annotated[str, Field(max_length=60, pattern=r"^[^\x00-\x1f\x7f-\x9f]*$")]
Code = Annotated[str, Field(min_length=1, max_length=64, pattern=r"^[^\x00-\x1f]*$", repr=False)]


class Request(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True, extra="forbid", allow_inf_nan=False)


class Timed(Request):
    """It says when the page made it, on the clock that states carry, so that it cannot move the robot late."""

    time: float


class Stop(Request):
    type: Literal["stop"]


class Seen(Request):
    """The page has received the state that was sent at `time`."""

    type: Literal["seen"]
    time: float


class Drive(Timed):
    """Shares of the robot's top speed and turn rate."""

    type: Literal["drive"]
    forward: Share
    turn: Share


class ShowCamera(Timed):
    type: Literal["camera"]
    on: bool


class Choose(Timed):
    type: Literal["autonomy"]
    level: Autonomy
    help: float | None = Field(None, ge=0, le=1)


class GoTo(Timed):
    type: Literal["go"]
    x: Metres
    y: Metres


class Order(Timed):
    """Places are as the `deliver` action takes them."""

    type: Literal["order"]
    pickup: Text = ""
    dropoff: Text
    code: Code


class Unlock(Timed):
    type: Literal["unlock"]
    code: Code


class GoAhead(Timed):
    """It names the crossing that the page showed, so that it cannot count for another."""

    type: Literal["go_ahead"]
    crossing: Text


class Press(Timed):
    type: Literal["reset", "resume", "arm", "cancel"]


class Edit(Timed):
    """A change to the site."""


class NamePlace(Edit):
    type: Literal["name_place"]
    name: Name
    at: tuple[Metres, Metres] | None = None  # or else where the robot is


class RenamePlace(Edit):
    type: Literal["rename_place"]
    name: str
    to: Name


class RemovePlace(Edit):
    type: Literal["remove_place"]
    name: str


class AddZone(Edit):
    type: Literal["add_zone"]
    name: Name = ""
    corners: list[tuple[Metres, Metres]] = Field(min_length=3, max_length=MAX_CORNERS)
    kind: Literal["keep_out", "slow", "closed"] = "keep_out"
    speed: float = Field(0.5, ge=0.1, le=3)  # m/s, in a slow zone


class ClosePath(Edit):
    """The one at this spot. It is reopened as any zone is removed."""

    type: Literal["close_path"]
    x: Metres
    y: Metres


class Teach(Edit):
    """Begin to note where the robot drives; or stop, and add that as a way or forget it."""

    type: Literal["teach"]
    step: Literal["begin", "add", "forget"]


class RemoveZone(Edit):
    type: Literal["remove_zone"]
    key: int


class SaveMap(Edit):
    type: Literal["save_map"]


_Driving = Stop | Seen | Drive | ShowCamera | Choose | GoTo | Order | Unlock | GoAhead | Press
_Editing = NamePlace | RenamePlace | RemovePlace | AddZone | ClosePath | Teach | RemoveZone | SaveMap
_ANY: TypeAdapter[Request] = TypeAdapter(Annotated[_Driving | _Editing, Field(discriminator="type")])


def parse(text: str | None) -> Request:
    """`None` stands for a binary message. An error never quotes a value, since it may be a code."""
    if text is None or len(text.encode()) > MAX_MESSAGE_BYTES:
        raise InputError(f"Refused: a message must be text of at most {MAX_MESSAGE_BYTES} bytes.")
    try:
        return _ANY.validate_json(text)
    except ValidationError as errors:
        error = errors.errors(include_input=False)[0]
        if len(error["loc"]) < 2:
            raise InputError("Refused: a message must be a JSON object with a known type.") from None
        raise InputError(f"Refused, because of its {error['loc'][1]}. {error['msg']}.") from None
