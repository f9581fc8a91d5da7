"""What the single-image and mesh methods do beside their losses."""

import json
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

from crowdtool.bodies.body import rotation_matrices
from crowdtool.datasets import AnthroposV
from crowdtool.datasets.transforms import RandomFlip
from crowdtool.engine.config import load_config
from crowdtool.errors import InputError
from crowdtool.geometry import Grid
from crowdtool.models import CentreHead
from crowdtool.models.necks.graph_attention import centrality
from crowdtool.models.necks.region_attention import soft_regions
from crowdtool.models.person_crops import Crops, bodies_as_seen
from crowdtool.registry import MODELS
from crowdtool.structures import CrowdSample, People


def build(name, **changes):
    torch.manual_seed(0)
    return MODELS.build(load_config(name, {f"model.{k}": v for k, v in changes.items()}).model)


def losses_of(model, samples):
    return model(**model.data_preprocessor(samples), mode="loss")


@pytest.fixture(scope="module")
def crowd(tiny_dataset):
    samples = AnthroposV(tiny_dataset, split="train", bodies=True)
    return max(samples, key=lambda sample: sample.labels.count)


def test_mans_regions_are_the_products_with_its_triangle():
    first, second = torch.rand(2, 5, 12).softmax(2)
    at = torch.cartesian_prod(torch.arange(3), torch.arange(4))
    t = (at[:, None] <= at).all(2).float()
    expected = (first @ t) * (second @ t.T) + (first @ t.T) * (second @ t)
    torch.testing.assert_close(soft_regions(first, second, (3, 4)), expected)


def test_centrality_is_each_images_own():
    line = torch.tensor([0.0, 1, 1.5, 10])[None, :, None]  # in-degrees 1, 3, 3 and 1
    assert centrality(torch.cat([line, 5 * line.flip(1)]), 0.5, 18).tolist() == [[5, 17, 17, 5]] * 2


@pytest.mark.parametrize("method", ["gramformer", "man", "noisycc", "gloss", "freelunch"])
def test_a_batchs_loss_is_the_mean_of_its_samples(method, crowd):
    model = build(f"{method}_light_shb")
    pair = [crowd, RandomFlip(1)(crowd, np.random.default_rng(0))]
    together, *alone = (losses_of(model, batch) for batch in (pair, pair[:1], pair[1:]))
    for name, loss in together.items():
        assert loss.item() == pytest.approx((alone[0][name] + alone[1][name]).item() / 2, rel=2e-3)


@pytest.mark.parametrize(
    "name", ["bayesian_volume_light", "p2pnet_volume_light", "gauge_light_shb"]
)
@torch.no_grad()
def test_tiles_are_predicted_apart_and_joined(name):
    model = build(name, tile=64).eval()
    if hasattr(model.head, "threshold"):
        model.head.threshold.fixed = 0.0
    image = np.random.default_rng(0).integers(256, size=(100, 150, 3), dtype=np.uint8)
    corners = [(x, y) for y in (0, 64) for x in (0, 64, 128)]
    whole, *tiles = (
        model.test_step([CrowdSample(pixels)])[0].prediction
        for pixels in [image, *(image[y : y + 64, x : x + 64] for x, y in corners)]
    )
    assert whole.volume_l == pytest.approx(sum(tile.volume_l for tile in tiles), rel=1e-4)
    points = np.concatenate([tile.points + corner for tile, corner in zip(tiles, corners)])
    np.testing.assert_allclose(whole.points, points, atol=1e-3)
    assert (whole.points >= 0).all() and (whole.points <= (150, 100)).all()
    assert whole.volume_l > 0


@pytest.mark.parametrize("boxes", ["body", "foot"])
def test_the_centre_head_decodes_what_it_learns(boxes):
    torch.manual_seed(0)
    box_px = np.array([[[10.0, 5], [22, 41]], [[40, 20], [47, 39]]])
    people, grid = (
        People.of_heads(np.array([[15.0, 9], [44.5, 22]]), box_px=box_px),
        Grid((48, 64), 8),
    )
    head, features = (
        CentreHead([48], sigma=0.7, boxes=boxes, weights=(1, 1, 1)),
        torch.eye(48).view(1, 48, 6, 8),
    )
    optimizer = torch.optim.Adam(head.parameters())
    for lr in np.geomspace(0.3, 1e-3, 150):
        optimizer.param_groups[0]["lr"] = lr
        optimizer.zero_grad()
        sum(head.loss([features], grid, [people]).values()).backward()
        optimizer.step()
    with torch.no_grad():
        [found] = head.predict([features], [grid])
    np.testing.assert_allclose(found.box_px[found.points[:, 0].argsort()], box_px, atol=0.5)


