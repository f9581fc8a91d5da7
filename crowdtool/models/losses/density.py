"""Losses between one level of maps and labelled points: squared error, and unbalanced transport."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from crowdtool.errors import check_choice
from crowdtool.geometry import Grid
from crowdtool.models.codec import DensityCodec
from crowdtool.models.losses.base import CountingLoss, cells_of
from crowdtool.ops import unbalanced_ot_loss
from crowdtool.ops.transport import GLOSS, Recipe
from crowdtool.ops.transport.solver import SOLVERS
from crowdtool.registry import MODELS


@MODELS.register_module()
class DensityMSELoss(nn.Module):
    """Squared error against the codec's Gaussian map: its mean, or if `summed`, its sum per map."""

    def __init__(self, summed: bool = False) -> None:
        super().__init__()
        self.summed = summed

    def forward(
        self, maps: Tensor, scale: float, grid: Grid, labels: Sequence[Any], codec: DensityCodec
    ) -> Tensor:
        """`maps` are (B, H, W) on `grid`, multiplied by `scale`."""
        mean = F.mse_loss(maps, scale * codec.encode(labels, [grid], maps.device)[0])
        return mean * maps[0].numel() if self.summed else mean


@MODELS.register_module()
class UnbalancedOTLoss(CountingLoss):
    """SynMVCrowd's transport loss.

    Dropping mass is cheaper than moving it far, so the loss is least for a map that keeps only
    exp(-2 x cost) of a person whose place is uncertain. At the published `unit` that is nearly
    all. At a unit of a metre, which short training needs, it is half: give a `count_weight`.

    Args:
        unit: one unit of cost distance, in the grid's unit.
        mass: of one person.
        count_weight: if above 0, transport judges only the map's shape, scaled to the true total,
            and an L1 loss of this weight judges the total. The published loss has none. Keep it
            small: nothing opposes it, and at 0.1 its gradient drowns that of the shape.
    """

    def __init__(
        self,
        unit: float = 40.0,
        mass: float = 100.0,
        solver: str = "builtin",
        count_weight: float = 0.0,
    ) -> None:
        super().__init__()
        self.unit, self.mass, self.count_weight = unit, mass, count_weight
        self.solver = check_choice("solver", solver, SOLVERS)
        self.recipe = Recipe(gated=not count_weight)  # with equal totals, rounding would gate

    def shrink(self, points: Tensor, grid: Grid, people: Any) -> Tensor | None:
        """As for `unbalanced_ot_loss`. None makes every direction cost the same."""
        return None

    def one(self, density: Tensor, grid: Grid, people: Any) -> Tensor:
        points, total = cells_of(people, grid, density), density.sum()
        if self.count_weight and len(points):
            density = density * (len(points) / total.clamp(min=1e-6))
        transport = unbalanced_ot_loss(
            self.mass * density,
            points,
            mass=self.mass,
            unit=self.unit / grid.cell,
            recipe=self.recipe,
            shrink=self.shrink(points, grid, people),
            solver=self.solver,
        )
        return transport + self.count_weight * self.mass * (total - len(points)).abs()


@MODELS.register_module()
class GeneralizedLoss(CountingLoss):
    """GLoss (Wan et al., CVPR 2021). `unit`, in the grid's unit, is by default the crop's height.

    Distances are divided by `base` + `slope` * y, so that moving costs less low in the image.
    """

    def __init__(
        self,
        unit: float | None = None,
        base: float = 0.5,
        slope: float = 0.2,
        solver: str = "builtin",
    ) -> None:
        super().__init__()
        self.unit, self.recipe = unit, GLOSS._replace(base=base, slope=slope)
        self.solver = check_choice("solver", solver, SOLVERS)

    def one(self, density: Tensor, grid: Grid, people: Any) -> Tensor:
        points, unit = cells_of(people, grid, density), (self.unit or grid.extent[0]) / grid.cell
        return unbalanced_ot_loss(
            density, points, mass=1.0, unit=unit, recipe=self.recipe, solver=self.solver
        )


def across_rays(points: Tensor, cameras: Tensor, growth: float) -> Tensor:
    """(N, 2) MVOT's `shrink`: across the ray from each point's nearest camera, more when far."""
    rays = points[:, None] - cameras
    lengths = rays.norm(dim=2)
    low, high = lengths.aminmax(dim=0)
    nearest = torch.arange(len(points), device=points.device), lengths.argmin(1)
    far, (x, y) = ((lengths - low) / (high - low + 1e-12))[nearest], F.normalize(rays[nearest]).T
    return torch.stack([-y, x], 1) * (-(-growth * far).expm1()).sqrt()[:, None]


@MODELS.register_module()
class MahalanobisOTLoss(UnbalancedOTLoss):
    """MVOT (Zhang et al., ECCV 2024): errors along a camera's ray cost more than those across it.

    The variance across the ray is exp(`growth` x the distance from the camera, scaled to 0 to 1).
    """

    def __init__(self, growth: float = 0.05, tau: float = 1.0, **options: Any) -> None:
        super().__init__(**options)
        self.growth, self.recipe = growth, Recipe(tau=tau, gated=False)

    def shrink(self, points: Tensor, grid: Grid, people: Any) -> Tensor | None:
        cameras = points.new_tensor(
            grid.to_cells(np.array([c.centre_m[:2] for c in people.cameras]))
        )
        return across_rays(points, cameras, self.growth) if len(points) else None
