"""What `crowdtool train` and `crowdtool test` do, for use from Python too."""

import copy
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from mmengine.config import Config

from crowdtool.engine.checkpoints import LAST
from crowdtool.engine.config import building
from crowdtool.engine.devices import use_device
from crowdtool.engine.report_hook import PredictionsHook, SubmissionHook
from crowdtool.engine.runner import CrowdRunner
from crowdtool.errors import InputError
from crowdtool.evaluation.predictions import is_predictions_file
from crowdtool.evaluation.tta import tta_predictor


def _resumed_checkpoint(config: Config, resume: bool | str | Path) -> str | None:
    if not isinstance(resume, bool):
        return str(resume)
    last = Path(config.work_dir, LAST)
    if config.get("resume") and config.get("load_from"):  # as in mmengine
        return config.load_from
    return str(last) if (resume or config.get("resume")) and last.is_file() else None


def _add_tensorboard(config: Config) -> None:
    if find_spec("tensorboard") is None:
        raise InputError("--tensorboard needs TensorBoard: pip install tensorboard")
    config.visualizer = {"type": "Visualizer", **(config.get("visualizer") or {})}
    backends = config.visualizer.get("vis_backends") or [{"type": "LocalVisBackend"}]
    if all(backend["type"] != "TensorboardVisBackend" for backend in backends):
        config.visualizer.vis_backends = [*backends, {"type": "TensorboardVisBackend"}]


def train(
    config: Config,
    *,
    resume: bool | str | Path = False,
    amp: bool = False,
    tensorboard: bool = False,
) -> CrowdRunner:
    """Train the model of a config, and write its checkpoints into the work folder.

    `resume` is a checkpoint, or True for the work folder's last.pth if there is one.
    """
    config, wanted = copy.deepcopy(config), resume or config.get("resume")
    checkpoint = _resumed_checkpoint(config, resume)
    config.resume, config.load_from = bool(checkpoint), checkpoint or config.get("load_from")
    if amp or "AmpOptimWrapper" in str((config.get("optim_wrapper") or {}).get("type")):
        distributed = config.get("launcher", "none") != "none"
        on_cpu = use_device(config.get("device"), distributed).type == "cpu"
        config.optim_wrapper.type = "CpuAmpOptimWrapper" if on_cpu else "AmpOptimWrapper"
    if tensorboard:
        _add_tensorboard(config)
    with building(config):
        runner = CrowdRunner.from_cfg(config)
        if wanted and not checkpoint:
            runner.logger.info(f"{config.work_dir} has no {LAST} yet, so training starts afresh")
        runner.train()
    return runner


def runner_for_test(
    config: Config,
    checkpoint: str | Path,
    show_dir: str | None,
    out: str | Path | None,
    submission: str | None = None,
) -> CrowdRunner:
    """A runner that is set up to test, before it has loaded any weights."""
    config, folder = copy.deepcopy(config), None
    if submission and out and not is_predictions_file(out):
        out, folder = None, out
    hooks: list[Any] = [PredictionsHook(out)] if out else []
    if not config.get("test_dataloader"):
        raise InputError(f"{config.filename} has no test_dataloader, so it cannot test.")
    config.load_from, config.resume = str(checkpoint), False
    if show_dir is not None:
        config.merge_from_dict({"default_hooks.report.show_dir": show_dir})
    runner = CrowdRunner.from_cfg(config)
    if submission:
        hooks.append(SubmissionHook(submission, folder or runner.work_dir))
    runner.register_custom_hooks(hooks)
    return runner


def test(
    config: Config,
    checkpoint: str | Path,
    show_dir: str | None = None,
    *,
    out: str | Path | None = None,
    tta: bool = False,
    submission: str | None = None,
) -> dict[str, Any]:
    """Score a checkpoint on the test split, and write the report into the work folder.

    `out` is a .json or .pkl file for the predictions. `tta` augments as the config's `tta` says.
    `submission` is a benchmark's format, such as "nwpu-points", in which to write submission.txt.
    That goes into the work folder, or into `out` if that is a folder.
    """
    with building(config):
        runner = runner_for_test(config, checkpoint, show_dir, out, submission)
        runner.load_or_resume()  # a wrong checkpoint stops the test before its data is made
        if tta:
            runner.predict_with(tta_predictor(runner.estimator, **config.get("tta") or {}))
        return runner.test()
