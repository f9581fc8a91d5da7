"""Splits, folds, checkpoints that have met the test data, and submissions."""

import csv
import json
import shutil

import numpy as np
import pytest
import torch
from PIL import Image
from scipy.io import savemat
from toy_runs import report, toy_config

from crowdtool.apis.inferencer import CrowdInferencer
from crowdtool.cli import main
from crowdtool.datasets import Mall, MultiviewX, RigViews, ShanghaiTech, Wildtrack
from crowdtool.engine.checkpoints import read_checkpoint
from crowdtool.engine.config import load_config
from crowdtool.engine.config_files import packaged_configs
from crowdtool.errors import InputError
from crowdtool.evaluation import mvdet
from crowdtool.evaluation.submission import Submission
from crowdtool.structures import Prediction

UCF = """
data = dict(_delete_=True, type="UCFCC50", fold=0)
train_cfg = dict(max_epochs=1)
test_evaluator = [dict(type=f"{name}Metric") for name in ("Count", "Game", "NAP")]
"""


def run(command, *args, folder, options=()):
    settings = ["--cfg-options", *options] if options else []
    assert not main([command, *map(str, args), "--work-dir", str(folder), *settings])


@pytest.fixture(scope="module")
def folds(tmp_path_factory):
    """Three folds of 15 images, of which image k has k heads, and a run that picks on its test."""
    (data := (root := tmp_path_factory.mktemp("folds")) / "ucf").mkdir()
    for k in range(1, 16):
        Image.new("L", (64, 64), 16 * k).save(data / f"{k}.jpg")
        savemat(data / f"{k}_ann.mat", {"annPoints": np.arange(2.0 * k).reshape(k, 2)})
    config = toy_config(root, data, UCF)
    changes = {f"folds/{n}": [f"data.fold={n}"] for n in range(3)}
    changes["picked"] = ["val_dataloader.dataset.split=test", "randomness.seed=1"]
    for name, options in changes.items():
        run("train", config, folder=root / name, options=options)
        # The flag must come from the checkpoint, whatever the test's config says.
        options = options * (name != "picked")
        run("test", config, root / name / "best.pth", folder=root / name, options=options)
    return root


def table(folder):
    with (folder / "tables.csv").open(encoding="utf-8") as file:
        return [row for row in csv.DictReader(file) if row["method"].startswith("own")]


def test_folds_are_pooled_over_their_images_and_then_over_seeds(cli, folds, tmp_path):
    shutil.copytree(folds / "folds", other_seed := tmp_path / "again")
    for path in other_seed.glob("*/report.json"):
        content = json.loads(path.read_text())
        content["training"]["seed"] = 1
        path.write_text(json.dumps(content))
    cli("report", folds / "folds", other_seed, "--out", tmp_path)
    frames = [frame for n in range(3) for frame in report(folds / f"folds/{n}")["frames"]]
    errors = np.array([frame["predicted_count"] - frame["true_count"] for frame in frames])
    rows = table(tmp_path)
    assert {(row["data"], row["runs"]) for row in rows} == {
        ("UCF_CC_50, folds 0, 1, 2 pooled, test split, 9 frames", "2")
    }
    scores = {row["measure"]: float(row["mean"]) for row in rows}
    assert scores["Count RMSE"] == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert scores["GAME Level 0"] == pytest.approx(np.abs(errors).mean()) and "nAP Mean" in scores


def test_a_report_cannot_name_a_module_to_import(cli, folds, tmp_path, monkeypatch):
    shutil.copytree(folds / "folds", tmp_path / "runs")
    (tmp_path / "planted.py").write_text("raise SystemExit('imported')")
    monkeypatch.syspath_prepend(tmp_path)
    content = report(tmp_path / "runs/0")
    content["evaluator"].append({"type": "planted.Metric"})
    (tmp_path / "runs/0/report.json").write_text(json.dumps(content))
    cli("report", tmp_path / "runs", "--out", tmp_path)
    assert "pooled" in table(tmp_path)[0]["data"]


def test_a_checkpoint_chosen_on_test_data_has_its_own_flagged_row(cli, folds, tmp_path):
    cli("report", folds / "folds/0", folds / "picked", "--out", tmp_path)
    rows = {(row["method"], row["runs"]) for row in table(tmp_path)}
    assert rows == {("own", "1"), ("own, chosen on test data", "1")}
    for page in "report.md", "report.html":
        assert "Chosen on test data" in (folds / "picked" / page).read_text("utf-8")
        assert "on test data" not in (folds / "folds/0" / page).read_text("utf-8")
    # Both methods are drawn on each of the three frames.
    page = (tmp_path / "tables.html").read_text("utf-8")
    assert page.count("data:image/jpeg") == 6 and page.count("<h4>") == 3


def test_a_checkpoint_is_not_scored_on_its_training_images_unawares(cli_error, folds, tmp_path):
    config, other_fold = folds / "own.py", folds / "folds/1/best.pth"
    assert "data.fold=1" in cli_error("test", config, other_fold, "--work-dir", tmp_path)
    # Nor by way of a further run, on a copy of the data.
    options = [f"data_root={shutil.copytree(folds / 'ucf', tmp_path / 'moved')}"]
    run("train", config, folder=tmp_path, options=[*options, f"load_from={other_fold}"])
    run("test", config, tmp_path / "last.pth", folder=tmp_path, options=options)
    assert report(tmp_path)["used_for"] == {"training": 3, "validation": 0}
    assert "Trained on test data" in (tmp_path / "report.md").read_text("utf-8")


