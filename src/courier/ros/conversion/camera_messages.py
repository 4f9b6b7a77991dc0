"""Camera frames, their calibration and the markers in them, to and from ROS messages."""

import numpy as np
from campus_courier import msg as ours
from sensor_msgs import msg as sensor

from courier.core import readings
from courier.core.errors import InputError
from courier.core.messages import Markers, Sighting
from courier.ros.conversion import fields as f

# For each encoding: the bytes of a pixel, and which of them are red, green and blue.
ENCODINGS = {
    "rgb8": (3, (0, 1, 2)),
    "bgr8": (3, (2, 1, 0)),
    "rgba8": (4, (0, 1, 2)),
    "bgra8": (4, (2, 1, 0)),
    "mono8": (1, (0, 0, 0)),
}
LENS_MODELS = ("plumb_bob", "rational_polynomial", "")


def image_to_ros(image: readings.Image, frame: str) -> sensor.Image:
    height, width, _ = image.pixels.shape
    header, data = f.header(image.stamp, frame), f.packed(image.pixels, "B")
    return sensor.Image(header=header, height=height, width=width, encoding="rgb8", step=3 * width, data=data)


def image_from_ros(image: sensor.Image) -> readings.Image:
    if image.encoding not in ENCODINGS:
        raise InputError(f"The camera's encoding is {image.encoding[:40]}, and must be one of {', '.join(ENCODINGS)}.")
    depth, channels = ENCODINGS[image.encoding]
    if not (0 < depth * image.width <= image.step and 0 < image.height * image.step == len(image.data)):
        raise InputError(f"The camera's frame of {image.width}×{image.height} pixels has {len(image.data)} bytes.")
    rows = np.frombuffer(image.data, np.uint8).reshape(image.height, image.step)[:, : depth * image.width]
    return readings.Image(f.stamp_of(image), rows.reshape(image.height, image.width, depth).take(channels, axis=2))


def camera_info_to_ros(camera: readings.CameraInfo, frame: str) -> sensor.CameraInfo:
    info = sensor.CameraInfo(header=f.header(camera.stamp, frame), height=camera.height_px, width=camera.width_px)
    info.distortion_model, info.d = "plumb_bob", f.packed(camera.distortion)
    info.k, info.r, info.p = camera.matrix.ravel(), np.eye(3).ravel(), (camera.matrix @ np.eye(3, 4)).ravel()
    return info


def camera_info_from_ros(info: sensor.CameraInfo) -> readings.CameraInfo:
    matrix, distortion = np.reshape(info.k, (3, 3)), np.array(info.d)
    if not (matrix[0, 0] > 0 and matrix[1, 1] > 0 and np.isfinite([*info.k, *info.d]).all()):
        raise InputError("The camera is not calibrated.")
    if info.distortion_model not in LENS_MODELS or len(distortion) not in (0, 4, 5, 8):
        raise InputError(f"The lens model {info.distortion_model[:40]} is neither plumb_bob nor rational_polynomial.")
    return readings.CameraInfo(f.stamp_of(info), info.width, info.height, matrix, distortion)


def markers_to_ros(markers: Markers, frame: str) -> ours.Markers:
    poses = [f.uncertain_pose(seen.pose, seen.covariance) for seen in markers.sightings]
    return ours.Markers(header=f.header(markers.stamp, frame), ids=[seen.id for seen in markers.sightings], poses=poses)


def markers_from_ros(markers: ours.Markers) -> Markers:
    pairs = zip(markers.ids, markers.poses, strict=False)
    sightings = (Sighting(number, f.planar_pose(seen.pose), f.planar_covariance(seen)) for number, seen in pairs)
    return Markers(f.stamp_of(markers), tuple(sightings))
