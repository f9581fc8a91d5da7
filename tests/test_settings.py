"""A setting is honoured or refused, and configs can be looked at."""

import json
import subprocess
import sys

import pytest
import torch
from mmengine.config import Config
from mmengine.device import utils as mmengine_devices
from mmengine.runner import Runner
from toy_runs import toy_config

from crowdtool.cli.options import parse_assignments
from crowdtool.engine.config import load_config
from crowdtool.engine.run import train
from crowdtool.errors import InputError

ITERATIONS = "train_cfg = dict(max_epochs=None, max_iters=2)\n"


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ("custom_hook = [dict(type='EMAHook')]", "Did you mean 'custom_hooks'"),
        ("dataroot = 'elsewhere'", "Did you mean 'data_root'"),
        ("batch_size = 8", "nothing reads the setting 'batch_size'"),
        ("max_epochs = 8", "Use train_cfg"),
        ("train_pipeline = [dict(type='RandomFlip')]", "train_dataloader.dataset.pipeline"),
        ("tta_model = dict(type='DetTTAModel')", "Use tta = "),
        ("tta = dict(scale=[1, 2])", "Did you mean 'scales'"),
        ("env_cfg = dict(cudnn_benchmarks=True)", "Did you mean 'cudnn_benchmark'"),
        ("auto_scale_lr = dict(enabled=True)", "Did you mean 'enable'"),
        ("auto_scale_lr = dict(enable=True)", "base_batch_size"),
        ("randomness = dict(determinstic=True)", "Did you mean 'deterministic'"),
        ("default_hooks = dict(loger=dict(interval=1))", "Did you mean 'logger'"),
        ("default_hooks = dict(logger=dict(intervall=1))", "intervall"),
        ("default_hooks = dict(checkpoint=dict(max_keep_ckpt=1))", "'max_keep_ckpts'"),
        ("default_hooks = dict(checkpoint=dict(max_keep_ckpts=1))", "an interval"),
        ("default_hooks = dict(checkpoint=dict(by_epoch=False))", "trains by epoch"),
        ("default_hooks = dict(checkpoint=dict(save_best='mae'))", "count/mae"),
        ("custom_hooks = [dict(type='EMAHook', momentun=0.1)]", "momentun"),
        ("log_processor = dict(window=3)", "window"),
        ("train_cfg = dict(max_iters=2)", "both max_epochs and max_iters"),
        (ITERATIONS + "param_scheduler = [dict(type='StepLR', step_size=1)]", "by_epoch=False"),
        ("val_cfg = None", "val_cfg"),
        ("optim_wrapper = dict(paramwise_cfg=dict(backbone_lr_mul=0))", "'backbone_lr_mult'"),
        ("optim_wrapper = dict(clip_grad=dict(maxnorm=1))", "maxnorm"),
        ("optim_wrapper = dict(accumulative_count=2)", "accumulative_count"),
        (
            "optim_wrapper = dict(paramwise_cfg=dict(backbone_lr_mult=0.1))\n"
            "param_scheduler = [dict(type='OneCycleLR', eta_max=0.1, by_epoch=False)]",
            "undoes paramwise_cfg",
        ),
        ("model_wrapper_cfg = dict(static_graph=True)", "several processes"),
        ("data = dict(preload=True, cache_mb=0)", "a cache_mb"),
        ("resume = 'last.pth'", "--resume CHECKPOINT"),
        ("partial_load = True", "needs load_from"),
        ("device = 'mps'", "no float64"),
        ("device = 'cuda:99'", "Cannot use the device 'cuda:99'"),
    ],
)
def test_what_would_be_ignored_is_refused(settings, advice, tiny_dataset, tmp_path, cli_error):
    assert advice in cli_error("train", toy_config(tmp_path, tiny_dataset, settings))


def test_a_variable_may_be_used_but_not_overridden(tiny_dataset, tmp_path, cli_error):
    config = toy_config(tmp_path, tiny_dataset, "epochs = 7\ntrain_cfg = dict(max_epochs=epochs)")
    assert load_config(config).train_cfg.max_epochs == 7
    assert "changes nothing" in cli_error("train", config, "--cfg-options", "epochs=9")


def test_a_slash_keeps_a_path_whole_but_not_a_list():
    pairs = [("pretrained", "my files/a,b.pth"), ("save_best", "[count/mae,count/rmse]")]
    assert [*parse_assignments(pairs).values()] == ["my files/a,b.pth", ["count/mae", "count/rmse"]]


