"""How far heads are from each other, which stands in for their size."""

import numpy as np
from scipy.spatial import KDTree

LONE_PX = 50.0  # the spacing of someone with no neighbour


def spacing(points: np.ndarray, neighbours: int = 3) -> np.ndarray:
    """(N,) mean distances to that many nearest others, or to as many as there are."""
    if len(points) < 2:
        return np.full(len(points), LONE_PX)
    return KDTree(points).query(points, min(neighbours + 1, len(points)))[0][:, 1:].mean(1)
