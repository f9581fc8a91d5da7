"""Fusion by deformable attention, on plain `grid_sample`."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from crowdtool.geometry import Camera, Grid
from crowdtool.models.attention import AddNorm, FeedForward, sine_positions
from crowdtool.models.fusion.sampler import (
    GroundSampler,
    check_views,
    fold,
    level_strides,
    rig_coordinates,
    side_by_side,
)
from crowdtool.models.layers import (
    cell_centres,
    conv_relu,
    draw_weights,
    mlp,
)
from crowdtool.ops import project_views
from crowdtool.registry import MODELS


def deformable_sum(values: Tensor, at: Tensor, weights: Tensor) -> Tensor:
    """(Q, C) weighted samples of (V, C, h, w) values, whose channels are split between M heads.

    `at` is (V, M, Q, P, 2), from -1 to 1, and `weights` (V, M, Q, P).
    """
    views, heads, queries = at.shape[:3]
    per_head = values.float().reshape(views * heads, -1, *values.shape[2:]).contiguous()
    sampled = F.grid_sample(per_head, at.float().flatten(0, 1).transpose(1, 2), align_corners=False)
    weighted = sampled * weights.flatten(0, 1).mT[:, None]
    return weighted.sum(2).view(views, -1, queries).sum(0).T


def _offsets(width: int, groups: int, heads: int, points: int) -> nn.Linear:
    """To (groups, heads, points, 2). Each head starts along its own ray, a cell further a point."""
    layer, turns = (
        nn.Linear(width, groups * heads * points * 2),
        torch.arange(heads) * 2 * np.pi / heads,
    )
    rays = torch.stack([turns.cos(), turns.sin()], 1)[:, None] * torch.arange(points)[:, None]
    draw_weights(layer, 0.0)
    layer.bias.data.copy_(rays.flatten().repeat(groups))
    return layer


class _ShadowLayer(nn.Module):
    def __init__(
        self, width: int, views: int, heads: int, points: int, hidden: int, dropout: float
    ) -> None:
        super().__init__()
        self.shape = views, heads, points
        self.offsets = _offsets(width, *self.shape)
        self.weights = nn.Linear(width, views * heads * points)
        self.value, self.out = nn.Linear(width, width), nn.Linear(width, width)
        self.add, self.feed = AddNorm(width, dropout), FeedForward(width, hidden, dropout)

    def forward(self, tokens: Tensor, places: Tensor) -> Tensor:
        """(V, h, w, C). Each token attends around its own cell, in every view."""
        values, queries = self.value(tokens).permute(0, 3, 1, 2), (tokens + places).flatten(0, 2)
        own = cell_centres(values).flatten(0, 1).repeat(len(tokens), 1)[:, None]
        cells = own + self.offsets(queries).view(-1, *self.shape, 2).movedim(0, 2)
        weights = _across_views(self.weights(queries).view(-1, *self.shape).movedim(0, 2))
        mixed = deformable_sum(values, 2 * cells / own.new_tensor(values.shape[:1:-1]) - 1, weights)
        return self.feed(self.add(tokens, self.out(mixed).view_as(tokens)))


def _across_views(logits: Tensor) -> Tensor:
    """One softmax over the views and points of (V, M, Q, P)."""
    raised = (logits.float() - logits.detach().amax((0, 3), keepdim=True)).exp()
    return raised / raised.sum((0, 3), keepdim=True)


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


def _conv3d(in_channels: int, out_channels: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv3d(in_channels, out_channels, 3, 1, 1), nn.ReLU())


class _LiftLayer(nn.Module):
    def __init__(self, features: int, width: int, heads: int, points: int) -> None:
        super().__init__()
        self.shape, self.offsets = (heads, points), _offsets(width, 1, heads, points)
        self.weights, self.value = nn.Linear(width, heads * points), nn.Conv2d(features, width, 1)
        self.out, self.add = nn.Linear(width, width), AddNorm(width, 0.0)
        self.feed, self.conv = FeedForward(width, 2 * width, 0.0), _conv3d(width, width)

    def forward(
        self, volume: Tensor, gates: Tensor, views: Tensor, at: Tensor, seen: Tensor
    ) -> Tensor:
        """`volume` is (H, W, Z, C), and `gates` (V, 1, C) make its queries each camera's own."""
        queries, half = volume.flatten(0, 2) * gates, at.new_tensor(views.shape[:1:-1]) / 2
        offsets = self.offsets(queries).unflatten(2, (*self.shape, 2)).transpose(1, 2)
        logits, seen = (
            self.weights(queries).unflatten(2, self.shape).transpose(1, 2),
            seen.flatten(1)[:, None, :, None],
        )
        weights = _across_views(logits.masked_fill(~seen, -1e4)) * seen
        mixed = deformable_sum(
            self.value(views), at.flatten(1, 3)[:, None, :, None] + offsets / half, weights
        )
        volume = self.feed(self.add(volume, self.out(mixed).view_as(volume)))
        return volume + self.conv(volume[None].movedim(4, 1))[0].movedim(0, 3)


