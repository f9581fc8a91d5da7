"""People as Gaussians around their heads in a volume, for 3DCounting and CountFormer."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from crowdtool.geometry import Grid
from crowdtool.models.codec import DensityCodec
from crowdtool.models.fusion.sampler import GroundSampler
from crowdtool.models.heads.base import MapArrayHead
from crowdtool.models.layers import draw_weights
from crowdtool.readout import Settings
from crowdtool.registry import MODELS
from crowdtool.structures import GroundPeople

_IMAGE_CELL_PX = 8
_DECAY = 0.3  # each volume's loss weighs this times that of the finer one


@MODELS.register_module()
class VoxelHead(MapArrayHead):
    """Predicts a 3D density map of people.

    Each level of its input gives a volume half as fine as the last. The finest gives the count.

    Args:
        levels, top_m: the finest volume has this many layers, from the ground up to that height.
        sigma: along the ground, in each volume's own cells. Upwards it is 0.2 m, or half a layer.
        beta: of a smooth L1 loss; None is squared error.
        consistency: weighs 3DCounting's loss that, from each camera, the volume covers the heads.
    """

    def __init__(
        self,
        in_channels: Sequence[int],
        levels: int = 7,
        top_m: float = 2.8,
        sigma: float = 3.0,
        density_scale: float = 100.0,
        beta: float | None = None,
        consistency: float = 0.0,
    ) -> None:
        super().__init__()
        self.codec, self.top_m, self.density_scale = (
            DensityCodec("count", sigma),
            top_m,
            density_scale,
        )
        self.beta, self.consistency = beta, consistency
        self.meaning, self.sampler = (
            {"density_scale": density_scale},
            GroundSampler(self._heights_m(levels).tolist()),
        )
        self.outputs = nn.ModuleList(
            nn.Conv2d(c, max(levels >> n, 1), 1) for n, c in enumerate(in_channels)
        )
        draw_weights(self.outputs, 0.01)

    def _heights_m(self, levels: int) -> np.ndarray:
        return (np.arange(levels) + 0.5) * self.top_m / levels

    def forward(self, pyramid: Sequence[Tensor]) -> Tensor:
        """(B, Z, H, W) at `density_scale`."""
        return self.outputs[0](pyramid[0]).float()

    def map_grid(self, grid: Grid) -> Grid:
        return grid

    def _target(self, labels: Sequence[GroundPeople], grid: Grid, like: Tensor) -> Tensor:
        weighted, heights_m = [], self._heights_m(like.shape[1])
        for people in labels:
            x, y = (
                grid.to_cells(people.position_m[:, :2])
                .clip(0, np.subtract(grid.size[::-1], 1))
                .astype(int)
                .T
            )
            head_m = people.position_m[:, 2] - np.broadcast_to(grid.elevation_m, grid.size)[y, x]
            head_m = np.where(head_m > 0.4, head_m, 1.65).clip(
                max=self.top_m
            )  # some datasets label the feet
            shares = np.exp(-0.5 * ((heights_m - head_m[:, None]) / max(0.2, heights_m[0])) ** 2)
            weighted.append((people.position_m[:, :2], shares / shares.sum(1, keepdims=True)))
        return self.density_scale * self.codec.draw(weighted, grid, like.device)

    def _uncovered(
        self, volume: Tensor, target: Tensor, grid: Grid, people: GroundPeople
    ) -> Tensor:
        """The mean share of each view's mask of heads that the volume's mask misses."""
        pixels, seen = self.sampler.locate(people.cameras, grid, volume.device)
        side = max(max(camera.size) for camera in people.cameras) // _IMAGE_CELL_PX + 1
        x, y = (pixels.where(seen[..., None], 0) // _IMAGE_CELL_PX).long().flatten(1, 3).unbind(2)
        found, true = (
            v.new_zeros(len(seen), side * side).scatter_reduce(
                1, y * side + x, (v.movedim(0, 2) * seen).flatten(1), "amax"
            )
            for v in (volume, target)
        )
        # A ramp in place of the paper's threshold, which has no gradient.
        level = 0.5 * target.max().clamp(min=1e-6)
        missed = (1 - (found / level).clamp(max=1)) * (true >= level)
        return (missed.sum(1) / ((true >= level).sum(1) + 1e-5)).mean()

    def loss(
        self, pyramid: Sequence[Tensor], grid: Grid, labels: Sequence[Any]
    ) -> dict[str, Tensor]:
        volumes = [layer(x).float() for layer, x in zip(self.outputs, pyramid)]
        weights, losses = _DECAY ** np.arange(len(volumes)), {}
        with torch.autocast(volumes[0].device.type, enabled=False):
            targets = [
                self._target(labels, grid.with_cell(grid.cell * 2**n), v)
                for n, v in enumerate(volumes)
            ]
            for n, pair in enumerate(zip(volumes, targets)):
                error = (
                    F.mse_loss(*pair)
                    if self.beta is None
                    else F.smooth_l1_loss(*pair, beta=self.beta)
                )
                losses[f"loss_{n}"] = float(weights[n] / weights.sum()) * error
            if self.consistency:
                misses = [
                    self._uncovered(v, t, grid, p)
                    for v, t, p in zip(volumes[0], targets[0], labels)
                ]
                losses["loss_consistency"] = self.consistency * torch.stack(misses).mean()
        return losses

    def arrays(self, output: Tensor, size: tuple[int, int]) -> dict[str, Tensor]:
        return {"density": output.sum(0) / self.density_scale}

    @property
    def readout(self) -> Settings:
        return {"kind": "density"}
