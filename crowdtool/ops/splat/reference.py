"""The definition of splatting, in plain torch."""

import torch
from torch import Tensor


def _profile(centres: Tensor, sigmas: Tensor, radii: Tensor, length: int) -> tuple[Tensor, Tensor]:
    """Along one axis: (N, K) cells near each point, and the share that each receives."""
    reach = int(radii.max()) if len(radii) else 0
    offsets = torch.arange(-reach, reach + 1, device=centres.device)
    cells = centres.long().clamp(max=length - 1)[:, None] + offsets
    exponent = -0.5 * ((cells + 0.5 - centres[:, None]) / sigmas[:, None]) ** 2
    covered = (cells >= 0) & (cells < length) & (offsets.abs() <= radii[:, None])
    return cells.clamp(0, length - 1), exponent.masked_fill(~covered, -torch.inf).softmax(1)


def splat(
    weights: Tensor, points: Tensor, sigmas: Tensor, radii: Tensor, maps: Tensor, shape: list[int]
) -> Tensor:
    """(N, C) weights to (B, C, H, W) maps, for `shape` = (B, H, W)."""
    batch_size, height, width = shape
    cols, along_x = _profile(points[:, 0], sigmas, radii, width)
    rows, along_y = _profile(points[:, 1], sigmas, radii, height)
    cells = (maps[:, None, None] * height + rows[:, :, None]) * width + cols[:, None, :]
    amounts = weights.T[:, :, None, None] * (along_y[:, :, None] * along_x[:, None, :])
    # Sums are in float64 so that thousands of points on one cell keep their total.
    wide = torch.float32 if weights.device.type == "mps" else torch.float64
    flat = weights.new_zeros(weights.shape[1], batch_size * height * width, dtype=wide)
    flat = flat.index_add(1, cells.flatten(), amounts.flatten(1).to(wide))
    return flat.unflatten(1, shape).transpose(0, 1).to(weights.dtype)
