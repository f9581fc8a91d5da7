"""DM-Count's loss (Wang et al., NeurIPS 2020): the total, and how it is distributed."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from crowdtool.errors import InputError, check_choice
from crowdtool.geometry import Grid
from crowdtool.models.codec import DensityCodec
from crowdtool.models.losses.base import CountingLoss, cells_of
from crowdtool.ops import splat_gaussians
from crowdtool.ops.transport.balanced import cell_potentials
from crowdtool.ops.transport.solver import SOLVERS
from crowdtool.registry import MODELS


def transport_term(
    density: Tensor, points: Tensor, reg: float, rounds: int = 100, solver: str = "builtin"
) -> Tensor:
    """About 0, with the gradient of the cost, in cells squared, of moving the normalised map."""
    values = density.detach()
    total = values.sum()
    beta = cell_potentials(values / (total + 1e-6), points, reg, rounds, solver=solver)
    return (density * ((beta * total - (beta * values).sum()) / (total**2 + 1e-8))).sum()


def variation_term(density: Tensor, dots: Tensor) -> Tensor:
    count = dots.sum()
    return count * (density / (density.sum() + 1e-6) - dots / (count + 1e-6)).abs().sum()


@MODELS.register_module()
class DMCountLoss(CountingLoss):
    """DM-Count's loss: the count's error, optimal transport and total variation.

    `reg` is in the grid's unit squared. As published, transport is summed over the batch.
    """

    def __init__(
        self,
        ot_weight: float = 0.1,
        tv_weight: float = 0.01,
        reg: float = 10.0,
        rounds: int = 100,
        solver: str = "builtin",
    ) -> None:
        super().__init__()
        self.ot_weight, self.tv_weight, self.reg, self.rounds = ot_weight, tv_weight, reg, rounds
        self.solver = check_choice("solver", solver, SOLVERS)

    def one(self, density: Tensor, grid: Grid, people: Any) -> Tensor:
        points = cells_of(people, grid, density)
        dots = splat_gaussians(points, torch.ones_like(points[:, 0]), grid.size, 1.0, radius=0)
        return (density.sum() - len(points)).abs() + self.tv_weight * variation_term(density, dots)

    def forward(
        self, maps: Tensor, scale: float, grid: Grid, labels: Sequence[Any], codec: DensityCodec
    ) -> Tensor:
        if (maps < 0).any():
            raise InputError(
                "DMCountLoss needs maps that are not negative. Set the head's activation to "
                '"relu" or "abs".'
            )
        loss, area = super().forward(maps, scale, grid, labels, codec), grid.cell**2
        for density, people in zip(maps / scale, labels):
            if len(points := cells_of(people, grid, density)):
                moving = transport_term(density, points, self.reg / area, self.rounds, self.solver)
                loss = loss + self.ot_weight * area * moving
        return loss
