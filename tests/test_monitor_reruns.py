"""The monitor's folder when a run is repeated, stopped, killed or joined by another."""

import csv
import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from PIL import Image

from crowdtool.cli import main
from crowdtool.monitoring.monitor import Monitor

CAMERA = dict(width=64, height=48, fx=50, fy=50, cx=32, cy=24, rvec=[2, 0, 0], tvec=[-1, 1, 6])
COMMAND = sys.executable, "-m", "crowdtool", "monitor", "site.yaml", "--out", "out"
USUAL = ["history.sqlite", "readings.csv", "report.html"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and pipes")


def write_site(zone="gate", **camera):
    camera = {"calibration": CAMERA} | (camera or {"source": "film", "fps": 1})
    zones = {zone: dict(corners_m=[[0, 0], [2, 0], [2, 2]], use="queue", max_people_per_m2=4)}
    site = dict(interval_s=0.1, cameras={"east": camera}, zones=zones)
    Path("site.yaml").write_text(json.dumps(site))


@pytest.fixture(autouse=True)
def recording(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("film").mkdir()
    for frame in range(4):
        Image.effect_noise((64, 48), 40).convert("RGB").save(f"film/{frame}.png")
    write_site()


def monitor(*options):
    return main([*COMMAND[3:], *map(str, options)])


def files():
    return sorted(p.relative_to("out").as_posix() for p in Path("out").rglob("*") if p.is_file())


def column(name="time_s", log="readings.csv"):
    with Path("out", log).open(newline="") as file:
        return [row[name] for row in csv.DictReader(file)]


def is_partial(report="report.html"):
    return "This report is partial" in Path("out", report).read_text("utf-8")


def signal_at_third_reading(monkeypatch, number):
    def read(self, moment, read=Monitor.read):
        if moment.time_s == 2:
            signal.raise_signal(number)
        return read(self, moment)

    monkeypatch.setattr(Monitor, "read", read)


@pytest.mark.parametrize("log", ["csv", "jsonl"])
def test_a_rerun_replaces_its_own_readings(log):
    assert monitor("--log", log, "--duration-s", 1.8) == 0 and is_partial()
    for options in ([], ["--duration-s", 3.5]):  # which is beyond the last frame
        assert monitor("--log", log, *options) == 0 and not is_partial()
        assert files() == ["history.sqlite", f"readings.{log}", "report.html"]
        assert Path("out", files()[1]).read_text().count("\n") == 4 + (log == "csv")


@pytest.mark.parametrize(
    "cause, status", [("duration", 0), (signal.SIGTERM, 0), (signal.SIGINT, 130), ("damage", 1)]
)
def test_a_partial_run_says_so_and_spares_a_whole_one(monkeypatch, cause, status):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job would ignore it
    monitor()
    whole, frame = [Path("out", name).read_bytes() for name in USUAL], Path("film/2.png")
    picture, handler = frame.read_bytes(), signal.getsignal(signal.SIGTERM)
    with monkeypatch.context() as patch:
        if cause == "damage":
            frame.write_bytes(b"")
        elif cause != "duration":
            signal_at_third_reading(patch, cause)
        assert monitor(*["--duration-s", 2] * (cause == "duration")) == status
    assert [Path("out", name).read_bytes() for name in USUAL] == whole
    assert is_partial("report.partial.html") and signal.getsignal(signal.SIGTERM) == handler
    assert len(column(log="readings.partial.csv")) == (4 if cause == "damage" else 2)
    frame.write_bytes(picture)
    assert monitor() == 0 and column() == ["0.0", "1.0", "2.0", "3.0"]
    assert [name for name in files() if "earlier" not in name] == USUAL


def test_a_killed_rerun_leaves_nothing_behind_the_next():
    monitor()
    Path("out/readings.partial.csv").write_bytes(Path("out/readings.csv").read_bytes()[:-20])
    assert monitor() == 0 and files() == USUAL and len(column()) == 4


def test_other_readings_and_their_pictures_are_kept():
    monitor("--save-frames")
    first = {name: Path("out", name).read_bytes() for name in files()}
    Path("out/frames/mine.jpg").write_text("not the monitor's")
    write_site("deck")
    assert monitor("--save-frames") == 0 and column("zone") == ["deck"] * 4
    assert len(first) == 7 and Path("out/frames/mine.jpg").exists()
    assert {name: Path("out/earlier/001", name).read_bytes() for name in first} == first


def test_a_run_that_cannot_start_moves_nothing():
    monitor("--duration-s", 2)
    for frame in Path("film").iterdir():
        frame.unlink()
    assert monitor() == 1 and files() == USUAL


def wait_for(condition, process):
    deadline_s = time.monotonic() + 120
    while not condition():
        assert process.poll() is None and time.monotonic() < deadline_s
        time.sleep(0.02)


@pytest.fixture
def live():
    """Starts a monitor of a camera that refuses every connection."""
    processes = []

    def start(**options):
        processes.append(subprocess.Popen([*COMMAND, "--port", "0"], **options))
        return processes[-1]

    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        write_site(source=f"http://127.0.0.1:{closed.getsockname()[1]}/video")
        yield start
    for process in processes:
        process.kill()
        process.wait()


def logged():
    return len(column()) if Path("out/readings.csv").exists() else 0


@posix
def test_a_live_monitor_holds_its_folder_and_needs_no_reader(live, cli_error):
    first = live(preexec_fn=lambda: os.close(1))
    wait_for(lambda: logged() >= 2, first)
    assert "Another `crowdtool monitor`" in cli_error(*COMMAND[3:], "--log", "jsonl")
    first.kill()
    first.wait()
    before = Path("out/readings.csv").read_bytes()
    second, count = live(stdout=subprocess.PIPE, stderr=subprocess.STDOUT), logged()
    second.stdout.close()
    wait_for(lambda: logged() >= count + 5, second)
    while second.poll() is None:  # at every stage of stopping
        second.terminate()
        time.sleep(0.02)
    assert second.returncode == 0 and Path("out/readings.csv").read_bytes().startswith(before)
    times = column("time")
    write_site()
    assert monitor() == 0 and len(column()) == 4
    assert column("time", "earlier/001/readings.csv") == times


@posix
def test_sigterm_during_start_up_exits_0(live):
    process = live(stderr=subprocess.PIPE)
    wait_for(Path("out/.monitor.lock").exists, process)
    process.terminate()
    assert process.communicate(timeout=60)[1] == b"" and process.returncode == 0
