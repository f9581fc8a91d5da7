"""Gauge on a user's own clicked images, from a folder to a weights file."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from crowdtool.apis.export import export_weights
from crowdtool.apis.inferencer import CrowdInferencer
from crowdtool.engine.checkpoints import LAST
from crowdtool.engine.config import load_config
from crowdtool.engine.run import train
from crowdtool.errors import InputError
from crowdtool.io.weights import read_weights
from crowdtool.registry import DATASETS

# The first steps at the full learning rate swing every count by a tenth or more. A run shorter
# than this would end before that has settled, so its rate is lowered in proportion.
SETTLING_STEPS = 25


class Outcome(NamedTuple):
    weights: Path | None  # None if training made the held-out error worse
    held_out: int  # images
    mae_before: float
    mae_after: float


def _is_gauge(model: dict[str, Any]) -> bool:
    kind = model["type"], model["head"]["type"]
    return kind in {("PeopleEstimator", "PeopleHead"), ("ImageEstimator", "GaugeHead")}


def _count_error(weights: Path, samples: Any) -> float:
    gauge: Any = CrowdInferencer(weights)
    return float(np.mean([abs(gauge(sample)[0].count - sample.labels.count) for sample in samples]))


def finetune(
    folder: Path,
    out: Path,
    model: str = "gauge",
    labels: Path | None = None,
    label: str | None = None,
    steps: int = 300,
    overrides: dict[str, Any] | None = None,
) -> Outcome:
    """Fine-tune Gauge on a folder of images whose heads are clicked.

    Train in `out`, and write `out`/weights.safetensors unless it is worse than `model`.
    """
    start, weights = read_weights(model), out / "weights.safetensors"
    if not _is_gauge(start.about["model"]) or steps < 1:
        raise InputError("Fine-tuning needs a single-image Gauge model, and at least one step.")
    if weights.exists():
        raise InputError(f"{weights} exists. Delete it, or use another --out.")
    own = {"data_root": str(folder), "own.labels": labels and str(labels), "own.label": label}
    run = {
        "model": start.about["model"] | {"_delete_": True},
        "load_from": str(start.path),
        "work_dir": str(out),
    }
    config = load_config("gauge/finetune", own | run | (overrides or {}))
    config.train_dataloader.sampler.epoch_size = steps * config.train_dataloader.batch_size
    if "optim_wrapper.optimizer.lr" not in (overrides or {}):
        config.optim_wrapper.optimizer.lr *= min(1, steps / SETTLING_STEPS)
    # Bad labels stop it here. The images are judged at their own size, as `predict` sees them.
    held_out = DATASETS.build(config.test_dataloader.dataset | {"max_side": None})
    train(config)
    with TemporaryDirectory(prefix=".", dir=out) as unjudged:
        export_weights(config, out / LAST, trained := Path(unjudged, weights.name), like=start)
        before, after = (_count_error(path, held_out) for path in (start.path, trained))
        kept = trained.replace(weights) if after <= before else None
    return Outcome(kept, len(held_out), before, after)
