"""A live site and its readings, made from given densities without pictures or a model."""

import time
from dataclasses import replace

import numpy as np
from footage import mounted

from crowdtool.monitoring.limits import ZoneLimits
from crowdtool.monitoring.monitor import Reading
from crowdtool.monitoring.site import Site, Zone
from crowdtool.monitoring.times import utc
from crowdtool.monitoring.zones import Estimate, Measure

MIDNIGHT_S = 1_800_057_600  # 2027-01-16, in UTC
GATE = Zone(np.array([(0, 0, 0), (5, 0, 0), (5, 4, 0), (0, 4, 0.0)]), "queue", 4.0)
SITE = Site("Pont Neuf", {"east": mounted(0)}, {"gate": GATE})


def measure(per_m2, patch=None, risk=0.0):
    """With an interval of 25% each way. None is a zone that is not seen."""
    density = Estimate(1, 0.75, 1.25).times(per_m2 or 0)
    patch = min(density.value, 3) if patch is None else patch
    seen_share = float(per_m2 is not None)
    return Measure(seen_share, risk, density, density.times(75), patch, 1.25 * patch, 0, (0, 0))


class Shift:
    """Calling it gives the next reading, in which every zone has that density."""

    def __init__(self, start_s=MIDNIGHT_S, **changes):
        self.site, self.start_s, self.time_s = replace(SITE, **changes), start_s, None
        self.alarms = {name: ZoneLimits(zone) for name, zone in self.site.zones.items()}

    def __call__(self, per_m2, after_s=0.5, camera="ok", cause=None):
        self.time_s = 0.0 if self.time_s is None else self.time_s + after_s
        sight = "alarm" if per_m2 is None else "starting" if camera == "starting" else "ok"
        zones = {n: z.update(measure(per_m2), self.time_s, sight) for n, z in self.alarms.items()}
        made, causes = utc(self.start_s + self.time_s), {"east": cause} if cause else {}
        return Reading(made, self.time_s, {"east": camera}, zones, None, None, {}, causes)

    def stay(self, recorder, per_m2, seconds, **more):
        for _ in range(round(2 * seconds)):
            recorder.add(self(per_m2, **more))


def eventually(condition, limit_s=90):
    deadline_s = time.monotonic() + limit_s
    while not (found := condition()):
        assert time.monotonic() < deadline_s
        time.sleep(0.02)
    return found
