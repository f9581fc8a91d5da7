"""What `crowdtool monitor` does, for use from Python too."""

import math
import time
from collections.abc import Generator
from contextlib import closing
from typing import Protocol

from crowdtool.errors import InputError
from crowdtool.monitoring.feeds import Moment, recorded_moments
from crowdtool.monitoring.live import live_moments
from crowdtool.monitoring.monitor import Monitor, Reading


class Display(Protocol):
    def add(self, reading: Reading, began_s: float) -> None:
        """`began_s` is when its pictures were taken up, on the monotonic clock."""


def watch(
    monitor: Monitor,
    board: Display | None = None,
    duration_s: float = math.inf,
    moments: Generator[Moment] | None = None,
) -> Generator[Reading]:
    """Every reading of a site. A recording's unreadable parts are unknown, and raise at its end.

    The pictures come from the site's sources, unless `moments` are given.
    """
    site, faults = monitor.site, list[InputError]()
    moments = moments or (
        live_moments(site)
        if site.live
        else recorded_moments(site, lambda error: faults.append(error) if len(faults) < 3 else None)
    )
    first_s = None
    with closing(moments):
        for moment in moments:
            first_s = moment.time_s if first_s is None else first_s
            if moment.time_s - first_s >= duration_s:
                break
            began_s, reading = time.monotonic(), monitor.read(moment)
            if board is not None:
                board.add(reading, began_s)
            yield reading
    if faults:
        raise InputError(" ".join(map(str, faults)))
