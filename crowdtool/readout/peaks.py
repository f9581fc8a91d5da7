"""Points from a map. Each method's published rule is here, built from the same two steps."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from crowdtool.errors import check_choice
from crowdtool.geometry import Grid
from crowdtool.readout.watershed import find_people

Peaks = tuple[np.ndarray, np.ndarray | None]  # (M, 2) x, y in the grid's unit, and any scores


def local_maxima(values: np.ndarray) -> np.ndarray:
    """(H, W) whether none of a cell's eight neighbours is higher."""
    return values == cv2.dilate(values, np.ones((3, 3)))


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


def basin_peaks(density: np.ndarray, grid: Grid) -> Peaks:
    return grid.from_cells(find_people(density)), None


def relative_peaks(density: np.ndarray, grid: Grid, threshold: float, radius: float) -> Peaks:
    """Cells above `threshold` of the map's range, thinned to `radius` apart."""
    above, side = density - density.min(), 2 * round(radius / grid.cell) + 1
    # A map of no one has a range too, so the fullest window must hold a tenth of a person.
    held = cv2.boxFilter(above, -1, (side, side), normalize=False, borderType=cv2.BORDER_CONSTANT)
    candidates = (above > threshold * above.max()) & (held.max() >= 0.1)
    return grid.from_cells(suppress(density, candidates, radius / grid.cell)), None


def mass_peaks(
    density: np.ndarray, grid: Grid, threshold: float, radius: float, window: float
) -> Peaks:
    """Maxima of the mass under a Gaussian of peak 1 and deviation `window`, which is the score."""
    sigma = window / grid.cell
    profile = cv2.getGaussianKernel(2 * round(3 * sigma) + 1, sigma)
    profile = profile / profile.max()
    nearby = cv2.sepFilter2D(density, -1, profile, profile, borderType=cv2.BORDER_CONSTANT)
    cells = suppress(nearby, (nearby > threshold) & local_maxima(nearby), radius / grid.cell)
    return grid.from_cells(cells), nearby[tuple(cells.astype(int).T[::-1])]


def block_peaks(
    density: np.ndarray, grid: Grid, threshold: float, block: int, lone_peak: float
) -> Peaks:
    """STEERER's: maxima that reach `threshold` of the highest in their `block` x `block` cells.

    That floor is kept between `threshold` and 0.3 times `lone_peak`, the peak of a lone person.
    """
    rows, cols = (np.arange(length) for length in density.shape)
    highest = np.maximum.reduceat(np.maximum.reduceat(density, rows[::block]), cols[::block], 1)
    floor = (threshold * highest).clip(threshold * lone_peak, 0.3 * lone_peak)
    is_peak = local_maxima(density) & (density >= floor[rows // block][:, cols // block])
    return grid.from_cells(np.argwhere(is_peak)[:, ::-1] + 0.5), None


_RULES: dict[str, Callable[..., Peaks]] = {
    "basin": basin_peaks,
    "relative": relative_peaks,
    "mass": mass_peaks,
    "block": block_peaks,
}


def find_peaks(density: np.ndarray, grid: Grid, rule: str, **settings: Any) -> Peaks:
    return _RULES[check_choice("rule for peaks", rule, _RULES)](density, grid, **settings)
