"""A stored period as one page for a client, with no script in it, that prints on A4."""

import base64
import math
import time
from collections import Counter
from itertools import groupby
from typing import Any

import numpy as np

from crowdtool.errors import InputError
from crowdtool.monitoring.history import History, Record
from crowdtool.monitoring.kinds import KINDS
from crowdtool.monitoring.peaks import peak_map
from crowdtool.monitoring.site import USES
from crowdtool.monitoring.states import ALARM, FAULT, UNKNOWN, WARNING
from crowdtool.web.clock import Clock, duration, local
from crowdtool.web.heat import GRADIENT, SCALE, heat_png
from crowdtool.web.pages import render

MOST_LISTED = 100  # of each level of episode, and of gaps
_ALL = 10**9


def _round_step(least: float) -> float:
    power = 10.0 ** math.floor(math.log10(least))
    return next(n * power for n in (1, 2, 5, 10) if n * power >= least)


def _chart(
    trend: Record, kind: str, limits: list[tuple], gaps: list[Record], clock: Clock
) -> Record:
    """In hundredths of its width and height. `limits` are (start, end, limit) of each run."""
    column, at_s = KINDS[kind].column, np.array(trend["at_s"])
    value, low, high = (np.array(trend[column + end], float) for end in ("", "_low", "_high"))
    top = 1.12 * max(0.1, *np.nan_to_num(high), *(limit for *_, limit in limits))

    def x(times_s: Any) -> Any:
        return np.interp(times_s, (clock.from_s, clock.to_s), (0, 100)).round(2)

    def trace(points: list[int], values: np.ndarray) -> str:
        return "L".join(
            f"{a} {100 - 100 * b / top:.1f}" for a, b in zip(xs[points], values[points])
        )

    xs, stops_s = x(at_s), sorted(gap["start_s"] for gap in gaps)
    stretch = np.searchsorted(stops_s, at_s, "right")
    ends = x(np.minimum([*at_s[1:], clock.to_s], np.array([*stops_s, np.inf])[stretch]))

    def runs(holds: Any) -> list[list[int]]:
        groups = groupby(range(len(at_s)), lambda i: (bool(holds[i]), stretch[i]))
        return [list(points) for (held, _), points in groups if held]

    seen, states = runs(np.isfinite(value)), np.array(trend["state"])
    spells = {UNKNOWN: trend["blind"], WARNING: states == WARNING, ALARM: states == ALARM}
    return {
        "line": "".join(f"M{trace(run, value)}h0" for run in seen),
        "band": "".join(f"M{trace(run, high)}L{trace(run[::-1], low)}Z" for run in seen),
        "limit": "".join(f"M{x(a)} {100 - 100 * v / top:.1f}H{x(b)}" for a, b, v in limits),
        "spells": [(UNKNOWN, *x([gap["start_s"], gap["end_s"]])) for gap in gaps]
        + [(state, xs[r[0]], ends[r[-1]]) for state, holds in spells.items() for r in runs(holds)],
        "levels": [(f"{v:g}", 100 * v / top) for v in np.arange(0, top, _round_step(top / 4))],
        "ticks": [(label, x(tick_s)) for tick_s, label in clock.ticks(4) if x(tick_s) < 94],
    }


def _box(corners_m: Any, margin_m: float) -> list[float]:
    """An SVG's viewBox around points of the plan, whose y is turned over."""
    low, high = np.min(corners_m, 0) - margin_m, np.max(corners_m, 0) + margin_m
    return [low[0], -high[1], *(high - low)]


