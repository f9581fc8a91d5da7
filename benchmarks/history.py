"""Storing a reading of 50 zones, and opening periods of a month's history through the dashboard.

Usage: python benchmarks/history.py [DAYS]

The file has every row that the default retention keeps of two readings a second, filled with random
figures, and 20 episodes a day for each zone. It takes about 3 GB of the temporary folder.
"""

import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import numpy as np
from timing import seconds

from crowdtool.geometry import Camera
from crowdtool.monitoring import tables
from crowdtool.monitoring.description import describe
from crowdtool.monitoring.history import FILE, History
from crowdtool.monitoring.limits import ZoneLimits
from crowdtool.monitoring.monitor import Reading
from crowdtool.monitoring.recorder import Recorder
from crowdtool.monitoring.site import Site, SiteCamera, Zone
from crowdtool.monitoring.times import utc
from crowdtool.monitoring.zones import Estimate, Measure
from crowdtool.web.board import Board
from crowdtool.web.dashboard import dashboard_routes
from crowdtool.web.server import Server

ZONES, EPISODE_EVERY_S = 50, tables.DAY_S / 20
TIMES = (
    "WITH RECURSIVE times(t) AS (SELECT ?1 UNION ALL SELECT t + ?3 FROM times WHERE t + ?3 < ?2)"
)


def site_of():
    square_m = np.array([(0, 0, 0), (4, 0, 0), (4, 4, 0), (0, 4, 0.0)])
    zones = {
        f"Platform {n:02d}": Zone(square_m + np.array([n % 10, n // 10, 0]) * 4, "queue", 4.0, 5.0)
        for n in range(ZONES)
    }
    camera = Camera.looking_at(np.array([20.0, -20, 20]), np.array([20.0, 10, 0]), 60, (720, 1280))
    return Site("Station", {"roof": SiteCamera(camera, 0)}, zones)


def fill(db, site, first_s, now_s):
    db.execute("CREATE TEMP TABLE names (name PRIMARY KEY) WITHOUT ROWID")
    db.executemany("INSERT INTO names VALUES (?)", zip(site.zones))
    for span_s in tables.SPANS_S:
        step_s, days = span_s or site.interval_s, site.retention.days_of(span_s) or np.inf
        from_s = tables.start_of(max(first_s, now_s - days * tables.DAY_S), max(span_s, 3600))
        fields = dict.fromkeys(tables.FIELDS, "abs(random() % 4000) / 1000.0")
        fields |= {f"{column}_at_s": "t" for column in tables.PEAKS}
        fields |= dict.fromkeys(tables.SUMS, "0") | {"watched_s": "?3", "service_d_s": "?3"}
        db.execute(
            f"{TIMES} INSERT INTO readings SELECT {span_s}, t, name, {', '.join(fields.values())} "
            "FROM times CROSS JOIN names",
            (from_s, now_s, step_s),
        )
    db.execute(
        f'{TIMES} INSERT INTO episodes (level, kind, name, start_s, end_s, peak, peak_s, "limit") '
        "SELECT iif(random() % 9, 'warning', 'alarm'), 'density', name, t, t + 60, 4.2, t, 4 "
        "FROM times CROSS JOIN names",
        (first_s, now_s - 60, EPISODE_EVERY_S),
    )
    db.execute("UPDATE episodes SET acknowledged_by = 'Desk', acknowledged_s = end_s")
    db.execute("INSERT INTO stretches VALUES (NULL, 1, ?, ?)", (first_s, now_s))


def readings(site, from_s):
    density = Estimate(2, 1.5, 2.5)
    measure = Measure(1, 0, density, density.times(75), 3, 3.5, 225, (0, 0))
    zone = ZoneLimits(next(iter(site.zones.values()))).update(measure, 0)
    first = Reading("", 0, {"roof": "ok"}, dict.fromkeys(site.zones, zone), None, None, {})
    for time_s in np.arange(10**6) * site.interval_s:
        yield replace(first, time=utc(from_s + time_s), time_s=time_s)


def main(folder, days=31.0):
    site, history, now_s = site_of(), History(folder / FILE), time.time() // 1
    description, browser = describe(site, "gauge-multiview"), build_opener(ProxyHandler({}))
    with Recorder(history, site, description):
        pass
    with history.connect() as db:
        fill(db, site, now_s - days * tables.DAY_S, now_s)
    print(f"{days:g} days of {ZONES} zones take {history.path.stat().st_size / 1e9:.2f} GB.")
    routes, later = dashboard_routes(Board(site), history, description), readings(site, now_s)
    with Recorder(history, site, description) as recorder, Server(routes) as server:
        print(f"Storing a reading: {1e3 * seconds(lambda: recorder.add(next(later))):.1f} ms")
        lengths_s = {"20 minutes": 1200, "An hour": 3600, "A day": tables.DAY_S}
        for title, length_s in (lengths_s | {f"{days:g} days": days * tables.DAY_S}).items():
            url = f"{server.url}api/period?from_s={now_s - length_s}"
            print(f"{title}: {seconds(lambda: browser.open(url).read()):.2f} s")  # noqa: B023


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name), *map(float, sys.argv[1:]))
