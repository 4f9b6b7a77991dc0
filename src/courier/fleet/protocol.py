"""What goes over the link between the dispatcher and a robot, as JSON. Any message may be lost, late or out of order.

No message holds a time of day, so the two clocks need not agree. docs/dispatch.md has the reasons.
"""

import zlib
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from courier.core.errors import InputError
from courier.core.geometry import Twist
from courier.core.messages import Site, Spot, Zone
from courier.core.profile import Profile
from courier.core.tasks import Brief, Report
from courier.world.model import World

VERSION = "courier-fleet/1"
NAME = r"[A-Za-z0-9][A-Za-z0-9_-]{0,31}"  # of a robot or a person

Service = Literal["reset", "resume", "arm", "unlock", "release", "go_ahead", "take_over", "hand_back"]


class Packet(BaseModel):
    model_config = ConfigDict(frozen=True, ser_json_inf_nan="strings")

    def encode(self) -> bytes:
        return self.model_dump_json(exclude_defaults=True).encode()

    @classmethod
    def decode(cls, data: bytes) -> Self:
        """An error never quotes a value, since it may be a code."""
        try:
            return cls.model_validate_json(data)
        except ValidationError as errors:
            where = ".".join(map(str, errors.errors()[0]["loc"])) or "form"
            raise InputError(f"A message was refused for its {where[:80]}.") from None


class Hello(Packet):
    """A robot's first word on each connection."""

    name: Annotated[str, Field(pattern=f"^{NAME}$")]
    token: str = Field(repr=False)
    boot: str  # it is new at each start
    world: int  # its `fingerprint`
    lidar_m: float
    height_m: float

    def sees(self, other: "Hello") -> bool:
        return self.lidar_m < other.height_m


class Call(NamedTuple):
    """What an operator pressed. It is repeated until it is answered, and done once."""

    id: int
    service: Service
    text: str = ""  # the code to unlock with, or the crossing to go ahead at
    task: int = 0  # that it is meant for


class Area(NamedTuple):
    name: str
    outline: list[tuple[float, float]]
    level: int
    kind: str
    speed_mps: float


class Layout(Packet):
    """A `Site`."""

    places: tuple[Spot, ...]
    areas: tuple[Area, ...]

    @classmethod
    def of(cls, site: Site) -> Self:
        areas = (Area(z.name, z.outline.tolist(), z.level, z.kind, z.speed_mps) for z in site.keep_out)
        return cls(places=site.places, areas=tuple(areas))

    @property
    def site(self) -> Site:
        zones = (Zone(a.name, np.array(a.outline), a.level, a.kind, a.speed_mps) for a in self.areas)
        return Site(0.0, self.places, tuple(zones))


class ToRobot(Packet):
    stop: bool = False  # it is obeyed however late it comes
    layout: Layout | None = None
    checksum: int = 0  # of that layout
    number: int = 0  # counts up. The rest is dropped once a later one has come
    heard: int = 0  # the number of the last report that had come
    held_s: float = 0.0  # since then. So the robot can tell the round trip by its own clock
    brief: Brief | None = None
    calls: tuple[Call, ...] = ()
    drive: Twist | None = None


class FromRobot(Packet):
    number: int
    answers: int  # the number of the brief
    report: Report
    replies: dict[int, tuple[bool, str]] = {}  # by call: whether it was done, and the robot's words
    checksum: int = 0  # of its layout


def fingerprint(world: World) -> int:
    """Of what tasks and leases name. Both ends must have it alike."""
    places = sorted((place.name, round(10 * place.x), round(10 * place.y), place.level) for place in world.places)
    return zlib.crc32(repr((places, [sorted(level.passages) for level in world.levels])).encode())


def hello_of(name: str, token: str, boot: str, world: World, profile: Profile) -> Hello:
    heights = {"lidar_m": profile.lidar.z_m, "height_m": profile.body.height_m}
    return Hello(name=name, token=token, boot=boot, world=fingerprint(world), **heights)
