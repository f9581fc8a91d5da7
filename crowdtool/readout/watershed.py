"""People as the basins of a density map: the sets of cells that climb to the same peak."""

import math

import numpy as np

SOMEONE = 0.35  # a basin that holds less than this is no one
_SEVERAL = 1.6  # a basin that holds more than this is several people


def basins(density: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The (M, 2) x, y of cells that are not empty, their mass, and the basin of each.

    A basin may be as wide as a near head or as narrow as a far one.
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
    """(M, 2) x, y in cells: the centres of the map's basins, once each holds one person at most.

    A basin needs `least` of a person within `reach` cells of its centre.
    """
    at, mass, groups = basins(density)
    heaviest = np.bincount(groups, mass).max(initial=1)
    for _ in range(math.ceil(math.log2(heaviest)) if heaviest > _SEVERAL else 0):
        groups = _halved(at, mass, groups)
    # Squared weights keep the centre near the peak, however lopsided the basin is.
    centres = _means(groups, mass**2, *at.T)
    near = np.hypot(*(at - centres[groups]).T) <= reach
    return centres[np.bincount(groups, mass * near) >= least]


def distinct_people(density: np.ndarray) -> int:
    """How many basins hold someone."""
    _, mass, groups = basins(density)
    return int((np.bincount(groups, mass) > SOMEONE).sum())
