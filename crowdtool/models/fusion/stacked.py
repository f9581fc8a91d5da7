"""Fusion that puts a fixed number of views side by side."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from crowdtool.geometry import Camera, Grid
from crowdtool.models.fusion.sampler import (
    GroundSampler,
    check_views,
    fold,
    rig_coordinates,
    side_by_side,
)
from crowdtool.models.layers import conv_relu
from crowdtool.registry import MODELS


def _map_coordinates(like: Tensor) -> Tensor:
    """(H, W, 2) x and y of a (..., H, W) map, from -1 in its first cell to 1 in its last."""
    y, x = (torch.linspace(-1, 1, length, device=like.device) for length in like.shape[-2:])
    return torch.stack(torch.meshgrid(x, y, indexing="xy"), -1)


def _finish(merged: Tensor, conv: Any, coordinates: Tensor) -> Tensor:
    """Add the part of `conv` that is not the views': its bias, and (H, W, 2) coordinates."""
    at = coordinates[None].permute(0, 3, 1, 2)
    return (merged + F.conv2d(at, conv.weight[:, -2:], conv.bias, padding=1)).relu_()


@MODELS.register_module()
class StackedViews(nn.Module):
    """MVDet's (Hou et al., ECCV 2020), and with several heights 3DROM's (Qiu et al., ECCV 2022).

    Args:
        map_coordinates: the two coordinate channels span the map, as the authors' do, so train on
            whole maps. Otherwise they are measured from the cameras, and patches agree.
    """

    def __init__(
        self,
        in_channels: Sequence[int],
        views: int,
        channels: int = 512,
        heights_m: Sequence[float] = (0.0,),
        map_coordinates: bool = False,
    ) -> None:
        super().__init__()
        self.channels, self.views, self.sampler = (channels,), views, GroundSampler(heights_m)
        self.merge = conv_relu(views * len(heights_m) * in_channels[0] + 2, channels, 3)
        self.local = not map_coordinates
        self.meaning = {"heights_m": list(heights_m), "map_coordinates": map_coordinates}

    def forward(
        self, pyramid: Sequence[Tensor], stride: int, cameras: Sequence[Camera], grid: Grid
    ) -> list[Tensor]:
        check_views(self, self.views, len(cameras))
        conv: Any = self.merge[0]
        merged = self.sampler.convolved(conv.weight[:, :-2], pyramid[0], stride, cameras, grid)
        at = rig_coordinates(cameras, grid, merged) if self.local else _map_coordinates(merged)
        return [_finish(merged, conv, at)]


@MODELS.register_module()
class StackedHomographies(nn.Module):
    """SHOT (Song et al., ICCV 2021): each pixel chooses, softly, the height to be projected at."""

    local = True

    def __init__(
        self,
        in_channels: Sequence[int],
        views: int,
        channels: int = 512,
        width: int = 128,
        heights_m: Sequence[float] = (0.0, 0.1, 0.3, 0.6, 1.0),
    ) -> None:
        super().__init__()
        self.channels, self.views, self.meaning = (channels,), views, {"heights_m": list(heights_m)}
        self.samplers = nn.ModuleList(GroundSampler([height_m]) for height_m in heights_m)
        self.narrow = nn.Sequential(
            conv_relu(in_channels[0], width, 3, 2), conv_relu(width, width, 3, 2)
        )
        self.select = nn.Sequential(
            conv_relu(width, width // 2, 1), nn.Conv2d(width // 2, len(heights_m), 1, bias=False)
        )
        self.per_height = nn.ModuleList(nn.Conv2d(width, width, 3, 1, 1) for _ in heights_m)
        self.merge = conv_relu(views * width + 2, channels, 3)

    def forward(
        self, pyramid: Sequence[Tensor], stride: int, cameras: Sequence[Camera], grid: Grid
    ) -> list[Tensor]:
        check_views(self, self.views, len(cameras))
        views = self.narrow(pyramid[0])
        shares = self.select(views).softmax(1).split(1, 1)
        lifted: Any = sum(
            conv(fold(sampler(views * share, stride, cameras, grid, "stack")[0]))
            for sampler, conv, share in zip(self.samplers, self.per_height, shares)
        )
        merge: Any = self.merge[0]
        merged = F.conv2d(side_by_side(lifted), merge.weight[:, :-2], padding=1)
        return [_finish(merged, merge, rig_coordinates(cameras, grid, merged))]
