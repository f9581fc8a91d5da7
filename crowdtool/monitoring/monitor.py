"""One moment's pictures to one reading of every zone and camera."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from crowdtool.apis.inferencer import CrowdInferencer
from crowdtool.errors import InputError
from crowdtool.monitoring.areas import Area, split_site
from crowdtool.monitoring.cameras import Cameras
from crowdtool.monitoring.correction import corrected, corrections_of
from crowdtool.monitoring.feeds import Moment
from crowdtool.monitoring.limits import ZoneLimits
from crowdtool.monitoring.sight import Fault
from crowdtool.monitoring.site import Site
from crowdtool.monitoring.states import ALARM, COVERED, OK, STARTING
from crowdtool.monitoring.times import utc

PASSING_S = 4.0


@dataclass(frozen=True)
class Reading:
    """The state of every camera and zone at one moment."""

    time: str  # in UTC: when it was made, or when it was filmed if a recording's start is known
    time_s: float
    cameras: dict[str, str]  # "ok", or the fault
    # The log's columns, `state`, `limits` and `limit_in_s`. An unseen zone's figures are None.
    zones: dict[str, dict[str, Any]]
    people_per_m2: np.ndarray  # (H, W) on the ground; NaN where it is not seen
    positions_m: np.ndarray  # (N, 2) to draw; nothing is counted from them
    pictures: dict[str, np.ndarray]
    causes: dict[str, str] = field(default_factory=dict)  # by camera: a sentence on its fault
    heads: dict[str, np.ndarray] = field(default_factory=dict)  # as `Checked` has them, to blur

    def record(self) -> dict[str, Any]:
        return {
            "time": self.time,
            "time_s": round(self.time_s, 3),
            "cameras": self.cameras,
            "causes": self.causes,
            "zones": self.zones,
        }


class Monitor:
    """Turns a site's pictures into readings, and keeps the state of its alarms.

    Call `read` with each moment in order. It needs a Gauge model, for rigs or for single images.
    """

    def __init__(
        self, site: Site, model: str | Path = "gauge-multiview", device: str = "cpu"
    ) -> None:
        self.site, self.ground, self.model = site, site.ground(), CrowdInferencer(model, device)
        if self.model.cell_m not in (self.ground.cell, None) or self.model.margins is None:
            raise InputError(
                f"{model} is not a Gauge model for single images, or for rigs with "
                f"{self.ground.cell} m cells."
            )
        self.corrections = corrections_of(site, self.model.weights.path)
        units = self.model.margins, self.model.kg_per_litre
        self.areas = [Area(part, *units) for part in split_site(site)]
        self.cells = {name: own for area in self.areas for name, own in area.cells.items()}
        self.alarms = {name: ZoneLimits(zone) for name, zone in site.zones.items()}
        floor_m = np.vstack(
            [c.grid.world_points_m([0])[c.shares > 0, 0][::7] for c in self.cells.values()]
        )
        self.cameras = Cameras(site, floor_m, self.model, device)
        self.covered_since_s: dict[str, float] = {}
        self._first_s: float | None = None

    def resume(self, episodes: Iterable[dict[str, Any]]) -> None:
        """Turn on the warnings and alarms among `History.standing` that have not ended."""
        for episode in episodes:
            zone = self.alarms.get(episode["name"])
            if zone and episode["kind"] in zone.alarms and episode["end_s"] is None:
                zone.alarms[episode["kind"]].holds[episode["level"]].on = True

    def _time_of(self, moment: Moment) -> str:
        if self.site.start_s is None:
            return utc(time.time())
        self._first_s = moment.time_s if self._first_s is None else self._first_s
        return utc(self.site.start_s + moment.time_s - self._first_s)

    def _awaited(self, name: str, faults: dict[str, Fault]) -> bool:
        """Whether a camera that may see this zone has yet to start."""
        starting = (self.site.cameras[n].camera for n, f in faults.items() if f.state == STARTING)
        return any(c.sees(self.cells[name].grid.world_points_m([1])).any() for c in starting)

    def _partly_covered(self, covered: dict[str, bool], time_s: float) -> dict[str, Fault]:
        """Someone who passes close by is no fault, unless it leaves a zone unknown (True here)."""
        self.covered_since_s = {name: self.covered_since_s.get(name, time_s) for name in covered}
        return {
            name: Fault(COVERED, "Part of a zone shows neither floor nor people.")
            for name, blinding in covered.items()
            if blinding or time_s - self.covered_since_s[name] >= PASSING_S
        }

    def read(self, moment: Moment) -> Reading:
        made = self._time_of(moment)
        views, verdicts, faults, heads = self.cameras.check(moment)
        plan, positions_m = np.full(self.ground.size, np.nan, np.float32), []
        zones, covered = {}, dict[str, bool]()
        for area in self.areas:
            coverages = area.coverages(verdicts)
            measures, maps, found_m = area.measure(views, coverages, moment.taken_s)
            area.paint(maps, plan, self.ground)
            positions_m.append(found_m)
            blind = not all(measure.known for measure in measures.values())
            for name in (n for n, coverage in coverages.items() if area.is_covered(coverage)):
                covered[name] = blind or covered.get(name, False)
            for name in measures.keys() & self.corrections:
                measures[name] = corrected(measures[name], self.corrections[name])
            for name, measure in measures.items():
                sight = OK if measure.known else STARTING if self._awaited(name, faults) else ALARM
                zones[name] = self.alarms[name].update(measure, moment.time_s, sight)
        faults |= self._partly_covered(covered, moment.time_s)
        return Reading(
            made,
            moment.time_s,
            {name: faults[name].state if name in faults else OK for name in moment.pictures},
            {name: zones[name] for name in self.site.zones},
            plan,
            np.vstack(positions_m),
            {name: own for name, own in moment.pictures.items() if not isinstance(own, str)},
            {name: fault.cause for name, fault in faults.items() if fault.cause},
            heads,
        )
