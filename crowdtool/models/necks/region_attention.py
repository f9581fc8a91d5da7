"""MAN's encoder (Lin et al., CVPR 2022): each token learns which rectangle to attend to."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from crowdtool.models.attention import (
    AddNorm,
    FeedForward,
    join_heads,
    split_heads,
    to_map,
    to_tokens,
)
from crowdtool.models.base import Penalised
from crowdtool.registry import MODELS


def soft_regions(first: Tensor, second: Tensor, size: Sequence[int]) -> Tensor:
    """How likely each token is to lie between two corners, from their (..., N) distributions."""

    def up_to_and_from(corner: Tensor) -> tuple[Tensor, Tensor]:
        cells = corner.unflatten(-1, size)
        beyond = cells.flip(-1, -2).cumsum(-1).cumsum(-2).flip(-1, -2)
        return cells.cumsum(-1).cumsum(-2).flatten(-2), beyond.flatten(-2)

    (first_before, first_after), (second_before, second_after) = map(
        up_to_and_from, (first, second)
    )
    return first_before * second_after + first_after * second_before


class _Layer(nn.Module):
    def __init__(self, width: int, heads: int, hidden: int, dropout: float) -> None:
        super().__init__()
        self.project, self.out = nn.Linear(width, 9 * width), nn.Linear(width, width)
        self.add, self.feed = AddNorm(width, dropout), FeedForward(width, hidden, dropout)
        self.heads, self.dropout = heads, nn.Dropout(dropout)

    def forward(self, tokens: Tensor, size: Sequence[int]) -> tuple[Tensor, Tensor]:
        """New tokens, and each old one's sum of the tokens in its regions."""
        q, k, v, q1, k1, q2, k2, ql, kl = (
            split_heads(x, self.heads) for x in self.project(tokens).chunk(9, 2)
        )
        regions = soft_regions((q1 @ k1.mT).softmax(-1), (q2 @ k2.mT).softmax(-1), size)
        logits = (0.1 * q @ k.mT + regions * (ql @ kl.mT)) / q.shape[-1] ** 0.5
        mixed = self.out(join_heads(self.dropout(logits.softmax(-1)) @ v))
        return self.feed(self.add(tokens, mixed)), regions.sum(1) @ tokens


@MODELS.register_module()
class RegionAttention(nn.Module):
    """MAN's attention over learnt regions.

    `consistency` weighs the loss that keeps every region's content like the mean region's.
    """

    def __init__(
        self,
        in_channels: Sequence[int],
        layers: int = 4,
        heads: int = 2,
        hidden: int = 2048,
        dropout: float = 0.1,
        consistency: float = 1.0,
    ) -> None:
        super().__init__()
        self.channels, self.consistency = (in_channels[0],), consistency
        self.layers = nn.ModuleList(
            _Layer(in_channels[0], heads, hidden, dropout) for _ in range(layers)
        )

    def forward(self, pyramid: Sequence[Tensor]) -> Penalised:
        tokens, unlike = to_tokens(pyramid[0]), []
        for layer in self.layers:
            tokens, content = layer(tokens, pyramid[0].shape[2:])
            content = content.float()
            unlike.append(1 - F.cosine_similarity(content, content.mean(1, keepdim=True), 2))
        loss = self.consistency * torch.stack(unlike).sum() / len(tokens)
        return Penalised([to_map(tokens, pyramid[0])], {"loss_consistency": loss})
