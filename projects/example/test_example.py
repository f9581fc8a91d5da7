import json
from pathlib import Path

import pytest

from crowdtool.cli import main


def test_the_example_trains_tests_and_reports(tmp_path, monkeypatch):
    monkeypatch.setenv("CROWDTOOL_DATA", str(tmp_path))
    config = str(Path(__file__).parent / "crowdtool_example/configs/all_parts.py")
    options = "--work-dir", str(tmp_path), "--cfg-options", "data_root=simulate:rig_tiny"
    assert not main(["train", config, *options, "train_dataloader.sampler.epoch_size=3"])
    assert not main(["test", config, str(tmp_path / "best.pth"), *options])
    assert not main(["report", str(tmp_path), "--out", str(tmp_path)])
    report = json.loads((tmp_path / "report.json").read_text())
    missed = [frame["true_count"] - frame["predicted_count"] for frame in report["frames"]]
    assert report["metrics"]["undercount/worst"] == pytest.approx(max(0, *missed))
    assert "Undercount Worst" in (tmp_path / "tables.md").read_text("utf-8")
