"""How large people are in the picture, and tables by groups of people."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from crowdtool.structures import People

SIZE_BINS_PX = (0, 8, 16, 32, 64, 128, 256)
Sums = dict[str, list[float]]  # by the name of a group, in a form that JSON keeps
Rows = list[dict[str, Any]]  # a table. The first entry of a row names it


def bin_names(lows: Sequence[float], unit: str) -> list[str]:
    """Of half-open bins, the last of which has no end."""
    closed = (f"{low:,g} to under {high:,g}{unit}" for low, high in pairwise(lows[1:]))
    return [f"Under {lows[1]:,g}{unit}", *closed, f"{lows[-1]:,g}{unit} or more"]


SIZE_NAMES = bin_names(SIZE_BINS_PX, " px")


def boxes_px(people: People) -> np.ndarray | None:
    """(N, 2, 2) around each body: the labelled box, or else that of its keypoints."""
    if people.box_px is not None or (keypoints := people.keypoints_px) is None:
        return people.box_px
    return np.stack([keypoints.min(1), keypoints.max(1)], 1)


def long_sides(boxes: np.ndarray) -> np.ndarray:
    return np.ptp(boxes, axis=1).max(1)


def bin_of(values: np.ndarray, lows: Sequence[float]) -> np.ndarray:
    return np.digitize(values, lows[1:])


def group_sums(groups: np.ndarray, names: Sequence[str], *columns: np.ndarray) -> Sums:
    """For each group that has anyone: how many, and then each column's sum over them."""
    table = np.column_stack([np.ones(len(groups)), *columns])
    return {names[group]: table[groups == group].sum(0).tolist() for group in np.unique(groups)}


def pooled(frames: Iterable[Sums], names: Iterable[str]) -> dict[str, list[float]]:
    """The sums over all frames, in the order of `names`."""
    totals: dict[str, Any] = {}
    for sums in frames:
        for name, own in sums.items():
            totals[name] = np.add(totals.get(name, 0), own)
    return {name: totals[name].tolist() for name in names if name in totals}


def recall_rows(groups: dict[str, list[float]], radii: Sequence[str]) -> Rows:
    """From each group's number of people, and its hits within each of the radii."""
    return [
        {"size": name, "people": round(people)} | {r: n / people for r, n in zip(radii, hits)}
        for name, (people, *hits) in groups.items()
    ]
