"""Costs as a dense matrix, in plain torch."""

import torch
from torch import Tensor


class Costs:
    def __init__(self, cells: Tensor, points: Tensor) -> None:
        squared = (cells[:, None] - points).square().sum(2)
        self.matrix = (squared + 1e-8).sqrt().expm1()

    def over_points(self, h: Tensor, eps: float) -> Tensor:
        return -eps * torch.logsumexp((h - self.matrix) / eps, 1)

    def over_cells(self, h: Tensor, eps: float) -> Tensor:
        return -eps * torch.logsumexp((h[:, None] - self.matrix) / eps, 0)
