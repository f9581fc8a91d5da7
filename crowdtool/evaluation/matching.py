"""One-to-one matching of predicted points to true ones."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import (
    connected_components,
    maximum_bipartite_matching,
    min_weight_full_bipartite_matching,
)
from scipy.spatial import KDTree

# A pair at exactly the radius counts, even after rounding in a change of scale or unit. On the
# ground the leeway is wider, since positions there may have been 32-bit floats.
_LEEWAY_PX, _LEEWAY_GROUND = 1 + 1e-9, 1 + 1e-5


def _near_pairs(
    truth: np.ndarray, predicted: np.ndarray, reach: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """True and predicted indices, and squared distances, of at least the pairs within `reach`."""
    # The tree only proposes pairs. Squared distances decide, and are exact for whole pixels.
    tree = KDTree(predicted, balanced_tree=False)
    near = tree.query_ball_point(truth, reach + 1e-6, return_sorted=False)
    rows = np.repeat(np.arange(len(truth)), np.fromiter(map(len, near), np.intp))
    cols = np.fromiter(chain.from_iterable(near), np.int32, len(rows))
    return rows, cols, ((truth[rows] - predicted[cols]) ** 2).sum(1)


def match_points(
    truth: np.ndarray, predicted: np.ndarray, radii: Sequence[float | np.ndarray]
) -> np.ndarray:
    """Pair predicted points with true ones, one to one.

    (R, N): for each radius, which of N true points a largest possible matching pairs up.

    A prediction may pair with a true point at most that radius away. A radius is one number,
    or one for each true point.
    """
    limits = np.array([np.broadcast_to(radius, len(truth)) for radius in radii], np.float64)
    limits *= _LEEWAY_PX
    if not (len(truth) and len(predicted)):
        return np.zeros(limits.shape, bool)
    rows, cols, squared = _near_pairs(truth, predicted, limits.max(0))
    matched = []
    for limit in limits:
        allowed = squared <= limit[rows] ** 2
        starts = np.searchsorted(rows[allowed], np.arange(len(truth) + 1)).astype(np.int32)
        pairs = np.ones(starts[-1], bool), cols[allowed], starts
        graph = csr_array(pairs, shape=(len(truth), len(predicted)))
        matched.append(maximum_bipartite_matching(graph, perm_type="column") >= 0)
    return np.array(matched)


def match_ranked(
    truth: np.ndarray, ranked: np.ndarray, units: np.ndarray, factors: Sequence[float]
) -> np.ndarray:
    """(F, M) which of the M predictions are hits, when each in turn takes a free true point.

    A true point's radius is its one of `units` times the factor. A prediction takes the point
    that is nearest in those units.
    """
    hits = np.zeros((len(factors), len(ranked)), bool)
    if not (len(truth) and len(ranked)):
        return hits
    rows, cols, squared = _near_pairs(truth, ranked, max(factors) * units)
    distances = np.sqrt(squared) / units[rows].clip(min=1e-12)
    order = np.lexsort((distances, cols))
    for own, factor in zip(hits, factors):
        allowed, taken = order[distances[order] <= factor * _LEEWAY_PX], set()
        for row, col in zip(rows[allowed].tolist(), cols[allowed].tolist()):
            if not (own[col] or row in taken):
                own[col] = True
                taken.add(row)
    return hits


def match_nearest(
    truth: np.ndarray, predicted: np.ndarray, radius: float
) -> tuple[np.ndarray, np.ndarray]:
    """The most pairs within `radius` and, among such matchings, the least total distance.

    Returns (K, 2) indices into `truth` and `predicted`, and (K,) distances.
    """
    count, others = len(truth), len(predicted)
    if not (count and others):
        return np.zeros((0, 2), np.intp), np.zeros(0)
    reach = radius * _LEEWAY_GROUND
    near = KDTree(truth).sparse_distance_matrix(KDTree(predicted), reach, output_type="ndarray")
    # The solver's time grows as the square, so separate clusters go to it a few hundred at a time.
    links = csr_array(
        (np.ones(len(near)), (near["i"], count + near["j"])), shape=(count + others,) * 2
    )
    batch = (
        (connected_components(links, directed=False)[1] // 200)[near["i"]]
        if count > 400
        else 0 * near["i"]
    )
    order = np.argsort(batch, kind="stable")
    parts = np.split(near[order], np.flatnonzero(np.diff(batch[order])) + 1)
    pairs = np.concatenate([_cheapest(part, radius) for part in parts])
    distances = np.linalg.norm(truth[pairs[:, 0]] - predicted[pairs[:, 1]], axis=1)
    return pairs, distances.clip(max=radius)


def _cheapest(near: np.ndarray, radius: float) -> np.ndarray:
    """(K, 2) the best matching among the pairs "i", "j" that lie "v" apart."""
    if not len(near):
        return np.zeros((0, 2), np.intp)
    (trues, rows), (founds, cols) = (np.unique(near[key], return_inverse=True) for key in "ij")
    # Each true point may instead stay alone, at more than any set of pairs could save.
    alone, costs = (
        np.arange(len(trues)),
        np.r_[1 + near["v"] / radius, np.full(len(trues), len(trues) + 3.0)],
    )
    where = np.r_[rows, alone].astype(np.int32), np.r_[cols, len(founds) + alone].astype(np.int32)
    rows, cols = min_weight_full_bipartite_matching(csr_array((costs, where)))
    return np.column_stack([trues[rows[cols < len(founds)]], founds[cols[cols < len(founds)]]])
