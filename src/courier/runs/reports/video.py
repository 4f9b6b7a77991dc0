"""A run as a video that follows the robot."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from courier.core.errors import InputError
from courier.core.files import atomic
from courier.core.geometry import Array
from courier.runs.log import EpisodeLog
from courier.runs.reports.sketch import HEIGHT_PX, WIDTH_PX, frame_of
from courier.runs.reports.traces import Setting

FRAMES_PER_S, SPEED_UP = 10, 2
CODECS = {".mp4": "mp4v", ".webm": "VP80"}
LOOPS, MAX_LOOP_FRAMES = (".webp", ".gif"), 400  # these are made in memory, so a long run is shown faster


def check_video_name(path: Path) -> None:
    if path.suffix.lower() not in (*CODECS, *LOOPS):
        raise InputError(f"Cannot save a video as '{path.name}': use .mp4, .webm, .webp or .gif.")


def save_video(path: Path, setting: Setting, log: EpisodeLog) -> None:
    times = np.arange(log.truths[0].stamp, log.truths[-1].stamp + 1e-3, SPEED_UP / FRAMES_PER_S)
    with atomic(path) as scratch:
        if codec := CODECS.get(path.suffix.lower()):
            writer = cv2.VideoWriter(str(scratch), cv2.VideoWriter.fourcc(*codec), FRAMES_PER_S, (WIDTH_PX, HEIGHT_PX))
            if not writer.isOpened():
                raise InputError(f"Cannot write {path}.")
            for frame in _frames(setting, log, times):
                writer.write(cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))
            writer.release()
        else:
            first, *rest = map(Image.fromarray, _frames(setting, log, times[:: 1 + len(times) // MAX_LOOP_FRAMES]))
            first.save(scratch, save_all=True, append_images=rest, duration=1000 // FRAMES_PER_S, loop=0, quality=50)


def _frames(setting: Setting, log: EpisodeLog, times: Array) -> Iterator[Array]:
    series = log.truths, log.beliefs.moments, log.routes
    rows = [np.searchsorted([each.stamp for each in some], times + 1e-6) - 1 for some in series]
    for truth, moment, route in zip(*rows, strict=True):
        legs = log.routes[route].legs if route >= 0 else ()
        points = np.vstack([leg.points for leg in legs]) if legs else None
        belief = log.beliefs.moments[moment] if moment >= 0 else None
        yield frame_of(setting.world, setting.profile, log.truths[truth], belief, points)
