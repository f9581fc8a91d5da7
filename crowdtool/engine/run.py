"""What `crowdtool train` and `crowdtool test` do, for use from Python too."""

import copy
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from mmengine.config import Config

from crowdtool.engine.config import building
from crowdtool.engine.hooks import LAST
from crowdtool.engine.runner import CrowdRunner
from crowdtool.errors import InputError


def train(
    config: Config, *, resume: bool = False, amp: bool = False, tensorboard: bool = False
) -> CrowdRunner:
    """With `resume`, continue from the work folder's last.pth if there is one."""
    config = copy.deepcopy(config)
    work_dir = Path(config.work_dir)
    resume = resume or config.get("resume", False)
    config.resume = resume and (work_dir / LAST).is_file()
    if config.resume:
        config.load_from = str(work_dir / LAST)
    if amp:
        wrapper = "AmpOptimWrapper" if torch.cuda.is_available() else "CpuAmpOptimWrapper"
        config.optim_wrapper.type = wrapper
    if tensorboard:
        if find_spec("tensorboard") is None:
            raise InputError("--tensorboard needs TensorBoard: pip install tensorboard")
        backends = [{"type": "LocalVisBackend"}, {"type": "TensorboardVisBackend"}]
        config.visualizer = {"type": "Visualizer", "vis_backends": backends}
    with building(config):
        runner = CrowdRunner.from_cfg(config)
        if resume and not config.resume:
            runner.logger.info(f"{work_dir} has no {LAST} yet, so training starts afresh")
        runner.train()
    return runner


def test(config: Config, checkpoint: str | Path, show_dir: str | None = None) -> dict[str, Any]:
    """Score a checkpoint on the test split, and write the report into the work folder."""
    config = copy.deepcopy(config)
    config.load_from, config.resume = str(checkpoint), False
    if show_dir is not None:
        config.merge_from_dict({"default_hooks.report.show_dir": show_dir})
    with building(config):
        runner = CrowdRunner.from_cfg(config)
        runner.load_or_resume()  # a wrong checkpoint stops the test before its data is made
        return runner.test()
