from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from crowdtool.geometry import Camera, Grid
from crowdtool.models.attention import AddNorm, FeedForward
from crowdtool.models.fusion.deformable import across_views, deformable_sum, offset_layer
from crowdtool.models.fusion.sampler import GroundSampler, fold, level_strides, rig_coordinates
from crowdtool.models.layers import mlp
from crowdtool.ops import project_views
from crowdtool.registry import MODELS


def _conv3d(in_channels: int, out_channels: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv3d(in_channels, out_channels, 3, 1, 1), nn.ReLU())


class _LiftLayer(nn.Module):
    def __init__(self, features: int, width: int, heads: int, points: int) -> None:
        super().__init__()
        self.shape, self.offsets = (heads, points), offset_layer(width, 1, heads, points)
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
        weights = across_views(logits.masked_fill(~seen, -1e4)) * seen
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
