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
from crowdtool.ops.transport.solver import Ruler

TILE = 64
NEGLIGIBLE = np.float32(14)  # terms this many e-folds below the largest are dropped
NOTHING, EXACT = np.float32(-1e30), np.float32(0)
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


@njit(cache=True, fastmath=True, error_model="numpy", forceinline=True)
def _cost(x: Any, y: Any, point: Any, ruler: Any, slack: Any) -> Any:
    """From x, y to a `_point`; or the least from within -`slack` of it, the most within `slack`."""
    dx, dy = x - point[0], y - point[1]
    squared, unit = dx * dx + dy * dy + ruler[-1], float32(1)
    if len(ruler) == 3:  # decided at compile time
        squared -= (dx * point[2] + dy * point[3]) ** 2
        unit = ruler[0] + ruler[1] * float32(0.5) * (y + point[1] - slack)
    distance = max(np.sqrt(squared) + slack, float32(0)) / unit
    return _exp(min(distance, float32(40))) - float32(1)


@_inline
def _point(points: np.ndarray, k: int) -> tuple:
    return points[0, k], points[1, k], points[2, k], points[3, k]


@_inline
def _term(score: Any, highest: Any, per_eps: Any) -> float:
    return _exp(max((score - highest) * per_eps, float32(-60)))


@_inline
def _best(bounds: np.ndarray) -> int:
    best = 0
    for k in range(len(bounds)):
        if bounds[k] > bounds[best]:
            best = k
    return best


@_inline
def _survivors(bounds: np.ndarray, floor: Any, kept: np.ndarray) -> int:
    """List in `kept` which of the other side can come near the highest score, and count them."""
    count = 0
    for k in range(len(bounds)):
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
    ruler: tuple,
) -> None:
    bounds, kept = np.empty_like(h), np.empty(len(h), np.int64)
    scores, per_eps = np.empty((len(h), TILE), np.float32), float32(1) / eps
    highest, total = np.empty(TILE, np.float32), np.empty(TILE, np.float32)
    for tile in range(start, stop):
        x, y, radius = tiles[0, tile], tiles[1, tile], tiles[2, tile]
        for k in range(len(h)):
            bounds[k] = h[k] - _cost(x, y, _point(points, k), ruler, -radius)
        best = _best(bounds)
        floor = h[best] - _cost(x, y, _point(points, best), ruler, radius) - NEGLIGIBLE * eps
        count = _survivors(bounds, min(floor, bounds[best]), kept)
        highest[:], total[:] = NOTHING, 0
        for k in range(count):
            point, level = _point(points, kept[k]), h[kept[k]]
            for i in range(TILE):
                score = level - _cost(cells[0, tile, i], cells[1, tile, i], point, ruler, EXACT)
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
    ruler: tuple,
) -> None:
    bounds, kept = np.empty_like(tops), np.empty(len(tops), np.int64)
    scores, per_eps = np.empty_like(h), float32(1) / eps
    highest = np.empty(TILE, np.float32)
    for index in range(start, stop):
        point = _point(points, index)
        for k in range(len(tops)):
            bounds[k] = tops[k] - _cost(tiles[0, k], tiles[1, k], point, ruler, -tiles[2, k])
        best = _best(bounds)
        floor = tops[best] - _cost(tiles[0, best], tiles[1, best], point, ruler, tiles[2, best])
        count = _survivors(bounds, min(floor - NEGLIGIBLE * eps, bounds[best]), kept)
        highest[:] = NOTHING
        for k in range(count):
            tile = kept[k]
            for i in range(TILE):
                score = h[tile, i] - _cost(
                    cells[0, tile, i], cells[1, tile, i], point, ruler, EXACT
                )
                scores[k, i], highest[i] = score, max(highest[i], score)
        top, total, flat = highest.max(), float32(0), scores.ravel()
        for i in range(count * TILE):
            total += _term(flat[i], top, per_eps)
        out[0, index], out[1, index] = top, total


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
    def __init__(self, cells: Tensor, points: Tensor, ruler: Ruler) -> None:
        self.order = _tiled_order(cells.numpy())
        self.padding = self.order.size - len(cells)
        self.place = np.empty(len(cells), np.intp)
        self.place[self.order.ravel()[: len(cells)]] = np.arange(len(cells))
        self.cells = np.ascontiguousarray(cells.numpy().T[:, self.order], np.float32)
        centres = (self.cells.min(2) + self.cells.max(2)) / 2
        radii = np.hypot(*(self.cells - centres[..., None])).max(1) + 2e-4
        self.tiles = np.vstack([centres, radii]).astype(np.float32)
        self.points = np.ascontiguousarray(np.hstack([points, ruler.shrink]).T, np.float32)
        # Plain distance has a kernel of its own, which saves a division for each pair.
        plain = (ruler.base, ruler.slope) == (1, 0) and not ruler.shrink.any()
        self.ruler = tuple(map(np.float32, ruler[3 if plain else 1 :]))
        self.work = len(cells) * len(points) / 4

    def _run(
        self, kernel: Any, shape: tuple[int, ...], *levels: np.ndarray, eps: float
    ) -> np.ndarray:
        out = np.empty((2, *shape), np.float32)  # the highest score, and the sum relative to it
        geometry = self.cells, self.tiles, self.points, self.ruler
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