class _Lifter(nn.Module):
    """One level of images to one volume."""

    def __init__(
        self,
        features: int,
        width: int,
        layers: int,
        heads: int,
        points: int,
        heights_m: Sequence[float],
    ) -> None:
        super().__init__()
        self.sampler, self.queries = (
            GroundSampler(heights_m),
            nn.Parameter(torch.zeros(len(heights_m), width)),
        )
        self.image_gate, self.camera_gate = mlp(16, width, features), mlp(16, width, width)
        self.place_gate, self.start = mlp(2, width, width), nn.Linear(features, width)
        self.layers = nn.ModuleList(
            _LiftLayer(features, width, heads, points) for _ in range(layers)
        )

    def forward(self, views: Tensor, stride: int, cameras: Sequence[Camera], grid: Grid) -> Tensor:
        """(1, C, H, W, Z)."""
        middle_m = np.mean([camera.centre_m for camera in cameras], 0) * (1, 1, 0)
        described = [
            np.r_[
                c.rotation.ravel(),
                (c.centre_m - middle_m) / 20,
                c.intrinsics[[0, 1, 0, 1], [0, 1, 2, 2]] / max(c.size),
            ]
            for c in cameras
        ]
        optics = torch.tensor(np.array(described), dtype=torch.float32, device=views.device)
        views = views * 2 * self.image_gate(optics).sigmoid()[..., None, None]
        at, seen = self.sampler.places(views, stride, cameras, grid)
        placed = self.place_gate(rig_coordinates(cameras, grid, views)).sigmoid()[:, :, None]
        volume = placed * self.queries + self.start(
            project_views(views, at, seen, reduce="mean").movedim(0, 3)
        )
        gates, at = 2 * self.camera_gate(optics).sigmoid()[:, None], at.where(seen[..., None], 0)
        for layer in self.layers:
            volume = layer(volume, gates, views, at, seen)
        return volume[None].movedim(4, 1)


@MODELS.register_module()
class VolumeTransformer(nn.Module):
    """CountFormer (Mo et al., ECCV 2024): voxels attend to every view, knowing its camera.

    There is one volume for each of `widths`, the first half as fine as the ground and each later
    one half as fine again. A 3D feature pyramid joins them. The output has the heights folded into
    its channels: at the ground's cells and `levels` heights, and then at each volume but the last.
    """

    def __init__(
        self,
        in_channels: Sequence[int],
        widths: Sequence[int] = (64, 128, 192, 256),
        layers: Sequence[int] = (3, 5, 7, 9),
        points: Sequence[int] = (4, 8, 12, 16),
        heads: int = 4,
        levels: int = 32,
        top_m: float = 2.4,
        out_widths: Sequence[int] = (32, 16, 16),
    ) -> None:
        super().__init__()
        self.meaning, self.levels, self.lifters = {"top_m": top_m}, levels, nn.ModuleList()
        counts = [max(levels >> (n + 1), 1) for n in range(len(widths))]
        for n, sizes in enumerate(zip(widths, layers, points, counts, strict=True)):
            (width, depth, samples, count), features = (
                sizes,
                in_channels[min(n, len(in_channels) - 1)],
            )
            heights_m = ((np.arange(count) + 0.5) * top_m / count).tolist()
            self.lifters.append(_Lifter(features, width, depth, heads, samples, heights_m))
        self.laterals = nn.ModuleList(nn.Conv3d(width, out_widths[0], 1) for width in widths)
        self.finish = nn.Sequential(
            *(_conv3d(a, b) for a, b in pairwise([out_widths[0], *out_widths]))
        )
        self.channels = (out_widths[-1] * levels, *(out_widths[0] * count for count in counts[:-1]))

    def forward(
        self, pyramid: Sequence[Tensor], stride: int, cameras: Sequence[Camera], grid: Grid
    ) -> list[Tensor]:
        def doubled(volume: Tensor, size: Sequence[int]) -> Tensor:
            rows, cols = volume.shape[2:4]
            return F.interpolate(volume, (2 * rows, 2 * cols, size[2]), mode="trilinear")[
                :, :, : size[0], : size[1]
            ]

        strides, merged = level_strides(pyramid, stride), list[Tensor]()
        for n in reversed(range(len(self.lifters))):
            level, coarse = min(n, len(pyramid) - 1), grid.with_cell(grid.cell * 2 ** (n + 1))
            volume = self.laterals[n](
                self.lifters[n](pyramid[level], strides[level], cameras, coarse)
            )
            merged.append(volume + doubled(merged[-1], volume.shape[2:]) if merged else volume)
        finest = self.finish(doubled(merged[-1], (*grid.size, self.levels)))
        return [fold(volume) for volume in (finest, *merged[:0:-1])]
