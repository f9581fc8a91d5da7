"""Video files as RGB frames."""

import os
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path

import cv2
import numpy as np

from crowdtool.errors import InputError

VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv", ".ts")


def silence_decoders() -> None:
    """Our errors say it once, and theirs could print a stream's password."""
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # type: ignore[attr-defined]


def video_frames(
    path: Path, wanted: Callable[[int, float], bool]
) -> Iterator[tuple[int, float, np.ndarray]]:
    """The number, from 0, the time in seconds and the picture of each frame that is `wanted`."""
    silence_decoders()
    capture = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG)
    try:
        for frame in count():
            if not capture.grab():
                break
            if wanted(frame, time_s := capture.get(cv2.CAP_PROP_POS_MSEC) / 1000):
                yield frame, time_s, cv2.cvtColor(capture.retrieve()[1], cv2.COLOR_BGR2RGB)
        stated = int(capture.get(cv2.CAP_PROP_FRAME_COUNT))  # some containers only estimate it
        if frame == 0 or frame < 0.9 * stated - 2:
            raise InputError(
                f"{path}: only {frame} of this video's {max(stated, 0) or 'unknown'} frames can be "
                "read. Repair or replace it."
            )
    finally:
        capture.release()
