"""Cutting an image or a ground into tiles, and joining what a network finds in each."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from crowdtool.geometry import Grid
from crowdtool.structures import Prediction


class Tile(NamedTuple):
    """Every position is the `own` of exactly one tile, so nothing counts twice."""

    own: tuple[slice, slice]  # rows and columns
    window: tuple[slice, slice]  # what the network sees: `own` and its surroundings

    def grid(self, cell: float) -> Grid:
        rows, cols = self.window
        return Grid(
            (rows.stop - rows.start, cols.stop - cols.start), cell, (cols.start, rows.start)
        )


def tiles(size: Sequence[int], side: int, halo: int = 0) -> list[list[Tile]]:
    """Rows of squares that cover `size`, each with `halo` more on every side that has room."""

    def spans(length: int) -> list[tuple[slice, slice]]:
        return [
            (
                slice(at, min(at + side, length)),
                slice(max(at - halo, 0), min(at + side + halo, length)),
            )
            for at in range(0, length, side)
        ]

    return [[Tile(*zip(rows, cols)) for cols in spans(size[1])] for rows in spans(size[0])]


def tiled_arrays(
    arrays_of: Callable[[slice, slice], Mapping[str, Any]],
    size: Sequence[int],
    side: int,
    halo: int,
    strides: Mapping[str, int],
    join: Callable[..., Any] = np.concatenate,
) -> dict[str, Any]:
    """Named (..., h, w) maps of all of `size`, from those of each window's rows and columns.

    A cell of a map spans its stride of the input, which must divide `side` and `halo`.
    `join` concatenates the kind of array that `arrays_of` returns.
    """

    def own_part(tile: Tile, maps: Any, stride: int) -> Any:
        rows, cols = (
            slice((own.start - seen.start) // stride, -((seen.start - own.stop) // stride))
            for own, seen in zip(*tile)
        )
        return maps[..., rows, cols]

    found = [[(tile, arrays_of(*tile.window)) for tile in row] for row in tiles(size, side, halo)]
    return {
        name: join([join([own_part(t, x[name], stride) for t, x in row], -1) for row in found], -2)
        for name, stride in strides.items()
    }


def join_tiles(rows: list[list[Prediction]]) -> Prediction:
    """Of tiles without a halo. Intervals are added, as if all errors went the same way."""
    fields = [[vars(found) for found in row] for row in rows]
    each, first = [found for row in fields for found in row], rows[0][0]
    joined: dict[str, Any] = {
        name: np.concatenate([found[name] for found in each]) for name in first.columns
    }
    for name in ("count", "volume_l", "count_interval", "volume_interval_l"):
        if each[0][name] is not None:
            joined[name] = np.sum([found[name] for found in each], 0).tolist()
    for name in ("density", "volume_density", "uncertainty"):
        if each[0][name] is not None:
            joined[name] = np.block([[found[name] for found in row] for row in fields])
    return replace(first, **joined)
