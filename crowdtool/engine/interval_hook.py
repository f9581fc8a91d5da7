"""How wide Gauge's intervals must be, as fitted on validation."""

import math
from typing import Any

import numpy as np
from mmengine.hooks import Hook

from crowdtool.datasets import Mixed
from crowdtool.engine.runner import CrowdRunner, gather_in_order
from crowdtool.models import PeopleHead
from crowdtool.readout.intervals import count_spread
from crowdtool.registry import HOOKS

COVERAGE = 0.9  # what `Prediction` promises of its intervals


def _conformal(misses: np.ndarray) -> float:
    rank = min(math.ceil(COVERAGE * (len(misses) + 1)), len(misses))
    return max(float(np.sort(misses)[rank - 1]), 1e-3)


def _misses(sample: Any) -> tuple[float, float]:
    """The errors of count and volume, in halves of the present interval."""
    found, truth = sample.prediction, sample.labels
    count = abs(truth.count - found.count) / (found.count_interval[1] - found.count)
    error_l = np.nan if truth.volume_l is None else abs(truth.volume_l - found.volume_l)
    return count, error_l / (found.volume_interval_l[1] - found.volume_l)


def _widenings(misses: np.ndarray) -> tuple[float, float]:
    """Real frames, which have no volumes, and simulated ones must each reach the `COVERAGE`."""
    counts, volumes = misses.T
    weighed = ~np.isnan(volumes)
    widen = max(map(_conformal, filter(len, (counts[weighed], counts[~weighed]))))
    if not weighed.any():
        return widen, widen
    # On real frames, volume is as much less sure as the count is.
    return widen, widen * _conformal(volumes[weighed]) / _conformal(counts[weighed])


def _errors(sample: Any) -> tuple[float, ...]:
    """The count's error, its noise and bias, and the error of the mean volume in spreads."""
    found, truth, size_miss = sample.prediction, sample.labels, np.nan
    if truth.body_volume_l is not None and truth.count and len(found.points):
        ratio = found.bodies.volume_l.mean() / truth.body_volume_l[truth.head_visible].mean()
        size_miss = abs(1 / ratio - 1) / found.bodies.crowd_spread
    return abs(truth.count - found.count), *found.uncertainty[:2].sum((1, 2)).tolist(), size_miss


def count_margins(
    errors: np.ndarray, noise: np.ndarray, bias: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """The margins of noise and of bias at which the `weights` of held truths reach `COVERAGE`.

    Their ratio is that under which the errors are likeliest.
    """
    ratios = np.geomspace(0.125, 8, 25)
    spreads = count_spread(noise, ratios[:, None] * bias)
    misses = errors / spreads
    best = np.argmin(np.log(misses @ weights + 1e-9) + np.log(spreads) @ weights)
    margin = np.quantile(misses[best], COVERAGE, weights=weights, method="inverted_cdf")
    return max(margin, 1e-3) * np.array([1, ratios[best]])


@HOOKS.register_module()
class IntervalHook(Hook):
    """Calibrates the `margins` of any of Gauge's heads after each validation."""

    def before_val_epoch(self, runner: CrowdRunner) -> None:
        self.rows: list[tuple[float, ...]] = []

    def after_val_iter(self, runner: CrowdRunner, *_: Any, outputs: Any = None, **__: Any) -> None:
        measure = _errors if isinstance(runner.estimator.head, PeopleHead) else _misses
        self.rows += map(measure, outputs)

    def after_val_epoch(self, runner: CrowdRunner, metrics: Any = None) -> None:
        rows, head = (
            np.array(gather_in_order(self.rows, runner.val_dataloader)),
            runner.estimator.head,
        )
        if not isinstance(head, PeopleHead):
            head.margins *= head.margins.new_tensor(_widenings(rows))
            return
        # Every kind of picture weighs the same, however many of it there are.
        dataset = runner.val_dataloader.dataset
        sizes = np.diff(dataset.starts) if isinstance(dataset, Mixed) else np.array([len(rows)])
        errors, noise, bias, size_misses = rows.T
        weights = np.repeat(1 / sizes / len(sizes), sizes)
        head.margins[:2] = head.margins.new_tensor(count_margins(errors, noise, bias, weights))
        if np.isfinite(size_misses).any():
            head.margins[3] = _conformal(size_misses[np.isfinite(size_misses)])
