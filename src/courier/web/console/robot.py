"""What the console needs of a robot, and what it has heard from it."""

import io
import math
import time
from collections import deque
from typing import Any, Protocol, TypeVar

from courier.core import messages as m
from courier.core import readings as r
from courier.core.geometry import Array
from courier.core.ground_truth import Truth
from courier.core.motion.history import CommandLog, Trail
from courier.core.profile import MAX_LIDARS
from courier.web.server import Answer

# What is shown, and so heard only while somebody watches.
WATCHED = (
    r.Odometry,
    r.Scan,
    r.Battery,
    m.Estimate,
    m.People,
    m.Goal,
    m.Route,
    m.BaseCommand,
    m.TeleopState,
    m.MissionStatus,
    m.Compartment,
    m.Lights,
    m.Announcement,
    Truth,  # for the vehicles of a simulation
)
SILENT_S = 3.0  # each node reports twice a second
SPOKEN_S = 8.0  # an announcement is sent once, and shown for this long
SHOWN_S = 1.0  # of one lidar's last scan, while another goes on
MAX_PICTURE_PX = 640  # on a side

Kind = TypeVar("Kind", bound=r.Message)


class News:
    """The latest message of each kind, with the short histories that place a scan and a protective field."""

    def __init__(self, nodes: tuple[str, ...]) -> None:
        self._latest: dict[type, Any] = {}
        self._nodes = nodes
        self.start_afresh()

    def start_afresh(self) -> None:
        """Forget what was heard when somebody last watched."""
        self._latest = {kind: message for kind, message in self._latest.items() if kind not in WATCHED}
        self._reports = dict.fromkeys(self._nodes, ("", time.monotonic()))
        self.trail, self.sent = Trail(), CommandLog()
        self.scans: deque[r.Scan] = deque(maxlen=MAX_LIDARS)  # the newest of each lidar
        self._announced_at = -math.inf
        self.picture: bytes | None = None  # a JPEG that has not been shown yet

    def add(self, message: r.Message) -> None:
        self._latest[type(message)] = message
        if isinstance(message, r.Odometry):
            self.trail.add(message)
        elif isinstance(message, r.Scan):
            fresh = (each for each in self.scans if abs(message.stamp - each.stamp) < SHOWN_S)
            self.scans = deque((*(each for each in fresh if each.frame != message.frame), message), MAX_LIDARS)
        elif isinstance(message, m.BaseCommand) and self.trail.latest:
            self.sent.add(message.stamp or self.trail.latest.stamp, message.twist)  # a plain Twist has no stamp
        elif isinstance(message, m.Announcement):
            self._announced_at = time.monotonic()

    def add_picture(self, pixels: Array) -> None:
        from PIL import Image  # most runs never show the camera

        image = Image.fromarray(pixels)
        image.thumbnail((MAX_PICTURE_PX, MAX_PICTURE_PX), Image.Resampling.NEAREST)
        image.save(jpeg := io.BytesIO(), "JPEG", quality=80)
        self.picture = jpeg.getvalue()

    def get(self, kind: type[Kind]) -> Kind | None:
        return self._latest.get(kind)

    def add_report(self, node: str, problem: str) -> None:
        self._reports[node] = problem, time.monotonic()

    @property
    def announcement(self) -> str:
        """What the robot has just said, if anything."""
        return self._latest[m.Announcement].text if time.monotonic() - self._announced_at < SPOKEN_S else ""

    @property
    def problems(self) -> dict[str, str]:
        """For each node, what is wrong with it, or nothing."""
        now = time.monotonic()
        return {node: problem if now - at < SILENT_S else "silent" for node, (problem, at) in self._reports.items()}


class Robot(Protocol):
    news: News

    def watch(self, state: bool, camera: bool) -> None:
        """Start or stop hearing `WATCHED`, and the camera."""

    def poll(self) -> None:
        """Put what has arrived into `news`, without waiting."""

    def send(self, message: m.ConsoleInput | m.AutonomyRequest | m.GoalRequest | m.GoAhead | m.Site) -> None:
        """Publish it, with the robot's own time for a stamp."""

    async def stop(self) -> Answer: ...

    async def press(self, button: str) -> Answer:
        """Reset, resume, arm or cancel."""

    async def order(self, pickup: str, dropoff: str, code: str) -> Answer: ...

    async def unlock(self, code: str) -> Answer: ...
