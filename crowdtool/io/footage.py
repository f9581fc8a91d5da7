"""Pictures spread over a still, folder, video or stream of one camera."""

import math
import re
import time
from collections.abc import Generator
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path

import numpy as np

from crowdtool.errors import InputError
from crowdtool.io.files import files_under
from crowdtool.io.images import IMAGE_SUFFIXES, read_image
from crowdtool.io.streams import Certificate, arrivals, cause_of
from crowdtool.io.videos import PartlyRead, is_video, video_frames

MOST_PICTURES = 200
STREAM_S = 90.0
_EACH_SECOND_S, _LATER_STEP_S = 120, 10

Pictures = Generator[tuple[int, np.ndarray]]


def _of_folder(folder: Path) -> Pictures:
    if not (paths := files_under(folder, IMAGE_SUFFIXES)):
        raise InputError(f"{folder} holds no images.")
    numbers = [re.search(r"(\d{1,18})\D*$", path.stem) for path in paths]
    moments = [int(number[1]) for number in numbers if number]
    if len(set(moments)) < len(paths):
        moments = list(range(len(paths)))
    for moment, path in sorted(zip(moments, paths))[:: math.ceil(len(paths) / MOST_PICTURES)]:
        yield moment, read_image(path, upright=True)


def _of_video(path: Path) -> Pictures:
    due_s = 0

    def wanted(_: int, time_s: float) -> bool:
        return time_s >= due_s - 1e-3

    with suppress(PartlyRead):  # its whole frames serve as well as any
        for _, time_s, picture in islice(video_frames(path, wanted), MOST_PICTURES):
            yield int(time_s + 1e-3), picture
            step_s = 1 if time_s < _EACH_SECOND_S else _LATER_STEP_S
            due_s = (int(time_s + 1e-3) // step_s + 1) * step_s


def _of_stream(source: str | int, certificate: Certificate) -> Pictures:
    began_s, last = time.monotonic(), -1
    try:
        with closing(arrivals(source, certificate)) as arriving:
            for frame, _ in arriving:
                if time.monotonic() > began_s + STREAM_S:
                    return
                if frame is not None and int(frame.time_s) > last:
                    yield (last := int(frame.time_s)), frame.picture()
    except Exception as error:  # whose own message would hold the address and its password
        if last < 0:
            raise InputError(cause_of(error)) from None


def spread_pictures(source: Path | str | int, certificate: Certificate = None) -> Pictures:
    """Up to `MOST_PICTURES`, each with its moment: a second of a video, or an image's number.

    A video gives one a second for two minutes, and then one in ten seconds. A stream, which is an
    address or a device's number, is followed for `STREAM_S`.
    """
    if not isinstance(source, Path):
        with closing(_of_stream(source, certificate)) as pictures:
            yield from islice(pictures, MOST_PICTURES)
    elif source.is_dir():
        yield from _of_folder(source)
    elif is_video(source):
        yield from _of_video(source)
    else:
        yield 0, read_image(source, upright=True)
