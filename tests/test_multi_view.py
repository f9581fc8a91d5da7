import json

import numpy as np
import pytest
import torch
from PIL import Image
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from crowdtool.datasets import SynMVCrowd
from crowdtool.engine.checkpoints import read_checkpoint
from crowdtool.engine.config import load_config
from crowdtool.engine.config_files import find_config
from crowdtool.evaluation.matching import match_nearest
from crowdtool.geometry import Grid
from crowdtool.models import GroundProjection, MassPeaks, RelativePeaks, SpatialSelection
from crowdtool.ops import splat_gaussians
from crowdtool.registry import MODELS

QUICK = (
    "model.backbone.pretrained=False",
    "train_cfg.max_epochs=1",
    "train_dataloader.sampler.epoch_size=3",
)


@pytest.fixture(scope="module")
def sample(tiny_rigs):
    return SynMVCrowd(tiny_rigs, split="train", views=2, max_side=96, min_side_m=0, cell_m=0.8)[0]


def test_parameters_match_the_official_baseline(golden):
    official, model = (
        golden("parameters")["synmvcrowd_baseline"],
        MODELS.build(load_config("baseline").model),
    )
    names = dict(base="backbone", img_heatmap1="image_head", depth_classifier="view_neck")
    names |= dict(feat_before_merge="fusion", map_classifier_shot="head")
    ours = {
        key: sum(p.numel() for p in getattr(model, name).parameters())
        for key, name in names.items()
    }
    assert (
        ours == official["parts"]
        and sum(p.numel() for p in model.parameters()) == official["total"]
    )
    blocks = *model.backbone.net.layer3, *model.backbone.net.layer4
    assert [(b.conv1.dilation[0], b.conv2.dilation[0]) for b in blocks] == [
        (1, 1),
        (2, 1),
        (2, 1),
        (4, 1),
    ]


def test_tiles_do_not_change_the_map(sample):
    model, maps = MODELS.build(load_config("baseline_mobilenet_small").model).eval(), []
    for model.tile in (1000, 7):
        with torch.no_grad():
            maps.append(model.test_step([sample])[0].prediction.density)
    np.testing.assert_allclose(*maps, atol=1e-4 * maps[0].max())


def test_a_cell_receives_the_features_at_its_projection(sample):
    camera, neck = sample.cameras[0], GroundProjection([2], channels=4, heights_m=(0.0, 1.7))
    neck.eval().merge = torch.nn.Identity()
    # Each feature holds its own centre's pixel coordinates; the map is padded beyond the image.
    centres = torch.meshgrid(4 * torch.arange(32.0) + 2, 4 * torch.arange(20.0) + 2, indexing="xy")
    for _ in range(2):  # the second call is served by the cache
        lifted = neck([torch.stack(centres)[None]], 4, [camera], sample.ground)[0]
        lifted = lifted[0].permute(1, 2, 0).unflatten(2, (2, 2)).numpy()
        pixels, _, seen = camera.locate(sample.ground.world_points_m((0.0, 1.7)))
        inner = seen & (pixels > 2).all(-1)
        assert inner.sum() > 50 and not lifted[~seen].any()
        np.testing.assert_allclose(lifted[inner], pixels[inner], atol=1e-3)


def test_selection_weights_sum_to_one_across_views():
    views = torch.rand(3, 8, 4, 5) + 1
    torch.testing.assert_close(
        (SpatialSelection([8])([views])[0] / views).sum(0), torch.ones(8, 4, 5)
    )


@pytest.mark.parametrize("peaks", [RelativePeaks(), MassPeaks()])
def test_peaks(peaks):
    grid, cells = (
        Grid((6.0, 8.0), 0.1, (-1, 2), "m"),
        torch.tensor([[10.5, 20.5], [19.5, 20.5], [70.5, 50.5]]),
    )
    density = splat_gaussians(cells, torch.tensor([1, 0.9, 0.8]), grid.size, 1.5).numpy()
    np.testing.assert_allclose(peaks(density, grid)[0], grid.from_cells(cells.numpy()), atol=1e-6)
    noise = np.random.default_rng(0).random(grid.size, np.float32) * 1e-4
    assert [len(peaks(empty, grid)[0]) for empty in (0 * noise, noise, 0 * noise + 1e-3)] == [
        0,
        0,
        0,
    ]


