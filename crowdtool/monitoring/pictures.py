"""The cameras' pictures as they may leave the monitor. No other module hands one out."""

import threading
from functools import cache
from typing import TYPE_CHECKING

import cv2
import numpy as np

from crowdtool.io.alignment import read_calibrated
from crowdtool.monitoring.privacy import Veil
from crowdtool.monitoring.site import Site
from crowdtool.monitoring.states import ALARM

if TYPE_CHECKING:
    from crowdtool.monitoring.monitor import Reading

SIDE_PX = 960


def in_alarm(reading: Reading) -> bool:
    return any(zone["state"] == ALARM for zone in reading.zones.values())


def jpeg(picture: np.ndarray) -> bytes:
    return cv2.imencode(".jpg", picture[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()


class Pictures:
    """At most `SIDE_PX` on a side, and blurred unless the site says otherwise."""

    def __init__(self, site: Site) -> None:
        self.site, self._lock = site, threading.Lock()
        self._veil = cache(self._build_veil)
        self._last: dict[str, tuple[Reading, np.ndarray]] = {}

    def size(self, name: str) -> tuple[int, int]:
        """Height and width, with square pixels."""
        camera = self.site.cameras[name].camera
        focal_px = np.abs(camera.intrinsics.diagonal()[1::-1])
        size = camera.size / focal_px * focal_px.max()
        height, width = (size * min(SIDE_PX / size.max(), 1)).round().clip(1).astype(int).tolist()
        return height, width

    def _resized(self, picture: np.ndarray, name: str) -> np.ndarray:
        return cv2.resize(picture, self.size(name)[::-1], interpolation=cv2.INTER_AREA)

    def _build_veil(self, name: str) -> Veil:
        mounted, still = self.site.cameras[name], None
        camera = mounted.camera
        if mounted.reference is not None:
            still = read_calibrated(mounted.reference, camera.size, camera.upright)
            still = self._resized(still, name)
        floor_m = max(zone.corners_m[:, 2].max() for zone in self.site.zones.values())
        return Veil(camera.resized(self.size(name)), floor_m, still)

    def of(self, reading: Reading, name: str) -> np.ndarray:
        """Made once, however many ask."""
        with self._lock:
            if name not in self._last or self._last[name][0] is not reading:
                picture = self._resized(reading.pictures[name], name)
                if self.site.pictures.heads == "blurred":
                    picture = self._veil(name)(picture, reading.heads.get(name))
                self._last[name] = reading, picture
            return self._last[name][1]
