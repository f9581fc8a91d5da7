"""Each kind of packaged model reaches `predict` from a checkpoint, a weights file and ONNX.

Real backbones take minutes to build and trace, so most are replaced by a small one. Set
CROWDTOOL_TEST_BACKBONES=1 to keep them all.
"""

import json
import os
from dataclasses import replace
from pathlib import Path

import every_config
import numpy as np
import pytest
import torch
from mmengine.config import Config, ConfigDict

from crowdtool import CrowdInferencer
from crowdtool.apis.export import export_onnx, prepare_weights
from crowdtool.apis.runtimes import open_model
from crowdtool.apis.stored_configs import for_prediction, foreign_parts, stored_model
from crowdtool.datasets import SynMVCrowd
from crowdtool.engine.checkpoints import write_checkpoint
from crowdtool.io.weights import write_weights
from crowdtool.models.estimators.deployed import predict_deployed
from crowdtool.registry import MODELS, components
from crowdtool.structures import CrowdSample

CONFIGS = {name: config.model for name, config in every_config.CONFIGS.items()}
IMAGE = np.random.default_rng(0).integers(256, size=(75, 140, 3), dtype=np.uint8)
CELL_M = 1.6


class Patches(torch.nn.ModuleList):
    """A backbone that is quick to trace."""

    def __init__(self, strides):
        super().__init__(torch.nn.Conv2d(3, 16, stride, stride) for stride in strides)
        self.channels, self.strides = [16] * len(strides), strides

    def forward(self, images):
        return [layer(images) for layer in self]


@pytest.fixture
def lightened(monkeypatch):
    monkeypatch.setitem(MODELS.module_dict, "Patches", Patches)

    def lighten(name):
        config, keep = CONFIGS[name], os.environ.get("CROWDTOOL_TEST_BACKBONES")
        if (
            keep
            or name in ("mcnn_light_shb", "gauge", "gauge_multiview", "gauge_multiview_shared")
            or "backbone" not in config
        ):
            return config
        with torch.device("meta"):
            strides = MODELS.build(for_prediction(config.backbone)).strides
        return ConfigDict(config, backbone={"type": "Patches", "strides": list(strides)})

    return lighten


def parts(node, place=""):
    """Each component with its place in the model. Losses take no part in a prediction."""
    if isinstance(node, list | tuple):
        return {part for child in node for part in parts(child, place)}
    if not isinstance(node, dict) or "loss" in place:
        return set()
    found = {(place, node["type"])} if "type" in node else set()
    found |= {(place, flag) for flag in ("tile", "volume", "quantity") if node.get(flag)}
    return found.union(*(parts(child, key) for key, child in node.items()))


def covering(configs):
    """Few names, small models first, that between them have every part in every place."""
    chosen, covered = [], set()
    for name in sorted(configs, key=lambda n: ("light" not in n and "mobilenet" not in n, n)):
        if not (own := parts(configs[name])) <= covered:
            chosen.append(name)
            covered |= own
    return chosen


def save_trained(config, path):
    """Writes a checkpoint as training does, of random weights, and returns its model."""
    torch.manual_seed(0)
    model = MODELS.build(config.get("estimator", config)).eval()
    data = {"cell_m": CELL_M} if "fusion" in config.get("estimator", config) else {}
    record = {"cfg": Config({"model": config}).pretty_text, "meaning": model.meaning}
    state = model.state_dict()
    write_checkpoint(path, {"state_dict": state, "meta": record | {"training_data": data}})
    return model


def assert_same(found, expected, tolerance):
    assert found.count is not None or found.volume_l is not None
    for name in ("count", "volume_l", "density", "volume_density"):
        if (values := getattr(expected, name)) is None:
            assert getattr(found, name) is None
        else:
            limit = tolerance * (np.abs(values).max() + 1e-3)
            np.testing.assert_allclose(getattr(found, name), values, rtol=0, atol=limit)


def test_every_configs_model_is_read_back_as_data_and_may_be_built():
    known = components()["MODELS"]
    for config in {repr(config): config for config in CONFIGS.values()}.values():
        stored = stored_model({"cfg": Config({"model": config}).pretty_text}, Path("c.pth"))
        assert stored == json.loads(json.dumps(config))
        assert not list(foreign_parts(for_prediction(stored), known))


# Those that learn only their image branch cannot read the ground.
WHOLE = {
    name: config for name, config in CONFIGS.items() if "'image_only': True" not in repr(config)
}


@pytest.mark.parametrize("name", covering(WHOLE))
def test_from_a_checkpoint_and_from_a_weights_file(name, tmp_path, tiny_rigs, lightened):
    if "MMDet" in repr(WHOLE[name]):
        pytest.importorskip("mmdet.models")
    config, sample = lightened(name), CrowdSample(IMAGE)
    if "regressor" in config:
        config = config | {"crop": (64, 64)}
    if config.get("fusion", {}).get("views"):
        config = config | {"fusion": config.fusion | {"views": 2}}
    if "fusion" in config.get("estimator", config):
        options = dict(split="train", views=2, max_side=96, min_side_m=0, cell_m=CELL_M)
        sample = replace(SynMVCrowd(tiny_rigs, **options)[0], patches=None)
    expected = predict_deployed(save_trained(config, tmp_path / "c.pth"), sample, 1)
    weights = prepare_weights(Config({"model": config}), tmp_path / "c.pth")
    write_weights(weights._replace(path=tmp_path / "w.safetensors"))
    for path in (tmp_path / "c.pth", tmp_path / "w.safetensors"):
        assert_same(CrowdInferencer(path, scale=1)(sample)[0], expected, 1e-4)
        path.unlink()  # some are hundreds of megabytes


# The example's head decodes its map in its own Python, which no graph can hold.
SINGLE = {
    name: config
    for name, config in CONFIGS.items()
    if config.type in ("ImageEstimator", "PeopleEstimator") and config.head.type != "PoissonHead"
}


@pytest.mark.parametrize("name", every_config.slow_unless(covering(SINGLE), "gauge", "finetune"))
def test_from_onnx(name, tmp_path, lightened):
    model = save_trained(lightened(name), tmp_path / "c.pth")
    export_onnx(open_model(tmp_path / "c.pth"), tmp_path / "m.onnx")
    inferencer = CrowdInferencer(tmp_path / "m.onnx", scale=1)
    assert inferencer.runtime == "onnx"
    assert_same(inferencer(IMAGE)[0], predict_deployed(model, CrowdSample(IMAGE), 1), 2e-3)
