"""Every packaged model builds, takes a training step and predicts."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from crowdtool.datasets import SynMVCrowd
from crowdtool.engine.config import load_config, packaged_configs
from crowdtool.geometry import Grid
from crowdtool.registry import MODELS
from crowdtool.structures import CrowdSample, People

# Configs that differ only in their data share a model.
DISTINCT = {repr(load_config(name).model): name for name in packaged_configs()}


def image(heads_px, size):
    heads = np.array(heads_px, float).reshape(-1, 2)
    keypoints, litres = np.stack([heads, 0.9 * heads], 1), np.tile([10.0, 60.0], (len(heads), 1))
    people = People(heads, np.ones(len(heads), bool), keypoints, litres, litres.sum(1))
    pixels = np.random.default_rng(0).integers(256, size=(*size, 3), dtype=np.uint8)
    return CrowdSample(pixels, people=people, human_num=len(heads))


@pytest.mark.parametrize("name", DISTINCT.values())
def test_every_config_trains_and_predicts(name, tiny_rigs):
    torch.manual_seed(0)
    model = MODELS.build(load_config(name).model)
    estimator = getattr(model, "estimator", model)
    if hasattr(estimator, "fusion"):
        rig = SynMVCrowd(tiny_rigs, split="train", views=2, max_side=96, min_side_m=0, cell_m=0.8)[
            0
        ]
        # The second has one view, and a patch with no one on it.
        batch = [rig, replace(rig, views=rig.views[:1], patches=[rig.ground.window(0, 0, 4, 5)])]
    else:
        padded = (50, 70) if model is estimator else (64, 96)
        batch = [image([(20, 30), (95.9, 0)], (64, 96)), image([], padded)]
    model.parse_losses(model(**model.data_preprocessor(batch), mode="loss"))[0].backward()
    assert all(p.grad.isfinite().all() for p in model.parameters() if p.requires_grad)
    with torch.no_grad():
        result = model.eval().test_step(batch)[1]
    result = result.views[0] if getattr(estimator, "image_only", False) else result
    found = result.prediction
    # Padding is cropped before the map is summed.
    grid = Grid(result.size, found.cell) if isinstance(result, CrowdSample) else result.ground
    assert found.density.shape == grid.size
    total = found.volume_l if found.count is None else found.count
    assert total == pytest.approx(found.density.sum(), rel=1e-4)
