"""Depth frames and point clouds to ROS messages. `courier.recordings.decoding` reads them."""

import numpy as np
from sensor_msgs import msg as sensor

from courier.core.geometry import Array
from courier.core.readings import Cloud, DepthImage
from courier.ros.conversion import fields as f

XYZ = [
    sensor.PointField(name=axis, offset=4 * i, datatype=sensor.PointField.FLOAT32, count=1)
    for i, axis in enumerate("xyz")
]


def points_to_ros(stamp: float, points: Array, frame: str) -> sensor.PointCloud2:
    data = f.packed(np.ascontiguousarray(points, np.float32).view(np.uint8), "B")
    layout = {"height": 1, "width": len(points), "fields": XYZ, "point_step": 12, "row_step": 12 * len(points)}
    return sensor.PointCloud2(header=f.header(stamp, frame), data=data, is_dense=True, **layout)


def cloud_to_ros(cloud: Cloud) -> sensor.PointCloud2:
    return points_to_ros(cloud.stamp, cloud.points, cloud.frame)


def depth_to_ros(image: DepthImage, frame: str) -> sensor.Image:
    (height, width), millimetres = image.depths_m.shape, np.round(1000 * np.nan_to_num(image.depths_m)).astype("<u2")
    layout = {"height": height, "width": width, "encoding": "16UC1", "step": 2 * width}
    return sensor.Image(header=f.header(image.stamp, frame), data=f.packed(millimetres.view(np.uint8), "B"), **layout)
