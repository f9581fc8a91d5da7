"""Checking the arrays that label files hold."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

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
