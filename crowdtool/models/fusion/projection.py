"""Fusion by a maximum, mean or sum over any number of views."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from crowdtool.errors import check_choice
from crowdtool.geometry import Camera, Grid
from crowdtool.models.fusion.sampler import GroundSampler, fold, to_cameras_m
from crowdtool.models.layers import conv_stack, draw_weights
from crowdtool.registry import MODELS


@MODELS.register_module()
class GroundProjection(nn.Module):
    """Samples every view at `heights_m` above each cell, reduces over views, and merges."""

    local = True

    def __init__(
        self,
        in_channels: Sequence[int],
        channels: int = 512,
        heights_m: Sequence[float] = (1.75,),
        reduce: str = "max",
    ) -> None:
        super().__init__()
        self.channels, self.sampler = (channels,), GroundSampler(heights_m)
        self.reduce = check_choice("reduce", reduce, ("max", "mean", "sum"))
        self.merge = nn.Conv2d(in_channels[0] * len(heights_m), channels, 3, padding=1)
        self.meaning = {"heights_m": list(heights_m), "reduce": reduce}

    def forward(
        self, pyramid: Sequence[Tensor], stride: int, cameras: Sequence[Camera], grid: Grid
    ) -> list[Tensor]:
        return [self.merge(fold(self.sampler(pyramid[0], stride, cameras, grid, self.reduce)[0]))]


@MODELS.register_module()
class CameraSelection(GroundProjection):
    """CVCS (Zhang et al., CVPR 2021): the nearest cameras weigh most in the maximum.

    Args:
        width: of the small network that corrects the log of each camera's distance.
        noise: in training, a view of noise joins, with this share of the features' deviation.
    """

    def __init__(self, width: int = 16, noise: float = 0.5, **options: Any) -> None:
        super().__init__(**options)
        self.noise, self.correct = noise, conv_stack(1, width)
        draw_weights(self.correct[-1], 0.0)

    def forward(
        self, pyramid: Sequence[Tensor], stride: int, cameras: Sequence[Camera], grid: Grid
    ) -> list[Tensor]:
        seen = self.sampler.locate(cameras, grid, pyramid[0].device)[1]
        far = to_cameras_m(cameras, grid, self.sampler.heights_m[-1], seen).norm(dim=3).log()
        far = (far + self.correct(far[:, None])[:, 0])[..., None]
        weights = (-(far - far.where(seen, 20).amin(0)).square()).exp() * seen
        weights = weights / weights.sum(0).clamp(min=1e-6)
        lifted = fold(self.sampler(pyramid[0], stride, cameras, grid, self.reduce, weights)[0])
        if self.training and self.noise:
            deviation = self.noise * lifted.detach().std()
            lifted = torch.maximum(lifted, deviation * torch.randn_like(lifted))
        return [self.merge(lifted)]
