"""MVDet's files of ground positions, and its protocol."""

from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from crowdtool.errors import InputError
from crowdtool.evaluation.matching import match_nearest
from crowdtool.evaluation.scores import error_scores, ground_scores
from crowdtool.io.number_lines import read_number_lines


def read_positions(path: Path) -> dict[int, np.ndarray]:
    """By frame, the (n, 2) positions in lines `frame x y`."""
    frames: dict[int, list[np.ndarray]] = {}
    for where, values in read_number_lines(path):
        if len(values) != 3:
            raise InputError(f"{where}: expected `frame x y`, got {len(values)} numbers.")
        frames.setdefault(int(values[0]), []).append(values[1:])
    return {frame: np.array(rows) for frame, rows in frames.items()}


def score_files(
    truth_path: Path,
    predictions_path: Path,
    radius: float = 20.0,
    span: tuple[int, int] | None = None,
) -> dict[str, Any]:
    """Scores in percent over every frame of `span`, inclusive, that either file names.

    `radius` is in the files' unit. The span is by default the one that the predictions cover.
    """
    if not 0 < radius < np.inf:
        raise InputError(f"The radius must be above 0, got {radius}.")
    truth, predictions = read_positions(truth_path), read_positions(predictions_path)
    if not (span or predictions):
        raise InputError(f"{predictions_path} is empty, so it covers no frames. Pass --frames.")
    first, last = span or (min(predictions), max(predictions))
    if not any(first <= frame <= last for frame in truth):
        raise InputError(f"{truth_path} has no one in frames {first} to {last}. Check --frames.")
    frames = sorted(frame for frame in {*truth, *predictions} if first <= frame <= last)
    true, found = ([side.get(f, np.zeros((0, 2))) for f in frames] for side in (truth, predictions))
    pairs = tqdm(zip(true, found), "Matching", len(frames), delay=2)
    distances = np.concatenate([match_nearest(a, b, radius)[1] for a, b in pairs])
    hits, counts = len(distances), [list(map(len, side)) for side in (true, found)]
    people, points = map(sum, counts)
    left_out = len(truth.keys() - set(frames))
    why = "as asked" if span else "which the predictions cover"
    return {
        "span": f"frames {first} to {last}, {why}; "
        f"{left_out} frames of the truth lie outside (set another span with --frames)",
        "first_frame": first,
        "last_frame": last,
        "frames": len(frames),
        "radius": radius,
        **{"tp": hits, "fp": points - hits, "fn": people - hits},
        **ground_scores(hits, float((1 - distances / radius).sum()), points, people),
        **error_scores(*counts),
    }
