"""DM-Count's balanced transport at squared distance, whose kernel is one row times one column.

Its guards against division by zero shape its gradient, so the log-domain solver cannot stand in.
"""

import math
from typing import Any

import numpy as np
import torch
from numba import njit
from torch import Tensor

from crowdtool.errors import check_choice
from crowdtool.ops.backends import choose_backend
from crowdtool.ops.transport import pot
from crowdtool.ops.transport.solver import SOLVERS

GUARD, TOLERANCE, CHECK_EVERY = 1e-16, 1e-9, 10
_E_FOLDS = 97  # scalings reach 1 / GUARD, so a kernel value below e^-97 is lost beside GUARD
_kernel: Any = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")


@_kernel
def _windowed(
    shares: np.ndarray, starts: np.ndarray, ky: np.ndarray, kx: np.ndarray, rounds: int, span: tuple
) -> np.ndarray:
    """Each point reaches a square from its flat index in `starts`.

    The side is the length of `span`, and so a constant for the compiler.
    """
    count, width, side, flat = len(starts), np.uint64(shares.shape[1]), len(span), shares.ravel()
    u, v, arriving = np.full(count, 1 / count), np.zeros_like(flat), np.empty_like(flat)
    for done in range(rounds):
        arriving[:] = 0
        for j in range(count):
            for row in range(side):
                at, amount = starts[j] + np.uint64(row) * width, u[j] * ky[j, row]
                for col in range(side):
                    arriving[at + np.uint64(col)] += amount * kx[j, col]
        if done and done % CHECK_EVERY == 0 and ((arriving * v - flat) ** 2).sum() <= TOLERANCE:
            break
        for cell in range(len(flat)):
            v[cell] = flat[cell] / (arriving[cell] + GUARD)
        for j in range(count):
            total = 0.0
            for col in range(side):
                column = 0.0
                for row in range(side):
                    column += ky[j, row] * v[starts[j] + np.uint64(row) * width + np.uint64(col)]
                total += column * kx[j, col]
            u[j] = 1 / count / (total + GUARD)
    return v.reshape(shares.shape)


def _on_cpu(shares: np.ndarray, points: np.ndarray, reg: float, rounds: int) -> np.ndarray:
    side = min(2 * math.ceil(math.sqrt(_E_FOLDS * reg)), max(shares.shape))
    padded = np.pad(shares, [(0, max(side - length, 0)) for length in shares.shape])
    corners = np.floor(points + 0.5 - side / 2).clip(0, np.subtract(padded.shape[::-1], side))
    kx, ky = np.exp(-(((corners + 0.5 - points).T[..., None] + np.arange(side)) ** 2) / reg).copy()
    starts = (corners[:, 1] * padded.shape[1] + corners[:, 0]).astype(np.uint64)
    v = _windowed(padded, starts, ky, kx, rounds, (0,) * side)
    return v[: shares.shape[0], : shares.shape[1]]


def _separable(shares: Tensor, points: Tensor, reg: float, rounds: int) -> Tensor:
    ky, kx = (
        (-((torch.arange(length).to(points) + 0.5 - points[:, axis, None]) ** 2) / reg).exp()
        for length, axis in zip(shares.shape, (1, 0))
    )
    u, v = torch.full_like(points[:, :1], 1 / len(points)), torch.zeros_like(shares)
    for done in range(rounds):
        arriving = (ky * u).T @ kx
        if done and done % CHECK_EVERY == 0 and (arriving * v - shares).square().sum() <= TOLERANCE:
            break
        v = shares / (arriving + GUARD)
        u = 1 / len(points) / (((ky @ v) * kx).sum(1, keepdim=True) + GUARD)
    return v


def cell_potentials(
    shares: Tensor,
    points: Tensor,
    reg: float,
    rounds: int = 100,
    backend: str | None = None,
    solver: str = "builtin",
) -> Tensor:
    """(H, W) dual potentials, without gradient, of moving `shares`, which sum to 1, onto points.

    `points` are (M, 2) x, y in cells, at least one. `reg` and the result are in cells squared.
    """
    wide, points = shares.detach().double(), points.double()
    if check_choice("solver", solver, SOLVERS) == "pot":
        v = pot.cell_scalings(wide, points, reg, rounds, GUARD)
    elif choose_backend(shares.device, backend) == "cpu":
        v = torch.from_numpy(_on_cpu(wide.numpy(), points.numpy(), reg, rounds))
    else:
        v = _separable(wide, points, reg, rounds)
    return (reg * (v + GUARD).log()).to(shares.dtype)
