"""Projection with Numba. Channels are last, so every inner loop is one SIMD run."""

import math
from typing import Any

import numpy as np
import torch
from numba import njit
from torch import Tensor

from crowdtool.ops.backends import run_split
from crowdtool.ops.projection.reference import MAX, STACK

CHANNEL_STEP = 16  # threads split the channels at whole cache lines
Index: Any = np.uint64  # unsigned, so that Numba adds no check for a negative index


@njit(cache=True, nogil=True, inline="always")
def _axis(place: float, length: int) -> tuple[int, int, float, float]:
    """Two pixels and their shares. One in the padding gets a safe index and no share."""
    position = ((place + 1.0) * length - 1.0) / 2
    low = math.floor(position)
    near = (1 - position + low) * (0 <= low < length)
    far = (position - low) * (-1 <= low < length - 1)
    return min(max(low, 0), length - 1), min(max(low + 1, 0), length - 1), near, far


@njit(cache=True, nogil=True, inline="always")
def _taps(pixels: np.ndarray, view: int, x: float, y: float, scale: float) -> tuple:
    """Where the four pixels start in the flattened (V, h, w, C) array, and their four weights."""
    _, height, width, channels = pixels.shape
    left, right, to_left, to_right = _axis(x, width)
    top, bottom, to_top, to_bottom = _axis(y, height)
    real, upper, lower = pixels.dtype.type, scale * to_top, scale * to_bottom
    top, bottom = (view * height + top) * width, (view * height + bottom) * width
    return (
        (
            Index((top + left) * channels),
            Index((top + right) * channels),
            Index((bottom + left) * channels),
            Index((bottom + right) * channels),
        ),
        (
            real(upper * to_left),
            real(upper * to_right),
            real(lower * to_left),
            real(lower * to_right),
        ),
    )


@njit(cache=True, nogil=True, fastmath={"contract"})
def _forward(
    start: int,
    stop: int,
    out: np.ndarray,
    winners: np.ndarray,
    pixels: np.ndarray,
    scales: np.ndarray,
    places: np.ndarray,
    seen: np.ndarray,
    mode: int,
) -> None:
    flat, channels = pixels.ravel(), Index(pixels.shape[3])
    for cell in range(start, stop):
        for layer in range(len(out)):
            for k in range(channels):
                out[layer, cell, k] = 0
        first = True
        for view in range(len(pixels)):
            if not seen[view, cell]:
                continue
            x, y, mark = places[view, cell, 0], places[view, cell, 1], np.uint8(view)
            (a, b, c, d), (wa, wb, wc, wd) = _taps(pixels, view, x, y, scales[view, cell])
            if mode == MAX:
                for k in range(channels):
                    value = (
                        wa * flat[a + k] + wb * flat[b + k] + wc * flat[c + k] + wd * flat[d + k]
                    )
                    so_far, leader = out[0, cell, k], winners[cell, k]
                    wins = first | (value > so_far) | (value != value)  # not-a-number spreads
                    out[0, cell, k] = value if wins else so_far
                    winners[cell, k] = mark if wins else leader
            else:
                layer = view if mode == STACK else 0
                for k in range(channels):
                    value = (
                        wa * flat[a + k] + wb * flat[b + k] + wc * flat[c + k] + wd * flat[d + k]
                    )
                    out[layer, cell, k] += value
            first = False


@njit(cache=True, nogil=True, fastmath=True)
def _backward(
    start: int,
    stop: int,
    by_view: bool,
    to_pixels: np.ndarray,
    to_scales: np.ndarray,
    grad: np.ndarray,
    winners: np.ndarray,
    pixels: np.ndarray,
    scales: np.ndarray,
    places: np.ndarray,
    seen: np.ndarray,
    mode: int,
) -> None:
    """One thread owns a range of views or of channel steps, so no two add to the same value.

    `to_scales` is (1 per view or step, V, N), of which a thread fills its first; or it is empty.
    """
    views = range(start, stop) if by_view else range(len(pixels))
    low = Index(0 if by_view else start * CHANNEL_STEP)
    count = Index(pixels.shape[3] if by_view else min(stop * CHANNEL_STEP, pixels.shape[3])) - low
    incoming, own = np.empty(count, pixels.dtype), np.empty(count, pixels.dtype)
    flat, to_flat, real = pixels.ravel(), to_pixels.ravel(), pixels.dtype.type
    for cell in range(seen.shape[1]):
        loaded = False
        for view in views:
            if not seen[view, cell]:
                continue
            if mode == STACK or not loaded:
                layer, loaded = view if mode == STACK else 0, True
                for k in range(count):
                    incoming[k] = own[k] = grad[layer, cell, low + k]
            if mode == MAX:
                for k in range(count):
                    value = incoming[k]
                    own[k] = value if winners[cell, low + k] == np.uint8(view) else real(0)
            x, y = places[view, cell, 0], places[view, cell, 1]
            starts, weights = _taps(pixels, view, x, y, 1.0)
            for tap in range(4):
                at, weight = starts[tap] + low, weights[tap] * scales[view, cell]
                for k in range(count):
                    to_flat[at + k] += weight * own[k]
                if to_scales.size:
                    total = real(0)
                    for k in range(count):
                        total += flat[at + k] * own[k]
                    to_scales[start, view, cell] += weights[tap] * total


def forward(
    out: Tensor,
    winners: Tensor,
    pixels: Tensor,
    scales: Tensor,
    places: Tensor,
    seen: Tensor,
    mode: int,
) -> None:
    arrays = [t.detach().numpy() for t in (out, winners, pixels, scales, places, seen)]
    run_split(_forward, seen.shape[1], seen.numel() * pixels.shape[3], *arrays, mode)


def backward(
    to_pixels: Tensor,
    to_scales: Tensor,
    grad: Tensor,
    winners: Tensor,
    pixels: Tensor,
    scales: Tensor,
    places: Tensor,
    seen: Tensor,
    mode: int,
) -> None:
    by_view = pixels.shape[3] <= 2 * CHANNEL_STEP  # too few channels to share out
    jobs = len(pixels) if by_view else -(-pixels.shape[3] // CHANNEL_STEP)
    partial = to_scales.new_zeros(jobs, *to_scales.shape)
    tensors = to_pixels, partial, grad, winners, pixels, scales, places, seen
    arrays = [tensor.detach().numpy() for tensor in tensors]
    run_split(_backward, jobs, seen.numel() * pixels.shape[3], by_view, *arrays, mode)
    torch.sum(partial, 0, out=to_scales)
