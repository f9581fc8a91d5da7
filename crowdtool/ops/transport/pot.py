"""The same transport problems, solved by POT on a dense matrix of costs, in float64."""

import math
from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from crowdtool.errors import InputError

_HEAVY = 1e30
ROUNDS = 20  # at each epsilon
_MOST_COST = 50.0  # in units of rho. Next to nothing moves so far, and further would underflow


def _pot() -> Any:
    try:
        import ot
    except ImportError as error:
        raise InputError('The solver "pot" needs POT. Run: pip install POT') from error
    return ot


def potentials(
    costs: Any, a: Tensor, b: Tensor, schedule: Sequence[float], rho: float
) -> tuple[Tensor, Tensor]:
    """As `solver.potentials`.

    POT multiplies by exp(-cost / epsilon), which would underflow. So at each epsilon it solves
    only for what the potentials found so far leave.
    """
    matrix, masses = costs.matrix.clamp(max=_MOST_COST * rho), a[:, None] * b
    f = matrix.amin(1)
    g = (matrix - f[:, None]).amin(0)
    for eps in schedule:
        _, log = _pot().sinkhorn_unbalanced(
            a * (-f / rho).exp(),
            b * (-g / rho).exp(),
            matrix - f[:, None] - g,
            eps,
            rho,
            c=masses,
            numItermax=ROUNDS,
            log=True,
        )
        f, g = f + eps * log["logu"], g + eps * log["logv"]
    return f, g


def cell_scalings(shares: Tensor, points: Tensor, reg: float, rounds: int, guard: float) -> Tensor:
    """(H, W), in balanced transport at squared distance, with `guard` added to each divisor.

    POT has no such guard. It comes from one more point and one more cell, which are so heavy that
    their own scalings stay 1, and whose kernel with all the others is `guard`.
    """
    cells = torch.ones_like(shares).nonzero().flip(1).to(points) + 0.5
    costs = F.pad(torch.cdist(points, cells).square(), (0, 1, 0, 1), value=-reg * math.log(guard))
    costs[-1, -1], equal = -reg * math.log(_HEAVY), torch.full_like(points[:, 0], 1 / len(points))
    a, b = (F.pad(masses, (0, 1), value=_HEAVY) for masses in (equal, shares.flatten()))
    start = F.pad(equal.log(), (0, 1)), torch.zeros_like(b)
    options = {"numItermax": rounds, "stopThr": 0, "warmstart": start, "warn": False}
    return _pot().sinkhorn(a, b, costs, reg, log=True, **options)[1]["v"][:-1].view_as(shares)
