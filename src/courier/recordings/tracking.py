"""Running the perception stage on a recording, to list the people in it."""

import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from courier.autonomy.perception.perceiver import Perceiver
from courier.autonomy.weights import load_classifier
from courier.core.files import write_csv
from courier.core.geometry import Array, Pose
from courier.core.messages import People
from courier.core.motion.history import Trail
from courier.core.readings import Message, Odometry, Scan
from courier.core.settings import Settings
from courier.recordings.bag import Bag
from courier.recordings.laser_odometry import LaserOdometry

COLUMNS = ("t", "id", "x", "y", "vx", "vy")


class Sightings(NamedTuple):
    """Velocities are over the ground, along the laser's axes."""

    stamp: float
    rows: Array  # id, x, y, vx and vy, in the laser's frame
    cpu_s: float


def with_poses(bag: Bag, readings: Iterable[Message]) -> Iterator[tuple[Message, Pose | None]]:
    """Each reading, and for a scan the base's pose. A bag with no odometry is given some, from its scans."""
    trail, laser = Trail(), None if "odom" in bag.topics else LaserOdometry(bag.profile.lidar)
    for given in readings:
        for reading in (laser.of(given), given) if laser and isinstance(given, Scan) else (given,):
            if isinstance(reading, Odometry):
                trail.add(reading)
            yield reading, trail.pose_at(reading.stamp) if isinstance(reading, Scan) and trail.latest else None


def posed_scans(bag: Bag) -> Iterator[tuple[Scan, Pose]]:
    """Each scan with the pose of its lidar."""
    for scan, pose in with_poses(bag, bag.readings()):
        if pose and isinstance(scan, Scan):
            yield scan, pose.compose(bag.profile.lidar.pose)


def track_people(bag: Bag, readings: Iterable[Message], settings: Settings) -> Iterator[Sightings]:
    """For each scan, by what had been recorded up to it."""
    perceiver, mount = (
        Perceiver(load_classifier(settings.perception.weights), bag.profile, settings.perception),
        bag.profile.lidar,
    )
    mirror = (1, -1 if mount.upside_down else 1)
    for reading, pose in with_poses(bag, readings):
        perceiver.observe(reading, reading.stamp)
        if pose:
            began, laser = time.process_time(), pose.compose(mount.pose).inverse()
            for people in (each for each in perceiver.step(reading.stamp) if isinstance(each, People)):
                motion = laser.apply(people.positions) * mirror, laser.rotate(people.velocities) * mirror
                yield Sightings(reading.stamp, np.column_stack((people.ids, *motion)), time.process_time() - began)


def save_people(path: Path, scans: Iterable[Sightings]) -> None:
    rows = ((f"{scan.stamp:.6f}", int(row[0]), *row[1:]) for scan in scans for row in scan.rows.round(3).tolist())
    write_csv(path, COLUMNS, rows)
