"""Projection with Numba. Channels are last, so every inner loop is one SIMD run."""

import math

import numpy as np
import torch
from numba import njit
from torch import Tensor

from crowdtool.ops.backends import run_split
from crowdtool.ops.projection.reference import MAX, STACK

CHANNEL_STEP = 16  # threads split the channels at whole cache lines


@njit(cache=True, nogil=True, inline="always")
def _axis(place: float, length: int) -> tuple[int, int, float, float]:
    """Two pixels and their shares. One in the padding gets a safe index and no share."""
    position = ((place + 1.0) * length - 1.0) / 2
    low = math.floor(position)
    near = (1 - position + low) * (0 <= low < length)
    far = (position - low) * (-1 <= low < length - 1)
    return min(max(low, 0), length - 1), min(max(low + 1, 0), length - 1), near, far


@njit(cache=True, nogil=True, inline="always")
def _taps(view: np.ndarray, x: float, y: float, scale: float) -> tuple:
    """The four pixels' channel vectors in one (h, w, C) view, and their four weights."""
    left, right, to_left, to_right = _axis(x, view.shape[1])
    top, bottom, to_top, to_bottom = _axis(y, view.shape[0])
    real, upper, lower = view.dtype.type, scale * to_top, scale * to_bottom
    return (
        (view[top, left], view[top, right], view[bottom, left], view[bottom, right]),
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
    channels = pixels.shape[3]
    for cell in range(start, stop):
        for layer in range(len(out)):
            out[layer, cell] = 0
        first = True
        for view in range(len(pixels)):
            if not seen[view, cell]:
                continue
            x, y = places[view, cell, 0], places[view, cell, 1]
            (a, b, c, d), (wa, wb, wc, wd) = _taps(pixels[view], x, y, scales[view, cell])
            line = out[view if mode == STACK else 0, cell]
            if mode == MAX and not first:
                best, mark = winners[cell], np.uint8(view)
                for k in range(channels):
                    value, so_far, leader = (
                        wa * a[k] + wb * b[k] + wc * c[k] + wd * d[k],
                        line[k],
                        best[k],
                    )
                    wins = (value > so_far) | (value != value)  # not-a-number spreads, as in torch
                    line[k] = value if wins else so_far
                    best[k] = mark if wins else leader
            else:
                for k in range(channels):
                    line[k] += wa * a[k] + wb * b[k] + wc * c[k] + wd * d[k]
                if mode == MAX:
                    winners[cell] = view
            first = False


@njit(cache=True, nogil=True, fastmath=True, inline="always")
def _add(target: np.ndarray, weight: float, values: np.ndarray) -> None:
    if weight != 0:
        for k in range(len(values)):
            target[k] += weight * values[k]


@njit(cache=True, nogil=True, fastmath=True)
def _backward(
    start: int,
    stop: int,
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
    """One thread owns a range of channels, so no two add to the same value.

    `to_scales` is (1 per channel step, V, N), of which a thread fills its first; or it is empty.
    """
    low, high = start * CHANNEL_STEP, min(stop * CHANNEL_STEP, pixels.shape[3])
    incoming, own = np.empty(high - low, pixels.dtype), np.empty(high - low, pixels.dtype)
    real = pixels.dtype.type
    for cell in range(seen.shape[1]):
        loaded = False
        for view in range(len(pixels)):
            if not seen[view, cell]:
                continue
            if mode == STACK or not loaded:
                source, loaded = grad[view if mode == STACK else 0, cell, low:high], True
                for k in range(len(source)):
                    incoming[k] = source[k]
            if mode == MAX:
                best, mark = winners[cell, low:high], np.uint8(view)
                for k in range(len(best)):
                    value = incoming[k]
                    own[k] = value if best[k] == mark else real(0)
            share = own if mode == MAX else incoming
            x, y = places[view, cell, 0], places[view, cell, 1]
            targets, weights = _taps(to_pixels[view], x, y, scales[view, cell])
            for tap in range(4):
                _add(targets[tap][low:high], weights[tap], share)
            if to_scales.size:
                sources, weights = _taps(pixels[view], x, y, 1.0)
                for tap in range(4):
                    values, total = sources[tap][low:high], real(0)
                    for k in range(len(values)):
                        total += values[k] * share[k]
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
    steps = -(-pixels.shape[3] // CHANNEL_STEP)
    partial = to_scales.new_zeros(steps, *to_scales.shape)
    tensors = to_pixels, partial, grad, winners, pixels, scales, places, seen
    run_split(
        _backward,
        steps,
        seen.numel() * pixels.shape[3],
        *(t.detach().numpy() for t in tensors),
        mode,
    )
    torch.sum(partial, 0, out=to_scales)
