"""Train and test a config on one thread, and keep what the run was and what it scored."""

import json
import os
import subprocess
import sys
from pathlib import Path

from crowdtool.cli.options import parse_assignments
from crowdtool.engine.config import load_config
from crowdtool.io.files import read_json, write_text

RECORDS = Path(__file__).with_name("records")
_SETTINGS = (
    "model train_dataloader val_dataloader test_dataloader optim_wrapper param_scheduler "
    "train_cfg custom_hooks"
)


def crowdtool(*args):
    command = [sys.executable, "-m", "crowdtool", *map(str, args)]
    subprocess.run(
        command, check=True, stdout=sys.stderr, env=os.environ | {"OMP_NUM_THREADS": "1"}
    )


def _options(overrides, folder):
    return ["--work-dir", folder, *(["--cfg-options", *overrides] if overrides else [])]


def _children_cpu_s():
    return os.times().children_user + os.times().children_system


def train(name, overrides, folder, amp):
    """Goes on where it stopped. cpu_s.txt gains a line of processor seconds each time."""
    before = _children_cpu_s()
    crowdtool("train", name, *["--amp"] * amp, "--resume", *_options(overrides, folder))
    with (folder / "cpu_s.txt").open("a") as file:
        print(_children_cpu_s() - before, file=file)


def score(name, overrides, folder, checkpoint):
    crowdtool("test", name, checkpoint, *_options(overrides, folder))


def settings_of(name, overrides):
    """What decides a run's result, with the bases and overrides filled in, as plain data."""
    config = load_config(name, parse_assignments([pair.split("=", 1) for pair in overrides]))
    return json.loads(json.dumps({key: config.to_dict().get(key) for key in _SETTINGS.split()}))


def write_record(path, name, overrides, folder, amp):
    """One line for each field, from the report of the tested run in `folder`."""
    report = read_json(folder / "report.json", "test report")
    training = report["training"]
    record = {
        "config": Path(name).stem,
        "overrides": overrides,
        "amp": amp,
        "seed": training["seed"],
        "crowdtool": training["crowdtool"],
        "cpu_s": round(sum(map(float, (folder / "cpu_s.txt").read_text().split()))),
        "tested_step": training["iter"],
        "validation": training["best"],
        "test_frames": report["protocol"]["frames"],
        "metrics": report["metrics"],
        "settings": settings_of(name, overrides),
    }
    lines = (f" {json.dumps(key)}: {json.dumps(value)}" for key, value in record.items())
    write_text(path, "{\n" + ",\n".join(lines) + "\n}\n")
