"""What heads that propose points share. The count is the number of points kept."""

from collections.abc import Sequence

from torch import Tensor, nn

from crowdtool.geometry import Grid
from crowdtool.models.heads.base import ArrayHead
from crowdtool.models.layers import cell_centres
from crowdtool.models.losses.point_set import Proposals
from crowdtool.models.threshold import Threshold
from crowdtool.readout import Settings

ANCHORS = ((-0.25, -0.25), (0.25, -0.25), (-0.25, 0.25), (0.25, 0.25))  # x, y from a cell's centre


def anchor_points(features: Tensor) -> Tensor:
    """(4 H W, 2) in cells, row by row, with each cell's four together."""
    centres = cell_centres(features)
    return (centres[:, :, None] + centres.new_tensor(ANCHORS)).flatten(0, 2)


def favour_background(layer: nn.Module) -> None:
    """For a last layer of (background, person) logits, since few proposals have a person."""
    layer.get_parameter("bias").data[::2] = 4.0


start_doubtful = favour_background  # plugins copied from projects/ import it by this name


class PointHead(ArrayHead):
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

    def each(self, pyramid: Sequence[Tensor]) -> list[Proposals]:
        logits, cells, litres = self(pyramid)
        return [
            Proposals(logits[i], cells[i], None if litres is None else litres[i])
            for i in range(len(logits))
        ]

    def arrays(self, output: Proposals, size: tuple[int, int]) -> dict[str, Tensor]:
        arrays = {"scores": output.logits.sigmoid(), "cells": output.points}
        return arrays if output.volume_l is None else arrays | {"point_volume_l": output.volume_l}

    @property
    def readout(self) -> Settings:
        return {"kind": "points", "threshold": self.threshold.value}
