"""`test --out`, `--tta` and `--as-predict`."""

import json
import pickle
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from toy_runs import report, toy_config

from crowdtool import CrowdInferencer
from crowdtool.cli import main
from crowdtool.datasets import AnthroposV
from crowdtool.engine.config import load_config
from crowdtool.evaluation.predictions import plain_prediction, write_predictions
from crowdtool.evaluation.tta import averaged, moved_back, tta_predictor
from crowdtool.registry import DATASETS
from crowdtool.structures import CrowdSample, Prediction


@pytest.fixture(scope="module")
def toy(tiny_dataset, tmp_path_factory):
    config = toy_config(tmp_path_factory.mktemp("toy"), tiny_dataset)
    assert not main(["train", str(config)])
    return config, config.with_name("best.pth")


def counts(folder):
    return [frame["predicted_count"] for frame in report(folder)["frames"]]


def test_predictions_are_written_as_plain_data(toy, tmp_path, cli, cli_error):
    larger = "--work-dir", tmp_path, "--cfg-options", "data.enlarge=2"
    cli("test", *toy, "--out", out := tmp_path / "new/found.pkl", *larger)
    frames = pickle.loads(out.read_bytes())
    assert b"crowdtool" not in out.read_bytes()
    assert [frame["density"].sum() for frame in frames] == pytest.approx(counts(tmp_path), rel=1e-4)
    assert np.multiply(frames[0]["density"].shape, frames[0]["cell"]).tolist() == [128, 192]
    assert "json or a .pkl" in cli_error("test", *toy, "--out", tmp_path / "found.txt")


def test_tta_is_the_mean_of_its_passes(toy, tiny_dataset, tmp_path, cli):
    cli("test", *toy, "--work-dir", tmp_path / "plain")
    cli("test", *toy, "--work-dir", tmp_path / "tta", "--tta", "--cfg-options", "tta.scales=1,1.5")
    samples = DATASETS.build(load_config(toy[0]).test_dataloader.dataset)
    network = CrowdInferencer(toy[1]).network
    for sample, count in zip(samples, counts(tmp_path / "tta"), strict=True):
        images = [sample.resized(scale).image[:, ::step] for scale in (1, 1.5) for step in (1, -1)]
        passes = [network.test_step([CrowdSample(image)])[0].prediction.count for image in images]
        assert count == pytest.approx(np.mean(passes), rel=1e-5) and np.ptp(passes) > 0.01 * count
    cli("report", tmp_path, "--out", tmp_path)
    assert "own, TTA at scales 1, 1.5 with flips | 1 |" in (tmp_path / "tables.md").read_text()


def test_tta_puts_maps_points_and_boxes_back_in_place():
    def find_the_spot(samples):
        [sample] = samples
        mass = sample.image[..., 0] / sample.image[..., 0].sum()
        centre = np.array([(mass * at).sum() + 0.5 for at in np.indices(mass.shape)[::-1]])
        box_px = centre + np.array([[-2], [2]]) * sample.scale
        found = Prediction(1.0, None, centre[None], mass.astype(np.float32), box_px=box_px[None])
        return [replace(sample, prediction=found)]

    image = np.zeros((37, 61, 3), np.uint8)
    image[8:14, 10:16] = 255
    predictor = tta_predictor(SimpleNamespace(test_step=find_the_spot), scales=[1, 0.7, 1.9])
    found = predictor.test_step([CrowdSample(image)])[0].prediction
    np.testing.assert_allclose(found.points, [[13, 11]], atol=0.15)
    np.testing.assert_allclose(found.box_px, [[[11, 9], [15, 13]]], atol=0.15)
    assert found.density.shape == (37, 61) and found.density[7:15, 9:17].sum() > 0.99


