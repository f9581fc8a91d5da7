"""Several processes, compilation, accumulation, TensorBoard, and datasets too large to copy."""

import json
import os
import socket
import subprocess
import sys
from multiprocessing.reduction import ForkingPickler
from pathlib import Path

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from toy_runs import toy_config

from crowdtool.datasets import AnthroposV
from crowdtool.datasets.paths import PackedPaths
from crowdtool.engine.checkpoints import read_checkpoint

TOOLS, CONFIG = Path(__file__).parents[1] / "tools", "bayesian_count_x_mean_light"


def options(root, folder, batch, *more):
    """Three steps of two crops. Plain SGD, so that rounding is not blown up into whole steps."""
    return [
        *("--work-dir", str(folder), "--cfg-options", f"data_root={root}"),
        *("model.backbone.pretrained=False", "crops.pipeline.0.size=64", "train_cfg.max_epochs=1"),
        *(f"train_dataloader.batch_size={batch}", "train_dataloader.sampler.epoch_size=6"),
        *("optim_wrapper.optimizer.type=SGD", "optim_wrapper.optimizer.lr=0.05"),
        *("param_scheduler=None", "test_dataloader.dataset.split=val", *more),
    ]


def weights(folder):
    state = read_checkpoint(folder / "last.pth")["state_dict"]
    return torch.cat([value.flatten() for value in state.values()])


def launch(script, *args, **more):
    with socket.create_server(("127.0.0.1", 0)) as free:
        more |= {"PORT": str(free.getsockname()[1]), "PYTHON": sys.executable}
    command = ["bash", TOOLS / script, *map(str, args)]
    return subprocess.run(
        command, env=os.environ | more, check=True, stdout=subprocess.PIPE, text=True
    ).stdout


@pytest.fixture(scope="module")
def alone(tiny_dataset, tmp_path_factory):
    from crowdtool.cli import main

    folder = tmp_path_factory.mktemp("alone")
    assert not main(["train", CONFIG, *options(tiny_dataset, folder, 2)])
    return folder


def test_two_processes_train_and_score_as_one_does(alone, tiny_dataset, tmp_path, cli):
    launch("dist_train.sh", CONFIG, 2, *options(tiny_dataset, tmp_path, 1))
    torch.testing.assert_close(weights(tmp_path), weights(alone), atol=2e-5, rtol=0)
    launch("dist_test.sh", CONFIG, alone / "best.pth", 2, *options(tiny_dataset, tmp_path, 1))
    threads = torch.get_num_threads()
    torch.set_num_threads(int(os.environ.get("OMP_NUM_THREADS", 1)))  # as torchrun does
    try:
        cli("test", CONFIG, alone / "best.pth", *options(tiny_dataset, alone, 1))
    finally:
        torch.set_num_threads(threads)
    two, one = (json.loads((folder / "report.json").read_text()) for folder in (tmp_path, alone))
    assert len(one["frames"]) == 3 and (two["frames"], two["metrics"]) == (
        one["frames"],
        one["metrics"],
    )


@pytest.mark.skipif(sys.platform != "linux", reason="lists threads in /proc")
@pytest.mark.slow
def test_gloos_threads_end_before_python_does(tiny_dataset, tmp_path):
    """Otherwise about one launch in ten aborts as it exits."""
    (script := tmp_path / "watched.py").write_text(
        """
import atexit, os, torch
from crowdtool.cli import main
threads = lambda: set(os.listdir("/proc/self/task"))  # by number: older torch gives them no names
gloos, join = set(), torch.distributed.init_process_group
def watched(backend):
    before = threads()
    join(backend)
    gloos.update(threads() - before)
torch.distributed.init_process_group = watched
count = lambda: print(len(gloos & threads()))
atexit.register(count)  # the first to be registered is the last to run
assert not main()
count()
"""
    )
    command = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr"]
    command += ["127.0.0.1", script, "train", CONFIG, "--launcher", "pytorch"]
    printed = subprocess.check_output(command + options(tiny_dataset, tmp_path / "run", 2))
    running, left = map(int, printed.split()[-2:])
    assert running > 0 and left == 0


