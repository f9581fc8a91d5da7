"""What prediction returns, and its forms as JSON and CSV."""

from dataclasses import astuple, dataclass, field
from itertools import repeat
from typing import Any

import numpy as np

from crowdtool.geometry import Camera, Grid
from crowdtool.readout.zones import ZoneReading
from crowdtool.structures import Prediction

COLUMNS = (
    "source",
    "frame",
    "time_s",
    "count",
    "count_low",
    "count_high",
    "volume_l",
    "volume_low_l",
    "volume_high_l",
    "mass_kg",
    "mass_low_kg",
    "mass_high_kg",
)
ZONE_FIGURES = tuple(
    f"{name}{end}"
    for name in ("count", "mass_kg", "area_m2", "people_per_m2", "kg_per_m2")
    for end in ("", "_low", "_high")
)


def _bounded(name: str, sizes: np.ndarray, spreads: np.ndarray) -> dict[str, np.ndarray]:
    """Nine tenths of a Laplace distribution lie within ln 10 spreads of its middle."""
    ends = {"": 0, "_low": -1, "_high": 1}
    return {name.format(end): sizes * 10 ** (side * spreads) for end, side in ends.items()}


@dataclass(kw_only=True)
class Result(Prediction):
    """A `Prediction` with where it came from. For a rig, points are metres on `ground`."""

    source: str
    frame: int | None
    time_s: float | None
    kg_per_litre: float
    ground: Grid | None = None
    camera: Camera | None = None  # of a single picture, as given or as found
    no_camera: str | None = None  # why none was found, though "auto" was asked for
    zone_readings: dict[str, ZoneReading] = field(default_factory=dict)
    ignore_px: list[np.ndarray] = field(default_factory=list)

    @property
    def mass_kg(self) -> float | None:
        return None if self.volume_l is None else self.kg_per_litre * self.volume_l

    def _per_m2(self, cells: np.ndarray | None, factor: float) -> np.ndarray | None:
        if self.ground is None or self.seen is None or cells is None:
            return None
        return np.where(self.seen, cells * np.float32(factor / self.cell**2), np.nan)

    @property
    def people_per_m2(self) -> np.ndarray | None:
        """On a rig's ground, with rows along y. It is NaN where no camera looks."""
        return self._per_m2(self.density, 1.0)

    @property
    def kg_per_m2(self) -> np.ndarray | None:
        return self._per_m2(self.volume_density, self.kg_per_litre)

    def row(self) -> dict[str, Any]:
        """`COLUMNS`, with None for what does not apply."""
        litres = self.volume_l, *(self.volume_interval_l or (None, None))
        kilograms = (None if value is None else self.kg_per_litre * value for value in litres)
        numbers = (
            self.time_s,
            self.count,
            *(self.count_interval or (None, None)),
            *litres,
            *kilograms,
        )
        return dict(zip(COLUMNS, (self.source, self.frame, *(n and round(n, 3) for n in numbers))))

    def record(self) -> dict[str, Any]:
        """`row` without its gaps, and with the points and the people."""
        record = {key: value for key, value in self.row().items() if value is not None}
        if self.seen is not None:
            record["seen_share"] = round(float(self.seen.mean()), 4)
        if self.points is not None:
            record["points_px" if self.ground is None else "points_m"] = self.points.round(
                2
            ).tolist()
        if self.no_camera is not None:
            record["no_camera"] = self.no_camera
        if self.zone_readings:
            record["zones"] = self.zones
        if self.bodies is not None:
            record["people"] = self.people
        return record

    @property
    def zones(self) -> list[dict[str, Any]]:
        """A record of each zone, with 90% intervals. A figure that cannot be had is None."""
        records = []
        for name, zone in self.zone_readings.items():
            mass = zone.volume_l.times(self.kg_per_litre)
            estimates = zone.count, mass, zone.area, zone.per_m2(zone.count), zone.per_m2(mass)
            ends = (end for own in estimates for end in (astuple(own) if own else [None] * 3))
            figures = dict(zip(ZONE_FIGURES, (end and round(end, 3) for end in ends)))
            records.append({"name": name, **figures, "seen_share": round(zone.seen_share, 3)})
            if self.camera is not None and zone.per_m2(mass) is None:
                records[-1]["no_density"] = (
                    "most of its floor is out of sight"
                    if zone.area
                    else "it reaches above the horizon or beyond the lens's view"
                )
        return records

    @property
    def people(self) -> list[dict[str, Any]]:
        """A record of each person in an image, with 90% intervals, if the model measures bodies."""
        if (bodies := self.bodies) is None:
            return []
        columns = {
            "head_px": self.points,
            "foot_px": bodies.foot_px,
            "foot_error_px": bodies.foot_spread_px,
            **_bounded("px_per_m{}", bodies.px_per_m, bodies.scale_spread),
            **_bounded("height{}_m", bodies.height_m, bodies.height_spread),
            **_bounded("volume{}_l", bodies.volume_l, bodies.volume_spread),
            **_bounded("mass{}_kg", self.kg_per_litre * bodies.volume_l, bodies.volume_spread),
            "position_m": bodies.position_m,
        }
        lists = (repeat(None) if own is None else own.round(2).tolist() for own in columns.values())
        return [dict(zip(columns, person)) for person in zip(*lists)]
