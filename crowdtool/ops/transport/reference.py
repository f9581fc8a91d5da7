"""Costs as a dense matrix, in plain torch."""

import torch
from torch import Tensor

from crowdtool.ops.transport.solver import Ruler


class Costs:
    def __init__(self, cells: Tensor, points: Tensor, ruler: Ruler) -> None:
        dx, dy = cells[:, :1] - points[:, 0], cells[:, 1:] - points[:, 1]
        shrunk = dx * ruler.shrink[:, 0] + dy * ruler.shrink[:, 1]
        distance = (dx * dx + dy * dy - shrunk * shrunk + ruler.softening).sqrt()
        unit = ruler.base + ruler.slope / 2 * (cells[:, 1:] + points[:, 1])
        self.matrix = (distance / unit).expm1()

    def over_points(self, h: Tensor, eps: float) -> Tensor:
        return -eps * torch.logsumexp((h - self.matrix) / eps, 1)

    def over_cells(self, h: Tensor, eps: float) -> Tensor:
        return -eps * torch.logsumexp((h[:, None] - self.matrix) / eps, 0)
