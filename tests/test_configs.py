"""Every packaged model, and every project's, builds, takes a training step and predicts."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from every_config import CONFIGS, PROJECTS, slow_unless

from crowdtool.datasets import AnthroposV, SynMVCrowd
from crowdtool.datasets.transforms.geometric import crop
from crowdtool.engine.config_files import packaged_configs
from crowdtool.evaluation.cost import measure_cost
from crowdtool.geometry import Grid
from crowdtool.registry import MODELS, TRANSFORMS
from crowdtool.structures import CrowdSample

# Configs that differ only in their data share a model.
DISTINCT = {repr(config.model): name for name, config in CONFIGS.items()}
# The flat discriminator takes one size of crop. test_papers.py gives those configs their step.
DISTINCT = {model: name for model, name in DISTINCT.items() if "FlatDiscriminator" not in model}


@pytest.fixture(scope="module")
def images(tiny_dataset):
    """A crop that cuts through people, and a smaller image of no one."""
    cut_bodies = [{"type": "CutBodies", "most": 2}]
    dataset = AnthroposV(tiny_dataset, split="train", bodies=True, sizes=True, pipeline=cut_bodies)
    sample = max(dataset, key=lambda s: s.labels.count)
    x, y = np.median(sample.labels.head_px, 0).astype(int)
    crowded = crop(sample, max(x - 32, 0), max(y - 32, 0), 64)
    assert crowded.labels.count
    return crowded, replace(crowded, image=crowded.image[:50, :42], people=crowded.people[:0])


def test_names_are_unique_and_every_pipeline_builds():
    assert len(CONFIGS) == len(packaged_configs()) + len(PROJECTS)
    for config in CONFIGS.values():
        assert all(map(TRANSFORMS.build, config.train_dataloader.dataset.get("pipeline", [])))


@pytest.mark.parametrize(
    "name", slow_unless(DISTINCT.values(), "light", "gauge", "mobilenet", "steerer", "baseline")
)
def test_every_config_trains_and_predicts(name, images, tiny_rigs):
    torch.manual_seed(0)
    config = CONFIGS[name].model
    if "MMDet" in repr(config):
        pytest.importorskip("mmdet.models")
    if "regressor" in config:
        config = config | {"crop": (64, 64), "people": 2}
    if config.get("fusion", {}).get("views"):
        config = config | {"fusion": config.fusion | {"views": 2}}
    model = MODELS.build(config)
    estimator = getattr(model, "estimator", model)
    if hasattr(estimator, "fusion"):
        rigs = SynMVCrowd(tiny_rigs, split="train", views=2, max_side=96, min_side_m=0, cell_m=1.6)
        # The second has as few views as it may, and a patch with no one on it.
        rig = rigs[0]
        views = rig.views[: getattr(estimator.fusion, "views", None) or 1]
        batch = [rig, replace(rig, views=views, patches=[rig.ground.window(0, 0, 4, 5)])]
    elif model is estimator:
        batch = list(images)
    else:
        batch = [images[0], replace(images[1], image=images[0].image)]
    model.parse_losses(model(**model.data_preprocessor(batch), mode="loss"))[0].backward()
    assert all(p.grad.isfinite().all() for p in model.parameters() if p.requires_grad)
    with torch.no_grad():
        result = model.eval().test_step(batch[1:])[0]
        if "light" in name:
            assert measure_cost(model, partial(model.test_step, batch[:1]))["flops"] > 0
    result = result.views[0] if getattr(estimator, "image_only", False) else result
    found = result.prediction
    if found.heat is None:
        assert found.count == len(found.points)
        return
    # Padding is cropped before the map is summed.
    grid = Grid(result.size, found.cell) if isinstance(result, CrowdSample) else result.ground
    assert found.heat.shape == grid.size
    total = found.volume_l if found.count is None else found.count
    assert total == pytest.approx(found.heat.sum(), rel=1e-4, abs=1e-5)


LIGHT = [
    name
    for model, name in DISTINCT.items()
    if "light" in name and not ("MultiViewEstimator" in model or "MMDet" in model)
]


@pytest.mark.parametrize("name", LIGHT)
def test_every_light_image_model_trains_on_one_empty_image(name, images):
    model = MODELS.build(CONFIGS[name].model)
    with torch.autocast("cpu", torch.bfloat16):
        loss = model.parse_losses(model(**model.data_preprocessor(images[1:]), mode="loss"))[0]
    loss.backward()
    assert all(p.grad.isfinite().all() for p in model.parameters() if p.grad is not None)


CONV3 = 256 * 256 * 9 + 256
# What the official model has and never uses, or keeps as a parameter though it is a constant.
DEAD = {
    "p2pnet": 4 * CONV3 + 2 * CONV3 + (256 * 256 + 256),  # conv3, conv4; P3_2, P5_2; P3_1
    "pet": CONV3,  # P5_2
    "cltr": 256 + 1,  # a second logit, which is never a target
}


COUNTED = "apgcc bayesian cltr csrnet dm_count gloss gramformer man mcnn noisycc p2pnet pet"


@pytest.mark.parametrize("method", COUNTED.split())
def test_parameter_counts_are_the_official_ones(golden, method):
    parameters = list(MODELS.build(CONFIGS[f"{method}_shb"].model).parameters())
    official, dead = golden("parameters")[method], DEAD.get(method, 0)
    assert sum(p.numel() for p in parameters) + dead == official["total"]
    assert sum(p.numel() for p in parameters if p.requires_grad) + dead == official["trainable"]
