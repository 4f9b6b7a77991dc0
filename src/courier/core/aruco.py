"""The family of markers that the robot reads: OpenCV's DICT_4X4_100."""

import cv2

from courier.core.geometry import Array

DICTIONARY = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_100)
CELLS = 6  # along a side, with the black border


def cells(marker_id: int) -> Array:
    """The marker's picture at one pixel a cell: 0 for black and 255 for white."""
    return DICTIONARY.generateImageMarker(marker_id, CELLS)
