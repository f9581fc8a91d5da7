"""Pictures stored with the zones drawn on them, within the site's limits of size and age."""

import math
import time
from collections import deque
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from crowdtool.errors import InputError
from crowdtool.io.files import write_bytes
from crowdtool.monitoring.monitor import Reading
from crowdtool.monitoring.outlines import zone_in_view
from crowdtool.monitoring.picture_settings import When
from crowdtool.monitoring.pictures import Pictures, in_alarm, jpeg
from crowdtool.monitoring.site import Site
from crowdtool.monitoring.states import ALARM, OK, UNKNOWN, WARNING

# In the order of drawing, so that no outline covers that of a worse zone.
_COLOURS = {
    OK: (70, 220, 150),
    UNKNOWN: (175, 185, 205),
    WARNING: (255, 190, 50),
    ALARM: (255, 70, 70),
}
# Pictures that were stored under no limit have no Z in their names, and are never deleted.
_LIVE_NAMES = "[0-9]*T*Z_camera[0-9]*.jpg"


class _Stored(NamedTuple):
    written_s: float
    size: int
    path: Path


def when_kept(site: Site, save_frames: bool) -> When:
    """The site file decides. `--save-frames` counts where it says nothing."""
    if save_frames and site.pictures.keep == "never":
        raise InputError(
            "The site file forbids stored pictures. Drop --save-frames, or change pictures.keep."
        )
    return site.pictures.keep or ("always" if save_frames else "never")


class Frames:
    """Files are named by the time, and by the camera's place in the site file."""

    def __init__(self, folder: Path, site: Site, keep: When) -> None:
        self.folder, self.site, self.keep, self.pictures = folder, site, keep, Pictures(site)
        self.outlines = {
            name: {key: zone_in_view(zone, mounted.camera) for key, zone in site.zones.items()}
            for name, mounted in site.cameras.items()
            if keep != "never"
        }
        found = ((path.stat(), path) for path in folder.glob(_LIVE_NAMES))
        self.stored = deque(sorted(_Stored(at.st_mtime, at.st_size, path) for at, path in found))
        self.total = sum(each.size for each in self.stored)
        self.waiting = deque[tuple[float, str, bytes]]()  # in case an alarm follows
        self.alarm_s = -math.inf

    def _drawn(self, reading: Reading, name: str) -> np.ndarray:
        picture = self.pictures.of(reading, name).copy()
        size = np.array(picture.shape[1::-1])
        shown = [
            (f"{zone}: {state}", colour, outline)
            for state, colour in _COLOURS.items()
            for zone, outline in self.outlines[name].items()
            if outline and reading.zones[zone]["state"] == state
        ]
        for _, colour, outline in shown:
            corners = np.rint(size * outline["corners"]).astype(np.int32)
            cv2.polylines(picture, [corners], True, colour, 2, cv2.LINE_AA)
        for text, colour, outline in shown:
            font = cv2.FONT_HERSHEY_SIMPLEX, 0.5
            width, height = cv2.getTextSize(text, *font, 1)[0]
            x, y = np.maximum(size * outline["middle"] - (width / 2, 0), 4).astype(int).tolist()
            cv2.rectangle(picture, (x - 4, y - height - 2), (x + width + 4, y + 5), colour, -1)
            cv2.putText(picture, text, (x, y), *font, (0, 0, 0), 1, cv2.LINE_AA)
        return picture

    def _prune(self) -> None:
        """The oldest go first."""
        settings = self.site.pictures
        oldest_s = time.time() - 86_400 * settings.max_days
        while self.stored and (
            self.total > 1e9 * settings.max_gb or self.stored[0].written_s < oldest_s
        ):
            self.total -= self.stored[0].size
            self.stored.popleft().path.unlink(missing_ok=True)

    def add(self, reading: Reading) -> None:
        now_s, around_s = reading.time_s, self.site.pictures.around_s
        stamp = f"{reading.time[:23]}Z".replace(":", "-") if self.site.live else f"{now_s:010.3f}"
        for number, name in enumerate(self.site.cameras):
            if self.keep != "never" and name in reading.pictures:
                content = jpeg(self._drawn(reading, name))
                self.waiting.append((now_s, f"{stamp}_camera{number}.jpg", content))
        while self.waiting and self.waiting[0][0] < now_s - around_s:
            self.waiting.popleft()
        if self.keep == "always" or in_alarm(reading):
            self.alarm_s = now_s
        while self.waiting and now_s <= self.alarm_s + around_s:
            _, file, content = self.waiting.popleft()
            write_bytes(self.folder / file, content)
            self.stored.append(_Stored(time.time(), len(content), self.folder / file))
            self.total += len(content)
        self._prune()
