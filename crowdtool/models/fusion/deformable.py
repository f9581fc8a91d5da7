"""Deformable attention across views, on plain `grid_sample`."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from crowdtool.models.fusion.sampler import sum_over_views
from crowdtool.models.layers import draw_weights


def deformable_sum(values: Tensor, at: Tensor, weights: Tensor) -> Tensor:
    """(Q, C) weighted samples of (V, C, h, w) values, whose channels are split between M heads.

    `at` is (V, M, Q, P, 2), from -1 to 1, and `weights` (V, M, Q, P).
    """
    return sum_over_views(_weighted_samples, values, at, weights)


def _weighted_samples(values: Tensor, at: Tensor, weights: Tensor) -> Tensor:
    views, heads, queries = at.shape[:3]
    per_head = values.float().reshape(views * heads, -1, *values.shape[2:]).contiguous()
    sampled = F.grid_sample(per_head, at.float().flatten(0, 1).transpose(1, 2), align_corners=False)
    weighted = sampled * weights.flatten(0, 1).mT[:, None]
    return weighted.sum(2).view(views, -1, queries).sum(0).T


def offset_layer(width: int, groups: int, heads: int, points: int) -> nn.Linear:
    """To (groups, heads, points, 2). Each head starts along its own ray, a cell further a point."""
    layer, turns = (
        nn.Linear(width, groups * heads * points * 2),
        torch.arange(heads) * 2 * np.pi / heads,
    )
    rays = torch.stack([turns.cos(), turns.sin()], 1)[:, None] * torch.arange(points)[:, None]
    draw_weights(layer, 0.0)
    layer.bias.data.copy_(rays.flatten().repeat(groups))
    return layer


def across_views(logits: Tensor) -> Tensor:
    """One softmax over the views and points of (V, M, Q, P)."""
    raised = (logits.float() - logits.detach().amax((0, 3), keepdim=True)).exp()
    return raised / raised.sum((0, 3), keepdim=True)
