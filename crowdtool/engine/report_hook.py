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
from crowdtool.engine.runner import CrowdRunner
from crowdtool.evaluation.cost import measure_cost
from crowdtool.evaluation.metrics import GroundMetric
from crowdtool.io.images import write_jpeg
from crowdtool.registry import HOOKS
from crowdtool.visualization.samples import draw_result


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
            **measure_cost(model, partial(model.test_step, [dataset[0]])),
            "seconds_per_frame": float(np.median(self.seconds_per_frame)),
            "device": torch.cuda.get_device_name(device)
            if device.type == "cuda"
            else f"{device.type.upper()}, {torch.get_num_threads()} threads",
        }
        worst = report.worst_frames(content, self.worst_frames)
        overlays = {i: self._draw(model.test_step([dataset[i]])[0], runner) for i in worst}
        report.write(Path(runner.work_dir), content, overlays)
        runner.logger.info(f"The report is {Path(runner.work_dir, 'report.html')}")