def _zones(history: History, runs: list[Record], gaps: list[Record], clock: Clock) -> list[Record]:
    """Every zone of any run, with the versions that it had if the site file was edited."""
    period, versions = (clock.from_s, clock.to_s), dict[str, list[Record]]()
    for run in runs:
        for zone in run["description"]["zones"]:
            versions.setdefault(zone["name"], []).append(zone | {"run": run})
    totals, trends = history.totals(*period), history.trends(*period, points=200)["zones"]
    zones = []
    for name, own in ((n, v) for n, v in versions.items() if n in totals and n in trends):
        peaks = {}
        for kind, peak in totals[name]["peaks"].items():
            # Against the limit and the area of its own time.
            earlier = [v for v in own if peak and v["run"]["start_s"] <= peak["at_s"]]
            then = (earlier or own)[-1]
            peaks[kind] = (peak or {"value": None}) | {
                "limit": then["limits"].get(kind),
                "area_m2": then["area_m2"],
            }
        charts = {}
        for kind in ("density", "load"):
            spans = [(v["run"]["start_s"], v["run"]["end_s"], v["limits"].get(kind)) for v in own]
            charts[kind] = _chart(trends[name], kind, [s for s in spans if s[2]], gaps, clock)
        settings = groupby(own, lambda v: (v["limits"], v["corners_m"], v["use"]))
        zones.append(
            own[-1]
            | totals[name]
            | {"peaks": peaks, "charts": charts, "box": _box(own[-1]["corners_m"], 0.4)}
            | {"versions": [next(same) for _, same in settings]}
        )
    return zones


def _plan(history: History, runs: list[Record], clock: Clock) -> Record:
    sites = [run["description"] for run in runs]
    ends_m = np.vstack([(s["origin_m"], np.add(s["origin_m"], s["size_m"])) for s in sites])
    size_m = np.ptp(ends_m, axis=0)
    found = peak_map(history, clock.from_s, clock.to_s, ends_m.min(0), size_m)
    return {
        "box": _box(ends_m, 0),
        "bar_m": _round_step(size_m[0] / 12),
        "found": found,
        "png": found and base64.b64encode(heat_png(found.people_per_m2)).decode(),
    }


def _methods(runs: list[Record]) -> list[Record]:
    """The first run with each set of sources, calibrations, model and mass."""
    keys = "cameras", "model", "version", "mean_mass_kg", "interval_s"
    return [next(same) for _, same in groupby(runs, lambda r: [r["description"][k] for k in keys])]


def report_page(
    history: History,
    from_s: float | None = None,
    to_s: float | None = None,
    start_s: float | None = None,
    shortfall: str | None = None,
) -> bytes:
    """The period is on the history's clock, and by default all that is stored.

    Args:
        start_s: When a recording that was analysed without its start began, since 1970.
        shortfall: A sentence on why the readings do not cover the whole recording.
    """
    if (stored := history.period()) is None:
        raise InputError(f"{history.path} holds no readings.")
    dated = all(run["dated"] for run in history.runs())
    zero_s = 0 if dated else None if start_s is None else start_s - stored[0]
    ends_s = stored[0] if from_s is None else from_s, stored[1] if to_s is None else to_s
    clock = Clock(max(ends_s[0], stored[0]), min(ends_s[1], stored[1]), zero_s)
    period = clock.from_s, clock.to_s
    runs, gaps = history.runs(*period), history.gaps(*period)
    if period[0] >= period[1] or not (zones := _zones(history, runs, gaps, clock)):
        whole = Clock(*stored, zero_s).period()
        raise InputError(f"No reading is stored for that period. The history covers: {whole}.")
    episodes = history.episodes(*period, most=_ALL)
    by_level = {own: [e for e in episodes if e["level"] == own] for own in (ALARM, WARNING, FAULT)}
    return render(
        "report",
        name=runs[-1]["description"]["name"],
        shortfall=shortfall,
        clock=clock,
        zones=zones,
        plan=_plan(history, runs, clock),
        episodes=by_level,
        alarms=Counter(episode["name"] for episode in by_level[ALARM]),
        gaps=gaps,
        idle_s=sum(min(g["end_s"], period[1]) - max(g["start_s"], period[0]) for g in gaps),
        cut_short=ends_s[0] < stored[0] - 60 or ends_s[1] > stored[1] + 60,
        methods=_methods(runs),
        made=local(time.time()),
        local=local,
        duration=duration,
        most=MOST_LISTED,
        kinds=KINDS,
        uses=USES,
        gradient=GRADIENT,
        scale=list(SCALE),
    )
