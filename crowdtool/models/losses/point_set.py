"""Losses between a set of proposals and the true points, after matching them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from crowdtool.models.matching import match_batch
from crowdtool.readout import TYPICAL_L
from crowdtool.registry import MODELS
from crowdtool.structures.crowd_sample import Weighted


class Proposals(NamedTuple):
    logits: Tensor  # (B, P) of a person, against the background
    points: Tensor  # (B, P, 2) x, y
    volume_l: Tensor | None = None  # (B, P)


class Matched(NamedTuple):
    chosen: tuple[Tensor, Tensor]  # into (B, P)
    points: Tensor  # (M, 2) the truth of each
    amounts: Tensor  # (M,)
    class_errors: Tensor  # (B, P) weighted cross-entropy
    class_weights: Tensor  # (B, P)


@MODELS.register_module()
class PointSetLoss(nn.Module):
    """P2PNet's loss (Song et al., ICCV 2021). Lengths are in the grid's unit.

    Args:
        distance_cost: a pair costs this times its distance, less the proposal's probability.
        background_weight: of an unmatched proposal's cross-entropy.
        point_weight: of the squared distance.
        volume_weight: of the absolute error in typical people, where proposals have litres.
    """

    def __init__(
        self,
        distance_cost: float = 0.05,
        background_weight: float = 0.5,
        point_weight: float = 2e-4,
        volume_weight: float = 0.1,
    ) -> None:
        super().__init__()
        self.distance_cost, self.background_weight = distance_cost, background_weight
        self.point_weight, self.volume_weight = point_weight, volume_weight

    def match(self, found: Proposals, truths: Sequence[Weighted]) -> Matched:
        penalties = -found.logits.sigmoid() / self.distance_cost
        index, rows = match_batch(found.points, penalties, [at for at, _ in truths])
        points, amounts = (found.points.new_tensor(np.concatenate(c)[rows]) for c in zip(*truths))
        is_person = torch.zeros_like(found.logits).index_put(index, found.logits.new_ones(()))
        weights = self.background_weight + (1 - self.background_weight) * is_person
        errors = F.binary_cross_entropy_with_logits(
            found.logits, is_person, weights, reduction="none"
        )
        return Matched(index, points, amounts, errors, weights)

    def forward(self, found: Proposals, truths: Sequence[Weighted]) -> dict[str, Tensor]:
        matched = self.match(found, truths)
        people = max(len(matched.points), 1)
        squared = (found.points[matched.chosen] - matched.points).square().sum()
        losses = {
            "loss_class": matched.class_errors.sum() / matched.class_weights.sum(),
            "loss_point": self.point_weight * squared / people,
        }
        if found.volume_l is not None:
            error_l = (found.volume_l[matched.chosen] - matched.amounts).abs().sum()
            losses["loss_volume"] = self.volume_weight * error_l / TYPICAL_L / people
        return losses
