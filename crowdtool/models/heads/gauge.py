"""Gauge's head: how many people, where, their litres and how sure, on an image or the ground."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from crowdtool.geometry import Grid
from crowdtool.models.codec import DensityCodec
from crowdtool.models.heads.base import MapArrayHead
from crowdtool.models.layers import conv_relu, draw_weights
from crowdtool.models.losses.base import poisson_deviance
from crowdtool.readout import TYPICAL_L, Settings, spread
from crowdtool.registry import MODELS

NOTHING = 2e-5  # people per cell. Below it a cell is empty, so a huge blank image counts no one.
BLOCK_CELLS = 16  # the side of the blocks whose totals are supervised too


def block_sums(maps: Tensor, side: int) -> Tensor:
    return F.avg_pool2d(maps, side, ceil_mode=True, divisor_override=1)


def block_error(excess: Tensor, side: int) -> Tensor:
    """(B,) the absolute errors of (B, H, W) maps' blocks, plus that of the whole."""
    blocks = block_sums(excess, side)
    return blocks.abs().sum((1, 2)) + blocks.sum((1, 2)).abs()


def crowd_weight(people: Tensor) -> Tensor:
    """(B,) dense crops would drown the rest. Weights that follow the truth would bias the count."""
    return (people.detach().sum((1, 2)) + 10).rsqrt()


def counting_losses(people: Tensor, true_people: Tensor) -> dict[str, Tensor]:
    """(B,) each, before `crowd_weight`."""
    return {
        "people": poisson_deviance(people, true_people).sum((1, 2)),
        "count": 0.5 * block_error(people - true_people, BLOCK_CELLS),
    }


def with_sizes(points: np.ndarray, litres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The points, each carrying one person and their volume in typical people."""
    return points, np.column_stack([np.ones(len(points)), litres / TYPICAL_L])


def laplace_loss(errors: Tensor, spreads: Tensor) -> Tensor:
    """It is least where the spread is the expected absolute error."""
    return errors.detach().abs() / spreads + spreads.log()


def amounts_of(logits: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """From (B, 3, H, W): people, what each carries, and what belongs to no head that shows."""
    people, size, headless = logits.unbind(1)
    size = (0.3 * size).clamp(-4.0, 1.5).exp()
    return F.softplus(2 * people - 6), size, F.softplus(2 * headless - 7)


def output_layer(width: int, channels: int) -> nn.Conv2d:
    layer = nn.Conv2d(width, channels, 1)
    draw_weights(layer, 0.01)
    return layer


class Residuals(nn.ModuleList):
    """3 x 3 convolutions with these dilations. Each after the first adds to its input."""

    def __init__(self, in_channels: int, width: int, dilations: Sequence[int]) -> None:
        super().__init__(
            conv_relu(width if n else in_channels, width, 3, d) for n, d in enumerate(dilations)
        )

    def forward(self, features: Tensor) -> Tensor:
        for number, layer in enumerate(self):
            features = features + layer(features) if number else layer(features)
        return features


@MODELS.register_module()
class GaugeHead(MapArrayHead):
    """Volume is people times litres per person, plus the litres of bodies whose head is unseen.

    So real images, which have only heads labelled, still teach most of the volume.

    Args:
        width, dilations: of the 3 x 3 convolutions.
        sigma: of the target's Gaussian, in cells.
        peaks: settings of `readout.find_people`.
    """

    margins: Tensor

    def __init__(
        self,
        in_channels: Sequence[int],
        width: int = 24,
        dilations: Sequence[int] = (1,),
        sigma: float = 1.0,
        peaks: dict[str, float] | None = None,
    ) -> None:
        super().__init__()
        self.codec, self.peaks = DensityCodec("count", sigma), dict(peaks or {})
        self.meaning = {"dilations": list(dilations)}
        self.layers = Residuals(in_channels[0], width, dilations)
        # `doubts` predicts the uncertainty. Stored weights and ONNX graphs know it by that name.
        self.amounts, self.doubts = output_layer(width, 3), output_layer(width, 2)
        # Half an interval's width, in spreads of count and of volume. `IntervalHook` sets it.
        self.register_buffer("margins", torch.full((2,), float(np.log(10))))

    def _maps(self, pyramid: Sequence[Tensor]) -> tuple[Tensor, ...]:
        """People, their size and the volume without a head (B, H, W); uncertainty (B, 2, H, W).

        Size and volume are in typical people.
        """
        features = self.layers(pyramid[0])
        with torch.autocast(features.device.type, enabled=False):
            features = features.float()
            people, size, headless = amounts_of(self.amounts(features))
            # Uncertainty is learnt from the errors, and must not shape what it judges.
            uncertainty = (
                self.doubts(features.detach()).clamp(-4.0, 4.0).exp()
                * (people + headless).detach()[:, None]
            )
            return people, size, headless, 0.2 * uncertainty

    def forward(self, pyramid: Sequence[Tensor]) -> Tensor:
        """(B, 4, H, W) per cell: people, litres, and the uncertainty of each. All four add up."""
        people, size, headless, uncertainty = self._maps(pyramid)
        people, headless = people * (people > NOTHING), headless * (headless > NOTHING)
        litres = TYPICAL_L * (people * size + headless)
        return torch.cat([people[:, None], litres[:, None], uncertainty * (litres > 0)[:, None]], 1)

    def map_grid(self, grid: Grid) -> Grid:
        return grid

    def loss(
        self, pyramid: Sequence[Tensor], grid: Grid, labels: Sequence[Any]
    ) -> dict[str, Tensor]:
        people, size, headless, uncertainty = self._maps(pyramid)
        with torch.autocast(people.device.type, enabled=False):
            carried, others = zip(*(sample.volume_carriers() for sample in labels))
            carried = tuple(with_sizes(*own) for own in carried)
            true_people, true_carried = self.codec.draw(carried, grid, people.device).unbind(1)
            true_headless = self.codec.draw(others, grid, people.device, widen=2.5) / TYPICAL_L
            weighed = people.new_tensor([sample.volume_l is not None for sample in labels])
            weight = crowd_weight(people)
            excess = people - true_people, people * size + headless - true_carried - true_headless
            errors = torch.stack([cells.sum((1, 2)) for cells in excess], 1)
            count_nll, volume_nll = laplace_loss(errors, spread(uncertainty.sum((2, 3)))).unbind(1)
            sizes = poisson_deviance(true_people * size, true_carried)
            terms = counting_losses(people, true_people) | {
                "litres": weighed
                * (4 * sizes + poisson_deviance(headless, true_headless)).sum((1, 2)),
                "volume": weighed * 0.5 * block_error(excess[1], 2 * BLOCK_CELLS),
            }
            terms = {name: weight * term for name, term in terms.items()}
            terms["uncertainty"] = 0.1 * (count_nll + weighed * volume_nll)
            return {f"loss_{name}": term.mean() for name, term in terms.items()}

    @property
    def readout(self) -> Settings:
        return {"margins": self.margins.tolist(), **self.peaks}
