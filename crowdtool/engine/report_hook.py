"""What a test writes: its report and, if asked, its predictions, submission and pictures."""

import re
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.dist import all_gather_object, is_main_process
from mmengine.hooks import Hook

from crowdtool.engine.config import fingerprint
from crowdtool.engine.runner import CrowdRunner, gather_in_order
from crowdtool.errors import InputError
from crowdtool.evaluation import exposure
from crowdtool.evaluation.cost import count_parameters, measure_cost
from crowdtool.evaluation.metrics import GroundMetric
from crowdtool.evaluation.predictions import check_suffix, plain_prediction, write_predictions
from crowdtool.evaluation.regions import within_region
from crowdtool.evaluation.submission import Submission
from crowdtool.io.images import write_jpeg
from crowdtool.registry import HOOKS
from crowdtool.structures import Prediction, RigSample
from crowdtool.visualization.samples import draw_result

WORST_FRAMES = 6  # that a report shows
SHARED_FRAMES = 4  # on which `crowdtool report` draws methods side by side
_BULKY = ("cfg", exposure.RECORD_KEY)  # of a training record


@HOOKS.register_module()
class ReportHook(Hook):
    """Writes report.{json,md,html} after a test and, with `show_dir`, every frame's overlay.

    A split without labels is predicted but not scored, and has no report.
    """

    def __init__(self, show_dir: str | None = None) -> None:
        self.show_dir = show_dir

    def before_test(self, runner: CrowdRunner) -> None:
        self.seconds_per_frame: list[float] = []
        self.labelled = runner.test_dataloader.dataset.metainfo["labelled"]
        if not self.labelled:
            writers = (isinstance(hook, PredictionsHook | SubmissionHook) for hook in runner.hooks)
            if not (self.show_dir or any(writers)):
                raise InputError(
                    "This test split has no labels to score. Write its predictions with --format "
                    "or --out."
                )
            runner.test_evaluator.metrics.clear()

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
        return draw_result(
            within_region(sample), matchers[0].match(sample)[0] if matchers else None
        )

    @torch.no_grad()
    def after_test(self, runner: CrowdRunner) -> None:
        if not (self.labelled and is_main_process()):
            return
        from crowdtool.evaluation import report  # loads matplotlib

        dataset, model = runner.test_dataloader.dataset, runner.estimator
        predictor, evaluator = runner.predictor, runner.cfg.get("test_evaluator")
        evaluator = evaluator if isinstance(evaluator, list | tuple) else [evaluator]
        device = next(model.parameters()).device
        content = report.summarize(runner.test_evaluator.metrics, dataset.metainfo["size_bins"]) | {
            "config": Path(runner.cfg.filename or "").name,
            "checkpoint": Path(runner.cfg.get("load_from") or "").name,
            "protocol": dataset.metainfo,
            "inference": predictor.method,
            "training": {k: v for k, v in runner.record.items() if k not in _BULKY},
            "used_for": exposure.count_used(runner.record, dataset.frame_keys()),
            "evaluator": [own for own in evaluator if isinstance(own, dict)],
            "parameters": count_parameters(model),
            "recipe": fingerprint(runner.cfg, ("model", "test_evaluator")),
            **measure_cost(model, partial(predictor.counted_step, [dataset[0]])),
            "seconds_per_frame": float(np.median(self.seconds_per_frame)),
            "device": torch.cuda.get_device_name(device)
            if device.type == "cuda"
            else f"{device.type.upper()}, {torch.get_num_threads()} threads",
        }
        worst = report.worst_frames(content, WORST_FRAMES)
        shared = report.frames_by_crowd(content, SHARED_FRAMES)
        drawn = {
            i: self._draw(predictor.test_step([dataset[i]])[0], runner) for i in {*worst, *shared}
        }
        overlays = ({index: drawn[index] for index in own} for own in (worst, shared))
        report.write(Path(runner.work_dir), content, *overlays)
        for caution in exposure.cautions(content):
            runner.logger.warning(caution)
        runner.logger.info(f"The report is {Path(runner.work_dir, 'report.html')}")


class PredictionsHook(Hook):
    """Writes every frame's prediction to `out`, a .json or .pkl file."""

    def __init__(self, out: str | Path) -> None:
        self.out = check_suffix(Path(out).expanduser())
        self.frames: list[dict[str, Any]] = []

    def after_test_iter(self, runner: CrowdRunner, *_: Any, outputs: Any = None, **__: Any) -> None:
        self.frames += (plain_prediction(within_region(sample), self.out) for sample in outputs)

    def after_test_epoch(self, runner: CrowdRunner, metrics: Any = None) -> None:
        frames = gather_in_order(self.frames, runner.test_dataloader)
        if is_main_process():
            write_predictions(self.out, frames)
            runner.logger.info(f"The predictions are in {self.out}")


class SubmissionHook(Hook):
    """Writes `folder`/submission.txt in one of a benchmark's formats."""

    def __init__(self, kind: str, folder: str | Path) -> None:
        self.submission, self.folder = Submission(kind), Path(folder).expanduser()

    def before_test(self, runner: CrowdRunner) -> None:
        self.submission.mirrored = getattr(runner.test_dataloader.dataset, "mirrored", False)
        self.folder.mkdir(parents=True, exist_ok=True)  # so that a bad path fails at once

    def after_test_iter(self, runner: CrowdRunner, *_: Any, outputs: Any = None, **__: Any) -> None:
        for sample in map(within_region, outputs):
            found = sample.prediction or Prediction()
            number = self.submission.number(sample.source, None, isinstance(sample, RigSample))
            if isinstance(sample, RigSample):
                self.submission.add(number, sample.source, found.count, found.points, sample.ground)
            else:
                points = None if found.points is None else found.points / sample.scale
                self.submission.add(number, sample.source, found.count, points)

    def after_test_epoch(self, runner: CrowdRunner, metrics: Any = None) -> None:
        for other in all_gather_object(self.submission):
            self.submission.join(other)
        if is_main_process():
            path, frames = self.submission.write(self.folder), len(self.submission.entries)
            runner.logger.info(f"The submission for {frames:,} frames is {path}")
