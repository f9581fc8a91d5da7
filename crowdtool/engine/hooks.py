"""Hooks that keep the training record, freeze norms and save checkpoints."""

import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.dist import is_main_process
from mmengine.hooks import Hook

from crowdtool.engine.checkpoints import check_meaning
from crowdtool.engine.config import fingerprint
from crowdtool.engine.runner import CrowdRunner
from crowdtool.errors import InputError, check_choice
from crowdtool.registry import HOOKS

LAST, BEST = "last.pth", "best.pth"
# What must be the same for two runs to count as seeds of one experiment.
_RECIPE = (
    "model",
    "train_dataloader",
    "optim_wrapper",
    "param_scheduler",
    "custom_hooks",
    "train_cfg",
)


@HOOKS.register_module()
class TrainingRecordHook(Hook):
    """Notes the training data, its mean volumes and the time spent, and reseeds each epoch."""

    priority = "HIGH"

    def before_train(self, runner: CrowdRunner) -> None:
        dataset = runner.train_dataloader.dataset
        protocol = {"training_data": dataset.metainfo, "mean_volumes": dataset.mean_volumes()}
        if runner.iter == 0:
            # A run that starts from a checkpoint has learnt from that one's data too.
            earlier = [
                *runner.record.get("earlier_data", []),
                *filter(None, [runner.record.get("training_data")]),
            ]
            runner.record = protocol | {
                "training_s": 0.0,
                "meaning": runner.estimator.meaning,
                "earlier_data": earlier,
                "recipe": fingerprint(runner.cfg, _RECIPE),
            }
        elif any(runner.record.get(key) != value for key, value in protocol.items()):
            raise InputError(
                f"The run in {runner.work_dir} was trained on other data. Resume it with the same "
                "config and --cfg-options, or start a new run with another --work-dir."
            )
        check_meaning(runner.estimator, runner.record)
        self.started = time.perf_counter() - runner.record["training_s"]

    def before_test(self, runner: CrowdRunner) -> None:
        check_meaning(runner.estimator, runner.record)
        trained_m = runner.record.get("training_data", {}).get("cell_m")
        if trained_m not in (None, cell_m := runner.test_dataloader.dataset.metainfo.get("cell_m")):
            raise InputError(
                f"The checkpoint was trained on cells of {trained_m} m, but this dataset has "
                f"cell_m={cell_m}."
            )

    def before_train_epoch(self, runner: CrowdRunner) -> None:
        # Dropout then draws the same numbers in a resumed run as in an unbroken one.
        entropy = np.random.SeedSequence([runner.seed, runner.epoch, runner.rank])
        torch.manual_seed(int(entropy.generate_state(1)[0]))

    def after_train_iter(
        self, runner: CrowdRunner, *_: Any, outputs: Any = None, **__: Any
    ) -> None:
        if not torch.isfinite(outputs["loss"]):
            raise InputError(
                f"The loss became {outputs['loss'].item()} at iteration {runner.iter + 1}. Saved "
                "checkpoints are untouched. Lower optim_wrapper.optimizer.lr, or drop --amp."
            )
        runner.record["training_s"] = time.perf_counter() - self.started

    def before_val_epoch(self, runner: CrowdRunner) -> None:
        self._share_means(runner.val_loop, runner)

    def before_test_epoch(self, runner: CrowdRunner) -> None:
        self._share_means(runner.test_loop, runner)

    @staticmethod
    def _share_means(loop: Any, runner: CrowdRunner) -> None:
        means = runner.record.get("mean_volumes", {})
        loop.evaluator.dataset_meta = loop.dataloader.dataset.metainfo | means


@HOOKS.register_module()
class FreezeNormHook(Hook):
    """Trains the last `share` of the steps on batch norm's running statistics, as testing does.

    Batch statistics tell the network how crowded a small batch is, and totals come to depend on
    that. Freezing is only stable once the learning rate is low.
    """

    def __init__(self, share: float = 0.2) -> None:
        self.share = share

    def before_train_iter(self, runner: CrowdRunner, *_: Any, **__: Any) -> None:
        if runner.iter >= (1 - self.share) * runner.max_iters:
            for module in runner.model.modules():
                if isinstance(module, torch.nn.modules.batchnorm._BatchNorm):
                    module.training = False


@HOOKS.register_module()
class BestAndLastHook(Hook):
    """Writes last.pth after every epoch, and best.pth when validation improves on `metric`."""

    priority = "VERY_LOW"

    def __init__(self, metric: str, higher_is_better: bool = False) -> None:
        self.metric, self.sign = metric, -1 if higher_is_better else 1

    def before_train(self, runner: CrowdRunner) -> None:
        self.saved_epoch = runner.epoch
        work_dir = Path(runner.work_dir)
        for torn in work_dir.glob(".*.pth.*.tmp") if is_main_process() else ():
            torn.unlink()  # left by a kill in the middle of a save
        earlier = [path for name in (BEST, LAST, "report.*") for path in work_dir.glob(name)]
        if earlier and runner.iter == 0 and is_main_process():
            kept = Path(tempfile.mkdtemp(prefix=f"before_{runner.timestamp}_", dir=work_dir))
            for path in earlier:
                path.rename(kept / path.name)
            runner.logger.warning(
                f"Starting afresh. The earlier run's checkpoints and report moved to {kept}. "
                "Pass --resume to continue a run."
            )

    def after_val_epoch(self, runner: CrowdRunner, metrics: Any = None) -> None:
        score = metrics[check_choice("checkpoint metric", self.metric, metrics)]
        best = runner.record.get("best")
        if best is None or self.sign * score < self.sign * best["score"]:
            runner.record["best"] = {"metric": self.metric, "score": score, "epoch": runner.epoch}
            runner.save_checkpoint(runner.work_dir, BEST, save_optimizer=False)

    # Saved when the next epoch starts, so that a resumed run never skips a validation.
    def before_train_epoch(self, runner: CrowdRunner) -> None:
        if runner.epoch > self.saved_epoch:
            runner.save_checkpoint(runner.work_dir, LAST)
            self.saved_epoch = runner.epoch

    def after_train(self, runner: CrowdRunner) -> None:
        self.before_train_epoch(runner)
        name = BEST if "best" in runner.record else LAST
        runner.logger.info(f"Trained. The checkpoint to test is {Path(runner.work_dir, name)}")
