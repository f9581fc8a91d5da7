from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from crowdtool.geometry import Camera, Grid
from crowdtool.models.attention import AddNorm, FeedForward, sine_positions
from crowdtool.models.fusion.deformable import across_views, deformable_sum, offset_layer
from crowdtool.models.fusion.sampler import (
    GroundSampler,
    check_views,
    fold,
    rig_coordinates,
    side_by_side,
)
from crowdtool.models.layers import cell_centres, conv_relu
from crowdtool.registry import MODELS


class _ShadowLayer(nn.Module):
    def __init__(
        self, width: int, views: int, heads: int, points: int, hidden: int, dropout: float
    ) -> None:
        super().__init__()
        self.shape = views, heads, points
        self.offsets = offset_layer(width, *self.shape)
        self.weights = nn.Linear(width, views * heads * points)
        self.value, self.out = nn.Linear(width, width), nn.Linear(width, width)
        self.add, self.feed = AddNorm(width, dropout), FeedForward(width, hidden, dropout)

    def forward(self, tokens: Tensor, places: Tensor) -> Tensor:
        """(V, h, w, C). Each token attends around its own cell, in every view."""
        values, queries = self.value(tokens).permute(0, 3, 1, 2), (tokens + places).flatten(0, 2)
        own = cell_centres(values).flatten(0, 1).repeat(len(tokens), 1)[:, None]
        cells = own + self.offsets(queries).view(-1, *self.shape, 2).movedim(0, 2)
        weights = across_views(self.weights(queries).view(-1, *self.shape).movedim(0, 2))
        mixed = deformable_sum(values, 2 * cells / own.new_tensor(values.shape[:1:-1]) - 1, weights)
        return self.feed(self.add(tokens, self.out(mixed).view_as(tokens)))


@MODELS.register_module()
class ShadowTransformer(nn.Module):
    """MVDeTr (Hou and Zheng, ACM MM 2021): projected views attend to each other, at half size."""

    def __init__(
        self,
        in_channels: Sequence[int],
        views: int,
        channels: int = 128,
        height_m: float = 0.0,
        layers: int = 3,
        heads: int = 8,
        points: int = 4,
        hidden: int = 512,
        dropout: float = 0.1,
    ) -> None:
        super().__init__()
        self.channels, self.views, self.sampler = (channels,), views, GroundSampler([height_m])
        self.meaning, self.identities = (
            {"height_m": height_m},
            nn.Parameter(torch.randn(views, 1, 1, channels)),
        )
        self.halve = nn.Sequential(nn.Conv2d(in_channels[0], channels, 3, 2, 1), nn.ReLU())
        self.layers = nn.ModuleList(
            _ShadowLayer(channels, views, heads, points, hidden, dropout) for _ in range(layers)
        )
        self.merge, self.restore = (
            conv_relu(views * channels, channels, 1),
            conv_relu(channels, channels, 3),
        )

    def forward(
        self, pyramid: Sequence[Tensor], stride: int, cameras: Sequence[Camera], grid: Grid
    ) -> list[Tensor]:
        check_views(self, self.views, len(cameras))
        lifted = fold(self.sampler(pyramid[0], stride, cameras, grid, "stack")[0])
        tokens, at = self.halve(lifted).permute(0, 2, 3, 1), rig_coordinates(cameras, grid, lifted)
        places = sine_positions(at[::2, ::2], self.channels[0]) + self.identities
        for layer in self.layers:
            tokens = layer(tokens, places)
        merged = self.merge(side_by_side(tokens.permute(0, 3, 1, 2)))
        doubled = F.interpolate(merged, scale_factor=2.0, mode="bilinear")
        return [self.restore(doubled[..., : grid.size[0], : grid.size[1]])]
