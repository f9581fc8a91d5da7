"""Projection with Triton: one program per block of cells and channels, looping over views."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from crowdtool.ops.projection.reference import MAX, STACK

# Forward and backward: the most channels in a block, its elements, and its warps. Tuned on an H100.
BLOCKS = {False: (64, 1024, 4), True: (32, 64, 2)}


@triton.jit
def _tap(places, slot, live, view, height, width, channels, TAP: tl.constexpr):  # type: ignore[no-untyped-def]
    """For one of the four taps: each cell's offset into the pixels, its weight, and its mask."""
    x = ((tl.load(places + 2 * slot, mask=live, other=0) + 1) * width - 1) / 2
    y = ((tl.load(places + 2 * slot + 1, mask=live, other=0) + 1) * height - 1) / 2
    col, row = tl.floor(x) + TAP % 2, tl.floor(y) + TAP // 2
    inside = live & (col >= 0) & (col < width) & (row >= 0) & (row < height)
    offset = ((view * height + row.to(tl.int64)) * width + col.to(tl.int64)) * channels
    return (
        offset[:, None],
        ((1 - tl.abs(x - col)) * (1 - tl.abs(y - row)))[:, None],
        inside[:, None],
    )


@triton.jit
def project_kernel(  # type: ignore[no-untyped-def]
    values,
    winners,
    pixels,
    scales,
    places,
    seen,
    to_pixels,
    to_scales,
    views,
    cells,
    height,
    width,
    channels,
    IS_MAX: tl.constexpr,
    IS_STACK: tl.constexpr,
    BACKWARD: tl.constexpr,
    TO_SCALES: tl.constexpr,
    CELLS: tl.constexpr,
    CHANNELS: tl.constexpr,
):
    """`values` (V or 1, N, C) is the output or, with BACKWARD, its gradient."""
    cell = tl.program_id(0).to(tl.int64) * CELLS + tl.arange(0, CELLS)
    channel = (tl.program_id(1) * CHANNELS + tl.arange(0, CHANNELS))[None, :]
    block, in_block = (
        cell[:, None] * channels + channel,
        (cell < cells)[:, None] & (channel < channels),
    )
    result = tl.zeros([CELLS, CHANNELS], pixels.dtype.element_ty)
    best = tl.full([CELLS, CHANNELS], -1, tl.int32)
    if BACKWARD and IS_MAX:
        best = tl.load(winners + block, mask=in_block, other=0).to(tl.int32)
    for view in range(views):
        slot = view * cells + cell
        live = tl.load(seen + slot, mask=cell < cells, other=0) != 0
        scale = tl.load(scales + slot, mask=live, other=0)[:, None]
        where = values + (slot[:, None] * channels + channel if IS_STACK else block)
        sample = tl.zeros([CELLS, CHANNELS], pixels.dtype.element_ty)
        if BACKWARD:
            grad = tl.load(where, mask=in_block, other=0)
            if IS_MAX:
                grad = tl.where(best == view, grad, 0)
        for tap in tl.static_range(4):
            offset, weight, inside = _tap(places, slot, live, view, height, width, channels, tap)
            if BACKWARD:
                adds = inside & in_block & (grad != 0)
                tl.atomic_add(
                    to_pixels + offset + channel, grad * weight * scale, mask=adds, sem="relaxed"
                )
            if TO_SCALES or not BACKWARD:
                sample += weight * tl.load(
                    pixels + offset + channel, mask=inside & in_block, other=0
                )
        if BACKWARD:
            if TO_SCALES:
                tl.atomic_add(to_scales + slot, tl.sum(sample * grad, 1), mask=live, sem="relaxed")
        elif IS_STACK:
            tl.store(where, sample * scale, mask=in_block)
        elif IS_MAX:
            sample *= scale
            wins = live[:, None] & ((best < 0) | (sample > result) | (sample != sample))
            result, best = tl.where(wins, sample, result), tl.where(wins, view, best)
        else:
            result += sample * scale
    if not BACKWARD and not IS_STACK:
        tl.store(values + block, result, mask=in_block)
        if IS_MAX:
            tl.store(winners + block, best.to(tl.uint8), mask=in_block)


def _launch(
    values: Tensor, winners: Tensor, pixels: Tensor, *tensors: Tensor, mode: int, backward: bool
) -> None:
    (views, height, width, channels), cells = pixels.shape, values.shape[1]
    widest, block, warps = BLOCKS[backward]
    across = min(triton.next_power_of_2(channels), widest)
    down = block // across
    flags = mode == MAX, mode == STACK, backward, backward and tensors[-1].numel() > 0
    if cells:
        with torch.cuda.device_of(pixels):
            project_kernel[triton.cdiv(cells, down), triton.cdiv(channels, across)](
                values,
                winners,
                pixels,
                *tensors,
                views,
                cells,
                height,
                width,
                channels,
                *flags,
                down,
                across,
                num_warps=warps,
            )


def forward(
    out: Tensor,
    winners: Tensor,
    pixels: Tensor,
    scales: Tensor,
    places: Tensor,
    seen: Tensor,
    mode: int,
) -> None:
    unused = pixels, scales  # in the place of the two gradients
    _launch(out, winners, pixels, scales, places, seen, *unused, mode=mode, backward=False)


def backward(to_pixels: Tensor, to_scales: Tensor, grad: Tensor, *arguments: Any) -> None:
    *tensors, mode = arguments
    _launch(grad.contiguous(), *tensors, to_pixels, to_scales, mode=mode, backward=True)
