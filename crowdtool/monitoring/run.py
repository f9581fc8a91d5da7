"""What `crowdtool monitor` does, for use from Python too."""

import math
import time
from collections.abc import Generator
from contextlib import closing
from pathlib import Path

from crowdtool.errors import InputError
from crowdtool.io.images import write_jpeg
from crowdtool.monitoring.dashboard import Board
from crowdtool.monitoring.feeds import recorded_moments
from crowdtool.monitoring.live import live_moments
from crowdtool.monitoring.monitor import Monitor, Reading
from crowdtool.monitoring.pictures import draw_overlay


def watch(
    monitor: Monitor, board: Board | None = None, duration_s: float = math.inf
) -> Generator[Reading]:
    """Every reading of a site. A recording's unreadable parts are unknown, and raise at its end."""
    site, faults = monitor.site, list[InputError]()
    moments = (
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


def save_frames(reading: Reading, monitor: Monitor, folder: Path) -> None:
    """Files are named by the time, and by the camera's place in the site file."""
    stamp = reading.time.replace(":", "-")[:23] if monitor.site.live else f"{reading.time_s:010.3f}"
    for number, name in enumerate(monitor.site.cameras):
        if name in reading.pictures:
            picture = draw_overlay(reading, monitor.site, monitor.ground, name)
            write_jpeg(folder / f"{stamp}_camera{number}.jpg", picture)
