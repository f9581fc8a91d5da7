"""CVCS's fusion, which weighs each view by its distance."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from crowdtool.geometry import Camera, Grid
from crowdtool.models.fusion.projection import GroundProjection
from crowdtool.models.fusion.sampler import fold, to_cameras_m
from crowdtool.models.layers import conv_stack, draw_weights
from crowdtool.registry import MODELS


@MODELS.register_module()
class CameraSelection(GroundProjection):
    """CVCS (Zhang et al., CVPR 2021): the nearest cameras weigh most in the maximum.

    Args:
        width: of the small network that corrects the log of each camera's distance.
    """

    def __init__(self, width: int = 16, **options: Any) -> None:
        super().__init__(**options)
        self.correct = conv_stack(1, width)
        draw_weights(self.correct[-1], 0.0)

    def forward(
        self, pyramid: Sequence[Tensor], stride: int, cameras: Sequence[Camera], grid: Grid
    ) -> list[Tensor]:
        seen = self.sampler.locate(cameras, grid, pyramid[0].device)[1]
        far = to_cameras_m(cameras, grid, self.sampler.heights_m[-1], seen).norm(dim=3).log()
        far = (far + self.correct(far[:, None])[:, 0])[..., None]
        weights = (-(far - far.where(seen, 20).amin(0)).square()).exp() * seen
        weights = weights / weights.sum(0).clamp(min=1e-6)
        lifted = fold(self.sampler(pyramid[0], stride, cameras, grid, "max", weights)[0])
        if self.training:  # a view of noise joins the maximum
            deviation = 0.5 * lifted.detach().std()
            lifted = torch.maximum(lifted, deviation * torch.randn_like(lifted))
        return [self.merge(lifted)]
