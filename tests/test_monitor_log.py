"""The log of readings, torn at every byte and given awkward names."""

import csv
import json
import os
import subprocess
import sys

import pytest

from crowdtool.errors import InputError
from crowdtool.monitoring.limits import COLUMNS
from crowdtool.monitoring.log import HEADER, Log
from crowdtool.monitoring.monitor import Reading

ZONES = ["gate", 'a\r=1+1,"b"\né', "deck"]


def reading(second, zones=ZONES, cameras=None, causes=None):
    figures = {name: dict.fromkeys(COLUMNS, 1) for name in zones}
    time = f"2026-05-01T10:00:{second:02d}.000+00:00"
    return Reading(time, second, cameras or {}, figures, None, None, {}, causes or {})


def rows_of(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, strict=True))


@pytest.mark.parametrize("name", ["readings.csv", "readings.jsonl"])
@pytest.mark.parametrize("zeros", [0, 99])
def test_a_reading_torn_at_any_byte_is_removed_whole(tmp_path, name, zeros):
    path, contents = tmp_path / name, []
    for second in range(3):
        Log(path).write(reading(second))
        contents.append(path.read_bytes())
    for size in range(len(contents[0]), len(contents[2]) + 1):
        path.write_bytes(contents[2][:size] + bytes(zeros))
        Log(path, ZONES)
        assert path.read_bytes() == [whole for whole in contents if len(whole) <= size][-1], size


@pytest.mark.parametrize("size", [0, 9, len(",".join(HEADER)) + 9, -9])
def test_a_log_torn_in_its_header_or_first_reading_starts_again(tmp_path, size):
    Log(path := tmp_path / "readings.csv").write(reading(0))
    path.write_bytes(path.read_bytes()[:size])
    Log(path, ZONES).write(reading(1))
    assert [(row["time_s"], row["zone"]) for row in rows_of(path)] == [("1", z) for z in ZONES]


def test_editing_the_zones_loses_no_reading(tmp_path):
    path, runs = tmp_path / "readings.csv", [ZONES[:1], ZONES, ZONES[:2], ZONES[:2]]
    Log(path).write(reading(0, runs[0]))
    for zones in runs:
        log = Log(path, zones)
        for _ in range(2):
            log.write(reading(len(rows_of(path)), zones))
    before = path.read_bytes()
    Log(path, ZONES)
    assert path.read_bytes() == before and len(rows_of(path)) == 1 + 2 * sum(map(len, runs))


def test_a_log_of_the_first_release_is_appended_to(tmp_path):
    """It left a carriage return unquoted, and a torn row in place."""
    header = (
        "time,time_s,zone,density_alarm,load_alarm,sight_alarm,seen_share,people,people_low,"
        "people_high,people_per_m2,people_per_m2_low,people_per_m2_high,kg_per_m2,kg_per_m2_low,"
        "kg_per_m2_high,kn_per_m2,kn_per_m2_low,kn_per_m2_high,level_of_service,"
        "patch_people_per_m2,patch_kn_per_m2,patch_x_m,patch_y_m,camera_faults\n"
    )
    row = "2026-01-01T00:00:0{0}.000+00:00,{0}.0,a\rb,unknown,no limit,alarm,0.0"
    row += "," * 18 + "east: dead\n"
    old = (header + row.format(0) + row.format(1)[:50] + "\n" + row.format(2)).encode()
    (path := tmp_path / "readings.csv").write_bytes(old)
    Log(path, ["gate"]).write(reading(0, ["gate"]))
    new = path.read_bytes()
    assert new.startswith(old) and new[len(old) :].count(b",") == header.count(",")


def test_another_file_is_spared_and_a_moved_log_starts_anew(tmp_path):
    (path := tmp_path / "readings.csv").write_text("my,own,table")
    with pytest.raises(InputError, match="not a log"):
        Log(path)
    assert path.read_text() == "my,own,table"
    path.unlink()
    log = Log(path)
    for rotate in (lambda: None, path.unlink, lambda: os.truncate(path, 0)):
        rotate()
        log.write(reading(0))
        assert [row["zone"] for row in rows_of(path)] == ZONES


def test_faults_carry_their_causes_and_starting_is_none(tmp_path):
    cameras = {"=a": "dead", "b": "starting", "c": "ok", "d": "moved"}
    faulty = reading(0, cameras=cameras, causes={"=a": "Refused; is it on?"})
    for name in ("readings.csv", "readings.jsonl"):
        Log(tmp_path / name).write(faulty)
    [faults] = {row["camera_faults"] for row in rows_of(tmp_path / "readings.csv")}
    assert faults == "'=a: dead (Refused, is it on?); d: moved"
    assert json.loads((tmp_path / "readings.jsonl").read_text())["causes"] == faulty.causes


def test_a_disk_that_fills_leaves_no_part_of_a_write(tmp_path):
    pytest.importorskip("resource")
    (path := tmp_path / "log").write_bytes(b"first\n")
    script = "import resource as r, sys, pathlib; from crowdtool.io.journals import append; "
    script += "r.setrlimit(r.RLIMIT_FSIZE, (9, 9)); append(pathlib.Path(sys.argv[1]), b'second')"
    done = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True)
    assert "cannot be written" in done.stderr and path.read_bytes() == b"first\n"
