"""Test-time augmentation: the mean prediction over mirrored and resized copies of an image."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from crowdtool.datasets.transforms import RandomFlip
from crowdtool.errors import InputError
from crowdtool.evaluation.predictor import Predictor
from crowdtool.evaluation.regions import cell_shares
from crowdtool.structures import CrowdSample, Prediction

Columns = dict[str, np.ndarray]  # as `Prediction.columns`


def tta_predictor(
    model: Any, flip: bool = True, scales: Sequence[float] = (1.0,), radius_px: float = 16.0
) -> Predictor:
    """`radius_px` is the furthest that two passes may place the same head apart."""
    scales = np.ravel(scales).tolist()
    if not all(isinstance(scale, int | float) and 0 < scale <= 4 for scale in scales or [0]):
        raise InputError(f"tta.scales is {scales}: give numbers above 0 and up to 4.")

    def predict(sample: Any) -> CrowdSample:
        if not isinstance(sample, CrowdSample):
            raise InputError("--tta applies to single images, and this dataset has camera rigs.")
        passes = []
        for scale, mirror in product(scales, (False, True) if flip else (False,)):
            view = RandomFlip(float(mirror))(sample.resized(scale), np.random.default_rng(0))
            passes.append((model.test_step([view])[0], mirror))
        cell = passes[0][0].prediction.cell
        found = [moved_back(view, mirror, sample.size, cell) for view, mirror in passes]
        return replace(sample, prediction=averaged(found, radius_px))

    method = f"TTA at scales {', '.join(f'{scale:g}' for scale in scales)}" + " with flips" * flip
    return Predictor(model, lambda samples: [*map(predict, samples)], method)


def _shares(cells: int, cell: float, length: int, mirrored: bool, new_cell: float) -> np.ndarray:
    """(new cells, cells): the share of each cell along a side that falls into each new one."""
    edges = np.minimum(np.arange(cells + 1) * cell, length)
    return cell_shares(length - edges if mirrored else edges, np.arange(new_cell, length, new_cell))


def moved_back(view: Any, mirrored: bool, size: tuple[int, int], cell: float) -> Prediction:
    """`view`'s prediction in the image of `size` that it was made from. Maps keep their totals."""
    found, (height, width) = view.prediction, size
    if found.bodies is not None:  # no metric reads these, and they have no mean over passes
        found = replace(found, bodies=None, seen=None, uncertainty=None)
    zoom = np.divide(view.size, size)[::-1]
    changed: dict[str, Any] = {"cell": cell}
    for name, value in vars(found).items():
        if value is not None and name in ("points", "box_px"):
            at = value / zoom * (-1 if mirrored else 1, 1) + (width * mirrored, 0)
            changed[name] = np.sort(at, 1) if name == "box_px" else at
        elif isinstance(value, np.ndarray) and name not in found.columns:
            down = _shares(value.shape[-2], found.cell / zoom[1], height, False, cell)
            across = _shares(value.shape[-1], found.cell / zoom[0], width, mirrored, cell)
            changed[name] = (down @ value @ across.T).astype(np.float32)
    return replace(found, **changed)


def _merged_points(passes: Sequence[Columns], radius_px: float) -> Columns:
    """As many points as a pass has on average, those first that most passes agree on."""
    sums = {name: column.astype(float) for name, column in passes[0].items()}
    votes = np.ones(len(sums["points"]))
    for own in passes[1:]:
        known, points = sums["points"] / votes[:, None], own["points"]
        same, nearest = np.zeros(len(points), bool), np.zeros(len(points), int)
        if len(known) and len(points):  # two points are one head if each is the other's nearest
            distances, nearest = KDTree(known).query(points)
            mutual = KDTree(points).query(known)[1][nearest] == np.arange(len(points))
            same = mutual & (distances <= radius_px)
        votes[nearest[same]] += 1
        votes = np.r_[votes, np.ones((~same).sum())]
        for name, column in own.items():
            sums[name][nearest[same]] += column[same]
            sums[name] = np.concatenate([sums[name], column[~same]])
    kept = np.lexsort((-sums.get("scores", votes), -votes))[: round(votes.sum() / len(passes))]
    return {name: (total.T / votes).T[kept] for name, total in sums.items()}


def averaged(passes: Sequence[Prediction], radius_px: float) -> Prediction:
    """Totals, intervals and maps are the means of the passes'."""
    first = passes[0]
    merged: dict[str, Any] = {}
    for name, value in vars(first).items():
        if value is not None and name not in first.columns:
            mean = np.mean([getattr(found, name) for found in passes], axis=0)
            merged[name] = mean if isinstance(value, np.ndarray) else mean.tolist()
            if isinstance(value, tuple):
                merged[name] = tuple(merged[name])
    if first.points is not None:
        merged |= _merged_points([found.columns for found in passes], radius_px)
    return replace(first, **merged)
