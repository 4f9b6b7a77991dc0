"""Probing a real base: what the launcher has heard of it, and what that says about the profile."""

import math
import time
from typing import Any

import rclpy

from courier.autonomy.schedule import sensed
from courier.core.errors import InputError
from courier.core.profile import SAME_M, Profile
from courier.core.readings import Fix, Imu, LidarCloud, Message, Odometry, Scan
from courier.recordings.decoding import frame_name
from courier.recordings.frames import placed
from courier.ros.client import Client
from courier.ros.nodes.base import waiting
from courier.ros.nodes.transform_listener import TransformListener
from courier.ros.topics import BEST_EFFORT, CLOCK, base_command, type_name

SENSORS = {"lidar": Scan, "imu": Imu, "gnss": Fix, "camera": None, "depth": None}  # by the profile's names
HIGHER_M = 0.1
OTHER_LIDARS_S = 1.0  # of listening for them


class BaseProbe(Client):
    def __init__(self, context: rclpy.Context, profile: Profile) -> None:
        super().__init__(context, profile)
        self._profile = self.found = profile
        self.base_command = base_command(profile)
        self.unplaced: list[str] = []  # frames of sensors that tf does not join to the base
        self._needed: tuple[type[Message], ...] = (Odometry, *sensed(profile), *[Imu] * bool(profile.imu))
        self._firsts: dict[type[Message] | None, Any] = {}
        self._scans, self._first_scan_at = dict[str, Any](), math.inf  # by frame
        self._transforms, self._placed = TransformListener(self, profile), set[str]()
        self._probes = {
            kind: self.inbox(self.topics[kind][0].ros_type, self.topics[kind][0].name, BEST_EFFORT)
            for kind in (*self._needed, *[Fix] * bool(profile.gnss))
        }

    @property
    def unheard(self) -> list[type[Message]]:
        """Of what the gate needs."""
        return [kind for kind in self._needed if kind not in self._firsts]

    def look(self) -> None:
        """Take in what has arrived, and bring `found` up to date."""
        if self.unheard and self.count_publishers(CLOCK):
            raise InputError(
                f"A simulator publishes {CLOCK} in ROS domain {self.context.get_domain_id()}, and a robot must not "
                "share a domain with one. Stop it, or give another --domain."
            )
        heard = {kind: list(waiting(inbox)) for kind, inbox in self._probes.items()}
        firsts = {kind: messages[-1] for kind, messages in heard.items() if messages}
        if firsts.pop(Scan, None):
            self._scans |= {frame_name(scan.header.frame_id): scan for scan in heard[Scan]}
            self._first_scan_at = min(self._first_scan_at, time.monotonic())
        if Scan in self._probes and (ours := self._our_scan()):
            firsts[Scan] = ours
        for kind, message in firsts.items():
            self._firsts[kind] = message
            self.destroy_subscription(self._probes.pop(kind))
        if odometry := self._firsts.get(Odometry):
            self._fit(odometry)

    def _our_scan(self) -> Any:
        """Of several lidars on the topic, the profile's, or else the one that sits furthest forward."""
        named = self._profile.lidar.frame
        if named in self._scans or time.monotonic() < self._first_scan_at + OTHER_LIDARS_S:
            return self._scans.get(named)
        return self._scans[self._transforms.update(*self._scans).main_lidar(self._scans, named)]

    def _fit(self, odometry: Any) -> None:
        """A mount on `tf` may move, so it is taken once. The nodes follow a lidar's by themselves."""
        heard = {kind: frame_name(message.header.frame_id) for kind, message in self._firsts.items()}
        heard |= {Scan: heard[LidarCloud]} if LidarCloud in heard else {}
        given, changes = self._profile.ros.frames, dict[str, Any]()
        mounts = {key: getattr(self._profile, key) for key in SENSORS if self._profile.ros.mounts_from_tf}
        frames = {key: heard.get(SENSORS[key]) or mount.frame for key, mount in mounts.items() if mount}
        sensing = [frame for key, frame in frames.items() if SENSORS[key] in heard]
        tree = self._transforms.update(*sensing)
        tree.odom, tree.base = heard[Odometry] or given.odom, frame_name(odometry.child_frame_id) or given.base
        for key, frame in frames.items():
            pose = tree.placement(frame)
            if pose is not None and (frame not in self._placed or tree.is_static(frame)):
                self._placed.add(frame)
                if "optical" not in frame:  # whose z axis points ahead, where ours points up
                    changes[key] = placed(mounts[key], frame, pose).model_dump()
        self.unplaced = [frame for frame in sensing if frame not in self._placed]
        self.found = self.found.changed(ros={"frames": {"odom": tree.odom, "base": tree.base}}, **changes)

    def awaited(self, advice: str = "") -> str:
        """What it still waits for, and where else such messages are. `advice` is for when it sees no base at all."""
        hints = []
        for kind in self.unheard:
            topic = self.topics[kind][0]
            own, wanted = self.resolve_topic_name(topic.name), type_name(topic.ros_type)
            fitting = (name for name, types in self.get_topic_names_and_types() if wanted in types and name != own)
            if others := [name for name in fitting if self.count_publishers(name)]:
                hints.append(f"there is {topic.ros_type.__name__} on {', '.join(others[:3])}")
        if advice and not (hints or self._firsts):
            hints.append(advice)
        return "; ".join((self.silence(self.unheard), *hints))


def differences(running: Profile, found: Profile) -> list[str]:
    """Whatever the base says of itself that the nodes would have to start again to know."""
    notes = []
    if running.ros.frames != found.ros.frames:
        notes.append(f"its frames are {found.ros.frames.odom} and {found.ros.frames.base}")
    for key in SENSORS:
        before, now = getattr(running, key), getattr(found, key)
        if now and not now.is_near(before):
            angles = ", ".join(f"{math.degrees(angle):.0f}°" for angle in now.angles)
            notes.append(f"its {key} is at x {now.x_m:.2f} m, y {now.y_m:.2f} m, with roll, pitch and yaw {angles}")
        elif (key == "depth" or (key == "lidar" and now.is_3d)) and now and abs(now.z_m - before.z_m) > SAME_M:
            notes.append(f"its {key} is {now.z_m:.2f} m up")
    if found.lidar.z_m > running.lidar.z_m + HIGHER_M and not found.sees_the_ground:
        notes.append(f"its lidar is {found.lidar.z_m:.2f} m up, and sees nothing lower that the map does not show")
    return notes or [f"its lidar is '{found.lidar.frame}'"] * (running.lidar.frame != found.lidar.frame)
