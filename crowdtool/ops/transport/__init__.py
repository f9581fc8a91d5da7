"""Unbalanced optimal-transport losses between a density map and points."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from crowdtool.errors import check_choice
from crowdtool.ops.backends import choose_backend, load_kernels
from crowdtool.ops.transport import pot, reference
from crowdtool.ops.transport.solver import SOLVERS, Costs, Ruler, annealing, potentials

RHO = 0.5


class Recipe(NamedTuple):
    """What differs between the papers' losses. The defaults are SynMVCrowd's."""

    epsilon: float = 1e-4
    scaling: float = 0.75  # of epsilon, at each step down to it
    tau: float = 1.0  # weighs the penalties on what cells and points are left with
    gated: bool = True  # a penalty is off while it would pull the map's total from the true one
    summed: bool = False  # the penalties are sums, not means
    base: float = 1.0  # see `Ruler`, for these three
    slope: float = 0.0
    softening: float = 1e-8


SYNMVCROWD = Recipe()
GLOSS = Recipe(0.01, 0.5, 0.1, gated=False, summed=True, base=0.5, slope=0.2, softening=0.0)


def unbalanced_ot_loss(
    density: Tensor,
    points: Tensor,
    *,
    mass: float = 100.0,
    unit: float = 200.0,
    recipe: Recipe = SYNMVCROWD,
    shrink: Tensor | None = None,
    backend: str | None = None,
    solver: str = "builtin",
) -> Tensor:
    """The cost of moving a map's mass onto points, plus penalties on what is left over.

    Cells of exactly 0 take no part. Without points the loss is the map's mean, and for a map
    without mass it is 1 + 2 tau times that; with `summed`, both are 1 + 2 tau times its sum.
    The gradient reaches `density`.

    Args:
        density: (H, W), not negative, already multiplied by `mass`.
        points: (M, 2) x, y in cells; cell centres lie at +0.5.
        mass: of one point.
        unit: cells per unit of cost distance.
        shrink: (M, 2) a direction along which each point's distances are shorter; see `Ruler`.
        backend: "reference" holds a cells x points matrix. "cpu" (Numba) and "cuda" (Triton) do
            not, and leave out the entropy term, which is weighted by epsilon.
        solver: "builtin" takes the papers' steps. "pot" has POT solve the reference's matrix, to
            near convergence.

    Example:
        >>> people = torch.tensor([[2.5, 1.5], [6.5, 5.5]])
        >>> round(unbalanced_ot_loss(torch.full((8, 8), 2.0), people, unit=8).item(), 1)
        93.7
    """
    if len(points) == 0:
        points = points.reshape(0, 2)
    if density.ndim != 2 or points.ndim != 2 or points.shape[1] != 2:
        raise ValueError(
            f"Expected density (H, W) and points (M, 2), got {tuple(density.shape)} "
            f"and {tuple(points.shape)}"
        )
    if not (mass > 0 and unit > 0):
        raise ValueError(f"Expected a positive mass and unit, got {mass} and {unit}")
    if density.dtype != torch.float64:
        density = density.float()
    by_pot = check_choice("solver", solver, SOLVERS) == "pot"
    if by_pot and backend not in (None, "reference"):
        raise ValueError(f"POT needs the reference backend's matrix, got backend={backend!r}")
    backend = choose_backend(density.device, backend)
    points = torch.cat([points, torch.zeros_like(points) if shrink is None else shrink], 1).detach()
    if by_pot:
        return _loss(density.double(), points, mass, unit, recipe, "pot")[0].to(density.dtype)
    if backend == "reference":
        return _loss(density, points, mass, unit, recipe, backend)[0]
    return _fused_loss(density, points, mass, unit, [float(v) for v in recipe], backend)[0]


class _Plan(NamedTuple):
    """The transport plan P = a b exp((f + g - cost) / eps), known through its margins."""

    rows: Tensor  # (n,) sent by each cell
    columns: Tensor  # (m,) received by each point
    point_slope: Tensor  # (n,) of sum |columns - b| in a, through the factor a
    entropy: Tensor | float = 0.0  # mean of P ln P
    entropy_slope: Tensor | float = 0.0


def _plan(costs: Costs, a: Tensor, b: Tensor, f: Tensor, g: Tensor, eps: float) -> _Plan:
    from_points, from_cells = g + eps * b.log(), f + eps * a.log()
    columns = ((from_points - costs.over_cells(from_cells, eps)) / eps).exp()
    # Per unit of a cell's mass, what it sends to points that have too much, and too little.
    over, under = (
        ((f - costs.over_points(from_points.masked_fill(others, -1e20), eps)) / eps).exp()
        for others in (columns <= b, columns > b)
    )
    plan = _Plan(a * (over + under), columns, over - under)
    if not isinstance(costs, reference.Costs):
        return plan
    per_mass = ((f[:, None] + from_points - costs.matrix) / eps).exp()
    moved = a[:, None] * per_mass + 1e-20
    slope = (per_mass * (moved.log() + 1)).sum(1) / moved.numel()
    return plan._replace(entropy=(moved * moved.log()).mean(), entropy_slope=slope)


def _transport(
    a: Tensor,
    cells: Tensor,
    points: Tensor,
    shrink: Tensor,
    mass: float,
    recipe: Recipe,
    backend: str,
) -> tuple[Tensor, Tensor]:
    """The loss and its gradient in `a`, with the potentials held fixed."""
    b, eps = torch.full_like(points[:, 0], mass), recipe.epsilon
    ruler = Ruler(shrink, recipe.base, recipe.slope, recipe.softening)
    kernels, solve = ("reference", pot.potentials) if backend == "pot" else (backend, potentials)
    costs = load_kernels("transport", kernels).Costs(cells, points, ruler)
    f, g = solve(costs, a, b, annealing(cells, points, eps, recipe.scaling), RHO)
    plan = _plan(costs, a, b, f, g, eps)
    per_cell, per_point = (-(RHO + eps / 2) * (-side / RHO).expm1() for side in (f, g))
    on_cells, on_points = (
        a.new_tensor(recipe.tau / (1 if recipe.summed else len(x))) for x in (a, b)
    )
    if recipe.gated:
        predicted, true, moved = a.sum(), b.sum(), plan.columns.sum()
        on_cells *= (predicted - true) * (predicted - moved) >= 0
        on_points *= (true - predicted) * (true - moved) >= 0
    loss = (a * per_cell).sum() + (b * per_point).sum() + eps * plan.entropy
    loss += on_cells * (a - plan.rows).square().sum() + on_points * (plan.columns - b).abs().sum()
    slope = per_cell + eps * plan.entropy_slope
    slope += on_cells * 2 * (a - plan.rows) + on_points * plan.point_slope
    return loss, slope


def _loss(
    density: Tensor, points: Tensor, mass: float, unit: float, recipe: Recipe, backend: str
) -> tuple[Tensor, Tensor]:
    """The loss, through which autograd reaches `density`, and that gradient.

    `points` are (M, 4): x, y and the shrink.
    """
    values = density.detach()
    if (values < 0).any() or not points.isfinite().all():
        raise ValueError("Expected finite points and a density that is not negative")
    total = float(values.sum())
    if len(points) == 0 or not 1e-8 <= total < torch.inf:  # a diverged map gives a diverged loss
        weight = 1 + 2 * recipe.tau if len(points) or recipe.summed else 1
        slope = values.sign() * weight / (1 if recipe.summed else values.numel())
        return (density * slope).sum(), slope
    occupied = values > 0
    cells = (occupied.nonzero().flip(1).to(values.dtype) + 0.5) / unit
    at, shrink = points.to(values.dtype).split(2, 1)
    loss, at_cells = _transport(values[occupied], cells, at / unit, shrink, mass, recipe, backend)
    slope = torch.zeros_like(values).masked_scatter(occupied, at_cells)
    return loss + ((density - values) * slope).sum(), slope


@torch.library.custom_op("crowdtool::unbalanced_ot", mutates_args=())
def _fused_loss(
    density: Tensor, points: Tensor, mass: float, unit: float, recipe: list[float], backend: str
) -> tuple[Tensor, Tensor]:
    # The kernels work in float32, but potentials are divided by 1e-4, so they are kept wider.
    loss, slope = _loss(
        density.detach().double().contiguous(), points, mass, unit, Recipe._make(recipe), backend
    )
    return loss.to(density.dtype), slope.to(density.dtype)


@_fused_loss.register_fake
def _(density: Tensor, *arguments: Any) -> tuple[Tensor, Tensor]:
    return density.new_empty(()), density.new_empty(density.shape)


def _remember(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    ctx.save_for_backward(output[1])


def _backward(ctx: Any, grad: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
    return grad * ctx.saved_tensors[0], *[None] * 5


_fused_loss.register_autograd(_backward, setup_context=_remember)
