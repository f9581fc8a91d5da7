from collections.abc import Sequence

import torch.nn.functional as F
from torch import Tensor, nn

from crowdtool.errors import check_choice
from crowdtool.registry import MODELS


@MODELS.register_module()
class Enlarge(nn.Module):
    """The finest level, `zoom` times as large. Cell centres stay where they are in the image."""

    def __init__(self, in_channels: Sequence[int], zoom: int = 2, mode: str = "bilinear") -> None:
        super().__init__()
        self.channels, self.zoom = (in_channels[0],), zoom
        self.mode = check_choice("mode", mode, ("bilinear", "nearest"))
        self.meaning = {"zoom": zoom, "mode": mode}

    def forward(self, pyramid: Sequence[Tensor]) -> list[Tensor]:
        return [F.interpolate(pyramid[0], scale_factor=float(self.zoom), mode=self.mode)]
