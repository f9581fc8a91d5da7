"""A regular grid of cells over an image or the ground."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from crowdtool.errors import InputError

MAX_GROUND_CELLS = 25_000_000


@dataclass(frozen=True, eq=False)
class Grid:
    """The square cells of a map, on an image or on the ground.

    Cell (row, col) has its centre at origin + (col + 0.5, row + 0.5) * cell.
    """

    extent: tuple[float, float]  # height and width of the area covered, in `unit`
    cell: float = 1.0
    origin: tuple[float, float] = (0.0, 0.0)  # x, y of the first cell's corner
    unit: str = "px"
    elevation_m: float | np.ndarray = 0.0  # of the ground: one level, or one for each cell

    def __post_init__(self) -> None:
        if not all(0 < length < math.inf for length in (*self.extent, self.cell)):
            raise ValueError(f"a grid needs a positive extent and cell, got {self.extent}")
        if self.unit == "m" and math.prod(self.size) > MAX_GROUND_CELLS:
            raise InputError(
                f"A ground of {self.extent[1]:g} x {self.extent[0]:g} m is over the limit of "
                f"{MAX_GROUND_CELLS:,} cells. Check that it is in metres, or raise cell_m."
            )

    @property
    def size(self) -> tuple[int, int]:
        """Rows and columns. The last of each may reach past the extent."""
        rows, cols = (math.ceil(length / self.cell - 1e-9) for length in self.extent)
        return rows, cols

    def with_cell(self, cell: float) -> Grid:
        """An elevation map follows only to cells that are a whole number of times as large."""
        elevation_m, step = self.elevation_m, max(round(cell / self.cell), 1)
        if isinstance(elevation_m, np.ndarray):
            elevation_m = elevation_m[::step, ::step]
        return replace(self, cell=cell, elevation_m=elevation_m)

    def to_cells(self, points: np.ndarray) -> np.ndarray:
        return (points - self.origin) / self.cell

    def from_cells(self, cells: np.ndarray) -> np.ndarray:
        return cells * self.cell + self.origin

    def contains(self, points: np.ndarray) -> np.ndarray:
        cells = self.to_cells(points)
        return np.asarray(((cells >= 0) & (cells < self.size[::-1])).all(-1))

    def window(self, top: int, left: int, rows: int, cols: int) -> Grid:
        """Part of the grid. It may reach past the last row and column."""
        elevation_m = self.elevation_m
        if isinstance(elevation_m, np.ndarray):
            along_y = elevation_m.take(range(top, top + rows), 0, mode="clip")
            elevation_m = along_y.take(range(left, left + cols), 1, mode="clip")
        x, y = self.from_cells(np.array([left, top])).tolist()
        return Grid((rows * self.cell, cols * self.cell), self.cell, (x, y), self.unit, elevation_m)

    def world_points_m(self, heights_m: Sequence[float]) -> np.ndarray:
        """(H, W, Z, 3): each cell's centre at each height above the ground."""
        (rows, cols), (x, y) = self.size, self.origin
        points = np.empty((rows, cols, len(heights_m), 3))
        points[..., 0] = x + (np.arange(cols)[:, None] + 0.5) * self.cell
        points[..., 1] = y + (np.arange(rows)[:, None, None] + 0.5) * self.cell
        points[..., 2] = np.add.outer(self.elevation_m, heights_m)
        return points
