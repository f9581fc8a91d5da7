"""One moment's pictures to one reading of every zone and camera."""

from dataclasses import dataclass, field
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

import numpy as np

from crowdtool.apis.inferencer import CrowdInferencer
from crowdtool.apis.rigs import EncodedViews, fitted_view
from crowdtool.errors import InputError
from crowdtool.io.alignment import read_calibrated
from crowdtool.monitoring.alarms import Alarm
from crowdtool.monitoring.areas import Area, split_site
from crowdtool.monitoring.feeds import Moment
from crowdtool.monitoring.sight import Fault, Sight
from crowdtool.monitoring.site import Site, Zone
from crowdtool.monitoring.states import ALARM, COVERED, MOVED, OK, STARTING
from crowdtool.monitoring.witness import Testimony
from crowdtool.monitoring.zones import CRUSH_PER_M2, KN_PER_KG, Measure, level_of_service
from crowdtool.structures import CrowdSample

ESTIMATES = "people", "people_per_m2", "kg_per_m2", "kn_per_m2"
FIGURES = (
    *(f"{name}{bound}" for name in ESTIMATES for bound in ("", "_low", "_high")),
    *("level_of_service", "patch_people_per_m2", "patch_kn_per_m2", "patch_x_m", "patch_y_m"),
)
COLUMNS = "density_alarm", "load_alarm", "sight_alarm", "seen_share", *FIGURES


