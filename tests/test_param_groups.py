import pytest
import torch
from mmengine import optim
from torch import nn
from toy_runs import toy_config, weights

from crowdtool.engine.param_groups import DefaultOptimWrapperConstructor, GroupedConstructor
from crowdtool.errors import InputError

SGD = {"optimizer": {"type": "SGD", "lr": 1.0, "weight_decay": 0.1}}


def rates(constructor, paramwise):
    def part():
        convs = nn.Conv2d(4, 4, 3, groups=4), nn.Conv2d(4, 4, 1)
        return nn.Sequential(*convs, nn.BatchNorm2d(4), nn.LayerNorm(4), nn.PReLU())

    model = nn.ModuleDict({"backbone": part(), "neck": part(), "head": part()})
    name_of = {parameter: name for name, parameter in model.named_parameters()}
    groups = constructor(SGD, paramwise)(model).optimizer.param_groups
    return {name_of[p]: (g["lr"], g["weight_decay"]) for g in groups for p in g["params"]}


@pytest.mark.parametrize("left_out", [None, "norm", "bias", "dwconv"])
def test_every_parameter_gets_what_mmengine_gives_it(left_out):
    kinds = {"norm": 0.2, "bias": 0.3, "dwconv": 0.4, "flat": 0.6}
    paramwise = {f"{kind}_decay_mult": value for kind, value in kinds.items() if kind != left_out}
    paramwise["bias_lr_mult"] = 2.0
    paramwise["custom_keys"] = {
        "head": {"lr_mult": 5.0, "decay_mult": 0.7},
        "head.1": {"lr_mult": 7.0, "decay_mult": 0.0},
    }
    expected = rates(optim.DefaultOptimWrapperConstructor, paramwise)
    assert rates(GroupedConstructor, paramwise) == expected and len(set(expected.values())) > 5


def test_a_custom_key_changes_only_the_multiplier_that_it_names():
    custom = {"backbone.0": {"lr_mult": 3.0}, "backbone.1": {"decay_mult": 2.0}}
    found = rates(GroupedConstructor, {"backbone_lr_mult": 0.5, "custom_keys": custom})
    assert found["backbone.0.bias"] == (3.0, 0.0) and found["backbone.1.weight"] == (0.5, 0.2)


@pytest.mark.parametrize("constructor", [GroupedConstructor, DefaultOptimWrapperConstructor])
@pytest.mark.parametrize(
    ("paramwise", "advice"),
    [
        ({"norm_decay_mul": 0.0}, "Did you mean 'norm_decay_mult'"),
        ({"custom_keys": {"head": {"lr_mul": 0.1}}}, "Did you mean 'lr_mult'"),
        ({"custom_keys": {"bbox_head": {"lr_mult": 0.1}}}, "parts are backbone, neck, head"),
        ({"bias_lr_mult": -1}, "from 0 up"),
    ],
)
def test_mistakes_are_refused(constructor, paramwise, advice):
    with pytest.raises(InputError, match=advice):
        rates(constructor, paramwise)


@pytest.mark.parametrize("wrapper", ["", "_delete_=True, optimizer=dict(type='Adam', lr=0.01), "])
def test_a_rate_of_zero_freezes_a_part_under_a_schedule(wrapper, tiny_dataset, tmp_path, cli):
    settings = (
        f"optim_wrapper = dict({wrapper}paramwise_cfg=dict(custom_keys=dict(head=dict(lr_mult=0))))"
        "\ndefault_hooks = dict(checkpoint=dict(interval=1))"
    )
    cli("train", toy_config(tmp_path, tiny_dataset, settings))
    first, last = weights(tmp_path / "epoch_1.pth"), weights(tmp_path / "last.pth")
    moved = {name.split(".")[0] for name in first if not torch.equal(first[name], last[name])}
    assert moved == {"backbone"}
