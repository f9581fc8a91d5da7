import json
import os
import re
import shutil

import pytest
import torch
from mmengine.runner import CheckpointLoader
from PIL import Image

from crowdtool.cli import main
from crowdtool.engine import checkpoint_hook
from crowdtool.engine.checkpoints import read_checkpoint
from crowdtool.engine.optim import WarmupCosine
from crowdtool.engine.param_groups import GroupedConstructor
from crowdtool.errors import InputError

QUICK = (
    "model.backbone.pretrained=False",
    "train_cfg.max_epochs=3",
    "train_dataloader.batch_size=2",
    "train_dataloader.sampler.epoch_size=6",
    "train_dataloader.dataset.pipeline.0.size=64",
)


@pytest.fixture(scope="module")
def args(tiny_dataset):
    def make(command, work_dir, *more, options=(), config="steerer_v"):
        overrides = "--cfg-options", f"data_root={tiny_dataset}", *QUICK, *options
        return [command, config, *map(str, more), "--work-dir", str(work_dir), *overrides]

    return make


@pytest.fixture(scope="module")
def trained(args, tmp_path_factory):
    work_dir = tmp_path_factory.mktemp("trained")
    assert main(args("train", work_dir)) == 0
    return work_dir


def same_weights(first, second, name="last.pth"):
    a, b = (read_checkpoint(folder / name)["state_dict"] for folder in (first, second))
    return all(torch.equal(a[key], b[key]) for key in a)


def test_the_seed_fixes_the_result_with_any_number_of_workers(args, trained, tmp_path, cli):
    cli(*args("train", tmp_path / "same", options=["train_dataloader.num_workers=1"]))
    cli(*args("train", tmp_path / "other", options=["randomness.seed=1"]))
    assert same_weights(trained, tmp_path / "same")
    assert not same_weights(trained, tmp_path / "other")


def test_a_resumed_run_ends_like_an_unbroken_one(
    args, trained, tmp_path, cli, cli_error, monkeypatch
):
    def interrupt(hook, runner, *_, **__):
        if runner.iter == 4:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(checkpoint_hook.CheckpointHook, "after_train_iter", interrupt)
        assert main(args("train", tmp_path)) == 130
    assert read_checkpoint(tmp_path / "last.pth")["meta"]["epoch"] == 1
    other_data = ["train_dataloader.dataset.even_frames=True"]
    assert "other data" in cli_error(*args("train", tmp_path, "--resume", options=other_data))
    cli(*args("train", tmp_path, "--resume"))
    assert same_weights(trained, tmp_path) and same_weights(trained, tmp_path, "best.pth")


def test_a_new_run_keeps_the_earlier_one(args, trained, tmp_path, cli):
    shutil.copytree(trained, tmp_path, dirs_exist_ok=True)
    cli(*args("train", tmp_path, "--amp"))
    (kept,) = tmp_path.glob("before_*")
    assert same_weights(trained, kept) and not same_weights(trained, tmp_path)


def test_the_report(args, trained, tmp_path, tiny_dataset, cli):
    cli(*args("test", tmp_path, trained / "best.pth", "--show-dir", tmp_path / "shown"))
    report = json.loads((tmp_path / "report.json").read_text())
    errors = [abs(frame["predicted_volume"] - frame["true_volume"]) for frame in report["frames"]]
    assert report["metrics"]["volume/mae"] == pytest.approx(sum(errors) / 6)
    assert "volume/true_count_x_mean/pp_mae" in report["metrics"]
    assert (
        report["protocol"]["simulated"] and report["training"]["training_data"]["split"] == "train"
    )
    page = (tmp_path / "report.html").read_text()
    assert {source[:10] for source in re.findall(r'src="(.*?)"', page)} == {"data:image"}
    assert "True count × mean volume" in (tmp_path / "report.md").read_text()
    assert len(list((tmp_path / "shown").iterdir())) == 6


def test_a_counter_trains_and_scores_on_empty_frames(args, tmp_path, tiny_dataset, cli):
    root = shutil.copytree(tiny_dataset, tmp_path / "empty")
    for path in sorted(root.glob("jsons/*/*.json"))[3:]:  # all but the first training scene
        path.write_text('{"points": [], "human_num": 0}')
    for config in ("steerer_v", "count_x_mean_light"):
        settings = dict(options=[f"data_root={root}"], config=config)
        cli(*args("train", tmp_path / config, **settings))
        cli(*args("test", tmp_path / config, tmp_path / config / "best.pth", **settings))
        assert json.loads((tmp_path / config / "report.json").read_text())["empty_frames"] == 6


