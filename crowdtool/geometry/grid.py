"""A regular grid of cells over an image or the ground."""

import math
from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True)
class Grid:
    """Cell (row, col) has its centre at origin + (col + 0.5, row + 0.5) * cell."""

    extent: tuple[float, float]  # height and width of the area covered, in `unit`
    cell: float = 1.0
    origin: tuple[float, float] = (0.0, 0.0)  # x, y of the first cell's corner
    unit: str = "px"

    @property
    def size(self) -> tuple[int, int]:
        """Rows and columns. The last of each may reach past the extent."""
        rows, cols = (math.ceil(length / self.cell - 1e-9) for length in self.extent)
        return rows, cols

    def with_cell(self, cell: float) -> "Grid":
        return replace(self, cell=cell)

    def to_cells(self, points: np.ndarray) -> np.ndarray:
        return (points - self.origin) / self.cell

    def from_cells(self, cells: np.ndarray) -> np.ndarray:
        return cells * self.cell + self.origin
