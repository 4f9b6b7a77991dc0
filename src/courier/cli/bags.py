"""What the commands that read a bag share: their arguments and their progress."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from courier.cli.options import Options
from courier.cli.progress import Bar
from courier.core.errors import InputError
from courier.core.profile import load_profile
from courier.core.readings import Message

if TYPE_CHECKING:
    from courier.recordings.bag import Bag, Choices

BagPath = Annotated[
    Path, Argument(metavar="BAG", help="A rosbag2 folder, an .mcap or .db3 file, or a ROS 1 .bag.", readable=False)
]
CommandTopic = Annotated[
    str | None, Option(metavar="TOPIC", help="The commands that the base obeyed, or none. By default cmd_vel.")
]
Skip = Annotated[float, Option(metavar="SECONDS", help="Leave out the start of the bag. At most 15 minutes are read.")]

READINGS_PER_UPDATE = 50


def choices(given: Options) -> "Choices":
    from courier.recordings.bag import Choices

    form = "--imu-mount takes roll,pitch,yaw in degrees, such as 90,0,0"
    angles = None if given.imu_mount is None else three_numbers(given.imu_mount, form, (360, 360, 360))
    topics = {"odom": given.odom, "imu": given.imu, "fix": given.fix, "scan": given.scan}
    return Choices(load_profile(given.profile), topics, angles)


def three_numbers(text: str, form: str, largest: tuple[float, float, float]) -> tuple[float, float, float]:
    """`form` tells the user what was expected."""
    try:
        a, b, c = map(float, text.strip("()[] ").replace("−", "-").replace(",", " ").split())
    except ValueError:
        a = b = c = math.nan
    if not all(abs(value) <= limit for value, limit in zip((a, b, c), largest, strict=True)):
        raise InputError(f"{form}, not '{text}'.")
    return a, b, c


def with_progress(bag: "Bag", doing: str) -> Iterator[Message]:
    """The bag's readings, while a bar shows how far they have come."""
    print(f"Reading {', '.join(f'{topic.name} ({bag.counts[key]})' for key, topic in bag.topics.items())}.", flush=True)
    with Bar(doing) as bar:
        for count, reading in enumerate(bag.readings()):
            if count % READINGS_PER_UPDATE == 0:
                bar.show(doing, bag.share_read, f", {bag.share_read:.0%}")
            yield reading
