"""Metrics: each measures one frame at a time, and summarises any set of frames."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from mmengine.evaluator import BaseMetric

from crowdtool.errors import InputError
from crowdtool.evaluation import sizes
from crowdtool.evaluation.matching import match_nearest, match_points
from crowdtool.evaluation.regions import within_region
from crowdtool.evaluation.scores import Scores, detection_scores, error_scores, ground_scores
from crowdtool.evaluation.volume_errors import error_tables, measure_errors
from crowdtool.models.spacing import spacing
from crowdtool.registry import METRICS
from crowdtool.structures import CrowdSample, Prediction, Sample

Frame = dict[str, Any]


class FrameMetric(BaseMetric):
    """The base of metrics that measure each frame, and then summarize all of them.

    Keeps the last evaluation's `frames`, which reports split by crowd size.
    """

    default_prefix: str
    title: str  # heads the metric's table

    def __init__(self) -> None:
        super().__init__()
        self.frames: list[Frame] = []

    @abstractmethod
    def measure(self, sample: Sample, prediction: Prediction) -> Frame:
        """Plain numbers for one frame."""

    @abstractmethod
    def summarize(self, frames: Sequence[Frame]) -> dict[str, Scores]:
        """Scores by row name; "" names the model's own row."""

    def analyse(self, frames: Sequence[Frame]) -> dict[str, sizes.Rows]:
        """Further tables for a report, by title. Runs are compared by each one's last column."""
        return {}

    def process(self, data_batch: Any, data_samples: Sequence[Sample]) -> None:  # type: ignore[override]
        self.results += map(self._frame, data_samples)

    def _frame(self, sample: Sample) -> Frame:
        frame, sample = {"source": sample.source, "people": sample.human_num}, within_region(sample)
        return frame | self.measure(sample, self.needs(sample.prediction, "a prediction"))

    def score(self, samples: Sequence[Sample]) -> dict[str, float]:
        """What evaluating these samples would give."""
        scores = self.compute_metrics([self._frame(sample) for sample in samples])
        return {f"{self.prefix}/{name}": value for name, value in scores.items()}

    def compute_metrics(self, results: list[Frame]) -> dict[str, float]:
        self.frames = list(results)
        return {
            f"{row}/{name}".lstrip("/"): value
            for row, scores in self.summarize(results).items()
            for name, value in scores.items()
            if value is not None
        }

    def needs(self, value: Any, what: str) -> Any:
        if value is None:
            raise InputError(f"{type(self).__name__} needs {what}. Remove it from the evaluators.")
        return value

    def heads_in_file(self, sample: Sample, prediction: Prediction) -> tuple[Any, Any]:
        """The true and the predicted heads, in the pixels of the image file."""
        scale = self.needs(getattr(sample, "scale", None), "single images")
        found = self.needs(prediction.points, "a model that finds heads")
        return sample.labels.weighted_points("count")[0] / scale, found / scale


def column(frames: Sequence[Frame], key: str) -> list[Any]:
    return [frame[key] for frame in frames]


def _interval_scores(frames: Sequence[Frame], total: str) -> Scores:
    """How often the intervals hold the truth, and their mean width. Empty without intervals."""
    if not all(intervals := column(frames, f"{total}_interval")):
        return {}
    (low, high), truth = np.array(intervals).T, column(frames, f"true_{total}")
    return {
        "coverage": float(((low <= truth) & (truth <= high)).mean()),
        "interval_width": float((high - low).mean()),
    }


@METRICS.register_module()
class VolumeMetric(FrameMetric):
    """Volume errors, always beside those of the true count times the mean training volume.

    A model that only counts is scored as its count times the mean volume per counted head.
    In a test of single images, it also works out where the error comes from.
    """

    default_prefix = "volume"
    title = "Volume (litres)"

    def _mean(self, name: str) -> float:
        means = self.dataset_meta or {}
        return self.needs(means.get(name), "a model trained on people with volume labels")

    def _predicted_l(self, prediction: Prediction) -> float:
        if prediction.volume_l is not None:
            return prediction.volume_l
        return self.needs(prediction.count, "a count") * self._mean("litres_per_head")

    def measure(self, sample: Sample, prediction: Prediction) -> Frame:
        frame = {
            "true_volume": self.needs(sample.labels.volume_l, "a dataset with volume labels"),
            "predicted_volume": (total_l := self._predicted_l(prediction)),
            "volume_interval": prediction.volume_interval_l,
        }
        style = (self.dataset_meta or {}).get("map_style")  # which validation goes without
        placed = prediction.heat is not None or prediction.points is not None
        if style and placed and isinstance(sample, CrowdSample):
            errors = measure_errors(sample.labels, prediction, total_l, style, sample.scale)
            frame["volume_errors"] = errors
        return frame

    def analyse(self, frames: Sequence[Frame]) -> dict[str, sizes.Rows]:
        if not all("volume_errors" in frame for frame in frames):
            return {}
        return error_tables(column(frames, "volume_errors"), column(frames, "people"))

    def summarize(self, frames: Sequence[Frame]) -> dict[str, Scores]:
        truth, people = column(frames, "true_volume"), column(frames, "people")
        from_count = [count * self._mean("litres_per_person") for count in people]
        return {
            "": error_scores(truth, column(frames, "predicted_volume"), people)
            | {"mean_truth": sum(truth) / len(truth)}
            | _interval_scores(frames, "volume"),
            "true_count_x_mean": error_scores(truth, from_count, people),
        }


