"""What losses between a map and labelled heads share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from crowdtool.errors import check_choice
from crowdtool.geometry import Grid
from crowdtool.models.codec import DensityCodec
from crowdtool.models.spacing import spacing
from crowdtool.structures import People


class CountingLoss(nn.Module):
    """The base of losses between a density map and labelled heads.

    The batch's mean of `one`, which is all that a new loss has to define.
    """

    def one(self, density: Tensor, grid: Grid, people: Any) -> Tensor:
        """`density` is (H, W) people per cell of `grid`. There may be no people."""
        raise NotImplementedError

    def forward(
        self, maps: Tensor, scale: float, grid: Grid, labels: Sequence[Any], codec: DensityCodec
    ) -> Tensor:
        check_choice(f"quantity for {type(self).__name__}", codec.quantity, ["count"])
        losses = [self.one(density, grid, people) for density, people in zip(maps / scale, labels)]
        return torch.stack(losses).mean()


def poisson_deviance(prediction: Tensor, target: Tensor) -> Tensor:
    """Half of it, per cell: like a squared error, but relative to the local density."""
    return prediction - target + torch.xlogy(target, target) - target * (prediction + 1e-6).log()


def cells_of(people: Any, grid: Grid, like: Tensor) -> Tensor:
    """(N, 2) x, y of the counted heads, in cells."""
    return like.new_tensor(grid.to_cells(people.weighted_points("count")[0]))


def head_shares(people: Any, grid: Grid, like: Tensor) -> tuple[Tensor, Tensor]:
    """Heads (N, 2) in cells, and (N,) how much of each a crop holds, for those with 0.3 or more.

    A head is a square as wide as its spacing, within 4 to 128 pixels. On the ground it is a point.
    """
    if not isinstance(people, People) or people.head_cropped is None:
        cells = cells_of(people, grid, like)
        return cells, torch.ones_like(cells[:, 0])
    heads = people.head_px[people.head_counted]
    side = spacing(heads).clip(4, 128)[:, None]
    low, high = (np.clip(heads + way * side / 2, 0, grid.extent[::-1]) for way in (-1, 1))
    shares = ((high - low) / side).prod(1)
    kept = shares >= 0.3
    return like.new_tensor(grid.to_cells(heads[kept])), like.new_tensor(shares[kept])


def short_side_cells(people: Any, grid: Grid) -> float:
    """Of the whole image, before cropping."""
    uncropped_px = people.uncropped_side_px if isinstance(people, People) else None
    return (uncropped_px or min(grid.extent)) / grid.cell


def squared_offsets(points: Tensor, size: Sequence[int], step: float = 1.0) -> list[Tensor]:
    """(N, H) and (N, W), from points to rows and columns `step` apart, the first at 0.5.

    A Gaussian is a row times a column, so sums over people become matrix products.
    """
    return [
        (torch.arange(length, device=points.device) * step + 0.5 - points[:, axis, None]).square()
        for length, axis in zip(size, (1, 0))
    ]


def nearest_squared(dy2: Tensor, dx2: Tensor) -> Tensor:
    """(H, W) squared distances to the nearest point, from `squared_offsets`."""
    at_once = max((2**17 if dy2.is_cpu else 2**24) // (dy2.shape[1] * dx2.shape[1]), 1)
    parts = zip(dy2.split(at_once), dx2.split(at_once))
    nearest = dy2[0, :, None] + dx2[0]
    for y, x in parts:
        nearest = torch.minimum(nearest, (y[:, :, None] + x[:, None]).amin(0))
    return nearest


def bell(squared: Tensor, variance: float) -> Tensor:
    """exp(-squared / 2 variance) in float64, floored so that no product of two is denormal."""
    return (squared.double() / (-2 * variance)).clamp(min=-350).exp()
