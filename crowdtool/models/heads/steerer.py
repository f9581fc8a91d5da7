"""STEERER's density head, shared by every level of a pyramid."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.func import functional_call

from crowdtool.geometry import Grid
from crowdtool.models.heads.base import ArrayHead
from crowdtool.models.layers import conv_bn_relu, conv_relu
from crowdtool.models.losses.combined import LossConfig, build_loss
from crowdtool.readout import Settings
from crowdtool.registry import MODELS
from crowdtool.structures import People

# Level, block side in cells, and distance in the grid's unit. A peak of one of these levels is
# added where no point found so far lies within that distance.
_COARSE_PEAKS = ((2, 32, 32.0), (3, 16, 64.0))


@MODELS.register_module()
class SteererHead(ArrayHead):
    """STEERER's head, which predicts a density map from each level of a pyramid.

    Only the finest level trains the decoder and gives the total; the rest shape the features.

    Args:
        codec, loss: their configs.
        widths: of the decoder's three convolutions.
        upsample: factors before its first and third convolution.
        batch_norm: as published. Turn it off for small batches of small crops: just before the
            output, it forces every batch towards the same total.
        softplus: in place of the last ReLU, for a loss that needs positive maps.
        density_scale: maps are multiplied by this inside the head, to train at a useful size.
        peak_threshold: see `readout.peaks.block_peaks`. Counting heads also return points.
    """

    def __init__(
        self,
        in_channels: Sequence[int],
        codec: dict[str, Any],
        loss: LossConfig,
        widths: Sequence[int] = (64, 32, 16),
        upsample: Sequence[int] = (2, 2),
        batch_norm: bool = True,
        softplus: bool = False,
        density_scale: float = 100.0,
        peak_threshold: float = 0.2,
    ) -> None:
        super().__init__()
        self.codec, self.criterion = MODELS.build(codec), build_loss(loss)
        self.density_scale, self.zoom = density_scale, upsample[0] * upsample[1]
        self.peak_threshold, counting = peak_threshold, self.codec.quantity == "count"
        self.coarse_peaks = [list(p) for p in _COARSE_PEAKS if counting and p[0] < len(in_channels)]
        self.meaning = {
            "quantity": self.codec.quantity,
            "density_scale": density_scale,
            "upsample": list(upsample),
        }
        first, second = (
            nn.Upsample(scale_factor=factor, mode="bilinear") if factor > 1 else nn.Identity()
            for factor in upsample
        )
        block = conv_bn_relu if batch_norm else conv_relu
        output = nn.Conv2d(widths[2], 1, 1, bias=softplus)
        if output.bias is not None:
            nn.init.constant_(output.bias, -3.0)  # start near an empty map
        elif not batch_norm:
            nn.init.uniform_(output.weight, 0, 0.0125)  # small and positive, so the ReLU is alive
        self.decoder = nn.Sequential(
            first,
            block(in_channels[0], widths[0], 3),
            block(widths[0], widths[1], 3),
            second,
            block(widths[1], widths[2], 3),
            output,
            nn.Softplus() if softplus else nn.ReLU(),
        )

    def forward(self, pyramid: Sequence[Tensor], levels: Sequence[int] = (0,)) -> list[Tensor]:
        """(B, H, W) maps at `density_scale`, in float32."""
        maps = []
        for level in levels:
            if level and self.training:
                # The gradient reaches the features only, and running statistics go to copies.
                frozen = {name: p.detach() for name, p in self.decoder.named_parameters()}
                frozen |= {name: b.clone() for name, b in self.decoder.named_buffers()}
                maps.append(functional_call(self.decoder, frozen, (pyramid[level],)))
            else:
                maps.append(self.decoder(pyramid[level]))
        return [density[:, 0].float() for density in maps]

    def map_grid(self, grid: Grid, level: int = 0) -> Grid:
        """The grid of a level's map, given that of the finest features."""
        return grid.with_cell(grid.cell * 2**level / self.zoom)

    def loss(
        self, pyramid: Sequence[Tensor], grid: Grid, labels: Sequence[People]
    ) -> dict[str, Tensor]:
        levels = range(len(pyramid))
        grids = [self.map_grid(grid, level) for level in levels]
        targets = self.codec.encode(labels, grids, pyramid[0].device)
        maps = self(pyramid, levels)
        with torch.autocast(maps[0].device.type, enabled=False):
            return self.criterion(maps, [target * self.density_scale for target in targets])

    def each(self, pyramid: Sequence[Tensor]) -> list[tuple[Tensor, ...]]:
        maps = self(pyramid, [0, *(level for level, _, _ in self.coarse_peaks)])
        return list(zip(*(level.unbind() for level in maps)))

    def arrays(self, output: Sequence[Tensor], size: tuple[int, int]) -> dict[str, Tensor]:
        names = self.codec.field, *(f"level_{level}" for level, _, _ in self.coarse_peaks)
        return {name: scaled / self.density_scale for name, scaled in zip(names, output)}

    @property
    def readout(self) -> Settings:
        floor = {"threshold": self.peak_threshold, "lone_peak": self.codec.kernel_peak}
        peaks = {"rule": "block", "block": 32, **floor}
        return {"kind": "pyramid", "zoom": self.zoom, "peaks": peaks, "coarse": self.coarse_peaks}
