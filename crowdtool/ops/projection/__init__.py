"""Features of many views, sampled onto one grid and reduced in a single pass."""

from typing import Any

import torch
from torch import Tensor

from crowdtool.ops.backends import choose_backend, load_kernels
from crowdtool.ops.projection import reference
from crowdtool.ops.projection.reference import MAX, REDUCTIONS, STACK

MAX_VIEWS = 255  # a cell's winning view is kept in one byte


def project_views(
    features: Tensor,
    grid: Tensor,
    valid: Tensor | None = None,
    weights: Tensor | None = None,
    reduce: str = "max",
    *,
    backend: str | None = None,
) -> Tensor:
    """Sample each view bilinearly at every cell, weight it, and reduce over the views.

    Invalid views are left out, and a cell that none sees is 0. The mean divides by the number of
    valid views. The first of equal views wins the max. Gradients reach `features` and `weights`.

    Args:
        features: (V, C, h, w). Channels-last memory saves a copy.
        grid: (V, H, W, 2) as for `grid_sample` with `align_corners=False` and zero padding. Any
            shape may stand for H, W: (V, Z, H, W, 2) samples several heights in one call.
        valid, weights: (V, H, W) each.
        reduce: "max", "mean", "sum", or "stack" to keep every view.
        backend: "reference", "cpu" (Numba) or "cuda" (Triton); by default the fastest.

    Returns:
        (C, H, W), or (V, C, H, W) when stacked, with the channels last in memory.

    Example:
        >>> features = torch.tensor([1.0, 3.0]).view(2, 1, 1, 1)
        >>> project_views(features, torch.zeros(2, 1, 1, 2), reduce="mean")
        tensor([[[2.]]])
    """
    if reduce not in REDUCTIONS:
        raise ValueError(f"Expected reduce to be one of {REDUCTIONS}, got {reduce!r}")
    if features.ndim != 4 or grid.ndim < 3 or grid.shape[-1] != 2 or len(grid) != len(features):
        raise ValueError(
            "Expected features (V, C, h, w) and grid (V, H, W, 2), "
            f"got {tuple(features.shape)} and {tuple(grid.shape)}"
        )
    if not 0 < len(features) <= MAX_VIEWS or 0 in features.shape:
        raise ValueError(f"Expected 1 to {MAX_VIEWS} non-empty views, got {tuple(features.shape)}")
    for name, given in (("valid", valid), ("weights", weights)):
        if given is not None and given.shape != grid.shape[:-1]:
            raise ValueError(f"Expected {name} {tuple(grid.shape[:-1])}, got {tuple(given.shape)}")

    dtype = torch.float64 if features.dtype == torch.float64 else torch.float32
    places, mode = grid.detach().flatten(1, -2).to(dtype), REDUCTIONS.index(reduce)
    seen = (
        torch.ones_like(places[..., 0], dtype=torch.bool)
        if valid is None
        else valid.flatten(1) != 0
    )
    # Far outside and not-a-number both sample the padding, and kernels can trust the range.
    places = places.nan_to_num(4.0).clamp(-4, 4)
    scales = (
        seen.to(dtype) if weights is None else weights.flatten(1).to(dtype).masked_fill(~seen, 0)
    )
    if reduce == "mean":
        scales = scales / seen.sum(0).clamp(min=1)

    backend = choose_backend(features.device, backend)
    if backend == "reference":
        result = reference.project(features.to(dtype), places, seen, scales, mode)
    else:
        pixels = features.permute(0, 2, 3, 1).to(dtype).contiguous()
        per_view = (tensor.contiguous() for tensor in (scales, places, seen))
        result = _project(pixels, *per_view, mode, backend)[0].mT
    result = result.unflatten(2, grid.shape[1:-1]).to(features.dtype)
    return result if mode == STACK else result.squeeze(0)


def _outputs(pixels: Tensor, scales: Tensor, *arguments: Any) -> tuple[Tensor, Tensor]:
    """Unfilled values (V or 1, N, C) and, for the max, winning views (N, C)."""
    mode, (views, cells), channels = arguments[-2], scales.shape, pixels.shape[3]
    winners = pixels.new_empty(cells if mode == MAX else 0, channels, dtype=torch.uint8)
    return pixels.new_empty(views if mode == STACK else 1, cells, channels), winners


@torch.library.custom_op("crowdtool::project", mutates_args=())
def _project(
    pixels: Tensor, scales: Tensor, places: Tensor, seen: Tensor, mode: int, backend: str
) -> tuple[Tensor, Tensor]:
    out, winners = _outputs(pixels, scales, mode, backend)
    load_kernels("projection", backend).forward(out, winners, pixels, scales, places, seen, mode)
    return out, winners


def _gradients(grad: Tensor, winners: Tensor, pixels: Tensor, scales: Tensor, *rest: Any) -> Any:
    to_scales = scales.new_zeros(scales.shape if rest[-2] else (0, 0))
    return torch.zeros_like(pixels), to_scales


@torch.library.custom_op("crowdtool::project_backward", mutates_args=())
def _project_backward(
    grad: Tensor,
    winners: Tensor,
    pixels: Tensor,
    scales: Tensor,
    places: Tensor,
    seen: Tensor,
    mode: int,
    needs_scales: bool,
    backend: str,
) -> tuple[Tensor, Tensor]:
    results = _gradients(grad, winners, pixels, scales, needs_scales, backend)
    kernels = load_kernels("projection", backend)
    kernels.backward(*results, grad, winners, pixels, scales, places, seen, mode)
    return results


def _remember(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    *tensors, ctx.mode, ctx.backend = inputs
    ctx.set_materialize_grads(False)
    ctx.save_for_backward(output[1], *tensors)


def _backward(ctx: Any, grad: Tensor | None, _: Tensor | None) -> tuple[Tensor | None, ...]:
    if grad is None:
        return (None,) * 6
    needs_scales = ctx.needs_input_grad[1]
    to_pixels, to_scales = _project_backward(
        grad, *ctx.saved_tensors, ctx.mode, needs_scales, ctx.backend
    )
    return to_pixels, to_scales if needs_scales else None, *[None] * 4


_project.register_fake(_outputs)
_project_backward.register_fake(_gradients)
_project.register_autograd(_backward, setup_context=_remember)
