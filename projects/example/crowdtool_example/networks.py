from collections.abc import Sequence

from torch import Tensor, nn

from crowdtool.geometry import Camera, Grid
from crowdtool.models.fusion.sampler import GroundSampler, fold
from crowdtool.registry import MODELS


@MODELS.register_module()
class TwoConvs(nn.Sequential):
    """A backbone small enough to train from nothing."""

    strides = (4,)

    def __init__(self, width: int = 16) -> None:
        super().__init__(nn.Conv2d(3, width, 4, 2, 1), nn.ReLU(), nn.Conv2d(width, width, 4, 2, 1))
        self.channels = (width,)

    def forward(self, images: Tensor) -> list[Tensor]:
        return [super().forward(images)]


@MODELS.register_module()
class SoftmaxFusion(nn.Module):
    """A soft maximum over any number of views."""

    def __init__(self, in_channels: Sequence[int], height_m: float = 1.55) -> None:
        super().__init__()
        self.channels, self.sampler = (in_channels[0],), GroundSampler([height_m])

    def forward(
        self, pyramid: Sequence[Tensor], stride: int, cameras: Sequence[Camera], grid: Grid
    ) -> list[Tensor]:
        views = fold(self.sampler(pyramid[0], stride, cameras, grid, "stack")[0])
        return [(views * views.softmax(0)).sum(0, keepdim=True)]
