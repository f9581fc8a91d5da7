"""Points from a map of people per cell, with their scores where a threshold can be chosen."""

import cv2
import numpy as np
from torch import nn

from crowdtool.geometry import Grid
from crowdtool.models.threshold import Threshold
from crowdtool.readout import find_people
from crowdtool.registry import MODELS

Peaks = tuple[np.ndarray, np.ndarray | None]


def suppress(scores: np.ndarray, candidates: np.ndarray, radius_cells: float) -> np.ndarray:
    """(M, 2) x, y of candidate cells, best first, each over `radius_cells` from all better ones."""
    reach, (rows, cols) = int(radius_cells + 1e-6), np.nonzero(candidates)
    disc = np.hypot(*np.ogrid[-reach : reach + 1, -reach : reach + 1]) <= radius_cells + 1e-6
    covered, kept = np.zeros(np.add(scores.shape, 2 * reach), bool), []
    order = np.argsort(-scores[rows, cols], kind="stable")
    for row, col in zip(rows[order].tolist(), cols[order].tolist()):
        if not covered[row + reach, col + reach]:
            covered[row : row + len(disc), col : col + len(disc)] |= disc
            kept.append((col + 0.5, row + 0.5))
    return np.reshape(kept, (-1, 2))


@MODELS.register_module()
class RelativePeaks:
    """As published: cells above `threshold` of the map's range, thinned to `radius` apart.

    A map that is flat, or whose peak belongs to no one, has no points: normalising would find some.
    """

    def __init__(self, threshold: float = 0.2, radius: float = 0.5) -> None:
        self.threshold, self.radius = threshold, radius

    def __call__(self, density: np.ndarray, grid: Grid) -> Peaks:
        above = density - density.min()
        side = 2 * round(self.radius / grid.cell) + 1
        # The fullest window of that radius must hold a tenth of a person.
        anyone = (
            cv2.boxFilter(
                above, -1, (side, side), normalize=False, borderType=cv2.BORDER_CONSTANT
            ).max()
            >= 0.1
        )
        candidates = (above > self.threshold * above.max()) & anyone
        return grid.from_cells(suppress(density, candidates, self.radius / grid.cell)), None


@MODELS.register_module()
class MassPeaks(nn.Module):
    """Local maxima with at least `threshold` of a person nearby, thinned to `radius` apart.

    Nearby mass is weighted by a Gaussian of peak 1 and deviation `window`, so the threshold means
    the same in every frame, for sharp and for smooth maps. Lengths are in the grid's unit.
    A `threshold` of None is chosen on validation.
    """

    def __init__(
        self, threshold: float | None = 0.06, radius: float = 0.4, window: float = 0.1
    ) -> None:
        super().__init__()
        self.threshold, self.radius, self.window = Threshold(threshold, 0.06), radius, window

    def forward(self, density: np.ndarray, grid: Grid) -> Peaks:
        sigma = self.window / grid.cell
        profile = cv2.getGaussianKernel(2 * round(3 * sigma) + 1, sigma)
        profile = profile / profile.max()
        nearby = cv2.sepFilter2D(density, -1, profile, profile, borderType=cv2.BORDER_CONSTANT)
        candidates = (nearby > self.threshold.value) & (
            nearby == cv2.dilate(nearby, np.ones((3, 3)))
        )
        cells = suppress(nearby, candidates, self.radius / grid.cell)
        return grid.from_cells(cells), nearby[tuple(cells.astype(int).T[::-1])]


@MODELS.register_module()
class HillPeaks:
    """The centres of mass of a map's hills, one for each person. They fall between cells too."""

    def __call__(self, density: np.ndarray, grid: Grid) -> Peaks:
        return grid.from_cells(find_people(density)), None
