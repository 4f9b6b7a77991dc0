"""Checks of the topics: their names, types, QoS and publishers, and the sensors' mounts."""

import math
from collections.abc import Iterator

import numpy as np

from courier.core.errors import InputError
from courier.recordings.commands import COMMAND_TYPES
from courier.recordings.doctor.evidence import MOUNT_KEYS, Evidence
from courier.recordings.doctor.findings import Finding, fault, ok, undecided, warning
from courier.recordings.frames import placed
from courier.recordings.sensors import called

MIN_FLICKERS, FLICKER_SHARE, FLICKER = 10, 0.15, 0.05  # commands that jump this far, in m/s or rad/s, and straight back
BOOL = "std_msgs/msg/Bool"


def check_topics(evidence: Evidence) -> Iterator[Finding]:
    patient, heard = evidence.patient, [each.topic.name for each in evidence.other_lidars.values()]
    for lidar in patient.profile.other_lidars:
        name = patient.profile.ros.absolute(lidar.topic)
        if not any(_is_on(each, name) for each in heard):
            text = f"No scans are on {name}, so the robot will not drive where only '{lidar.frame}' looks."
            yield fault("scan", "other_lidar", text, "Start its driver, or correct its topic in other_lidars")
    for key, sensor in patient.sensors.items():
        name, stream = patient.name_of(key), evidence.streams.get(key)
        types = _types_on(evidence, name) - {sensor.type}
        if not patient.wants(key):
            if others := [topic.name for topic in evidence.topics if topic.type == sensor.type]:
                fix = f"To use them, add {MOUNT_KEYS[key]}: to the profile, and set ros.topics.{key}: {others[0]}"
                yield warning(
                    key, "unused", f"{others[0]} has {sensor.words}, and the profile has no such sensor.", fix
                )
        elif types and (not stream or (patient.has_profile and not _is_on(stream.topic.name, name))):
            fix = f"Convert it to {sensor.type}, or set ros.topics.{key} to a topic of that type"
            yield fault(key, "type", f"{name} has the type {min(types)}, and the stack needs {sensor.type}.", fix)
        elif not stream:
            yield _missing(evidence, key)
        elif patient.has_profile and not _is_on(stream.topic.name, name):
            text = f"Nothing is on {name}, but {stream.topic.name} has {sensor.words}."
            yield fault(key, "name", text, _renaming(evidence, key, stream.topic.name))
        elif len(nodes := _publishers(evidence, stream.topic.name)) > 1 + heard.count(stream.topic.name):
            text = f"{stream.topic.name} has {len(nodes)} publishers: {', '.join(nodes)}."
            yield fault(key, "second_publisher", text, "Stop or remap all but one")
        else:
            note = f" Its profile needs ros.topics.{key}: {stream.topic.name}" * (not _is_on(stream.topic.name, name))
            yield ok(key, "topic", f"{len(stream.readings)} messages on {stream.topic.name}.{note}")


def _missing(evidence: Evidence, key: str) -> Finding:
    patient, words, name = evidence.patient, evidence.patient.sensors[key].words, evidence.patient.name_of(key)
    optional = key not in ("odom", "scan")
    if optional and not patient.has_profile:
        return undecided(
            key, "topic", f"There are no {words}. A robot can do without; --profile says if this one should."
        )
    fix = "Start its driver" + ", or record it too" * (evidence.ends is None)
    fix += (
        f", or take {MOUNT_KEYS.get(key, 'depth')}: out of the profile"
        if optional
        else ". The stack cannot drive without it"
    )
    nodes = _publishers(evidence, name)
    if key == "fix" and (nodes or evidence.ends is None):  # many a receiver says nothing until it sees the sky
        return warning(key, "silent", f"No fix came on {name}.", "Indoors that is usual. Else see to the receiver")
    if nodes:
        text = f"{', '.join(nodes)} offers {name}, but sends nothing."
        return fault(key, "silent", text, "See the driver's log and cable")
    if evidence.ends is not None and not evidence.streams:
        fix = "Start the base. If it runs, give its --domain, and --network if it is on another computer or middleware"
    return fault(key, "missing", f"The {words} {'is' if key == 'odom' else 'are'} missing: nothing is on {name}.", fix)


