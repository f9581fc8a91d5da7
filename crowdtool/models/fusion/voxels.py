"""Fusion through a volume of features."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from torch import Tensor, nn

from crowdtool.errors import InputError
from crowdtool.geometry import Camera, Grid
from crowdtool.models.fusion.sampler import GroundSampler, check_views, fold
from crowdtool.models.layers import normed_block
from crowdtool.registry import MODELS


@MODELS.register_module()
class VoxelFusion(nn.Module):
    """Samples a column of voxels, applies 3D convolutions, and folds the heights into channels.

    That is 3DCounting's (Zhang and Chan, AAAI 2020). With `compress`, it is TrackTacular's (Teepe
    et al., CVPR 2024 workshops), and with one height and no `widths` too, EarlyBird's.

    Args:
        views: put this many side by side. None takes the mean of any number.
        widths, kernel: of the 3D convolutions, along rows, columns and height.
        compress: (hidden, out) widths of a 2D block that follows. It has an instance norm between
            two convolutions, and then so has each 3D layer: without, its units stick on or off.
    """

    def __init__(
        self,
        in_channels: Sequence[int],
        heights_m: Sequence[float],
        views: int | None = None,
        widths: Sequence[int] = (),
        kernel: tuple[int, int, int] = (3, 3, 3),
        compress: Sequence[int] | None = None,
    ) -> None:
        super().__init__()
        if views and not (widths or compress):
            raise InputError("VoxelFusion needs `widths` or `compress`, to mix its `views`.")
        self.views, self.sampler = views, GroundSampler(heights_m)
        self.meaning = {"heights_m": list(heights_m)}
        sizes = [in_channels[0] * (views or 1), *widths]
        self.layers, half = nn.Sequential(), (kernel[0] // 2, kernel[1] // 2, kernel[2] // 2)
        for a, b in pairwise(sizes):
            nn.init.kaiming_normal_((conv := nn.Conv3d(a, b, kernel, 1, half)).weight)
            rest = (
                [nn.InstanceNorm3d(b), nn.ReLU(), nn.Conv3d(b, b, 1)] if compress else [nn.ReLU()]
            )
            self.layers.extend([conv, *rest])  # type: ignore[arg-type]
        folded = sizes[-1] * len(heights_m)
        self.compress = normed_block(folded, *compress) if compress else nn.Identity()
        self.channels = (compress[1] if compress else folded,)

    def forward(
        self, pyramid: Sequence[Tensor], stride: int, cameras: Sequence[Camera], grid: Grid
    ) -> list[Tensor]:
        if self.views is None:
            volume = self.sampler(pyramid[0], stride, cameras, grid, "mean")[0][None]
            return [self.compress(fold(self.layers(volume)))]
        check_views(self, self.views, len(cameras))
        layers: Any = self.layers or self.compress
        mixed = self.sampler.convolved(layers[0].weight, pyramid[0], stride, cameras, grid)
        bias = layers[0].bias.to(mixed.dtype).view(-1, *[1] * (mixed.ndim - 2))
        mixed = layers[1:](mixed + bias)
        return [self.compress(fold(mixed)) if self.layers else mixed]
