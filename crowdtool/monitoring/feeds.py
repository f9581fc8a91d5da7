"""A site's pictures, a moment at a time: all of a recording, or the newest of live ones."""

import heapq
import math
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from crowdtool.errors import InputError
from crowdtool.io.files import numbered
from crowdtool.io.images import IMAGE_SUFFIXES, read_image
from crowdtool.io.videos import silence_decoders, video_frames
from crowdtool.monitoring.site import Site, SiteCamera
from crowdtool.monitoring.states import DEAD, LAGGING

LATE_S, DEAD_S, RETRY_S = 2.0, 5.0, 1.0
OnError = Callable[[InputError], None]


class Moment(NamedTuple):
    time_s: float  # into the recording, or since monitoring began
    pictures: dict[str, np.ndarray | str]  # by camera: its RGB picture, or why there is none
    causes: Mapping[str, str] = {}  # by camera: a sentence on its fault, with no address in it
    taken_s: Mapping[str, float] = {}  # by camera: when its picture was taken, on the same clock


def _if_recent(picture: np.ndarray | None, age_s: float) -> np.ndarray | str:
    if picture is None or age_s > DEAD_S:
        return DEAD
    return LAGGING if age_s > LATE_S else picture


class _Frame(NamedTuple):
    slot: int  # which interval it is the first of
    camera: str
    time_s: float
    picture: np.ndarray | None  # None once the camera has failed or ended


def _recorded(
    name: str, mounted: SiteCamera, interval_s: float, on_error: OnError
) -> Iterator[_Frame]:
    path, slot = Path(str(mounted.source)), -1

    def wanted(_: int, time_s: float) -> bool:
        nonlocal slot
        before, slot = slot, max(slot, math.floor(time_s / interval_s + 1e-6))
        return slot > before

    if mounted.fps is None:
        try:
            for _, time_s, picture in video_frames(path, wanted):
                yield _Frame(slot, name, time_s, picture)
        except InputError as error:
            on_error(error)
            yield _Frame(slot + 1, name, (slot + 1) * interval_s, None)
        return
    if not (images := numbered(path, IMAGE_SUFFIXES)):
        raise InputError(f"{path} has no images whose names end in a frame number.")
    for frame, file in images.items():
        if wanted(frame, time_s := frame / mounted.fps):
            try:
                yield _Frame(slot, name, time_s, read_image(file))
            except InputError as error:
                on_error(error)
                yield _Frame(slot, name, time_s, None)


def recorded_moments(site: Site, on_error: OnError) -> Iterator[Moment]:
    """One for each interval in which any camera has a frame. Videos are taken to start together."""
    feeds = (
        _recorded(name, mounted, site.interval_s, on_error)
        for name, mounted in site.cameras.items()
    )
    latest = {name: _Frame(-1, name, -math.inf, None) for name in site.cameras}
    for _, frames in groupby(heapq.merge(*feeds, key=lambda f: f.slot), lambda f: f.slot):
        latest |= {frame.camera: frame for frame in frames}
        now_s = max(frame.time_s for frame in latest.values())
        yield Moment(now_s, {n: _if_recent(f.picture, now_s - f.time_s) for n, f in latest.items()})


class LiveFeed(threading.Thread):
    """Keeps only a stream's or a device's newest frame, and reconnects whenever it fails."""

    def __init__(self, source: str | int) -> None:
        super().__init__(daemon=True)
        self.source, self.stopped, self.restart = source, threading.Event(), threading.Event()
        self.newest: tuple[np.ndarray | None, float] = None, -math.inf  # BGR, and when it was taken

    def _open(self) -> cv2.VideoCapture:
        if isinstance(self.source, int):
            return cv2.VideoCapture(self.source)
        limits = [
            cv2.CAP_PROP_OPEN_TIMEOUT_MSEC,
            10_000,
            cv2.CAP_PROP_READ_TIMEOUT_MSEC,
            int(1000 * DEAD_S),
        ]
        return cv2.VideoCapture(self.source, cv2.CAP_FFMPEG, limits)

    def _follow(self, capture: cv2.VideoCapture) -> None:
        # Motion JPEG has no clock, and the decoder makes one up.
        codec = int(capture.get(cv2.CAP_PROP_FOURCC)).to_bytes(8, "little", signed=True)
        clocked, offset_s = (
            not isinstance(self.source, int) and codec[:4].upper() != b"MJPG",
            math.inf,
        )
        while not (self.stopped.is_set() or self.restart.is_set()):
            arrived, picture = capture.read()
            if not arrived:
                self.newest = None, -math.inf
                return
            taken_s = now_s = time.monotonic()
            stamp_s = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            if clocked and stamp_s > 0:  # its delay is measured against the quickest frame so far
                offset_s = min(offset_s, now_s - stamp_s)
                taken_s = stamp_s + offset_s
            self.newest = picture, taken_s
            if now_s - taken_s > DEAD_S:
                return  # a new connection skips the backlog

    def run(self) -> None:
        silence_decoders()
        while not self.stopped.is_set():
            self.restart.clear()
            capture = self._open()
            try:
                self._follow(capture)
            except cv2.error:
                self.newest = None, -math.inf
            finally:
                capture.release()
            self.stopped.wait(RETRY_S)

    def picture(self) -> np.ndarray | str:
        picture, taken_s = self.newest
        recent = _if_recent(picture, time.monotonic() - taken_s)
        return recent if isinstance(recent, str) else cv2.cvtColor(recent, cv2.COLOR_BGR2RGB)


class LiveFeeds:
    """Iterates over moments, at most one in each interval."""

    def __init__(self, site: Site) -> None:
        sources = {name: mounted.source for name, mounted in site.cameras.items()}
        self.feeds = {
            name: LiveFeed(s if isinstance(s, int) else str(s)) for name, s in sources.items()
        }
        self.interval_s = site.interval_s
        self.restarted_s = dict.fromkeys(sources, -math.inf)

    def reconnect(self, name: str) -> None:
        """For a camera whose connection lives but whose picture is stuck."""
        if time.monotonic() - self.restarted_s[name] > 2 * DEAD_S:
            self.restarted_s[name] = time.monotonic()
            self.feeds[name].restart.set()

    def __iter__(self) -> Iterator[Moment]:
        started_s = time.monotonic()
        for feed in self.feeds.values():
            feed.start()
        try:
            while True:
                now_s = time.monotonic() - started_s
                yield Moment(now_s, {name: feed.picture() for name, feed in self.feeds.items()})
                time.sleep(max(started_s + now_s + self.interval_s - time.monotonic(), 0))
        finally:
            for feed in self.feeds.values():
                feed.stopped.set()
            for feed in self.feeds.values():
                feed.join(2 * DEAD_S)  # exiting in the middle of a decode would abort
