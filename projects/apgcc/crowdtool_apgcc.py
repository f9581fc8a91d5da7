"""APGCC (Chen et al., ECCV 2024): P2PNet with features at any position, and guidance near heads."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from crowdtool.geometry import Grid
from crowdtool.models.heads.points import ANCHORS, PointHead, anchor_points, favour_background
from crowdtool.models.layers import cell_centres, conv_bn_relu, draw_weights
from crowdtool.models.losses.combined import LossConfig, build_loss
from crowdtool.models.losses.point_set import PointSetLoss, Proposals
from crowdtool.registry import MODELS


@MODELS.register_module()
class AtrousPair(nn.Module):
    """Narrows the finer of two levels, and gives the coarser the context of several dilations."""

    def __init__(self, in_channels: Sequence[int], width: int = 64, dropout: float = 0.1) -> None:
        super().__init__()
        (fine, coarse), self.channels = in_channels, (width, width)
        self.fine = nn.Sequential(nn.Conv2d(fine, width, 1), nn.BatchNorm2d(width), nn.ReLU())
        self.whole = nn.Conv2d(coarse, width, 1, bias=False)
        self.scales = nn.ModuleList(
            nn.Conv2d(coarse, width, 3 if rate else 1, 1, rate, rate or 1, bias=False)
            for rate in (0, 2, 4, 8)
        )
        self.merge = nn.Sequential(conv_bn_relu(5 * width, width, 3), nn.Dropout2d(dropout))

    def forward(self, pyramid: Sequence[Tensor]) -> list[Tensor]:
        fine, coarse = pyramid
        scales = [layer(coarse) for layer in self.scales]
        whole = self.whole(coarse.mean((2, 3), keepdim=True)).expand_as(scales[0])
        return [self.fine(fine), self.merge(torch.cat([whole, *scales], 1).relu())]


def interpolate(level: Tensor, images: Tensor, cells: Tensor, rates: Tensor) -> Tensor:
    """(Q, 2 + 2 R + C) at (Q, 2) places, each in one of `images`, with (R, 2) wave `rates`.

    The four nearest cells each give their offset, its waves and their features, and are blended by
    the opposite area.
    """
    corners = (cells - 0.5).floor()[:, None] + cells.new_tensor([[0, 0], [1, 0], [0, 1], [1, 1]])
    offsets = cells[:, None] - 0.5 - corners
    areas, angles = (1 - offsets.abs()).prod(2, keepdim=True), (offsets[:, :, None] * rates).sum(3)
    x, y = (corners[..., axis].long().clamp(0, level.shape[3 - axis] - 1) for axis in (0, 1))
    flat = level.permute(0, 2, 3, 1).flatten(0, 2).float()
    index = (images[:, None] * level.shape[2] + y) * level.shape[3] + x
    features = F.embedding_bag(index, flat, per_sample_weights=areas[..., 0], mode="sum")
    places = (torch.cat([offsets, angles.sin(), angles.cos()], 2) * areas).sum(1)
    return torch.cat([places, features], 1)


@MODELS.register_module()
class GuidedPointHead(PointHead):
    """Takes two levels, the second half as fine.

    Args:
        reach: cells per unit of predicted offset.
        guidance: the weight of the loss on queries placed near each head.
        near, far: positive queries lie within `near` pixels, negative ones from there to `far`.
    """

    def __init__(
        self,
        in_channels: Sequence[int],
        loss: LossConfig,
        widths: Sequence[int] = (1024, 512, 256, 256),
        reach: float = 12.5,
        guidance: float = 0.2,
        near: float = 2.0,
        far: float = 8.0,
        threshold: float | None = 0.5,
    ) -> None:
        super().__init__(threshold)
        self.criterion, self.reach, self.meaning = build_loss(loss), reach, {"reach": reach}
        self.guidance, self.near, self.far = guidance, near, far
        rates = torch.kron(torch.eye(2), torch.logspace(0, 6, 8, base=2)[:, None])
        self.rates = nn.ParameterList(rates.clone() for _ in in_channels)
        sizes = [sum(in_channels) + len(in_channels) * (2 + 2 * len(rates)), *widths]
        self.classify, self.locate = (
            nn.Sequential(
                *(
                    m
                    for a, b in pairwise(sizes)
                    for m in (nn.Linear(a, b), nn.BatchNorm1d(b), nn.ReLU())
                ),
                nn.Linear(sizes[-1], 2 * len(ANCHORS)),
            )
            for _ in range(2)
        )
        for stack in (self.classify, self.locate):
            draw_weights(stack[-1], 0.003)
        favour_background(self.classify[-1])

    def _query(
        self, pyramid: Sequence[Tensor], images: Tensor, cells: Tensor
    ) -> tuple[Proposals, Tensor, Tensor]:
        """Every anchor's proposal; then logits (Q, 4) and offsets (Q, 4, 2) at further places."""
        batch, centres = len(pyramid[0]), cell_centres(pyramid[0]).flatten(0, 1)
        own = batch * centres.shape[0]  # len() would fix the image's size in an ONNX graph
        owners = torch.arange(batch, device=cells.device).repeat_interleave(centres.shape[0])
        images, cells = torch.cat([owners, images]), torch.cat([centres.repeat(batch, 1), cells])
        with torch.autocast(cells.device.type, enabled=False):
            levels = enumerate(zip(pyramid, self.rates))
            inputs = torch.cat([interpolate(x, images, cells / 2**n, r) for n, (x, r) in levels], 1)
        classes, offsets = (
            s(inputs).float().unflatten(1, (-1, 2)) for s in (self.classify, self.locate)
        )
        logits, offsets = classes[..., 1] - classes[..., 0], self.reach * offsets
        points = anchor_points(pyramid[0]) + offsets[:own].view(batch, -1, 2)
        return Proposals(logits[:own].view(batch, -1), points), logits[own:], offsets[own:]

    def forward(self, pyramid: Sequence[Tensor]) -> Proposals:
        nowhere = torch.zeros(0, 2, device=pyramid[0].device)
        return self._query(pyramid, nowhere[:, 0].long(), nowhere)[0]

    def loss(
        self, pyramid: Sequence[Tensor], grid: Grid, labels: Sequence[Any]
    ) -> dict[str, Tensor]:
        truths, device = [people.weighted_points("count") for people in labels], pyramid[0].device
        heads = torch.tensor(grid.to_cells(np.concatenate([at for at, _ in truths])), device=device)
        images = torch.tensor(
            np.repeat(range(len(truths)), [len(at) for at, _ in truths]), device=device
        )
        # Each head gets two positive and two negative queries. Of the four predictions at a query,
        # one is chosen at random to be trained.
        heads, images = heads.float().repeat_interleave(4, 0), images.repeat_interleave(4)
        positive = torch.arange(len(heads), device=device) % 4 < 2
        share, turn = torch.rand(2, len(heads), device=device)
        apart = torch.where(positive, share * self.near, self.near + share * (self.far - self.near))
        away = torch.view_as_real(torch.polar(apart, 2 * math.pi * turn))
        anchors = torch.randint(len(ANCHORS), (len(heads),), device=device)
        cells = heads + away / grid.cell - heads.new_tensor(ANCHORS)[anchors]
        found, logits, offsets = self._query(pyramid, images, cells)
        answers = torch.arange(len(heads), device=device), anchors
        classes = F.binary_cross_entropy_with_logits(
            logits[answers], positive.float(), reduction="sum"
        )
        misses = (offsets[answers] * grid.cell + away * positive[:, None]).square().sum()
        matcher = next(part for part in self.criterion.modules() if isinstance(part, PointSetLoss))
        guided = 2 * (classes + matcher.point_weight * misses) / max(len(heads), 1)
        losses = self.criterion(self.on_grid(found, grid), truths)
        return losses | {"loss_guidance": self.guidance * guided}
