"""SynMVCrowd's optimal-transport loss between a density map and points."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from crowdtool.ops.backends import choose_backend, load_kernels
from crowdtool.ops.transport import reference
from crowdtool.ops.transport.solver import Costs, annealing, potentials

RHO, EPSILON = 0.5, 1e-4


def unbalanced_ot_loss(
    density: Tensor,
    points: Tensor,
    *,
    mass: float = 100.0,
    unit: float = 200.0,
    backend: str | None = None,
) -> Tensor:
    """The cost of moving a map's mass onto points, plus penalties on what is left over.

    Cells of exactly 0 take no part. Without points the loss is the map's mean, and for a map
    without mass it is three times that. The gradient reaches `density`.

    Args:
        density: (H, W), not negative, already multiplied by `mass`.
        points: (M, 2) x, y in cells; cell centres lie at +0.5.
        mass: of one point.
        unit: cells per unit of cost distance.
        backend: "reference" holds a cells x points matrix. "cpu" (Numba) and "cuda" (Triton) do
            not, and leave out the entropy term, which is weighted by 1e-4. By default the fastest.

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
    backend = choose_backend(density.device, backend)
    if backend == "reference":
        return _loss(density, points.detach(), mass, unit, backend)[0]
    return _fused_loss(density, points.detach(), mass, unit, backend)[0]


class _Plan(NamedTuple):
    """The transport plan P = a b exp((f + g - cost) / eps), known through its margins."""

    rows: Tensor  # (n,) sent by each cell
    columns: Tensor  # (m,) received by each point
    point_slope: Tensor  # (n,) of sum |columns - b| in a, through the factor a
    entropy: Tensor | float = 0.0  # mean of P ln P
    entropy_slope: Tensor | float = 0.0


def _plan(costs: Costs, a: Tensor, b: Tensor, f: Tensor, g: Tensor) -> _Plan:
    from_points, from_cells = g + EPSILON * b.log(), f + EPSILON * a.log()
    columns = ((from_points - costs.over_cells(from_cells, EPSILON)) / EPSILON).exp()
    # Per unit of a cell's mass, what it sends to points that have too much, and too little.
    over, under = (
        ((f - costs.over_points(from_points.masked_fill(others, -1e20), EPSILON)) / EPSILON).exp()
        for others in (columns <= b, columns > b)
    )
    plan = _Plan(a * (over + under), columns, over - under)
    if not isinstance(costs, reference.Costs):
        return plan
    per_mass = ((f[:, None] + from_points - costs.matrix) / EPSILON).exp()
    moved = a[:, None] * per_mass + 1e-20
    slope = (per_mass * (moved.log() + 1)).sum(1) / moved.numel()
    return plan._replace(entropy=(moved * moved.log()).mean(), entropy_slope=slope)


def _transport(
    a: Tensor, cells: Tensor, points: Tensor, mass: float, backend: str
) -> tuple[Tensor, Tensor]:
    """The loss and its gradient in `a`, with the potentials held fixed."""
    b = torch.full_like(points[:, 0], mass)
    costs = load_kernels("transport", backend).Costs(cells, points)
    f, g = potentials(costs, a, b, annealing(cells, points, EPSILON), RHO)
    plan = _plan(costs, a, b, f, g)
    per_cell, per_point = (-(RHO + EPSILON / 2) * (-side / RHO).expm1() for side in (f, g))
    # A penalty is off while it would pull the map's total away from the true one.
    predicted, true, moved = a.sum(), b.sum(), plan.columns.sum()
    pixel_gate = (predicted - true) * (predicted - moved) >= 0
    point_gate = (true - predicted) * (true - moved) >= 0
    loss = (a * per_cell).sum() + (b * per_point).sum() + EPSILON * plan.entropy
    loss += (
        pixel_gate * (a - plan.rows).square().mean() + point_gate * (plan.columns - b).abs().mean()
    )
    slope = per_cell + EPSILON * plan.entropy_slope
    slope += pixel_gate * 2 * (a - plan.rows) / len(a) + point_gate * plan.point_slope / len(b)
    return loss, slope


def _loss(
    density: Tensor, points: Tensor, mass: float, unit: float, backend: str
) -> tuple[Tensor, Tensor]:
    """The loss, through which autograd reaches `density`, and that gradient."""
    values = density.detach()
    if (values < 0).any() or not points.isfinite().all():
        raise ValueError("Expected finite points and a density that is not negative")
    total = float(values.sum())
    if len(points) == 0 or not 1e-8 <= total < torch.inf:  # a diverged map gives a diverged loss
        slope = values.sign() * (3 if len(points) else 1) / values.numel()
        return (density * slope).sum(), slope
    occupied = values > 0
    cells = (occupied.nonzero().flip(1).to(values.dtype) + 0.5) / unit
    loss, at_cells = _transport(
        values[occupied], cells, points.to(values.dtype) / unit, mass, backend
    )
    slope = torch.zeros_like(values).masked_scatter(occupied, at_cells)
    return loss + ((density - values) * slope).sum(), slope


@torch.library.custom_op("crowdtool::unbalanced_ot", mutates_args=())
def _fused_loss(
    density: Tensor, points: Tensor, mass: float, unit: float, backend: str
) -> tuple[Tensor, Tensor]:
    # The kernels work in float32, but potentials are divided by 1e-4, so they are kept wider.
    loss, slope = _loss(density.detach().double().contiguous(), points, mass, unit, backend)
    return loss.to(density.dtype), slope.to(density.dtype)


@_fused_loss.register_fake
def _(density: Tensor, *arguments: Any) -> tuple[Tensor, Tensor]:
    return density.new_empty(()), density.new_empty(density.shape)


def _remember(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    ctx.save_for_backward(output[1])


def _backward(ctx: Any, grad: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
    return grad * ctx.saved_tensors[0], *[None] * 4


_fused_loss.register_autograd(_backward, setup_context=_remember)