def _renaming(evidence: Evidence, key: str, found: str) -> str:
    own = getattr(evidence.patient.profile.ros.topics, key := evidence.patient.topic_key(key))
    if not own.startswith("/") and found.endswith(f"/{own}") and (space := found.removesuffix(own).strip("/")):
        return f"Give --namespace {space}, or set ros.namespace: {space}"
    return f"Set ros.topics.{key}: {found}"


def check_extras(evidence: Evidence) -> Iterator[Finding]:
    """The topics that the stack can drive without. Only a graph shows that one is missing: a bag may just lack it."""
    patient, ros = evidence.patient, evidence.patient.profile.ros
    types = {"base_stop": ros.base_stop.type, "bumper": BOOL, "battery": "sensor_msgs/msg/BatteryState"}
    types |= {"image": "sensor_msgs/msg/Image"} if patient.profile.camera else {}
    expected = {
        "image": "The robot will dock without markers. Start the camera, or take camera: out of the profile",
        "base_stop": "The gate will not know of the base's own stop. Start its publisher, or set ros.topics.base_stop",
    }
    for key, wanted in types.items():
        found = _types_on(evidence, name := patient.name_of(key))
        promised = key == "image" or ros.topics.base_stop != "base_stop"
        if others := found - {wanted}:
            fix = f"Set ros.base_stop.type: {min(others)}" if key == "base_stop" else f"Relay it as {wanted}"
            yield fault(key, "type", f"{name} has the type {min(others)}, and the stack listens for {wanted}.", fix)
        elif not found and key in expected and promised and patient.has_profile and evidence.ends is not None:
            yield warning(key, "missing", f"Nothing publishes {name}.", expected[key])


def check_command_topic(evidence: Evidence) -> Iterator[Finding]:
    patient, name = evidence.patient, evidence.patient.name_of("cmd_vel")
    if evidence.ends is not None:
        listeners = [e.topic for e in evidence.ends if not (e.publishes or e.ours) and e.topic.type in COMMAND_TYPES]
        here = [topic for topic in listeners if topic.name == name]
        if not listeners:
            yield fault("cmd_vel", "missing", f"No base listens on {name}.", "Start the base's driver or controller")
            return
        topic = here[0] if here else (called(listeners, "cmd_vel") or listeners)[0]
        if not here and patient.has_profile:
            text = f"No base listens on {name}, but one does on {topic.name}."
            yield fault("cmd_vel", "name", text, _renaming(evidence, "cmd_vel", topic.name))
            return
        topic = next((each for each in here if each.type.endswith(f"/{patient.profile.ros.command_type}")), topic)
    elif evidence.command_topic:
        topic = evidence.command_topic
    else:
        yield undecided("cmd_vel", "type", "The bag holds no commands, so it does not show which type the base takes.")
        return
    kind, ours = topic.type.rpartition("/")[2], patient.profile.ros.command_type
    if kind != ours and patient.has_profile:
        text = f"{topic.name} has the type {kind}, and the stack would send {ours}: the base would hear nothing."
        yield fault("cmd_vel", "type", text, f"Set ros.command_type: {kind}")
    else:
        note = f" Its profile needs ros.command_type: {kind}" * (kind != ours)
        yield ok("cmd_vel", "type", f"{topic.name} has the type {kind}.{note}")


def check_commanders(evidence: Evidence) -> Iterator[Finding]:
    ros = evidence.patient.profile.ros
    name = evidence.command_topic.name if evidence.command_topic else evidence.patient.name_of("cmd_vel")
    fix = "Only the safety gate may command the base. Stop the other, or remap it to cmd_vel_teleop"
    if any(topic.type.startswith("irobot_create_msgs/") for topic in evidence.topics):
        text = "A Create 3's reflexes and buttons move it whatever cmd_vel says, even during an emergency stop."
        advice = "Set reflexes.REFLEX_BUMP to false on its motion_control node, and give its buttons no action"
        yield warning("cmd_vel", "reflexes", text, advice)
    if ros.shadow:
        yield ok("cmd_vel", "second_publisher", "In shadow mode, others are meant to drive.")
    elif others := [node for node in _publishers(evidence, name) if node != ros.node("safety")]:
        yield fault("cmd_vel", "second_publisher", f"{name} has a second publisher: {', '.join(others)}.", fix)
    elif evidence.ends is not None:
        yield ok("cmd_vel", "second_publisher", f"No node outside the stack publishes on {name}.")
    elif evidence.recorded_commanders > 1:
        text = f"{name} has a second publisher: the recorder met {evidence.recorded_commanders}."
        yield fault("cmd_vel", "second_publisher", text, fix)
    elif _flickers(evidence):
        text = f"{name} seems to have a second publisher: its commands keep jumping between two values."
        yield fault("cmd_vel", "second_publisher", text, fix)
    else:
        yield undecided(
            "cmd_vel", "second_publisher", "No sign of a second publisher, but only a live graph shows all."
        )


