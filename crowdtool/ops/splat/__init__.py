"""Weighted points to maps, keeping every total."""

from typing import Any

import torch
from torch import Tensor

from crowdtool.ops.backends import choose_backend, load_kernels
from crowdtool.ops.splat import reference


def splat_gaussians(
    points: Tensor,
    weights: Tensor,
    size: tuple[int, int],
    sigma: float | Tensor,
    *,
    radius: int | None = None,
    batch_index: Tensor | None = None,
    batch_size: int = 1,
    backend: str | None = None,
) -> Tensor:
    """Spread each point's weight over a map as a Gaussian.

    The Gaussian is evaluated at cell centres, out to `radius` cells either side of the point's
    own cell, and renormalised inside the map. A point outside the map is moved to its border.
    So each map sums to the sum of its weights. The gradient reaches `weights` only.

    Args:
        points: (N, 2) x, y in cells; cell centres lie at +0.5.
        weights: (N,) or (N, C).
        size: (H, W).
        sigma: in cells, one for all points or (N,).
        radius: by default ceil(3 sigma) of each point.
        batch_index: (N,) the map, of `batch_size`, that each point belongs to.
        backend: "reference", "cpu" (Numba) or "cuda" (Triton); by default the fastest.

    Returns:
        (H, W) or (C, H, W), behind a batch dimension if `batch_index` is given. The type is
        float64 for float64 weights and float32 otherwise.

    Example:
        >>> density = splat_gaussians(torch.tensor([[0.0, 0.0]]), torch.ones(1), (8, 8), 2.0)
        >>> round(density.sum().item(), 5)
        1.0
    """
    count, (height, width), device = len(points), size, points.device
    if count == 0:
        points = points.reshape(0, 2)
    if points.shape != (count, 2) or weights.ndim not in (1, 2) or len(weights) != count:
        raise ValueError(
            "Expected points (N, 2) and weights (N,) or (N, C), "
            f"got {tuple(points.shape)} and {tuple(weights.shape)}"
        )
    if min(height, width) < 1 or (radius is not None and radius < 0):
        raise ValueError(f"Expected a positive size and radius, got {size} and {radius}")
    dtype = torch.float64 if weights.dtype == torch.float64 else torch.float32
    points = points.detach().to(dtype)
    sigmas = torch.as_tensor(sigma, dtype=dtype, device=device).detach()
    if sigmas.shape not in ((), (count,)):
        raise ValueError(f"Expected one sigma or {count}, got shape {tuple(sigmas.shape)}")
    sigmas = sigmas.expand(count)
    maps = points.new_zeros(count, dtype=torch.int64) if batch_index is None else batch_index.long()
    if maps.shape != (count,):
        raise ValueError(f"Expected batch_index of shape ({count},), got {tuple(maps.shape)}")
    columns = (weights[:, None] if weights.ndim == 1 else weights).to(dtype)

    backend = choose_backend(device, backend)
    arguments = (points, sigmas, maps, -1 if radius is None else radius)
    shape = [batch_size, height, width]
    if backend == "reference":
        result = reference.splat(columns, *_prepare(*arguments, shape), shape)
    else:
        result = _splat(columns, *arguments, shape, backend)
    result = result[:, 0] if weights.ndim == 1 else result
    return result[0] if batch_index is None else result


def _prepare(
    points: Tensor, sigmas: Tensor, maps: Tensor, radius: int, shape: list[int]
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Checked, contiguous points, sigmas, radii and map indices: the kernels trust them."""
    batch_size, height, width = shape
    valid = points.isfinite().all(1) & (sigmas > 0) & (maps >= 0) & (maps < batch_size)
    if not valid.all():
        bad = int((~valid).nonzero()[0])
        raise ValueError(
            f"Expected finite points, positive sigmas and batch indices below {batch_size}; point "
            f"{bad} is {points[bad].tolist()} with sigma {float(sigmas[bad])}, in map {maps[bad]}"
        )
    points = points.clamp(min=0).minimum(points.new_tensor([width, height]))
    radii = (3 * sigmas).ceil() if radius < 0 else torch.full_like(sigmas, radius)
    radii = radii.clamp(max=max(height, width)).long()
    # Below this a Gaussian is a single cell anyway, and its exponent would overflow.
    sigmas = sigmas.clamp(min=1e-6)
    return points.contiguous(), sigmas.contiguous(), radii, maps.contiguous()


@torch.library.custom_op("crowdtool::splat", mutates_args=())
def _splat(
    weights: Tensor,
    points: Tensor,
    sigmas: Tensor,
    maps: Tensor,
    radius: int,
    shape: list[int],
    backend: str,
) -> Tensor:
    prepared = _prepare(points, sigmas, maps, radius, shape)
    return load_kernels("splat", backend).splat(weights.contiguous(), *prepared, shape)


@torch.library.custom_op("crowdtool::splat_backward", mutates_args=())
def _gather(
    grad: Tensor, points: Tensor, sigmas: Tensor, maps: Tensor, radius: int, backend: str
) -> Tensor:
    prepared = _prepare(points, sigmas, maps, radius, [len(grad), *grad.shape[2:]])
    return load_kernels("splat", backend).gather(grad.contiguous(), *prepared)


@_splat.register_fake
def _(weights: Tensor, *arguments: Any) -> Tensor:
    batch_size, height, width = arguments[-2]
    return weights.new_empty(batch_size, weights.shape[1], height, width)


@_gather.register_fake
def _(grad: Tensor, points: Tensor, *arguments: Any) -> Tensor:
    return grad.new_empty(points.shape[0], grad.shape[1])


def _remember(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    _, points, sigmas, maps, ctx.radius, _, ctx.backend = inputs
    ctx.save_for_backward(points, sigmas, maps)


def _backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    return _gather(grad, *ctx.saved_tensors, ctx.radius, ctx.backend), *[None] * 6


_splat.register_autograd(_backward, setup_context=_remember)
