"""Gathering the doctor's evidence from a live graph, and the one drive that it may make."""

import os
import re
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import rclpy
from rclpy.duration import Infinite
from rclpy.qos import LivelinessPolicy, QoSCompatibility, QoSProfile, ReliabilityPolicy, qos_check_compatible
from rclpy.topic_endpoint_info import TopicEndpointTypeEnum
from rosgraph_msgs.msg import Clock
from tf2_msgs.msg import TFMessage

from courier.autonomy.schedule import SCHEDULE
from courier.autonomy.teleop.inputs import DISCOVERY_S
from courier.core.geometry import Twist
from courier.core.messages import STILL, BaseCommand
from courier.core.readings import DepthCloud, DepthImage, DepthInfo, Fix, Imu, LidarCloud, Odometry, Scan
from courier.recordings.decoding import seconds
from courier.recordings.doctor import exercise
from courier.recordings.doctor.evidence import OTHER_SCAN, End, Evidence, Mismatch, Patient, as_it_arrived
from courier.recordings.sensors import other_scans
from courier.recordings.storage import Record, Topic
from courier.ros.nodes.base import CourierNode, arrivals
from courier.ros.topics import ALL_LATCHED, CLOCK, DEEP, STATIC_TF, base_command, topics, type_name

KINDS = {"odom": Odometry, "imu": Imu, "fix": Fix, "scan": Scan, "points": LidarCloud}
KINDS |= {"depth_image": DepthImage, "depth_info": DepthInfo, "depth_points": DepthCloud}
# The gate's publisher as discovery would show it, with the defaults filled in.
GATE = QoSProfile(depth=1, deadline=Infinite, liveliness=LivelinessPolicy.AUTOMATIC, liveliness_lease_duration=Infinite)
OURS = re.compile(rf"({'|'.join(SCHEDULE)}|console|recorder|client|doctor)(_\d+)?")
THE_STACK = "the stack"
POLL_S, MATCH_S, LAST_WORD_S = 0.05, 3.0, 0.5


