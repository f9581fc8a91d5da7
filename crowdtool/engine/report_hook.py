"""What a test writes: its report and, if asked, its predictions and pictures."""

import re
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.dist import is_main_process
from mmengine.hooks import Hook

from crowdtool.engine.config import fingerprint
from crowdtool.engine.runner import CrowdRunner, gather_in_order
from crowdtool.evaluation.cost import count_parameters, measure_cost
from crowdtool.evaluation.metrics import GroundMetric
from crowdtool.evaluation.predictions import check_suffix, plain_prediction, write_predictions
from crowdtool.io.images import write_jpeg
from crowdtool.registry import HOOKS
from crowdtool.visualization.samples import draw_result

WORST_FRAMES = 6  # that a report shows


@HOOKS.register_module()
class ReportHook(Hook):
    """Writes report.{json,md,html} after a test and, with `show_dir`, every frame's overlay."""

    def __init__(self, show_dir: str | None = None) -> None:
        self.show_dir = show_dir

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
        predictor = runner.predictor
        device = next(model.parameters()).device
        content = report.summarize(runner.test_evaluator.metrics, dataset.metainfo["size_bins"]) | {
            "config": Path(runner.cfg.filename or "").name,
            "checkpoint": Path(runner.cfg.get("load_from") or "").name,
            "protocol": dataset.metainfo,
            "inference": predictor.method,
            "training": {key: value for key, value in runner.record.items() if key != "cfg"},
            "parameters": count_parameters(model),
            "recipe": fingerprint(runner.cfg, ("model", "test_evaluator")),
            **measure_cost(model, partial(predictor.counted_step, [dataset[0]])),
            "seconds_per_frame": float(np.median(self.seconds_per_frame)),
            "device": torch.cuda.get_device_name(device)
            if device.type == "cuda"
            else f"{device.type.upper()}, {torch.get_num_threads()} threads",
        }
        worst = report.worst_frames(content, WORST_FRAMES)
        overlays = {i: self._draw(predictor.test_step([dataset[i]])[0], runner) for i in worst}
        report.write(Path(runner.work_dir), content, overlays)
        runner.logger.info(f"The report is {Path(runner.work_dir, 'report.html')}")


class PredictionsHook(Hook):
    """Writes every frame's prediction to `out`, a .json or .pkl file."""

    def __init__(self, out: str | Path) -> None:
        self.out = check_suffix(Path(out).expanduser())
        self.frames: list[dict[str, Any]] = []

    def after_test_iter(self, runner: CrowdRunner, *_: Any, outputs: Any = None, **__: Any) -> None:
        self.frames += (plain_prediction(sample, self.out) for sample in outputs)

    def after_test_epoch(self, runner: CrowdRunner, metrics: Any = None) -> None:
        frames = gather_in_order(self.frames, runner.test_dataloader)
        if is_main_process():
            write_predictions(self.out, frames)
            runner.logger.info(f"The predictions are in {self.out}")
