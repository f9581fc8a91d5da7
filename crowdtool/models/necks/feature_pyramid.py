from collections.abc import Sequence

import torch.nn.functional as F
from timm.layers import LayerNorm2d
from torch import Tensor, nn

from crowdtool.registry import MODELS


@MODELS.register_module()
class FeaturePyramid(nn.Module):
    """A plain FPN, without activations, that returns its finest `outputs` levels.

    `norm` normalises each input cell first, for a backbone such as ConvNeXt that does not.
    `kernel` is that of the outputs' convolutions; 0 leaves them out.
    """

    def __init__(
        self,
        in_channels: Sequence[int],
        channels: int = 256,
        outputs: int = 1,
        norm: bool = False,
        kernel: int = 3,
    ) -> None:
        super().__init__()
        self.channels = (channels,) * outputs
        self.laterals = nn.ModuleList(
            nn.Sequential(LayerNorm2d(c) if norm else nn.Identity(), nn.Conv2d(c, channels, 1))
            for c in in_channels
        )
        self.blends = nn.ModuleList(
            nn.Conv2d(channels, channels, kernel, 1, kernel // 2) if kernel else nn.Identity()
            for _ in range(outputs)
        )

    def forward(self, pyramid: Sequence[Tensor]) -> list[Tensor]:
        levels = [lateral(x) for lateral, x in zip(self.laterals, pyramid)]
        for i in reversed(range(len(levels) - 1)):
            levels[i] = levels[i] + F.interpolate(levels[i + 1], levels[i].shape[2:])
        return [blend(x) for blend, x in zip(self.blends, levels)]
