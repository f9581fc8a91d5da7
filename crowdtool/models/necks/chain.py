"""Necks in a row, and how a neck adds to the loss."""

from collections.abc import Iterable, Sequence
from typing import Any

from torch import Tensor, nn

from crowdtool.registry import MODELS


class Penalised(list[Tensor]):
    """A pyramid that comes with losses of its own, which the estimator adds to the head's."""

    def __init__(self, levels: Iterable[Tensor], losses: dict[str, Tensor]) -> None:
        super().__init__(levels)
        self.losses = losses


def penalties(pyramid: Sequence[Tensor]) -> dict[str, Tensor]:
    return getattr(pyramid, "losses", {})


@MODELS.register_module()
class Chain(nn.ModuleDict):
    """Runs named necks in order. With none, it passes the pyramid on."""

    def __init__(self, in_channels: Sequence[int], **necks: dict[str, Any] | None) -> None:
        super().__init__()
        self.channels, self.zoom = tuple(in_channels), 1
        for name, config in necks.items():
            if config is not None:
                self[name] = neck = MODELS.build({**config, "in_channels": self.channels})
                self.channels, self.zoom = neck.channels, self.zoom * getattr(neck, "zoom", 1)

    def forward(self, pyramid: Sequence[Tensor]) -> Penalised:
        losses: dict[str, Tensor] = {}
        for neck in self.values():
            pyramid = neck(pyramid)
            losses |= penalties(pyramid)
        return Penalised(pyramid, losses)
