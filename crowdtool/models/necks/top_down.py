from collections.abc import Sequence

import torch.nn.functional as F
from timm.layers import LayerNorm2d
from torch import Tensor, nn

from crowdtool.models.layers import conv_relu
from crowdtool.registry import MODELS


@MODELS.register_module()
class TopDown(nn.Module):
    """Passes context down a pyramid, and returns one map of `channels` at the finest stride.

    The work is done at `width` on the coarser levels, where it is cheap. Nothing is normalised
    across positions or images, so a tile gives what the whole image would.

    Args:
        keep_coarser: also return the coarser levels as they came.
    """

    def __init__(
        self,
        in_channels: Sequence[int],
        width: int = 64,
        channels: int = 16,
        keep_coarser: bool = False,
    ) -> None:
        super().__init__()
        finest, *coarser = in_channels
        self.channels = (channels, *coarser * keep_coarser)
        self.laterals = nn.ModuleList(
            nn.Sequential(LayerNorm2d(c), nn.Conv2d(c, width, 1)) for c in coarser
        )
        self.blends = nn.ModuleList(conv_relu(width, width, 3) for _ in coarser[:-1])
        self.detail = nn.Sequential(LayerNorm2d(finest), nn.Conv2d(finest, channels, 1))
        self.fold = nn.Conv2d(channels, width, 2, stride=2)
        self.unfold = nn.Sequential(
            conv_relu(width, width, 3), nn.ConvTranspose2d(width, channels, 2, stride=2)
        )

    def forward(self, pyramid: Sequence[Tensor]) -> list[Tensor]:
        detail = self.detail(pyramid[0])
        levels = [lateral(x) for lateral, x in zip(self.laterals, pyramid[1:])]
        levels[0] = levels[0] + self.fold(detail)
        merged = levels.pop()
        for level, blend in zip(levels[::-1], self.blends):
            merged = blend(level + F.interpolate(merged, scale_factor=2.0))
        return [F.relu(self.unfold(merged) + detail), *pyramid[1 : len(self.channels)]]
