import copy

import numpy as np
import pytest
import timm
import torch
from safetensors.torch import save_file
from scipy.stats import poisson

from crowdtool.engine.config import load_config
from crowdtool.errors import InputError
from crowdtool.geometry import Grid
from crowdtool.models import DensityCodec, SelectiveInheritanceLoss, TimmPyramid
from crowdtool.models.layers import conv_bn_relu
from crowdtool.models.losses.selective_inheritance import region_scores, selective_inheritance_loss
from crowdtool.readout.peaks import block_peaks
from crowdtool.registry import MODELS
from crowdtool.structures import CrowdSample, People


def build(name, overrides=None):
    return MODELS.build(load_config(name, overrides).model)


def size_of(module):
    return sum(parameter.numel() for parameter in module.parameters())


def sample(heads_px, size=(64, 96)):
    heads = np.array(heads_px, float).reshape(-1, 2)
    keypoints, litres = np.stack([heads, 0.9 * heads], 1), np.tile([10.0, 60.0], (len(heads), 1))
    people = People(heads, np.ones(len(heads), bool), keypoints, litres, litres.sum(1))
    image = np.random.default_rng(0).integers(256, size=(*size, 3), dtype=np.uint8)
    return CrowdSample(image, people=people, human_num=len(heads))


@pytest.mark.parametrize("case", ["single", "clustered", "batch"])
def test_loss_matches_the_official_code(golden, case):
    data = golden("steerer")["cases"][case]
    inputs, outputs, side = data["inputs"], data["outputs"], data["inputs"]["region_px"]
    maps = [torch.tensor(m, dtype=torch.float64, requires_grad=True) for m in inputs["predictions"]]
    targets = [torch.tensor(m, dtype=torch.float64) for m in inputs["targets"]]
    losses, winners = selective_inheritance_loss(maps, targets, side)
    total = sum(SelectiveInheritanceLoss(side)(maps, targets).values())
    assert winners.tolist() == outputs["winners"]
    assert losses.tolist() == pytest.approx(outputs["level_losses"], rel=1e-7)
    assert total.item() == pytest.approx(outputs["loss"], rel=1e-7)
    for level, grad in enumerate(torch.autograd.grad(total, maps)):
        np.testing.assert_allclose(grad, outputs["grad"][level], atol=1e-9)
        scores = region_scores(
            (maps[level].detach() - targets[level]) ** 2, targets[level], side >> level
        )
        np.testing.assert_allclose(scores, outputs["scores"][level], rtol=1e-7)


def test_the_short_recipes_loss_by_hand():
    maps, targets = torch.full((1, 4, 4), 2.0), torch.zeros(1, 4, 4)
    targets[0, 0, 0] = 12
    terms = SelectiveInheritanceLoss(4, "poisson", total_weight=3)([maps], [targets])
    deviance = poisson.logpmf(targets, targets) - poisson.logpmf(targets, maps)
    assert terms["loss_0"] == pytest.approx(deviance.mean(), rel=1e-5)
    assert terms["loss_total"] == 3 * (1 + 2 + 2 + 2) / 4


@pytest.mark.parametrize("name", ["steerer_hrnet_w48", "steerer_vgg19_bn"])
def test_parameters_match_the_official_models(golden, name):
    official, model = golden("parameters")[name], build(f"{name}_shb")
    # The official finest level has a "small" branch and a mask that nothing reads.
    dead = size_of(conv_bn_relu(96, 48, 3)) + size_of(conv_bn_relu(48, 48, 3))
    dead += 2 * size_of(conv_bn_relu(96, 96, 3)) + size_of(torch.nn.Conv2d(96, 2, 1))
    parts = official["parts"]
    assert dead == 228_866
    assert size_of(model.backbone) == parts["backbone"]
    assert size_of(model.neck) + dead == parts["upsample_module"]
    assert size_of(model.head) == parts["multi_counters"]
    assert size_of(model) + dead + parts["counter_copy"] + parts["gaussian"] == official["total"]


