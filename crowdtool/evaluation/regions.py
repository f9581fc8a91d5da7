"""Totals within parts of a map, and predictions cut down to a region."""

from dataclasses import replace
from typing import Any

import numpy as np

from crowdtool.datasets.labels import in_mask
from crowdtool.structures import CrowdSample, Prediction, Sample


def cell_shares(edges: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """(cuts + 1, cells) the share of each cell along a side that lies between two rising cuts.

    A cell runs from one of `edges` to the next, in either direction.
    """
    starts, widths = np.minimum(edges[:-1], edges[1:]), np.abs(np.diff(edges))
    bounds = np.r_[-np.inf, cuts, np.inf][:, None]
    return np.diff(np.clip((bounds - starts) / np.maximum(widths, 1e-9), 0, 1), axis=0)


def points_by_block(points: np.ndarray, extent: tuple[float, float], blocks: int) -> np.ndarray:
    """(blocks, blocks) how many of the x, y lie in each equal part of a height and width."""
    x, y = np.floor(points * blocks / extent[::-1]).astype(int).clip(0, blocks - 1).T
    return np.bincount(y * blocks + x, minlength=blocks**2).reshape(blocks, blocks)


def map_by_block(
    cells: np.ndarray, cell: float, extent: tuple[float, float], blocks: int
) -> np.ndarray:
    """(blocks, blocks) a map's total in each part. A cell on a border is divided by area."""
    down, across = (
        cell_shares(
            np.minimum(np.arange(count + 1) * cell, length), np.arange(1, blocks) * length / blocks
        )
        for count, length in zip(cells.shape, extent)
    )
    return down @ cells @ across.T


def _covered(region: np.ndarray, shape: tuple[int, ...], cell_px: np.ndarray) -> np.ndarray:
    """The share of each of a map's cells that is within the region. `cell_px` is x, y."""
    across, down = (
        cell_shares(np.arange(length + 1), np.arange(1, count) * cell).astype(np.float32)
        for length, count, cell in zip(region.shape[::-1], shape[::-1], cell_px)
    )
    return down @ region @ across.T / np.outer(down.sum(1), across.sum(1)).clip(min=1e-9)


def within_region(sample: Sample) -> Sample:
    """The sample with only what its prediction places in its `region`, if it has one."""
    found = sample.prediction
    if not isinstance(sample, CrowdSample) or sample.region is None or found is None:
        return sample
    columns = found.columns
    if found.points is not None:
        inside = in_mask(found.points / sample.scale, sample.region)
        columns = {name: column[inside] for name, column in columns.items()}
    if found.heat is None:
        return replace(sample, prediction=Prediction.of_points(**columns), region=None)
    covered = _covered(sample.region, found.heat.shape, found.cell / sample.scale)
    kept: dict[str, Any] = {"cell": found.cell, **columns}
    for name, total in ("density", "count"), ("volume_density", "volume_l"):
        if (cells := getattr(found, name)) is not None:
            kept |= {name: cells * covered, total: float((cells * covered).sum(dtype=np.float64))}
    return replace(sample, prediction=Prediction(**kept), region=None)