def _flickers(evidence: Evidence) -> bool:
    twists = np.array([command.twist for command in evidence.commands]).reshape(-1, 2)
    jumps, across = (np.abs(twists[apart:] - twists[:-apart]).max(axis=1) for apart in (1, 2))
    flickers = np.sum((jumps[:-1] > FLICKER) & (across < jumps[:-1] / 10))
    return bool(flickers >= max(MIN_FLICKERS, FLICKER_SHARE * twists.any(axis=1).sum()))


def check_qos(evidence: Evidence) -> Iterator[Finding]:
    if evidence.ends is None:
        yield undecided("graph", "qos", "A bag does not show its subscribers' QoS. Check the live graph.")
        return
    keys = {evidence.patient.name_of(key): key for key, name in evidence.patient.profile.ros.topics if name}
    for topic, publisher, subscriber, reason in evidence.mismatches:
        text = f"QoS mismatch on {topic}: nothing passes from {publisher} to {subscriber}. {reason}."
        if topic.endswith("tf_static"):
            fix = "Publish it as reliable and transient local, as a static transform broadcaster does"
        else:
            fix = f"Let {subscriber} subscribe as best effort and volatile, with no deadline"
        yield fault(keys.get(topic, "graph"), "qos", text, fix)
    if not evidence.mismatches and evidence.streams:
        names = {stream.topic.name for stream in evidence.streams.values()}
        loose = sorted(
            {e.topic.name for e in evidence.ends if e.publishes and not e.reliable and e.topic.name in names}
        )
        note = f" The stack accepts best effort, as on {', '.join(loose)}." * bool(loose)
        yield ok("graph", "qos", f"The QoS of all publishers and subscribers fits.{note}")


def check_mounts(evidence: Evidence) -> Iterator[Finding]:
    profile = evidence.patient.profile
    for key in (key for key in MOUNT_KEYS if key in evidence.streams):
        frame, section, pose = evidence.streams[key].frame, MOUNT_KEYS[key], evidence.placement(key)
        if not profile.ros.mounts_from_tf:
            yield ok(key, "mount", f"The profile's {section}: gives the mount, since ros.mounts_from_tf is false.")
        elif pose is not None:
            try:
                mount = placed(getattr(profile, section), frame, pose)
            except InputError as error:
                yield fault(key, "mount", str(error).partition(" Choose")[0], "Level it, or correct the URDF")
                continue
            roll, pitch, yaw = (round(math.degrees(angle)) for angle in mount.angles)
            lying = f", with roll {roll}° and pitch {pitch}°" * bool(roll or pitch)
            place = f"x {mount.x_m:.2f} m, y {mount.y_m:.2f} m, turned by {yaw}°{lying}"
            yield ok(key, "mount", f"The transforms put '{frame}' at {place}.")
        elif any(mismatch.topic.endswith("tf_static") for mismatch in evidence.mismatches):
            yield undecided(key, "mount", f"Where '{frame}' is cannot be heard until the QoS of tf_static is mended.")
        else:
            text = f"The mount is missing: no transform in tf_static joins the frame '{frame}' to the base."
            fix = f"Publish one, or measure it into the profile's {section}: and set ros.mounts_from_tf: false"
            statics = {topic.name for topic in evidence.topics if topic.name.endswith("/tf_static")}
            if evidence.ends is not None and statics and evidence.patient.name_of("tf_static") not in statics:
                fix += f". If it is on {min(statics)}, set ros.topics.tf_static to that"
            yield fault(key, "mount", text, fix)


def _is_on(recorded_name: str, name: str) -> bool:
    return recorded_name.lstrip("/") == name.lstrip("/")


def _types_on(evidence: Evidence, name: str) -> set[str]:
    return {topic.type for topic in evidence.topics if _is_on(topic.name, name)}


def _publishers(evidence: Evidence, name: str) -> list[str]:
    return sorted(end.node for end in evidence.ends or () if end.publishes and end.topic.name == name)
