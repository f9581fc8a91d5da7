"""Heads that say whether features are of the source domain (class 0) or the target (class 1)."""

from collections.abc import Sequence

from torch import Tensor, nn

from crowdtool.errors import InputError
from crowdtool.registry import MODELS


@MODELS.register_module()
class FlatDiscriminator(nn.Sequential):
    """SynMVCrowd's: one verdict for a feature map of exactly `side` x `side` cells."""

    def __init__(self, in_channels: Sequence[int], side: int = 64, width: int = 1024) -> None:
        super().__init__(
            nn.Conv2d(in_channels[0], 8, 1),
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(8 * side**2, width),
            nn.ReLU(),
            nn.Linear(width, width),
            nn.ReLU(),
            nn.Linear(width, 2),
        )
        self.side = side

    def forward(self, features: Tensor) -> Tensor:
        if (size := tuple(features.shape[2:])) != (self.side, self.side):
            raise InputError(
                f"FlatDiscriminator takes features of {self.side} x {self.side} cells, but the "
                f"crops give {size[0]} x {size[1]}. Set model.discriminator.side to fit square "
                "crops, or use PatchDiscriminator."
            )
        return super().forward(features)


@MODELS.register_module()
class PatchDiscriminator(nn.Sequential):
    """One verdict for each patch of a map of any size."""

    def __init__(self, in_channels: Sequence[int]) -> None:
        width = 32
        super().__init__(
            nn.Conv2d(in_channels[0], width, 3, 2, 1),
            nn.LeakyReLU(0.2),
            nn.Conv2d(width, width, 3, 2, 1),
            nn.LeakyReLU(0.2),
            nn.Conv2d(width, 2, 1),
        )
