import json
from dataclasses import replace

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from crowdtool.datasets import AnthroposV, Mixed, SeededSampler
from crowdtool.engine.checkpoints import read_checkpoint
from crowdtool.engine.config import load_config
from crowdtool.engine.config_files import find_config
from crowdtool.errors import InputError
from crowdtool.models import FlatDiscriminator
from crowdtool.registry import MODELS
from crowdtool.structures import CrowdSample, People

QUICK = (
    "train_dataloader.sampler.epoch_size=4",
    "train_dataloader.batch_size=2",
    "train_dataloader.num_workers=0",
    "train_cfg.max_epochs=1",
)


def changed(before, after):
    states = [read_checkpoint(path)["state_dict"] for path in (before, after)]
    shared = states[0].keys() & states[1].keys()
    return {key.split(".")[0] for key in shared if not states[0][key].equal(states[1][key])}


def test_the_papers_discriminator_has_its_size():
    with torch.device("meta"):
        discriminator = FlatDiscriminator([512])
        assert discriminator(torch.empty(3, 512, 64, 64)).shape == (3, 2)
    assert sum(p.numel() for p in discriminator.parameters()) == 34_611_210


def test_the_extractor_gets_the_discriminators_gradient_reversed():
    torch.manual_seed(0)
    model, rng = (
        MODELS.build(load_config("adversarial_unlabelled_shb").model),
        np.random.default_rng(0),
    )
    batch = [
        CrowdSample(rng.integers(256, size=(64, 64, 3), dtype=np.uint8), target_domain=n > 0)
        for n in range(3)
    ]
    data = model.data_preprocessor(batch)
    losses = model(**data, mode="loss")
    logits = model.discriminator(model.estimator.extract(data["inputs"])[0])
    each = F.cross_entropy(
        logits,
        torch.tensor([0, 1, 1])[:, None, None].expand(-1, *logits.shape[2:]),
        reduction="none",
    )
    plain = each[0].mean() / 2 + each[1:].mean() / 2
    assert losses.keys() == {"loss_domain"} and losses["loss_domain"].item() == pytest.approx(
        plain.item()
    )
    parameters = model.estimator.neck.fold.weight, model.discriminator[0].weight
    ours, expected = (
        torch.autograd.grad(loss, parameters) for loss in (losses["loss_domain"], plain)
    )
    torch.testing.assert_close(
        ours, (-model.weight * expected[0], expected[1]), rtol=1e-3, atol=1e-7
    )

    batch[0] = replace(batch[0], people=People(np.array([[9.0, 9]]), np.ones(1, bool)))
    alone = model.estimator(**model.data_preprocessor(batch[:1]), mode="loss")["loss_people"]
    torch.testing.assert_close(
        model(**model.data_preprocessor(batch), mode="loss")["loss_people"], alone
    )
    with pytest.raises(InputError, match="one size"):
        model(**model.data_preprocessor([batch[0], batch[1].resized(0.5)]), mode="loss")


def test_a_mixture_keeps_its_odds_and_hides_what_it_should(tiny_dataset):
    part = dict(type="AnthroposV", data_root=tiny_dataset, split="train")
    parts = dict(a=part, b=dict(part, share=0.25, unlabelled=True, target_domain=True))
    mixed = Mixed(parts, dict(a=1, b=3))
    draws = list(SeededSampler(mixed, epoch_size=400))
    assert len(mixed) == 12 + 3
    assert list(mixed.parts["b"].frames) == AnthroposV(tiny_dataset, split="train").frames[::4]
    np.testing.assert_allclose(
        np.bincount([d.frame for d in draws]), [100 / 12] * 12 + [100] * 3, atol=2
    )
    assert all(
        (s.people is None) == s.target_domain == (d.frame >= 12)
        for d in draws[:9]
        for s in [mixed[d]]
    )
    with pytest.raises(InputError, match="each of a, b"):
        Mixed(parts, dict(a=1))


def test_single_image_adaptation_runs_resumes_and_tests(tiny_dataset, tmp_path, cli):
    data = (
        f"source.data_root={tiny_dataset}",
        f"data_root={tiny_dataset}",
        "crops.pipeline.0.size=64",
    )
    config = tmp_path / "adapt.py"
    config.write_text(
        f"_base_ = {str(find_config('adversarial_shb'))!r}\n"
        "target = dict(_delete_=True, type='AnthroposV', target_domain=True)\n"
    )
    options = (
        "--work-dir",
        tmp_path,
        "--cfg-options",
        *QUICK,
        *data,
        "load_from=gauge",
        "partial_load=True",
        "labelled.share=0.25",
    )
    cli("train", config, *options)
    assert changed("gauge", tmp_path / "last.pth") == {"backbone", "neck", "head"}
    first = read_checkpoint(tmp_path / "last.pth")["discriminator"]["0.weight"]
    cli("train", config, "--resume", *options, "train_cfg.max_epochs=2")
    assert (
        0
        < (read_checkpoint(tmp_path / "last.pth")["discriminator"]["0.weight"] - first).abs().max()
        < 0.002
    )
    cli("test", config, tmp_path / "last.pth", *options)
    parts = json.loads((tmp_path / "report.json").read_text())["training"]["training_data"]["parts"]
    assert [(p["frames"], p["labelled"]) for p in parts.values()] == [
        (3, True),
        (12, False),
        (3, True),
    ]
    assert "Trained earlier on" in (tmp_path / "report.md").read_text()


def test_multi_view_adaptation_trains_the_extractor_and_then_the_ground(
    tiny_rigs, real_data, tmp_path, cli
):
    data = (
        f"source.data_root={tiny_rigs}",
        f"data_root={real_data('EPFL_Terrace')}",
        "target.max_side=128",
    )
    first, second = tmp_path / "1/last.pth", tmp_path / "2/last.pth"
    cli(
        "train",
        "adversarial_extractor_terrace",
        "--work-dir",
        first.parent,
        "--cfg-options",
        *QUICK,
        *data,
        "crops.pipeline.0.transforms.0.size=64",
    )
    assert changed("gauge-multiview", first) == {"backbone", "neck", "image_head"}
    cli(
        "train",
        "adversarial_terrace",
        "--work-dir",
        second.parent,
        "--cfg-options",
        *QUICK,
        *data,
        f"load_from={first}",
    )
    assert changed(first, second) == {"fusion", "head"}
