"""Hooks that keep the training record, save checkpoints and write the test report."""

import math
import re
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.dist import all_gather_object, is_main_process
from mmengine.hooks import Hook

from crowdtool.engine.checkpoints import check_meaning
from crowdtool.engine.config import fingerprint
from crowdtool.engine.runner import CrowdRunner
from crowdtool.errors import InputError, check_choice
from crowdtool.evaluation.cost import measure_cost
from crowdtool.evaluation.metrics import GroundMetric
from crowdtool.images import write_jpeg
from crowdtool.registry import HOOKS
from crowdtool.visualization.samples import draw_result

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


def gather_validated(own: list[Any], runner: CrowdRunner) -> list[Any]:
    """Every process's items in the dataset's order, without those repeated to even them out."""
    in_order = [item for turn in zip(*all_gather_object(own)) for item in turn]
    return in_order[: len(runner.val_dataloader.dataset)]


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
class IntervalHook(Hook):
    """Calibrates a `GaugeHead`'s intervals after each validation, by split conformal prediction.

    Real frames, which have no volumes, and simulated ones must each reach the `coverage`.
    """

    def __init__(self, coverage: float = 0.9) -> None:
        self.coverage = coverage

    def before_val_epoch(self, runner: CrowdRunner) -> None:
        self.misses: list[tuple[float, float]] = []  # errors, in halves of the present interval

    def after_val_iter(self, runner: CrowdRunner, *_: Any, outputs: Any = None, **__: Any) -> None:
        for sample in outputs:
            found, truth = sample.prediction, sample.labels
            count = abs(truth.count - found.count) / (found.count_interval[1] - found.count)
            error_l = np.nan if truth.volume_l is None else abs(truth.volume_l - found.volume_l)
            self.misses.append((count, error_l / (found.volume_interval_l[1] - found.volume_l)))

    def _factor(self, misses: np.ndarray) -> float:
        rank = min(math.ceil(self.coverage * (len(misses) + 1)), len(misses))
        return max(float(np.sort(misses)[rank - 1]), 1e-3)

    def after_val_epoch(self, runner: CrowdRunner, metrics: Any = None) -> None:
        counts, volumes = np.array(gather_validated(self.misses, runner)).T
        weighed, margins = ~np.isnan(volumes), runner.estimator.head.margins
        groups = filter(len, (counts[weighed], counts[~weighed]))
        widen = widen_volume = max(map(self._factor, groups))
        if weighed.any():  # on real frames, volume is as much less sure as the count is
            widen_volume *= self._factor(volumes[weighed]) / self._factor(counts[weighed])
        margins *= margins.new_tensor([widen, widen_volume])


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


@HOOKS.register_module()
class ReportHook(Hook):
    """Writes report.{json,md,html} after a test and, with `show_dir`, every frame's overlay."""

    def __init__(self, worst_frames: int = 6, show_dir: str | None = None) -> None:
        self.worst_frames, self.show_dir = worst_frames, show_dir

    def before_test(self, runner: CrowdRunner) -> None:
        self.seconds_per_frame: list[float] = []

    def before_test_iter(self, runner: CrowdRunner, *_: Any, **__: Any) -> None:
        self.started = time.perf_counter()

    def after_test_iter(self, runner: CrowdRunner, *_: Any, outputs: Any = None, **__: Any) -> None:
        self.seconds_per_frame.append((time.perf_counter() - self.started) / len(outputs))
        for sample in outputs if self.show_dir else ():
            name = re.sub(r"[^\w-]+", "_", sample.source.removesuffix(".jpg"))
            write_jpeg(Path(str(self.show_dir), f"{name}.jpg"), self._draw(sample, runner))

    @staticmethod
    def _draw(sample: Any, runner: CrowdRunner) -> np.ndarray:
        matchers = [m for m in runner.test_evaluator.metrics if isinstance(m, GroundMetric)]
        return draw_result(sample, matchers[0].match(sample)[0] if matchers else None)

    @torch.no_grad()
    def after_test(self, runner: CrowdRunner) -> None:
        if not is_main_process():
            return
        from crowdtool.evaluation import report  # loads matplotlib

        dataset, model = runner.test_dataloader.dataset, runner.estimator
        device = next(model.parameters()).device
        content = report.summarize(runner.test_evaluator.metrics, dataset.metainfo["size_bins"]) | {
            "config": Path(runner.cfg.filename or "").name,
            "checkpoint": Path(runner.cfg.get("load_from") or "").name,
            "protocol": dataset.metainfo,
            "training": {key: value for key, value in runner.record.items() if key != "cfg"},
            "parameters": sum(parameter.numel() for parameter in model.parameters()),
            "recipe": fingerprint(runner.cfg, ("model", "test_evaluator")),
            **measure_cost(partial(model.test_step, [dataset[0]])),
            "seconds_per_frame": float(np.median(self.seconds_per_frame)),
            "device": torch.cuda.get_device_name(device)
            if device.type == "cuda"
            else f"{device.type.upper()}, {torch.get_num_threads()} threads",
        }
        worst = report.worst_frames(content, self.worst_frames)
        overlays = {i: self._draw(model.test_step([dataset[i]])[0], runner) for i in worst}
        report.write(Path(runner.work_dir), content, overlays)
        runner.logger.info(f"The report is {Path(runner.work_dir, 'report.html')}")