@dataclass(frozen=True)
class Reading:
    time: str  # when it was made, in UTC
    time_s: float
    cameras: dict[str, str]  # "ok", or the fault
    zones: dict[str, dict[str, Any]]  # `COLUMNS`. The figures of a zone that is not seen are None
    people_per_m2: np.ndarray  # (H, W) on the ground; NaN where it is not seen
    positions_m: np.ndarray  # (N, 2) to draw; nothing is counted from them
    pictures: dict[str, np.ndarray]
    causes: dict[str, str] = field(default_factory=dict)  # by camera: a sentence on its fault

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
    """Call `read` with each moment in order. It needs a Gauge model for rigs."""

    def __init__(
        self, site: Site, model: str | Path = "gauge-multiview", device: str = "cpu"
    ) -> None:
        self.site, self.ground, self.model = site, site.ground(), CrowdInferencer(model, device)
        if self.model.cell_m != self.ground.cell or self.model.readout is None:
            raise InputError(
                f"{model} is not a Gauge model for rigs with {self.ground.cell} m cells."
            )
        self.network = self.model._model
        # People must be found in each view, to tell them from what covers it.
        self.finder = None if self.network.image_head else CrowdInferencer("gauge", device, scale=1)
        units = self.model.readout["margins"], self.model.weights.about["units"]["kg_per_litre"]
        self.areas = [Area(part, *units) for part in split_site(site)]
        self.cells = {name: own for area in self.areas for name, own in area.cells.items()}
        self.alarms = {
            name: [Alarm(x) for x in (z.max_people_per_m2, _patch_limit(z), z.max_kn_per_m2)]
            for name, z in site.zones.items()
        }
        floor_m = np.vstack(
            [c.grid.world_points_m([0])[c.shares > 0, 0][::7] for c in self.cells.values()]
        )
        self.chests_m, self.sights = {}, {}
        for name, mounted in site.cameras.items():
            chests_m = floor_m + np.array([0, 0, 1])
            if (seen := mounted.camera.sees(chests_m)).any():  # else it has nothing to tell
                self.chests_m[name] = chests_m[seen]
                self.sights[name] = Sight(mounted.camera, floor_m[seen])
                if mounted.reference is not None:
                    self._show_reference(name, mounted.reference)

    def _show_reference(self, name: str, path: Path) -> None:
        camera = self.site.cameras[name].camera
        picture = read_calibrated(path, camera.size, camera.upright)
        view = CrowdSample(picture, name, camera=camera.for_image(picture, path))
        self.sights[name].refer_to(picture, self._heads(self._encoded([view]), name))

    def _encoded(self, views: list[CrowdSample]) -> EncodedViews:
        return EncodedViews(self.network, [fitted_view(v, self.chests_m[v.source]) for v in views])

    def _heads(self, views: EncodedViews, name: str) -> np.ndarray:
        view = views.views[name]
        found = self.finder(view.image)[0] if self.finder else views.in_view(name)
        return np.divide(found.points, view.size[::-1])  # type: ignore[arg-type]

    def look(
        self, moment: Moment
    ) -> tuple[EncodedViews, list[dict[str, Testimony]], dict[str, Fault]]:
        """The pictures, what each camera is worth in each of `areas`, and the cameras' faults."""
        views, faults = [], {}
        for name, picture in moment.pictures.items():
            if isinstance(picture, str):
                faults[name] = Fault(picture, moment.causes.get(name, ""))
                continue
            try:
                camera = self.site.cameras[name].camera.for_image(picture, f"Camera '{name}'")
            except InputError as error:
                if not self.site.live:
                    raise
                faults[name] = Fault(MOVED, str(error))  # someone has changed its framing
            else:
                views += [CrowdSample(picture, name, camera=camera)] * (name in self.sights)
        encoded, told = self._encoded(views), [dict[str, Testimony]() for _ in self.areas]
        for view in views:
            name = view.source
            verdict = self.sights[name].judge(view.image, self._heads(encoded, name), moment.time_s)
            if isinstance(verdict, Fault):
                faults[name] = verdict
                continue
            for area, own in zip(self.areas, told):
                own[name] = area.testimony(name, view.size, verdict)
                if area.is_covered(own[name]):
                    faults[name] = Fault(COVERED, "Part of a zone shows neither floor nor people.")
        return encoded, told, faults

    def _states(self, name: str, measure: Measure, time_s: float) -> dict[str, str]:
        highs = (
            measure.people_per_m2.high,
            measure.patch_high_per_m2,
            measure.kg_per_m2.high * KN_PER_KG,
        )
        whole, patch, load = (
            alarm.update(high, measure.known, time_s)
            for alarm, high in zip(self.alarms[name], highs)
        )
        return {"density_alarm": ALARM if patch == ALARM else whole, "load_alarm": load}

    def read(self, moment: Moment) -> Reading:
        time = datetime.now(timezone.utc).isoformat(timespec="milliseconds")
        views, told, faults = self.look(moment)
        # A zone is not blind while a camera that may see it has yet to start.
        waiting = [self.site.cameras[n].camera for n, f in faults.items() if f.state == STARTING]
        plan, positions_m, zones = np.full(self.ground.size, np.nan, np.float32), [], {}
        for area, own in zip(self.areas, told):
            measures, maps, found_m = area.measure(views, own, moment.taken_s)
            left, top = self.ground.to_cells(np.array(area.ground.origin)).round().astype(int)
            part = plan[top:, left:][: maps.seen.shape[0], : maps.seen.shape[1]]
            own_cells = np.s_[: part.shape[0], : part.shape[1]]
            np.copyto(
                part, maps.people[own_cells] / area.ground.cell**2, where=maps.seen[own_cells]
            )
            positions_m.append(found_m)
            for name, measure in measures.items():
                cells = self.cells[name]
                starting = any(c.sees(cells.grid.world_points_m([1])).any() for c in waiting)
                zones[name] = self._states(name, measure, moment.time_s) | {
                    "sight_alarm": OK if measure.known else STARTING if starting else ALARM,
                    "seen_share": round(measure.seen_share, 3),
                    **_figures(measure, self.site.zones[name].use, cells.area_m2),
                }
        return Reading(
            time,
            moment.time_s,
            {name: faults[name].state if name in faults else OK for name in moment.pictures},
            {name: zones[name] for name in self.site.zones},
            plan,
            np.vstack(positions_m),
            {name: own for name, own in moment.pictures.items() if not isinstance(own, str)},
            {name: fault.cause for name, fault in faults.items() if fault.cause},
        )
