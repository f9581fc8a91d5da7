from collections.abc import Sequence
from typing import Any

from torch import Tensor, nn

from crowdtool.geometry import Grid
from crowdtool.models import DensityCodec
from crowdtool.registry import MODELS
from crowdtool.structures import Prediction


@MODELS.register_module()
class PoissonHead(nn.Sequential):
    """People per cell, by Poisson regression, on an image or on the ground."""

    def __init__(self, in_channels: Sequence[int], width: int = 32) -> None:
        super().__init__(
            nn.Conv2d(in_channels[0], width, 3, 1, 1), nn.ReLU(), nn.Conv2d(width, 1, 1)
        )
        self.codec = DensityCodec("count", sigma=1.0)

    def forward(self, pyramid: Sequence[Tensor]) -> Tensor:
        return nn.functional.softplus(super().forward(pyramid[0])[:, 0].float() - 5)

    def loss(
        self, pyramid: Sequence[Tensor], grid: Grid, labels: Sequence[Any]
    ) -> dict[str, Tensor]:
        [target] = self.codec.encode(labels, [grid], pyramid[0].device)
        return {"loss_map": nn.functional.poisson_nll_loss(self(pyramid), target, log_input=False)}

    def predict(self, pyramid: Sequence[Tensor], grids: Sequence[Grid]) -> list[Prediction]:
        return [
            self.codec.decode(m[: g.size[0], : g.size[1]], g) for m, g in zip(self(pyramid), grids)
        ]
