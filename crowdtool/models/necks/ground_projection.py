"""From the features of a rig's views to features on the ground."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from crowdtool.errors import check_choice
from crowdtool.geometry import Camera, Grid
from crowdtool.ops import project_views
from crowdtool.registry import MODELS

CACHE_CELLS = 20_000_000  # of projected positions; nine bytes each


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
        self.channels, self.heights_m = (channels,), tuple(heights_m)
        self.reduce = check_choice("reduce", reduce, ("max", "mean", "sum"))
        self.merge = nn.Conv2d(in_channels[0] * len(heights_m), channels, 3, padding=1)
        self.meaning = {"heights_m": list(heights_m), "reduce": reduce}
        self._located: dict[tuple, tuple[Tensor, Tensor]] = {}
        self._cached_cells = 0

    def _locate(self, camera: Camera, grid: Grid, device: torch.device) -> tuple[Tensor, Tensor]:
        """Pixels (H, W, Z, 2) and which are seen. A fixed rig works them out once."""
        key = camera.matrix.tobytes(), camera.size, camera.lens, device
        key += grid.size, grid.cell, grid.origin, np.asarray(grid.elevation_m).tobytes()  # type: ignore[assignment]
        if key in self._located:
            return self._located[key]
        pixels, _, seen = camera.locate(grid.world_points_m(self.heights_m))
        found = torch.from_numpy(pixels).float().to(device), torch.from_numpy(seen).to(device)
        # Patches and flips seldom repeat in training, and keeping them fragments the heap.
        if not self.training:
            if self._cached_cells > CACHE_CELLS:
                self._located, self._cached_cells = {}, 0
            self._located[key] = found
            self._cached_cells += seen.size
        return found

    def forward(self, views: Tensor, stride: int, cameras: Sequence[Camera], grid: Grid) -> Tensor:
        """(V, C, h, w) features, one per `stride` pixels, to (1, channels, H, W) on `grid`."""
        pixels, seen = map(
            torch.stack, zip(*(self._locate(c, grid, views.device) for c in cameras))
        )
        # Measured against the features' own extent, which includes any padding.
        extent_px = pixels.new_tensor([views.shape[3], views.shape[2]]) * stride
        lifted = project_views(views, pixels * (2 / extent_px) - 1, seen, reduce=self.reduce)
        # (C, H, W, Z) is channels-last in memory, so joining the heights copies nothing.
        return self.merge(lifted.permute(1, 2, 3, 0).flatten(2)[None].permute(0, 3, 1, 2))
