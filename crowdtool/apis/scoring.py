"""A test of exactly what `CrowdInferencer` and `crowdtool predict` return."""

import copy
from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from mmengine.config import Config

from crowdtool.apis.inferencer import CrowdInferencer
from crowdtool.engine.config import building
from crowdtool.engine.run import runner_for_test
from crowdtool.evaluation.predictor import Predictor, Step
from crowdtool.structures import Prediction, Sample


def _as_stored(dataset: dict[str, Any]) -> None:
    """`predict` gets each image at the size of its file."""
    for part in dataset.get("parts", {}).values():
        _as_stored(part)
    if "parts" not in dataset:
        dataset.update(enlarge=1.0, max_side=None, short_side=None)


def _step(inferencer: CrowdInferencer) -> Step:
    def predict(samples: Sequence[Sample]) -> list[Sample]:
        results = inferencer([sample.without_labels() for sample in samples])
        found = ({f.name: getattr(r, f.name) for f in fields(Prediction)} for r in results)
        return [replace(s, prediction=Prediction(**own)) for s, own in zip(samples, found)]

    return predict


def score_predict(
    config: Config,
    model: str | Path,
    show_dir: str | None = None,
    *,
    out: str | Path | None = None,
    scale: float | None = None,
    runtime: str | None = None,
    submission: str | None = None,
) -> dict[str, Any]:
    """Like `engine.run.test`, for a packaged model, a weights file or a checkpoint.

    The config gives the test data and the metrics; its own model is not used.
    """
    config = copy.deepcopy(config)
    device = config.device = config.get("device") or "cpu"  # as `predict` does
    inferencer = CrowdInferencer(model, device, runtime, scale)
    # A report counts parameters and FLOPs in torch.
    in_torch = inferencer if inferencer.network else CrowdInferencer(model, device, "torch", scale)
    if config.get("test_dataloader"):
        _as_stored(config.test_dataloader.dataset)
    method = f"as predict ({inferencer.runtime}{f', scale {scale:g}' if scale else ''})"
    with building(config):
        runner = runner_for_test(config, model, show_dir, out, submission)
        runner.predict_with(Predictor(in_torch.network, _step(inferencer), method, _step(in_torch)))
        runner.record = dict(inferencer.weights.about["record"])
        return runner.test()
