"""EarlyBird's necks (Teepe et al., WACV 2024 workshops), for the views and for the ground."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from timm.models.resnet import BasicBlock, downsample_conv
from torch import Tensor, nn

from crowdtool.registry import MODELS


@MODELS.register_module()
class SkipMerge(nn.Module):
    """From the coarsest level down: enlarge, put beside the next, and mix to `width`."""

    def __init__(self, in_channels: Sequence[int], width: int = 256, channels: int = 128) -> None:
        super().__init__()
        *finer, coarsest = in_channels
        self.channels, self.last = (
            (channels,),
            nn.Conv2d(width if finer else coarsest, channels, 1, bias=False),
        )
        self.mixes = nn.ModuleList(
            nn.Conv2d(own + (width if n else coarsest), width, 1)
            for n, own in enumerate(finer[::-1])
        )

    def forward(self, pyramid: Sequence[Tensor]) -> list[Tensor]:
        merged = pyramid[-1]
        for mix, level in zip(self.mixes, pyramid[-2::-1]):
            doubled = F.interpolate(merged, scale_factor=2.0, mode="bilinear")
            merged = mix(torch.cat([doubled[..., : level.shape[2], : level.shape[3]], level], 1))
        return [self.last(merged)]


def _group_norm(channels: int, **_: object) -> nn.Module:
    return nn.GroupNorm(1, channels)  # a batch is one ground, of as little as one cell here


_norm: Any = _group_norm


@MODELS.register_module()
class GroundUNet(nn.Module):
    """Stages of `blocks` residual blocks at strides 2, 4, 8, ..., and skips back to the input."""

    def __init__(
        self, in_channels: Sequence[int], widths: Sequence[int] = (64, 128, 256), blocks: int = 2
    ) -> None:
        super().__init__()
        self.channels, self.stages = (in_channels[0],), nn.ModuleList()
        for n, width in enumerate(widths):
            if n:
                skip = downsample_conv(widths[n - 1], width, 1, 2, norm_layer=_norm)
                first: list[nn.Module] = [
                    BasicBlock(widths[n - 1], width, 2, skip, norm_layer=_norm)
                ]
            else:
                first = [
                    nn.Conv2d(in_channels[0], width, 7, 2, 3, bias=False),
                    _norm(width),
                    nn.ReLU(),
                ]
            rest = (BasicBlock(width, width, norm_layer=_norm) for _ in range(blocks - bool(n)))
            self.stages.append(nn.Sequential(*first, *rest))
        self.merge = SkipMerge([in_channels[0], *widths], widths[-1], in_channels[0])

    def forward(self, pyramid: Sequence[Tensor]) -> list[Tensor]:
        levels = [pyramid[0]]
        for stage in self.stages:
            levels.append(stage(levels[-1]))
        return self.merge(levels)
