from collections.abc import Sequence

import torch.nn.functional as F
from torch import Tensor, nn
from torchvision.ops import DeformConv2d

from crowdtool.models.layers import draw_weights
from crowdtool.registry import MODELS


@MODELS.register_module()
class DeformableConv(nn.Module):
    """3DROM's modulated deformable convolution, of four taps."""

    def __init__(self, in_channels: Sequence[int]) -> None:
        super().__init__()
        self.channels, self.steer = (in_channels[0],), nn.Conv2d(in_channels[0], 12, 3, 1, 1)
        self.conv = DeformConv2d(in_channels[0], in_channels[0], 2)
        nn.init.kaiming_normal_(self.conv.weight)
        draw_weights(self.steer, 0.0)

    def forward(self, pyramid: Sequence[Tensor]) -> list[Tensor]:
        offsets, gates = self.steer(pyramid[0]).float().split([8, 4], 1)
        padded = F.pad(pyramid[0].float(), (0, 1, 0, 1))
        # Half a cell back, the taps surround the cell's centre.
        return [self.conv(padded, offsets - 0.5, 2 * gates.sigmoid()).relu()]
