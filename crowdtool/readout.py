"""From Gauge's maps to totals, intervals and points, without torch, for any runtime."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from crowdtool.geometry import Grid
from crowdtool.structures import Prediction

TYPICAL_L = 70.0  # the unit in which volume is learnt, and its doubt given
SOMEONE = 0.35  # a hill that holds less than this is no one
_SEVERAL = 1.6  # a hill that holds more than this is several people


def spread(doubt: Any) -> Any:
    """The expected absolute error, in people, of a total with this much summed doubt.

    Independent errors would grow as the square root, and a common bias in proportion.
    """
    return (doubt + 0.05) ** 0.75


def hills(density: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The (M, 2) x, y of cells that are not empty, their mass, and the summit each climbs to.

    A hill may be as wide as a near head or as narrow as a far one.
    """
    level = np.pad(density, 1)
    width, cells = level.shape[1], np.flatnonzero(np.pad(density > 0, 1))
    steps = (np.arange(-1, 2)[:, None] * width + np.arange(-1, 2)).ravel()
    uphill = np.arange(level.size)
    uphill[cells] = cells + steps[level.ravel()[cells[:, None] + steps].argmax(1)]
    while not np.array_equal(further := uphill[uphill[cells]], uphill[cells]):
        uphill[cells] = further
    rows, cols = np.divmod(cells, width)
    mass = density[rows - 1, cols - 1].astype(np.float64)
    return np.column_stack([cols, rows]) - 0.5, mass, np.unique(further, return_inverse=True)[1]


def _means(groups: np.ndarray, weights: np.ndarray, *values: np.ndarray) -> np.ndarray:
    total = np.bincount(groups, weights) + 1e-30
    return np.column_stack([np.bincount(groups, weights * v) / total for v in values])


def _halved(at: np.ndarray, mass: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each group of over `_SEVERAL` people, cut across its longest axis into whole people."""
    totals = np.bincount(groups, mass)
    heavy = np.flatnonzero(totals[groups] > _SEVERAL)
    group, own = groups[heavy], mass[heavy]
    dx, dy = (at[heavy] - _means(group, own, *at[heavy].T)[group]).T
    angle = np.arctan2(*_means(group, own, 2 * dx * dy, dx * dx - dy * dy).T)[group] / 2
    order = np.lexsort((dx * np.cos(angle) + dy * np.sin(angle), group))
    group, own = group[order], own[order]
    before = np.cumsum(own) - own
    before -= before[np.searchsorted(group, group)]
    people, second = totals[group].round(), np.zeros(len(groups), int)
    second[heavy[order]] = before + own / 2 > totals[group] * (people // 2) / people
    return np.unique(2 * groups + second, return_inverse=True)[1]


def find_people(density: np.ndarray, least: float = SOMEONE, reach: float = np.inf) -> np.ndarray:
    """(M, 2) x, y in cells: the centres of the map's hills, once each holds one person at most.

    A hill needs `least` of a person within `reach` cells of its centre.
    """
    at, mass, groups = hills(density)
    heaviest = np.bincount(groups, mass).max(initial=1)
    for _ in range(math.ceil(math.log2(heaviest)) if heaviest > _SEVERAL else 0):
        groups = _halved(at, mass, groups)
    # Squared weights keep the centre near the summit, however lopsided the foothills are.
    centres = _means(groups, mass**2, *at.T)
    near = np.hypot(*(at - centres[groups]).T) <= reach
    return centres[np.bincount(groups, mass * near) >= least]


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
        doubts=maps[2:],
        count_interval=(max(count - more, 0.0), count + more),
        volume_interval_l=(max(volume_l - more_l, 0.0), volume_l + more_l),
    )
