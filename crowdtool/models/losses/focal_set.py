"""CLTR's loss on a set of points."""

import numpy as np
import torch
from torch import Tensor, nn
from torchvision.ops import sigmoid_focal_loss

from crowdtool.models.matching import match_batch
from crowdtool.registry import MODELS


@MODELS.register_module()
class FocalSetLoss(nn.Module):
    """CLTR's loss on a set of predicted points.

    Focal loss, and L1 on x, y and spacing as shares of the crop.

    The same terms are the matching's cost, in which L1 weighs `point_cost`.
    """

    def __init__(
        self, class_weight: float = 2.0, point_weight: float = 5.0, point_cost: float = 5.0
    ) -> None:
        super().__init__()
        self.class_weight, self.point_weight, self.point_cost = (
            class_weight,
            point_weight,
            point_cost,
        )

    def forward(self, logits: Tensor, found: Tensor, truths: list[np.ndarray]) -> Tensor:
        """(B, P) and (B, P, 3)."""
        as_person, as_background = (
            self.class_weight * sigmoid_focal_loss(logits, torch.full_like(logits, target))
            for target in (1.0, 0.0)
        )
        extra = as_person - as_background
        index, rows = match_batch(found, extra / self.point_cost, truths, norm=1)
        distance = (found[index] - found.new_tensor(np.concatenate(truths)[rows])).abs().sum()
        total = as_background.sum() + extra[index].sum() + self.point_weight * distance
        return total / max(len(rows), 1)
