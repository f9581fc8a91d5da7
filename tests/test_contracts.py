"""Parts are plain modules. Their losses count, and one that breaks its contract is named."""

import numpy as np
import pytest
import torch
from torch import nn

from crowdtool.datasets import AnthroposV, SynMVCrowd
from crowdtool.engine.config import load_config
from crowdtool.errors import InputError
from crowdtool.models import DensityHead, GroundProjection
from crowdtool.models.base import Penalised
from crowdtool.models.heads.base import ArrayHead
from crowdtool.registry import MODELS
from crowdtool.structures import CrowdSample, People


class Net(nn.Module):
    """A backbone of 4 channels at stride 8, which declares whatever it is told to."""

    def __init__(self, wrap=tuple, **declared):
        super().__init__()
        self.conv, self.wrap = nn.Conv2d(3, 4, 8, 8), wrap
        vars(self).update(declared)

    def forward(self, images):
        return self.wrap([self.conv(images)])


class Costly(nn.Module):
    """A neck that changes nothing, at a loss of `cost`."""

    def __init__(self, in_channels, cost):
        super().__init__()
        self.channels, self.cost = in_channels, nn.Parameter(torch.tensor(cost))

    def forward(self, pyramid):
        return Penalised(pyramid, {"loss_cost": self.cost})


class PassOn(Costly):
    def forward(self, pyramid):
        return pyramid


BACKBONE = dict(type=Net, channels=(4,), strides=(8,))
MSE = dict(type="DensityMSELoss")
HEAD = dict(
    type="DensityHead", codec=dict(type="DensityCodec", quantity="count"), loss=MSE, widths=(4,)
)
IMAGE = dict(type="ImageEstimator", backbone=BACKBONE, head=HEAD)
RIG = IMAGE | dict(type="MultiViewEstimator", fusion=dict(type="GroundProjection", channels=4))
SAMPLE = CrowdSample(
    np.full((64, 64, 3), 99, np.uint8), people=People.of_heads(np.full((1, 2), 9.0))
)
COSTLY = dict(type=Costly, cost=3.0)


@pytest.fixture(scope="module")
def rig(tiny_rigs):
    return SynMVCrowd(tiny_rigs, split="train", views=2, max_side=64, min_side_m=0, cell_m=1.6)[0]


def losses(config, batch, training=True):
    torch.manual_seed(0)
    model = MODELS.build(config).train(training)
    return model(**model.data_preprocessor(batch), mode="loss")


def cost(*arguments):
    return [term.item() for name, term in losses(*arguments).items() if "loss_cost" in name]


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize(
    "changes",
    [
        {"neck": COSTLY},
        {"neck": COSTLY, "image_scales": 2},
        {"view_neck": COSTLY},
        {"ground_neck": COSTLY},
    ],
)
def test_the_loss_of_any_neck_of_a_rig_counts_once(changes, training, rig):
    assert cost(RIG | changes, [rig, rig], training) == [3]


def test_a_view_necks_loss_counts_in_adaptation(rig):
    model = dict(type="DomainAdapter", discriminator=dict(type="PatchDiscriminator"))
    assert cost(model | {"estimator": RIG | {"view_neck": COSTLY}}, [rig]) == [3]


def test_losses_of_one_name_add_up_along_a_chain():
    chain = dict(type="Chain", a=COSTLY, b=COSTLY | {"type": PassOn}, c=COSTLY | {"cost": 4.0})
    assert cost(IMAGE | {"neck": chain}, [SAMPLE]) == [7]


def test_the_loss_of_a_mesh_models_neck_counts(tiny_dataset):
    sample = max(AnthroposV(tiny_dataset, split="train", bodies=True), key=lambda s: s.labels.count)
    small = {"backbone": BACKBONE, "neck": COSTLY, "crop": (32, 32), "people": 2}
    assert cost(load_config("cliff_light").model.to_dict() | small, [sample]) == [3]


def test_a_fusion_is_told_the_stride_that_a_view_neck_leaves(rig):
    strides = []

    class Spy(GroundProjection):
        def forward(self, pyramid, stride, *rest):
            strides.append(stride)
            return super().forward(pyramid, stride, *rest)

    losses(RIG | {"view_neck": dict(type="Enlarge"), "fusion": dict(type=Spy, channels=4)}, [rig])
    assert strides == [4]
    with pytest.raises(InputError, match="ground neck"):
        MODELS.build(RIG | {"ground_neck": dict(type="Enlarge")})


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"backbone": dict(type=Net)}, "Net cannot be a backbone.*`channels` and `strides`"),
        ({"backbone": BACKBONE | {"channels": 4}}, "Net cannot be a backbone"),
        ({"backbone": BACKBONE | {"channels": (5,)}}, r"Net declares the channels \(5,\)"),
        ({"backbone": BACKBONE | {"strides": (4,)}}, "Net.*every 4 pixels, but gave 8 for 64"),
        ({"backbone": BACKBONE | {"wrap": torch.cat}}, "Net returned a Tensor"),
        ({"neck": dict(type=Net)}, "Net cannot be a neck.*`channels`"),
        ({"neck": dict(type="Enlarge", zoom=3)}, "zoom of 3"),
        ({"head": COSTLY}, "Costly cannot be a head.*predict"),
    ],
)
def test_a_broken_contract_is_named(changes, message):
    with pytest.raises(InputError, match=message):
        losses(IMAGE | changes, [SAMPLE])


@pytest.mark.parametrize(
    "name", ["bayesian_light_shb", "steerer_light_shb", "p2pnet_light_shb", "cltr_light_shb"]
)
def test_a_head_takes_a_list_of_losses(name):
    config = load_config(name).model.to_dict()
    one = sum(losses(config, [SAMPLE] * 2).values()).item()
    config["head"]["loss"] = [loss := config["head"]["loss"], loss | {"loss_weight": 0.5}]
    assert sum(losses(config, [SAMPLE] * 2).values()).item() == pytest.approx(1.5 * one, rel=1e-4)


def test_a_head_that_decodes_for_itself_offers_no_read_out():
    class Doubled(DensityHead):
        def decode(self, maps, grid):
            return super().decode(2 * maps, grid)

    assert MODELS.build(IMAGE).readout["kind"] == "density"
    assert MODELS.build(IMAGE | {"head": HEAD | {"type": Doubled}}).readout is None


def test_a_head_needs_only_arrays_and_a_read_out_to_predict():
    class Even(ArrayHead):
        def __init__(self, in_channels):
            super().__init__()

        def forward(self, pyramid):
            return torch.full_like(pyramid[0][:, 0], 0.5)

        def loss(self, pyramid, grid, labels):
            return {}

        def arrays(self, output, size):
            return {"density": output}

        @property
        def readout(self):
            return {"kind": "density", "peaks": {"rule": "basin"}}

    model = MODELS.build(IMAGE | {"head": dict(type=Even)})
    [found] = model.test_step([CrowdSample(SAMPLE.image[:20, :40])])
    assert found.prediction.count == 0.5 * 3 * 5  # the padding's cells are left out
