"""Fusion by a maximum over any number of views."""

from collections.abc import Sequence

from torch import Tensor, nn

from crowdtool.geometry import Camera, Grid
from crowdtool.models.fusion.sampler import GroundSampler, fold
from crowdtool.registry import MODELS


@MODELS.register_module()
class GroundProjection(nn.Module):
    """Samples every view at `heights_m` above each cell, takes the maximum, and merges."""

    local = True

    def __init__(
        self,
        in_channels: Sequence[int],
        channels: int = 512,
        heights_m: Sequence[float] = (1.75,),
    ) -> None:
        super().__init__()
        self.channels, self.sampler = (channels,), GroundSampler(heights_m)
        self.merge = nn.Conv2d(in_channels[0] * len(heights_m), channels, 3, padding=1)
        self.meaning = {"heights_m": list(heights_m), "reduce": "max"}

    def forward(
        self, pyramid: Sequence[Tensor], stride: int, cameras: Sequence[Camera], grid: Grid
    ) -> list[Tensor]:
        return [self.merge(fold(self.sampler(pyramid[0], stride, cameras, grid, "max")[0]))]
