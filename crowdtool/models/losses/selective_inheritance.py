"""STEERER's patch-winner selection and masked loss."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from crowdtool.errors import InputError
from crowdtool.registry import MODELS


def region_scores(error: Tensor, target: Tensor, side: int) -> Tensor:
    """Per square region of (B, H, W) maps: squared error per cell plus per unit of target."""

    def sums(values: Tensor) -> Tensor:
        return F.avg_pool2d(values, side, ceil_mode=True, divisor_override=1)

    region_error = sums(error)
    return region_error / side**2 + region_error / (sums(target) + 1e-10)


def selective_inheritance_loss(
    predictions: Sequence[Tensor], targets: Sequence[Tensor], region_cells: int
) -> tuple[Tensor, Tensor]:
    """Each level's masked mean squared error (L,), and each region's winning level (B, h, w).

    Maps are (B, H, W), finest first, each half the size of the one before. A level learns from
    the regions that it or a coarser level wins, so the finest learns from all of them.
    """
    errors = [(prediction - target) ** 2 for prediction, target in zip(predictions, targets)]
    sides = [region_cells >> level for level in range(len(errors))]
    scores = [region_scores(e.detach(), t, side) for e, t, side in zip(errors, targets, sides)]
    winners = torch.stack(scores).argmin(0)
    losses = [errors[0].mean()]
    for level, (error, side) in enumerate(zip(errors[1:], sides[1:]), start=1):
        mask = (winners >= level).repeat_interleave(side, 1).repeat_interleave(side, 2)
        losses.append((error * mask[:, : error.shape[1], : error.shape[2]]).mean())
    return torch.stack(losses), winners


@MODELS.register_module()
class SelectiveInheritanceLoss(nn.Module):
    """`region_cells` is a region's side on the finest map. Each level weighs half the last."""

    def __init__(self, region_cells: int = 256) -> None:
        super().__init__()
        self.region_cells = region_cells

    def forward(
        self, predictions: Sequence[Tensor], targets: Sequence[Tensor]
    ) -> dict[str, Tensor]:
        if self.region_cells % (coarsest := 2 ** (len(predictions) - 1)):
            raise InputError(f"region_cells is {self.region_cells}: use a multiple of {coarsest}.")
        losses, _ = selective_inheritance_loss(predictions, targets, self.region_cells)
        return {f"loss_{level}": loss / 2**level for level, loss in enumerate(losses)}
