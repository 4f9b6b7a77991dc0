"""Finding ArUco markers in a camera frame, and where each stands. They are taken to be upright."""

import math
from functools import cache

import cv2
import numpy as np
from scipy.optimize import least_squares

from courier.core.aruco import DICTIONARY
from courier.core.geometry import Array, Pose, norms, wrap
from courier.core.messages import Markers, Sighting
from courier.core.profile import TiltedMount
from courier.core.readings import CameraInfo, Image

CORNER_NOISE_PX = 0.5
MOST_MISFIT = 4.0  # sigmas. A marker that is tilted, or of another shape, fits worse
_OPTICAL = np.array(((0, 0, 1), (-1, 0, 0), (0, -1, 0)))  # from right, down and ahead to ahead, left and up


def find_markers(image: Image, camera: CameraInfo, mount: TiltedMount, size_m: float) -> Markers:
    """`size_m` is the side of a marker's black square."""
    grey = cv2.cvtColor(image.pixels, cv2.COLOR_RGB2GRAY)
    outlines, ids, _ = _detector().detectMarkers(cv2.normalize(grey, grey, 0, 255, cv2.NORM_MINMAX))
    noise_rad, sightings = CORNER_NOISE_PX / camera.matrix[0, 0], []
    for outline, number in zip(outlines, () if ids is None else ids.flat, strict=True):
        flat = cv2.undistortPoints(outline.reshape(4, 1, 2).astype(float), camera.matrix, camera.distortion)[:, 0]
        rays = np.column_stack((flat, np.ones(4))) @ _OPTICAL.T @ np.transpose(mount.rotation)
        if located := _locate(rays, mount.pose.xy, size_m, noise_rad):
            sightings.append(Sighting(int(number), *located))
    return Markers(image.stamp, tuple(sightings))


@cache
def _detector() -> cv2.aruco.ArucoDetector:
    parameters = cv2.aruco.DetectorParameters()
    parameters.cornerRefinementMethod = cv2.aruco.CORNER_REFINE_SUBPIX
    return cv2.aruco.ArucoDetector(DICTIONARY, parameters)


def _locate(rays: Array, eye: Array, size_m: float, noise_rad: float) -> tuple[Pose, Array] | None:
    """The pose and its covariance, from the rays to the corners, clockwise from the top left.

    Only the bearing and the apparent height of each upright edge count. Neither depends on how high the marker hangs,
    and they hardly change when the robot pitches.
    """
    level = rays / norms(rays)[:, None]
    tops, bottoms = level[[0, 1]], level[[3, 2]]
    ways, heights = (tops + bottoms)[:, :2] / 2, tops[:, 2] - bottoms[:, 2]
    if heights.min() <= 0 or norms(tops - bottoms).max() > heights.min() / 4:
        return None

    def misfit(pose: Array) -> Array:
        edges = Pose(*pose).apply(np.array(((0, -size_m / 2), (0, size_m / 2))))
        ranges = norms(edges)
        bearings = (ways[:, 0] * edges[:, 1] - ways[:, 1] * edges[:, 0]) / ranges
        return np.concatenate((bearings * math.sqrt(2), (size_m / ranges - heights) / math.sqrt(2))) / noise_rad

    left, right = ways * size_m / heights[:, None]
    fit = least_squares(misfit, (*(left + right) / 2, math.atan2(left[0] - right[0], right[1] - left[1])), method="lm")
    if not np.linalg.norm(fit.fun) < MOST_MISFIT:
        return None
    # From afar its width tells how far it is turned, but not which way. So the yaw is no surer than the heights say.
    yaw_sigma = 2 * noise_rad / heights.mean() ** 2
    covariance = np.linalg.inv(fit.jac.T @ fit.jac + np.diag((0, 0, 1.0)))
    covariance[2, 2] = max(covariance[2, 2], yaw_sigma**2)
    return Pose.at(fit.x[:2] + eye, wrap(fit.x[2])), covariance
