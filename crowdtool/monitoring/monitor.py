"""One moment's pictures to one reading of every zone and camera."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from crowdtool.apis.inferencer import CrowdInferencer
from crowdtool.errors import InputError
from crowdtool.monitoring.alarms import Alarm
from crowdtool.monitoring.areas import Area, split_site
from crowdtool.monitoring.cameras import Cameras
from crowdtool.monitoring.feeds import Moment
from crowdtool.monitoring.sight import Fault
from crowdtool.monitoring.site import Site, Zone
from crowdtool.monitoring.states import ALARM, COVERED, OK, STARTING
from crowdtool.monitoring.zones import CRUSH_PER_M2, KN_PER_KG, Measure, level_of_service

ESTIMATES = "people", "people_per_m2", "kg_per_m2", "kn_per_m2"
FIGURES = (
    *(f"{name}{bound}" for name in ESTIMATES for bound in ("", "_low", "_high")),
    *("level_of_service", "patch_people_per_m2", "patch_kn_per_m2", "patch_x_m", "patch_y_m"),
)
COLUMNS = "density_alarm", "load_alarm", "sight_alarm", "seen_share", *FIGURES
PASSING_S = 4.0


@dataclass(frozen=True)
class Reading:
    """The state of every camera and zone at one moment."""

    time: str  # when it was made, in UTC
    time_s: float
    cameras: dict[str, str]  # "ok", or the fault
    zones: dict[str, dict[str, Any]]  # `COLUMNS`. The figures of a zone that is not seen are None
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


def _figures(measure: Measure, use: str, area_m2: float) -> dict[str, Any]:
    if not measure.known:
        return dict.fromkeys(FIGURES)
    density, load = measure.people_per_m2, measure.kg_per_m2
    estimates = density.times(area_m2), density, load, load.times(KN_PER_KG)
    values = (
        *(value for estimate in estimates for value in vars(estimate).values()),
        level_of_service(use, density.value),
        measure.patch_people_per_m2,
        measure.patch_kg_per_m2 * KN_PER_KG,
        *measure.patch_m,
    )
    return {
        k: v if isinstance(v, str) else round(v, 3) for k, v in zip(FIGURES, values, strict=True)
    }


def _patch_limit(zone: Zone) -> float:
    return zone.max_patch_people_per_m2 or max(CRUSH_PER_M2, zone.max_people_per_m2)


class Monitor:
    """Turns a site's pictures into readings, and keeps the state of its alarms.

    Call `read` with each moment in order. It needs a Gauge model for rigs.
    """

    def __init__(
        self, site: Site, model: str | Path = "gauge-multiview", device: str = "cpu"
    ) -> None:
        self.site, self.ground, self.model = site, site.ground(), CrowdInferencer(model, device)
        if self.model.cell_m != self.ground.cell or self.model.margins is None:
            raise InputError(
                f"{model} is not a Gauge model for rigs with {self.ground.cell} m cells."
            )
        units = self.model.margins, self.model.kg_per_litre
        self.areas = [Area(part, *units) for part in split_site(site)]
        self.cells = {name: own for area in self.areas for name, own in area.cells.items()}
        self.alarms = {
            name: [Alarm(x) for x in (z.max_people_per_m2, _patch_limit(z), z.max_kn_per_m2)]
            for name, z in site.zones.items()
        }
        floor_m = np.vstack(
            [c.grid.world_points_m([0])[c.shares > 0, 0][::7] for c in self.cells.values()]
        )
        self.cameras = Cameras(site, floor_m, self.model, device)
        self.covered_since_s: dict[str, float] = {}

    def _states(self, name: str, measure: Measure, time_s: float) -> dict[str, str]:
        highs = (
            measure.people_per_m2.high,
            measure.patch_high_per_m2,
            measure.kg_per_m2.high * KN_PER_KG,
        )
        whole, patch, load = (
            alarm.update(high, measure.known, time_s, measure.risk)
            for alarm, high in zip(self.alarms[name], highs)
        )
        return {"density_alarm": ALARM if patch == ALARM else whole, "load_alarm": load}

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
        time = datetime.now(UTC).isoformat(timespec="milliseconds")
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
            for name, measure in measures.items():
                sight = OK if measure.known else STARTING if self._awaited(name, faults) else ALARM
                zones[name] = self._states(name, measure, moment.time_s) | {
                    "sight_alarm": sight,
                    "seen_share": round(measure.seen_share, 3),
                    **_figures(measure, self.site.zones[name].use, self.cells[name].area_m2),
                }
        faults |= self._partly_covered(covered, moment.time_s)
        return Reading(
            time,
            moment.time_s,
            {name: faults[name].state if name in faults else OK for name in moment.pictures},
            {name: zones[name] for name in self.site.zones},
            plan,
            np.vstack(positions_m),
            {name: own for name, own in moment.pictures.items() if not isinstance(own, str)},
            {name: fault.cause for name, fault in faults.items() if fault.cause},
            heads,
        )
