"""Splatting with Triton: one program per point and channel."""

import torch
import triton
import triton.language as tl
from torch import Tensor

TILE = 32


@triton.jit
def _shares(cells, centre, own, sigma, stop):  # type: ignore[no-untyped-def]
    # Relative to the point's own cell, so that a tiny sigma cannot underflow to 0 / 0.
    steps = (cells - own).to(centre.dtype)
    exponent = steps * (0.5 * steps + (own + 0.5 - centre)) / (sigma * sigma)
    return tl.where(cells < stop, tl.exp(-exponent), 0.0)


@triton.jit
def _window(centre, sigma, radius, length, TILE: tl.constexpr):  # type: ignore[no-untyped-def]
    own = tl.minimum(centre.to(tl.int32), length - 1)
    first, stop = tl.maximum(own - radius, 0), tl.minimum(own + radius + 1, length)
    totals = tl.zeros([TILE], centre.dtype)
    for start in range(first, stop, TILE):
        totals += _shares(start + tl.arange(0, TILE), centre, own, sigma, stop)
    return own, first, stop, tl.sum(totals)


@triton.jit
def splat_kernel(  # type: ignore[no-untyped-def]
    grid,
    values,
    points,
    sigmas,
    radii,
    maps,
    channels,
    height,
    width,
    GATHER: tl.constexpr,
    TILE: tl.constexpr,
):
    """Add `values` (N, C) to `grid` (B, C, H, W) or, with GATHER, read them from it."""
    slot = tl.program_id(0).to(tl.int64)
    n = slot // channels
    x, y = tl.load(points + 2 * n), tl.load(points + 2 * n + 1)
    sigma, radius = tl.load(sigmas + n), tl.load(radii + n).to(tl.int32)
    own_x, left, right, total_x = _window(x, sigma, radius, width, TILE)
    own_y, top, bottom, total_y = _window(y, sigma, radius, height, TILE)
    plane = grid + (tl.load(maps + n) * channels + slot % channels) * height * width
    scale = 1.0 / (total_x * total_y)
    if not GATHER:
        scale *= tl.load(values + slot)
    gathered = tl.zeros([TILE, TILE], x.dtype)
    for first_row in range(top, bottom, TILE):
        rows = first_row + tl.arange(0, TILE)
        along_y = _shares(rows, y, own_y, sigma, bottom) * scale
        for first_col in range(left, right, TILE):
            cols = first_col + tl.arange(0, TILE)
            tile = along_y[:, None] * _shares(cols, x, own_x, sigma, right)[None, :]
            cells = plane + rows[:, None] * width + cols[None, :]
            covered = (rows < bottom)[:, None] & (cols < right)[None, :]
            if GATHER:
                gathered += tile * tl.load(cells, mask=covered, other=0.0)
            else:
                tl.atomic_add(cells, tile.to(grid.dtype.element_ty), mask=covered, sem="relaxed")
    if GATHER:
        tl.store(values + slot, tl.sum(gathered))


def _launch(grid: Tensor, values: Tensor, *labels: Tensor, gather: bool) -> None:
    if values.numel():
        with torch.cuda.device_of(grid):
            splat_kernel[(values.numel(),)](grid, values, *labels, *grid.shape[1:], gather, TILE)


def splat(
    weights: Tensor, points: Tensor, sigmas: Tensor, radii: Tensor, maps: Tensor, shape: list[int]
) -> Tensor:
    # Sums are in float64 so that thousands of points on one cell keep their total.
    out = weights.new_zeros(shape[0], weights.shape[1], *shape[1:], dtype=torch.float64)
    _launch(out, weights, points, sigmas, radii, maps, gather=False)
    return out.to(weights.dtype)


def gather(grad: Tensor, points: Tensor, sigmas: Tensor, radii: Tensor, maps: Tensor) -> Tensor:
    """The transpose of `splat`: (B, C, H, W) to (N, C)."""
    out = grad.new_empty(len(points), grad.shape[1])
    _launch(grad, out, points, sigmas, radii, maps, gather=True)
    return out
