"""The commands of docs/papers.md, as bash expands them."""

import copy
import re
import shutil
import subprocess
from functools import cache
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np
import pytest
import timm
import torch
from mmengine.optim import build_optim_wrapper
from mmengine.registry import DefaultScope
from scipy.io import savemat
from test_docs import blocks
from test_made_up_benchmarks import cell_array, heads, write_opencv, write_tsai
from test_rig_datasets import picture, via, write

from crowdtool.cli import build_parser
from crowdtool.cli.options import read_config
from crowdtool.engine import checks
from crowdtool.engine import config as loading
from crowdtool.models.necks.chain import build_neck
from crowdtool.registry import DATASETS, MODELS

pytestmark = pytest.mark.skipif(not shutil.which("bash"), reason="the commands are for bash")
PAGE = Path(__file__).parents[1] / "docs/papers.md"


class Command(NamedTuple):
    verb: str
    args: object
    config: object


@pytest.fixture(scope="module")
def commands():
    script = "\n".join([r"crowdtool() { printf '%s\t' $@; echo; }", *blocks(PAGE, "bash")])
    printed = subprocess.run(["bash", "-feuc", script], capture_output=True, text=True, check=True)
    parser, read, found = build_parser(), cache(loading.read_config_file), []
    with pytest.MonkeyPatch.context() as patch:  # hundreds of commands share a few dozen files
        patch.setattr(loading, "read_config_file", lambda path: copy.deepcopy(read(path)))
        patch.setattr(loading, "find_config", cache(loading.find_config))
        patch.setattr(checks, "_components", cache(checks._components))
        patch.setattr(checks, "_settings", cache(checks._settings))
        for words in map(str.split, printed.stdout.splitlines()):
            args = parser.parse_args(words)
            found.append(Command(words[0], args, read_config(args) if "config" in args else None))
    return found


def network(config):
    """Without the settings that leave its weights as they are."""
    model = config.model.get("estimator", config.model)
    free = "image_only", "frozen_extractor", "true_boxes", "loss"
    return loading.fingerprint({"model": model}, ["model"], free)


def test_every_command_resolves_and_finds_its_checkpoint(commands):
    written, tested = {}, set()
    for verb, args, config in commands:
        if verb not in ("train", "test"):
            continue
        if needed := (args.checkpoint if verb == "test" else config.get("load_from")):
            assert written[needed] == network(config), needed
        if verb == "train":
            for name in ["last", *["best"] * (config.val_cfg is not None)]:
                path = f"{config.work_dir}/{name}.pth"
                assert path not in written
                written[path] = network(config)
        else:
            assert config.work_dir not in tested  # or one report would replace another
            tested.add(config.work_dir)
    assert len(tested) > 100


def test_every_table_has_a_row():
    listed = re.findall(r"^\| ([\d, ]+) \|", PAGE.read_text("utf-8"), re.MULTILINE)
    assert {int(n) for row in listed for n in row.split(",")} == {*range(3, 17)} - {14}


def write_rigs(data):
    cameras = dict(
        Wildtrack=(
            "intrinsic_zero",
            100,
            [*(f"CVLab{n}" for n in "1234"), "IDIAP1", "IDIAP2", "IDIAP3"],
        ),
        MultiviewX=("intrinsic", 1, [f"Camera{n}" for n in "123456"]),
    )
    for rig, (kind, per_m, names) in cameras.items():
        for view, name in enumerate(names, 1):
            files = f"{kind}/intr_{name}.xml", f"extrinsic/extr_{name}.xml"
            write_opencv(*(data / rig / "calibrations" / file for file in files), per_m)
            for frame in (0, 3000):
                picture(data / rig / f"Image_subsets/C{view}/{frame}.png", (64, 36))
        boxes = [dict(xmin=100, ymin=200, xmax=300, ymax=800)] * len(names)
        for frame in (0, 3000):
            people = [{"positionID": 120_080, "views": boxes}]
            write(data / rig / f"annotations_positions/{frame}.json", people)
    street, pets = data / "CityStreet", data / "PETS2009"
    for view, camera in enumerate((1, 3, 4), 1):
        for frame in (1234, 1236):
            picture(street / f"image_frames/camera{camera}/frame_{frame}.jpg", (64, 36))
        write(street / f"labels/via_region_data_view{view}.json", via("frame_1234.jpg"))
        write_tsai(pets / f"calibration/View_00{view}.xml", 768, 576)
        for part in ("Train", "Test"):
            picture(pets / f"image_frames/{part}/S1/1/View_00{view}/frame_0.jpg", (64, 48))
            write(pets / f"labels/{part}/S1/1/via_region_data_view{view}.json", via("frame_0.jpg"))
    with h5py.File(street / "Street_groundplane_pmap.h5", "w") as file:
        file["v_pmap_GP"] = [[frame, 0, 300, 400, 1750] for frame in (1234, 1236)]
    (folder := pets / "labels/Ground_Plane_KeyPoint").mkdir()
    for part in ("Train", "Test"):
        points = np.array([[(77.5, 112.5, 0)]], object)
        np.save(folder / f"PETS2009_GroundPlanePoint_xyzdis_{part}.npy", points)


