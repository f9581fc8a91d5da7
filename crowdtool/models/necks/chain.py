"""Necks in a row."""

from collections.abc import Sequence
from typing import Any

from torch import nn

from crowdtool.errors import InputError
from crowdtool.models.base import (
    Enlarges,
    Neck,
    Penalised,
    Pyramid,
    build_part,
    checked,
    penalties,
    summed,
)
from crowdtool.registry import MODELS


def build_neck(config: dict[str, Any] | None, in_channels: Sequence[int]) -> Any:
    """Without a config, a neck that passes its pyramid on."""
    return build_part(Neck, config or {"type": "Chain"}, in_channels=in_channels)


def zoom_of(neck: Neck) -> int:
    return neck.zoom if isinstance(neck, Enlarges) else 1


def stride_after(neck: Neck, stride: int) -> int:
    if stride % zoom_of(neck):
        raise InputError(
            f"{type(neck).__name__} has a zoom of {zoom_of(neck)}, which does not divide the "
            f"stride of its input, {stride}."
        )
    return stride // zoom_of(neck)


def through(neck: Neck, pyramid: Pyramid) -> Penalised:
    """The neck's pyramid, with its losses and those of every part before it."""
    found = checked(neck, neck(list(pyramid)))
    return Penalised(found, summed(penalties(pyramid), penalties(found)))


@MODELS.register_module()
class Chain(nn.ModuleDict):
    """Runs named necks in order. With none, it passes the pyramid on."""

    def __init__(self, in_channels: Sequence[int], **necks: dict[str, Any] | None) -> None:
        super().__init__()
        self.channels: Sequence[int] = tuple(in_channels)
        self.zoom = 1
        for name, config in necks.items():
            if config is not None:
                self[name] = neck = build_neck(config, self.channels)
                self.channels, self.zoom = neck.channels, self.zoom * zoom_of(neck)

    def forward(self, pyramid: Pyramid) -> Pyramid:
        neck: Any
        for neck in self.values():
            pyramid = through(neck, pyramid)
        return pyramid
