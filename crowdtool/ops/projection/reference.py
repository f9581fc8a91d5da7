"""The definition of projection, in plain torch."""

import torch
import torch.nn.functional as F
from torch import Tensor

REDUCTIONS = ("max", "stack", "sum", "mean")  # the mean is a sum with smaller scales
MAX, STACK = 0, 1


def project(features: Tensor, places: Tensor, seen: Tensor, scales: Tensor, mode: int) -> Tensor:
    """(V, C, h, w) at (V, N, 2) places to (V or 1, C, N). `seen` and `scales` are (V, N)."""
    views = F.grid_sample(features, places[:, None], align_corners=False)[:, :, 0] * scales[:, None]
    if mode == MAX:
        highest = views.masked_fill(~seen[:, None], -torch.inf).max(0, keepdim=True).values
        return highest.masked_fill(~seen.any(0), 0)
    views = views.masked_fill(~seen[:, None], 0)
    return views if mode == STACK else views.sum(0, keepdim=True)
