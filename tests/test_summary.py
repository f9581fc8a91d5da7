"""`crowdtool summary`, its map of peaks, and `crowdtool demo`."""

import csv
import html
import json
import re
import time
import webbrowser
from dataclasses import replace
from pathlib import Path
from urllib.request import urlopen

import numpy as np
import pytest
from control_room import MARKUP, Room, cameras_of, zones_of
from shifts import MIDNIGHT_S, eventually

from crowdtool.monitoring.peaks import CELL_M, peak_map
from crowdtool.web.clock import Clock


@pytest.fixture(autouse=True)
def in_paris(monkeypatch):
    monkeypatch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


def text_of(path):
    page = path.read_text("utf-8").partition("<body>")[2]
    assert "<script" not in page and "<img" not in page and "hunter2" not in page
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", page)).split())


@pytest.fixture(scope="module")
def evening(tmp_path_factory):
    """Two runs a minute apart, between which the limit is lowered."""
    folder, names = tmp_path_factory.mktemp("soirée à Paris"), ["gate", MARKUP]
    with Room(folder, names, None, start_s=MIDNIGHT_S, mean_mass_kg=75) as room:
        room.hold(20, 1)
        room.hold(30, 1, gate=4.5)
        room.hold(1, 1, gate=5)
        room.hold(9, 1, gate=None, faults=["west"])
        room.hold(10, 0.5)
        room.history.acknowledge(room.history.standing()[0]["id"], "Desk <1>")
    later = {"start_s": MIDNIGHT_S + 130, "zones": zones_of(names, limit=3), "mean_mass_kg": 75}
    with Room(folder, port=None, **later) as room:
        room.hold(10, 2)
    return folder


def test_the_report_gives_each_zones_figures_and_the_method(cli, evening):
    cli("summary", evening)
    text = text_of(evening / "summary.html")
    for words in (
        "16 January 2027, 01:00:00 to 01:02:20 (UTC+01:00)",
        "gate was over a limit for 31 s. One zone was unknown for 9 s.",
        "gate 20.0 m² · queue",
        "Density , people per m² 5.00 01:00:50 4 125%",  # against the limit of that time
        "Load , kN per m² 3.68 01:00:50 5 73%",  # 5 x 75 kg x 9.807 m/s²
        "Total load , kN 73.5 01:00:50",
        "Level F Unknown 10 s 20 s 0 s 10 s 31 s 0 s 9 s",
        "From 01:02:10 it was 20.0 m² of queue, with these limits: density 3,",
        "Desk <1>",
        f"{MARKUP} 20.0 m²",
        "Camera west: dead: Wrong <b>password</b>.",
        "01:01:10 The monitor was stopped. 1 min",
        "east Live RTSP stream 160 x 90 pixels (8.0, -12.0), 14.0 m 0.12 m",
        "The model was our-model.safetensors",
        "assumed to weigh 75 kg",
    ):
        assert words in text


def test_a_period_in_local_time_and_what_is_refused(cli, cli_error, evening, tmp_path):
    period = "--from", "2027-01-16 01:00:10", "--to", "2027-01-16T00:00:30Z"
    cli("summary", evening, *period, "--out", out := tmp_path / "a.html")
    assert "over a limit for 10 s" in text_of(out) and "4.50 01:00:20 4 112%" in text_of(out)
    assert "The map covers 01:00:00 to 01:00:59" in text_of(out)
    assert "01:00:00 to 01:02:20" in cli_error("summary", evening, "--to", "2027-01-15")
    in_gap = "--from", "2027-01-16 01:01:20", "--to", "2027-01-16 01:01:50"
    assert "No reading" in cli_error("summary", evening, *in_gap)
    assert "before" in cli_error("summary", evening, "--from", "2027-02-01", "--to", "2027-01-01")
    assert "not a date" in cli_error("summary", evening, "--from", "01/02/2027")
    assert "--start" in cli_error("summary", evening, "--start", "2027-01-01")
    assert ".html" in cli_error("summary", evening, "--out", evening / "history.sqlite")
    assert "holds no readings" in cli_error("summary", tmp_path)
    assert list(tmp_path.iterdir()) == [out]