@pytest.mark.parametrize("seed", range(20))
def test_matching_is_the_hungarian_one(seed):
    rng = np.random.default_rng(seed)
    side, most = (16, 30) if seed > 2 else (160, 1500)  # the large ones are solved in parts
    truth, found = (
        rng.integers(side, size=(rng.integers(most // 31 * 15, most), 2)) for _ in range(2)
    )
    costs = np.where(cdist(truth, found) <= 3, cdist(truth, found), 1e6)
    expected = costs[linear_sum_assignment(costs)]
    distances = match_nearest(truth, found, 3)[1]
    assert (len(distances), distances.sum()) == pytest.approx(
        ((expected <= 3).sum(), expected[expected <= 3].sum())
    )


def test_mvdet_demo(real_data, golden, cli):
    files = (
        real_data("eval_fixtures/MVDet/gt-demo.txt"),
        real_data("eval_fixtures/MVDet/test-demo.txt"),
    )
    ours, official = (
        json.loads(cli("score", "--format", "mvdet", *files, "--json")),
        golden("metrics")["mvdet_demo"],
    )
    for key in ("frames", "tp", "fp", "fn", "moda", "modp", "precision", "recall"):
        assert ours[key] == pytest.approx(official[key], rel=1e-9)
    assert "1800 to 1995" in cli("score", "--format", "mvdet", *files)
    whole = json.loads(cli("score", "--format", "mvdet", *files, "--json", "--frames", 0, 1995))
    assert (whole["frames"], whole["tp"] + whole["fn"]) == (
        400,
        len(files[0].read_text().splitlines()),
    )


def test_every_frame_counts(tmp_path, cli, cli_error):
    (truth := tmp_path / "t.txt").write_text("1 0 0\n2 0 0\n2 50 0\n4 0 0\n")
    (found := tmp_path / "p.txt").write_text("frame,x,y\n1,5,0\n3,0,0\n3,1,1\n4,20,0\n")
    scores = json.loads(cli("score", "--format", "mvdet", truth, found, "--json"))
    assert [scores[key] for key in ("frames", "tp", "fp", "fn", "moda", "modp")] == [
        4,
        2,  # in frame 4 the pair is exactly the radius apart
        2,
        2,
        0,
        37.5,
    ]
    for text, cause in ("y,x,frame\n0,5,1\n", "order"), ("frame,x,y\n1,n/a,0\n", "line 2"):
        found.write_text(text)
        assert cause in cli_error("score", "--format", "mvdet", truth, found)
    found.write_text("")
    assert "--frames" in cli_error("score", "--format", "mvdet", truth, found)
    assert "fn: 4" in cli("score", "--format", "mvdet", truth, found, "--frames", 1, 4)


def test_pretrain_train_test_and_browse(tiny_rigs, tmp_path, cli):
    options = "--cfg-options", f"data_root={tiny_rigs}", *QUICK
    stage_one = "model.image_only=True", "default_hooks.checkpoint.metric=count/mae"
    config = tmp_path / "pretrain.py"
    config.write_text(
        f"_base_ = {str(find_config('baseline_mobilenet_small'))!r}\n"
        "val_evaluator = test_evaluator = [dict(type='ViewCountMetric')]\n"
    )
    cli("train", config, "--work-dir", first := tmp_path / "2d", *options, *stage_one)
    cli("test", config, first / "best.pth", "--work-dir", first, *options, *stage_one)
    cli(
        "train",
        "baseline_mobilenet_small",
        "--work-dir",
        tmp_path,
        *options,
        f"load_from={first / 'best.pth'}",
    )
    steps = read_checkpoint(tmp_path / "best.pth")["state_dict"]["neck.blend.1.num_batches_tracked"]
    assert steps == 6  # both stages
    cli(
        "test",
        "baseline_mobilenet_small",
        tmp_path / "best.pth",
        "--work-dir",
        tmp_path,
        "--show-dir",
        tmp_path / "shown",
        *options,
    )
    report = json.loads((tmp_path / "report.json").read_text())
    assert {"ground/recall", "count/rmse"} <= report["metrics"].keys()
    assert len(report["frames"]) == len(list((tmp_path / "shown").iterdir())) == 10
    assert "false alarms" in (tmp_path / "report.html").read_text()
    cli("browse", "baseline_mobilenet_small", "--out", tmp_path / "seen", "--count", 1, *options)
    assert Image.open(tmp_path / "seen/train_000.jpg").width > 960


def test_an_own_rig_needs_no_code(own_rig, tmp_path, cli):
    options = "--work-dir", tmp_path, "--cfg-options", f"data_root={own_rig}", *QUICK
    cli("train", "baseline_mobilenet_own_rig", *options)
    cli("test", "baseline_mobilenet_own_rig", tmp_path / "best.pth", *options)
    assert [
        f["true_count"] for f in json.loads((tmp_path / "report.json").read_text())["frames"]
    ] == [1, 0, 0]
