"""Parsing label files and lists, and checking what they hold."""

import gc
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import loadmat

from crowdtool.errors import InputError
from crowdtool.io.files import read_text, reading

MAX_PEOPLE = 1_000_000


def label_array(values: Any, shape: tuple[int, ...], name: str) -> np.ndarray:
    """`values` as finite floats of `shape`, in which -1 is any length. Call inside `reading`."""
    array = np.asarray(values, dtype=np.float64)
    if array.size == 0 and shape[0] <= 0:
        return array.reshape(0, *(abs(length) for length in shape[1:]))
    if array.ndim != len(shape) or any(n not in (-1, got) for n, got in zip(shape, array.shape)):
        wanted = " x ".join("N" if length < 0 else str(length) for length in shape)
        raise ValueError(f"'{name}' should be {wanted} numbers, but has shape {array.shape}")
    if len(array) > MAX_PEOPLE:
        raise ValueError(f"'{name}' is over the limit of {MAX_PEOPLE:,} people")
    if not np.isfinite(array).all():
        raise ValueError(f"'{name}' holds a value that is not a finite number")
    return array


def head_radii(boxes_px: np.ndarray) -> np.ndarray:
    """(N, 5) rows of NWPU-Crowd's localization truth, from (N, 2, 2) corners of head boxes.

    They are the centre, half the short side, half the diagonal, and the level of the box's area.
    """
    sides = np.ptp(boxes_px, axis=1)
    level = np.digitize(sides.prod(1), 10 ** np.arange(1, 6))
    return np.column_stack([boxes_px.mean(1), sides.min(1) // 2, np.hypot(*sides.T) // 2, level])


def in_mask(points_px: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """(N,) the mask's value under each point. A point off its edge takes the nearest pixel's."""
    x, y = points_px.astype(int).clip(0, np.subtract(mask.shape[::-1], 1)).T
    return mask[y, x]


@contextmanager
def short_lived() -> Iterator[None]:
    """Around parsing. A label file is many small lists, which set off whole garbage collections."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def mat_points(path: Path, pick: Callable[[dict[str, Any]], Any], name: str) -> np.ndarray:
    """The (N, 2) array that `pick` takes from a MATLAB file."""
    with reading(path, "label file"), path.open("rb") as file:
        return label_array(pick(loadmat(file)), (-1, 2), name)


def list_lines(path: Path, pattern: str, example: str) -> list[re.Match[str]]:
    """Each line of a list, which must start as `pattern` does. Titles may come first."""
    matches = []
    for number, line in enumerate(read_text(path, "list").splitlines(), start=1):
        if match := re.match(pattern, line := line.replace('"', "").strip(" \t,;")):
            matches.append(match)
        elif line and (matches or line[0].isdigit()):
            raise InputError(
                f"{path}, line {number}: expected a line such as '{example}', got {line[:60]!r}."
            )
    return matches
