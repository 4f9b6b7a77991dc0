"""What the commands that read a bag share: their options, their progress and their record of settings."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from courier.cli.progress import Bar
from courier.errors import InputError

if TYPE_CHECKING:
    from courier.readings import Message
    from courier.recordings.bag import Bag, Choices

BagPath = Annotated[
    Path, Argument(metavar="BAG", help="A rosbag2 folder, an .mcap or .db3 file, or a ROS 1 .bag.", readable=False)
]
OdomTopic = Annotated[str | None, Option(metavar="TOPIC", help="The wheel odometry. By default found by its type.")]
ImuTopic = Annotated[str | None, Option(metavar="TOPIC", help="The IMU, or none. By default found by its type.")]
FixTopic = Annotated[str | None, Option(metavar="TOPIC", help="The GNSS, or none. By default found by its type.")]
ScanTopic = Annotated[str | None, Option(metavar="TOPIC", help="The lidar, or none. By default found by its type.")]
CommandTopic = Annotated[
    str | None, Option(metavar="TOPIC", help="The commands that the base obeyed, or none. By default cmd_vel.")
]
Skip = Annotated[float, Option(metavar="SECONDS", help="Leave out the start of the bag. At most 15 minutes are read.")]
ImuMount = Annotated[
    str | None,
    Option(
        metavar="ROLL,PITCH,YAW",
        help="How the IMU lies, in degrees: 90,0,0 has its y axis up. By default as tf_static or the profile says.",
    ),
]

READINGS_PER_UPDATE = 50


def choices(
    profile: str,
    odom: str | None = None,
    imu: str | None = None,
    fix: str | None = None,
    scan: str | None = None,
    imu_mount: str | None = None,
) -> "Choices":
    from courier.recordings.bag import Choices
    from courier.robot import load_profile

    form = "--imu-mount takes roll,pitch,yaw in degrees, such as 90,0,0"
    angles = None if imu_mount is None else three_numbers(imu_mount, form, (360, 360, 360))
    return Choices(load_profile(profile), {"odom": odom, "imu": imu, "fix": fix, "scan": scan}, angles)


def three_numbers(text: str, form: str, largest: tuple[float, float, float]) -> tuple[float, float, float]:
    """`form` tells the user what was expected."""
    try:
        a, b, c = map(float, text.strip("()[] ").replace("−", "-").replace(",", " ").split())
    except ValueError:
        a = b = c = math.nan
    if not all(abs(value) <= limit for value, limit in zip((a, b, c), largest, strict=True)):
        raise InputError(f"{form}, not '{text}'.")
    return a, b, c


def with_progress(bag: "Bag", doing: str) -> Iterator["Message"]:
    """The bag's readings, while a bar shows how far they have come."""
    print(f"Reading {', '.join(f'{topic.name} ({bag.counts[key]})' for key, topic in bag.topics.items())}.", flush=True)
    with Bar(doing) as bar:
        for count, reading in enumerate(bag.readings()):
            if count % READINGS_PER_UPDATE == 0:
                bar.show(doing, bag.share_read, f", {bag.share_read:.0%}")
            yield reading