@pytest.mark.parametrize("flipped", [False, True])
def test_labelled_bodies_fall_on_their_keypoints_through_the_crops_camera(crowd, body, flipped):
    sample = RandomFlip(float(flipped))(crowd, np.random.default_rng(0))
    betas, pose, keypoints_px = (torch.tensor(x).float() for x in bodies_as_seen(sample))
    posed = body(betas, rotation_matrices(pose))
    crops = Crops.around([sample.labels.with_volume.box_px], [sample], 1.0, betas)
    placing = torch.tensor([[1.0, 0, 0]] * len(betas), requires_grad=True)
    optimizer = torch.optim.Adam([placing], 0.03)
    for _ in range(200):
        optimizer.zero_grad()
        found = (
            crops.project(posed.keypoints_m - posed.joints_m[:, :1], placing)
            + crops.centre[:, None]
        )
        misses = ((found - keypoints_px.nan_to_num()) / crops.side[:, None])[
            keypoints_px.isfinite()
        ]
        misses.square().sum().backward()
        optimizer.step()
    assert misses.abs().mean() < 0.004  # of a body's height


def test_a_mesh_model_takes_smpl_and_keeps_it_out_of_checkpoints(crowd, smpl_file):
    model, built_in = build("refit_light", body=smpl_file, true_boxes=True), build("refit_light")
    losses = losses_of(model, [crowd])
    sum(losses.values()).backward()
    assert losses["loss_shape"] == 0 < losses["loss_volume"]  # the labels' betas are another body's
    assert model.regressor.shape_update.weight.grad.abs().sum() > 0
    assert model.state_dict().keys() == built_in.state_dict().keys()
    with torch.no_grad():
        found = model.eval().test_step([crowd])[0].prediction
    mean_l = model.body.volume_l(torch.zeros(1, 10)).item()
    assert found.volume_l == pytest.approx(crowd.human_num * mean_l, rel=0.02)


def test_mesh_models_refuse_labels_that_they_cannot_use(crowd):
    model = build("cliff_light")
    with pytest.raises(InputError, match="another body"):
        losses_of(
            model, [replace(crowd, people=replace(crowd.people, betas=crowd.people.betas + 1))]
        )
    with pytest.raises(InputError, match="bodies=True"):
        losses_of(model, [replace(crowd, camera=None)])


def test_an_mmdet_backbone_trains_under_our_head(crowd):
    pytest.importorskip("mmdet.models")
    config = load_config("bayesian_light_shb").model
    resnet = dict(type="ResNet", depth=18, out_indices=(1, 2))
    config.backbone = dict(type="MMDetBackbone", mmdet_config=resnet)
    model = MODELS.build(config)
    assert (model.backbone.strides, model.backbone.channels) == ((8, 16), (128, 256))
    losses_of(model, [crowd])["loss_map"].backward()
    assert model.backbone.net.conv1.weight.grad.abs().sum() > 0


def test_mmdet_parts_say_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "mmdet.models", None)
    with pytest.raises(InputError, match="install steps"):
        build("cliff_rtmdet_light")


@pytest.mark.parametrize("config", ["p2pnet_volume_light", "cliff_light"])
def test_validation_chooses_the_threshold_and_testing_uses_it(cli, tiny_dataset, tmp_path, config):
    backbone = "model.detector.backbone" if "cliff" in config else "model.backbone"
    options = [
        *("--work-dir", tmp_path, "--cfg-options", f"data_root={tiny_dataset}"),
        *("model.backbone.pretrained=False", f"{backbone}.pretrained=False"),
        *(
            "train_cfg.max_epochs=1",
            "train_dataloader.sampler.epoch_size=4",
            "test_dataloader.dataset.split=val",
        ),
    ]
    cli("train", config, *options)
    cli("test", config, tmp_path / "best.pth", *options)
    report = json.loads((tmp_path / "report.json").read_text())
    assert report["metrics"]["volume/mae"] == pytest.approx(report["training"]["best"]["score"])
    cli("browse", config, "--out", tmp_path, "--count", 1, *options[2:])
    assert (tmp_path / "train_000.jpg").exists()
