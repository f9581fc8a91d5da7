"""Hooks that keep the training record and freeze norms."""

import time
from typing import Any

import numpy as np
import torch
from mmengine.hooks import Hook

from crowdtool.engine.checkpoints import check_meaning
from crowdtool.engine.config import fingerprint
from crowdtool.engine.runner import CrowdRunner
from crowdtool.errors import InputError
from crowdtool.evaluation import exposure
from crowdtool.evaluation.folds import check_fold
from crowdtool.evaluation.volume_errors import MapStyle
from crowdtool.models.codec import DensityCodec
from crowdtool.registry import HOOKS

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
    """Notes the data that a run uses, its mean volumes and the time spent, and reseeds torch."""

    priority = "HIGH"

    def before_run(self, runner: Any) -> None:
        if not isinstance(runner, CrowdRunner):
            raise InputError(
                "This config needs crowdtool's runner. Call RUNNERS.build(config) in place of "
                "Runner.from_cfg(config)."
            )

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
                exposure.RECORD_KEY: runner.record.get(exposure.RECORD_KEY, {}),
            }
            exposure.note_use(runner.record, "training", dataset.frame_keys())
        elif any(runner.record.get(key) != value for key, value in protocol.items()):
            raise InputError(
                f"The run in {runner.work_dir} was trained on other data. Resume it with the same "
                "config and --cfg-options, or start a new run with another --work-dir."
            )
        check_meaning(runner.estimator, runner.record)
        self.started = time.perf_counter() - runner.record["training_s"]

    def before_test(self, runner: CrowdRunner) -> None:
        check_meaning(runner.estimator, runner.record)
        trained = runner.record.get("training_data", {})
        check_fold(trained, tested := runner.test_dataloader.dataset.metainfo)
        if (trained_m := trained.get("cell_m")) not in (None, cell_m := tested.get("cell_m")):
            raise InputError(
                f"The checkpoint was trained on cells of {trained_m} m, but this dataset has "
                f"cell_m={cell_m}."
            )

    def before_train_epoch(self, runner: CrowdRunner) -> None:
        # Dropout then draws the same numbers in a resumed run as in an unbroken one.
        entropy = np.random.SeedSequence([runner.seed, runner.step, runner.rank])
        torch.manual_seed(int(entropy.generate_state(1)[0]))

    def before_train_iter(self, runner: CrowdRunner, *_: Any, **__: Any) -> None:
        if not runner.by_epoch:
            self.before_train_epoch(runner)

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
        exposure.note_use(runner.record, "validation", runner.val_dataloader.dataset.frame_keys())

    def before_test_epoch(self, runner: CrowdRunner) -> None:
        codec, style = getattr(getattr(runner.estimator, "head", None), "codec", None), MapStyle()
        if isinstance(codec, DensityCodec):
            style = MapStyle(codec.quantity == "part_volume", codec.sigma, codec.radius)
        self._share_means(runner.test_loop, runner, map_style=style)

    @staticmethod
    def _share_means(loop: Any, runner: CrowdRunner, **more: Any) -> None:
        means = runner.record.get("mean_volumes", {})
        loop.evaluator.dataset_meta = loop.dataloader.dataset.metainfo | means | more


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