def test_a_recording_has_no_date_until_its_start_is_given(cli, cli_error, tmp_path):
    cameras = {"east": replace(cameras_of("a")["a"], source=Path("private/clip.mp4"))}
    with Room(tmp_path, port=None, cameras=cameras) as room:
        room.hold(65, None)
        room.hold(1, 3)
    cli("summary", tmp_path, "--to", "0:01:00")
    text = text_of(out := tmp_path / "summary.html")
    assert "From 0:00:00 to 0:01:00 into the recording No zone was seen" in text
    assert "Recording clip.mp4" in text and "private" not in text and "No mass was assumed" in text
    assert "--start" in cli_error("summary", tmp_path, "--from", "2025-07-04 23:59")
    cli("summary", tmp_path, "--start", "2025-07-04 23:59:30", "--from", "2025-07-04 23:59:50")
    assert "4 July 2025, 23:59:50 to 5 July 2025, 00:00:36 (UTC+02:00)" in text_of(out)
    assert "3.00 5 Jul 00:00:35" in text_of(out)


def test_times_across_the_change_to_summer_time():
    clock = Clock(1_806_192_000 - 86400, 1_806_192_000 + 2 * 86400, 0)  # around 28 March 2027
    assert clock.period().endswith("(UTC+01:00) to 30 March 2027, 02:00:00 (UTC+02:00)")
    assert [label for _, label in clock.ticks(4)] == ["28 Mar", "29 Mar", "30 Mar"]


def test_the_map_of_peaks_survives_thinning_and_a_moved_plan(tmp_path):
    def peaks(from_s, to_s):
        found = peak_map(room.history, from_s, to_s, np.array([-9.0, -9]), np.array([24.0, 20]))
        return found.people_per_m2[round(11 / CELL_M), [round(x / CELL_M) for x in (1, 11.5, 16.5)]]

    with Room(tmp_path, ["gate", "hall"], None, start_s=MIDNIGHT_S) as room:
        room.hold(1, 0, gate=4)
        room.shift.time_s += 600
        room.hold(1, 0, hall=2)
    moved = {
        "gate": replace(zone := zones_of("a")["a"], corners_m=zone.corners_m + np.eye(3)[0] * 5)
    }
    assert peaks(MIDNIGHT_S, MIDNIGHT_S + 60) == pytest.approx([np.nan, 4, 0], 0.01, nan_ok=True)
    with Room(tmp_path, port=None, start_s=MIDNIGHT_S + 2 * 86400, zones=moved) as room:
        room.hold(1, 3)
    with room.history.connect() as db:
        assert [row[0] for row in db.execute("SELECT span_s FROM peak_maps ORDER BY 1")] == [
            60,
            3600,
        ]
    assert peaks(0, MIDNIGHT_S + 86400)[1:] == pytest.approx([4, 2], 0.01)
    assert peaks(0, np.inf)[1:] == pytest.approx([4, 3], 0.01)


def test_the_report_prints_on_a4_with_nothing_cut_off(cli, chromium, evening):
    cli("summary", evening)
    page = chromium.new_page(viewport={"width": 680, "height": 1000})  # A4 less its margins
    page.emulate_media(media="print")
    page.goto((evening / "summary.html").as_uri(), timeout=90_000)
    assert page.evaluate("document.documentElement.scrollWidth") == 680
    assert page.evaluate("[...document.querySelectorAll('.zone')].every(e => e.offsetHeight < 499)")
    sizes = re.findall(rb"/MediaBox \[0 0 (\d+)\S* (\d+)", page.pdf(prefer_css_page_size=True))
    assert 2 <= len(sizes) <= 4 and np.allclose(np.array(sizes, int), (595, 842), atol=1)


def test_the_demo_opens_a_dashboard_on_a_site_that_fills(cli, tmp_path, monkeypatch):
    from crowdtool.monitoring import demo

    opened = []
    monkeypatch.setattr(
        webbrowser, "open", lambda url: opened.append(json.load(urlopen(f"{url}api/site")))
    )
    moments = demo.Concourse.moments

    def hurried(concourse, _):
        for time_s, moment in zip((0, 40, 50), moments(concourse, 0)):
            yield moment._replace(time_s=time_s)
        eventually(lambda: opened)

    shares = map(demo.fullness, (0, 40, 50))
    monkeypatch.setattr(demo, "fullness", lambda _: next(shares))
    monkeypatch.setattr(demo.Concourse, "moments", hurried)
    cli("demo", "--port", 0, "--out", tmp_path)
    assert opened[0]["name"].startswith("Simulated")
    rows = list(csv.DictReader((tmp_path / "readings.csv").read_text().splitlines()))
    assert [row["density_alarm"] for row in rows[:3]] == ["ok"] * 3
    assert [rows[n]["density_alarm"] for n in (-3, -1)] == ["alarm", "ok"]
