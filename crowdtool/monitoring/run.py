"""What `crowdtool monitor` does, for use from Python too."""

import math
import time
from collections.abc import Generator
from pathlib import Path

from crowdtool.errors import InputError
from crowdtool.io.images import write_jpeg
from crowdtool.monitoring.dashboard import Board
from crowdtool.monitoring.feeds import LiveFeeds, recorded_moments
from crowdtool.monitoring.monitor import Monitor, Reading
from crowdtool.monitoring.pictures import draw_overlay
from crowdtool.monitoring.states import FROZEN


def watch(
    monitor: Monitor, board: Board | None = None, duration_s: float = math.inf
) -> Generator[Reading, None, None]:
    """Every reading of a site. A recording's unreadable parts are unknown, and raise at its end."""
    site, faults = monitor.site, list[InputError]()
    live = LiveFeeds(site) if site.live else None
    first_s = None
    for moment in live or recorded_moments(
        site, lambda error: faults.append(error) if len(faults) < 3 else None
    ):
        first_s = moment.time_s if first_s is None else first_s
        if moment.time_s - first_s >= duration_s:
            break
        began_s, reading = time.monotonic(), monitor.read(moment)
        if board is not None:
            board.add(reading, began_s)
        for name, state in reading.cameras.items():
            if live and state == FROZEN:
                live.reconnect(name)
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