@pytest.mark.parametrize(
    "backbone",
    [
        dict(name="resnet18"),
        dict(name="convnext_atto"),
        dict(name="swin_tiny_patch4_window7_224", img_size=(64, 96)),
    ],
)
def test_any_timm_pyramid_fits(backbone):
    model = build("steerer_v", {f"model.backbone.{key}": value for key, value in backbone.items()})
    pyramid = model.backbone(torch.zeros(2, 3, 64, 96))
    assert [m.shape[1:] for m in pyramid] == [
        (width, 64 // stride, 96 // stride)
        for width, stride in zip(model.backbone.channels, (4, 8, 16, 32))
    ]
    assert model(torch.zeros(2, 3, 64, 96))[0].shape == (2, 16, 24)


def test_coarse_levels_train_the_features_but_not_the_head():
    torch.manual_seed(0)
    head = build("steerer_hrnet_w48_shb", {"model.backbone.name": "hrnet_w18_small"}).head
    before, pyramid = copy.deepcopy(head), [torch.randn(2, 96, 8, 8, requires_grad=True)] * 2
    (coarse,) = head(pyramid, levels=[1])
    coarse.sum().backward()
    assert pyramid[1].grad.abs().sum() > 0 and all(p.grad is None for p in head.parameters())
    torch.testing.assert_close(head.state_dict(), before.state_dict())
    torch.testing.assert_close(coarse, before(pyramid)[0])  # the same weights and batch statistics


@pytest.mark.parametrize(
    ("quantity", "total"), [("count", 3), ("head_volume", 210), ("part_volume", 210)]
)
def test_targets_keep_totals_on_every_level(quantity, total):
    codec = DensityCodec(quantity, sigma=4.0, radius=7, snap=True)
    grids = [Grid((64, 96), 2**level) for level in range(4)]
    for target in codec.encode(
        [sample([]).people, sample([(0, 0), (95.9, 63.9), (0, 0)]).people], grids, "cpu"
    ):
        assert target.sum((1, 2)).tolist() == pytest.approx([0, total], rel=1e-5)


def test_points_survive_a_round_trip():
    codec, grid = DensityCodec("count", sigma=4.0, radius=7, snap=True), Grid((64, 96))
    heads = [(10.5, 10.5), (80.5, 20.5), (40.5, 50.5)]
    (density,) = codec.encode([sample(heads).people], [grid], "cpu")
    assert codec.kernel_peak == pytest.approx(0.011260, abs=1e-6)
    whole, faint = (
        block_peaks(share * density[0].numpy(), grid, 0.2, 32, codec.kernel_peak)[0]
        for share in (1, 0.15)
    )
    np.testing.assert_array_equal(whole, heads)
    assert len(faint) == 0


def test_coarse_peaks_join_only_far_from_kept_points(monkeypatch):
    head = build("steerer_hrnet_w48_shb", {"model.backbone.name": "hrnet_w18_small"}).head
    maps = [torch.zeros(1, 256 >> level, 256 >> level) for level in (0, 2, 3)]
    maps[0][0, 20, 20] = 1
    maps[1][0, 10, 10] = maps[1][0, 5, 20] = 1  # 30 and 62 px from it
    maps[2][0, 2, 16] = maps[2][0, 30, 30] = 1  # 50 px from the last, and far from all
    monkeypatch.setattr(head, "forward", lambda pyramid, levels: maps)
    (found,) = head.predict([None] * 4, [Grid((256, 256), 4)])
    assert found.points.tolist() == [[20.5, 20.5], [82, 22], [244, 244]]
    assert found.count == pytest.approx(0.01)  # from the finest level alone


def test_inputs_are_normalised_as_imagenet_models_expect():
    one = sample([], size=(30, 33))
    inputs = build("steerer_v").data_preprocessor([one])["inputs"]
    expected = (np.pad(one.image, ((0, 2), (0, 31), (0, 0))) / 255 - (0.485, 0.456, 0.406)) / (
        0.229,
        0.224,
        0.225,
    )
    np.testing.assert_allclose(inputs[0].permute(1, 2, 0), expected, atol=1e-5)


def test_weights_from_a_file_load_whole_or_not_at_all(tmp_path):
    name, path = "mobilenetv4_conv_small", tmp_path / "model.safetensors"
    state = timm.create_model(name).state_dict()
    save_file(state, path)
    backbone = TimmPyramid(name, pretrained=str(path))
    backbone.init_weights()
    torch.testing.assert_close(backbone.net.conv_stem.weight, state.pop("conv_stem.weight"))
    save_file(state, path)
    with pytest.raises(InputError, match=r"model\.safetensors"):
        backbone.init_weights()
