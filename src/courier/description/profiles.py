"""A profile from a URDF and parameter files, with an account of what it took, assumed and ignored."""

import re
from collections import Counter
from typing import Any

import numpy as np
import yaml

from courier.core.errors import InputError, suggestion
from courier.core.files import validate
from courier.core.profile import Profile
from courier.description.chassis import SAME_M, body_of, drive_wheels, wheel_radius_m
from courier.description.motion import envelope_of, limits_of
from courier.description.notes import Notes
from courier.description.parameters import Parameters, is_true, ros_name
from courier.description.sensors import sensors_of
from courier.description.urdf import Urdf
from courier.recordings.frames import BASES

# What has a counterpart here, by a part of its name.
ELSEWHERE = {
    "(keepout|speed|costmap)_filter": "the costmap filters: name their masks in the world's file",
    "collision_monitor": "the collision monitor's zones: the gate works out its own from the body and the brakes",
    "inflation": "the inflation: see planning.comfortable_clearance_m",
    "xy_goal_tolerance": "the goal's tolerance: see mission.arrival_m",
}


def profile_text(urdf: Urdf, parameters: Parameters) -> tuple[str, Notes]:
    """The YAML, with the notes as comments at its head."""
    notes, base = Notes(), _base_frame(urdf, parameters)
    urdf.move_into(urdf.links[base].pose)
    wheels = drive_wheels(urdf)
    radius_m, middle = wheel_radius_m(wheels, parameters, urdf.source), np.eye(4)
    hubs = np.array([wheel.pose[:3, 3] for wheel in wheels])
    middle[:3, 3] = (hubs.max(axis=0) + hubs.min(axis=0)) / 2 - (0, 0, radius_m)
    is_off_the_axle = np.abs(middle[:2, 3]).max() > SAME_M
    middle[:2, 3] *= is_off_the_axle
    urdf.move_into(middle)

    body = body_of(urdf, wheels, radius_m, -middle[:2, 3], parameters, notes)
    limits = limits_of(parameters, notes)
    content = {"format": 1, "name": urdf.name or "robot", "body": body, "limits": limits}
    content["envelope"] = envelope_of(limits, parameters, notes)
    sensors, topics = sensors_of(urdf, body["height_m"], parameters, notes)
    ros = _wiring(base, topics, parameters, notes)
    if is_off_the_axle or (abs(middle[2, 3]) > SAME_M and ("depth" in sensors or "rings" in sensors["lidar"])):
        ros["mounts_from_tf"] = False
        notes.took.append(f"all positions from the ground under the middle of the wheels, where {base} is not")
    content |= sensors | {"odometry": {"rate_hz": 20, "latency_s": 0.1}, "ros": ros}
    notes.assumed.append("odometry at 20 Hz or more, and the ground that a wheelchair can take")
    validate(Profile, content, f"The profile that {urdf.source} gives")
    _note_the_rest(parameters, notes)
    head = "".join(
        f"# {line}\n" for line in ("Made by `courier profile import`. It has not run on the robot.", *notes.lines())
    )
    return head + yaml.safe_dump(
        content, sort_keys=False, default_flow_style=None, allow_unicode=True, width=120
    ), notes


def _base_frame(urdf: Urdf, parameters: Parameters) -> str:
    named = [
        ros_name(each.value).lstrip("/")
        for name in ("robot_base_frame", "base_frame_id")
        for each in parameters.find(name)
    ]
    if base := next((name for name in (*named, *BASES) if name in urdf.links), None):
        return base
    if named:
        raise InputError(
            f"Nav2's base frame '{named[0]}' is no link of {urdf.source}.{suggestion(named[0], urdf.links)}"
        )
    roots = [name for name, link in urdf.links.items() if not link.parent]
    return next((name for name in urdf.links if name.endswith(BASES)), roots[0])


def _wiring(base: str, topics: dict[str, str], parameters: Parameters, notes: Notes) -> dict[str, Any]:
    for key, name, usual in (("cmd_vel", "cmd_vel_out_topic", "cmd_vel"), ("odom", "odom_topic", "odom")):
        given = next(iter(parameters.find(name)), None)
        topics[key] = ros_name(given.value) if given else usual
        (notes.took if given else notes.assumed).append(
            f"ros.topics.{key} {topics[key]}" + f" from {given}" * bool(given)
        )
    if "filtered" in topics["odom"]:
        notes.assumed.append(f"that {topics['odom']} falls silent if the wheels do. The wheels' own topic is safer")
    stamps = parameters.find("enable_stamped_cmd_vel")
    is_stamped = any(is_true(each.value) for each in stamps) or not parameters.find("controller_plugins")
    command_type = "TwistStamped" if is_stamped else "Twist"  # as Nav2 sends on Jazzy, unless it is told otherwise
    (notes.took if stamps else notes.assumed).append(f"ros.command_type {command_type}")
    odom = next((ros_name(each.value) for each in parameters.find("odom_frame_id")), "odom")
    return {"command_type": command_type, "topics": topics, "frames": {"odom": odom, "base": base}}


def _note_the_rest(parameters: Parameters, notes: Notes) -> None:
    unused = parameters.unused
    notes.ignored += [
        text for part, text in ELSEWHERE.items() if any(re.search(part, f"{each.node} {each.name}") for each in unused)
    ]
    if unused:
        counts = Counter(each.node for each in unused).most_common()
        notes.ignored.append(
            f"{len(unused)} parameters in all: " + ", ".join(f"{count} of {node}" for node, count in counts)
        )
