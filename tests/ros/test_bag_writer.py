"""A bag as a killed recorder leaves it."""

import shutil
from collections import namedtuple
from contextlib import closing

from rclpy.serialization import serialize_message
from std_msgs.msg import Bool

from courier.recordings.storage import Storage
from courier.ros.nodes import recorder
from courier.ros.topics import DEEP


def test_it_opens_though_a_message_was_read_late(tmp_path, monkeypatch):
    monkeypatch.setattr(recorder.Metronome, "due", lambda *_: True)  # it flushes after each
    channel = namedtuple("Channel", "topic_name msg_type")
    channel.qos_profile = DEEP
    flag = channel("/flag", Bool)
    with recorder.bag_writer(tmp_path / "bag") as write:
        for time_s in (10.0, 10.2, 10.1, 10.3):
            write(recorder.Entry(time_s, flag, serialize_message(Bool())))
        shutil.copytree(tmp_path / "bag", tmp_path / "killed")
    with closing(Storage(tmp_path / "killed")) as storage:
        assert [round(at, 1) for _, at, _ in storage.serialized({("/flag", "std_msgs/msg/Bool")})] == [
            10,
            10.2,
            10.2,
            10.3,
        ]
