"""NWPU-Crowd's localization files and protocol."""

from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from crowdtool.errors import InputError
from crowdtool.evaluation.matching import match_points
from crowdtool.evaluation.scores import detection_scores, error_scores
from crowdtool.io.number_lines import read_number_lines

TRUTH_COLUMNS = ("x", "y", "sigma_small", "sigma_large", "level")
PREDICTION_COLUMNS = ("x", "y")


def read_points(path: Path, columns: tuple[str, ...]) -> dict[int, np.ndarray]:
    """By image id, the (n, columns) groups of lines `id n group...`."""
    images: dict[int, np.ndarray] = {}
    for where, values in read_number_lines(path):
        if len(values) < 2 or len(values) - 2 != values[1] * len(columns) or values[1] % 1:
            raise InputError(
                f"{where}: expected an id, a count n, then n groups of `{' '.join(columns)}`, but "
                f"{len(values[2:])} numbers follow the count. The truth file comes first."
            )
        if (image := int(values[0])) in images:
            raise InputError(f"{where}: image {image} is listed twice. Keep one of the lines.")
        images[image] = values[2:].reshape(-1, len(columns))
    if not images:
        raise InputError(f"{path}: it lists no image. Expected lines of `id n x y ...`.")
    return images


def score_files(truth_path: Path, predictions_path: Path) -> dict[str, Any]:
    """Scores as fractions. The top-level precision, recall and F1 use the large radius."""
    truth = read_points(truth_path, TRUTH_COLUMNS)
    predictions = read_points(predictions_path, PREDICTION_COLUMNS)
    if unpaired := truth.keys() ^ predictions.keys():
        lacking = predictions_path if min(unpaired) in truth else truth_path
        raise InputError(
            f"{lacking} has no line for image {min(unpaired)} ({len(unpaired)} ids are in one file "
            "only). Both must list the same images; write `id 0` for one with no points."
        )
    heads = np.concatenate(list(truth.values()))
    if (heads[:, 2:] < 0).any() or not np.isin(heads[:, 4], range(6)).all():
        raise InputError(f"{truth_path}: sigmas cannot be negative, and levels run from 0 to 5.")
    matched = np.hstack(
        [
            match_points(true[:, :2], predictions[image], [true[:, 2], true[:, 3]])
            for image, true in tqdm(truth.items(), "Matching", delay=2)
        ]
    )
    counts = [len(predictions[image]) for image in truth]
    result: dict[str, Any] = {"images": len(truth)}
    for name, found in zip(("sigma_small", "sigma_large"), matched):
        hits = int(found.sum())
        scores = detection_scores(hits, sum(counts), len(heads))
        levels = (found[heads[:, 4] == level] for level in range(6))
        result |= scores
        result[name] = {"tp": hits, "fp": sum(counts) - hits, "fn": len(heads) - hits, **scores}
        result[name]["recall_by_level"] = [float(v.mean()) if len(v) else None for v in levels]
    return result | error_scores([len(true) for true in truth.values()], counts)
