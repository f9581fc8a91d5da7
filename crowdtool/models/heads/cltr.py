"""CLTR (Liang et al., ECCV 2022): a conditional DETR whose queries become heads."""

import math
from collections.abc import Sequence
from typing import Any, cast

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from crowdtool.geometry import Grid
from crowdtool.models.attention import (
    AddNorm,
    EncoderLayer,
    FeedForward,
    join_heads,
    sine_positions,
    split_heads,
    to_tokens,
)
from crowdtool.models.base import summed
from crowdtool.models.heads.points import PointHead
from crowdtool.models.layers import cell_centres, draw_weights, mlp
from crowdtool.models.losses.combined import LossConfig, build_loss, named_terms
from crowdtool.models.losses.point_set import Proposals
from crowdtool.models.spacing import spacing
from crowdtool.registry import MODELS


class _DecoderLayer(nn.Module):
    """Content and position attend side by side, each with its own half of a head."""

    def __init__(self, width: int, heads: int, hidden: int, dropout: float, first: bool) -> None:
        super().__init__()
        own = "query", "query_at", "key", "key_at", "value", "out"
        cross = "query", "sine", "key", "key_at", "value", "out", *["query_at"] * first
        self.own, self.cross = (
            nn.ModuleDict({name: nn.Linear(width, width) for name in names})
            for names in (own, cross)
        )
        self.add_own, self.add_cross = AddNorm(width, dropout), AddNorm(width, dropout)
        self.heads, self.feed = heads, FeedForward(width, hidden, dropout)

    def _attend(self, *inputs: Sequence[Tensor]) -> Tensor:
        q, k, v = (torch.cat([split_heads(x, self.heads) for x in parts], 3) for parts in inputs)
        return join_heads(F.scaled_dot_product_attention(q, k, v))

    def forward(
        self, tokens: Tensor, at: Tensor, sine: Tensor, memory: Tensor, memory_at: Tensor
    ) -> Tensor:
        own, cross = self.own, self.cross
        q, k = own["query"](tokens) + own["query_at"](at), own["key"](tokens) + own["key_at"](at)
        tokens = self.add_own(tokens, own["out"](self._attend([q], [k], [own["value"](tokens)])))
        q, k = cross["query"](tokens), cross["key"](memory)
        k_at = cross["key_at"](memory_at).expand_as(k)
        if "query_at" in cross:
            q, k = q + cross["query_at"](at), k + k_at
        q_at = cross["sine"](sine).expand_as(q)
        mixed = self._attend([q, q_at], [k, k_at], [cross["value"](memory)])
        return self.feed(self.add_cross(tokens, cross["out"](mixed)))


@MODELS.register_module()
class QueryPointHead(PointHead):
    """CLTR's head, in which each query of a transformer predicts a point.

    Positions are shares of the input, so give the estimator a `tile` as large as the crops.

    Args:
        waves, temperature: the fastest positional wave has this many periods across the input,
            and the slowest about `temperature` times fewer.
        locality: if above 0, queries start spread over the input, each attending to its own
            surroundings this sharply. A short run has no time to learn that.
    """

    def __init__(
        self,
        in_channels: Sequence[int],
        loss: LossConfig,
        width: int = 256,
        queries: int = 500,
        encoder_layers: int = 6,
        decoder_layers: int = 6,
        heads: int = 8,
        hidden: int = 2048,
        dropout: float = 0.1,
        waves: float = 1.0,
        temperature: float = 10_000.0,
        locality: float = 0.0,
        threshold: float | None = 0.35,
    ) -> None:
        super().__init__(threshold)
        self.criterion, self.waves, self.temperature = build_loss(loss), waves, temperature
        self.meaning = {"waves": waves, "temperature": temperature}
        self.project = nn.Conv2d(in_channels[0], width, 1)
        self.queries = nn.Parameter(torch.randn(queries, width))
        sizes = width, heads, hidden, dropout
        self.encoder = nn.ModuleList(EncoderLayer(*sizes) for _ in range(encoder_layers))
        self.decoder = nn.ModuleList(_DecoderLayer(*sizes, not n) for n in range(decoder_layers))
        self.reference, self.focus = mlp(width, width, 2), mlp(width, width, width)
        self.norm, self.classify = nn.LayerNorm(width), nn.Linear(width, 1)
        self.locate = mlp(width, width, width, 3)
        draw_weights(self.locate[-1], 0.0)
        nn.init.constant_(self.classify.bias, -math.log(99))
        if locality:
            self._start_local(locality, heads)

    @torch.no_grad()
    def _start_local(self, locality: float, heads: int) -> None:
        count, width = self.queries.shape
        spread = torch.quasirandom.SobolEngine(2).draw(count + 1)[1:]
        self.queries[:, :2] = spread.logit()
        # Four hidden units pass those two numbers on, with either sign.
        signs = torch.cat([torch.eye(2), -torch.eye(2)])
        first, last, focus = (cast(nn.Linear, m) for m in (*self.reference[::2], self.focus[-1]))
        draw_weights(last, 0.0)
        first.weight[:4], first.bias[:4] = F.pad(signs, (0, width - 2)), 0
        last.weight[:, :4] = signs.T
        self.reference.requires_grad_(False)
        draw_weights(focus, 0.0)
        focus.bias.fill_(1)
        # Dealt out in turn, the waves give each head fast and slow ones along both axes.
        shared = locality**0.5 * torch.eye(width)[torch.arange(width).view(-1, heads).T.flatten()]
        for layer in self.decoder:
            for name in ("sine", "key_at"):
                layer.get_parameter(f"cross.{name}.weight").copy_(shared)

    def _sines(self, unit_xy: Tensor) -> Tensor:
        return sine_positions(self.waves * unit_xy, self.queries.shape[1], self.temperature)

    def _layers(self, features: Tensor) -> list[tuple[Tensor, Tensor]]:
        """Each decoder layer's logits (B, P) and shares (B, P, 3): x, y and spacing."""
        memory, centres = to_tokens(self.project(features)), cell_centres(features)
        memory_at = self._sines(centres.flatten(0, 1)[None] / (centres[-1, -1] + 0.5))
        for layer in self.encoder:
            memory = layer(memory, memory_at)
        with torch.autocast(features.device.type, enabled=False):
            reference = self.reference(at := self.queries[None])
        tokens, sine = (
            torch.zeros_like(at).expand(len(memory), -1, -1),
            self._sines(reference.sigmoid()),
        )
        outputs = []
        for n, layer in enumerate(self.decoder):
            tokens = layer(tokens, at, sine * self.focus(tokens) if n else sine, memory, memory_at)
            normed = self.norm(tokens)
            shares = (self.locate(normed).float() + F.pad(reference, (0, 1))).sigmoid()
            outputs.append((self.classify(normed)[..., 0].float(), shares))
        return outputs

    def forward(self, pyramid: Sequence[Tensor]) -> Proposals:
        logits, shares = self._layers(pyramid[0])[-1]
        return Proposals(logits, shares[..., :2] * (cell_centres(pyramid[0])[-1, -1] + 0.5))

    def loss(
        self, pyramid: Sequence[Tensor], grid: Grid, labels: Sequence[Any]
    ) -> dict[str, Tensor]:
        heads = (grid.to_cells(p.weighted_points("count")[0]) / grid.size[::-1] for p in labels)
        truths = [np.column_stack([at, spacing(at) * (len(at) > 1)]) for at in heads]
        layers = self._layers(pyramid[0])
        terms = (named_terms(f"loss_{n}", self.criterion(*x, truths)) for n, x in enumerate(layers))
        return summed(*terms)
