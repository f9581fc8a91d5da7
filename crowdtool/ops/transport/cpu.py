"""Costs computed on the fly with Numba.

Cells are grouped into tiles, each one SIMD run. A tile and a point are skipped when a bound shows
that they cannot matter, which at small epsilon is nearly always.
"""

import math
from typing import Any

import numpy as np
import torch
from numba import float32, int32, njit
from numba.extending import intrinsic
from torch import Tensor

from crowdtool.ops.backends import run_split

TILE = 64
NEGLIGIBLE = np.float32(14)  # terms this many e-folds below the largest are dropped
NOTHING = np.float32(-1e30)
_kernel: Any = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
_inline: Any = njit(cache=True, nogil=True, fastmath=True, error_model="numpy", inline="always")


def _bitcast(typing_context: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(float32))

    return float32(int32), generate


_from_bits: Any = intrinsic(_bitcast)


@_inline
def _exp(x: float) -> float:
    """To float32 precision for -80 < x < 80. LLVM vectorises this, and not libm's."""
    whole = np.floor(x * float32(1 / math.log(2)) + float32(0.5))
    r = x - whole * float32(math.log(2))
    tail = float32(1 / 24) + r * (float32(0.0083697) + r * float32(0.0013946))
    series = float32(1) + r * (
        float32(1) + r * (float32(0.5) + r * (float32(0.1666646) + r * tail))
    )
    return series * _from_bits(int32(int32(whole + float32(127)) << 23))


@_inline
def _cost(distance: Any) -> Any:
    return _exp(min(distance, float32(40))) - float32(1)


@_inline
def _distance(dx: float, dy: float) -> float:
    return np.sqrt(dx * dx + dy * dy + float32(1e-8))


@_inline
def _term(score: Any, highest: Any, per_eps: Any) -> float:
    return _exp(max((score - highest) * per_eps, float32(-60)))


@_inline
def _survivors(
    x: float,
    y: float,
    xs: np.ndarray,
    ys: np.ndarray,
    h: np.ndarray,
    radii: np.ndarray,
    eps: float,
    bounds: np.ndarray,
    kept: np.ndarray,
) -> int:
    """List in `kept` which of the other side can come near the highest score, and count them."""
    for k in range(len(h)):
        bounds[k] = h[k] - _cost(max(_distance(xs[k] - x, ys[k] - y) - radii[k], float32(0)))
    best = 0
    for k in range(len(h)):
        if bounds[k] > bounds[best]:
            best = k
    floor = h[best] - _cost(_distance(xs[best] - x, ys[best] - y) + radii[best]) - NEGLIGIBLE * eps
    floor, count = min(floor, bounds[best]), 0
    for k in range(len(h)):
        kept[count] = k
        count += bounds[k] >= floor
    return count


@_kernel
def _over_points(
    start: int,
    stop: int,
    out: np.ndarray,
    h: np.ndarray,
    eps: float,
    cells: np.ndarray,
    tiles: np.ndarray,
    points: np.ndarray,
) -> None:
    bounds, radii, kept = np.empty_like(h), np.empty_like(h), np.empty(len(h), np.int64)
    scores, per_eps = np.empty((len(h), TILE), np.float32), float32(1) / eps
    highest, total = np.empty(TILE, np.float32), np.empty(TILE, np.float32)
    for tile in range(start, stop):
        radii[:] = tiles[2, tile]
        count = _survivors(
            tiles[0, tile], tiles[1, tile], points[0], points[1], h, radii, eps, bounds, kept
        )
        highest[:], total[:] = NOTHING, 0
        for k in range(count):
            x, y, level = points[0, kept[k]], points[1, kept[k]], h[kept[k]]
            for i in range(TILE):
                score = level - _cost(_distance(cells[0, tile, i] - x, cells[1, tile, i] - y))
                scores[k, i], highest[i] = score, max(highest[i], score)
        for k in range(count):
            for i in range(TILE):
                total[i] += _term(scores[k, i], highest[i], per_eps)
        out[0, tile], out[1, tile] = highest, total


@_kernel
def _over_cells(
    start: int,
    stop: int,
    out: np.ndarray,
    h: np.ndarray,
    tops: np.ndarray,
    eps: float,
    cells: np.ndarray,
    tiles: np.ndarray,
    points: np.ndarray,
) -> None:
    bounds, kept = np.empty_like(tops), np.empty(len(tops), np.int64)
    scores, per_eps = np.empty_like(h), float32(1) / eps
    highest = np.empty(TILE, np.float32)
    for point in range(start, stop):
        x, y = points[0, point], points[1, point]
        count = _survivors(x, y, tiles[0], tiles[1], tops, tiles[2], eps, bounds, kept)
        highest[:] = NOTHING
        for k in range(count):
            tile = kept[k]
            for i in range(TILE):
                score = h[tile, i] - _cost(_distance(cells[0, tile, i] - x, cells[1, tile, i] - y))
                scores[k, i], highest[i] = score, max(highest[i], score)
        top, total, flat = highest.max(), float32(0), scores.ravel()
        for i in range(count * TILE):
            total += _term(flat[i], top, per_eps)
        out[0, point], out[1, point] = top, total


def _tiled_order(cells: np.ndarray) -> np.ndarray:
    """Indices (T, TILE) of compact groups: strips of equal count, cut across. The last repeats."""
    width, height = np.ptp(cells, axis=0) + 1e-9
    tiles = -(-len(cells) // TILE)
    strips = np.clip(round(math.sqrt(tiles * height / width)), 1, tiles)
    by_row = np.argsort(cells[:, 1], kind="stable")
    strip = np.arange(len(cells)) // (TILE * -(-tiles // strips))
    order = by_row[np.argsort(strip * 2 * width + cells[by_row, 0], kind="stable")]
    return np.pad(order, (0, -len(order) % TILE), mode="edge").reshape(-1, TILE)


class Costs:
    def __init__(self, cells: Tensor, points: Tensor) -> None:
        self.order = _tiled_order(cells.numpy())
        self.padding = self.order.size - len(cells)
        self.place = np.empty(len(cells), np.intp)
        self.place[self.order.ravel()[: len(cells)]] = np.arange(len(cells))
        self.cells = np.ascontiguousarray(cells.numpy().T[:, self.order], np.float32)
        centres = (self.cells.min(2) + self.cells.max(2)) / 2
        radii = np.hypot(*(self.cells - centres[..., None])).max(1) + 2e-4
        self.tiles = np.vstack([centres, radii]).astype(np.float32)
        self.points = np.ascontiguousarray(points.numpy().T, np.float32)
        self.work = len(cells) * len(points) / 4

    def _run(
        self, kernel: Any, shape: tuple[int, ...], *levels: np.ndarray, eps: float
    ) -> np.ndarray:
        out = np.empty((2, *shape), np.float32)  # the highest score, and the sum relative to it
        geometry = self.cells, self.tiles, self.points
        run_split(kernel, shape[0], self.work, out, *levels, np.float32(eps), *geometry)
        return -out[0].astype(np.float64) - eps * np.log(out[1])

    def over_points(self, h: Tensor, eps: float) -> Tensor:
        result = self._run(_over_points, self.order.shape, h.float().numpy(), eps=eps)
        return torch.from_numpy(result.ravel()[self.place])

    def over_cells(self, h: Tensor, eps: float) -> Tensor:
        tiled = h.float().numpy()[self.order]
        tiled[-1, TILE - self.padding :] = NOTHING
        return torch.from_numpy(
            self._run(_over_cells, self.points.shape[1:], tiled, tiled.max(1), eps=eps)
        )
