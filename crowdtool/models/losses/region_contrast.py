"""FreeLunch's regional density loss: regions with similar counts should have similar features."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from crowdtool.geometry import Grid
from crowdtool.models.codec import DensityCodec
from crowdtool.registry import MODELS


def rank_contrast(features: Tensor, counts: Tensor) -> Tensor:
    """(B, R, C) features and (B, R) whole counts.

    From region a, each other region competes with those whose count is at least as far from a's.
    Gaps are whole numbers, so each denominator is a running sum over gaps, not over regions.
    """
    regions = counts.shape[1]
    others = ~torch.eye(regions, dtype=torch.bool, device=counts.device)
    # Beside an exact 0 the root has no gradient, and float32 would underflow in the sums.
    lengths = features.square().sum(2)
    squared = lengths[:, :, None] + lengths[:, None] - 2 * features @ features.mT
    similarity = -0.5 * squared.clamp(min=1e-12).sqrt().double()
    gaps = (counts[:, :, None] - counts[:, None]).abs().long()
    by_gap = similarity.new_zeros(*counts.shape, int(gaps.max()) + 1)
    by_gap = by_gap.scatter_add(2, gaps, similarity.exp() * others)
    rivals = by_gap.flip(2).cumsum(2).flip(2).clamp(min=1e-300).log().gather(2, gaps)
    total = ((rivals - similarity) * others).sum()
    return (total / (len(counts) * max(regions * (regions - 1), 1))).to(features.dtype)


@MODELS.register_module()
class RegionContrastLoss(nn.Module):
    """FreeLunch's contrastive loss between regions of different counts.

    A `DensityHead`'s `feature_loss`. `region` is a side in the grid's unit.
    """

    def __init__(self, weight: float = 0.1, region: float = 16.0) -> None:
        super().__init__()
        self.weight, self.region, self.dots = weight, region, DensityCodec("count", radius=0)

    def forward(self, features: Tensor, grid: Grid, labels: Sequence[Any]) -> Tensor:
        side = max(round(self.region / grid.cell), 1)
        pooled = F.max_pool2d(features, side, ceil_mode=True).flatten(2).mT
        [counts] = self.dots.encode(labels, [grid.with_cell(side * grid.cell)], features.device)
        return self.weight * rank_contrast(pooled, counts.flatten(1).round())
