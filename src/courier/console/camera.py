"""A camera frame as a small JPEG."""

import io

from courier.geometry import Array

MAX_SIDE_PX = 640


def to_jpeg(pixels: Array) -> bytes:
    from PIL import Image  # most runs never show the camera

    image = Image.fromarray(pixels)
    image.thumbnail((MAX_SIDE_PX, MAX_SIDE_PX), Image.Resampling.NEAREST)
    image.save(jpeg := io.BytesIO(), "JPEG", quality=80)
    return jpeg.getvalue()
