"""Entropic unbalanced transport between cells and points, by annealed Sinkhorn steps."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import torch
from torch import Tensor

SOLVERS = ("builtin", "pot")


class Ruler(NamedTuple):
    """Distance is sqrt(|d|² - (v . d)² + `softening`) / (`base` + `slope` * the pair's mean y).

    d runs from a point to a cell, and v is that point's row of `shrink` (m, 2), of length below 1.
    """

    shrink: Tensor
    base: float = 1.0
    slope: float = 0.0
    softening: float = 1e-8


class Costs(Protocol):
    """The costs exp(distance) - 1 between n cells and m points, however they are held.

    Each method gives -eps log sum exp((h - cost) / eps) over the other side.
    """

    def over_points(self, h: Tensor, eps: float) -> Tensor:
        """(m,) to (n,)."""

    def over_cells(self, h: Tensor, eps: float) -> Tensor:
        """(n,) to (m,)."""


def annealing(cells: Tensor, points: Tensor, final: float, scaling: float) -> list[float]:
    """Values of epsilon, from the diagonal of the box around everything down to `final`."""
    low, high = torch.cat([cells, points]).aminmax(dim=0)
    eps = max(float((high - low).norm()), final)
    schedule = [eps]
    while eps > final:
        schedule.append(eps)
        eps *= scaling
    return [*schedule, final]


def potentials(
    costs: Costs, a: Tensor, b: Tensor, schedule: Sequence[float], rho: float
) -> tuple[Tensor, Tensor]:
    """Dual potentials f (n,) and g (m,) for masses `a` and `b`, whose KL penalties weigh `rho`."""
    log_a, log_b = a.log(), b.log()

    def update(f: Tensor, g: Tensor, eps: float) -> tuple[Tensor, Tensor]:
        damping = 1 / (1 + eps / rho)
        return (
            damping * costs.over_points(g.add(log_b, alpha=eps), eps),
            damping * costs.over_cells(f.add(log_a, alpha=eps), eps),
        )

    f, g = update(torch.zeros_like(a), torch.zeros_like(b), schedule[0])
    for eps in schedule:
        new_f, new_g = update(f, g, eps)
        f, g = f.lerp(new_f, 0.5), g.lerp(new_g, 0.5)
    return update(f, g, schedule[-1])
