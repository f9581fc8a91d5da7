"""The monitor, run on a draft for as long as the page looks. It stores and sends nothing."""

import threading
import time
from contextlib import closing
from typing import Any

from crowdtool.errors import InputError
from crowdtool.monitoring.kinds import KINDS
from crowdtool.monitoring.limits import limits_of
from crowdtool.monitoring.monitor import Monitor
from crowdtool.monitoring.pictures import Pictures, jpeg
from crowdtool.monitoring.run import watch
from crowdtool.monitoring.site import Site
from crowdtool.web.board import Board

UNWATCHED_S = 20.0


class Preview(threading.Thread):
    """A recording plays no faster than it was filmed."""

    def __init__(self, site: Site, model: str, device: str) -> None:
        super().__init__(daemon=True)
        self.site, self.model, self.device, self.stopped = site, model, device, threading.Event()
        self.board, self.pictures = Board(site), Pictures(site)
        self.asked_s, self.failure = time.monotonic(), ""

    def run(self) -> None:
        zero_s = None
        try:
            with closing(watch(Monitor(self.site, self.model, self.device))) as readings:
                for reading in readings:
                    self.board.add(reading, now_s := time.monotonic())
                    zero_s = now_s - reading.time_s if zero_s is None else zero_s
                    ahead_s = zero_s + reading.time_s + self.site.interval_s - now_s
                    wait_s = 0 if self.site.live else min(ahead_s, UNWATCHED_S / 2)
                    if self.stopped.wait(wait_s) or now_s > self.asked_s + UNWATCHED_S:
                        return
        except InputError as error:
            self.failure = str(error)

    def status(self) -> dict[str, Any]:
        self.asked_s, latest, shown = time.monotonic(), self.board.latest, self.board.on_show()
        # A recording's reading says its own time, and so does not go stale.
        status = latest.record() if latest and not self.site.live else self.board.status()
        zones = [{"name": name, "limits": limits_of(z)} for name, z in self.site.zones.items()]
        return status | {
            "site": {"zones": zones, "kinds": {k: own._asdict() for k, own in KINDS.items()}},
            "live": self.site.live,
            "running": self.is_alive(),
            "failure": self.failure,
            "pictures": list(shown.pictures) if shown else [],
        }

    def picture(self, name: str) -> bytes:
        """Blurred or withheld, as on the dashboard."""
        if (reading := self.board.on_show()) is None or name not in reading.pictures:
            raise InputError("There is no picture to show.")
        return jpeg(self.pictures.of(reading, name))
