"""Scores from per-frame totals. A score with nothing to average is None."""

import numpy as np
from numpy.typing import ArrayLike

Scores = dict[str, float | None]


def _mean_ratio(errors: np.ndarray, divisors: np.ndarray) -> float | None:
    kept = divisors > 0
    return float((errors[kept] / divisors[kept]).mean()) if kept.any() else None


def error_scores(truth: ArrayLike, predicted: ArrayLike, people: ArrayLike | None = None) -> Scores:
    """MAE, RMSE and bias over all frames, and NAE over those whose truth is not 0.

    Given the `people` of each frame, also PP-MAE over the frames that have any.
    """
    truth = np.asarray(truth, np.float64)
    errors = np.asarray(predicted, np.float64) - truth
    scores: Scores = {"mae": float(np.abs(errors).mean())}
    if people is not None:
        scores["pp_mae"] = _mean_ratio(np.abs(errors), np.asarray(people))
    return scores | {
        "rmse": float(np.sqrt((errors**2).mean())),
        "nae": _mean_ratio(np.abs(errors), truth),
        "bias": float(errors.mean()),
    }


def detection_scores(hits: int, predicted: int, true: int) -> Scores:
    """Precision, recall and F1, as fractions, from totals pooled over all frames."""
    return {
        "precision": hits / predicted if predicted else None,
        "recall": hits / true if true else None,
        "f1": 2 * hits / (predicted + true) if predicted + true else None,
    }


def ground_scores(hits: int, closeness: float, predicted: int, true: int) -> Scores:
    """MODA, MODP, precision, recall and F1 of positions on the ground.

    In percent, from pooled totals. `closeness` sums 1 - distance / radius over the hits.
    """
    scores: Scores = {
        "moda": (2 * hits - predicted) / true if true else None,
        "modp": closeness / hits if hits else None,
    }
    scores |= detection_scores(hits, predicted, true)
    return {name: None if value is None else 100 * value for name, value in scores.items()}


def average_precision(scores: np.ndarray, hits: np.ndarray, true: int) -> float | None:
    """The area under the curve of precision against recall, as points are taken best first.

    Precision is the best at that recall or any higher one. Points of equal score enter together.
    """
    if not (true and len(scores)):
        return 0.0 if true else None
    _, rank, points = np.unique(-scores, return_inverse=True, return_counts=True)
    gains = np.bincount(rank, hits)
    precision = gains.cumsum() / points.cumsum()
    return float(np.maximum.accumulate(precision[::-1])[::-1] @ gains / true)
