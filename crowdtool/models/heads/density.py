"""A few convolutions from features to a map, on an image or on the ground."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from crowdtool.errors import check_choice
from crowdtool.geometry import Grid
from crowdtool.models.heads.base import MapArrayHead
from crowdtool.models.layers import conv_relu, draw_weights
from crowdtool.models.losses.combined import LossConfig, build_loss, named_terms
from crowdtool.readout import Settings
from crowdtool.registry import MODELS

ACTIVATIONS: dict[str, Any] = {
    "abs": torch.abs,
    "relu": torch.relu,
    "none": lambda x: x,
}


@MODELS.register_module()
class DensityHead(MapArrayHead):
    """Predicts a density map of people or of litres.

    Works on the finest level of its input.

    Args:
        codec, loss, peaks: their configs. Points need `peaks` and a map of people.
        widths, dilations, kernel: of the convolutions before the last.
        out_kernel, out_dilation, out_bias: of the last convolution.
        activation: one of `ACTIVATIONS`. Only squared error can do without.
        density_scale: maps are multiplied by this inside the head.
        init_std: draw the weights with this deviation, and start the biases at 0.
        feature_loss: config of a further loss, on the head's input.
    """

    outputs = 1

    def __init__(
        self,
        in_channels: Sequence[int],
        codec: dict[str, Any],
        loss: LossConfig,
        peaks: dict[str, Any] | None = None,
        widths: Sequence[int] = (512, 512),
        dilations: Sequence[int] | None = None,
        kernel: int = 3,
        out_kernel: int = 3,
        out_dilation: int = 1,
        out_bias: bool = False,
        activation: str = "abs",
        density_scale: float = 100.0,
        init_std: float | None = None,
        feature_loss: LossConfig | None = None,
    ) -> None:
        super().__init__()
        self.codec, self.criterion = MODELS.build(codec), build_loss(loss)
        self.peaks = None if peaks is None else MODELS.build(peaks)
        self.feature_loss = None if feature_loss is None else build_loss(feature_loss)
        self.activation = check_choice("activation", activation, ACTIVATIONS)
        self.density_scale = density_scale
        dilations, sizes = list(dilations or [1] * len(widths)), [in_channels[0], *widths]
        self.meaning = {
            "quantity": self.codec.quantity,
            "density_scale": density_scale,
            "dilations": dilations,
            "out_dilation": out_dilation,
            "activation": activation,
        }
        self.layers = nn.Sequential(
            *(
                conv_relu(a, b, kernel, d)
                for a, b, d in zip(sizes[:-1], widths, dilations, strict=True)
            ),
            nn.Conv2d(
                sizes[-1],
                self.outputs,
                out_kernel,
                1,
                out_kernel // 2 * out_dilation,
                out_dilation,
                bias=out_bias,
            ),
        )
        if init_std is not None:
            draw_weights(self.layers, init_std)

    def forward(self, pyramid: Sequence[Tensor]) -> Tensor:
        """(B, H, W) maps at `density_scale`, in float32."""
        return ACTIVATIONS[self.activation](self.layers(pyramid[0])[:, 0].float())

    def map_grid(self, grid: Grid) -> Grid:
        return grid

    def loss(
        self, pyramid: Sequence[Tensor], grid: Grid, labels: Sequence[Any]
    ) -> dict[str, Tensor]:
        maps = self(pyramid)
        with torch.autocast(maps.device.type, enabled=False):
            losses = self.map_losses(maps, grid, labels)
            if self.feature_loss is not None:
                found = self.feature_loss(pyramid[0].float(), grid, labels)
                losses |= named_terms("loss_features", found)
            return losses

    def map_losses(self, maps: Tensor, grid: Grid, labels: Sequence[Any]) -> dict[str, Tensor]:
        return named_terms(
            "loss_map", self.criterion(maps, self.density_scale, grid, labels, self.codec)
        )

    def arrays(self, output: Tensor, size: tuple[int, int]) -> dict[str, Tensor]:
        return {self.codec.field: output / self.density_scale}

    @property
    def readout(self) -> Settings:
        return {"kind": "density", "peaks": None if self.peaks is None else self.peaks.settings}