def test_moving_a_map_back_keeps_its_total():
    rng = np.random.default_rng(0)
    for _ in range(50):
        size, cell = tuple(rng.integers(9, 90, 2)), float(rng.choice([1, 4, 8]))
        view = CrowdSample(np.zeros((*size, 3), np.uint8)).resized(rng.uniform(0.4, 2))
        density = rng.random(np.ceil(np.divide(view.size, cell)).astype(int))
        view.prediction = Prediction(density=density, cell=cell)
        back = moved_back(view, bool(rng.integers(2)), size, cell).density
        assert back.shape == tuple(np.ceil(np.divide(size, cell))) and back.min() >= 0
        assert back.sum() == pytest.approx(density.sum(), rel=1e-5)


def test_points_that_passes_agree_on_are_merged():
    heads = np.array([[10.0, 10], [13, 10], [80, 40]])  # two of them closer than the radius
    passes = [heads + 0.5, np.r_[heads[::-1] - 0.5, [[50, 90]]], heads[:2]]
    found = averaged([Prediction.of_points(points) for points in passes], radius_px=16)
    np.testing.assert_allclose(found.points, heads)
    assert found.count == 3
    nobody = Prediction.of_points(np.zeros((0, 2)))
    assert averaged([nobody, nobody], 16).points.shape == (0, 2)


@pytest.mark.parametrize("model", ["gauge", "checkpoint"])
def test_as_predict_scores_what_predict_prints(model, toy, tiny_dataset, tmp_path, cli):
    """The config would enlarge the images, and `predict` sees the files."""
    model, scale = ("gauge", ["--scale", 1.5]) if model == "gauge" else (toy[1], [])
    options = "--out", tmp_path / "found.json", "--cfg-options", "data.enlarge=2"
    cli("test", toy[0], model, "--as-predict", *scale, "--work-dir", tmp_path, *options)
    frames = json.loads((tmp_path / "found.json").read_text())
    files = [tiny_dataset / frame["source"] for frame in frames]
    lines = cli("predict", *files, "--model", model, *scale, "--json").splitlines()
    for frame, count, row in zip(frames, counts(tmp_path), map(json.loads, lines), strict=True):
        assert row["count"] == round(count, 3) == round(frame["count"], 3)
        assert row.get("points_px", []) == np.round(frame.get("points", []), 2).tolist()
    assert max(counts(tmp_path)) > 0 and report(tmp_path)["flops"] > 0


def test_rigs_are_scored_as_predict_and_refuse_tta(tiny_rigs, tmp_path, cli):
    dataset = {"data_root": str(tiny_rigs), "views": 2, "draws": 1, "cell_m": 0.1}
    options = {f"test_dataloader.dataset.{name}": value for name, value in dataset.items()}
    args = "test", "baseline_mobilenet_small", "gauge-multiview", "--work-dir", tmp_path
    overrides = "--cfg-options", *(f"{key}={value}" for key, value in options.items())
    cli(*args, "--as-predict", "--out", tmp_path / "found.json", *overrides)
    rigs = DATASETS.build(load_config(args[1], options).test_dataloader.dataset)
    results = CrowdInferencer("gauge-multiview")(list(rigs))
    frames = json.loads((tmp_path / "found.json").read_text())
    assert [(f["count"], f["points"]) for f in frames] == [
        (result.count, result.points.tolist()) for result in results
    ]
    with pytest.raises(ValueError, match="single images"):
        tta_predictor(None).test_step([rigs[0]])


def test_the_packaged_gauge_is_augmented_and_written_with_its_bodies(tiny_dataset, tmp_path):
    model = CrowdInferencer(runtime="torch").network
    sample = max(AnthroposV(tiny_dataset, split="train"), key=lambda s: s.people.count).resized(2)
    [plain], [both] = model.test_step([sample]), tta_predictor(model).test_step([sample])
    [mirrored] = model.test_step([replace(sample, image=sample.image[:, ::-1])])
    mean_l = (plain.prediction.volume_l + mirrored.prediction.volume_l) / 2
    assert both.prediction.volume_l == pytest.approx(mean_l)
    write_predictions(out := tmp_path / "p.json", [plain_prediction(plain, out)])
    [written] = json.loads(out.read_text())
    np.testing.assert_allclose(written["bodies"]["foot_px"], plain.prediction.bodies.foot_px / 2)
