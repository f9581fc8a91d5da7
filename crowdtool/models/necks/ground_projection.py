"""From the features of a rig's views to features on the ground."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from crowdtool.errors import check_choice
from crowdtool.geometry import Camera, Grid
from crowdtool.geometry.lenses import OpenCVLens
from crowdtool.ops import project_views
from crowdtool.registry import MODELS

CACHE_CELLS = 20_000_000  # of projected positions; nine bytes each


class GroundSampler(nn.Module):
    """Reads views' features at `heights_m` above each cell of the ground."""

    def __init__(self, heights_m: Sequence[float]) -> None:
        super().__init__()
        self.heights_m = tuple(heights_m)
        self._rig: tuple = ()
        self._located: dict[tuple, tuple[Tensor, Tensor]] = {}  # of that rig, by grid

    def locate(
        self, cameras: Sequence[Camera], grid: Grid, device: torch.device
    ) -> tuple[Tensor, Tensor]:
        """Pixels (V, H, W, Z, 2) and which are seen. A fixed rig works them out once."""
        rig = *((c.matrix.tobytes(), c.size, c.lens) for c in cameras), device
        key = grid.size, grid.cell, grid.origin, np.asarray(grid.elevation_m).tobytes()
        if rig != self._rig:
            self._rig, self._located = rig, {}
        if key in self._located:
            return self._located[key]
        points_m: Any = grid.world_points_m(self.heights_m)
        if device.type != "cpu" and all(isinstance(c.lens, OpenCVLens | None) for c in cameras):
            points_m = torch.from_numpy(points_m).float().to(device)
        pixels, _, seen = (
            torch.stack([torch.as_tensor(v) for v in values])
            for values in zip(*(c.locate(points_m) for c in cameras))
        )
        found = pixels.float().to(device), seen.to(device)
        # Patches and flips seldom repeat in training, and keeping them fragments the heap.
        kept = sum(mask.numel() for _, mask in self._located.values())
        if not self.training and kept < CACHE_CELLS:
            self._located[key] = found
        return found

    def forward(
        self, views: Tensor, stride: int, cameras: Sequence[Camera], grid: Grid, reduce: str
    ) -> tuple[Tensor, Tensor]:
        """(C, H, W, Z), behind V if views are stacked; and (V, H, W, Z) which points are seen."""
        pixels, seen = self.locate(cameras, grid, views.device)
        # Measured against the features' own extent, which includes any padding.
        extent_px = pixels.new_tensor([views.shape[3], views.shape[2]]) * stride
        return project_views(views, pixels * (2 / extent_px) - 1, seen, reduce=reduce), seen


@MODELS.register_module()
class GroundProjection(nn.Module):
    """Samples every view at `heights_m` above each cell, reduces over views, and merges."""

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

    def forward(self, views: Tensor, stride: int, cameras: Sequence[Camera], grid: Grid) -> Tensor:
        """(V, C, h, w) features, one per `stride` pixels, to (1, channels, H, W) on `grid`."""
        lifted, _ = self.sampler(views, stride, cameras, grid, self.reduce)
        # (C, H, W, Z) is channels-last in memory, so joining the heights copies nothing.
        return self.merge(lifted.permute(1, 2, 3, 0).flatten(2)[None].permute(0, 3, 1, 2))
