"""The one-to-one matching of proposals to people that point methods train on."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.sparse import csr_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching
from scipy.spatial import KDTree
from torch import Tensor

_STEPS = 2**20  # costs are whole numbers up to this, since the solver can cycle on near ties


def assign(
    proposals: np.ndarray, penalties: np.ndarray, truth: np.ndarray, norm: int = 2
) -> np.ndarray:
    """(N,) each true point's proposal, at the least total of distance plus the proposal's penalty.

    Each point is offered only its nearest proposals, and a stand-in that costs no more than any
    other could. Once no stand-in is taken, the matching is the best of all. Where there are too
    few proposals, the points left over get -1.
    """
    count, total = len(truth), len(proposals)
    if not count or not (np.isfinite(proposals).all() and np.isfinite(penalties).all()):
        return np.full(count, -1)  # a diverged model's loss tells of that
    # With the penalty as one more axis, distance in the tree is at most the cost.
    penalties = penalties - penalties.min()
    tree = KDTree(np.column_stack([proposals, penalties]), 32, False, balanced_tree=False)
    offered = 8 if count <= total else total
    while True:
        offered = min(offered, total)
        bounds, near = tree.query(np.pad(truth, ((0, 0), (0, 1))), range(1, offered + 1), p=norm)
        costs = np.linalg.norm(proposals[near] - truth[:, None], norm, 2) + penalties[near]
        stand_in = bounds[:, -1] if offered < total else np.full(count, 2 * costs.max() + 1)
        costs, near = np.column_stack([costs, stand_in]), np.c_[near, total + np.arange(count)]
        weights = 1 + np.rint(costs * (_STEPS / (costs.max() + 1e-9))).ravel()
        starts = np.arange(count + 1, dtype=np.int32) * (offered + 1)
        graph = csr_array((weights, near.ravel().astype(np.int32), starts))
        chosen = min_weight_full_bipartite_matching(graph)[1]
        if offered == total or chosen.max() < total:
            return np.where(chosen < total, chosen, -1)
        offered *= 4


def match_batch(
    proposals: Tensor, penalties: Tensor, truths: Sequence[np.ndarray], norm: int = 2
) -> tuple[tuple[Tensor, Tensor], np.ndarray]:
    """An index into (B, P) of the matched proposals, and their rows of the joined `truths`."""
    batch = zip(*(x.detach().double().cpu().numpy() for x in (proposals, penalties)), truths)
    chosen = np.concatenate([assign(at, extra, truth, norm) for at, extra, truth in batch])
    images, rows = (
        np.repeat(range(len(truths)), list(map(len, truths))),
        np.flatnonzero(chosen >= 0),
    )
    image, proposal = torch.as_tensor(
        np.stack([images[rows], chosen[rows]]), device=proposals.device
    )
    return (image, proposal), rows
