"""ANTHROPOS-V's volume baselines on a counter: the frame's litres, read from its density map."""

from collections.abc import Sequence
from typing import Any

import torch.nn.functional as F
from torch import Tensor, nn

from crowdtool.geometry import Grid
from crowdtool.models.heads.density import DensityHead
from crowdtool.models.layers import conv_relu
from crowdtool.readout import TYPICAL_L
from crowdtool.registry import MODELS


@MODELS.register_module()
class VolumeBranchHead(DensityHead):
    """A density head with a branch for volume, as in ANTHROPOS-V's baselines.

    Three convolutions on the map give litres per person, so the total grows with the area.

    They learn from an L1 loss on the total, in typical people.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.branch = nn.Sequential(
            conv_relu(1, 16, 3),
            conv_relu(16, 16, 3, 2),
            nn.Conv2d(16, 1, 1),
        )

    def litres(self, maps: Tensor) -> Tensor:
        """(B, H, W) per cell."""
        people = maps / self.density_scale
        return TYPICAL_L * people * (1 + F.elu(self.branch(people[:, None])[:, 0].float()))

    def map_losses(self, maps: Tensor, grid: Grid, labels: Sequence[Any]) -> dict[str, Tensor]:
        true_l = maps.new_tensor([p.weighted_points("part_volume")[1].sum() for p in labels])
        error = F.l1_loss(self.litres(maps).sum((1, 2)), true_l) / TYPICAL_L
        return super().map_losses(maps, grid, labels) | {"loss_volume": error}

    def arrays(self, output: Tensor, size: tuple[int, int]) -> dict[str, Tensor]:
        # The convolutions must not see the padding.
        litres = self.litres(output[None, : size[0], : size[1]])[0]
        return super().arrays(output, size) | {"volume_density": litres}
