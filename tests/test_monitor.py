"""`crowdtool monitor` on recordings, and its dashboard."""

import csv
import json
import os
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
import pytest

from crowdtool.datasets import Terrace
from crowdtool.errors import InputError
from crowdtool.monitoring import dashboard
from crowdtool.monitoring.dashboard import Board, Dashboard
from crowdtool.monitoring.history import MOST_POINTS, History
from crowdtool.monitoring.monitor import Monitor
from crowdtool.monitoring.run import watch
from crowdtool.monitoring.site import read_site, within

EXAMPLES = Path(__file__).parents[1] / "examples"
NAME = '=1+1 <img src=x onerror="document.title=1"></script>'


def rows_of(folder):
    with (folder / "readings.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def bridge(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pont à pied")
    subprocess.run([sys.executable, EXAMPLES / "footbridge.py", folder, "6"], check=True)
    return folder


def site_file(bridge, folder, source, **more):
    """The bridge's east camera and zone, the latter under an awkward name."""
    camera = {"source": str(source), "calibration": str(bridge / "east.yaml"), **more}
    zone = {"corners_m": [[0, -1], [4, -1], [4, 1], [0, 1]], "use": "queue", "max_people_per_m2": 7}
    site = {"interval_s": 0.2, "cameras": {"east": camera}, "zones": {NAME: zone}}
    (folder / "site.yaml").write_text(json.dumps(site, ensure_ascii=False), "utf-8")
    return folder / "site.yaml"


def test_the_footbridge_fills_and_alarms(bridge):
    rows = [row for row in rows_of(bridge) if row["zone"] == "east half"]
    loads = [float(row["kn_per_m2"]) for row in rows]
    assert len(rows) == 6 and loads[0] < 0.05 and loads[1] < loads[3] and loads[-1] > 2.5
    assert [rows[i]["density_alarm"] for i in (0, -1)] == ["ok", "alarm"]
    assert (bridge / "load.png").exists()


def test_terraces_zones_hold_its_labelled_people(real_data):
    root = real_data("EPFL_Terrace")
    site, labels = (
        read_site(EXAMPLES / "terrace.yaml", root),
        Terrace(data_root=root, split="train"),
    )
    truths = {
        int(frame.stem) / 25: labels.load(i, None).labels.position_m
        for i, frame in enumerate(labels.frames[:45])
    }
    errors = [
        reading.zones[name]["people"] - within(zone.outline, truths[reading.time_s]).sum()
        for reading in watch(Monitor(replace(site, interval_s=5.0)), duration_s=40)
        for name, zone in site.zones.items()
    ]
    assert len(errors) >= 16 and np.abs(errors).mean() < 0.2


def test_the_pets_video_is_read_and_no_picture_is_kept(cli, real_data, tmp_path):
    options = (
        "--root",
        real_data("PETS2009"),
        "--out",
        tmp_path,
        "--duration-s",
        2,
        "--log",
        "jsonl",
    )
    for _ in range(2):
        cli("monitor", EXAMPLES / "pets2009.yaml", *options)
    readings = [json.loads(line) for line in (tmp_path / "readings.jsonl").read_text().splitlines()]
    assert [reading["time_s"] for reading in readings] == [0, 0.5, 1, 1.5]
    zone = readings[0]["zones"]["junction"]
    assert zone["kg_per_m2"] == pytest.approx(76 * zone["people_per_m2"], abs=0.05)
    assert zone["load_alarm"] == "no limit"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["readings.jsonl", "report.html"]
    assert "image/jpeg" not in (tmp_path / "report.html").read_text("utf-8")


def test_a_damaged_recording_is_read_whole_with_its_gap_unknown(cli_error, bridge, tmp_path):
    shutil.copytree(bridge / "east", tmp_path / "east")
    (tmp_path / "east/001.jpg").write_bytes(b"")
    assert "001.jpg" in cli_error(
        "monitor", site_file(bridge, tmp_path, "east", fps=1), "--out", tmp_path
    )
    rows = rows_of(tmp_path)
    assert len(rows) == 6 and rows[0]["zone"] == f"'{NAME}" and (tmp_path / "report.html").exists()
    assert "This report is partial" in (tmp_path / "report.html").read_text("utf-8")
    keys = "density_alarm", "sight_alarm", "people"
    assert [rows[1][key] for key in keys] == ["unknown", "alarm", ""]
    assert rows[1]["camera_faults"].startswith("east: dead")
    assert rows[2]["sight_alarm"] == "ok"


@pytest.fixture(scope="module")
def board_and_reading(bridge, tmp_path_factory):
    monitor = Monitor(
        read_site(site_file(bridge, tmp_path_factory.mktemp("site"), bridge / "east", fps=1))
    )
    live = replace(monitor.site, cameras={"east": replace(monitor.site.cameras["east"], source=0)})
    return lambda: Board(live, monitor.ground), list(watch(monitor, duration_s=2))[-1]


def starting(reading):
    zone = dict.fromkeys(reading.zones[NAME]) | {"density_alarm": "unknown", "seen_share": 0}
    zone |= {"load_alarm": "no limit", "sight_alarm": "starting"}
    return replace(reading, cameras={"east": "starting"}, zones={NAME: zone}, pictures={})


def dead(reading, cause):
    blind = starting(reading)
    zones = {NAME: blind.zones[NAME] | {"sight_alarm": "alarm"}}
    return replace(blind, cameras={"east": "dead"}, zones=zones, causes={"east": cause})


