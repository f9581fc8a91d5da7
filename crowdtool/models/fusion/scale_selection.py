"""MVMS and MVMSR (Zhang and Chan, CVPR 2019 and IJCV 2022): every view at one scale and bearing."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from crowdtool.geometry import Camera, Grid
from crowdtool.models.fusion.sampler import (
    GroundSampler,
    check_views,
    fold,
    level_strides,
    side_by_side,
    to_cameras_m,
)
from crowdtool.models.layers import conv_relu
from crowdtool.registry import MODELS

_RING = (
    (1, 0),
    (1, 1),
    (0, 1),
    (-1, 1),
    (-1, 0),
    (-1, -1),
    (0, -1),
    (1, -1),
)  # x, y, by 45 degrees


def turned_neighbours(bearings: Tensor) -> Tensor:
    """(V H W, 9) rows of (V, H + 2, W + 2): each cell, then its ring, from its bearing in radians.

    Reading the ring turned is the same as turning a 3 x 3 kernel, at an eighth of the work.
    """
    (views, rows, cols), device = bearings.shape, bearings.device
    padded = torch.arange(views * (rows + 2) * (cols + 2), device=device).view(views, rows + 2, -1)
    ring = torch.tensor([x + y * (cols + 2) for x, y in _RING], device=device)
    turned = F.pad(torch.stack([ring.roll(-turn) for turn in range(8)]), (1, 0))
    return (
        padded[:, 1:-1, 1:-1, None] + turned[(bearings * 4 / np.pi).round().long() % 8]
    ).flatten(0, 2)


@MODELS.register_module()
class ScaleSelection(nn.Module):
    """Blends a pyramid's levels by depth, so that near people come from the smaller images.

    Set the estimator's `image_scales` for an image pyramid, as published.

    Args:
        rotations: MVMSR's layers, whose kernel turns with the ray from the camera.
    """

    def __init__(
        self,
        in_channels: Sequence[int],
        views: int,
        channels: int = 96,
        width: int = 32,
        height_m: float = 1.75,
        rotations: int = 0,
    ) -> None:
        super().__init__()
        self.channels, self.views, self.sampler = (channels,), views, GroundSampler([height_m])
        self.meaning, self.height_m = {"height_m": height_m}, height_m
        self.per_scale = nn.ModuleList(conv_relu(inputs, width, 5) for inputs in in_channels)
        self.slope, self.level = nn.Parameter(torch.tensor(-1.0)), nn.Parameter(torch.tensor(1.0))
        self.turning = nn.ModuleList(nn.Linear(9 * width, width) for _ in range(rotations))
        for layer in self.turning:
            nn.init.kaiming_normal_(layer.get_parameter("weight"))
        self.merge = conv_relu(views * width, channels, 1)

    def forward(
        self, pyramid: Sequence[Tensor], stride: int, cameras: Sequence[Camera], grid: Grid
    ) -> list[Tensor]:
        check_views(self, self.views, len(cameras))
        rays_m, first = to_cameras_m(cameras, grid, self.height_m, pyramid[0]), cameras[0]
        # Where the first camera's axis comes down to head height; a level one's is taken far off.
        usual_m = max(first.centre_m[2] - self.height_m, 1.0) / max(-first.rotation[2, 2], 0.05)
        scale = self.slope * (rays_m.norm(dim=3, keepdim=True) / usual_m).log2() + self.level
        shares = torch.stack([-(scale - n).square() for n in range(len(pyramid))]).softmax(0)
        levels = zip(self.per_scale, pyramid, level_strides(pyramid, stride), shares)
        lifted: Any = sum(
            self.sampler(conv(views), own, cameras, grid, "stack", share)[0]
            for conv, views, own, share in levels
        )
        views = fold(lifted).permute(0, 2, 3, 1)
        if self.turning:
            neighbours = turned_neighbours(torch.atan2(rays_m[..., 1], rays_m[..., 0])).flatten()
            for layer in self.turning:
                around = F.pad(views, (0, 0, 1, 1, 1, 1)).flatten(0, 2).index_select(0, neighbours)
                views = layer(around.view(*views.shape[:3], -1)).relu()
        return [self.merge(side_by_side(views.permute(0, 3, 1, 2)))]
