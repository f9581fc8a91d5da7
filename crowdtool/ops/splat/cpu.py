"""Splatting with Numba."""

import math

import numpy as np
import torch
from numba import njit
from torch import Tensor

from crowdtool.ops.backends import run_split

# Rows that one thread sums at a time: in float64, so that thousands of points on one cell keep
# their total, and few enough to stay in the cache.
BAND_ROWS = 32


@njit(cache=True, nogil=True, fastmath=True)
def _profile(centre: float, sigma: float, radius: int, shares: np.ndarray) -> tuple[int, int]:
    """Fill `shares[first:stop]` with one axis of a point's kernel, and return first and stop."""
    own = min(int(centre), len(shares) - 1)
    first, stop = max(own - radius, 0), min(own + radius + 1, len(shares))
    # Neighbouring values of a Gaussian differ by a ratio that itself shrinks by a fixed factor,
    # so three exponentials serve the whole profile.
    precision, offset = 1.0 / (float(sigma) * sigma), own + 0.5 - centre
    decay = math.exp(-precision)
    shares[own] = total = 1.0
    for step, end in ((1, stop), (-1, first - 1)):
        value, ratio = 1.0, math.exp(-precision * (0.5 + step * offset))
        for cell in range(own + step, end, step):
            value *= ratio
            ratio *= decay
            shares[cell] = value
            total += value
    for cell in range(first, stop):
        shares[cell] /= total
    return first, stop


@njit(cache=True, nogil=True, fastmath=True)
def _splat_bands(
    start: int,
    stop: int,
    out: np.ndarray,
    weights: np.ndarray,
    points: np.ndarray,
    sigmas: np.ndarray,
    radii: np.ndarray,
    maps: np.ndarray,
) -> None:
    _, channels, height, width = out.shape
    bands = -(-height // BAND_ROWS)
    sums = np.zeros((channels, BAND_ROWS, width))
    along_x, along_y = np.empty(width), np.empty(height)
    for job in range(start, stop):
        image, top = job // bands, job % bands * BAND_ROWS
        bottom = min(top + BAND_ROWS, height)
        for n in range(len(points)):
            y, radius = points[n, 1], radii[n]
            if (maps[n] != image) | (y < top - radius) | (y > bottom + radius):
                continue
            left, right = _profile(points[n, 0], sigmas[n], radius, along_x)
            first, last = _profile(y, sigmas[n], radius, along_y)
            shares = along_x[left:right]
            for channel in range(channels):
                for row in range(max(first, top), min(last, bottom)):
                    amount = weights[n, channel] * along_y[row]
                    line = sums[channel, row - top, left:right]
                    for col in range(len(line)):
                        line[col] += amount * shares[col]
        for channel in range(channels):
            for row in range(top, bottom):
                target, line = out[image, channel, row], sums[channel, row - top]
                for col in range(width):
                    target[col] = line[col]
                    line[col] = 0.0


@njit(cache=True, nogil=True, fastmath=True)
def _gather_points(
    start: int,
    stop: int,
    out: np.ndarray,
    grad: np.ndarray,
    points: np.ndarray,
    sigmas: np.ndarray,
    radii: np.ndarray,
    maps: np.ndarray,
) -> None:
    _, channels, height, width = grad.shape
    along_x, along_y = np.empty(width), np.empty(height)
    for n in range(start, stop):
        left, right = _profile(points[n, 0], sigmas[n], radii[n], along_x)
        first, last = _profile(points[n, 1], sigmas[n], radii[n], along_y)
        for channel in range(channels):
            total = 0.0
            for row in range(first, last):
                for col in range(left, right):
                    total += grad[maps[n], channel, row, col] * along_y[row] * along_x[col]
            out[n, channel] = total


def splat(
    weights: Tensor, points: Tensor, sigmas: Tensor, radii: Tensor, maps: Tensor, shape: list[int]
) -> Tensor:
    batch_size, height, width = shape
    out = weights.new_empty(batch_size, weights.shape[1], height, width)
    arrays = [t.detach().numpy() for t in (out, weights, points, sigmas, radii, maps)]
    work = out.numel() / 4 + 200 * weights.numel()
    run_split(_splat_bands, batch_size * -(-height // BAND_ROWS), work, *arrays)
    return out


def gather(grad: Tensor, points: Tensor, sigmas: Tensor, radii: Tensor, maps: Tensor) -> Tensor:
    """The transpose of `splat`: (B, C, H, W) to (N, C)."""
    out = torch.empty(len(points), grad.shape[1], dtype=grad.dtype)
    arrays = [t.detach().numpy() for t in (out, grad, points, sigmas, radii, maps)]
    run_split(_gather_points, len(points), 200 * out.numel(), *arrays)
    return out
