"""STEERER's patch-winner selection and masked loss."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from crowdtool.errors import InputError, check_choice
from crowdtool.models.losses.base import poisson_deviance
from crowdtool.registry import MODELS

ERRORS = {
    "squared": lambda prediction, target: (prediction - target) ** 2,
    "poisson": poisson_deviance,
}


def region_scores(error: Tensor, target: Tensor, side: int) -> Tensor:
    """Per square region of (B, H, W) maps: error per cell plus per unit of target."""

    def sums(values: Tensor) -> Tensor:
        return F.avg_pool2d(values, side, ceil_mode=True, divisor_override=1)

    region_error = sums(error)
    return region_error / side**2 + region_error / (sums(target) + 1e-10)


def selective_inheritance_loss(
    predictions: Sequence[Tensor],
    targets: Sequence[Tensor],
    region_cells: int,
    error: str = "squared",
) -> tuple[Tensor, Tensor]:
    """Each level's masked mean error (L,), and each region's winning level (B, h, w).

    Maps are (B, H, W), finest first, each half the size of the one before. A level learns from
    the regions that it or a coarser level wins, so the finest learns from all of them.
    """
    errors = [ERRORS[error](prediction, target) for prediction, target in zip(predictions, targets)]
    sides = [region_cells >> level for level in range(len(errors))]
    scores = [region_scores(e.detach(), t, side) for e, t, side in zip(errors, targets, sides)]
    winners = torch.stack(scores).argmin(0)
    losses = [errors[0].mean()]
    for level, (cells, side) in enumerate(zip(errors[1:], sides[1:]), start=1):
        mask = (winners >= level).repeat_interleave(side, 1).repeat_interleave(side, 2)
        losses.append((cells * mask[:, : cells.shape[1], : cells.shape[2]]).mean())
    return torch.stack(losses), winners


@MODELS.register_module()
class SelectiveInheritanceLoss(nn.Module):
    """STEERER's loss, which trains each region at the scale that suits it.

    Each level weighs half the last. The defaults are the published loss.

    Squared error hardly notices a faint haze over empty ground, although a total sums it. Long
    training clears that; `error` and `total_weight` do so in a short run.

    Args:
        region_cells: a region's side on the finest map.
        error: per cell, "squared" or "poisson". The second needs a head with `softplus`.
        total_weight: of an L1 loss on the finest map's mean over each quarter of a region.
    """

    def __init__(
        self, region_cells: int = 256, error: str = "squared", total_weight: float = 0.0
    ) -> None:
        super().__init__()
        self.region_cells, self.total_weight = region_cells, total_weight
        self.error = check_choice("error", error, ERRORS)

    def forward(
        self, predictions: Sequence[Tensor], targets: Sequence[Tensor]
    ) -> dict[str, Tensor]:
        if self.region_cells % (coarsest := 2 ** (len(predictions) - 1)):
            raise InputError(f"region_cells is {self.region_cells}: use a multiple of {coarsest}.")
        losses, _ = selective_inheritance_loss(predictions, targets, self.region_cells, self.error)
        terms = {f"loss_{level}": loss / 2**level for level, loss in enumerate(losses)}
        if self.total_weight:
            excess = F.avg_pool2d(
                predictions[0] - targets[0], self.region_cells // 2, ceil_mode=True
            )
            terms["loss_total"] = self.total_weight * excess.abs().mean()
        return terms
