"""Small networks on the grey image, trained from nothing."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from crowdtool.models.layers import conv_relu, draw_weights, grey
from crowdtool.registry import MODELS

# Each convolution's width and kernel.
COLUMNS = (
    ((16, 9), (32, 7), (16, 7), (8, 7)),
    ((20, 7), (40, 5), (20, 5), (10, 5)),
    ((24, 5), (48, 3), (24, 3), (12, 3)),
)


@MODELS.register_module()
class MultiColumn(nn.Module):
    """MCNN's columns (Zhang et al., CVPR 2016), each with a pool after its first two layers."""

    strides = (4,)

    def __init__(
        self, columns: Sequence[Sequence[Sequence[int]]] = COLUMNS, init_std: float | None = None
    ) -> None:
        super().__init__()
        self.channels, self.columns = (sum(column[-1][0] for column in columns),), nn.ModuleList()
        for column in columns:
            inputs = [1, *(width for width, _ in column)]
            first, second, *rest = (conv_relu(c, *layer) for c, layer in zip(inputs, column))
            self.columns.append(
                nn.Sequential(first, nn.MaxPool2d(2), second, nn.MaxPool2d(2), *rest)
            )
        if init_std is not None:
            draw_weights(self, init_std)

    def forward(self, images: Tensor) -> list[Tensor]:
        luma = grey(images)
        return [torch.cat([column(luma) for column in self.columns], 1)]


@MODELS.register_module()
class FCN7(nn.Sequential):
    """The first four layers of FCN-7 (Kang and Chan, BMVC 2018), on the grey image."""

    strides, channels = (4,), (32,)

    def __init__(self) -> None:
        super().__init__()
        for a, b in ((1, 16), (16, 32)):
            first, second = conv_relu(a, b, 5), conv_relu(b, b, 5)
            self.extend(
                [first, nn.LocalResponseNorm(5), second, nn.LocalResponseNorm(5), nn.MaxPool2d(2)]
            )  # type: ignore[arg-type]

    def forward(self, images: Tensor) -> list[Tensor]:
        return [super().forward(grey(images))]
