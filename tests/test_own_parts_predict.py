"""A model with a user's own parts predicts, and no file can bring code of its own."""

import json
import subprocess
import sys

import pytest
import torch
from PIL import Image

from crowdtool import CrowdInferencer
from crowdtool.engine.checkpoints import read_checkpoint, write_checkpoint
from crowdtool.engine.config import load_config
from crowdtool.errors import InputError
from crowdtool.registry import MODELS

PARTS = """
from torch import nn
from crowdtool.models.losses.base import CountingLoss
from crowdtool.registry import MODELS

@MODELS.register_module(force=True)
class OwnNet(nn.Conv2d):
    channels, strides = (8,), (8,)
    def __init__(self):
        super().__init__(3, 8, 8, 8)
    def forward(self, images):
        return [super().forward(images).relu()]

@MODELS.register_module(force=True)
class OwnLoss(CountingLoss):
    def one(self, density, grid, people):
        return (density.sum() - people.count).abs()
"""
CONFIG = """
_base_ = "crowdtool::counting/mcnn_light_shb.py"
custom_imports = dict(imports=["own_parts"])
custom_hooks = [dict(type="EMAHook", momentum=0.3)]
model = dict(
    backbone=dict(_delete_=True, type="OwnNet"),
    head=dict(activation="abs", loss=dict(_delete_=True, type="OwnLoss")),
)
data = dict(_delete_=True, type="AnthroposV")
train_cfg = dict(max_epochs=1)
train_dataloader = dict(batch_size=2, num_workers=0, sampler=dict(epoch_size=8))
"""


@pytest.fixture
def forget_own_parts():
    def forget():
        sys.modules.pop("own_parts", None)
        for name in ("OwnNet", "OwnLoss"):
            MODELS.module_dict.pop(name, None)

    yield forget
    forget()


def test_an_own_backbone_from_training_to_predict(
    tmp_path, tiny_dataset, cli, cli_error, forget_own_parts
):
    (tmp_path / "own_parts.py").write_text(PARTS)
    (config := tmp_path / "own.py").write_text(f"{CONFIG}data_root = {str(tiny_dataset)!r}\n")
    Image.effect_noise((130, 75), 60).save(image := tmp_path / "a.png")
    cli("train", config, "--work-dir", tmp_path / "run")
    checkpoint, weights = tmp_path / "run/last.pth", tmp_path / "w.safetensors"
    cli("export", config, checkpoint, "--out", weights)
    # Averaging starts from the first step's weights, so it lags behind the last step's.
    stored, exported = read_checkpoint(checkpoint), read_checkpoint(weights)["state_dict"]
    assert torch.equal(exported["backbone.weight"], stored["state_dict"]["backbone.weight"])
    [raw] = (v for k, v in stored["ema_state_dict"].items() if k.endswith("backbone.weight"))
    assert not torch.equal(exported["backbone.weight"], raw)

    forget_own_parts()
    message = cli_error("predict", image, "--model", checkpoint)
    assert "'OwnNet'" in message and "--config" in message and "own_parts" not in sys.modules
    command = sys.executable, "-m", "crowdtool", "predict", image, "--json", "--model", weights
    alone = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    given = json.loads(cli("predict", image, "--json", "--model", checkpoint, "--config", config))
    assert alone["count"] == pytest.approx(given["count"], rel=1e-3) and given["count"] > 0


@pytest.fixture
def with_config_text(tmp_path):
    config = load_config("mcnn_light_shb").model.to_dict()
    state = MODELS.build(config).state_dict()

    def opened(text, **changes):
        cfg = text.format(model=f"dict({config | changes!r})", ran=repr(str(tmp_path / "ran")))
        write_checkpoint(tmp_path / "c.pth", {"state_dict": state, "meta": {"cfg": cfg}})
        try:
            return CrowdInferencer(tmp_path / "c.pth")
        finally:
            assert not (tmp_path / "ran").exists()

    return opened


def test_nothing_but_the_model_is_read_from_a_checkpoints_config(with_config_text):
    text = "open({ran}, 'w')\ncustom_imports = dict(imports=['absent'])\nmodel = {model}"
    assert with_config_text(text).runtime == "torch"


def test_a_call_within_the_model_is_refused(with_config_text):
    with pytest.raises(InputError, match="cannot read this checkpoint's config"):
        with_config_text("model = dict(type=open({ran}, 'w'))")


@pytest.mark.parametrize(
    "neck",
    [
        {"type": "collections.OrderedDict"},
        {"type": "MMDetDetector", "mmdet_config": "own.py"},
        {"type": "MMDetDetector", "mmdet_config": "mmdet::../own.py"},
        {"type": "MMDetDetector", "mmdet_config": "mmdet::a.py", "changes": {"type": "a.B"}},
    ],
)
def test_a_checkpoint_may_only_name_registered_parts(with_config_text, neck):
    with pytest.raises(InputError, match="refused"):
        with_config_text("model = {model}", neck=neck)
