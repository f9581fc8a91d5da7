"""NoisyCC's loss (Wan and Chan, NeurIPS 2020): a map's likelihood, if the labels are jittered."""

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor

from crowdtool.geometry import Grid
from crowdtool.models.losses.base import (
    CountingLoss,
    bell,
    head_shares,
    nearest_squared,
    short_side_cells,
    squared_offsets,
)
from crowdtool.registry import MODELS

VARIANCE_SHARE, MOST_SELECTED = 0.6, 100
JITTER = 1e-10  # added to the variance of the selected cells, whose covariance is nearly singular


class MapStatistics(NamedTuple):
    """Of the density per unit area at flattened cells, in float64."""

    mean: Tensor
    variance: Tensor
    selected: Tensor  # (S,) the cells that vary most
    covariance: Tensor  # (S, S) between those; its diagonal is not used


def map_statistics(
    points: Tensor, shares: Tensor, grid: Grid, noise: float, kernel: float, margin: float | None
) -> MapStatistics:
    """`points` are in cells. `margin` and the two variances are in the grid's unit."""
    (height, width), area, both, half = grid.size, grid.cell**2, noise + kernel, noise + kernel / 2
    # Rows and columns at half steps also hold the midpoint of any two cells.
    dy2, dx2 = (d * area for d in squared_offsets(points, (2 * height - 1, 2 * width - 1), 0.5))
    at_midpoints = bell(dy2, half).T @ bell(dx2, half) / (2 * math.pi) ** 2 / half / (2 * kernel)
    dy2, dx2 = dy2[:, ::2].contiguous(), dx2[:, ::2].contiguous()
    rows, cols = bell(dy2, both) / (2 * math.pi * both), bell(dx2, both)
    squares = bell(dy2, both / 2).T @ bell(dx2, both / 2) / (2 * math.pi * both) ** 2
    variance = (at_midpoints[::2, ::2] - squares).flatten()
    largest, cells = variance.topk(min(MOST_SELECTED, len(variance)))
    selected = cells[largest.cumsum(0) - largest <= VARIANCE_SHARE * variance.sum()].sort().values
    y, x = selected // width, selected % width
    apart = ((y[:, None] - y) ** 2 + (x[:, None] - x) ** 2) * area
    bells = rows[:, y] * cols[:, x]
    bells = bells * (bells > 1e-150)  # products of smaller ones are denormal, and slow
    covariance = bell(apart, 2 * kernel) * at_midpoints[y[:, None] + y, x[:, None] + x]
    if margin is not None:
        to_background = margin * (-(nearest_squared(dy2, dx2) / both).sqrt()).exp().flatten()
        variance += bell(to_background**2, half) / (2 * math.pi) ** 2 / half / (2 * kernel)
    mean = ((rows * shares[:, None]).T @ cols).flatten()
    return MapStatistics(mean, variance + 1e-14, selected, covariance - bells.T @ bells)


def noisy_loss(density: Tensor, count: int, known: MapStatistics) -> Tensor:
    """Half the squared Mahalanobis distance of a map from the mean, scaled to hold `count`."""
    errors = density.flatten().double() * (known.mean.sum() / count) - known.mean
    chosen, own = errors[known.selected], known.variance[known.selected] + JITTER
    # For the selected cells, their joint term takes the place of their separate ones.
    joint = chosen @ torch.linalg.solve(known.covariance.diagonal_scatter(own + JITTER), chosen)
    separate = (errors.square() / known.variance).sum() - (chosen.square() / own).sum()
    return ((separate + joint) / 2).to(density.dtype)


@MODELS.register_module()
class NoisyLoss(CountingLoss):
    """NoisyCC's loss: the likelihood of a map, given that the clicked heads are noisy.

    Args:
        noise, kernel: deviations of a label and of a person's Gaussian, in the grid's unit.
        background_ratio: as for `BayesianLoss`. The background only adds variance.
    """

    def __init__(
        self,
        noise: float = 8.0,
        kernel: float = 8.0,
        background_ratio: float | None = 0.15,
        weight: float = 0.01,
    ) -> None:
        super().__init__()
        self.variances, self.background_ratio = (noise**2, kernel**2), background_ratio
        self.weight = weight

    def one(self, density: Tensor, grid: Grid, people: Any) -> Tensor:
        points, shares = head_shares(people, grid, density)
        if not len(points):
            return density.sum().abs()
        ratio = self.background_ratio
        margin = ratio and ratio * short_side_cells(people, grid) * grid.cell
        known = map_statistics(points, shares, grid, *self.variances, margin)
        return self.weight * noisy_loss(density, len(points), known)
