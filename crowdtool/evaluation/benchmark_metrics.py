"""Metrics that particular benchmarks and papers brought in: GAME, nAP and NWPU-Crowd's radii."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from crowdtool.errors import InputError
from crowdtool.evaluation import sizes
from crowdtool.evaluation.matching import match_points, match_ranked
from crowdtool.evaluation.metrics import Frame, FrameMetric, column
from crowdtool.evaluation.regions import map_by_block, points_by_block
from crowdtool.evaluation.scores import Scores, average_precision, detection_scores
from crowdtool.evaluation.submission import whole_pixels
from crowdtool.models.spacing import spacing
from crowdtool.registry import METRICS
from crowdtool.structures import Prediction, RigSample, Sample

_AREA_NAMES = sizes.bin_names([0, *(10**level for level in range(1, 6))], " px²")
_RADII = "small", "large"


@METRICS.register_module()
class GameMetric(FrameMetric):
    """The grid average mean absolute error (Guerrero-Gómez-Olmedo et al., IbPRIA 2015).

    At level L, the image or the ground is cut into 2^L by 2^L parts, whose count errors are added.
    """

    default_prefix = "game"
    title = "GAME (people)"

    def __init__(self, levels: Sequence[int] = (0, 1, 2, 3)) -> None:
        super().__init__()
        self.levels = np.ravel(levels).tolist()
        if not self.levels or not all(level in range(9) for level in self.levels):
            raise InputError(f"GameMetric's levels are {levels}: give whole numbers from 0 to 8.")

    def measure(self, sample: Sample, prediction: Prediction) -> Frame:
        on_ground = isinstance(sample, RigSample)
        area: Any = sample
        extent, origin = (area.ground.extent, area.ground.origin) if on_ground else (area.size, 0)
        heads, errors = sample.labels.weighted_points("count")[0] - origin, []
        for blocks in (2 ** int(level) for level in self.levels):
            if prediction.density is None:
                points = self.needs(prediction.points, "a model that counts") - origin
                found = points_by_block(points, extent, blocks)
            else:
                found = map_by_block(prediction.density, prediction.cell, extent, blocks)
            errors.append(float(np.abs(found - points_by_block(heads, extent, blocks)).sum()))
        return {"game": errors}

    def summarize(self, frames: Sequence[Frame]) -> dict[str, Scores]:
        means = np.mean(column(frames, "game"), 0).tolist()
        return {"": {f"level_{level}": mean for level, mean in zip(self.levels, means)}}


@METRICS.register_module()
class NAPMetric(FrameMetric):
    """Density-normalized average precision (Song et al., ICCV 2021).

    A head's radius is delta times its mean distance to its `neighbours` nearest heads. The row
    "mean" averages the deltas 0.05, 0.10, ..., 0.50.
    """

    default_prefix = "nap"
    title = "nAP (fractions)"
    deltas = tuple(step / 20 for step in range(1, 11))

    def __init__(self, neighbours: int = 3) -> None:
        super().__init__()
        if neighbours < 1:
            raise InputError(f"NAPMetric's neighbours is {neighbours}: give 1 or more.")
        self.neighbours = neighbours

    def measure(self, sample: Any, prediction: Prediction) -> Frame:
        truth, found = self.heads_in_file(sample, prediction)
        scores = np.ones(len(found)) if prediction.scores is None else prediction.scores
        order = np.argsort(-scores, kind="stable")
        hits = match_ranked(truth, found[order], spacing(truth, self.neighbours), self.deltas)
        # Bit d of a point's number says whether it is a hit at delta d.
        bits = 2 ** np.arange(len(self.deltas)) @ hits
        return {
            "nap": {"heads": len(truth), "scores": scores[order].tolist(), "hits": bits.tolist()}
        }

    def summarize(self, frames: Sequence[Frame]) -> dict[str, Scores]:
        own = column(frames, "nap")
        scores, bits = (np.concatenate(column(own, key)) for key in ("scores", "hits"))
        heads = sum(column(own, "heads"))
        each = {
            delta: average_precision(scores, bits.astype(int) >> n & 1, heads)
            for n, delta in enumerate(self.deltas)
        }
        shown = {f"delta_{delta:g}": each[delta] for delta in (0.05, 0.25, 0.5)}
        values: Any = list(each.values())
        return {"": shown | {"mean": float(np.mean(values)) if heads else None}}


@METRICS.register_module()
class HeadRadiusMetric(FrameMetric):
    """NWPU-Crowd's localization: each head has a small and a large radius, from its box."""

    default_prefix = "head_radius"
    title = "Localization within each head's radius (fractions)"

    def measure(self, sample: Any, prediction: Prediction) -> Frame:
        found = whole_pixels(self.heads_in_file(sample, prediction)[1])  # as they are submitted
        heads = self.needs(sample.head_radii, "a validation or test split with head boxes")
        matched = match_points(heads[:, :2], found, [heads[:, 2], heads[:, 3]])
        by_area = sizes.group_sums(heads[:, 4].astype(int), _AREA_NAMES, *matched)
        return {"points": len(found), "by_head_area": by_area}

    def summarize(self, frames: Sequence[Frame]) -> dict[str, Scores]:
        by_area = sizes.pooled(column(frames, "by_head_area"), _AREA_NAMES)
        heads, *hits = np.sum([(0, 0, 0), *by_area.values()], 0).tolist()
        points = sum(column(frames, "points"))
        return {
            f"{name}_radius": detection_scores(own, points, heads)
            for name, own in zip(_RADII, hits)
        }

    def analyse(self, frames: Sequence[Frame]) -> dict[str, sizes.Rows]:
        by_area = sizes.pooled(column(frames, "by_head_area"), _AREA_NAMES)
        rows = sizes.recall_rows(by_area, [f"{name}_radius" for name in _RADII])
        return {"Recall by the area of the head (fractions)": rows}
