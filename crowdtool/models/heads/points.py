"""Heads that propose points, and P2PNet's. The count is the number of points kept."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch.nn.functional as F
from torch import Tensor, nn

from crowdtool.geometry import Grid
from crowdtool.models.layers import cell_centres, conv_relu, draw_weights
from crowdtool.models.losses.point_set import Proposals
from crowdtool.models.threshold import Threshold
from crowdtool.readout import TYPICAL_L
from crowdtool.registry import MODELS
from crowdtool.structures import Prediction

ANCHORS = ((-0.25, -0.25), (0.25, -0.25), (-0.25, 0.25), (0.25, 0.25))  # x, y from a cell's centre


def anchor_points(features: Tensor) -> Tensor:
    """(4 H W, 2) in cells, row by row, with each cell's four together."""
    centres = cell_centres(features)
    return (centres[:, :, None] + centres.new_tensor(ANCHORS)).flatten(0, 2)


def start_doubtful(layer: nn.Module) -> None:
    """For a last layer of (background, person) logits, since few proposals have a person."""
    layer.get_parameter("bias").data[::2] = 4.0


class PointHead(nn.Module):
    """A subclass's `forward` gives `Proposals`, in cells of the finest level and in float32.

    Args:
        threshold: the probability that a point needs. None chooses it on validation.
    """

    def __init__(self, threshold: float | None) -> None:
        super().__init__()
        self.threshold = Threshold(threshold)

    @staticmethod
    def on_grid(found: Proposals, grid: Grid) -> Proposals:
        return found._replace(
            points=found.points * grid.cell + found.points.new_tensor(grid.origin)
        )

    def predict(self, pyramid: Sequence[Tensor], grids: Sequence[Grid]) -> list[Prediction]:
        found, predictions = self(pyramid), []
        for i, grid in enumerate(grids):
            scores, cells = found.logits[i].sigmoid(), found.points[i]
            size = np.divide(grid.extent[::-1], grid.cell)
            # What lies further out is in the padding.
            kept = (scores > self.threshold.value) & (cells < cells.new_tensor(size + 0.5)).all(1)
            litres = None if found.volume_l is None else found.volume_l[i, kept].cpu().numpy()
            points = grid.from_cells(cells[kept].cpu().numpy().clip(0, size))
            predictions.append(
                Prediction.of_points(
                    points, scores=scores[kept].cpu().numpy(), point_volume_l=litres
                )
            )
        return predictions


@MODELS.register_module()
class AnchorPointHead(PointHead):
    """P2PNet's: four anchors in a cell, each with a class and an offset.

    Args:
        reach: cells per unit of predicted offset; 100 pixels at stride 8, as published.
        volume: each proposal also gives its person's litres.
    """

    def __init__(
        self,
        in_channels: Sequence[int],
        loss: dict[str, Any],
        width: int = 256,
        reach: float = 12.5,
        volume: bool = False,
        threshold: float | None = 0.5,
    ) -> None:
        super().__init__(threshold)
        self.criterion, self.reach = MODELS.build(loss), reach
        self.quantity = "head_volume" if volume else "count"
        self.meaning = {"reach": reach}
        self.towers = nn.ModuleList()
        for outputs in (2, 2, 1) if volume else (2, 2):
            last = nn.Conv2d(width, len(ANCHORS) * outputs, 3, padding=1)
            draw_weights(last, 0.003)
            hidden = conv_relu(in_channels[0], width, 3), conv_relu(width, width, 3)
            self.towers.append(nn.Sequential(*hidden, last))
        start_doubtful(self.towers.get_submodule("0.2"))

    def forward(self, pyramid: Sequence[Tensor]) -> Proposals:
        anchors = anchor_points(pyramid[0])
        classes, offsets, *sizes = (
            tower(pyramid[0]).permute(0, 2, 3, 1).reshape(len(pyramid[0]), len(anchors), -1).float()
            for tower in self.towers
        )
        litres = TYPICAL_L * (1 + F.elu(sizes[0][..., 0])) if sizes else None
        return Proposals(classes[..., 1] - classes[..., 0], anchors + self.reach * offsets, litres)

    def loss(
        self, pyramid: Sequence[Tensor], grid: Grid, labels: Sequence[Any]
    ) -> dict[str, Tensor]:
        truths = [people.weighted_points(self.quantity) for people in labels]
        return self.criterion(self.on_grid(self(pyramid), grid), truths)