def test_browse_draws_samples_beside_targets(tmp_path, cli, monkeypatch):
    monkeypatch.setenv("CROWDTOOL_DATA", str(tmp_path))
    cli(
        "browse",
        "steerer_v",
        "--out",
        tmp_path,
        "--count",
        3,
        "--cfg-options",
        "data_root=simulate:tiny",
    )
    assert [Image.open(path).width for path in tmp_path.glob("*.jpg")] == [512] * 3


@pytest.mark.parametrize(
    ("option", "advice"),
    [
        ("data_root=/no/such folder", "/no/such folder does not exist. Download ANTHROPOS-V"),
        ("dataroot=elsewhere", "Did you mean 'data_root'"),
        ("model.head.type=SteerHead", "Did you mean 'SteererHead'"),
        ("optim_wrapper.optimizer.type=adamw", "Did you mean 'AdamW'"),
        ("train_dataloader.dataset.maxside=5", "Did you mean 'max_side'"),
        ("train_cfg.max_epoch=5", "max_epoch"),
        ("model.neck.type=RandomFlip", "RandomFlip"),
        ("model.backbone.name=resnett18", "Did you mean 'resnet18'"),
        ("model.head.codec.quantity=volume", "Unknown quantity"),
        ("model.backbone.pretrained=/no/weights.safetensors", "does not exist"),
        ("optim_wrapper.optimizer.lr=1e30", "The loss became"),
    ],
)
def test_bad_settings_say_what_to_do(args, tmp_path, cli_error, option, advice):
    assert advice in cli_error(*args("train", tmp_path, options=[option]))


def test_weights_that_cannot_be_downloaded(args, tmp_path, cli_error, monkeypatch):
    def offline(*_, **__):
        raise ConnectionError

    monkeypatch.setattr("timm.models._builder.load_state_dict_from_hf", offline)
    message = cli_error(*args("train", tmp_path, options=["model.backbone.pretrained=True"]))
    assert "model.backbone.pretrained=FILE" in message and not list(tmp_path.glob("*.pth"))


def test_a_corrupt_image_is_named_from_inside_a_worker(args, tmp_path, tiny_dataset, cli_error):
    root = shutil.copytree(tiny_dataset, tmp_path / "data")
    (root / "images/scene_0001/img1/000002.jpg").write_text("not a picture")
    options = [
        f"data_root={root}",
        "train_dataloader.num_workers=1",
        "train_dataloader.sampler.epoch_size=12",
    ]
    assert "000002.jpg: cannot read this image" in cli_error(
        *args("train", tmp_path, options=options)
    )


def test_checkpoints_that_are_wrong_or_run_code(args, trained, tmp_path, cli_error):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"state_dict": {}, "meta": Payload()}, bad := tmp_path / "last.pth")
    assert "could run code" in cli_error(*args("test", tmp_path, bad))
    assert "could run code" in cli_error(*args("train", tmp_path, "--resume"))
    with pytest.raises(InputError):
        CheckpointLoader.load_checkpoint(str(bad))
    assert not (tmp_path / "ran").exists()
    bad.write_bytes((trained / "best.pth").read_bytes()[:5000])
    assert "last.pth: cannot read" in cli_error(*args("test", tmp_path, bad))
    torch.save({"state_dict": [1]}, bad)
    assert "not a dict of weights" in cli_error(*args("test", tmp_path, bad))
    best = trained / "best.pth"
    assert "does not fit" in cli_error(
        *args("test", tmp_path, best, options=["model.neck.channels=16"])
    )
    # The same layers, but maps of litres would be read as people.
    assert "quantity" in cli_error(*args("test", tmp_path, best, config="count_x_mean_light"))


def test_norms_freeze_for_the_last_steps(trained):
    state = read_checkpoint(trained / "last.pth")["state_dict"]
    assert state["neck.coarsest.1.num_batches_tracked"] == 7  # of 9 steps, the last quarter not


def test_schedule_and_weight_decay():
    model = torch.nn.ModuleDict({"backbone": torch.nn.Linear(2, 2), "head": torch.nn.Linear(2, 2)})
    settings = {"optimizer": {"type": "AdamW", "lr": 1.0, "weight_decay": 0.1}}
    wrapper = GroupedConstructor(settings, {"backbone_lr_mult": 0.5})(model)
    groups = wrapper.optimizer.param_groups
    assert [(g["lr"], g["weight_decay"]) for g in groups] == [
        (0.5, 0.1),
        (0.5, 0),
        (1, 0.1),
        (1, 0),
    ]
    schedule, rates = WarmupCosine(wrapper, 0.2, 0.0, 0.0, end=10, by_epoch=False), []
    for _ in range(10):
        rates.append(groups[2]["lr"])
        wrapper.step()
        schedule.step()
    assert [rates[step] for step in (0, 1, 2, 6)] == pytest.approx([0, 0.5, 1, 0.5])