class Doctor(CourierNode):
    """It publishes nothing until `move` is called."""

    def __init__(self, context: rclpy.Context, patient: Patient, stopping: Callable[[], bool]) -> None:
        super().__init__(f"doctor_{os.getpid()}", patient.profile, context=context)
        self._patient, self._stopping = patient, stopping
        self._evidence = Evidence(patient)
        self._heard_on: list[tuple[str, Topic, Any]] = []
        self._ticks: list[tuple[float, float]] = []  # of a simulator's clock: the wall time, and its own

    def listen_for(self, duration_s: float) -> None:
        self._wait(DISCOVERY_S)
        self._wait(DISCOVERY_S, until=lambda: {"odom", "scan"} <= self._patient.choose(self._published()).keys())
        table, chosen = topics(self._patient.profile), self._patient.choose(self._published())
        for key, topic in chosen.items():
            self._open(key, topic.name, table[KINDS[self._patient.topic_key(key)]][0].ros_type, DEEP)
        for topic in other_scans(self._patient.profile, self._published()):
            self._open(OTHER_SCAN, topic.name, table[Scan][0].ros_type, DEEP)
        for name in self._static_names(chosen.get("odom")):
            self._open("tf_static", name, TFMessage, ALL_LATCHED)
        self._open("tf", self._patient.name_of("tf"), TFMessage, DEEP)
        command = base_command(self._patient.profile)
        if Topic(command.name, type_name(command.ros_type)) in self._published():
            self._open("cmd_vel", command.name, command.ros_type, DEEP)
        if self.count_publishers(CLOCK):
            self._open("clock", CLOCK, Clock, DEEP)
        self._wait(MATCH_S, until=lambda: chosen.keys() <= self._evidence.streams.keys())
        self._wait(duration_s * bool(chosen))

    def evidence(self) -> Evidence:
        """All that it has heard so far, and the graph as it is now."""
        heard, ends = self._evidence, self._ends()
        heard.place()
        streams, commands = heard.streams, heard.commands
        if self._ticks:
            walls, times = np.transpose(self._ticks)
            streams = {k: replace(s, arrivals=np.interp(s.arrivals, walls, times).tolist()) for k, s in streams.items()}
            commands = [replace(command, stamp=float(np.interp(command.stamp, walls, times))) for command in commands]
        others = [end for end, _ in ends if end.node != THE_STACK]
        graph = replace(heard, topics=self._published(), ends=others, mismatches=self._mismatches(ends))
        return replace(graph, streams=streams, commands=commands)

    def move(self) -> str:
        """Make the little drive. Returns why it did not begin or finish, or nothing. Its last command is zero."""
        if objection := exercise.objection(self.evidence()):
            return f"did not begin: {objection}"
        self._take()
        first = len(self._evidence.streams["odom"].readings) - 1
        topic = base_command(self._patient.profile)
        publisher = self.create_publisher(topic.ros_type, topic.name, topic.sent_with)

        def send(twist: Twist) -> None:
            self._evidence.commands.append(command := BaseCommand(time.time(), twist))
            publisher.publish(topic.encode(command))

        try:
            self._wait(MATCH_S, until=publisher.get_subscription_count)
            for leg in exercise.legs(self._patient):
                until = time.monotonic() + leg.seconds
                while time.monotonic() < until:
                    self._take()
                    if reason := self._reason_to_stop(first):
                        return f"ended early: {reason}"
                    if leg.twist is not None:
                        send(leg.twist)
                    time.sleep(POLL_S)
            return ""
        finally:
            for _ in range(round(LAST_WORD_S / POLL_S)):
                send(STILL)
                time.sleep(POLL_S)
                self._take()

    def _reason_to_stop(self, first: int) -> str:
        if self._stopping():
            return "it was interrupted"
        if self.count_publishers(name := self._patient.name_of("cmd_vel")) > 1:
            return f"something else began to publish on {name}"
        return exercise.danger(self._evidence, time.time(), first)

    def _static_names(self, odometry: Topic | None) -> set[str]:
        """Those that the stack would hear. For a base that is not where the profile says, those above it too."""
        names = {self._patient.name_of("tf_static"), self._patient.profile.ros.absolute(STATIC_TF)}
        if odometry and odometry.name != self._patient.name_of("odom"):
            found = (topic.name for topic in self._published() if topic.name.endswith(f"/{STATIC_TF}"))
            names |= {name for name in found if odometry.name.startswith(name.removesuffix(STATIC_TF))}
        return names

    def _open(self, key: str, name: str, ros_type: type, qos: QoSProfile) -> None:
        self._heard_on.append((key, Topic(name, type_name(ros_type)), self.inbox(ros_type, name, qos)))

    def _wait(self, at_most_s: float, until: Callable[[], object] = bool) -> None:
        deadline = time.monotonic() + at_most_s
        while time.monotonic() < deadline and not (until() or self._stopping()):
            time.sleep(POLL_S)
            self._take()

    def _take(self) -> None:
        """The middleware notes when each message arrived, so it does not matter how late this comes."""
        for key, topic, inbox in self._heard_on:
            for message, arrived_s in arrivals(inbox):
                if key.startswith("tf"):
                    self._evidence.frames.add(message.transforms, is_static=key == "tf_static")
                elif key == "clock":
                    self._ticks.append((arrived_s, seconds(message.clock)))
                elif key == "cmd_vel":
                    self._evidence.commands.append(as_it_arrived(Record(topic, arrived_s, message)))
                else:
                    self._evidence.hear(key, Record(topic, arrived_s, message))

    def _published(self) -> set[Topic]:
        names = (name for name, _ in self.get_topic_names_and_types())
        return {Topic(name, info.topic_type) for name in names for info in self.get_publishers_info_by_topic(name)}

    def _ends(self) -> list[tuple[End, QoSProfile]]:
        """Its own stand for the stack's, which may not be running."""
        command = base_command(self._patient.profile)
        ends = [(End(Topic(command.name, type_name(command.ros_type)), THE_STACK, True, True, True), GATE)]
        for name, _ in self.get_topic_names_and_types():
            for info in (*self.get_publishers_info_by_topic(name), *self.get_subscriptions_info_by_topic(name)):
                node = f"{info.node_namespace.rstrip('/')}/{info.node_name}"
                node = THE_STACK if node == self.get_fully_qualified_name() else node
                publishes = info.endpoint_type == TopicEndpointTypeEnum.PUBLISHER
                reliable = info.qos_profile.reliability == ReliabilityPolicy.RELIABLE
                end = End(Topic(name, info.topic_type), node, publishes, reliable, bool(OURS.fullmatch(info.node_name)))
                ends.append((end, info.qos_profile))
        return ends

    def _mismatches(self, ends: list[tuple[End, QoSProfile]]) -> list[Mismatch]:
        """On the base's topics. A node that subscribes in two ways needs only one of them to fit."""
        names = {self._patient.name_of(key) for key, name in self._patient.profile.ros.topics if name}
        names |= {topic.name for _, topic, _ in self._heard_on}
        ends = [(end, qos) for end, qos in ends if end.topic.name in names]
        reasons = defaultdict(list)
        for (one, offered), (other, wanted) in product(ends, repeat=2):
            if one.topic == other.topic and one.publishes and not other.publishes:
                fit, reason = qos_check_compatible(offered, wanted)
                reasons[one.topic.name, one.node, other.node].append(reason * (fit == QoSCompatibility.ERROR))
        return [
            Mismatch(*pair, why[0].replace("ERROR: ", "").strip("; ").replace(";", ". "))
            for pair, why in reasons.items()
            if all(why)
        ]
