"""Markers in frames that OpenCV's own camera model draws, lens distortion included."""

import math

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from courier.autonomy.localization.landmarks import HUNG_WITHIN_RAD, pose_by_marker
from courier.autonomy.perception.markers import find_markers
from courier.core.aruco import cells
from courier.core.geometry import Pose, wrap
from courier.core.messages import Sighting
from courier.core.profile import TiltedMount
from courier.core.readings import CameraInfo, Image

SIZE_M = 0.2
CAMERA = CameraInfo(
    0.0, 480, 360, np.array(((380, 0, 251), (0, 372, 170), (0, 0, 1.0))), np.array((-0.2, 0.05, 0, 0, 0))
)
MOUNT = TiltedMount(frame="camera", x_m=0.3, y_m=-0.1, z_m=0.6, yaw_deg=8, pitch_deg=10)
PIXELS = np.stack(np.meshgrid(np.arange(480.0), np.arange(360.0)), axis=-1).reshape(-1, 1, 2)
RIGHT, DOWN = cv2.undistortPoints(PIXELS, CAMERA.matrix, CAMERA.distortion)[:, 0].T
RAYS = Rotation.from_euler("xyz", (0, 10, 8), degrees=True).apply(np.column_stack((np.ones(len(DOWN)), -RIGHT, -DOWN)))


def frame(marker, number=7, height_m=0.5, light=1.0, lean_deg=0.0):
    """Traces each pixel's ray to the marker's plane."""
    face = Rotation.from_euler("xyz", (math.radians(lean_deg), 0, marker.yaw)).inv()
    eye, rays = face.apply(np.subtract((0.3, -0.1, 0.6), (marker.x, marker.y, height_m))), face.apply(RAYS)
    _, right, up = (eye - rays * eye[0] / rays[:, :1]).T.reshape(3, 360, 480).astype(np.float32)
    sheet = cells(number).repeat(20, axis=0).repeat(20, axis=1)
    grey = cv2.remap(sheet, 59.5 + 120 * right / SIZE_M, 59.5 - 120 * up / SIZE_M, cv2.INTER_LINEAR, borderValue=255)
    return Image(0.0, np.dstack([(light * cv2.GaussianBlur(grey, (3, 3), 0.6)).astype(np.uint8)] * 3))


def test_a_marker_is_found_where_it_stands_and_no_surer_than_it_is():
    rng, sigmas = np.random.default_rng(0), []
    for number in range(20):
        marker = Pose(rng.uniform(1.0, 2.0), rng.uniform(-0.2, 0.2), math.pi + rng.uniform(-0.8, 0.8))
        image = frame(marker, number, rng.uniform(0.35, 0.55), light=rng.uniform(0.15, 1))
        (seen,) = find_markers(image, CAMERA, MOUNT, SIZE_M).sightings
        error = np.array((*seen.pose.xy - marker.xy, wrap(seen.pose.yaw - marker.yaw)))
        assert seen.id == number
        assert np.hypot(*error[:2]) < 0.04
        sigmas.append(np.abs(error) / np.sqrt(np.diag(seen.covariance)))
    assert np.max(sigmas) < 3
    assert np.mean(sigmas) > 0.1


@pytest.mark.parametrize("lean_deg", [45, 90, 180])
def test_a_marker_that_hangs_askew_is_not_believed(lean_deg):
    assert find_markers(frame(Pose(1.2, 0, math.pi), lean_deg=lean_deg), CAMERA, MOUNT, SIZE_M).sightings == ()


def test_a_frame_without_a_marker_has_no_sighting():
    noise = np.random.default_rng(0).integers(0, 255, (360, 480, 3), np.uint8)
    for pixels in (noise, noise * 0):
        assert find_markers(Image(0.0, pixels), CAMERA, MOUNT, SIZE_M).sightings == ()


def test_a_sighting_gives_the_robots_pose_with_the_information_that_finite_differences_do():
    robot, mapped, noise = Pose(3, -2, 2.1), Pose(2, -0.5, -0.7), np.diag((0.02, 0.05, 0.1)) ** 2
    pose, information = pose_by_marker(Sighting(1, robot.to(mapped), noise), mapped, map_error_m=0.1)
    nudged = [Pose(*np.add(robot, 1e-6 * axis)).to(mapped) for axis in np.eye(3)]
    jacobian = (np.array(nudged) - robot.to(mapped)).T / 1e-6
    noise = noise + np.diag((0.1, 0.1, HUNG_WITHIN_RAD)) ** 2
    assert pose == pytest.approx(robot)
    assert information == pytest.approx(jacobian.T @ np.linalg.inv(noise) @ jacobian, rel=1e-4, abs=1e-3)
