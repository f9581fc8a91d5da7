from collections.abc import Sequence
from pathlib import Path
from typing import Any

from crowdtool.datasets import SynMVCrowd
from crowdtool.evaluation.metrics import Frame, FrameMetric
from crowdtool.evaluation.scores import Scores
from crowdtool.registry import DATASETS, METRICS
from crowdtool.structures import Prediction


@DATASETS.register_module()
class CompassRigs(SynMVCrowd):
    """Only the first four cameras of each scene, which stand at the points of the compass."""

    def list_views(self, frame: Path) -> list[int]:
        return super().list_views(frame)[:4]


@METRICS.register_module()
class WorstUndercount(FrameMetric):
    """The most people that were missed in any frame."""

    default_prefix, title = "undercount", "Undercount (people)"

    def measure(self, sample: Any, prediction: Prediction) -> Frame:
        return {"missed": sample.labels.count - self.needs(prediction.count, "a count")}

    def summarize(self, frames: Sequence[Frame]) -> dict[str, Scores]:
        return {"": {"worst": max(0.0, *(frame["missed"] for frame in frames))}}
