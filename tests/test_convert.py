"""The authors' checkpoints, converted, give what the authors' networks give."""

import json
import os
import zlib
from argparse import Namespace
from dataclasses import replace
from itertools import pairwise

import cv2
import h5py
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from PIL import Image
from torch import nn
from torchvision.models import resnet18, vgg

from crowdtool import CrowdInferencer
from crowdtool.apis.authors_files import read_authors_file
from crowdtool.apis.convert import convert_checkpoint
from crowdtool.datasets import ShanghaiTech
from crowdtool.engine.checkpoints import read_checkpoint
from crowdtool.errors import InputError
from crowdtool.geometry import Camera, Grid
from crowdtool.models import ImagePreprocessor
from crowdtool.structures import CrowdSample, RigSample

OLD_FORMAT = dict(_use_new_zipfile_serialization=False)  # all that torch wrote before 1.6


def made_up(name, shape):
    """The weights for which the golden outputs were recorded."""
    if name.endswith("num_batches_tracked"):
        return torch.tensor(0)
    n = np.random.RandomState(zlib.crc32(name.encode())).standard_normal(shape)
    if len(shape) > 1:
        n = n / np.sqrt(np.prod(shape[1:]))
    else:
        rule = {"running_var": 1 + 0.1 * abs(n), "weight": 0.8 + 0.1 * n}
        n = rule.get(name.rpartition(".")[2], 0.1 * n)
    return torch.from_numpy(n).float()


def noise(*shape):
    return torch.from_numpy(np.random.RandomState(0).standard_normal(shape)).float()


def converted(method, stored, folder, **saving):
    torch.save(stored, theirs := folder / "theirs.pth.tar", **saving)
    fitted = convert_checkpoint(method, theirs, ours := folder / f"{method}.pth")
    inferencer = CrowdInferencer(ours)
    theirs.unlink(), ours.unlink()  # they are large
    return inferencer, fitted


