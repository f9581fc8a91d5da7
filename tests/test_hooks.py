"""Averaged weights, numbered checkpoints, training by iterations, and resuming each of them."""

import pytest
import torch
from mmengine.hooks import Hook
from toy_runs import assert_same_weights, names, report, toy_config, weights

from crowdtool import CrowdInferencer
from crowdtool.engine.checkpoints import load_fitting_weights, read_checkpoint
from crowdtool.engine.config import load_config
from crowdtool.engine.runner import CrowdRunner

EMA = "custom_hooks = [dict(type='EMAHook', momentum=0.25, update_buffers=True)]\n"
NUMBERED = "default_hooks = dict(checkpoint=dict(type='CheckpointHook', interval=1))\n"
BY_ITERATIONS = (
    "train_cfg = dict(_delete_=True, type='IterBasedTrainLoop', max_iters=6, val_interval=4)\n"
)


class Watcher(Hook):
    def __init__(self):
        self.steps = []

    def after_train_iter(self, runner, *_, **__):
        self.steps.append({k: v.clone() for k, v in runner.estimator.state_dict().items()})


@pytest.fixture(scope="module")
def averaged(tiny_dataset, tmp_path_factory):
    config = toy_config(tmp_path_factory.mktemp("ema"), tiny_dataset, EMA + NUMBERED)
    runner = CrowdRunner.from_cfg(load_config(config))
    runner.register_hook(watcher := Watcher())
    runner.train()
    return config, watcher.steps


def test_checkpoints_hold_the_moving_average(averaged):
    config, steps = averaged
    shares = [0.75**5, *(0.25 * 0.75**age for age in range(4, -1, -1))]
    stored = read_checkpoint(config.with_name("last.pth"))
    for name in [name for name in steps[0] if name.endswith("weight")]:
        average = sum(share * step[name] for share, step in zip(shares, steps, strict=True))
        torch.testing.assert_close(stored["state_dict"][name], average)
        assert torch.equal(stored["ema_state_dict"][f"module.{name}"], steps[-1][name])
        assert not torch.allclose(average, steps[-1][name])


def test_validation_test_export_and_predict_use_the_average(averaged, tiny_dataset, tmp_path, cli):
    config, best = averaged[0], averaged[0].with_name("best.pth")
    on_validation = "--cfg-options", "test_dataloader.dataset.split=val"
    cli("test", config, best, "--work-dir", tmp_path, *on_validation)
    scores = report(tmp_path)
    assert scores["metrics"]["count/mae"] == pytest.approx(scores["training"]["best"]["score"])
    cli("export", config, best, "--out", exported := tmp_path / "ema.safetensors")
    frame = scores["frames"][0]
    [result] = CrowdInferencer(exported)(tiny_dataset / frame["source"])
    assert result.count == pytest.approx(frame["predicted_count"], rel=1e-4)


def test_an_averaged_run_resumes_from_any_of_its_checkpoints(averaged, tmp_path, cli, cli_error):
    config = averaged[0]
    args = "train", config, "--work-dir", tmp_path, "--resume", config.with_name("epoch_1.pth")
    assert "EMAHook" in cli_error(*args, "--cfg-options", "custom_hooks=None")
    assert "another optimizer" in cli_error(*args, "--cfg-options", "optim_wrapper.optimizer.lr=1")
    cli(*args)
    assert_same_weights(tmp_path / "last.pth", config.with_name("last.pth"))
    cli(*args[:-1], tmp_path / "epoch_2.pth")  # going back keeps what it would overwrite
    [kept] = tmp_path.glob("before_*")
    assert {"epoch_3.pth", "last.pth"} <= {*names(kept)} and "epoch_2.pth" in names(tmp_path)
    assert_same_weights(tmp_path / "last.pth", kept / "last.pth")


def test_a_threshold_is_tuned_for_the_average_and_kept(tiny_dataset, tmp_path):
    overrides = {
        "data_root": str(tiny_dataset),
        "work_dir": str(tmp_path),
        "model.backbone.pretrained": False,
        "crops.pipeline.0.size": 64,
        "train_cfg.max_epochs": 1,
        "train_dataloader.sampler.epoch_size": 8,
        "custom_hooks": [{"type": "EMAHook", "momentum": 0.5, "update_buffers": True}],
    }
    runner = CrowdRunner.from_cfg(load_config("p2pnet_volume_light", overrides))
    runner.train()
    [tuned] = (v for k, v in weights(tmp_path / "best.pth").items() if k.endswith(".tuned"))
    chosen = runner.message_hub.get_scalar("val/threshold").current()
    assert float(tuned) == pytest.approx(chosen) and chosen != 0.5


