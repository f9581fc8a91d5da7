"""STEERER's feature selection and inheritance adaptors (Han et al., ICCV 2023)."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from crowdtool.models.layers import conv_bn_relu
from crowdtool.registry import MODELS


class _Adaptor(nn.Module):
    """Joins one level's own features to what the coarser level hands down.

    A soft mask splits the inheritance in two. "Big" features, of people large enough for the
    coarser level, go to this level's head. "Small" ones only pass on to the next finer level.
    """

    def __init__(self, in_channels: int, channels: int, finest: bool) -> None:
        super().__init__()
        half = channels // 2

        def modulation() -> nn.Sequential:
            return nn.Sequential(conv_bn_relu(channels, half, 3), conv_bn_relu(half, half, 3))

        self.finest = finest
        as_is = finest and in_channels == half
        self.lateral = nn.Identity() if as_is else conv_bn_relu(in_channels, half, 1)
        self.big = modulation()
        if not finest:
            self.small = modulation()
            self.mask = nn.Sequential(
                conv_bn_relu(channels, channels, 3),
                conv_bn_relu(channels, channels, 3),
                nn.Conv2d(channels, 2, 1),
            )

    def forward(self, features: Tensor, coarser: Tensor) -> tuple[Tensor, Tensor | None]:
        """The head's input at this level, and what is handed down."""
        own = self.lateral(features)
        inherited = F.interpolate(coarser, own.shape[2:])
        big = self.big(inherited)
        if self.finest:
            return torch.cat([own, big], 1), None
        small_share, big_share = F.interpolate(self.mask(coarser).softmax(1), own.shape[2:]).split(
            1, 1
        )
        big = big_share * big
        handed_down = small_share * self.small(inherited) + big
        return torch.cat([own, big], 1), torch.cat([own, handed_down], 1)


@MODELS.register_module()
class SelectiveInheritanceNeck(nn.Module):
    """Turns a pyramid into one of equal width, working from coarse to fine."""

    def __init__(self, in_channels: Sequence[int], channels: int = 96) -> None:
        super().__init__()
        self.channels = (channels,) * len(in_channels)
        self.coarsest = conv_bn_relu(in_channels[-1], channels, 1)
        self.adaptors = nn.ModuleList(
            _Adaptor(width, channels, finest=level == 0)
            for level, width in enumerate(in_channels[:-1])
        )

    def forward(self, pyramid: Sequence[Tensor]) -> list[Tensor]:
        coarser = self.coarsest(pyramid[-1])
        outputs = [coarser]
        for level in reversed(range(len(self.adaptors))):
            output, coarser = self.adaptors[level](pyramid[level], coarser)
            outputs.insert(0, output)
        return outputs