def write_images(data):
    info = {"location": heads(3), "number": 3}
    for part in ("A_final/train", "A_final/test", "B_final/train", "B_final/test"):
        picture((folder := data / f"ShanghaiTech/part_{part}_data") / "images/IMG_1.jpg", (32, 24))
        (folder / "ground_truth").mkdir()
        savemat(folder / "ground_truth/GT_IMG_1.mat", {"image_info": cell_array([info])})
    for n in range(1, 6):
        picture(data / f"UCF_CC_50/{n}.jpg", (32, 24))
        savemat(data / f"UCF_CC_50/{n}_ann.mat", {"annPoints": heads(3)})
    for n in (1, 801):
        picture(data / f"mall_dataset/frames/seq_{n:06}.jpg", (32, 24))
    savemat(data / "mall_dataset/mall_gt.mat", {"frame": cell_array([{"loc": heads(3)}] * 801)})
    picture(data / "GCC/scene_00_0/pngs/1534540881.png", (32, 24))
    write(data / "GCC/txt_list/train_list.txt", "4 12 0 /scene_00_0 1534540881 3\n")
    (data / "GCC/scene_00_0/mats").mkdir()
    savemat(data / "GCC/scene_00_0/mats/1534540881.mat", {"image_info": info})


def tiny(node):
    """With small pictures and patches, and narrow layers."""
    if isinstance(node, list):
        return list(map(tiny, node))
    if not isinstance(node, dict):
        return node
    changes = {
        "RandomZoomCrop": dict(size=32),
        "RandomGroundPatches": dict(side=8, count=1),
        "FlatDiscriminator": dict(side=4, width=8),
        "SynMVCrowd": dict(views=2),
        "GroundProjection": dict(channels=8),
        "StackedViews": dict(channels=8),
        "StackedHomographies": dict(channels=8, width=8),
        "VolumeTransformer": dict(widths=(8,) * 4, layers=(1,) * 4, out_widths=(8,) * 3),
        "DensityHead": dict(widths=[8] * len(node.get("widths", ()))),
    }
    limit = dict(max_side=64) if "data_root" in node else {}
    return {k: tiny(v) for k, v in node.items()} | changes.get(node.get("type"), {}) | limit


def optimiser(model, config):
    """The config's own, which here steps after every batch."""
    with DefaultScope.overwrite_default_scope("crowdtool"):
        return build_optim_wrapper(model, config.optim_wrapper | {"accumulative_counts": 1})


@pytest.fixture
def narrow_backbones(monkeypatch):
    """test_configs.py gives them a step at their full width."""
    create, layers = timm.create_model, timm.models.vgg.cfgs
    monkeypatch.setitem(layers, "vgg19", [n if n == "M" else n // 32 for n in layers["vgg19"]])
    options = dict(vgg19={}, resn=dict(channels=(16, 16, 32, 32)), swin=dict(embed_dim=24))

    def narrow(name, **given):
        return create(name, **given, **next(v for k, v in options.items() if name.startswith(k)))

    monkeypatch.setattr(timm, "create_model", narrow)


@pytest.mark.parametrize(
    "name",
    ["adversarial_vgg19_shb", "adversarial_unlabelled_vgg19_shb", "adversarial_extractor_baseline"],
)
def test_the_full_crops_give_the_papers_discriminator_its_input(name):
    config = loading.load_config(name)
    crop = config.crops.pipeline[0].get("transforms", config.crops.pipeline)[0]
    parts = config.model.estimator
    with torch.device("meta"):
        backbone = MODELS.build(parts.backbone)
        neck = build_neck(parts.get("neck"), backbone.channels)
        [features] = neck(backbone(torch.empty(1, 3, crop.size, crop.size)))
    assert features.shape == (1, 512, 64, 64)
    assert config.model.discriminator == dict(type="FlatDiscriminator")


@pytest.mark.usefixtures("narrow_backbones")
def test_each_run_of_the_transfer_study_takes_a_step(commands, tiny_rigs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_rigs(data := tmp_path / "data"), write_images(data)
    shutil.copytree(tiny_rigs, data / "SynMVCrowd")
    torch.manual_seed(0)
    built, datasets, stepped = None, set(), 0
    runs = [
        config
        for verb, _, config in commands
        if verb == "train"
        and ("target" in config or config.get("data", {}).get("views", 1) is None)
        # The folds differ only in their images.
        if not config.get("target", {}).get("fold")
    ]
    for config in sorted(runs, key=lambda config: repr(config.model)):
        if built != config.model:
            model, built = MODELS.build(tiny(config.model.to_dict())).train(), config.model
        dataset = DATASETS.build(tiny(config.train_dataloader.dataset.to_dict()))
        parts = list(getattr(dataset, "parts", {"": dataset}).values())
        batch = [part[0] for part in parts]
        assert [sample.target_domain for sample in batch][1:] == [True] * (len(batch) - 1)
        learning = [p for p in model.parameters() if p.requires_grad]
        before = torch.cat([p.detach().flatten() for p in learning])
        losses = model.train_step(batch, optimiser(model, config))
        assert losses["loss"].isfinite(), config.work_dir
        assert ("loss_domain" in losses) == any(part.unlabelled for part in parts)
        after = torch.cat([p.detach().flatten() for p in learning])
        assert after.isfinite().all() and not after.equal(before), config.work_dir
        assert DATASETS.build(tiny(config.test_dataloader.dataset.to_dict()))[0].labels.count
        datasets |= {type(getattr(part, "rig", part)).__name__ for part in parts}
        stepped += 1
    assert len(datasets) == 9 and stepped == 4 * 7 + 2 * 7 + 2 * 4 + 2 + 2 + 2 * 6 + 3
