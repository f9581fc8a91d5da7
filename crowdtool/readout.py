"""From Gauge's maps to totals, intervals and points, without torch, for any runtime."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from crowdtool.geometry import Grid
from crowdtool.structures import Prediction

TYPICAL_L = 70.0  # the unit in which volume is learnt, and its doubt given


def spread(doubt: Any) -> Any:
    """The expected absolute error, in people, of a total with this much summed doubt.

    Independent errors would grow as the square root, and a common bias in proportion.
    """
    return (doubt + 0.05) ** 0.75


def find_people(
    density: np.ndarray, smoothing: float = 0.2, least: float = 0.35, reach: float = np.inf
) -> np.ndarray:
    """(M, 2) x, y in cells: the centres of hills that hold at least `least` of a person.

    Every cell climbs to a summit, so a hill may be as wide as a near head or as narrow as a far
    one. `smoothing` joins the ripples on one hill, and only cells within `reach` of its summit
    count. Both are in cells.
    """
    level = np.pad(cv2.GaussianBlur(density, (0, 0), smoothing), 1)
    width, cells = level.shape[1], np.flatnonzero(np.pad(density > 0, 1))
    steps = (np.arange(-1, 2)[:, None] * width + np.arange(-1, 2)).ravel()
    uphill = np.arange(level.size)
    uphill[cells] = cells + steps[level.ravel()[cells[:, None] + steps].argmax(1)]
    while not np.array_equal(further := uphill[uphill[cells]], uphill[cells]):
        uphill[cells] = further
    (rows, cols), (summit_rows, summit_cols) = (np.divmod(at, width) for at in (cells, further))
    near = np.hypot(rows - summit_rows, cols - summit_cols) <= reach
    mass, hills = (
        density[rows - 1, cols - 1].astype(np.float64) * near,
        np.unique(further, return_inverse=True)[1],
    )
    # Squared weights keep the centre near the summit, however lopsided the foothills are.
    totals, *sums = (np.bincount(hills, v) for v in (mass, mass**2, mass**2 * cols, mass**2 * rows))
    weights, x, y = (values[totals >= least] for values in sums)
    return np.column_stack([x, y]) / weights[:, None] - 0.5


def read_out(maps: np.ndarray, grid: Grid, margins: Sequence[float], **peaks: float) -> Prediction:
    """`maps` are (4, H, W) as `GaugeHead` gives them. What lies beyond `grid` is padding."""
    people, litres, *_ = maps = np.ascontiguousarray(maps[:, : grid.size[0], : grid.size[1]])
    count, volume_l, *doubts = maps.sum((1, 2), dtype=np.float64).tolist()
    more, more_l = (
        float(m * unit * spread(d)) for m, unit, d in zip(margins, (1, TYPICAL_L), doubts)
    )
    return Prediction(
        count=count,
        volume_l=volume_l,
        points=grid.from_cells(find_people(people, **peaks)),
        density=people,
        cell=grid.cell,
        volume_density=litres,
        count_interval=(max(count - more, 0.0), count + more),
        volume_interval_l=(max(volume_l - more_l, 0.0), volume_l + more_l),
    )
