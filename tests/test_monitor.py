"""`crowdtool monitor` on recordings, and its dashboard."""

import csv
import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from crowdtool.datasets import Terrace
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
    written = sorted(path.name for path in tmp_path.iterdir())
    assert written == ["history.sqlite", "readings.jsonl", "report.html"]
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
