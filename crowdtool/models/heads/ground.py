"""Gauge's head for the ground: people, litres and their uncertainty in each cell, and positions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from crowdtool.geometry import Grid
from crowdtool.models.base import Losses, Pyramid
from crowdtool.models.codec import DensityCodec
from crowdtool.models.heads.base import MapArrayHead
from crowdtool.models.heads.gauge import (
    BLOCK_CELLS,
    NOTHING,
    Residuals,
    amounts_of,
    block_error,
    block_sums,
    counting_losses,
    crowd_weight,
    laplace_loss,
    output_layer,
    with_sizes,
)
from crowdtool.models.heat_maps import corner_focal_loss
from crowdtool.models.layers import conv_relu
from crowdtool.models.losses.base import poisson_deviance
from crowdtool.readout import TYPICAL_L, Settings, spread
from crowdtool.registry import MODELS

_ZONE_CELLS = 24, 48  # the sides of regions whose errors the uncertainty learns, with the whole's


@MODELS.register_module()
class GroundHead(MapArrayHead):
    """Totals come from maps of people and litres, and positions from a heat map of centres.

    Args:
        width, dilations: of the 3 x 3 convolutions.
        sigma: of the target's Gaussian, in cells.
        peaks: settings of `readout.read_ground`.
    """

    margins: Tensor

    def __init__(
        self,
        in_channels: Sequence[int],
        width: int = 48,
        dilations: Sequence[int] = (1, 2, 4, 8, 2, 1),
        sigma: float = 1.0,
        peaks: dict[str, float] | None = None,
    ) -> None:
        super().__init__()
        self.codec, self.peaks = DensityCodec("count", sigma), dict(peaks or {})
        self.marks = DensityCodec("count", radius=0)  # the one cell of each person
        self.meaning = {"dilations": list(dilations)}
        self.layers = Residuals(in_channels[0], width, dilations)
        self.amounts = output_layer(width, 3)
        self.uncertainty = nn.Sequential(
            conv_relu(in_channels[0] + width, 16, 1),
            conv_relu(16, 16, 3, 4),
            conv_relu(16, 16, 3, 8),
            output_layer(16, 2),
        )
        # Half an interval's width, in spreads of count and of volume. `IntervalHook` sets it.
        self.register_buffer("margins", torch.full((2,), float(np.log(10))))

    def _maps(self, pyramid: Pyramid) -> tuple[Tensor, ...]:
        """People, their size and the centres' logits (B, H, W); uncertainty (B, 2, H, W)."""
        features = self.layers(pyramid[0])
        # Uncertainty is learnt from the errors, and must not shape what it judges.
        unsure = self.uncertainty(torch.cat([pyramid[0], features], 1).detach())
        with torch.autocast(features.device.type, enabled=False):
            people, size, _ = amounts_of(logits := self.amounts(features.float()))
            # Floor that reads empty may hold people too.
            uncertainty = unsure.float().clamp(-7.0, 4.0).exp() * (people.detach()[:, None] + 1e-3)
            return people, size, logits[:, 2] - 4, 0.2 * uncertainty

    def forward(self, pyramid: Pyramid) -> Tensor:
        """(B, 5, H, W): people, litres and the uncertainty of each, which add up; then centres."""
        people, size, centres, uncertainty = self._maps(pyramid)
        people = people * (people > NOTHING)
        amounts = torch.stack([people, TYPICAL_L * people * size], 1)
        return torch.cat([amounts, uncertainty, centres.sigmoid()[:, None]], 1)

    def map_grid(self, grid: Grid) -> Grid:
        return grid

    @property
    def readout(self) -> Settings:
        return {"kind": "ground", "margins": self.margins.tolist(), **self.peaks}

    def loss(self, pyramid: Pyramid, grid: Grid, labels: Sequence[Any]) -> Losses:
        people, size, centres, uncertainty = self._maps(pyramid)
        with torch.autocast(people.device.type, enabled=False):
            carried = [with_sizes(*own.volume_carriers()[0]) for own in labels]
            truth = self.codec.draw(carried, grid, people.device)
            true_people, true_litres = truth.unbind(1)
            weighed = people.new_tensor([own.volume_l is not None for own in labels])
            excess = torch.stack([people, people * size], 1) - truth
            sizes = poisson_deviance(true_people * size, true_litres).sum((1, 2))
            peaks = self.marks.draw([(at, own[:, 0]) for at, own in carried], grid, people.device)
            peaks = torch.where(peaks > 0, 1, (true_people / self.codec.kernel_peak).clamp(max=0.9))
            terms = counting_losses(people, true_people) | {
                "litres": weighed * 8 * sizes,
                "volume": weighed * 0.5 * block_error(excess[:, 1], 2 * BLOCK_CELLS),
            }
            terms = {name: crowd_weight(people) * term for name, term in terms.items()}
            regions = [
                laplace_loss(block_sums(excess, side), spread(block_sums(uncertainty, side)))
                for side in (*_ZONE_CELLS, max(grid.size))
            ]
            count_nll, volume_nll = torch.stack([own.mean((2, 3)) for own in regions]).sum(0).T
            terms["centres"] = 4 * corner_focal_loss(centres, peaks)
            terms["uncertainty"] = 0.1 * (count_nll + weighed * volume_nll)
            return {f"loss_{name}": term.mean() for name, term in terms.items()}
