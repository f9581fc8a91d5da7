"""`predict` on a bad day: killed, out of disk, run twice, or with no one reading."""

import csv
import io
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from crowdtool import CrowdInferencer
from crowdtool.apis import outputs
from crowdtool.cli import main
from crowdtool.errors import InputError
from crowdtool.io.weights import read_weights, write_weights

COMMAND = sys.executable, "-m", "crowdtool", "predict"
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX pipes, limits and names")


@pytest.fixture(autouse=True)
def photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("photos").mkdir()
    for n, noise in enumerate(np.random.default_rng(0).integers(256, size=(6, 48, 64, 3))):
        Image.fromarray(noise.astype(np.uint8)).save(f"photos/{n}.png")


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@pytest.fixture
def model_runs(monkeypatch):
    """The sources that the model is run on. Ctrl-C comes at the one that `stop_at` counts."""

    class Runs(list):
        stop_at = None

    runs, result = Runs(), CrowdInferencer.result

    def counted(self, instant):
        if len(runs) == runs.stop_at:
            runs.stop_at = None
            raise KeyboardInterrupt
        runs.append(instant.sample.source)
        return result(self, instant)

    monkeypatch.setattr(CrowdInferencer, "result", counted)
    return runs


@pytest.fixture
def cut_short(model_runs):
    model_runs.stop_at = 3
    assert main(["predict", "photos", "--out", "cut"]) == 130
    model_runs.clear()
    return Path("cut")


@pytest.mark.parametrize("torn", ["nothing", "row", "checksum", "overlay"])
def test_resuming_gives_the_folder_of_one_run(cli, cli_error, cut_short, model_runs, torn):
    assert not list(cut_short.glob("results.[jc]*"))
    assert "--resume" in cli_error("predict", "photos", "--out", cut_short)
    (cut_short / "overlays/.000004_3.jpg.0a1b.tmp").write_bytes(b"half")
    files = {"row": "results.partial.jsonl", "checksum": ".resume/checksums"}
    if torn in files:
        os.truncate(path := cut_short / files[torn], path.stat().st_size - 4)
    elif torn == "overlay":
        os.truncate(cut_short / "overlays/000003_2.jpg", 0)
    printed = cli("predict", "photos/", "--out", cut_short, "--resume", "--json")
    assert [Path(name).stem for name in model_runs] == list("345" if torn == "nothing" else "2345")
    assert printed == cli("predict", "photos", "--out", "whole", "--json")
    assert contents(cut_short) == contents("whole")
    model_runs.clear()
    cli("predict", "photos", "--out", cut_short, "--resume")
    assert not model_runs and contents(cut_short) == contents("whole")


def test_another_job_is_not_resumed(cli_error, cut_short):
    def refusal(*args):
        return cli_error("predict", *args, "--out", cut_short, "--resume")

    before, gauge = contents(cut_short), read_weights("gauge")
    write_weights(gauge._replace(path=Path("other.safetensors"), about=gauge.about | {"x": 1}))
    assert "its inputs" in refusal("photos/0.png")
    assert "its --scale" in refusal("photos", "--scale", 0.5)
    assert "its model" in refusal("photos", "--model", "other.safetensors")
    shutil.move("photos/5.png", "photos/2.png")
    assert "2.png as it is now" in refusal("photos")
    for n in (2, 3, 4):
        os.unlink(f"photos/{n}.png")
    assert "end after row 2" in refusal("photos")
    assert contents(cut_short) == before


def test_a_rig_resumes_unless_a_camera_has_changed(cli, cli_error, own_rig, model_runs):
    rig = Path(shutil.copy(own_rig / "rig.yaml", own_rig / "test"))
    model_runs.stop_at, text = 2, rig.read_text()
    assert main(["predict", str(rig), "--out", "cut"]) == 130
    rig.write_text(text.replace("cx: 32", "cx: 33"))
    assert "as it is now" in cli_error("predict", rig, "--out", "cut", "--resume")
    rig.write_text(text)
    model_runs.clear()
    cli("predict", rig, "--out", "cut", "--resume")
    assert len(model_runs) == 1 and len(list(Path("cut/maps").iterdir())) == 3


def test_a_full_disk_is_not_taken_for_a_bad_input(cli, cli_error, monkeypatch):
    def write(path, *_, write=outputs.write_overlay):
        if path.name.startswith("000002"):
            raise InputError(f"{path}: cannot be written (No space left on device).")
        write(path, *_)

    command = "predict", "photos/0.png", "photos/1.png", "photos/2.png", "--out", "out"
    with monkeypatch.context() as patch:
        patch.setattr(outputs, "write_overlay", write)
        assert "--resume" in cli_error(*command)
    assert not Path("out/results.jsonl").exists()
    cli(*command, "--resume")
    assert len(Path("out/results.csv").read_text().splitlines()) == 4


@posix
def test_a_running_predict_holds_its_folder_until_it_is_killed(cli, cli_error):
    os.mkfifo("slow.png")  # opening it blocks, so the run is surely under way
    command = "photos", "slow.png", "--out", "out"
    with subprocess.Popen([*COMMAND, *command], stdout=subprocess.PIPE) as process:
        try:
            assert all(process.stdout.readline() for _ in range(6))
            assert "Another" in cli_error("predict", *command, "--resume")
        finally:
            process.kill()
    assert not list(Path("out").glob("results.[jc]*"))
    os.replace(shutil.copy("photos/0.png", "copy.png"), "slow.png")
    cli("predict", *command, "--resume")
    cli("predict", *command[:-1], "whole")
    assert contents("out") == contents("whole")


@posix
@pytest.mark.parametrize("options, status", [([], 141), (["--out", "out"], 0)])
def test_a_reader_who_leaves_causes_no_traceback(options, status):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, "photos", *options], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (status, b"")
    assert Path("out/results.csv").exists() == bool(options)


@posix
def test_a_name_neither_splits_a_row_nor_forges_a_line(cli, capsys):
    names = ["a\r=1+1.png", "b\n9 people\x1b[2K.png", '\r=2,"x".png']
    for name in names:
        shutil.copy("photos/0.png", name)
    printed = cli("predict", *names, "--csv", "--out", "out")
    assert printed.encode() == Path("out/results.csv").read_bytes()
    rows = list(csv.DictReader(io.StringIO(printed, newline="")))
    assert [row["source"] for row in rows] == [*names[:2], f"./{names[2]}"]
    assert main(["predict", *names, "lost\nfile.png"]) == 1
    out, err = capsys.readouterr()
    assert len(out.splitlines()) == 3 and len(err.splitlines()) == 2 and "\x1b" not in out
