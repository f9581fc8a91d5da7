"""A zone's measure against each of its limits, as a reading gives it."""

from typing import Any

from crowdtool.monitoring.alarms import Alarm
from crowdtool.monitoring.forecast import Forecast
from crowdtool.monitoring.kinds import KINDS
from crowdtool.monitoring.site import Zone
from crowdtool.monitoring.states import ALARM, OK, UNKNOWN, worst
from crowdtool.monitoring.zones import KN_PER_KG, Measure, level_of_service
from crowdtool.readout.intervals import Estimate

CRUSH_PER_M2 = 5.0  # the limit of a patch, unless its zone has a higher one or sets its own
ESTIMATES = "people", "people_per_m2", "kg_per_m2", "kn_per_m2"
FIGURES = (
    *(f"{name}{bound}" for name in ESTIMATES for bound in ("", "_low", "_high")),
    *("level_of_service", "patch_people_per_m2", "patch_kn_per_m2", "patch_x_m", "patch_y_m"),
)
COLUMNS = "density_alarm", "load_alarm", "sight_alarm", "seen_share", *FIGURES


def limits_of(zone: Zone) -> dict[str, float]:
    """By kind, for the limits that it has."""
    limits = {
        "density": zone.max_people_per_m2,
        "patch": zone.max_patch_people_per_m2 or max(CRUSH_PER_M2, zone.max_people_per_m2),
        "people": zone.max_people,
        "load": zone.max_kn_per_m2,
    }
    return {kind: limit for kind, limit in limits.items() if limit is not None}


def _figures(measure: Measure, zone: Zone, area_m2: float) -> dict[str, Any]:
    density, load = (
        own.widened(zone.area_spread) for own in (measure.people_per_m2, measure.kg_per_m2)
    )
    # A camera's errors change the area of a zone in its pixels, but not who stands in it.
    people = (density if zone.drawn_in is None else measure.people_per_m2).times(area_m2)
    estimates = people, density, load, load.times(KN_PER_KG)
    values = (
        *(value for estimate in estimates for value in vars(estimate).values()),
        level_of_service(zone.use, density.value),
        measure.patch_people_per_m2,
        measure.patch_kg_per_m2 * KN_PER_KG,
        *measure.patch_m,
    )
    return {
        k: v if isinstance(v, str) else round(v, 3) for k, v in zip(FIGURES, values, strict=True)
    }


def _entry(
    limits: dict[str, dict[str, Any]], sight: str, seen_share: float | None, figures: dict[str, Any]
) -> dict[str, Any]:
    state = worst(own["state"] for own in limits.values())
    left_s = [own["reached_in_s"] for own in limits.values() if own["reached_in_s"] is not None]
    return {
        column: worst(own["state"] for k, own in limits.items() if KINDS[k].alarm_column == column)
        for column in ("density_alarm", "load_alarm")
    } | {
        "sight_alarm": sight,
        "seen_share": seen_share,
        **figures,
        "state": state,
        "limits": limits,
        "limit_in_s": None if state == ALARM else min(left_s, default=None),
    }


def unseen(zone: Zone, last: dict[str, Any] | None = None) -> dict[str, Any]:
    """A zone's entry without a fresh reading. The `last` one's warnings and alarms stay on."""
    limits = {}
    for kind, limit in limits_of(zone).items():
        state = last["limits"][kind]["state"] if last else OK
        state = UNKNOWN if state == OK else state
        limits[kind] = {"state": state, "value": None, "limit": limit, "reached_in_s": None}
    return _entry(limits, ALARM, None, dict.fromkeys(FIGURES))


class ZoneLimits:
    """Follows one zone from reading to reading."""

    def __init__(self, zone: Zone) -> None:
        self.zone, self.area_m2, limits = zone, zone.outline.area, limits_of(zone)
        self.alarms = {kind: Alarm(limit, zone.hold_s) for kind, limit in limits.items()}
        self.forecasts = {kind: Forecast(limit) for kind, limit in limits.items()}

    def update(self, measure: Measure, time_s: float, sight: str = OK) -> dict[str, Any]:
        """The zone's entry in a reading."""
        figures = _figures(measure, self.zone, self.area_m2)
        patch = Estimate(measure.patch_people_per_m2, 0, measure.patch_high_per_m2)
        bounds = figures | {"patch_people_per_m2_high": patch.widened(self.zone.area_spread).high}
        shown, limits = figures if measure.known else dict.fromkeys(FIGURES), {}
        for kind, alarm in self.alarms.items():
            column = KINDS[kind].column
            value, high = bounds[column], bounds[f"{column}_high"]
            state = alarm.update(
                value, high, measure.known, time_s, measure.risk, measure.seen_share
            )
            left_s = self.forecasts[kind].update(shown[column], time_s)
            limits[kind] = {
                "state": state,
                "value": shown[column],
                "limit": alarm.limit,
                "reached_in_s": None if state == ALARM else left_s,
            }
        return _entry(limits, sight, round(measure.seen_share, 3), shown)
