"""A scripted drive in the simulator, and the bag that a recorder would make of it."""

import shutil
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import shapely
from rclpy.serialization import serialize_message
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from courier.autonomy.schedule import Metronome
from courier.core.geometry import Pose, Twist
from courier.core.messages import BaseCommand
from courier.core.profile import Profile
from courier.core.readings import Imu, Message, Odometry, Scan
from courier.ros.conversion.base_messages import mounts_to_tf
from courier.ros.topics import topics
from courier.sim.randomization import Conditions
from courier.sim.scenario import Scenario
from courier.sim.simulator import Simulator
from courier.world.features import Feature
from courier.world.model import Level, World

COMMAND_PERIOD_S = 0.05
START_S = 1000.0  # a stamp of zero would mean that there is none

Script = Sequence[tuple[float, float, float]]  # seconds, speed and turn rate
Timed = tuple[float, Message]  # with the time at which it is recorded

_ROOM = shapely.LineString(((-5, -4), (8, -4), (8, 2), (6, 5), (-5, 5), (-5, -4)))
_FURNITURE = shapely.box(2, 3, 3.5, 5), shapely.box(-5, -1, -4, 0.5), shapely.box(4, -4, 5, -3)
HALL = Level((-6, -5, 9, 6), (Feature("wall", _ROOM), *(Feature("wall", piece) for piece in _FURNITURE)))


def drive_through(script: Script, profile: Profile, conditions: Conditions, seed: int) -> list[Timed]:
    """The commands, odometry, IMU readings and scans of a drive in a hall."""
    scenario = Scenario(World("hall", (HALL,), (), None), profile, conditions, seed, (Pose(),), HALL.features)
    told: list[Timed] = []
    metronome, until = Metronome(COMMAND_PERIOD_S), 0.0
    with Simulator(scenario) as simulator:
        for seconds, v, w in script:
            until += seconds
            while simulator.now < until:
                sensed = simulator.sense()[0]
                told += [(simulator.now, reading) for reading in sensed if isinstance(reading, Odometry | Imu | Scan)]
                if metronome.due(simulator.now):
                    told.append((simulator.now, command := BaseCommand(simulator.now, Twist(float(v), float(w)))))
                    simulator.robots[0].receive(command, simulator.now)
                simulator.advance()
    return [(START_S + at, replace(message, stamp=START_S + message.stamp)) for at, message in told]


def write_bag(folder: Path, messages: Iterable[Timed], profile: Profile, with_mounts: bool = True) -> Path:
    table, types, connections = topics(profile), get_typestore(Stores.ROS2_JAZZY), dict[str, Any]()
    shutil.rmtree(folder, ignore_errors=True)
    with Writer(folder, version=8, storage_plugin=StoragePlugin.MCAP) as writer:

        def write(name: str, recorded_s: float, message: Any) -> None:
            if name not in connections:
                kind = f"{type(message).__module__.partition('.')[0]}/msg/{type(message).__name__}"
                connections[name] = writer.add_connection(profile.ros.absolute(name), kind, typestore=types)
            writer.write(connections[name], round(recorded_s * 1e9), serialize_message(message))

        if with_mounts:
            write(profile.ros.topics.tf_static, START_S, mounts_to_tf(profile))
        for recorded_s, message in messages:
            topic = table[type(message)][0]
            write(topic.name, recorded_s, topic.encode(message))
    return folder