def test_all_training_images(real_data):
    def sizes(reader, name, **options):
        splits = [("train", False), ("train", True), ("val", False)]
        return [
            len(reader(data_root=real_data(name), split=split, hold_out=hold_out, **options))
            for split, hold_out in splits
        ]

    assert sizes(ShanghaiTech, "ShanghaiTech", part="A") == [300, 270, 30]
    assert sizes(Mall, "Mall/mall_dataset") == [800, 720, 80]
    whole, fewer, held = sizes(RigViews, "EPFL_Terrace", rig={"type": "Terrace"})
    assert whole == fewer + held == 4 * 98


def test_every_counter_has_a_config_for_part_a():
    configs = packaged_configs().values()
    counters = {path.parent for path in configs if path.parts[-3] == "counting"}
    for_part_a = [path for path in configs if path.stem.endswith("_sha")]
    assert counters == {path.parent for path in for_part_a if path.parts[-3] == "counting"}
    config = load_config("dm_count_sha")
    assert config.train_dataloader.dataset.pipeline[0].size == 256
    assert config.train_dataloader.dataset.part == config.test_dataloader.dataset.part == "A"


@pytest.fixture(scope="module")
def nwpu(folds):
    """The options for NWPU-Crowd's layout with two unlabelled images, and a model that sees all."""
    (images := folds / "NWPU/images").mkdir(parents=True)
    for number, size in (3611, (128, 96)), (3610, (96, 64)):
        Image.effect_noise(size, 80).save(images / f"{number}.jpg")
    (folds / "NWPU/test.txt").write_text("3611\n3610\n")
    checkpoint = read_checkpoint(folds / "folds/0/best.pth")
    *_, bias = (name for name in checkpoint["state_dict"] if name.endswith("bias"))
    checkpoint["state_dict"][bias] += 5
    torch.save(checkpoint, folds / "seeing.pth")
    settings = 'data = dict(_delete_=True, type="NWPU", official_test=True)'
    return toy_config(folds / "nwpu", images.parent, settings), folds / "seeing.pth", images


def test_test_and_predict_write_the_same_submission(cli, cli_error, nwpu, tmp_path):
    config, checkpoint, images = nwpu
    assert "--format" in cli_error("test", config, checkpoint)
    options = "--model", checkpoint, "--out", tmp_path / "predict", "--resume", "--json"
    for kind in "nwpu-counts", "nwpu-points":
        cli("test", config, checkpoint, "--format", kind, "--out", tmp_path / "test")
        rows = map(json.loads, cli("predict", images, *options, "--format", kind).splitlines())
        tested, predicted = (
            [np.array(line.split(), float) for line in path.read_text().splitlines()]
            for path in (tmp_path / "test/submission.txt", tmp_path / "predict/submission.txt")
        )
        for number, one, other, row in zip((3610, 3611), tested, predicted, rows, strict=True):
            at = np.round(row["points_px"])
            expected = [row["count"]] if kind == "nwpu-counts" else [len(at), *at.ravel()]
            assert expected[0] > 0 and other == pytest.approx([number, *expected])
            assert one == pytest.approx(other, abs=1e-3)
    assert not list(config.parent.glob("report.*"))


def test_no_submission_has_gaps_or_doubles(cli_error, nwpu, tmp_path):
    _, checkpoint, images = nwpu
    causes = {"3612.jpg": "could not be used", "copy_3610.png": "both have", "door.png": "has none"}
    for name, cause in causes.items():
        folder = shutil.copytree(images, tmp_path / name / "in")
        (folder / name).write_bytes(
            b"torn" if "jpg" in name else (images / "3610.jpg").read_bytes()
        )
        options = "--model", checkpoint, "--format", "nwpu-counts", "--out", folder.parent
        assert cause in cli_error("predict", folder, *options)
        assert not (folder.parent / "submission.txt").exists()
    assert "--out" in cli_error("predict", images, "--format", "mvdet")
    with pytest.raises(InputError, match="for rigs"):
        Submission("mvdet").number("1.jpg", None, is_rig=False)


def truth_as_submitted(dataset, folder):
    submission = Submission("mvdet", dataset.mirrored)
    for frame in dataset.frames:
        views = [dataset.read_view(frame, view) for view in dataset.list_views(frame)]
        at = np.unique(np.vstack([view.people.position_m[:, :2] for view in views]), axis=0)
        submission.add(submission.number(frame.name, None, True), "", None, at, dataset.ground)
    return mvdet.read_positions(submission.write(folder))


def test_mvdet_positions_are_those_of_the_official_files(real_data, tmp_path):
    ours = truth_as_submitted(Wildtrack(data_root=real_data("Wildtrack"), split="test"), tmp_path)
    official = mvdet.read_positions(real_data("eval_fixtures/MVDet/gt-demo.txt"))
    assert len(ours) == 40
    for frame, at in ours.items():
        assert sorted(at.tolist()) == sorted(official[frame].tolist())
    mirrored = MultiviewX(data_root=real_data("MultiviewX"), split="train")
    [at] = truth_as_submitted(mirrored, tmp_path).values()
    labelled = {person["positionID"] for person in json.loads(mirrored.frames[0].read_text())}
    assert set(at @ (1, 1000)) == labelled


def test_predict_counts_mvdets_steps_from_the_corner_of_the_ground(
    cli, own_rig, tmp_path, monkeypatch
):
    found = Prediction.of_points(np.array([[-1.0, 3.5]]), cell=0.1)
    monkeypatch.setattr(CrowdInferencer, "_predict", lambda *_: found)
    text = (own_rig / "rig.yaml").read_text().replace("[0, 6], y_m: [0, 5]", "[-2, 6], y_m: [1, 5]")
    (own_rig / "test/rig.yaml").write_text(text)
    cli("predict", own_rig / "test", "--format", "mvdet", "--out", tmp_path / "out")
    assert (tmp_path / "out/submission.txt").read_text() == "1 40 100\n2 40 100\n3 40 100\n"
