from collections.abc import Sequence

import torch.nn.functional as F
from torch import Tensor, nn

from crowdtool.errors import check_choice
from crowdtool.registry import MODELS


@MODELS.register_module()
class Enlarge(nn.Module):
    """The finest level, `zoom` times as large.

    Args:
        mode: "bilinear" and "nearest" leave cell centres where they are in the image.
            "bilinear_corners" is torch's `align_corners`, which Bayesian+ and DM-Count use.
    """

    def __init__(self, in_channels: Sequence[int], zoom: int = 2, mode: str = "bilinear") -> None:
        super().__init__()
        self.channels, self.zoom = (in_channels[0],), zoom
        self.mode = check_choice("mode", mode, ("bilinear", "bilinear_corners", "nearest"))
        self.meaning = {"zoom": zoom, "mode": mode}

    def forward(self, pyramid: Sequence[Tensor]) -> list[Tensor]:
        mode, corners = ("bilinear", True) if self.mode == "bilinear_corners" else (self.mode, None)
        return [F.interpolate(pyramid[0], None, float(self.zoom), mode, corners)]
