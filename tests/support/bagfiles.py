"""Small bags in every format. A message is a type and a nested dict; whatever it leaves out is zero."""

import math
import os
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from rosbags import rosbag1, rosbag2
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

EPOCH = 1_700_000_000.0
PUBLIC = Path(os.environ.get("COURIER_RECORDINGS", "recordings")).resolve()
on_public_recordings = pytest.mark.skipif(not PUBLIC.is_dir(), reason="needs the recordings in COURIER_RECORDINGS")


def _header(stamp, frame):
    sec, nanosec = divmod(round(stamp * 1e9), 1_000_000_000)
    return {"stamp": {"sec": sec, "nanosec": nanosec}, "frame_id": frame}


def _axes(values):
    return dict(zip("xyzw", map(float, values), strict=False))


def odom(stamp, x=0.0, y=0.0, yaw=0.0, v=0.0, w=0.0, base="base_link"):
    pose = {"position": _axes((x, y)), "orientation": _axes((0, 0, math.sin(yaw / 2), math.cos(yaw / 2)))}
    motion = {"pose": {"pose": pose}, "twist": {"twist": {"linear": {"x": v}, "angular": {"z": w}}}}
    return "nav_msgs/msg/Odometry", {"header": _header(stamp, "odom"), "child_frame_id": base, **motion}


def imu(stamp, rate=(0, 0, 0), force=(0, 0, 9.81), orientation=(0, 0, 0, 0), frame="imu_link", absent=()):
    fields = {"angular_velocity": _axes(rate), "linear_acceleration": _axes(force), "orientation": _axes(orientation)}
    flags = {f"{name}_covariance": -np.eye(1, 9)[0] for name in absent}
    return "sensor_msgs/msg/Imu", {"header": _header(stamp, frame), **fields, **flags}


def fix(stamp, latitude=48.0, longitude=11.0, status=0, variance=1.0, known=2):
    position = {"latitude": latitude, "longitude": longitude, "status": {"status": status}}
    claim = {"position_covariance": np.diag([variance] * 3).ravel(), "position_covariance_type": known}
    return "sensor_msgs/msg/NavSatFix", {"header": _header(stamp, "/gps"), **position, **claim}


def scan(stamp, ranges=(1.0, 2.0, math.inf, 3.0), frame="laser"):
    beams = {"angle_min": -math.pi, "angle_increment": math.tau / len(ranges), "ranges": np.float32(ranges)}
    return "sensor_msgs/msg/LaserScan", {"header": _header(stamp, frame), "range_min": 0.1, "range_max": 30.0, **beams}


def cloud(stamp, points, frame="velodyne", rows=1, padding=3):
    """With an intensity between y and z, and spare bytes after each point and each row."""
    layout = {"names": list("xyiz"), "formats": ["<f4"] * 4, "itemsize": 16 + padding}
    packed = np.zeros(len(points), layout)
    packed["x"], packed["y"], packed["z"] = np.transpose(points)
    data = np.pad(packed.view(np.uint8).reshape(rows, -1), ((0, 0), (0, padding)))
    fields = [{"name": name, "offset": 4 * n, "datatype": 7, "count": 1} for n, name in enumerate("xyiz")]
    sizes = {"height": rows, "width": len(points) // rows, "point_step": 16 + padding, "row_step": data.shape[1]}
    return "sensor_msgs/msg/PointCloud2", {
        "header": _header(stamp, frame),
        "fields": fields,
        "data": data.ravel(),
        **sizes,
    }


def depth(stamp, pixels, encoding="16UC1"):
    sizes = {"height": len(pixels), "width": pixels.shape[1], "step": pixels.strides[0], "encoding": encoding}
    data = {"data": pixels.view(np.uint8).ravel(), "is_bigendian": pixels.dtype.byteorder == ">"}
    return "sensor_msgs/msg/Image", {"header": _header(stamp, "depth_optical"), **sizes, **data}


def depth_info(stamp, info):
    sizes = {"height": info.height_px, "width": info.width_px, "k": info.matrix.ravel()}
    return "sensor_msgs/msg/CameraInfo", {"header": _header(stamp, "depth_optical"), **sizes}


def tf(*links, stamp=0):
    """Each link is a parent, a child, a position and a quaternion."""
    transforms = [
        {
            "header": _header(stamp, parent),
            "child_frame_id": child,
            "transform": {"translation": _axes(position), "rotation": _axes(quaternion)},
        }
        for parent, child, position, quaternion in links
    ]
    return "tf2_msgs/msg/TFMessage", {"transforms": transforms}


@cache
def _types(ros1):
    types = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_JAZZY)
    if ros1:
        types.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", "tf2_msgs/msg/TFMessage"))
    return types


def build(name, given, ros1=False):
    types, values = _types(ros1), {}
    for field, (node, detail) in types.fielddefs[name][1]:
        if node == Nodetype.NAME:
            values[field] = build(detail, given.get(field, {}), ros1)
        elif node == Nodetype.BASE:
            values[field] = given.get(field, "" if detail[0] == "string" else 0)
        elif detail[0][0] == Nodetype.NAME:
            values[field] = [build(detail[0][1], item, ros1) for item in given[field]]
        else:
            values[field] = given.get(field, np.zeros(detail[1], detail[0][1][0]))
    return types.types[name](**values)


def write_bag(folder, records, kind="mcap", compression=None):
    """Each record is a topic, the recorder's time and a message. Bytes in place of fields make an undefined type."""
    ros1 = kind == "ros1"
    path, types, connections = folder / ("run.bag" if ros1 else "run"), _types(ros1), {}
    if ros1:
        writer = rosbag1.Writer(path)
    else:
        writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[kind.upper()])
        if compression:
            writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    serialize = types.serialize_ros1 if ros1 else types.serialize_cdr
    with writer:
        for topic, recorded_s, (name, fields) in records:
            broken = isinstance(fields, bytes)
            if topic not in connections:
                undefined = {"msgdef": "gone/Missing part", "md5sum" if ros1 else "rihs01": "0"}
                connections[topic] = writer.add_connection(topic, name, **undefined if broken else {"typestore": types})
            raw = fields if broken else serialize(build(name, fields, ros1), name)
            writer.write(connections[topic], round(recorded_s * 1e9), raw)
    return path


def at_once(messages, stamp=EPOCH):
    """Records from a mapping of topics to messages."""
    return [(topic, stamp, message) for topic, message in messages.items()]
