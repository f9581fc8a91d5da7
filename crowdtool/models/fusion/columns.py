"""Gauge's step from any number of views to the ground."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from crowdtool.geometry import Camera, Grid
from crowdtool.models.fusion.sampler import GroundSampler, to_cameras_m
from crowdtool.registry import MODELS


@MODELS.register_module()
class ColumnFusion(nn.Module):
    """Each view encodes the column above a cell on its own. Then the views' features are pooled.

    A view is told its direction and its pixels per metre there. So it can check a person's size
    against the distance, which lets even one camera place people, and gauge their volume.
    """

    local = True

    def __init__(
        self,
        in_channels: Sequence[int],
        channels: int = 48,
        heights_m: Sequence[float] = (0.1, 0.5, 0.9, 1.3, 1.65, 2.0),
    ) -> None:
        super().__init__()
        self.channels, self.sampler = (channels,), GroundSampler(heights_m)
        self.meaning = {"heights_m": list(heights_m)}
        self.column = nn.Linear(in_channels[0] * len(heights_m), channels)
        self.geometry = nn.Linear(len(heights_m) + 5, channels, bias=False)
        self.judge = nn.Sequential(nn.ReLU(), nn.Linear(channels, channels), nn.ReLU())
        self.merge = nn.Sequential(nn.Linear(2 * channels + 1, channels), nn.ReLU())

    def forward(
        self, pyramid: Sequence[Tensor], stride: int, cameras: Sequence[Camera], grid: Grid
    ) -> list[Tensor]:
        columns, seen = self.sampler(pyramid[0], stride, cameras, grid, "stack")
        to_eye_m = to_cameras_m(cameras, grid, 1.0, seen)
        focal_px = to_eye_m.new_tensor([abs(c.intrinsics[1, 1]) for c in cameras]).view(-1, 1, 1, 1)
        distance_m = to_eye_m.square().sum(-1, keepdim=True).sqrt() + 1e-3
        zoom = (focal_px / distance_m / 40).log()  # 0 where a metre is 40 pixels
        geometry = torch.cat(
            [seen.float(), to_eye_m / distance_m, zoom, (distance_m / 15).log()], -1
        )
        shown = seen.any(-1, keepdim=True)
        per_view = (
            self.judge(
                self.column(columns.permute(0, 2, 3, 4, 1).flatten(3)) + self.geometry(geometry)
            )
            * shown
        )
        viewers = shown.sum(0).clamp(min=1)
        pooled = torch.cat([per_view.sum(0) / viewers, per_view.amax(0), 1 / viewers], -1)
        return [self.merge(pooled)[None].permute(0, 3, 1, 2)]
