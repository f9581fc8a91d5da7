"""The parts of a post-norm transformer. Tokens are (B, N, C)."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def to_tokens(maps: Tensor) -> Tensor:
    return maps.flatten(2).mT


def to_map(tokens: Tensor, like: Tensor) -> Tensor:
    return tokens.mT.unflatten(2, like.shape[2:])


def split_heads(tokens: Tensor, heads: int) -> Tensor:
    """(B, heads, N, C / heads)."""
    return tokens.unflatten(2, (heads, -1)).transpose(1, 2)


def join_heads(tokens: Tensor) -> Tensor:
    return tokens.transpose(1, 2).flatten(2)


def sine_positions(unit_xy: Tensor, width: int, temperature: float = 10_000.0) -> Tensor:
    """(..., 2) to (..., width). The fastest wave has a period of 1, as in DETR."""
    rates = temperature ** -(torch.arange(width // 4, device=unit_xy.device) / (width // 4))
    angles = (2 * math.pi * unit_xy[..., None] * rates).flatten(-2)
    return torch.cat([angles.sin(), angles.cos()], -1)


class AddNorm(nn.Module):
    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.dropout, self.norm = nn.Dropout(dropout), nn.LayerNorm(width)

    def forward(self, tokens: Tensor, update: Tensor) -> Tensor:
        return self.norm(tokens + self.dropout(update))


class FeedForward(nn.Module):
    """With its residual and norm."""

    def __init__(self, width: int, hidden: int, dropout: float) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(width, hidden), nn.ReLU(), nn.Dropout(dropout), nn.Linear(hidden, width)
        )
        self.add = AddNorm(width, dropout)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.add(tokens, self.layers(tokens))


class Attention(nn.Module):
    """With its residual and norm. Positions are added to queries and keys, not to values."""

    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.query, self.key, self.value, self.out = (nn.Linear(width, width) for _ in range(4))
        self.heads, self.add = heads, AddNorm(width, dropout)

    def forward(self, tokens: Tensor, at: Tensor, memory: Tensor, memory_at: Tensor) -> Tensor:
        inputs = self.query(tokens + at), self.key(memory + memory_at), self.value(memory)
        query, key, value = (split_heads(x, self.heads) for x in inputs)
        mixed = F.scaled_dot_product_attention(query, key, value)
        return self.add(tokens, self.out(join_heads(mixed)))


class EncoderLayer(nn.Module):
    def __init__(self, width: int, heads: int, hidden: int, dropout: float) -> None:
        super().__init__()
        self.attention = Attention(width, heads, dropout)
        self.feed = FeedForward(width, hidden, dropout)

    def forward(self, tokens: Tensor, at: Tensor) -> Tensor:
        return self.feed(self.attention(tokens, at, tokens, at))
