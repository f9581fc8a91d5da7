"""A site's pictures a moment at a time, and how recordings give them."""

import math
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from crowdtool.errors import InputError
from crowdtool.io.alignment import Cursor, read_calibrated
from crowdtool.io.decoding import Frame
from crowdtool.io.files import numbered
from crowdtool.io.images import IMAGE_SUFFIXES
from crowdtool.io.videos import decoded_frames
from crowdtool.monitoring.frozen import FreezeCheck
from crowdtool.monitoring.site import Site, SiteCamera
from crowdtool.monitoring.states import DEAD, FROZEN, LAGGING

LATE_S, DEAD_S = 2.0, 5.0
OnError = Callable[[InputError], None]


class Fault(NamedTuple):
    state: str
    cause: str = ""


class Shot(NamedTuple):
    picture: np.ndarray
    taken_s: float


STUCK = Fault(FROZEN, "The camera sends one picture over and over.")
_DAMAGED = Fault(DEAD, "This part of its recording is damaged.")


class Moment(NamedTuple):
    """One picture from each camera of a site, or the fault that it has instead."""

    time_s: float  # into the recording, or since monitoring began
    pictures: dict[str, np.ndarray | str]  # by camera: its RGB picture, or why there is none
    causes: Mapping[str, str] = {}  # by camera: a sentence on its fault, with no address in it
    taken_s: Mapping[str, float] = {}  # by camera: when its picture was taken, on the same clock

    @classmethod
    def of(cls, time_s: float, found: Mapping[str, Shot | Fault]) -> Moment:
        return cls(
            time_s,
            {n: own.picture if isinstance(own, Shot) else own.state for n, own in found.items()},
            {n: own.cause for n, own in found.items() if isinstance(own, Fault) and own.cause},
            {n: own.taken_s for n, own in found.items() if isinstance(own, Shot)},
        )


class _Entry(NamedTuple):
    time_s: float
    load: Callable[[], np.ndarray | Fault]  # most frames are never looked at


def _video(mounted: SiteCamera, interval_s: float, on_error: OnError) -> Iterator[_Entry]:
    check, time_s = FreezeCheck(), -interval_s
    try:
        for frame in decoded_frames(Path(str(mounted.source))):
            time_s = frame.time_s
            if not frame.whole:
                yield _Entry(time_s, lambda: _DAMAGED)
            elif check.frozen(frame):
                yield _Entry(time_s, lambda: STUCK)
            else:
                yield _Entry(time_s, partial(frame.picture, mounted.camera.size))
    except InputError as error:
        on_error(error)
        yield _Entry(_next_interval_s(time_s, interval_s), lambda: _DAMAGED)


def _folder(mounted: SiteCamera, fps: float, on_error: OnError) -> Iterator[_Entry]:
    check, folder = FreezeCheck(), Path(str(mounted.source))

    def load(file: Path, time_s: float) -> np.ndarray | Fault:
        try:
            picture = read_calibrated(file, mounted.camera.size, mounted.camera.upright)
        except InputError as error:
            on_error(error)
            return _DAMAGED
        return STUCK if check.frozen(Frame.still(picture, time_s)) else picture

    if not (images := numbered(folder, IMAGE_SUFFIXES)):
        raise InputError(f"{folder} has no images whose names end in a frame number.")
    for number, file in images.items():
        yield _Entry(number / fps, cache(partial(load, file, number / fps)))


def _next_interval_s(time_s: float, interval_s: float) -> float:
    return (math.floor(time_s / interval_s + 1e-6) + 1) * interval_s


def _at(cursor: Cursor[_Entry], time_s: float) -> Shot | Fault:
    entry = cursor.nearest(time_s)
    if entry is None or time_s - entry.time_s > LATE_S:
        lagging = entry is not None and time_s - entry.time_s <= DEAD_S
        return Fault(LAGGING if lagging else DEAD, "Its recording has no frame at this time.")
    return found if isinstance(found := entry.load(), Fault) else Shot(found, entry.time_s)


def _cursors(site: Site, on_error: OnError) -> dict[str, Cursor[_Entry]]:
    return {
        name: Cursor(
            _video(mounted, site.interval_s, on_error)
            if mounted.fps is None
            else _folder(mounted, mounted.fps, on_error)
        )
        for name, mounted in site.cameras.items()
    }


def moments_at(site: Site, times_s: Iterable[float], on_error: OnError) -> Generator[Moment]:
    """The recordings' frames that are nearest to those times, which must rise."""
    cursors = _cursors(site, on_error)
    for time_s in times_s:
        yield Moment.of(time_s, {name: _at(cursor, time_s) for name, cursor in cursors.items()})


def recorded_moments(site: Site, on_error: OnError) -> Generator[Moment]:
    """One for each interval in which any camera has a frame. Videos are taken to start together."""
    cursors = _cursors(site, on_error)
    while next_s := [cursor.ahead.time_s for cursor in cursors.values() if cursor.ahead]:
        end_s = _next_interval_s(min(next_s), site.interval_s) - 1e-6 * site.interval_s
        # The slowest camera sets the instant, since the others have a frame close to any.
        now_s = max(time_s for time_s in next_s if time_s <= max(end_s, min(next_s)))
        yield Moment.of(now_s, {name: _at(cursor, now_s) for name, cursor in cursors.items()})
        for cursor in cursors.values():
            cursor.advance(end_s)