def test_numbered_and_best_checkpoints(tiny_dataset, tmp_path, cli):
    settings = (
        "train_cfg = dict(max_epochs=5)\ndefault_hooks = dict(checkpoint=dict(type='CheckpointHook'"
        ", interval=2, max_keep_ckpts=2, save_best=['count/rmse', 'count/mae'], "
        "rule=['less', 'greater']))"
    )
    runner = CrowdRunner.from_cfg(
        load_config(config := toy_config(tmp_path, tiny_dataset, settings))
    )
    runner.train()
    rmse, mae = (runner.message_hub.get_scalar(f"val/count/{n}").data[0] for n in ("rmse", "mae"))
    lowest = f"best_count_rmse_epoch_{rmse.argmin() + 1}.pth"
    bests = ["best.pth", f"best_count_mae_epoch_{mae.argmax() + 1}.pth", lowest]
    assert names(tmp_path) == [*bests, "epoch_4.pth", "epoch_5.pth", "last.pth"]
    assert_same_weights(tmp_path / "best.pth", tmp_path / lowest)
    cli("train", config, "--cfg-options", "train_cfg.max_epochs=1")
    assert names(next(tmp_path.glob("before_*"))) == [
        *bests,
        "epoch_4.pth",
        "epoch_5.pth",
        "last.pth",
    ]


def test_a_second_checkpoint_hook_only_adds_files(tiny_dataset, tmp_path, cli):
    settings = "custom_hooks = [dict(type='CheckpointHook', interval=2, save_last=False)]"
    cli("train", toy_config(tmp_path, tiny_dataset, settings))
    assert names(tmp_path) == ["best.pth", "epoch_2.pth", "last.pth"]


def test_iterations_take_the_steps_of_epochs_and_resume_between_them(
    averaged, tiny_dataset, tmp_path, cli
):
    every_third = NUMBERED.replace("interval=1", "interval=3, by_epoch=False")
    config = toy_config(tmp_path, tiny_dataset, EMA + every_third + BY_ITERATIONS)
    cli("train", config)
    assert names(tmp_path) == ["best.pth", "iter_3.pth", "iter_6.pth", "last.pth"]
    assert_same_weights(tmp_path / "last.pth", averaged[0].with_name("last.pth"))
    resumed = "--work-dir", tmp_path / "resumed", "--resume", tmp_path / "iter_3.pth"
    in_a_worker = (
        "train_dataloader.num_workers=1",
        "train_dataloader.collate_fn.type=shared_collate",
    )
    cli("train", config, *resumed, "--cfg-options", *in_a_worker)
    assert_same_weights(tmp_path / "last.pth", tmp_path / "resumed/last.pth")
    cli("test", config, tmp_path / "best.pth")
    assert report(tmp_path)["training"]["best"]["iter"] in (4, 6)


def test_a_partial_load_is_asked_for_and_says_what_it_left_out(
    averaged, tiny_dataset, tmp_path, cli, cli_error
):
    start = averaged[0].with_name("last.pth")
    settings = (
        f"load_from = {str(start)!r}\nmodel = dict(head=dict(widths=[3]))\n"
        "optim_wrapper = dict(paramwise_cfg=dict(backbone_lr_mult=0))"
    )
    config = toy_config(tmp_path, tiny_dataset, settings)
    assert "partial_load=True" in cli_error("train", config)
    partial = "--cfg-options", "partial_load=True"
    printed = cli("train", config, *partial)
    before, after = weights(start), weights(tmp_path / "last.pth")
    new = [name for name in after if name not in before or after[name].shape != before[name].shape]
    assert new and all(name in printed for name in new) and "backbone." not in printed
    assert all(torch.equal(before[name], after[name]) for name in after if "backbone" in name)
    assert "does not fit" in cli_error("test", config, start, *partial)


def test_a_partial_load_initialises_only_the_parts_that_the_file_lacks():
    class Pretrained(torch.nn.Linear):
        fetched = False

        def init_weights(self):
            self.fetched = True
            torch.nn.init.constant_(self.weight, 7.0)

    nested = torch.nn.Sequential(Pretrained(1, 1))
    model = torch.nn.ModuleDict({"old": Pretrained(1, 1), "new": nested})
    load_fitting_weights(model, {"old.weight": torch.ones(1, 1), "old.bias": torch.ones(1)}, "file")
    assert (model.old.weight.item(), nested[0].weight.item()) == (1, 7) and not model.old.fetched
