"""The Bayesian loss (Ma et al., ICCV 2019): each person should be given one person's density."""

import math
from collections.abc import Callable
from typing import Any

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


def expected_counts(
    density: Tensor, points: Tensor, sigma: float, background: Callable[[Tensor], Tensor] | None
) -> Tensor:
    """(N + 1,) the density that each point is given, and last the background's.

    Lengths are in cells. `background` maps a cell's squared distance from its nearest point to
    its squared distance from the background.
    """
    dy2, dx2 = squared_offsets(points, density.shape)
    nearest, wide, variance = nearest_squared(dy2, dx2), density.double(), sigma**2
    to_background = background(nearest) if background else torch.full_like(nearest, torch.inf)
    rows, cols, unowned = bell(dy2, variance), bell(dx2, variance), to_background.double()
    unowned = (unowned / (-2 * variance)).exp()
    far = nearest > 25**2 * variance  # where even float64 cannot hold the likelihoods
    weight = wide * (~far / (rows.T @ cols + unowned))
    counts = torch.cat([((rows @ weight) * cols).sum(1), (weight * unowned).sum()[None]])
    if far.any():
        y, x = far.nonzero().T
        squared = torch.cat([dy2[:, y] + dx2[:, x], to_background[y, x][None]]).double()
        counts = counts + (squared / (-2 * variance)).softmax(0) @ wide[y, x]
    return counts.to(density.dtype)


def bayesian_loss(counts: Tensor, shares: Tensor, kept: float = 1.0) -> Tensor:
    """Only the `kept` fraction of the people, those with the least error, add to it."""
    errors = (counts[:-1] - shares).abs()
    if kept < 1:
        errors = errors.topk(math.ceil(kept * len(errors)), largest=False, sorted=False).values
    return errors.sum() + counts[-1].abs()


@MODELS.register_module()
class BayesianLoss(CountingLoss):
    """The Bayesian loss (Ma et al., ICCV 2019): each head should account for one person.

    Args:
        sigma: in the grid's unit.
        background_ratio: the background lies this share of the image's short side beyond each
            cell's nearest head. None is the plain Bayesian loss.
        kept: MAN keeps 0.9; see `bayesian_loss`.
    """

    def __init__(
        self, sigma: float = 8.0, background_ratio: float | None = 0.15, kept: float = 1.0
    ) -> None:
        super().__init__()
        self.sigma, self.background_ratio, self.kept = sigma, background_ratio, kept

    def one(self, density: Tensor, grid: Grid, people: Any) -> Tensor:
        points, shares = head_shares(people, grid, density)
        if not len(points):
            return density.sum().abs()
        margin = (self.background_ratio or 0) * short_side_cells(people, grid)
        background = (lambda nearest: (margin - nearest.sqrt()).square()) if margin else None
        counts = expected_counts(density, points, self.sigma / grid.cell, background)
        return bayesian_loss(counts, shares, self.kept)
