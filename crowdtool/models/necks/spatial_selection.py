from collections.abc import Sequence

from torch import Tensor, nn

from crowdtool.registry import MODELS


@MODELS.register_module()
class SpatialSelection(nn.Module):
    """SynMVCrowd's view weights: a softmax across the views at equal image coordinates.

    Args:
        keep_scale: multiply the weights by the number of views, so that features keep their
            size when that number changes. The published model does not.
    """

    def __init__(
        self, in_channels: Sequence[int], width: int = 64, keep_scale: bool = False
    ) -> None:
        super().__init__()
        self.channels, self.keep_scale = (in_channels[0],), keep_scale
        self.score = nn.Sequential(
            nn.Conv2d(in_channels[0], width, 1), nn.ReLU(), nn.Conv2d(width, 1, 1, bias=False)
        )

    def forward(self, pyramid: Sequence[Tensor]) -> list[Tensor]:
        """Each level is (V, C, h, w), all of one sample."""
        views = pyramid[0]
        return [views * (self.score(views).softmax(0) * (len(views) if self.keep_scale else 1))]
