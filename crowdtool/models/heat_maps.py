"""Heat maps with a peak of 1 on each person, and the loss that learns them."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from crowdtool.models.losses.base import nearest_squared, squared_offsets


def peak_map(cells: Tensor, size: Sequence[int], sigma: float) -> Tensor:
    """(H, W) Gaussians of peak 1 on the cells of (N, 2) points, merged by their maximum."""
    if not len(cells):
        return cells.new_zeros(*size)
    nearest = nearest_squared(*squared_offsets(cells.floor() + 0.5, size))
    return (nearest / (-2 * sigma**2)).clamp(min=-60).exp()


def corner_focal_loss(logits: Tensor, peaks: Tensor) -> Tensor:
    """CornerNet's, per peak."""
    is_peak, chance = peaks == 1, logits.sigmoid()
    hit = (1 - chance).square() * F.logsigmoid(logits)
    miss = (1 - peaks).square().square() * chance.square() * F.logsigmoid(-logits)
    return -torch.where(is_peak, hit, miss).sum() / is_peak.sum().clamp(min=1)
