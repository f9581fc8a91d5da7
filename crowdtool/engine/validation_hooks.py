"""How sure a point must be, as chosen on validation."""

from dataclasses import replace
from typing import Any

import numpy as np
from mmengine.hooks import Hook

from crowdtool.engine.checkpoint_hook import leading_hook
from crowdtool.engine.runner import CrowdRunner, gather_in_order
from crowdtool.errors import InputError, check_choice
from crowdtool.models.threshold import Threshold
from crowdtool.registry import HOOKS
from crowdtool.structures import RigSample, Sample


def _without_pixels(sample: Sample) -> Sample:
    if isinstance(sample, RigSample):
        return replace(sample, views=[])
    return replace(sample, image=sample.image[..., :0].copy())  # which keeps its size


@HOOKS.register_module()
class ThresholdHook(Hook):
    """Sets a model's `threshold=None` to what scores best on the checkpoint's metric.

    Validation then reports that score, and checkpoints keep the threshold.
    """

    priority = "HIGHEST"  # before any hook reads the scores

    def before_val_epoch(self, runner: CrowdRunner) -> None:
        parts = runner.estimator.modules()
        self.free = [m for m in parts if isinstance(m, Threshold) and m.fixed is None]
        self.samples: list[Any] = []
        self.before = [threshold.value for threshold in self.free]
        for threshold in self.free:
            threshold.tuned.fill_(threshold.lowest)

    def after_val_iter(self, runner: CrowdRunner, *_: Any, outputs: Any = None, **__: Any) -> None:
        self.samples += map(_without_pixels, outputs if self.free else ())

    def after_val_epoch(self, runner: CrowdRunner, metrics: Any = None) -> None:
        samples = gather_in_order(self.samples, runner.val_dataloader)
        if not samples or samples[0].prediction.scores is None:  # such as with true boxes
            for threshold, value in zip(self.free, self.before):
                threshold.tuned.fill_(value)
            return
        hook = leading_hook(runner)
        if hook is None or not hook.goals:
            raise InputError(
                "A threshold of None is tuned on the checkpoint's metric. Set "
                "default_hooks.checkpoint.save_best, or give the threshold a value."
            )
        metric, sign = next(iter(hook.goals.items()))
        check_choice("checkpoint metric", metric, metrics)

        def scores_at(threshold: float) -> dict[str, float]:
            kept = [replace(s, prediction=s.prediction.above(threshold)) for s in samples]
            return {k: v for m in runner.val_evaluator.metrics for k, v in m.score(kept).items()}

        pooled = np.concatenate([[self.free[0].lowest], *(s.prediction.scores for s in samples)])
        low, high = pooled.min(), pooled.max()
        for _ in range(2):  # coarse, then fine around the best
            values = np.geomspace(low, high, 13)
            tried = [scores_at(value) for value in values]
            best = int(np.argmin([sign * scores[metric] for scores in tried]))
            low, high = values[max(best - 1, 0)], values[min(best + 1, len(values) - 1)]
        metrics.clear()  # a score that is undefined at this threshold must not linger
        metrics.update(tried[best], threshold=float(values[best]))
        for threshold in self.free:
            threshold.tuned.fill_(values[best])
