"""GramFormer's encoder (Lin et al., AAAI 2024): attention that two graphs keep from collapsing."""

from collections.abc import Sequence

import torch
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
from crowdtool.models.layers import conv_relu
from crowdtool.registry import MODELS

_NEIGHBOURS = 0.3  # the share of the tokens that each one links to
_EVENNESS = 0.1  # the weight of the loss on the attention's variance


@torch.no_grad()
def centrality(tokens: Tensor, share: float, levels: int) -> Tensor:
    """(B, N) from 0 to `levels` - 1: how many tokens have each among their nearest `share`."""
    distances = torch.cdist(tokens.float(), tokens.float())
    links = torch.sym_max(torch.sym_int(share * tokens.shape[1]), 1)  # of any size in ONNX too
    near = distances.topk(links, largest=False, sorted=False).indices.flatten(1)
    degree = near.new_zeros(tokens.shape[:2]).scatter_add_(1, near, torch.ones_like(near))
    return (levels - 1) * degree // degree.amax(1, keepdim=True)


class _Layer(nn.Module):
    def __init__(self, width: int, heads: int, hidden: int, dropout: float) -> None:
        super().__init__()
        self.query, self.key, self.value, self.out = (
            nn.Linear(width, width, bias=False) for _ in range(4)
        )
        self.inner, self.add = AddNorm(width, dropout), AddNorm(width, dropout)
        self.heads, self.feed = heads, FeedForward(width, hidden, dropout)

    def forward(self, tokens: Tensor, ranked: Tensor, edges: Tensor) -> tuple[Tensor, Tensor]:
        inputs = self.query(ranked), self.key(ranked), self.value(tokens)
        q, k, v = (split_heads(x, self.heads) for x in inputs)
        attention = (q @ k.mT / q.shape[-1] ** 0.5).softmax(-1)
        mixed = self.inner(ranked, self.out(join_heads((attention * edges) @ v)))
        return self.feed(self.add(tokens, mixed)), attention


@MODELS.register_module()
class GraphAttention(nn.Module):
    """GramFormer's attention, modulated by a graph.

    Two layers, and a loss on the variance of their attention over the keys.
    """

    def __init__(
        self,
        in_channels: Sequence[int],
        heads: int = 8,
        hidden: int = 2048,
        dropout: float = 0.1,
    ) -> None:
        super().__init__()
        width = in_channels[0]
        self.channels, self.ranks = (width,), nn.Embedding(18, width)
        self.traits = nn.Sequential(
            conv_relu(width, width // 2, 3), nn.Conv2d(width // 2, heads, 3, 1, 1), nn.Sigmoid()
        )
        self.layers = nn.ModuleList(_Layer(width, heads, hidden, dropout) for _ in range(2))
        nn.init.normal_(self.ranks.weight, std=0.02)

    def forward(self, pyramid: Sequence[Tensor]) -> Penalised:
        tokens, traits, variances = to_tokens(pyramid[0]), self.traits(pyramid[0]).flatten(2), []
        edges = (traits[..., None] - traits[:, :, None]).abs()
        for layer in self.layers:
            rank = centrality(tokens, _NEIGHBOURS, self.ranks.num_embeddings)
            tokens, attention = layer(tokens, tokens + self.ranks(rank), edges)
            if self.training:
                variances.append(attention.float().var(-1, correction=0).sum() / len(tokens))
        losses = {"loss_evenness": _EVENNESS * torch.stack(variances).sum()} if variances else {}
        return Penalised([to_map(tokens, pyramid[0])], losses)
