"""One moment's pictures to one reading of every zone and camera."""

from dataclasses import dataclass, field
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

import numpy as np

from crowdtool.apis.inferencer import CrowdInferencer
from crowdtool.errors import InputError
from crowdtool.io.images import read_image
from crowdtool.monitoring.alarms import Alarm
from crowdtool.monitoring.feeds import Moment
from crowdtool.monitoring.floor import Maps, sight_of
from crowdtool.monitoring.health import Health
from crowdtool.monitoring.site import Site
from crowdtool.monitoring.states import ALARM, MOVED, OK, STARTING
from crowdtool.monitoring.zones import (
    KN_PER_KG,
    Measure,
    ZoneCells,
    level_of_service,
)
from crowdtool.structures import CrowdSample, RigSample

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
        self.cells = {name: ZoneCells(zone, self.ground) for name, zone in site.zones.items()}
        self.alarms = {
            name: (Alarm(zone.max_people_per_m2), Alarm(zone.max_kn_per_m2))
            for name, zone in site.zones.items()
        }
        chests_m = np.vstack(
            [c.grid.world_points_m([1.0])[c.shares > 0, 0] for c in self.cells.values()]
        )
        self.health, self._floors = {}, dict[str, tuple[Any, np.ndarray]]()
        for name, mounted in site.cameras.items():
            at_px, _, seen = mounted.camera.locate(chests_m)
            reference = None if mounted.reference is None else read_image(mounted.reference)
            if reference is not None:
                mounted.camera.for_image(reference, mounted.reference)
            self.health[name] = Health(at_px[seen] / mounted.camera.size[::-1], reference)

    def _view(self, name: str, picture: np.ndarray, time_s: float) -> CrowdSample | str:
        try:
            camera = self.site.cameras[name].camera.for_image(picture, f"Camera '{name}'")
        except InputError:
            if not self.site.live:
                raise
            return MOVED  # someone has changed its framing
        state = self.health[name].check(picture, time_s)
        return CrowdSample(picture, name, camera=camera) if state == OK else state

    def _floor(self, view: CrowdSample) -> np.ndarray:
        if self._floors.get(view.source, [None])[0] != view.size:
            sight = sight_of(self.site.cameras[view.source], self.ground, view.size)
            self._floors[view.source] = view.size, sight
        return self._floors[view.source][1]

    def maps(self, views: list[CrowdSample]) -> tuple[Maps, np.ndarray]:
        """From the cameras that can be trusted, each named by its `source`; and positions."""
        margins = self.model.readout["margins"]
        if not views:
            nothing = np.zeros((3, *self.ground.size))
            return Maps(nothing[0], nothing[0], nothing[1:], margins, nothing), np.zeros((0, 2))
        found: Any = self.model(RigSample(views, self.ground))[0]
        layers = np.vstack(
            [[found.density, found.kg_per_litre * found.volume_density], found.doubts]
        )
        sight = np.sum([self._floor(view) for view in views], 0) * np.isfinite(layers).all(0)
        layers = np.nan_to_num(layers, posinf=0)
        return Maps(layers[0], layers[1], layers[2:], margins, sight), found.points

    def read(self, moment: Moment) -> Reading:
        time, zones = datetime.now(timezone.utc).isoformat(timespec="milliseconds"), {}
        views = {
            name: picture if isinstance(picture, str) else self._view(name, picture, moment.time_s)
            for name, picture in moment.pictures.items()
        }
        maps, positions_m = self.maps(
            [view for view in views.values() if not isinstance(view, str)]
        )
        maps = maps.with_hidden()
        blind = STARTING if STARTING in [v for v in views.values() if isinstance(v, str)] else ALARM
        for name, (on_density, on_load) in self.alarms.items():
            measure = self.cells[name].measure(maps, self.site.mean_mass_kg)
            state = measure.known, moment.time_s
            zones[name] = {
                "density_alarm": on_density.update(measure.people_per_m2.high, *state),
                "load_alarm": on_load.update(measure.kg_per_m2.high * KN_PER_KG, *state),
                "sight_alarm": OK if measure.known else blind,
                "seen_share": round(measure.seen_share, 3),
            } | _figures(measure, self.site.zones[name].use, self.cells[name].area_m2)
        return Reading(
            time,
            moment.time_s,
            {name: view if isinstance(view, str) else OK for name, view in views.items()},
            zones,
            np.where(maps.seen, maps.people / self.ground.cell**2, np.nan),
            positions_m,
            {
                name: picture
                for name, picture in moment.pictures.items()
                if not isinstance(picture, str)
            },
            dict(moment.causes),
        )
