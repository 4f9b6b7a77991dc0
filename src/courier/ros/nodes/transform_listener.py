"""A tf listener, which gives each scan the mount of its own frame."""

from dataclasses import replace
from typing import Any

from rclpy.qos import QoSProfile
from rclpy.subscription import Subscription
from tf2_msgs.msg import TFMessage

from courier.core.profile import MAX_LIDARS, Lidar, Profile
from courier.core.readings import Scan
from courier.recordings.decoding import scan_from_ros
from courier.recordings.frames import Frames
from courier.ros.nodes.base import CourierNode, waiting
from courier.ros.topics import ALL_LATCHED, BEST_EFFORT, STATIC_TF, Topic


class TransformListener:
    """`tf` is dear to hear, so it does only while a frame that was asked for is not placed by `tf_static`."""

    def __init__(self, node: CourierNode, profile: Profile) -> None:
        self._node, self._ros = node, profile.ros
        self.frames = Frames(profile.ros.frames.base, profile.ros.frames.odom)
        self._static = self._inboxes(ALL_LATCHED, profile.ros.topics.tf_static, STATIC_TF)
        self._timed: list[Subscription] = []
        self._unfixed = set[str]()

    def _inboxes(self, qos: QoSProfile, *names: str) -> list[Subscription]:
        return [self._node.inbox(TFMessage, name, qos) for name in set(map(self._ros.absolute, names))]

    def update(self, *needed: str) -> Frames:
        """Take in what has arrived. `needed` are the frames that the caller is about to ask for."""
        for inboxes, is_static in ((self._static, True), (self._timed, False)):
            for message in (message for inbox in inboxes for message in waiting(inbox)):
                self.frames.add(message.transforms, is_static)
        self._unfixed = {frame for frame in (*needed, *self._unfixed)[:MAX_LIDARS] if not self.frames.is_static(frame)}
        if self._unfixed:
            self._timed = self._timed or self._inboxes(BEST_EFFORT, self._ros.topics.tf, "tf")
        while self._timed and not self._unfixed:
            self._node.destroy_subscription(self._timed.pop())
        return self.frames


def follow_mounts(node: CourierNode, profile: Profile) -> None:
    """Call it before the node listens for scans."""
    if not profile.ros.mounts_from_tf:
        return
    listener = TransformListener(node, profile)

    def following(topic: Topic, lidar: Lidar) -> Topic:
        def decode(message: Any) -> Scan:
            scan = scan_from_ros(lidar, message)
            return replace(listener.update(scan.frame).located(scan), frame=topic.sensor or scan.frame)

        return topic._replace(decode=decode)

    node.topics[Scan] = tuple(map(following, node.topics[Scan], profile.lidars))