def normalised(image):
    pixels = (image / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    return torch.from_numpy(pixels).float().permute(2, 0, 1)[None]


@torch.no_grad()
def test_steerer_v_gives_the_official_networks_maps(golden, tmp_path):
    official = golden("steerer_network")
    state = {name: made_up(name, shape) for name, shape in official["keys"].items()}
    inferencer, _ = converted("STEERER-V", state, tmp_path)
    model = inferencer.network
    maps = model.head(model.extract(noise(1, 3, 64, 96)), range(4))
    pooled = [F.adaptive_avg_pool2d(level, (8, 12))[0] for level in maps]
    np.testing.assert_allclose(pooled, official["mean_pooled_to_8x12"], rtol=1e-3, atol=1e-4)
    image = np.random.default_rng(0).integers(256, size=(32, 64, 3), dtype=np.uint8)
    [result], [finest] = inferencer(image), model.head(model.extract(normalised(image)))
    assert result.count is None and result.volume_l == pytest.approx(
        float(finest.sum()) / 100, rel=1e-3
    )


@torch.no_grad()
def test_p2pnet_gives_the_official_networks_points(golden, tmp_path):
    official = golden("p2pnet_network")
    state = {name: made_up(name, shape) for name, shape in official["keys"].items()}
    model = converted("p2pnet", {"model": state}, tmp_path)[0].network
    found = model.head(model.extract(noise(1, 3, 128, 128)))
    np.testing.assert_allclose(8 * found.points[0], official["points_px"], atol=2e-3)
    np.testing.assert_allclose(
        found.logits[0], official["person_logit_minus_background"], atol=1e-4
    )
    # They normalise first, and then pad with zeros to a multiple of 128.
    image = np.random.default_rng(0).integers(256, size=(50, 130, 3), dtype=np.uint8)
    expected = F.pad(normalised(image), (0, 126, 0, 78))
    torch.testing.assert_close(model.data_preprocessor([CrowdSample(image)])["inputs"], expected)
    torch.testing.assert_close(model.data_preprocessor.traceable(torch.tensor(image)), expected)


def test_padding_is_each_images_own():
    images = [np.full((*size, 3), 255, np.uint8) for size in ((3, 8), (5, 2))]
    inputs = ImagePreprocessor(pad_multiple=4, padding="mean")(list(map(CrowdSample, images)))
    assert (inputs["inputs"][:, 0] != 0).sum((1, 2)).tolist() == [24, 10]


def convs(*widths, dilation=1):
    pairs = pairwise(widths)
    return [m for a, b in pairs for m in (nn.Conv2d(a, b, 3, 1, dilation, dilation), nn.ReLU())]


def alive(parts):
    """Weights that keep a signal's size through many layers."""
    torch.manual_seed(0)
    for layer in (network := nn.ModuleDict(parts)).modules():
        if isinstance(layer, nn.Conv2d):
            nn.init.kaiming_normal_(layer.weight)
    return network.eval().requires_grad_(False)


def counter_as_described(method):
    """In plain torch, under the authors' names."""
    if method == "csrnet":
        parts = dict(
            frontend=vgg.make_layers(vgg.cfgs["D"])[:23],
            backend=nn.Sequential(*convs(512, 512, 512, 512, 256, 128, 64, dilation=2)),
            output_layer=nn.Conv2d(64, 1, 1),
        )
        return alive(parts), nn.Sequential(*parts.values())
    features, hidden = vgg.make_layers(vgg.cfgs["E"])[:-1], convs(512, 256, 128)
    enlarge, last = nn.UpsamplingBilinear2d(scale_factor=2), nn.Conv2d(128, 1, 1)
    layers = nn.Sequential(features, enlarge, *hidden, last)
    if method == "bayesian":
        parts = dict(features=features, reg_layer=nn.Sequential(*hidden, last))
        return alive(parts), lambda x: layers(x).abs()
    ends = dict(reg_layer=nn.Sequential(*hidden), density_layer=nn.Sequential(last))
    return alive(dict(features=features, **ends)), lambda x: layers(x).relu()


@pytest.mark.parametrize("method", ["csrnet", "bayesian", "dm_count"])
def test_a_counter_gives_the_map_of_its_published_layout(method, tmp_path):
    network, forward = counter_as_described(method)
    state = network.state_dict()
    inferencer, _ = converted(method, state, tmp_path, **OLD_FORMAT)
    image = np.random.default_rng(0).integers(256, size=(32, 64, 3), dtype=np.uint8)
    expected = forward(normalised(image))[0, 0]
    assert expected.std() > 0.01
    np.testing.assert_allclose(inferencer(image)[0].density, expected, rtol=1e-3, atol=1e-4)


@torch.no_grad()
@pytest.mark.parametrize("dataset, views", [("Wildtrack", 7), ("MultiviewX", 6)])
def test_mvdet_gives_the_map_of_its_published_layout(dataset, views, tmp_path):
    layers = nn.Sequential(*list(resnet18().children())[:-2])
    for stage, dilations in ((layers[6], (1, 2)), (layers[7], (2, 4))):
        stage[0].conv1.stride = stage[0].downsample[0].stride = 1
        for block, dilation in zip(stage, dilations):
            block.conv1.dilation = block.conv1.padding = dilation
    ground = [*convs(512 * views + 2, 512), *convs(512, 512, dilation=2)]
    ground = nn.Sequential(*ground, nn.Conv2d(512, 1, 3, 1, 4, 4, bias=False))
    in_view = nn.Sequential(nn.Conv2d(512, 64, 1), nn.ReLU(), nn.Conv2d(64, 2, 1, bias=False))
    parts = dict(img_classifier=in_view, map_classifier=ground)
    network = alive(dict(base_pt1=layers[:7], base_pt2=layers[7:], **parts))
    ground[0].weight[:, -2:] *= 1000  # so that the coordinates matter beside the many features
    inferencer, fitted = converted("mvdet", network.state_dict(), tmp_path)
    assert fitted.training_data["dataset"] == dataset

    # Their map's rows run along x on Wildtrack, and against our y on MultiviewX.
    turn = (lambda x: x.transpose(0, 1)) if dataset == "Wildtrack" else (lambda x: x.flip(0))
    grid = Grid((0.9, 0.6), 0.1, (0, 0), "m")
    cells_m = turn(torch.from_numpy(grid.world_points_m([0.0])[:, :, 0]))
    images = np.random.default_rng(0).integers(256, size=(views, 24, 40, 3), dtype=np.uint8)
    eyes_m = [np.array([9 * np.cos(n), 9 * np.sin(n), 4]) for n in range(views)]
    cameras = [Camera.looking_at(eye, np.array([0.3, 0.4, 0]), 40, (24, 40)) for eye in eyes_m]
    lifted = []
    for image, camera in zip(images, cameras):
        at = camera.project(cells_m.numpy().reshape(-1, 3))[0] / (20, 12) - 1
        at = torch.from_numpy(at).float().reshape(1, *cells_m.shape[:2], 2)
        lifted.append(F.grid_sample(layers(normalised(image)), at, align_corners=False))
    rows, cols = (torch.linspace(-1, 1, n) for n in cells_m.shape[:2])
    lifted.append(torch.stack(torch.meshgrid(cols, rows, indexing="xy"))[None])
    expected = turn(ground(torch.cat(lifted, 1))[0, 0]) / 31.4
    shots = [replace(CrowdSample(image), camera=c) for image, c in zip(images, cameras)]
    [result] = inferencer(RigSample(shots, grid))
    np.testing.assert_allclose(result.density, expected, atol=1e-3 * expected.abs().max())


def test_the_official_mcnn_checkpoint_gives_its_counts(real_data, golden, tmp_path):
    source = real_data("MCNN_checkpoints/mcnn_shtechB_110.h5")
    convert_checkpoint("mcnn", source, out := tmp_path / "mcnn.safetensors")
    frames = ShanghaiTech(data_root=real_data("ShanghaiTech"), part="B", split="test").frames
    # The official code reads the JPEG's own grey channel. Ours decodes the colours, which clip.
    greys = [cv2.imread(path, 0)[..., None].repeat(3, 2) for path in frames[:20]]
    *counts, in_colour = (result.count for result in CrowdInferencer(out)([*greys, frames[0]]))
    expected = golden("metrics")["mcnn_shanghaitech_b"]["predicted_count"]
    np.testing.assert_allclose(counts, expected, rtol=1e-4)
    assert in_colour == pytest.approx(expected[0], rel=0.01)


@pytest.mark.parametrize("saving", [{}, OLD_FORMAT])
def test_a_training_runs_file_gives_its_tensors_whole_or_not_at_all(saving, tmp_path):
    shared = torch.arange(24.0).reshape(2, 3, 4)
    state = dict(a=shared.permute(2, 0, 1), b=shared[1, 1:], c=torch.tensor(7), d=shared.half())
    state |= dict(e=nn.Parameter(torch.ones(2)), f=torch.ones(0, 3))
    stored = {"best": np.float64(9.7), "args": Namespace(lr=1), "optimizer": {0: shared}}
    stored["state_dict"] = {f"module.{name}": tensor for name, tensor in state.items()}
    torch.save(stored, path := tmp_path / "best.pth.tar", **saving)
    torch.testing.assert_close(read_authors_file(path), state, rtol=0, atol=0)
    whole = path.read_bytes()
    for length in range(len(whole) - 1, 0, -29):
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match=path.name):
            read_authors_file(path)


