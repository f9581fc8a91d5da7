"""A few convolutions from features to a map, on an image or on the ground."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from crowdtool.geometry import Grid
from crowdtool.models.layers import conv_relu
from crowdtool.registry import MODELS
from crowdtool.structures import Prediction


@MODELS.register_module()
class DensityHead(nn.Module):
    """Works on the finest level of its input.

    Args:
        codec, loss, peaks: their configs. Without `peaks` there are no points.
        widths, dilations: of the 3 x 3 convolutions before the last.
        out_kernel, out_bias: of the last convolution.
        absolute: output absolute values, as the transport loss needs.
        density_scale: maps are multiplied by this inside the head.
    """

    def __init__(
        self,
        in_channels: Sequence[int],
        codec: dict[str, Any],
        loss: dict[str, Any],
        peaks: dict[str, Any] | None = None,
        widths: Sequence[int] = (512, 512),
        dilations: Sequence[int] | None = None,
        out_kernel: int = 3,
        out_bias: bool = False,
        absolute: bool = True,
        density_scale: float = 100.0,
    ) -> None:
        super().__init__()
        self.codec, self.criterion = MODELS.build(codec), MODELS.build(loss)
        self.peaks = None if peaks is None else MODELS.build(peaks)
        self.absolute, self.density_scale = absolute, density_scale
        dilations, sizes = list(dilations or [1] * len(widths)), [in_channels[0], *widths]
        self.meaning = {
            "quantity": self.codec.quantity,
            "density_scale": density_scale,
            "dilations": dilations,
        }
        self.layers = nn.Sequential(
            *(conv_relu(a, b, 3, d) for a, b, d in zip(sizes[:-1], widths, dilations, strict=True)),
            nn.Conv2d(sizes[-1], 1, out_kernel, padding=out_kernel // 2, bias=out_bias),
        )

    def forward(self, pyramid: Sequence[Tensor]) -> Tensor:
        """(B, H, W) maps at `density_scale`, in float32."""
        maps = self.layers(pyramid[0])[:, 0].float()
        return maps.abs() if self.absolute else maps

    def map_grid(self, grid: Grid) -> Grid:
        return grid

    def loss(
        self, pyramid: Sequence[Tensor], grid: Grid, labels: Sequence[Any]
    ) -> dict[str, Tensor]:
        maps = self(pyramid)
        with torch.autocast(maps.device.type, enabled=False):
            return {"loss": self.criterion(maps, self.density_scale, grid, labels, self.codec)}

    def decode(self, scaled: Tensor, grid: Grid) -> Prediction:
        """From one of `forward`'s maps, of which what lies beyond `grid` is padding."""
        density = scaled[: grid.size[0], : grid.size[1]] / self.density_scale
        prediction = self.codec.decode(density, grid)
        if self.peaks is not None:
            prediction.points = self.peaks(prediction.density, grid)
        return prediction

    def predict(self, pyramid: Sequence[Tensor], grids: Sequence[Grid]) -> list[Prediction]:
        return [self.decode(scaled, grid) for scaled, grid in zip(self(pyramid), grids)]