@METRICS.register_module()
class PersonVolumeMetric(VolumeMetric):
    """ANTHROPOS-V's score on CrowdHuman, which has no volumes.

    It is the mean over frames of the predicted litres per labelled person, less `population_l`.
    """

    title = "Volume per person (litres)"

    def __init__(self, population_l: float) -> None:
        super().__init__()
        self.population_l = population_l

    def measure(self, sample: Sample, prediction: Prediction) -> Frame:
        return {"predicted_volume": self._predicted_l(prediction)}

    def summarize(self, frames: Sequence[Frame]) -> dict[str, Scores]:
        each_l = [f["predicted_volume"] / f["people"] for f in frames if f["people"]]
        return {"": {"excess": float(np.mean(each_l)) - self.population_l if each_l else None}}


@METRICS.register_module()
class CountMetric(FrameMetric):
    """The errors of the count of people."""

    default_prefix = "count"
    title = "Count (people)"

    def measure(self, sample: Sample, prediction: Prediction) -> Frame:
        count = self.needs(prediction.count, "a model that counts")
        return {
            "true_count": sample.labels.count,
            "predicted_count": count,
            "count_interval": prediction.count_interval,
        }

    def summarize(self, frames: Sequence[Frame]) -> dict[str, Scores]:
        truth = column(frames, "true_count")
        scores = error_scores(truth, column(frames, "predicted_count"))
        return {
            "": scores | {"mean_truth": sum(truth) / len(truth)} | _interval_scores(frames, "count")
        }


@METRICS.register_module()
class LocalizationMetric(FrameMetric):
    """Largest one-to-one matching of heads within each radius, in the image file's pixels."""

    default_prefix = "localization"
    title = "Localization (fractions)"

    def __init__(self, radii_px: Sequence[float] = (8, 16)) -> None:
        super().__init__()
        self.radii_px = radii_px

    def measure(self, sample: Any, prediction: Prediction) -> Frame:
        truth, found = self.heads_in_file(sample, prediction)
        matched = match_points(truth, found, self.radii_px)
        boxes = sizes.boxes_px(sample.labels[sample.labels.head_visible])
        size_px = spacing(truth) if boxes is None else sizes.long_sides(boxes / sample.scale)
        bins = sizes.bin_of(size_px, sizes.SIZE_BINS_PX)
        by_size = sizes.group_sums(bins, sizes.SIZE_NAMES, *matched)
        frame = {"heads": len(truth), "points": len(found), "hits": matched.sum(1).tolist()}
        return frame | {"hits_by_spacing" if boxes is None else "hits_by_size": by_size}

    def analyse(self, frames: Sequence[Frame]) -> dict[str, sizes.Rows]:
        radii = [f"within_{radius}_px" for radius in self.radii_px]
        kinds = {"size": "the size of the person", "spacing": "the distance to neighbours"}
        return {
            f"Recall by {words} (fractions)": sizes.recall_rows(
                sizes.pooled((f.get(f"hits_by_{key}", {}) for f in frames), sizes.SIZE_NAMES), radii
            )
            for key, words in kinds.items()
        }

    def summarize(self, frames: Sequence[Frame]) -> dict[str, Scores]:
        points, heads = sum(column(frames, "points")), sum(column(frames, "heads"))
        return {
            f"within_{radius}_px": detection_scores(sum(hits), points, heads)
            for radius, hits in zip(self.radii_px, zip(*column(frames, "hits")))
        }


@METRICS.register_module()
class GroundMetric(FrameMetric):
    """MODA, MODP, precision, recall and F1 of positions at most `radius_m` apart."""

    default_prefix = "ground"

    def __init__(self, radius_m: float = 0.5) -> None:
        super().__init__()
        self.radius_m, self.title = radius_m, f"Positions within {radius_m:g} m (percent)"

    def match(self, sample: Sample) -> tuple[np.ndarray, np.ndarray]:
        """See `match_nearest`."""
        found = self.needs(
            sample.prediction and sample.prediction.points, "a model that finds people"
        )
        return match_nearest(sample.labels.weighted_points("count")[0], found, self.radius_m)

    def measure(self, sample: Sample, prediction: Prediction) -> Frame:
        distances_m = self.match(sample)[1]
        return {
            "tp": len(distances_m),
            "fp": len(self.needs(prediction.points, "points")) - len(distances_m),
            "fn": sample.labels.count - len(distances_m),
            "closeness": float((1 - distances_m / self.radius_m).sum()),
        }

    def summarize(self, frames: Sequence[Frame]) -> dict[str, Scores]:
        tp, fp, fn, closeness = (
            sum(column(frames, key)) for key in ("tp", "fp", "fn", "closeness")
        )
        return {"": ground_scores(tp, closeness, tp + fp, tp + fn)}


@METRICS.register_module()
class ViewCountMetric(CountMetric):
    """Head counts summed over a rig's views, for a model that is only pre-trained on them."""

    title = "Heads in the views"

    def process(self, data_batch: Any, data_samples: Sequence[Any]) -> None:  # type: ignore[override]
        for sample in data_samples:
            views = [self.measure(v, self.needs(v.prediction, "image_only")) for v in sample.views]
            totals = {key: sum(column(views, key)) for key in ("true_count", "predicted_count")} | {
                "count_interval": None
            }
            self.results.append({"source": sample.source, "people": sample.human_num} | totals)
