"""Lining up several cameras' pictures in time, and each with the shape it was calibrated at."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

import numpy as np

from crowdtool.io.decoding import nearest_shape
from crowdtool.io.images import image_sizes, read_image

TOGETHER_S = 0.2  # frames this close to an instant are taken to show it


class _Timed(Protocol):
    @property
    def time_s(self) -> float: ...


class Cursor[T: _Timed]:
    """A place in a recording, between the frame `behind` and the frame `ahead`."""

    def __init__(self, frames: Iterator[T]) -> None:
        self.frames, self.ahead = frames, next(frames, None)
        self.behind: T | None = None

    def advance(self, time_s: float) -> None:
        while self.ahead is not None and self.ahead.time_s <= time_s:
            self.behind, self.ahead = self.ahead, next(self.frames, None)

    def ended(self, time_s: float) -> bool:
        """Whether its last frame was before this time, by more than timestamps are rounded."""
        self.advance(time_s)
        return self.ahead is None and (self.behind is None or self.behind.time_s < time_s - 0.005)

    def nearest(self, time_s: float) -> T | None:
        """The frame behind this time, however old, unless one just ahead of it is nearer."""
        self.advance(time_s)
        age_s = math.inf if self.behind is None else time_s - self.behind.time_s
        if self.ahead is not None and self.ahead.time_s - time_s < min(age_s, TOGETHER_S):
            return self.ahead
        return self.behind


def read_calibrated(path: Path, size: tuple[int, int], upright: bool) -> np.ndarray:
    """An image as stored or as EXIF turns it: whichever has the shape of its camera's `size`.

    Where both have, the camera's `upright` decides.
    """
    ways, sizes = (upright, not upright), image_sizes(path)
    return read_image(path, ways[nearest_shape([sizes[way] for way in ways], size)])
