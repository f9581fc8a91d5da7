"""Losses between one level of maps and labelled points."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from crowdtool.errors import check_choice
from crowdtool.geometry import Grid
from crowdtool.models.codec import DensityCodec
from crowdtool.ops import unbalanced_ot_loss
from crowdtool.registry import MODELS


@MODELS.register_module()
class DensityMSELoss(nn.Module):
    """Mean squared error against the codec's Gaussian map."""

    def forward(
        self, maps: Tensor, scale: float, grid: Grid, labels: Sequence[Any], codec: DensityCodec
    ) -> Tensor:
        """`maps` are (B, H, W) on `grid`, multiplied by `scale`."""
        return F.mse_loss(maps, scale * codec.encode(labels, [grid], maps.device)[0])


@MODELS.register_module()
class UnbalancedOTLoss(nn.Module):
    """SynMVCrowd's transport loss. `unit` is one unit of cost distance, in the grid's unit."""

    def __init__(self, unit: float = 40.0) -> None:
        super().__init__()
        self.unit = unit

    def forward(
        self, maps: Tensor, scale: float, grid: Grid, labels: Sequence[Any], codec: DensityCodec
    ) -> Tensor:
        check_choice("quantity for the transport loss", codec.quantity, ["count"])
        losses = []
        for density, people in zip(maps, labels):
            points = density.new_tensor(grid.to_cells(people.weighted_points("count")[0]))
            losses.append(
                unbalanced_ot_loss(density, points, mass=scale, unit=self.unit / grid.cell)
            )
        return torch.stack(losses).mean()
