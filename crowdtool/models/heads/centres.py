"""People as the peaks of a heat map, each with an offset and, in images, a box."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from crowdtool.errors import InputError, check_choice
from crowdtool.geometry import Grid
from crowdtool.models.heads.base import MapArrayHead
from crowdtool.models.heat_maps import corner_focal_loss, peak_map
from crowdtool.models.layers import draw_weights
from crowdtool.models.threshold import Threshold
from crowdtool.readout import Settings
from crowdtool.registry import MODELS


@MODELS.register_module()
class CentreHead(MapArrayHead):
    """CenterNet's head, on an image or on the ground.

    Args:
        width: of a 3 x 3 convolution in each branch; 0 for none. `norm` adds an instance norm.
        sigma: of the peaks, in cells.
        boxes: "body" finds everyone who adds volume by their head, with a box around it. "foot"
            finds the bottom of each box, with its size; or heads, in a dataset that has no boxes.
        weights: of the losses on heat, offset and box.
        learn_weights: multiply each by a learnt e^-s, and add s to it (Kendall et al., 2018).
        radius: peaks lie further apart than this, in the grid's unit.
        threshold: the heat that a peak needs. None chooses it on validation.
    """

    def __init__(
        self,
        in_channels: Sequence[int],
        width: int = 0,
        norm: bool = False,
        sigma: float = 2.5,
        boxes: str | None = None,
        weights: Sequence[float] = (1.0, 1.0, 0.1),
        learn_weights: bool = False,
        radius: float = 0.0,
        threshold: float | None = 0.4,
    ) -> None:
        super().__init__()
        self.sigma, self.radius, self.threshold = sigma, radius, Threshold(threshold, 0.4)
        self.boxes = boxes and check_choice("boxes", boxes, ("body", "foot"))
        outputs = {"heat": 1, "offset": 2} | ({"box": 2 if boxes == "foot" else 4} if boxes else {})
        self.weights, self.branches = dict(zip(outputs, weights)), nn.ModuleDict()
        for name, count in outputs.items():
            hidden = nn.Conv2d(in_channels[0], width or 1, 3, 1, 1, bias=not norm)
            layers = [hidden, *[nn.InstanceNorm2d(width)] * norm, nn.ReLU()] if width else []
            draw_weights(last := nn.Conv2d(width or in_channels[0], count, 1), 0.01)
            self.branches[name] = nn.Sequential(*layers, last)
        nn.init.constant_(self.branches["heat"][-1].bias, -2.19)  # type: ignore[index]
        # The learnt log variances, s. Checkpoints know them by this name.
        self.doubts = nn.Parameter(torch.zeros(len(outputs))) if learn_weights else None

    def forward(self, pyramid: Sequence[Tensor]) -> Tensor:
        """(B, C, H, W): the heat's logit; x, y from the cell's centre; and then the box.

        That is the log of its width and height, in fours of cells, and its centre's place in those.
        """
        return torch.cat([branch(pyramid[0]) for branch in self.branches.values()], 1).float()

    def _truth(self, people: Any, grid: Grid) -> np.ndarray:
        """(N, 6) x, y in cells and the box's numbers, which are NaN without a box."""
        if self.boxes is None or people.box_px is None:
            if self.boxes == "body":
                raise InputError("The detector needs a dataset with boxes; see docs/model-zoo.md.")
            at = grid.to_cells(people.weighted_points("count")[0])
            return np.pad(at, ((0, 0), (0, 4)), constant_values=np.nan)
        people = people if self.boxes == "foot" else people.with_volume
        low, high = grid.to_cells(people.box_px).swapaxes(0, 1)
        size, centre = (high - low).clip(min=0.1), (low + high) / 2
        at = centre + size * (0, 0.5) if self.boxes == "foot" else grid.to_cells(people.head_px)
        return np.column_stack([at, np.log(size / 4), (centre - at) / size])

    def loss(
        self, pyramid: Sequence[Tensor], grid: Grid, labels: Sequence[Any]
    ) -> dict[str, Tensor]:
        maps, truths = self(pyramid), [self._truth(people, grid) for people in labels]
        truths = [t[grid.contains(grid.from_cells(t[:, :2]))] for t in truths]
        peaks = [peak_map(maps.new_tensor(t[:, :2]), grid.size, self.sigma) for t in truths]
        truth = torch.as_tensor(np.concatenate(truths), device=maps.device)
        images = np.repeat(range(len(truths)), list(map(len, truths)))
        x, y = truth[:, :2].long().T
        found = maps[torch.as_tensor(images, device=maps.device), 1:, y, x]
        wanted = torch.cat([truth[:, :2].frac() - 0.5, truth[:, 2 : found.shape[1]]], 1).float()
        known = wanted.isfinite()
        errors = ((found - wanted.nan_to_num()).abs() * known).sum(0) / known.sum(0).clamp(min=1)
        terms = (
            corner_focal_loss(maps[:, 0], torch.stack(peaks)),
            errors[:2].sum(),
            errors[2:].sum(),
        )
        losses = {
            f"loss_{k}": weight * term for (k, weight), term in zip(self.weights.items(), terms)
        }
        if self.doubts is None:
            return losses
        return {k: (-s).exp() * loss + s for (k, loss), s in zip(losses.items(), self.doubts)}

    @property
    def readout(self) -> Settings:
        peaks = {"threshold": self.threshold.value, "radius": self.radius}
        return {"kind": "centres", "boxes": self.boxes, **peaks}