def test_starting_is_no_event_and_each_cause_of_a_fault_is_one(board_and_reading):
    history, reading = History(whole=False), board_and_reading[1]
    for each in (starting(reading), starting(reading), reading):
        history.add(each)
    assert not history.events and not history.tallies[NAME]
    assert [point["kn_per_m2"] is None for point in history.trends[NAME]] == [True, True, False]
    for cause in ("Silent for 6 s.", "Silent for 12.5 s.", "Wrong password.", "Silent for 7 s."):
        history.add(dead(reading, cause))
    assert [(e["kind"], e["state"], e["cause"]) for e in history.events] == [
        ("camera", "dead", "Silent for 6 s."),
        ("density", "unknown", None),
        ("sight", "alarm", None),
        ("camera", "dead", "Wrong password."),
    ]


@pytest.mark.parametrize("whole", [False, True])
def test_history_is_bounded_and_a_report_keeps_the_peak(board_and_reading, whole):
    history, reading = History(whole), board_and_reading[1]
    for n in range(5 * MOST_POINTS + 7):
        zone = reading.zones[NAME] | {"people_per_m2_high": 9.0 if n == 333 else 1.0}
        history.add(replace(reading, time_s=n, zones={NAME: zone}))
    trend = history.trends[NAME]
    assert MOST_POINTS / 2 <= len(trend) <= MOST_POINTS and trend[-1]["time_s"] == n
    assert max(point["people_per_m2"][2] for point in trend) == (9 if whole else 1)


def get(port, path, **headers):
    connection = HTTPConnection("127.0.0.1", port, timeout=20)
    connection.request("GET", path, headers=headers)
    response = connection.getresponse()
    return response.status, response.read(), response.headers


def test_the_json_never_reads_safe_when_it_is_stale(board_and_reading):
    board, reading = board_and_reading[0](), board_and_reading[1]
    with Dashboard(board) as server:
        port, states = server.server_port, []
        assert server.server_address[0] == "127.0.0.1"
        for age_s in (None, 0, 60):
            if age_s is not None:
                board.add(reading, time.monotonic() - age_s)
            status = json.loads(get(port, "/api/status")[1])
            states.append(
                (status["stale"], status["zones"][NAME]["density_alarm"], status["cameras"]["east"])
            )
        assert states == [
            (True, "unknown", "starting"),
            (False, "ok", "ok"),
            (True, "unknown", "unknown"),
        ]
        assert [
            get(port, path)[0] for path in ("/plan.jpg", "/cameras/0.jpg", "/cameras/1.jpg")
        ] == [200, 200, 404]
        assert get(port, "/api/status", Host="elsewhere.example")[0] == 403


def test_a_monitor_that_never_reads_is_not_starting_for_ever(board_and_reading, monkeypatch):
    board = board_and_reading[0]()
    assert board.status()["zones"][NAME]["sight_alarm"] == "starting"
    monkeypatch.setattr(dashboard, "START_UP_S", -1)
    assert board.status()["zones"][NAME]["sight_alarm"] == "alarm"


def test_serving_beyond_this_machine_needs_a_token(board_and_reading):
    board, token = board_and_reading[0](), "correct horse+battery"
    for host, secret in (("0.0.0.0", None), ("", None), ("0.0.0.0", "short")):
        with pytest.raises(InputError, match="CROWDTOOL_TOKEN"):
            Dashboard(board, host, token=secret)
    with Dashboard(board, token=token) as server:
        port = server.server_port
        assert {
            get(port, path)[0] for path in ("/", "/api/status", "/plan.jpg", "/?token=%C3%A9")
        } == {401}
        assert get(port, "/api/status", Authorization=f"Bearer {token}")[0] == 200
        status, _, headers = get(port, "/?token=correct%20horse+battery")
        assert (status, get(port, "/", Cookie=headers["Set-Cookie"].split(";")[0])[0]) == (303, 200)


def in_browser(url, folder, wait_ms):
    """The page once its scripts have run, without them."""
    if not (browser := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("there is no Chromium on the PATH")
    unwanted = "gpu", "quic", "background-networking", "component-update", "sync"
    flags = ["headless", "no-first-run", "dump-dom", *(f"disable-{part}" for part in unwanted)]
    flags += [f"user-data-dir={folder}", f"virtual-time-budget={wait_ms}"]
    flags += ["no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    page = subprocess.run(
        [browser, *(f"--{f}" for f in flags), url], capture_output=True, check=True, timeout=120
    )
    return page.stdout.decode().partition("<script>")[0]


def test_the_page_in_a_browser(board_and_reading, bridge, tmp_path):
    board, reading = board_and_reading[0](), board_and_reading[1]
    with Dashboard(board) as server:
        fresh_s = time.monotonic() + 600  # however slowly the browser starts
        board.add(starting(reading), fresh_s)
        page = in_browser(server.url, tmp_path, 1500)
        assert "Starting" in page and "state alarm" not in page and "state ok" not in page
        board.add(dead(reading, "Wrong <b>password</b>."), fresh_s)
        board.add(reading, fresh_s)
        page = in_browser(server.url, tmp_path, 1500)
        assert "within its limits" in page and "<title>site</title>" in page
        assert "Wrong &lt;b&gt;password" in page
        assert "&lt;img src=x" in page and "<img src=x" not in page
        assert "plan.jpg" in page and "cameras/0.jpg" in page and "<polyline" in page
        # One good answer, and then only junk, as from a server that has gone.
        answers = iter([board.status() | {"age_s": 0}])
        board.status = lambda: next(answers, None)
        page = in_browser(server.url, tmp_path, 8000)
        present = page.partition('id="events"')[0] + page.partition('id="cameras"')[2]
        assert "Stale" in page and 'class="state ok"' not in present
    page = in_browser((bridge / "report.html").as_uri(), tmp_path, 500)
    assert "6 readings" in page and "east half: kN per m²" in page
