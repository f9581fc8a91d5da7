"""Whether a camera is sending one picture over and over.

Sensor noise changes most pixels of a JPEG. A video encoder may drop that noise and repeat its last
picture, so there only a new keyframe tells: a sound camera's differs from all before it.
"""

import math
from collections import deque
from typing import Any, NamedTuple

import numpy as np
from av.video.reformatter import VideoReformatter

from crowdtool.io.decoding import Frame

FROZEN_S = 5.0
NO_KEYFRAME_S = 120.0  # longer than cameras leave between two
CLOCK_SHARE = 0.02  # of the pixels: what a clock drawn over a stuck picture may change
_LOOK_S, _BLOCK = 0.15, 8
_MOVEMENT, _ROUNDING = 24, 2  # in grey levels


class _Look(NamedTuple):
    grey: np.ndarray
    time_s: float


def _look(frame: Frame) -> _Look:
    """Single pixels, since an average would smooth the noise away."""
    height, width = frame.decoded.height, frame.decoded.width
    decoded, step = frame.decoded, max(width // 320, 1)
    if decoded.format.name not in ("yuv420p", "yuvj420p"):
        # Not the frame's own converter, which the thread that takes the readings may be using.
        decoded = VideoReformatter().reformat(decoded, format="yuv420p")
    luma: Any = decoded.planes[0]
    grey = np.frombuffer(luma, np.uint8).reshape(-1, luma.line_size)[:height:step, :width:step]
    return _Look(grey.astype(np.int16), frame.time_s)


def _changed(one: _Look, other: _Look, levels: int) -> bool:
    if one.grey.shape != other.grey.shape:
        return True
    return bool((np.abs(one.grey - other.grey) > levels).mean() > CLOCK_SHARE)


def _mostly_identical(one: _Look, other: _Look) -> bool:
    """In a keyframe, a clock also disturbs the blocks predicted from it, but spares the rest."""
    rows, columns = (side // _BLOCK for side in one.grey.shape)
    first, second = (
        look.grey[: rows * _BLOCK, : columns * _BLOCK].reshape(rows, _BLOCK, columns, _BLOCK)
        for look in (one, other)
    )
    detailed = np.ptp(first, axis=(1, 3)) > 12  # plain blocks are identical in any camera
    return bool(((first == second).all((1, 3)) & detailed).sum() > 0.5 * detailed.sum())


class FreezeCheck:
    """Call `frozen` with each of one camera's frames, in order."""

    def __init__(self) -> None:
        self.anchor, self.looked_s = _Look(np.zeros(0), 0), -math.inf  # as at the last change
        self.recent: deque[Frame] = deque(maxlen=2)
        # Of the last groups of frames: the keyframe that began each, and the frame that ended it.
        self.keys, self.ends = deque[_Look](maxlen=6), deque[_Look](maxlen=6)
        self.same_since_s, self.novel, self.stuck = math.inf, 0, False

    def _compare_groups(self, key: _Look) -> None:
        before, end = (_look(self.recent[place]) for place in (0, -1))
        # An encoder that steers its bit rate rounds the same picture differently each time.
        # A sound camera whose noise is as faint as that is encoded finely enough to flicker.
        levels = 0 if _changed(before, end, 0) else _ROUNDING
        repeated_s = [
            old.time_s
            for new, earlier in ((key, self.keys), (end, self.ends))
            for old in earlier
            if old.grey.shape == new.grey.shape
            and (not _changed(new, old, levels) or _mostly_identical(new, old))
        ]
        if end.grey.shape == key.grey.shape and end.time_s >= self.anchor.time_s:
            self.ends.append(end)
        self.novel = 0 if repeated_s else self.novel + 1
        if repeated_s:
            self.same_since_s = min(self.same_since_s, max(repeated_s))
        elif self.novel >= 3 or not self.stuck:
            self.same_since_s = math.inf

    def frozen(self, frame: Frame) -> bool:
        alone = frame.key and all(earlier.key for earlier in self.recent)  # as JPEGs are
        begins_group = frame.key and not alone
        if begins_group or not 0 <= frame.time_s - self.looked_s < _LOOK_S:
            look, self.looked_s = _look(frame), frame.time_s
            if _changed(look, self.anchor, 0 if alone else _MOVEMENT):
                self.anchor, self.same_since_s = look, math.inf
                self.keys.clear()
                self.ends.clear()
            elif alone:
                self.same_since_s = self.anchor.time_s
            elif begins_group:
                self._compare_groups(look)
            if frame.key:
                self.keys.append(look)
            news_s = (self.keys[-1] if self.keys else self.anchor).time_s
            self.stuck = (
                frame.time_s - self.same_since_s >= FROZEN_S
                or frame.time_s - news_s >= NO_KEYFRAME_S
            )
        self.recent.append(frame)
        return self.stuck