@pytest.mark.parametrize(
    ("batch", "change"),
    [(1, "optim_wrapper.accumulative_counts=2"), (2, "compile.backend=aot_eager")],
)
def test_accumulating_and_compiling_change_nothing(
    alone, tiny_dataset, tmp_path, cli, batch, change
):
    cli("train", CONFIG, *options(tiny_dataset, tmp_path, batch, change))
    torch.testing.assert_close(weights(tmp_path), weights(alone), atol=2e-5, rtol=0)


def test_the_tolerance_above_would_notice_another_batch(alone, tiny_dataset, tmp_path, cli):
    cli("train", CONFIG, "--tensorboard", *options(tiny_dataset, tmp_path, 1))
    assert (weights(tmp_path) - weights(alone)).abs().max() > 1e-3
    [events] = tmp_path.rglob("events.out.*")
    best = read_checkpoint(tmp_path / "best.pth")["meta"]["best"]["score"]
    assert EventAccumulator(str(events)).Reload().Scalars("volume/mae")[0].value == pytest.approx(
        best
    )


def test_the_launchers_say_what_they_need(tiny_dataset, tmp_path, cli_error):
    assert "torchrun" in cli_error(
        "train", CONFIG, "--launcher", "pytorch", *options(tiny_dataset, tmp_path, 1)
    )
    (srun := tmp_path / "srun").write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    srun.chmod(0o755)
    path = f"{tmp_path}{os.pathsep}{os.environ['PATH']}"
    printed = launch(
        "slurm_train.sh", "big", "my job", "a b.py", "--amp", PATH=path, GPUS="16"
    ).splitlines()
    assert printed[-5:] == ["train", "a b.py", "--launcher", "slurm", "--amp"]
    assert printed[printed.index("--ntasks") + 1] == "16"


def test_a_long_index_is_shared_with_workers(tmp_path):
    (tmp_path / "txts").mkdir()
    lines = (f"scène {n // 900}/img1/{n % 900:06d}.jpg" for n in range(50_000))
    (tmp_path / "txts/train.txt").write_text("\n".join(lines), "utf-8")
    dataset = AnthroposV(tmp_path, split="train")
    assert dataset.frames[-1] == tmp_path / "images/scène 55/img1/000499.jpg"
    assert len(ForkingPickler.dumps(dataset)) < 5000  # what a spawned worker is sent
    assert list(PackedPaths(["a", "b/c", "d"])[1:]) == [Path("b/c"), Path("d")]


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, workers are not forked")
def test_workers_share_the_preloaded_cache(tiny_dataset, tmp_path):
    """In a fresh interpreter, whose start method is Python's default, with no guard for main."""
    program = """
import os, sys
from crowdtool.datasets import AnthroposV
from crowdtool.engine.config import load_config
from crowdtool.engine.run import train
from crowdtool.registry import TRANSFORMS

assert len(AnthroposV(sys.argv[2], split="train", cache_mb=99, preload=True)._cache) > 1
parent, addresses, keep = os.getpid(), set(), AnthroposV._keep
AnthroposV._keep = lambda *args: addresses.add(args[2].image.ctypes.data) or keep(*args)

@TRANSFORMS.register_module()
class Watch:
    def __call__(self, sample, rng):
        shared = os.getpid() != parent and sample.image.ctypes.data in before
        os.write(1, b"shared\\n" if shared else b"copied\\n")
        return sample

os.register_at_fork(before=lambda: globals().update(before={*addresses}))
config = load_config(sys.argv[1], {"train_dataloader.num_workers": 2, "log_level": "ERROR"})
dataset = config.train_dataloader.dataset
dataset.update(cache_mb=99, preload=True, pipeline=[dict(type="Watch"), *dataset.pipeline])
train(config)
"""
    (script := tmp_path / "script.py").write_text(program)
    config = toy_config(tmp_path, tiny_dataset, "train_cfg = dict(max_epochs=1)")
    printed = subprocess.check_output([sys.executable, script, config, tiny_dataset], text=True)
    assert printed.split() == ["shared"] * 4
