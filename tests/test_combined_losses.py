"""A list of weighted losses, in each kind of head."""

import numpy as np
import pytest
import torch

from crowdtool.engine.config import load_config
from crowdtool.errors import InputError
from crowdtool.models.losses.combined import build_loss
from crowdtool.registry import MODELS
from crowdtool.structures import CrowdSample, People

IMAGE = np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8)
SAMPLE = CrowdSample(IMAGE, people=People.of_heads(np.array([[9.0, 20], [40, 33]])))


def logged(name, loss):
    """The total that training descends, and the terms that it logs."""
    torch.manual_seed(0)
    model = MODELS.build(load_config(name, {"model.head.loss": loss} if loss else {}).model)
    total, terms = model.parse_losses(model(**model.data_preprocessor([SAMPLE] * 2), mode="loss"))
    return total.item(), {key: term.item() for key, term in terms.items() if key != "loss"}


def test_each_loss_is_weighted_and_logged_under_its_name():
    parts = [{"type": "BayesianLoss"}, {"type": "DMCountLoss", "loss_weight": 0.25}]
    alone = [logged("bayesian_light_shb", {"_delete_": True, "type": p["type"]})[0] for p in parts]
    total, terms = logged("bayesian_light_shb", parts)
    expected = {"loss_map.BayesianLoss": alone[0], "loss_map.DMCountLoss": 0.25 * alone[1]}
    assert terms == pytest.approx(expected) and total == pytest.approx(sum(expected.values()))


@pytest.mark.parametrize("method", ["mcnn", "steerer", "p2pnet", "cltr"])
def test_a_loss_listed_twice_adds_up(method):
    loss = load_config(name := f"{method}_light_shb").model.head.loss
    once, terms = logged(name, None)
    total, both = logged(name, [{**loss, "loss_weight": 0.5}, {**loss, "loss_weight": 2}])
    assert total == pytest.approx(2.5 * once) and len(both) == 2 * len(terms)


def test_transport_is_refused_on_maps_that_may_be_negative():
    with pytest.raises(InputError, match="activation"):
        logged("mcnn_light_shb", [{"type": "DMCountLoss"}])


def test_a_loss_that_takes_its_own_weight_is_not_weighted_twice():
    class Own(torch.nn.Module):
        def __init__(self, loss_weight=7.0):
            super().__init__()
            self.loss_weight = loss_weight

        def forward(self, value):
            return self.loss_weight * value

    assert build_loss([{"type": Own, "loss_weight": 3}])(torch.ones(())) == {"loss_Own": 3}


@pytest.mark.parametrize("config", [[], [{"type": "BayesianLoss", "loss_weight": -1}]])
def test_a_list_that_could_not_train_is_refused(config):
    with pytest.raises(InputError, match=r"empty|loss_weight"):
        build_loss(config)
