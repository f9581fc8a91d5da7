"""The newest pictures of live cameras, each followed by a thread of its own."""

import math
import threading
import time
from collections.abc import Generator
from contextlib import closing
from typing import NamedTuple

from crowdtool.io.decoding import Frame
from crowdtool.io.streams import WRONG_PASSWORD, arrivals, cause_of
from crowdtool.monitoring.feeds import DEAD_S, LATE_S, STUCK, Fault, Moment, Shot
from crowdtool.monitoring.frozen import FreezeCheck
from crowdtool.monitoring.site import Site, SiteCamera
from crowdtool.monitoring.states import DEAD, LAGGING, STARTING

STARTING_S = 15.0
RETRY_S, PASSWORD_RETRY_S = 1.0, 10.0  # cameras lock out those who try too often
CATCH_UP_S, FROZEN_RETRY_S = 1.5, 10.0  # before a new connection is tried
KEPT_S, KEPT_STEP_S = 0.6, 0.08  # recent frames, from which to match other cameras' times


class _Latest(NamedTuple):
    frames: tuple[Frame, ...]  # oldest first
    arrived_s: float
    wait_s: float
    frozen: bool


class LiveFeed(threading.Thread):
    """Keeps a camera's last few frames, and reconnects whenever it fails."""

    def __init__(self, mounted: SiteCamera) -> None:
        super().__init__(daemon=True)
        self.mounted, self.stopped, self.check = mounted, threading.Event(), FreezeCheck()
        self.started_s, self.connected, self.wait_s = time.monotonic(), False, 0.0
        self.latest: _Latest | None = None
        self.failure = ""  # why the last connection ended, until the next gives a frame

    def _keep(self, frame: Frame, now_s: float) -> bool:
        kept = self.latest.frames if self.latest else ()
        if len(kept) > 1 and kept[-1].time_s - kept[-2].time_s < KEPT_STEP_S:
            kept = kept[:-1]
        kept = tuple(old for old in kept if 0 < frame.time_s - old.time_s <= KEPT_S)
        self.latest = _Latest((*kept, frame), now_s, self.wait_s, self.check.frozen(frame))
        self.failure = ""
        return self.latest.frozen

    def follow(self) -> None:
        """Returns when a new connection may help: it skips a backlog, and sets the clock anew."""
        source = self.mounted.source
        source = source if isinstance(source, int) else str(source)
        first_s = timely_s = math.inf
        with closing(arrivals(source, self.mounted.certificate)) as arriving:
            for frame, self.wait_s in arriving:
                self.connected, now_s = True, time.monotonic()
                if self.stopped.is_set():
                    return
                if frame is None:
                    continue
                frozen, first_s = self._keep(frame, now_s), min(first_s, now_s)
                if now_s - frame.time_s <= LATE_S + self.wait_s:
                    timely_s = math.inf
                elif now_s - (timely_s := min(timely_s, now_s)) > CATCH_UP_S:
                    return
                if frozen and now_s - first_s > FROZEN_RETRY_S:
                    return

    def run(self) -> None:
        while not self.stopped.is_set():
            try:
                self.follow()
            except Exception as error:  # whatever it is, the camera is dead and is tried again
                self.failure, self.connected = cause_of(error), False
                self.stopped.wait(PASSWORD_RETRY_S if self.failure == WRONG_PASSWORD else RETRY_S)

    def frames(self, now_s: float) -> tuple[Frame, ...] | Fault:
        failure, latest = self.failure, self.latest
        if failure and not self.connected:
            return Fault(DEAD, failure)
        if not (latest or failure) and now_s - self.started_s < STARTING_S + self.wait_s:
            return Fault(STARTING)
        if failure or latest is None or now_s - latest.arrived_s > DEAD_S + latest.wait_s:
            return Fault(DEAD, "No whole picture is arriving. It may be waiting for a keyframe.")
        if latest.frozen:
            return STUCK
        if now_s - latest.arrived_s > LATE_S + latest.wait_s:
            return Fault(LAGGING, "The camera has paused.")
        if now_s - latest.frames[-1].time_s > LATE_S + latest.wait_s:
            return Fault(LAGGING, "Its pictures come late: the network or this machine is slow.")
        return latest.frames


def _together(feeds: dict[str, LiveFeed], now_s: float, origin_s: float) -> dict[str, Shot | Fault]:
    """Each camera's frame that is nearest to the last instant which the prompt ones all show."""
    found = {name: feed.frames(now_s) for name, feed in feeds.items()}
    newest_s = [own[-1].time_s for own in found.values() if not isinstance(own, Fault)]
    instant_s = min((own for own in newest_s if own >= max(newest_s) - KEPT_S), default=now_s)

    def shot(frames: tuple[Frame, ...], mounted: SiteCamera) -> Shot:
        frame = min(frames, key=lambda frame: abs(frame.time_s - instant_s))
        return Shot(frame.picture(mounted.camera.size), frame.time_s - origin_s)

    return {
        name: own if isinstance(own, Fault) else shot(own, feeds[name].mounted)
        for name, own in found.items()
    }


def live_moments(site: Site) -> Generator[Moment]:
    """At most one in each interval, without end."""
    feeds = {name: LiveFeed(mounted) for name, mounted in site.cameras.items()}
    started_s = time.monotonic()
    for feed in feeds.values():
        feed.start()
    try:
        while True:
            now_s = time.monotonic()
            yield Moment.of(now_s - started_s, _together(feeds, now_s, started_s))
            time.sleep(max(now_s + site.interval_s - time.monotonic(), 0))
    finally:
        for feed in feeds.values():
            feed.stopped.set()
        deadline_s = time.monotonic() + 1  # for a decoder to finish. Silent cameras are left
        for feed in feeds.values():
            feed.join(max(deadline_s - time.monotonic(), 0))
