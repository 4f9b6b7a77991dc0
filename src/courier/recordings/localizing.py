"""Running the localization stage on a recording."""

import logging
import math
from collections.abc import Iterable
from itertools import chain

import numpy as np

from courier.autonomy.stages import build_stage
from courier.core.errors import InputError
from courier.core.geometry import Pose
from courier.core.messages import Estimate, InitialPose
from courier.core.readings import Fix, Message
from courier.core.settings import Settings
from courier.recordings.bag import Bag
from courier.recordings.replay import replay
from courier.recordings.track import Track
from courier.world.datum import Datum
from courier.world.formats.load import load_world
from courier.world.model import Level, World

NEAR_THE_WORLD_M = 2000.0


def localize(
    bag: Bag, readings: Iterable[Message], world: World, settings: Settings, told: Iterable[InitialPose] = ()
) -> Track:
    """`readings` are those of the bag, which the caller may watch as they go by."""
    stage, track = build_stage("localization", world, bag.profile, settings), Track(bag)
    for result in replay(stage, chain(told, track.watching(readings))):
        if isinstance(result, Estimate):
            track.add(result)
    return track


def world_for(name: str | None, bag: Bag) -> World:
    """The named world, or else empty ground around the bag's first fix."""
    fix = bag.first("fix", lambda fix: fix.valid and abs(fix.latitude) <= 89)
    if "fix" in bag.topics and not fix:
        logging.warning(f"{bag.topics['fix'].name} holds no valid fix.")
    if name is None:
        datum = fix and Datum(latitude=fix.latitude, longitude=fix.longitude)
        return World("open ground", (Level((-1, -1, 1, 1)),), datum=datum)
    world = load_world(name)
    if fix and not world.datum:
        logging.warning(f"{world.name} is not tied to the Earth, so the fixes cannot be used.")
    elif fix and not bag.first("fix", lambda fix: fix.valid and _is_near(world, fix)):
        raise InputError(
            f"The bag was recorded at {fix.latitude:.4f},{fix.longitude:.4f}, and no fix is within "
            f"{NEAR_THE_WORLD_M / 1000:g} km of {world.name}. Give another --world, or --fix none."
        )
    return world


def _is_near(world: World, fix: Fix) -> bool:
    assert world.datum
    (x, y), (west, south, east, north) = world.datum.to_map(fix.latitude, fix.longitude), world.levels[0].bounds
    return max(west - x, x - east, south - y, y - north) < NEAR_THE_WORLD_M


def starting_pose(bag: Bag, pose: Pose | None, framed: bool) -> list[InitialPose]:
    """What to tell the stage first. Where nothing else gives a frame, it is the odometry's."""
    odometry = bag.first("odom", lambda odometry: math.isfinite(sum(odometry.pose) + sum(odometry.twist)))
    if not odometry:
        raise InputError(f"No message on {bag.topics['odom'].name} has a finite pose and twist.")
    if pose:
        return [InitialPose(odometry.stamp, pose, np.zeros((3, 3)))]  # of unknown accuracy
    return [] if framed else [InitialPose(odometry.stamp, odometry.pose, 1e-6 * np.eye(3))]