def test_a_typical_openmmlab_runtime_takes_effect(tiny_dataset, tmp_path, monkeypatch):
    monkeypatch.setattr(mmengine_devices, "DEVICE", "mps")  # as mmengine finds it on a Mac
    settings = """
optim_wrapper = dict(
    _delete_=True, type="AmpOptimWrapper", dtype="bfloat16", optimizer=dict(type="SGD", lr=1.0),
    clip_grad=dict(type="value", clip_value=1e-6),
)
param_scheduler = [dict(type="MultiStepLR", milestones=[2], gamma=0.1)]
auto_scale_lr = dict(enable=True, base_batch_size=8)
train_cfg = dict(type="EpochBasedTrainLoop", val_begin=2)
data_preprocessor = dict(type="ImagePreprocessor", pad_multiple=64)
default_hooks = dict(threshold=None, checkpoint=dict(interval=1))
env_cfg = dict(cudnn_benchmark=False, dist_cfg=dict(backend="nccl"))
vis_backends = [dict(type="LocalVisBackend")]
visualizer = dict(type="Visualizer", vis_backends=vis_backends)
"""
    runner = train(load_config(toy_config(tmp_path, tiny_dataset, settings), {"device": "cpu"}))
    logged = runner.message_hub.get_scalar
    assert logged("train/lr").data[0] == pytest.approx([0.25] * 4 + [0.025] * 2)
    assert len(logged("val/count/mae").data[0]) == 2
    assert runner.estimator.data_preprocessor.pad_multiple == 64
    first, last = (torch.load(tmp_path / f"epoch_{n}.pth")["state_dict"] for n in (1, 3))
    assert 0 < max((first[name] - last[name]).abs().max() for name in first) < 1e-6


def test_apples_gpu_is_never_picked_by_itself(tiny_dataset, tmp_path, monkeypatch):
    monkeypatch.setattr(mmengine_devices, "DEVICE", "mps")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    runner = train(load_config(toy_config(tmp_path, tiny_dataset, ITERATIONS)))
    assert next(runner.model.parameters()).device.type == "cpu" and runner.iter == 2


def test_mmengines_own_registries_build_and_train_in_a_fresh_interpreter(
    tiny_dataset, tmp_path, cli
):
    (flat := tmp_path / "flat.py").write_text(
        cli("print-config", toy_config(tmp_path, tiny_dataset, ITERATIONS)), "utf-8"
    )
    program = """
import sys
from mmengine import Config
from mmengine.registry import DATASETS, METRICS, MODELS, RUNNERS, init_default_scope
config = Config.fromfile(sys.argv[1])
init_default_scope(config.default_scope)
[found] = MODELS.build(config.model).test_step([DATASETS.build(config.test_dataloader.dataset)[0]])
assert "count/mae" in METRICS.build(config.test_evaluator[0]).score([found])
RUNNERS.build(config).train()
"""
    subprocess.run([sys.executable, "-c", program, flat], check=True)
    assert torch.load(tmp_path / "last.pth")["meta"]["iter"] == 2


def test_mmengines_own_runner_is_told_which_to_use(tiny_dataset, tmp_path):
    with pytest.raises(InputError, match=r"RUNNERS\.build"):
        Runner.from_cfg(load_config(toy_config(tmp_path, tiny_dataset))).train()


def test_a_printed_config_is_the_same_config_in_the_same_order(tmp_path, cli):
    (path := tmp_path / "printed.py").write_text(cli("print-config", "man_light_shb"), "utf-8")
    original, printed = load_config("man_light_shb").to_dict(), Config.fromfile(path).to_dict()
    assert {"model", "train_dataloader", "optim_wrapper"} < printed.keys()
    assert repr(printed) == repr({name: original[name] for name in printed})
    assert load_config(path).to_dict() == printed


def test_flops_and_parameters_follow_from_the_layers(tiny_dataset, tmp_path, cli, cli_error):
    cost = json.loads(cli("flops", toy_config(tmp_path, tiny_dataset), "--shape", 64, 96, "--json"))
    # Four 3 x 3 convolutions from grey to 4 channels, halved after the first two; then one 1 x 1.
    multiplies = 4 * 9 + 4 * 4 * 9 * (1 / 4 + 2 / 16) + 4 / 16
    assert cost["flops"] == 2 * 64 * 96 * multiplies
    assert cost["parts"] == {"backbone": 40 + 3 * 148, "head": 5} and cost["parameters"] == 489
    assert "--first-frame" in cli_error("flops", "baseline_mobilenet_small")
