"""P2PNet's head (Song et al., ICCV 2021)."""

from collections.abc import Sequence
from typing import Any

import torch.nn.functional as F
from torch import Tensor, nn

from crowdtool.geometry import Grid
from crowdtool.models.heads.points import ANCHORS, PointHead, anchor_points, favour_background
from crowdtool.models.layers import conv_relu, draw_weights
from crowdtool.models.losses.combined import LossConfig, build_loss
from crowdtool.models.losses.point_set import Proposals
from crowdtool.readout import TYPICAL_L
from crowdtool.registry import MODELS


@MODELS.register_module()
class AnchorPointHead(PointHead):
    """P2PNet's head, which predicts a point for each person.

    Four anchors in a cell, each with a class and an offset.

    Args:
        reach: cells per unit of predicted offset; 100 pixels at stride 8, as published.
        volume: each proposal also gives its person's litres.
    """

    def __init__(
        self,
        in_channels: Sequence[int],
        loss: LossConfig,
        width: int = 256,
        reach: float = 12.5,
        volume: bool = False,
        threshold: float | None = 0.5,
    ) -> None:
        super().__init__(threshold)
        self.criterion, self.reach = build_loss(loss), reach
        self.quantity = "head_volume" if volume else "count"
        self.meaning = {"reach": reach}
        self.towers = nn.ModuleList()
        for outputs in (2, 2, 1) if volume else (2, 2):
            last = nn.Conv2d(width, len(ANCHORS) * outputs, 3, padding=1)
            draw_weights(last, 0.003)
            hidden = conv_relu(in_channels[0], width, 3), conv_relu(width, width, 3)
            self.towers.append(nn.Sequential(*hidden, last))
        favour_background(self.towers.get_submodule("0.2"))

    def forward(self, pyramid: Sequence[Tensor]) -> Proposals:
        anchors, batch = anchor_points(pyramid[0]), pyramid[0].shape[0]
        # len() would fix the image's size in an ONNX graph, and .shape does not.
        classes, offsets, *sizes = (
            tower(pyramid[0]).permute(0, 2, 3, 1).reshape(batch, anchors.shape[0], -1).float()
            for tower in self.towers
        )
        litres = TYPICAL_L * (1 + F.elu(sizes[0][..., 0])) if sizes else None
        return Proposals(classes[..., 1] - classes[..., 0], anchors + self.reach * offsets, litres)

    def loss(
        self, pyramid: Sequence[Tensor], grid: Grid, labels: Sequence[Any]
    ) -> dict[str, Tensor]:
        truths = [people.weighted_points(self.quantity) for people in labels]
        return self.criterion(self.on_grid(self(pyramid), grid), truths)