@pytest.fixture
def mcnn_file(tmp_path):
    """Made-up weights in the layout of the real file, with one person in every 16 cells."""
    columns = ((16, 32, 16, 8), (20, 40, 20, 10), (24, 48, 24, 12))
    with h5py.File(path := tmp_path / "mcnn données.h5", "w") as file:
        for n, (widths, kernel) in enumerate(zip(columns, (9, 7, 5)), 1):
            for layer, a, b in zip((0, 2, 4, 5), (1, *widths), widths):
                side = kernel - 2 * (layer > 0)
                file[f"DME.branch{n}.{layer}.conv.weight"] = np.zeros((b, a, side, side), "f")
                file[f"DME.branch{n}.{layer}.conv.bias"] = np.ones(b, "f")
        file["DME.fuse.0.conv.weight"] = np.full((1, 30, 1, 1), 1 / 30 / 16, "f")
        file["DME.fuse.0.conv.bias"] = np.zeros(1, "f")
    return path


def test_a_converted_file_predicts_tests_and_starts_training(
    mcnn_file, tiny_dataset, tmp_path, cli, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    assert "crowdtool test mcnn_shb mcnn_converted.pth" in cli("convert", "MCNN", mcnn_file)
    Image.new("RGB", (64, 48)).save("a.png")
    assert "12 people" in cli("predict", "a.png", "--model", "mcnn_converted.pth")
    options = "--work-dir", "run", "--cfg-options", f"data_root={tiny_dataset}"
    options += "data._delete_=True", "data.type=AnthroposV", "data.max_side=64"
    cli("test", "mcnn_shb", "mcnn_converted.pth", *options)
    report = json.loads((tmp_path / "run/report.json").read_text("utf-8"))
    assert mcnn_file.name in report["training"]["converted_from"]
    options += "train_cfg.max_epochs=1", "train_dataloader.sampler.epoch_size=1"
    options += "train_dataloader.num_workers=0", "crops.pipeline.0.size=32"
    cli("train", "mcnn_shb", *options, "load_from=mcnn_converted.pth")
    bias = read_checkpoint("run/last.pth")["state_dict"]["backbone.columns.0.5.0.bias"]
    assert 0 < (bias - 1).abs().max() < 1e-4


def test_what_cannot_be_converted_is_refused(mcnn_file, tmp_path, cli_error):
    out, other = tmp_path / "out.pth", tmp_path / "other.pth"

    def refusal(method, source):
        message = cli_error("convert", method, source, "--out", out)
        assert not out.exists()
        return message

    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    assert "Did you mean 'csrnet'" in refusal("crsnet", mcnn_file)
    assert "does not exist" in refusal("mcnn", other)
    assert "is not CSRNet as" in refusal("csrnet", mcnn_file)
    for stored, cause in (
        ({"model": Payload()}, "could run code"),
        ([torch.ones(1)], "weights by name"),
        ({"format_version": 1, "state_dict": {}}, "of crowdtool already"),
    ):
        for saving in ({}, OLD_FORMAT):
            torch.save(stored, other, **saving)
            assert cause in refusal("mcnn", other)
    assert not (tmp_path / "ran").exists()
    other.write_text("<html>Sign in to download</html>")
    assert "neither a torch checkpoint" in refusal("mcnn", other)
    other.write_bytes(mcnn_file.read_bytes()[:9000])
    assert "cannot read" in refusal("mcnn", other)
    with h5py.File(mcnn_file, "r+") as file:
        file["DME.fuse.0.conv.bias"][0] = np.nan
    assert "not finite" in refusal("mcnn", mcnn_file)
    with h5py.File(mcnn_file, "r+") as file:
        del file["DME.fuse.0.conv.bias"]
    assert "missing or do not fit" in refusal("mcnn", mcnn_file)
    with h5py.File(mcnn_file, "r+") as file:
        file.create_dataset("DME.fuse.0.conv.bias", (2**32,), "f", chunks=True)
    assert "over 256 MB" in refusal("mcnn", mcnn_file)
    out.write_text("mine")
    assert "exists already" in cli_error("convert", "mcnn", mcnn_file, "--out", out)
    assert out.read_text() == "mine"
