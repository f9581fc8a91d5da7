from collections.abc import Sequence

import torch.nn.functional as F
from torch import Tensor, nn

from crowdtool.models.layers import conv_bn_relu
from crowdtool.registry import MODELS


@MODELS.register_module()
class PyramidMerge(nn.Module):
    """Adds a pyramid's levels into one map of `channels`, at the finest stride."""

    def __init__(self, in_channels: Sequence[int], channels: int) -> None:
        super().__init__()
        self.channels = (channels,)
        self.laterals = nn.ModuleList(conv_bn_relu(width, channels, 1) for width in in_channels)
        self.blend = conv_bn_relu(channels, channels, 3)

    def forward(self, pyramid: Sequence[Tensor]) -> list[Tensor]:
        merged, *coarser = (lateral(x) for lateral, x in zip(self.laterals, pyramid))
        for level in coarser:
            merged = merged + F.interpolate(level, merged.shape[2:], mode="bilinear")
        return [self.blend(merged)]
