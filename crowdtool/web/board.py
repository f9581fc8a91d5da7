"""What is known of a site at this moment. One thread adds readings, and any may look."""

import math
import threading
import time
from typing import Any

from crowdtool.monitoring.limits import unseen
from crowdtool.monitoring.monitor import Reading
from crowdtool.monitoring.pictures import in_alarm
from crowdtool.monitoring.recent import Recent
from crowdtool.monitoring.site import Site
from crowdtool.monitoring.states import ALARM, STARTING, UNKNOWN

START_UP_S = 60.0  # a monitor that has made no reading by then is stuck, and no longer starting


class Board:
    def __init__(self, site: Site) -> None:
        self.site, self.recent = site, Recent()
        self.stale_s, self._lock = max(5.0, 3 * site.interval_s), threading.Lock()
        self.latest: Reading | None = None
        self._began_s, self._alarm_s = time.monotonic(), -math.inf

    def add(self, reading: Reading, began_s: float) -> None:
        with self._lock:
            self.recent.add(reading)
            self.latest, self._began_s = reading, began_s
            self._alarm_s = reading.time_s if in_alarm(reading) else self._alarm_s

    def status(self) -> dict[str, Any]:
        """The newest reading. Once that is stale, nothing in it reads as safe."""
        with self._lock:
            reading, age_s = self.latest, time.monotonic() - self._began_s
        if reading is not None and age_s <= self.stale_s:
            return reading.record() | {"stale": False, "age_s": round(age_s, 2)}
        record = reading.record() if reading else {"time": None, "time_s": None, "zones": {}}
        starting = reading is None and age_s <= START_UP_S
        sight = {"sight_alarm": STARTING if starting else ALARM}
        return record | {
            "cameras": dict.fromkeys(self.site.cameras, STARTING if starting else UNKNOWN),
            "causes": {},
            "zones": {
                name: unseen(zone, record["zones"].get(name)) | sight
                for name, zone in self.site.zones.items()
            },
            "stale": True,
            "age_s": reading and round(age_s, 2),
        }

    def past(self) -> dict[str, Any]:
        with self._lock:
            return self.recent.record()

    def on_show(self) -> Reading | None:
        """The newest reading, if the site allows its pictures to be shown."""
        with self._lock:
            reading, alarm_s = self.latest, self._alarm_s
        settings = self.site.pictures
        if reading is None or settings.show == "never":
            return None
        near_alarm = reading.time_s <= alarm_s + settings.around_s
        return reading if settings.show == "always" or near_alarm else None
