"""A camera frame as a small JPEG."""

import io

from courier.errors import InputError

MAX_SIDE_PX = 640
# For each encoding of sensor_msgs/Image that can be shown: Pillow's mode, and its name for the order of the bytes.
ENCODINGS = {
    "rgb8": ("RGB", "RGB"),
    "bgr8": ("RGB", "BGR"),
    "rgba8": ("RGB", "RGBX"),
    "bgra8": ("RGB", "BGRX"),
    "mono8": ("L", "L"),
}


def to_jpeg(encoding: str, width: int, height: int, row_bytes: int, data: bytes) -> bytes:
    from PIL import Image  # most runs never show the camera

    if encoding not in ENCODINGS:
        raise InputError(f"The camera's encoding is {encoding}; the console shows {', '.join(ENCODINGS)}.")
    mode, order = ENCODINGS[encoding]
    try:
        image = Image.frombytes(mode, (width, height), data, "raw", order, row_bytes)
        image.thumbnail((MAX_SIDE_PX, MAX_SIDE_PX), Image.Resampling.NEAREST)
        image.save(jpeg := io.BytesIO(), "JPEG", quality=80)
    except ValueError as error:
        raise InputError(f"The camera's frame is broken: {error}.") from None
    return jpeg.getvalue()
