"""SVCW (Zhang et al., AAAI 2024): each view is weighted by what it finds on its own."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from crowdtool.geometry import Camera, Grid
from crowdtool.models.base import Penalised
from crowdtool.models.fusion.sampler import GroundSampler, fold
from crowdtool.models.heat_maps import peak_map
from crowdtool.models.layers import conv_stack
from crowdtool.registry import MODELS
from crowdtool.structures import GroundPeople


@MODELS.register_module()
class ViewContribution(nn.Module):
    """SVCW's fusion, which learns a weight for each view in each cell.

    Any number of views.

    Args:
        widths: of the decoder that each view's ground features pass through.
        weigh_widths: of the network that turns its map into the log of that view's weight.
        sigma, peak: of the Gaussians that it learns, in cells, for the people within its frame.
    """

    local = True

    def __init__(
        self,
        in_channels: Sequence[int],
        height_m: float = 0.0,
        widths: Sequence[int] = (512, 512, 512, 256, 128, 64),
        weigh_widths: Sequence[int] = (256, 256, 128),
        sigma: float = 3.0,
        peak: float = 100.0,
    ) -> None:
        super().__init__()
        self.channels, self.sampler = (in_channels[0],), GroundSampler([height_m])
        self.decoder, self.weigh = conv_stack(in_channels[0], *widths), conv_stack(1, *weigh_widths)
        self.sigma, self.peak, self.meaning = sigma, peak, {"height_m": height_m, "peak": peak}

    def _fuse(
        self, views: Tensor, stride: int, cameras: Sequence[Camera], grid: Grid
    ) -> tuple[Tensor, Tensor, Tensor]:
        lifted, seen = self.sampler(views, stride, cameras, grid, "stack")
        maps, seen = self.decoder(fold(lifted)), seen.movedim(3, 1)
        # The official code normalises over an axis of length 1, so that every weight is 1.
        weights = self.weigh(maps / self.peak).masked_fill(~seen, -1e4).softmax(0)
        # Sampling again is quicker than weighting the samples that we have.
        fused = self.sampler(views, stride, cameras, grid, "sum", weights.movedim(1, 3))[0]
        return fold(fused), maps.float(), seen

    def forward(
        self, pyramid: Sequence[Tensor], stride: int, cameras: Sequence[Camera], grid: Grid
    ) -> list[Tensor]:
        return [self._fuse(pyramid[0], stride, cameras, grid)[0]]

    def supervised(
        self, pyramid: Sequence[Tensor], stride: int, grid: Grid, people: GroundPeople
    ) -> Penalised:
        fused, maps, seen = self._fuse(pyramid[0], stride, people.cameras, grid)
        cells = maps.new_tensor(grid.to_cells(people.position_m[:, :2]))
        own = (cells[camera.sees(people.position_m)] for camera in people.cameras)
        targets = self.peak * torch.stack([peak_map(at, grid.size, self.sigma) for at in own])
        return Penalised(
            [fused], {"loss_views": ((maps - targets[:, None]) * seen).square().mean()}
        )
